#include "history/event_log.h"

#include "history/json_text.h"

static int apply_to_state(void *state, json_t *event, struct error *error)
{
    return job_state_apply(state, event, error);
}

int log_replay(struct replayed_log *log, const char *output, struct error *error)
{
    struct log_reader reader = {.take = apply_to_state, .context = &log->state};
    reader.sizes = log->sizes = json_object();
    int status = log->sizes ? log_read_on(&reader, output, error) : error_no_memory(error);
    log->latest_epoch = reader.latest_epoch;
    return status;
}

void replayed_log_free(struct replayed_log *log)
{
    job_state_free(&log->state);
    json_decref(log->sizes);
    *log = (struct replayed_log){0};
}

json_t *event_as_header(json_t *event, uint32_t epoch, const struct replayed_log *log)
{
    if (!json_object_set_new(event, "version", json_integer(EVENT_LOG_VERSION)) &&
        !json_object_set_new(event, "epoch", json_integer(epoch)) &&
        (!log->sizes || !json_object_set(event, "inherits", log->sizes)))
        return event;
    json_decref(event);
    return NULL;
}

/* The event as it is written. The caller owns it; NULL if memory ran out. */
static json_t *without_secrets(const struct secrets *secrets, json_t *event)
{
    const char *cause = text_field(event, "cause"), *printed = text_field(event, "printed");
    if (!secrets->pieces.count || (!*cause && !*printed))
        return json_incref(event);
    struct buffer shown_cause = {0}, shown_print = {0};
    secrets_hide_in_cause(secrets, cause, &shown_cause);
    secrets_hide(secrets, faro_text(printed), &shown_print);
    json_t *copy = json_copy(event);
    if (shown_cause.failed || shown_print.failed ||
        (*cause && json_object_set_new(copy, "cause", json_text(shown_cause.data))) ||
        (*printed && json_object_set_new(copy, "printed", json_text(shown_print.data)))) {
        json_decref(copy);
        copy = NULL;
    }
    buffer_free(&shown_cause);
    buffer_free(&shown_print);
    return copy;
}

void event_append_line(json_t *event, int64_t time, const struct secrets *secrets,
                       struct buffer *lines)
{
    size_t start = lines->size;
    lines->failed |= json_object_set_new(event, "time", json_integer(time)) != 0;
    json_t *written = without_secrets(secrets, event);
    json_append(lines, written);
    json_decref(written);
    if (lines->failed)
        return;
    char sum[LINE_SUM_SIZE + 1];
    buffer_truncate(lines, lines->size - strlen("}"));
    format_line_sum(sum, bytes_after(buffer_bytes(lines), start));
    buffer_append(lines, sum, LINE_SUM_SIZE);
}
