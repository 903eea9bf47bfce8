/* Finds segments by partition. There is a segment for each run and reducer, which is too many for
 * anyone's heap. So an index lies in the run store beside its runs, where it counts against the
 * budget and can spill, and only a few words about it are passed around.
 *
 * Its entries are in the order of segments_sort, and each has a checksum of its own. */
#ifndef FARO_SORT_RUNS_SEGMENT_INDEX_H
#define FARO_SORT_RUNS_SEGMENT_INDEX_H

#include "sort/runs/record.h"

#define INDEX_ENTRY_SIZE 40

/* The reducers from `first` up to, and without, `past`. */
struct reducer_range {
    uint32_t first, past;
};

struct segment_index {
    struct extent entries;
    struct reducer_range reducers; /* it has nothing for any other */
    uint32_t map;                  /* one of its maps, which is blamed if it is damaged */
    uint32_t origin;               /* of all its segments */
    uint64_t bytes;                /* of all its segments */
};

typedef ARRAY(struct segment_index) index_list;

/* Sorts the segments, of which there is at least one, and writes their entries to `bytes`. The
 * caller stores those at `entries`. */
struct segment_index index_build(segment_list *segments, struct extent entries, char *bytes);

/* Reads the entries for some reducers, which may wait for a disk. */
struct index_reader {
    const struct run_store *store;
    struct segment_index index;
    uint32_t past;
    uint64_t position; /* of the next entry. The caller may move it on, to where it once was */
    bool damaged;      /* or unreadable */
    uint64_t window_first, window_past;
    char window[64 * INDEX_ENTRY_SIZE];
};

void index_reader_open(struct index_reader *reader, const struct run_store *store,
                       const struct segment_index *index, struct reducer_range reducers);
/* False at the end, or if the index is damaged. */
bool index_reader_next(struct index_reader *reader, struct segment *segment);

/* Appends the index's segments for those reducers. If it is damaged, this sets `damaged_map`. */
int index_find(const struct run_store *store, const struct segment_index *index,
               struct reducer_range reducers, segment_list *segments, uint32_t *damaged_map,
               struct error *error);
int index_report_damage(uint32_t map, struct error *error);

static inline bool ranges_overlap(struct reducer_range a, struct reducer_range b)
{
    return MAX(a.first, b.first) < MIN(a.past, b.past);
}

static inline bool range_contains(struct reducer_range range, uint32_t reducer)
{
    return range.first <= reducer && reducer < range.past;
}

void indexes_encode(const index_list *indexes, struct buffer *to);
/* Appends to the list; a lack of memory fails the wire. */
void indexes_decode(index_list *indexes, struct wire *from);

#endif
