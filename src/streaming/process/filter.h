/* A user's command with pipes on all three streams. Whenever it is fed, its output is drained too,
 * so neither side can block the other. Errors fail the task. */
#ifndef FARO_STREAMING_PROCESS_FILTER_H
#define FARO_STREAMING_PROCESS_FILTER_H

#include "streaming/config/encoding.h"
#include "streaming/process/children.h"
#include "streaming/process/workplace.h"

#define FILTER_FEED_SIZE (128 * KIB)

struct filter_output {
    int fd;
    struct buffer text; /* the start of a line that has not ended yet */
    size_t unfinished;  /* how much of a binary record was there when it was last looked at */
    uint64_t taken;     /* bytes so far */
    bool after_return;  /* the last line ended in CR, so an LF is still part of it */
};

/* The caller zeroes it and sets the first fields. It is freed with filter_free, at any stage. */
struct filter {
    faro_task *task;
    const char *role, *command;
    bool exit_matters;
    bool may_stop_reading;
    enum encoding encoding; /* of its stdout */
    /* Gets each line of its stdout without the end, or each whole binary record. */
    int (*on_line)(void *context, faro_bytes line);
    void *context;

    struct workplace *workplace;
    struct buffer name; /* for messages, which must not hold the command */
    bool started, stopped_reading, finished;
    bool lacks_interpreter; /* it is a script without #! */
    bool is_grep;
    struct child process;
    int64_t looked_at; /* at whether it has ended */
    int input;
    struct buffer feed;
    struct filter_output output, errors;
    struct buffer last_status; /* of its reporter:status: lines */

    /* Once it has ended, processes that it started may still hold its pipes. */
    bool is_outlived, said_it_waits;
    uint64_t own_output; /* bytes that were written by then */
    struct patience patience;
};

/* `argument` is added to the command, unless it is NULL. */
int filter_start(struct filter *filter, struct workplace *workplace, const char *argument);
/* Sends what is in `feed`, then `more`. */
int filter_flush(struct filter *filter, faro_bytes more);
/* Closes its stdin, takes the rest of its output, and checks how it ended. */
int filter_finish(struct filter *filter);
/* Kills it, if it still runs. */
void filter_free(struct filter *filter);

static inline int filter_end_record(struct filter *filter)
{
    return filter->feed.size < FILTER_FEED_SIZE ? 0 : filter_flush(filter, FARO_EMPTY);
}

static inline int filter_end_line(struct filter *filter)
{
    buffer_append_quickly(&filter->feed, bytes_of((char[COPY_SLACK]){'\n'}, 1));
    return filter_end_record(filter);
}

static inline int filter_feed_line(struct filter *filter, const struct line *line,
                                   faro_bytes separator)
{
    buffer_append_quickly(&filter->feed, line->key);
    if (line->separated) {
        buffer_append_quickly(&filter->feed, separator);
        buffer_append_quickly(&filter->feed, line->value);
    }
    return filter_end_line(filter);
}

#endif
