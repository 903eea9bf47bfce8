#include "history/event_log.h"

#include "base/clock.h"
#include "base/hash.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <stdio.h>

/* Each line ends in the checksum of what comes before this. */
#define SUM_FORMAT ",\"sum\":\"%08x\"}\n"
#define SUM_SIZE (sizeof ",\"sum\":\"12345678\"}\n" - 1)

static void segment_path(struct buffer *path, const char *output, uint32_t epoch)
{
    buffer_printf(path, EPOCH_DIRECTORY_FORMAT "/events.jsonl", output, epoch);
}

static int compare_epochs(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

int list_epochs(const char *output, epoch_list *epochs, struct error *error)
{
    struct buffer path = {0};
    struct vfs_names names = {0};
    buffer_printf(&path, "%s/" LOG_DIRECTORY, output);
    int status = path.failed ? error_no_memory(error) : vfs_list(path.data, &names, error);
    if (status && errno == ENOENT)
        status = 0;
    for (size_t i = 0; !status && i < names.list.count; i++) {
        const char *name = names.list.items[i];
        uint64_t epoch;
        if (!strncmp(name, EPOCH_PREFIX, strlen(EPOCH_PREFIX)) &&
            parse_count(name + strlen(EPOCH_PREFIX), &epoch) && epoch < INT32_MAX &&
            !ARRAY_PUSH(epochs, (uint32_t)epoch))
            status = error_no_memory(error);
    }
    if (epochs->count)
        qsort(epochs->items, epochs->count, sizeof *epochs->items, compare_epochs);
    vfs_names_free(&names);
    buffer_free(&path);
    return status;
}

static void format_sum(char sum[SUM_SIZE + 1], faro_bytes body)
{
    snprintf(sum, SUM_SIZE + 1, SUM_FORMAT, (unsigned)XXH3_64bits(body.data, body.size));
}

/* Cuts a line off the text. *event is NULL if no whole line is left; else the caller owns it. */
static int read_event(faro_bytes *text, json_t **event, struct error *error)
{
    const char *end = memchr(text->data, '\n', text->size);
    *event = NULL;
    if (!end)
        return 0;
    faro_bytes line = {text->data, (size_t)(end + 1 - text->data)};
    *text = bytes_after(*text, line.size);
    *event = json_loadb(line.data, line.size, 0, NULL);

    json_int_t version = json_integer_value(json_object_get(*event, "version"));
    if (version > EVENT_LOG_VERSION)
        return error_permanent(error,
                               "a newer Faro wrote this log (version %lld; this one reads %d)",
                               (long long)version, EVENT_LOG_VERSION);
    char sum[SUM_SIZE + 1];
    if (*event && line.size > SUM_SIZE) {
        format_sum(sum, bytes_of(line.data, line.size - SUM_SIZE));
        if (!memcmp(sum, line.data + line.size - SUM_SIZE, SUM_SIZE))
            return 0;
    }
    return error_permanent(error, "the job's log is damaged; remove the output and run again");
}

struct segment_text {
    struct buffer path, text;
    char epoch[16];
};

static int load_segment(struct segment_text *segment, const char *output, uint32_t epoch,
                        struct error *error)
{
    snprintf(segment->epoch, sizeof segment->epoch, "%u", epoch);
    segment_path(&segment->path, output, epoch);
    if (segment->path.failed)
        return error_no_memory(error);
    return vfs_read_file(segment->path.data, &segment->text, error) && errno != ENOENT ? -1 : 0;
}

/* The newest segment with a header decides how much of the older ones counts. */
static int trim_to_inherited(struct segment_text *segments, size_t count, struct error *error)
{
    json_t *header = NULL;
    int status = 0;
    while (!status && !header && count > 0) {
        faro_bytes text = buffer_bytes(&segments[--count].text);
        if (read_event(&text, &header, error))
            status = error_prefix(error, "%s, line 1", segments[count].path.data);
    }
    json_t *inherited = json_object_get(header, "inherits");
    size_t found = 0;
    for (struct segment_text *older = segments; !status && older < segments + count; older++) {
        json_t *size = json_object_get(inherited, older->epoch);
        found += size && (uint64_t)json_integer_value(size) <= older->text.size;
        buffer_truncate(&older->text, MIN((uint64_t)json_integer_value(size), older->text.size));
    }
    if (!status && found < json_object_size(inherited))
        status = error_permanent(error,
                                 "part of the job's log before %s is missing; remove the "
                                 "output and run again",
                                 segments[count].path.data);
    json_decref(header);
    return status;
}

static int replay_segment(struct event_log *log, const struct segment_text *segment,
                          struct error *error)
{
    faro_bytes text = buffer_bytes(&segment->text);
    for (size_t line = 1;; line++) {
        json_t *event;
        bool failed = read_event(&text, &event, error) ||
                      (event && job_state_apply(&log->state, event, error));
        bool ended = !event;
        json_decref(event);
        if (failed)
            return error_prefix(error, "%s, line %zu", segment->path.data, line);
        if (ended)
            break;
    }
    json_int_t size = (json_int_t)(segment->text.size - text.size);
    if (size && json_object_set_new(log->replayed, segment->epoch, json_integer(size)))
        return error_no_memory(error);
    return 0;
}

int event_log_replay(struct event_log *log, const char *output, struct error *error)
{
    event_log_close(log);
    log->replayed = json_object();
    epoch_list epochs = {0};
    int status = list_epochs(output, &epochs, error);
    struct segment_text *segments = calloc(epochs.count + 1, sizeof *segments);
    if (!segments || !log->replayed)
        status = error_no_memory(error);
    for (size_t i = 0; !status && i < epochs.count; i++) {
        log->latest_epoch = epochs.items[i];
        status = load_segment(&segments[i], output, epochs.items[i], error);
    }
    if (!status)
        status = trim_to_inherited(segments, epochs.count, error);
    for (size_t i = 0; segments && i < epochs.count; i++) {
        if (!status)
            status = replay_segment(log, &segments[i], error);
        buffer_free(&segments[i].path);
        buffer_free(&segments[i].text);
    }
    free(segments);
    ARRAY_FREE(&epochs);
    return status;
}

int event_log_begin(struct event_log *log, const char *output, uint32_t epoch, json_t *header,
                    struct error *error)
{
    struct buffer path = {0};
    segment_path(&path, output, epoch);
    bool failed = path.failed ||
                  json_object_set_new(header, "version", json_integer(EVENT_LOG_VERSION)) ||
                  json_object_set_new(header, "epoch", json_integer(epoch)) ||
                  (log->replayed && json_object_set(header, "inherits", log->replayed));
    if (failed)
        error_no_memory(error);
    else
        log->segment = vfs_open(path.data, VFS_CREATE, error);
    buffer_free(&path);
    if (log->segment)
        return event_log_append(log, header, error);
    json_decref(header);
    return -1;
}

static int append_to_buffer(const char *text, size_t size, void *buffer)
{
    buffer_append(buffer, text, size);
    return ((struct buffer *)buffer)->failed ? -1 : 0;
}

int event_log_append(struct event_log *log, json_t *event, struct error *error)
{
    struct buffer line = {0};
    if (json_object_set_new(event, "time", json_integer(clock_read(CLOCK_REALTIME))) ||
        json_dump_callback(event, append_to_buffer, &line, JSON_COMPACT)) {
        line.failed = true;
    } else {
        char sum[SUM_SIZE + 1];
        buffer_truncate(&line, line.size - strlen("}"));
        format_sum(sum, buffer_bytes(&line));
        buffer_append(&line, sum, SUM_SIZE);
    }
    int status = line.failed ? error_no_memory(error) : job_state_apply(&log->state, event, error);
    if (!status && log->segment && vfs_write(log->segment, line.data, line.size, error)) {
        /* Nothing may follow a line that is perhaps torn. */
        vfs_close(log->segment, NULL);
        log->segment = NULL;
        status = -1;
    }
    json_decref(event);
    buffer_free(&line);
    return status;
}

int event_log_sync(struct event_log *log, struct error *error)
{
    return log->segment ? vfs_sync(log->segment, error) : 0;
}

void event_log_close(struct event_log *log)
{
    job_state_free(&log->state);
    json_decref(log->replayed);
    vfs_close(log->segment, NULL);
    *log = (struct event_log){0};
}
