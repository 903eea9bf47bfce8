/* A job's event log: a segment of JSON lines for each master, in OUTPUT/.faro/epoch-N/. */
#ifndef FARO_HISTORY_EVENT_LOG_H
#define FARO_HISTORY_EVENT_LOG_H

#include "history/job_state.h"
#include "history/log_reader.h"
#include "history/secrets.h"

/* What the segments say. A zeroed one is of an empty log, and its holder frees it. */
struct replayed_log {
    struct job_state state;
    uint32_t latest_epoch; /* the highest claimed, with or without events */
    json_t *sizes;         /* bytes replayed of each segment, by epoch */
};

/* Fills a zeroed one. A torn last line is ignored; other damage is a permanent error that names the
 * file and line. */
int log_replay(struct replayed_log *log, const char *output, struct error *error);
void replayed_log_free(struct replayed_log *log);

/* And no master has claimed the job since. */
static inline bool log_ends_in_failure(const struct replayed_log *log)
{
    return log->state.has_failed && log->state.epoch == log->latest_epoch;
}

/* Takes an "epoch" event, and returns it as the first of a segment. It notes how much was replayed,
 * so whatever a deposed master appends to its own segment later is never believed. */
json_t *event_as_header(json_t *event, uint32_t epoch, const struct replayed_log *log);

/* Stamps the event, and appends it as a line with the secrets hidden. NULL makes the
 * buffer fail. */
void event_append_line(json_t *event, int64_t time, const struct secrets *secrets,
                       struct buffer *lines);

#endif
