/* Writes records into a run store as checksummed segments, and for an output that the rank is
 * to hold, their indexes. A run can be read once it has ended. */
#ifndef FARO_SORT_RUNS_RUN_WRITER_H
#define FARO_SORT_RUNS_RUN_WRITER_H

#include "base/hash.h"
#include "sort/runs/packed_block.h"
#include "sort/runs/segment_index.h"

#define RUN_WRITER_STAGE (128 * KIB)

/* How an attempt gets room for its runs. What it is granted is freed with the attempt. */
struct run_host {
    struct run_store *store;
    int (*grant)(struct run_host *host, uint64_t size, struct extent *granted, struct error *error);
    /* Gives back the unused end of the latest grant. */
    void (*trim)(struct run_host *host, uint64_t unused);
    /* Raised as work is done, so that a long sort or merge is not taken for a hang. */
    volatile uint64_t *activity;
    const struct codec *codec; /* of the runs that are written, or NULL */
};

struct run_writer {
    struct record_sink sink;
    struct run_host *host;
    struct error *error;
    /* Both are the writer's, until the caller takes them. */
    segment_list segments; /* those that are in no index yet */
    index_list indexes;
    /* The caller may set this. Whenever many segments have gathered, they then go into an index. */
    bool indexes_early;
    uint64_t records, bytes;

    struct segment open;
    struct extent room; /* granted and not yet written */
    uint64_t expected;
    XXH3_state_t *checksum;
    char *stage;
    size_t staged;
    char *unwritten; /* what belongs just before the room in scratch; made when first needed */
    size_t unwritten_size;
    struct encoder *encoder; /* or NULL */
    struct buffer block;
};

/* The caller frees the writer, also after an error. Later errors go to `error` as well. */
int run_writer_init(struct run_writer *writer, struct run_host *host, uint32_t map,
                    struct error *error);
void run_writer_free(struct run_writer *writer);

/* Starts a run of about this many bytes, before compression, which is then granted in one piece. */
void run_writer_expect(struct run_writer *writer, uint64_t size);
/* Ends the open segment; the next record may sort before the last. */
int run_writer_begin_segment(struct run_writer *writer, uint32_t partition, bool sorted);
/* Ends the open segment, and gives back unused room. */
int run_writer_end_run(struct run_writer *writer);

/* After the last run: puts the remaining segments into an index. */
int run_writer_index(struct run_writer *writer);

int run_writer_put_slowly(struct run_writer *writer, faro_bytes key, faro_bytes value);
/* Adds `count` whole records, as record_put wrote them, to the open segment. */
int run_writer_put_encoded(struct run_writer *writer, faro_bytes records, size_t count);
/* Makes a run of one record, for one that is larger than a whole buffer. */
int run_writer_put_alone(struct run_writer *writer, uint32_t partition, faro_bytes key,
                         faro_bytes value);
/* Fills the segment just begun with one that was encoded earlier, in pieces that `read` supplies in
 * order. */
int run_writer_put_segment(struct run_writer *writer, uint64_t size,
                           int (*read)(void *context, void *data, size_t size), void *context);

static inline int run_writer_put(struct run_writer *writer, faro_bytes key, faro_bytes value)
{
    if (UNLIKELY(writer->staged + record_size_bound(key, value) > RUN_WRITER_STAGE))
        return run_writer_put_slowly(writer, key, value);
    writer->staged =
        (size_t)(record_put(writer->stage + writer->staged, key, value) - writer->stage);
    writer->records++;
    return 0;
}

/* The same, as the last thing that a sink does. Numbers and words then take no call, so the sink
 * saves no registers. */
static inline int run_writer_put_last(struct run_writer *writer, faro_bytes key, faro_bytes value)
{
    size_t staged = writer->staged;
    if (UNLIKELY(staged > RUN_WRITER_STAGE - (2 + COPY_SLACK + COPY_SLACK) ||
                 !is_copied_at_once(key) || !is_copied_at_once(value)))
        return writer->sink.put(&writer->sink, key, value);
    char *to = writer->stage + staged;
    writer->staged = staged + 2 + key.size + value.size;
    writer->records++;
    to[0] = (char)key.size;
    to[1] = (char)value.size;
    memmove(to + 2, key.data, COPY_SLACK);
    memmove(to + 2 + key.size, value.data, COPY_SLACK);
    return 0;
}

#endif
