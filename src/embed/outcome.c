#include "embed/outcome.h"

#include "embed/held.h"

void finished_attempt_encode(const struct finished_attempt *attempt, struct buffer *to)
{
    attempt_id_encode(attempt->id, to);
    wire_put(to, (uint64_t)attempt->rank);
    wire_put(to, (uint64_t)attempt->began);
    wire_put(to, (uint64_t)attempt->ended);
    task_result_encode(&attempt->result, to);
}

bool finished_attempt_decode(struct finished_attempt *attempt, struct wire *from)
{
    if (!from->rest.size || from->failed)
        return false;
    attempt->id = attempt_id_decode(from);
    attempt->rank = (int)wire_get(from);
    attempt->began = (int64_t)wire_get(from);
    attempt->ended = (int64_t)wire_get(from);
    task_result_decode(&attempt->result, from);
    return true;
}

int outcome_add_counters(faro_bytes attempts, struct counters *totals, struct error *error)
{
    struct wire rest = {attempts, false};
    int status = 0;
    for (struct finished_attempt attempt; !status && finished_attempt_decode(&attempt, &rest);) {
        struct counters *counters = &attempt.result.outcome.counters;
        status = attempt.result.failed ? error_no_memory(error)
                                       : counters_add_all(totals, counters, error);
        counters_free(counters);
    }
    return status;
}

/* The counters, and then each partition's number, size and holder. */
static int describe_outcome(faro_bytes attempts, enum task_kind kind, struct buffer *to,
                            struct error *error)
{
    struct counters totals = {0};
    int status = outcome_add_counters(attempts, &totals, error);
    counters_encode(&totals, to);
    counters_free(&totals);
    struct wire rest = {attempts, false};
    for (struct finished_attempt attempt; !status && finished_attempt_decode(&attempt, &rest);) {
        counters_free(&attempt.result.outcome.counters);
        if (attempt.id.kind != kind)
            continue;
        wire_put(to, attempt.id.task);
        wire_put(to, attempt.result.outcome.part_size);
        wire_put(to, (uint64_t)attempt.rank);
    }
    return status;
}

static int take_outcome(faro_data *data, enum task_kind kind, uint32_t partitions,
                        struct wire outcome, struct error *error)
{
    if (!(data->counters = allocate_zeroed(sizeof *data->counters, error)) ||
        counters_decode(data->counters, &outcome, error))
        return -1;
    data->held->records =
        (uint64_t)
            data->counters->values[kind == TASK_MAP ? MAP_OUTPUT_RECORDS : REDUCE_OUTPUT_RECORDS];
    for (uint32_t i = 0; i < partitions; i++)
        if (!ARRAY_PUSH(&data->dataset.sizes, 0) || !ARRAY_PUSH(&data->held->holders, 0))
            return error_no_memory(error);
    while (outcome.rest.size) {
        uint64_t partition = wire_get(&outcome);
        data->dataset.sizes.items[partition] = wire_get(&outcome);
        data->held->holders.items[partition] = (int)wire_get(&outcome);
    }
    return 0;
}

int outcome_share(struct embedding *embedding, int status, struct buffer *attempts,
                  enum task_kind kind, uint32_t partitions, faro_data *data, struct error *error)
{
    struct lockstep *ranks = &embedding->ranks;
    struct buffer outcome = {0};
    if (lockstep_gather(ranks, status, attempts, error))
        return -1;
    if (embedding_leads(embedding))
        status = describe_outcome(buffer_bytes(attempts), kind, &outcome, error);
    if (!(status = lockstep_broadcast(ranks, status, &outcome, error)))
        status = lockstep_meet(ranks,
                               take_outcome(data, kind, partitions,
                                            (struct wire){buffer_bytes(&outcome), false}, error),
                               error);
    buffer_free(&outcome);
    return status;
}
