#include "worker/attempts.h"

#include "base/clock.h"

/* ---- Endings ---- */

static struct buffer begin_report(const struct worker_step *step, enum message_type type,
                                  struct attempt_id attempt, const char *printed)
{
    struct buffer report = step_message_begin(step->worker->term, type, step->tag);
    attempt_id_encode(attempt, &report);
    wire_put_string(&report, printed);
    return report;
}

static void report_result(struct worker_step *step, struct attempt_id attempt,
                          const struct task_result *result, const char *printed,
                          const struct attempt_facts *facts)
{
    struct buffer report = begin_report(step, REPORT_RESULT, attempt, printed);
    attempt_facts_encode(facts, &report);
    task_result_encode(result, &report);
    worker_report(step->worker, &report);
}

static uint64_t size_in_scratch(struct extent extent)
{
    return extent.medium == MEDIUM_ARENA ? 0 : extent.size;
}

static void release_input(const struct worker_step *step, struct attempt_id attempt)
{
    struct held_outputs *maps = holdings_find(step->worker, step->tag, HOLDING_MAP_OUTPUT);
    if (maps && attempt.kind == TASK_REDUCE)
        exchange_release(&maps->exchange, attempt);
}

/* NULL for an attempt that leaves nothing on the rank. */
static struct held_outputs *holding_of(const struct worker_step *step, struct attempt_id attempt)
{
    bool feeds_shuffle = attempt.kind == TASK_MAP && step->spec.reducers;
    return attempt.kind >= TASK_PLAN
               ? NULL
               : holdings_find(step->worker, step->tag,
                               feeds_shuffle ? HOLDING_MAP_OUTPUT : HOLDING_DATASET);
}

static void hold_output(struct worker *worker, struct held_outputs *held,
                        struct work_ending *ending)
{
    struct map_output output = {.attempt = ending->attempt,
                                .splits = ending->result->splits,
                                .digest = ending->result->outcome.digest,
                                .extents = *ending->extents};
    *ending->extents = (extent_list){0};
    indexes_decode(&output.indexes, &ending->indexes);
    for (size_t i = 0; i < output.indexes.count; i++)
        output.indexes.items[i].origin = (uint32_t)worker->world->rank;
    for (size_t i = 0; i < output.extents.count; i++)
        ending->facts.scratch += size_in_scratch(output.extents.items[i]);
    worker->out_of_memory |=
        !outputs_hold(&held->exchange.outputs, &worker->space, output) || ending->indexes.failed;
}

static void on_ending(struct slot_job *work, struct work_ending *ending)
{
    struct worker_step *step = (struct worker_step *)work;
    struct held_outputs *held = holding_of(step, ending->attempt);
    release_input(step, ending->attempt);
    if (!ending->result->failed && held)
        hold_output(step->worker, held, ending);
    report_result(step, ending->attempt, ending->result, ending->printed, &ending->facts);
}

static void on_request(struct slot_job *work, struct attempt_id driver, faro_bytes request,
                       const char *printed)
{
    struct worker_step *step = (struct worker_step *)work;
    struct buffer report = begin_report(step, REPORT_REQUEST, driver, printed);
    buffer_append(&report, request.data, request.size);
    worker_report(step->worker, &report);
}

/* ---- The queue ---- */

struct worker_step *worker_step_create(struct worker *worker, struct step_tag tag)
{
    struct worker_step *step = malloc(sizeof *step);
    if (step)
        *step = (struct worker_step){{on_ending, .on_request = on_request}, worker, .tag = tag};
    return step;
}

static void remove_waiting(struct worker_step *step, size_t index)
{
    struct waiting_attempt *removed = &step->waiting.items[index];
    buffer_free(&removed->order);
    memmove(removed, removed + 1, (--step->waiting.count - index) * sizeof *removed);
}

void worker_step_destroy(struct worker_step *step)
{
    slots_kill_job(&step->worker->slots, &step->work);
    while (step->waiting.count)
        remove_waiting(step, step->waiting.count - 1);
    ARRAY_FREE(&step->waiting);
    job_spec_free(&step->spec);
    buffer_free(&step->encoded_spec);
    free(step);
}

void attempt_queue(struct worker_step *step, faro_bytes task_spec)
{
    struct waiting_attempt attempt = {0};
    buffer_append(&attempt.order, task_spec.data, task_spec.size);
    task_spec_decode(&attempt.spec, &(struct wire){buffer_bytes(&attempt.order), false});
    if (!attempt.order.failed && ARRAY_PUSH(&step->waiting, attempt))
        return;
    buffer_free(&attempt.order);
    step->worker->out_of_memory = true;
}

void attempt_kill(struct worker_step *step, struct attempt_id attempt)
{
    for (size_t i = step->waiting.count; i-- > 0;)
        if (attempt_equal(step->waiting.items[i].spec.id, attempt))
            remove_waiting(step, i);
    slots_kill(&step->worker->slots, &step->work, attempt);
    release_input(step, attempt);
    if (attempt.kind == TASK_PLAN)
        step->for_driver.step = 0;
    struct held_outputs *held = holding_of(step, attempt);
    if (held)
        outputs_drop_pending(&held->exchange.outputs, &step->worker->space, attempt);
}

/* ---- Gathering input ---- */

static struct held_outputs *dataset_at(const struct worker_step *step, struct partition_place place)
{
    return holdings_find(step->worker, (struct step_tag){step->tag.job, place.step},
                         HOLDING_DATASET);
}

/* These two return as exchange_gather. Whoever waits for what was dropped is about to be killed. */
static int fetch(const struct worker_step *step, struct partition_place place,
                 segment_list *segments, struct error *error)
{
    struct held_outputs *held = dataset_at(step, place);
    return held ? exchange_fetch(&held->exchange, place.partition, place.holder, segments, error)
                : 0;
}

static int fetch_all(const struct worker_step *step, faro_bytes places, segment_list *segments,
                     struct error *error)
{
    int status = 1;
    for (struct wire rest = {places, false}; status >= 0 && rest.rest.size;) {
        int fetched = fetch(step, partition_place_decode(&rest), segments, error);
        status = MIN(status, fetched);
    }
    return status;
}

/* A partition that is lost on the way is asked for again. */
static bool fetch_for_driver(struct worker_step *step)
{
    struct partition_place place = step->for_driver;
    segment_list segments = {0};
    struct error error;
    int status = fetch(step, place, &segments, &error);
    if (status || !dataset_at(step, place) ||
        links_is_abandoned(step->worker->links, place.holder)) {
        struct buffer answer = {0};
        step->for_driver.step = 0;
        wire_put(&answer, !status);
        wire_put_string(&answer, status < 0 ? error.message : "");
        segments_encode(&segments, &answer);
        slots_answer(&step->worker->slots, &step->work, &answer);
    }
    ARRAY_FREE(&segments);
    return !step->for_driver.step;
}

static void measure_input(const segment_list *segments, int ranks, struct attempt_facts *facts)
{
    for (size_t i = 0; i < segments->count; i++) {
        const struct segment *segment = &segments->items[i];
        uint32_t group = segment->origin % (uint32_t)ranks / ranks_per_group((uint32_t)ranks);
        facts->sources[group] += segment->extent.size;
        facts->group_count = MAX(facts->group_count, group + 1);
        facts->scratch += size_in_scratch(segment->extent);
    }
}

static int gather(const struct worker_step *step, const struct task_spec *spec,
                  struct task_input *input, uint32_t *damaged_map, struct error *error)
{
    if (spec->id.kind == TASK_REDUCE)
        return exchange_gather(
            &holdings_find(step->worker, step->tag, HOLDING_MAP_OUTPUT)->exchange, spec->id,
            spec->inputs, &input->own, damaged_map, error);
    int own = fetch_all(step, spec->partitions, &input->own, error);
    int broadcast = own < 0 ? own : fetch_all(step, spec->broadcast, &input->broadcast, error);
    return MIN(own, broadcast);
}

/* True if the attempt waits no longer. */
static bool try_to_start(struct worker_step *step, struct waiting_attempt *attempt)
{
    struct task_input input = {0};
    struct attempt_facts facts = {0};
    struct error error;
    struct task_result failure = {.failed = true, .cause = error.message, .damaged_map = NO_MAP};
    int has_input = gather(step, &attempt->spec, &input, &failure.damaged_map, &error);
    if (has_input && attempt->waits_since)
        facts.waited = clock_now() - attempt->waits_since;
    measure_input(&input.own, step->worker->world->size, &facts);
    if (has_input > 0)
        slots_run(&step->worker->slots, &step->work, &attempt->spec, &input, &facts);
    else if (has_input < 0)
        report_result(step, attempt->spec.id, &failure, "", &facts);
    else if (!attempt->waits_since)
        attempt->waits_since = clock_now();
    if (has_input < 0)
        release_input(step, attempt->spec.id);
    task_input_free(&input);
    return has_input != 0;
}

bool attempts_start(struct worker_step *step)
{
    bool started = step->for_driver.step && fetch_for_driver(step);
    for (size_t i = 0; i < step->waiting.count;) {
        struct waiting_attempt *attempt = &step->waiting.items[i];
        if (!slots_make_room(&step->worker->slots, &attempt->spec) ||
            !try_to_start(step, attempt)) {
            i++;
            continue;
        }
        remove_waiting(step, i);
        started = true;
    }
    return started;
}
