#include "serve/submission.h"

#include "shuffle/exchange.h"

void submission_encode(const struct submission *submission, struct buffer *to)
{
    const struct settings *settings = &submission->settings;
    wire_put(to, submission->token);
    wire_put_string(to, submission->queue);
    wire_put_string(to, submission->directory);
    wire_put(to, (uint64_t)(submission->priority - POOL_VERY_LOW));
    wire_put(to, submission->umask);
    wire_put(to, submission->quiet);
    wire_put(to, submission->json);
    wire_put(to, submission->tells_events);
    wire_put_string(to, submission->replay_command);
    wire_put(to, (uint64_t)submission->columns);

    wire_put_string(to, settings->output_as_typed);
    wire_put(to, settings->status_for_bad_paths);
    wire_put_string(to, settings->shuffle);
    wire_put(to, settings->fan_in);
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++) {
        wire_put(to, settings->speculate[kind]);
        wire_put(to, settings->max_attempts[kind]);
    }
    wire_put(to, settings->max_skipped_percent);
    wire_put(to, settings->most_slots);
    wire_put(to, (uint64_t)settings->span_time);
    wire_put(to, (uint64_t)settings->task_timeout);
    wire_put(to, settings->series);
    wire_put(to, settings->resume);
    wire_put(to, settings->resumes_by_force);
    wire_put(to, settings->overwrites);
    wire_put_string(to, settings->checkpoint ? settings->checkpoint : "");
    wire_put(to, settings->faults.count);
    for (size_t i = 0; i < settings->faults.count; i++)
        wire_put_string(to, settings->faults.items[i].spec);
    job_request_encode(&settings->request, to);
}

static uint64_t get_within(struct wire *from, uint64_t least, uint64_t most)
{
    uint64_t number = wire_get(from);
    from->failed |= number < least || number > most;
    return from->failed ? least : number;
}

static int decode_faults(struct settings *settings, struct wire *from, struct error *error)
{
    for (uint64_t left = get_within(from, 0, MAX_FAULTS); left > 0; left--) {
        struct fault fault;
        if (fault_parse(&fault, wire_get_string(from), error))
            return -1;
        if (!ARRAY_PUSH(&settings->faults, fault))
            return error_no_memory(error);
    }
    return 0;
}

int submission_decode(struct submission *submission, faro_bytes message, struct error *error)
{
    struct settings *settings = &submission->settings;
    struct wire from = {message, false};
    submission->token = get_within(&from, 1, UINT64_MAX);
    submission->queue = wire_get_string(&from);
    submission->directory = wire_get_string(&from);
    submission->priority =
        POOL_VERY_LOW + (int)get_within(&from, 0, POOL_VERY_HIGH - POOL_VERY_LOW);
    submission->umask = (uint32_t)get_within(&from, 0, 0777);
    submission->quiet = wire_get(&from);
    submission->json = wire_get(&from);
    submission->tells_events = wire_get(&from);
    submission->replay_command = wire_get_string(&from);
    submission->columns = (int)get_within(&from, 0, UINT16_MAX);

    settings->output_as_typed = wire_get_string(&from);
    settings->status_for_bad_paths = (enum exit_status)get_within(&from, 0, STATUS_STOPPED);
    settings->shuffle = wire_get_string(&from);
    settings->fan_in = get_within(&from, 0, UINT16_MAX);
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++) {
        settings->speculate[kind] = wire_get(&from);
        settings->max_attempts[kind] = get_within(&from, 1, UINT16_MAX);
    }
    settings->max_skipped_percent = get_within(&from, 0, 100);
    settings->most_slots = wire_get(&from);
    settings->span_time = (int64_t)get_within(&from, 0, INT64_MAX);
    settings->task_timeout = (int64_t)get_within(&from, 0, INT64_MAX);
    settings->series = wire_get(&from);
    settings->resume = wire_get(&from);
    settings->resumes_by_force = wire_get(&from);
    settings->overwrites = wire_get(&from);
    const char *checkpoint = wire_get_string(&from);
    settings->checkpoint = *checkpoint ? checkpoint : NULL;
    if (decode_faults(settings, &from, error))
        return -1;
    if (from.failed || job_request_decode(&settings->request, from.rest, error) ||
        !exchange_strategy_find(settings->shuffle) || !strchr(settings->request.output, '/'))
        return error_permanent(error, "the request is malformed");
    return 0;
}

void submission_free(struct submission *submission)
{
    job_request_free(&submission->settings.request);
    ARRAY_FREE(&submission->settings.faults);
    *submission = (struct submission){0};
}
