#include "history/event_log.h"

#include "base/json_text.h"
#include "history/hot_key.h"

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

/* A missing text stays so. False if memory ran out. */
static bool hide_in_field(const struct secrets *secrets, json_t *object, const char *name)
{
    const char *text = text_field(object, name);
    if (!*text)
        return true;
    struct buffer shown = {0};
    if (!strcmp(name, "cause"))
        secrets_hide_in_cause(secrets, text, &shown);
    else
        secrets_hide(secrets, faro_text(text), &shown);
    bool whole = !shown.failed && !json_object_set_new(object, name, json_text(shown.data));
    buffer_free(&shown);
    return whole;
}

/* The event as it is written. The caller owns it; NULL if memory ran out. */
static json_t *without_secrets(const struct secrets *secrets, json_t *event)
{
    if (!secrets->pieces.count ||
        (!*text_field(event, "cause") && !*text_field(event, "printed") && !hot_key_field(event)))
        return json_incref(event);
    json_t *copy = json_deep_copy(event);
    if (hide_in_field(secrets, copy, "cause") && hide_in_field(secrets, copy, "printed") &&
        hide_in_field(secrets, hot_key_field(copy), "name"))
        return copy;
    json_decref(copy);
    return NULL;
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
