#include "replay/preparation.h"

#include "base/clock.h"
#include "base/hash.h"
#include "commit/commit.h"
#include "plan/sources.h"
#include "replay/stage.h"
#include "vfs/vfs.h"

#include <stdio.h>

struct preparation {
    struct slot_job planning; /* first, so that its handlers find the rest */
    struct crew crew;
    struct buffer output; /* which stands in for the user's */
    replay_steps steps;
    /* Handlers only take these down, since a stage cannot run inside one. */
    ARRAY(struct buffer) questions;
    struct buffer last_plan;
};

static bool replays_planning(const struct preparation *preparation)
{
    return preparation->crew.request->task.kind == TASK_PLAN;
}

/* ---- Steps ---- */

/* Returns its number. */
static uint32_t add_step(struct preparation *preparation, faro_bytes plan)
{
    struct crew *crew = &preparation->crew;
    struct replay_step step = {0};
    struct error ignored; /* it comes from this very program, so only memory can fail it */
    buffer_append(&step.encoded_plan, plan.data, plan.size);
    bool is_whole = !job_plan_decode(&step.plan, buffer_bytes(&step.encoded_plan), &ignored) &&
                    !job_spec_decode(&step.spec, step.plan.spec, &ignored);
    if (is_whole) {
        step.spec.output = buffer_text(&preparation->output);
        job_spec_encode(&step.spec, &step.spec_for_tasks);
    }
    while (is_whole && preparation->steps.count <= step.spec.step)
        is_whole = ARRAY_PUSH(&preparation->steps, (struct replay_step){0});
    if (crew_got_memory(crew, is_whole && !step.spec_for_tasks.failed))
        preparation->steps.items[step.spec.step] = step;
    return step.spec.step;
}

static bool is_still_read(const replay_steps *steps, uint32_t number)
{
    for (size_t later = number + 1; later < steps->count; later++) {
        const struct replay_step *step = &steps->items[later];
        for (size_t i = 0; !step->has_run && i < step->spec.inputs.count; i++)
            if (step->spec.inputs.items[i].step == number)
                return true;
    }
    return false;
}

static void drop_if_unwanted(struct preparation *preparation, uint32_t number)
{
    struct replay_step *step = &preparation->steps.items[number];
    if (step->is_released && !is_still_read(&preparation->steps, number))
        stage_products_free(&step->dataset, &preparation->crew.space);
}

/* A step runs only once it is waited for, so one beside the requested task's is spared. */
static void describe_outcome(struct preparation *preparation, uint32_t number, struct buffer *to)
{
    struct replay_step *step = &preparation->steps.items[number];
    if (!step->has_run && number == 1 && !replays_planning(preparation))
        crew_say("running the steps that come before it");
    if (!step->has_run)
        step_run_whole(&preparation->crew, &preparation->steps, number);
    uint64_t digest = 1;
    for (uint32_t i = 0; i < step->dataset.count; i++)
        digest = hash_chain(digest, step->dataset.of_task[i].digest);
    wire_put(to, digest);
    counters_encode(&step->counters, to);
    for (uint32_t i = 0; i < step->dataset.count; i++)
        wire_put(to, step->dataset.of_task[i].size);
    for (size_t i = 0; i < step->spec.inputs.count; i++)
        drop_if_unwanted(preparation, step->spec.inputs.items[i].step);
}

static void free_steps(struct preparation *preparation)
{
    for (size_t i = 0; i < preparation->steps.count; i++) {
        struct replay_step *step = &preparation->steps.items[i];
        stage_products_free(&step->dataset, &preparation->crew.space);
        counters_free(&step->counters);
        job_spec_free(&step->spec);
        job_plan_free(&step->plan);
        buffer_free(&step->spec_for_tasks);
        buffer_free(&step->encoded_plan);
    }
    ARRAY_FREE(&preparation->steps);
}

/* ---- The driver ---- */

static void start_step(struct preparation *preparation, bool waits, faro_bytes plan,
                       struct buffer *answer)
{
    struct crew *crew = &preparation->crew;
    uint32_t number = add_step(preparation, plan);
    if (!crew->is_over && number == crew->request->task.step)
        step_replay_task(crew, &preparation->steps);
    else if (!crew->is_over && waits)
        describe_outcome(preparation, number, answer);
}

static void describe_partition(const struct replay_step *step, uint64_t partition,
                               struct buffer *to)
{
    bool is_held = partition < step->dataset.count;
    wire_put(to, false);
    wire_put_string(to, is_held ? "" : "the driver has released it");
    segments_encode(is_held ? &step->dataset.of_task[partition].segments : &(segment_list){0}, to);
}

static void answer_driver(struct preparation *preparation, struct wire question)
{
    struct crew *crew = &preparation->crew;
    struct buffer answer = {0};
    enum driver_request type = (enum driver_request)wire_get(&question);
    uint32_t number = (uint32_t)wire_get(&question);
    switch (type) {
    case DRIVER_START:
        start_step(preparation, number, question.rest, &answer);
        break;
    case DRIVER_WAIT:
        describe_outcome(preparation, number, &answer);
        break;
    case DRIVER_FETCH:
        describe_partition(&preparation->steps.items[number], wire_get(&question), &answer);
        break;
    case DRIVER_RELEASE:
        preparation->steps.items[number].is_released = true;
        drop_if_unwanted(preparation, number);
        return;
    }
    if (!crew->is_over)
        slots_answer(replays_planning(preparation) ? &crew->replaying : &crew->preparing,
                     &preparation->planning, &answer);
    buffer_free(&answer);
}

static void on_question(struct slot_job *work, struct attempt_id driver, faro_bytes question,
                        const char *printed)
{
    (void)driver, (void)printed;
    struct preparation *preparation = (struct preparation *)work;
    struct buffer copy = {0};
    buffer_append(&copy, question.data, question.size);
    if (!crew_got_memory(&preparation->crew,
                         !copy.failed && ARRAY_PUSH(&preparation->questions, copy)))
        buffer_free(&copy);
}

static void on_planned(struct slot_job *work, struct work_ending *ending)
{
    struct preparation *preparation = (struct preparation *)work;
    struct crew *crew = &preparation->crew;
    const struct task_result *result = ending->result;
    if (result->failed)
        crew_end(crew, STATUS_FAILED, "%s%s%s", result->cause, *ending->printed ? "\n" : "",
                 ending->printed);
    else if (replays_planning(preparation))
        crew_end(crew, STATUS_SUCCEEDED, "planning succeeded, and so did any driver");
    else
        buffer_append(&preparation->last_plan, result->product.data, result->product.size);
    crew_got_memory(crew, !preparation->last_plan.failed);
}

/* ---- The whole ---- */

static void plan(struct preparation *preparation)
{
    struct crew *crew = &preparation->crew;
    struct job_request request = crew->request->settings->request;
    struct buffer earlier = {0}, encoded = {0};
    earlier_plan_encode(&(struct job_state){0}, SAME_LAUNCH, clock_read(CLOCK_REALTIME), &earlier);
    request.earlier = buffer_bytes(&earlier);
    job_request_encode(&request, &encoded);
    if (crew_got_memory(crew, !earlier.failed && !encoded.failed))
        crew_run(crew, replays_planning(preparation), &preparation->planning,
                 (struct task_spec){{TASK_PLAN, 0, 0}, .input = buffer_bytes(&encoded)},
                 &(struct task_input){0});
    buffer_free(&earlier);
    buffer_free(&encoded);
    while (!crew->is_over && !preparation->last_plan.size) {
        crew_turn(crew);
        for (size_t i = 0; i < preparation->questions.count; i++) {
            struct buffer question = preparation->questions.items[i];
            if (!crew->is_over)
                answer_driver(preparation, (struct wire){buffer_bytes(&question), false});
            buffer_free(&question);
        }
        preparation->questions.count = 0;
    }
}

static void replay_in_last_step(struct preparation *preparation)
{
    struct crew *crew = &preparation->crew;
    add_step(preparation, buffer_bytes(&preparation->last_plan));
    if (crew->request->task.step != OUTPUT_STEP)
        crew_end(crew, STATUS_FAILED, "there is no step %u: %zu come before the last job",
                 crew->request->task.step, preparation->steps.count - 1);
    if (!crew->is_over)
        step_replay_task(crew, &preparation->steps);
}

static int make_output(const char *directory, struct buffer *output, struct error *error)
{
    struct buffer staging = {0};
    buffer_printf(output, "%s/output", directory);
    staged_part_path(&staging, buffer_text(output), REPLAY_EPOCH, (struct attempt_id){0});
    int status = output->failed || staging.failed ? error_no_memory(error) : 0;
    if (!status) {
        *strrchr(staging.data, '/') = '\0';
        status = vfs_make_directories(staging.data, error);
    }
    buffer_free(&staging);
    return status;
}

enum exit_status preparation_run(const struct replay_request *request, const char *directory,
                                 int socket)
{
    struct preparation preparation = {.planning = {on_planned, .on_request = on_question}};
    struct crew *crew = &preparation.crew;
    struct error error;
    if (crew_start(crew, request, directory, socket, &error) ||
        make_output(directory, &preparation.output, &error))
        crew_end(crew, STATUS_FAILED, "%s", error.message);
    else
        plan(&preparation);
    if (!crew->is_over)
        replay_in_last_step(&preparation);
    free_steps(&preparation);
    crew_stop(crew);
    ARRAY_FREE(&preparation.questions);
    buffer_free(&preparation.last_plan);
    buffer_free(&preparation.output);
    return crew->status;
}
