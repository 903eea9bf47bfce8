/* Makes one sorted stream of a reducer's segments, record by record or key by key. Equal keys keep
 * the order of their segments.
 *
 * Usually the segments come unsorted and fit in memory. Then they are sorted as one, and there is
 * nothing to merge. Otherwise the merge's sources are the segments that their maps have sorted, and
 * the stretches of unsorted ones between them. An unsorted shuffle's segments are only read one
 * after another, and make a single group. */
#ifndef FARO_SORT_MERGER_H
#define FARO_SORT_MERGER_H

#include "sort/largest_group.h"
#include "sort/runs/run_writer.h"
#include "sort/runs/segment_reader.h"
#include "sort/sorter.h"

struct merge_config {
    struct run_host *host;
    key_comparator *compare; /* NULL for byte order */
    key_comparator *group;   /* NULL to group as `compare` does */
    uint64_t memory;
    struct sorter *sorter; /* of sorter_share(memory) bytes; the merger clears it */
    uint32_t fan_in;       /* 0 for as many as the memory allows */
    bool unsorted;
    /* Or NULL. It is kept near merger_consumed within the one group of unsorted segments. */
    volatile uint64_t *position;
};

/* The rest is for reading sorted segments. */
static inline size_t sorter_share(uint64_t memory)
{
    return memory / 4 * 3;
}

/* Records in order, from a segment or, if `in_memory.base` is set, from the sorter. Either way the
 * current one is `reader.record`. */
struct source {
    struct segment_reader reader;
    struct sorted_records in_memory;
    uint64_t count, bytes; /* of those from the sorter: how many, and their segments' size */
};

/* Stands for a source's current record. */
struct ticket {
    uint64_t high, low;
};

enum group_state { GROUP_UNOPENED, GROUP_FIRST, GROUP_INSIDE, GROUP_PASSED, GROUP_NO_MORE };

struct merger {
    faro_values values; /* `current` is the latest record; `next` stays inside the group */
    uint64_t records, groups, rewritten_records; /* unsorted segments have no groups to count */
    bool failed;                  /* the stream ended early, and the error says why */
    uint32_t damaged_map;         /* whose output was at fault, or NO_MAP */
    struct largest_group largest; /* whole once the last group has been passed */

    struct merge_config config;
    struct error *error;
    struct source *sources;
    size_t count;
    size_t leaves; /* a power of two, so that the length of each way up the tree can be predicted */
    struct unpacker unpacker;
    struct ticket *losers, winner;
    struct ticket group_prefix;
    struct buffer group_key;
    enum group_state state;
    bool started;
    struct sorted_records *only; /* the one source, if it is in memory */

    /* If unsorted: the segments that the one reader has yet to open, and the bytes of those that it
     * has closed. */
    const struct segment *waiting, *waiting_end;
    uint64_t closed_bytes;
};

/* Where the unsorted segments do not fit in memory, or there are more segments than the fan-in,
 * some are first rewritten, which changes the list. The list must outlive an unsorted merger. The
 * caller closes the merger, also after an error. Later errors go to `error` too. */
int merger_open(struct merger *merger, const struct merge_config *config, segment_list *segments,
                struct error *error);
void merger_close(struct merger *merger);

/* Use one of these throughout. Both return false at the end, and after a failure. */
bool merger_next_record(struct merger *merger);
/* The key stays valid for the whole group; its values come from `merger->values`. */
bool merger_next_group(struct merger *merger, faro_bytes *key);

static inline void merger_end_group_of_only_source(struct merger *merger)
{
    const struct sorted_records *only = merger->only;
    if (largest_group_is_outdone(&merger->largest, merger->records))
        largest_group_keep(&merger->largest, record_at(only->base + only->group_start->offset).key);
}

/* In place of the two above, if there is an `only` source. It counts the groups too. */
static inline bool merger_next_of_only_source(struct merger *merger, struct record *record)
{
    struct sorted_records *only = merger->only;
    if (!merger->groups || !sorted_group_goes_on(only)) {
        merger_end_group_of_only_source(merger);
        merger->groups += sorted_start_group(only, &record->key);
    }
    if (!sorted_next_record(only, record))
        return false;
    merger->records++;
    return true;
}

/* Bytes of the segments read so far. */
uint64_t merger_consumed(const struct merger *merger);
/* After user code failed: if damaged input explains it, puts that in the error instead. */
void merger_blame_damage(struct merger *merger);
/* Fails the merger because of the reader, whose error it already has. */
void merger_note_failure(struct merger *merger, const struct segment_reader *reader);

#endif
