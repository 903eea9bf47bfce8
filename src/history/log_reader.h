/* Reads the events of a job's log that count, oldest first, and can follow a log that grows. */
#ifndef FARO_HISTORY_LOG_READER_H
#define FARO_HISTORY_LOG_READER_H

#include "base/buffer.h"
#include "format/files/output_names.h"

#include <jansson.h>

#define EVENT_LOG_VERSION 2
#define EPOCH_PREFIX "epoch-"
/* Takes the output directory and the epoch. */
#define EPOCH_DIRECTORY_FORMAT "%s/" LOG_DIRECTORY "/" EPOCH_PREFIX "%u"
#define SEGMENT_NAME "events.jsonl"
#define SEGMENT_FORMAT EPOCH_DIRECTORY_FORMAT "/" SEGMENT_NAME

/* Each line ends in the checksum of what comes before this. */
#define LINE_SUM_SIZE (sizeof ",\"sum\":\"12345678\"}\n" - 1)
void format_line_sum(char sum[LINE_SUM_SIZE + 1], faro_bytes body);

/* The epochs claimed so far, in order; the caller frees the list. No .faro means none. */
typedef ARRAY(uint32_t) epoch_list;
int list_epochs(const char *output, epoch_list *epochs, struct error *error);

/* Finds out whether that command has written to the log, from each segment's first line. */
int log_has_launch(const char *output, uint64_t launch, bool *found, struct error *error);

struct log_reader {
    /* The caller sets these, and zeroes the rest. The event is borrowed. */
    int (*take)(void *context, json_t *event, struct error *error);
    void *context;
    json_t *sizes; /* NULL, or an object for the bytes read of each segment, by epoch */

    uint32_t latest_epoch; /* the highest claimed, with or without events */
    uint32_t epoch;        /* of the segment that it has come to */
    uint64_t offset, lines;
};

/* A new master may disown the end of its predecessor's segment, so a reader that has been there
 * must start afresh. */
#define LOG_HAS_NEW_MASTER 1

/* Hands over the events since the last call. Returns 0, -1 or LOG_HAS_NEW_MASTER. A torn last line
 * is left for later; other damage is a permanent error that names the file and line. */
int log_read_on(struct log_reader *reader, const char *output, struct error *error);

#endif
