#include "embed/stages.h"

#include "base/clock.h"
#include "embed/held.h"
#include "embed/options.h"
#include "embed/outcome.h"
#include "embed/publishing.h"
#include "hdf5/library.h"

/* The exchange fetches ahead as much again as a round has, and needs room for both to differ. */
#define ROUNDS_IN_LANDING 4

/* ---- One task ---- */

static int explain_failure(struct embedded_step *step, const struct task_spec *spec)
{
    const struct attempt_runner *runner = &step->embedding->runner;
    struct buffer splits = {0};
    *step->error = runner->task.error;
    wire_put_bytes(&splits, spec->input);
    buffer_append(&splits, spec->later_splits.data, spec->later_splits.size);
    if (spec->id.kind == TASK_MAP)
        task_status_add_position(runner->status, buffer_bytes(&splits), step->error);
    buffer_free(&splits);
    return error_prefix(step->error, "job %s failed in %s task %u", runner->spec.name,
                        task_kind_name(spec->id.kind),
                        spec->id.task + span_read(&runner->status->span).begun - 1);
}

/* NULL for an attempt that leaves nothing on the rank. */
static struct outputs *outputs_of(struct embedded_step *step, enum task_kind kind)
{
    return kind == TASK_MAP && step->embedding->runner.spec.reducers ? &step->maps
                                                                     : step->partitions;
}

int stages_run_task(struct embedded_step *step, struct task_spec spec, segment_list *input,
                    struct buffer *product)
{
    struct embedding *embedding = step->embedding;
    struct attempt_runner *runner = &embedding->runner;
    struct task_input inputs = {*input, step->broadcast};
    struct finished_attempt attempt = {spec.id, embedding->ranks.world.rank,
                                       .began = clock_read(CLOCK_REALTIME)};
    spec.epoch = EMBEDDED_EPOCH;
    spec.checkpoints = "";
    spec.syncs = !step->partitions && embedding_option_number(embedding, "--sync");
    embedding->status = (struct task_status){0};
    span_start(&embedding->status.span, spec.splits);
    runner->task = (faro_task){0};

    int status = runner_run_task(runner, &spec, &inputs, &attempt.result, product);
    *input = inputs.own;
    struct outputs *outputs = outputs_of(step, spec.id.kind);
    if (status)
        explain_failure(step, &spec);
    else if (outputs)
        status = output_maker_serve(&embedding->maker, outputs, spec.id, attempt.result.splits,
                                    &runner->output, step->error);
    attempt.ended = clock_read(CLOCK_REALTIME);
    attempt.result.outcome.counters = runner->task.counters;
    if (!status && spec.id.kind < STAGE_KINDS)
        finished_attempt_encode(&attempt, &step->attempts);
    ARRAY_FREE(&runner->output);
    output_maker_discard(&embedding->maker);
    attempt_free(runner);
    hdf5_hand_back();
    return status;
}

/* ---- Maps ---- */

static int map_partitions(struct embedded_step *step, const struct edge *edge,
                          const struct outputs *held)
{
    int status = 0;
    for (size_t i = 0; !status && i < held->held.count; i++) {
        const struct map_output *partition = &held->held.items[i];
        struct task_spec spec = {.id = {TASK_MAP, edge->first_map + partition->attempt.task, 0}};
        segment_list segments = {0};
        if (!(status =
                  held_find_segments(&step->embedding->store, partition, &segments, step->error)))
            status = stages_run_task(step, spec, &segments, NULL);
        ARRAY_FREE(&segments);
    }
    return status;
}

static int map_span(struct embedded_step *step, uint32_t first, uint32_t splits)
{
    struct buffer later = {0};
    segment_list none = {0};
    for (uint32_t i = 1; i < splits; i++)
        wire_put_bytes(&later, step->plan.splits.items[first + i]);
    struct task_spec spec = {.id = {TASK_MAP, first, 0},
                             .input = step->plan.splits.items[first],
                             .splits = splits,
                             .later_splits = buffer_bytes(&later)};
    int status =
        later.failed ? error_no_memory(step->error) : stages_run_task(step, spec, &none, NULL);
    buffer_free(&later);
    return status;
}

static int map_files(struct embedded_step *step, const struct edge *edge)
{
    const struct world *world = &step->embedding->ranks.world;
    struct reducer_range share = reducers_at_home(world->rank, world->size, edge->partitions);
    uint32_t longest = step->embedding->runner.spec.reducers ? MAX_SPAN : 1;
    for (uint32_t split = share.first; split < share.past; split += longest)
        if (map_span(step, edge->first_map + split, MIN(share.past - split, longest)))
            return -1;
    return 0;
}

static int run_maps(struct embedded_step *step)
{
    for (size_t i = 0; i < step->input->members.count; i++) {
        const struct edge *edge = &step->embedding->runner.spec.inputs.items[i];
        const struct held_data *held = step->input->members.items[i]->held;
        if (held ? map_partitions(step, edge, &held->outputs) : map_files(step, edge))
            return -1;
    }
    return 0;
}

/* ---- Reducers ---- */

/* A rank that is reducing serves nobody. So the ranks go in rounds: all gather the input of some
 * reducers, and only once all have theirs, they run them. */
struct round {
    struct exchange *exchange;
    struct reducer_range left;
    ARRAY(segment_list) inputs; /* of the first that are left */
};

static struct attempt_id reducer_attempt(uint32_t reducer)
{
    return (struct attempt_id){TASK_REDUCE, reducer, 0};
}

static int gather_round(struct embedded_step *step, struct round *round)
{
    struct exchange *exchange = round->exchange;
    uint64_t bytes = 0, enough = exchange->space->reserved / ROUNDS_IN_LANDING;
    for (uint32_t reducer = round->left.first; reducer < round->left.past && bytes <= enough;
         reducer++) {
        if (!ARRAY_PUSH(&round->inputs, (segment_list){0}))
            return error_no_memory(step->error);
        segment_list *segments = &round->inputs.items[round->inputs.count - 1];
        uint32_t damaged_map;
        int status;
        while (!(status = exchange_gather(exchange, reducer_attempt(reducer), exchange->maps,
                                          segments, &damaged_map, step->error)))
            if (lockstep_turn(&step->embedding->ranks, step->error))
                return -1;
        if (status < 0)
            return error_prefix(step->error, "job %s failed in reduce task %u",
                                step->embedding->runner.spec.name, reducer);
        /* The exchange looks through all that are gathered, so even empty ones must count. */
        bytes += MAX(segments_size(segments), enough / 256);
    }
    return 0;
}

static int reduce_round(struct embedded_step *step, struct round *round, int status)
{
    for (size_t i = 0; i < round->inputs.count; i++) {
        struct task_spec spec = {reducer_attempt(round->left.first++),
                                 .inputs = round->exchange->maps};
        if (!status)
            status = stages_run_task(step, spec, &round->inputs.items[i], NULL);
        ARRAY_FREE(&round->inputs.items[i]);
        exchange_release(round->exchange, spec.id);
    }
    ARRAY_FREE(&round->inputs);
    return status;
}

static int run_reducers(struct embedded_step *step, struct exchange *exchange)
{
    struct lockstep *ranks = &step->embedding->ranks;
    struct round round = {exchange, .left = home_reducers(exchange, ranks->world.rank)};
    int status = 0;
    exchange_maps_done(exchange);
    for (uint64_t most_left = 1; most_left;) {
        status = status ? status : gather_round(step, &round);
        most_left = round.left.past - round.left.first - round.inputs.count;
        bool all_failed = lockstep_find_largest(ranks, status, &most_left, step->error);
        status = reduce_round(step, &round, all_failed ? -1 : 0);
        if (all_failed)
            return -1;
    }
    return lockstep_meet(ranks, status, step->error);
}

int stages_run(struct embedded_step *step, int status)
{
    struct embedding *embedding = step->embedding;
    const struct job_spec *spec = &embedding->runner.spec;
    struct exchange *exchange = NULL;
    status = status ? status : run_maps(step);
    if (!status && spec->reducers) {
        exchange = step_open_exchange(step, embedding_option(embedding, "--shuffle"), spec->maps,
                                      spec->reducers);
        status = exchange ? 0 : -1;
    }
    if (exchange)
        exchange->outputs = step->maps;
    if (lockstep_meet(&embedding->ranks, status, step->error))
        return -1;
    return exchange ? run_reducers(step, exchange) : 0;
}
