/* One attempt of a Streaming job. This is the task's faro_state, and errors fail the task. */
#ifndef FARO_STREAMING_STREAM_H
#define FARO_STREAMING_STREAM_H

#include "api/job_kind.h"
#include "sort/partitioner.h"
#include "streaming/aggregate.h"
#include "streaming/config/stream_config.h"
#include "streaming/line_batch.h"
#include "streaming/process/filter.h"

struct stream {
    faro_task *task;
    struct error *error;               /* the task's */
    uint64_t batch_memory;             /* for each line_batch */
    const struct input_record *record; /* that is being mapped, or NULL */
    struct stream_config config;
    struct workplace workplace;
    struct filter filter; /* the mapper or the reducer */
    struct buffer sort_key, order, key_room, text, converted;
    const faro_columns *columns; /* of a table, for the mapper */
    struct buffer row;
    enum { HEADER_OPEN, HEADER_KEPT, HEADER_DROPPED } header; /* the input's, in the output */

    struct line_batch to_combine, to_partition;
    struct aggregate aggregate;
    struct buffer group;           /* the start of the sort keys of the reducer's current key */
    struct largest_group largest;  /* by lines, with its key as in `group` */
    struct continuing *continuing; /* in a reducer that adds to earlier jobs' output */
    size_t partition_size;         /* which that drops from the start of each sort key */

    /* The engine counts sort keys, where a Streaming user means lines. */
    int64_t counters[BUILT_IN_COUNTERS];
};

/* The job's functions: map_side.c and reduce_side.c. */
int stream_begin_map(faro_task *task);
enum batch_form stream_input_form(faro_task *task);
int stream_map(faro_task *task, struct batch_feed *batches);
int stream_end_map(faro_task *task);
int stream_partition(faro_task *task, faro_bytes sort_key, int reducers);
int stream_begin_reduce(faro_task *task);
int stream_reduce(faro_task *task, faro_bytes sort_key, faro_values *counts);
int stream_end_reduce(faro_task *task);
const struct largest_group *stream_largest_group(faro_task *task);
const char *stream_describe_hot_key(faro_task *task, faro_bytes group, struct buffer *name);

/* Shared by both sides: stream.c. */
struct stream *stream_begin(faro_task *task);
void stream_end(faro_task *task);
/* One that the stream's own settings apply to. The caller starts it and frees it. */
struct filter stream_filter(struct stream *stream, const char *role, const char *command,
                            enum encoding output, int (*on_line)(void *context, faro_bytes line),
                            void *context);
/* As encoding_append, with the place in the input added to an error. */
int stream_encode(struct stream *stream, enum encoding encoding, struct input_field field,
                  struct buffer *to);
/* Gives a command a record in an encoding of any kind. In text, the key may be NULL. */
int stream_feed_fields(struct stream *stream, struct filter *filter, const struct line_rules *rules,
                       const struct input_field *key, struct input_field value);
/* Gives a command a line of map output. */
static inline int stream_feed(struct stream *stream, struct filter *filter,
                              const struct line_rules *rules, const struct line *line)
{
    const struct writable *writable = stream->config.map_class;
    if (LIKELY(rules->input == ENCODING_TEXT))
        return filter_feed_line(filter, line, rules->input_separator);
    return stream_feed_fields(stream, filter, rules, &(struct input_field){line->key, writable},
                              (struct input_field){line->value, writable});
}
/* Valid until the next call of these two. The first gives no bytes at all after a failure, and the
 * second is as sort_key_read. */
faro_bytes stream_make_sort_key(struct stream *stream, struct line line);
size_t stream_read_sort_key(struct stream *stream, faro_bytes sort_key, struct line *line);
/* Into the part file. */
int stream_write(struct stream *stream, struct line line);
/* The result for the key that is being aggregated, if there is one. */
int stream_write_aggregate(struct stream *stream);

/* Map output's way to the engine, through any combiner and partitioner: batches.c. */
int batches_add(struct stream *stream, faro_bytes sort_key);
int batches_finish(struct stream *stream);

#endif
