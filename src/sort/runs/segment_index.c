#include "sort/runs/segment_index.h"

#include "base/hash.h"

#include <assert.h>

/* How far from its expected place an entry is looked for first. Both ends fit into one window. */
#define GUESS_MARGIN 16
#define OFFSET_BITS 56

struct entry {
    uint32_t map, sequence, partition, check;
    uint64_t place; /* from the top: a bit for `sorted`, seven for the medium, and the offset */
    uint64_t size, checksum;
};

_Static_assert(sizeof(struct entry) == INDEX_ENTRY_SIZE, "an entry has no padding");

/* It covers where the entry lies, so one that is misplaced shows too. */
static uint32_t check_of(struct entry entry, const struct segment_index *index, uint64_t position)
{
    entry.check = 0;
    uint64_t seed = index->entries.offset + position * INDEX_ENTRY_SIZE;
    return (uint32_t)XXH3_64bits_withSeed(&entry, sizeof entry, seed);
}

struct segment_index index_build(segment_list *segments, struct extent entries, char *bytes)
{
    assert(segments->count && entries.size == segments->count * INDEX_ENTRY_SIZE);
    segments_sort(segments);
    const struct segment *first = segments->items, *last = first + segments->count - 1;
    struct segment_index index = {
        entries, {first->partition, last->partition + 1}, first->map, first->origin, 0};
    for (size_t i = 0; i < segments->count; i++) {
        const struct segment *segment = &segments->items[i];
        uint64_t top = (uint64_t)segment->sorted << 7 | segment->extent.medium;
        struct entry entry = {.map = segment->map,
                              .sequence = segment->sequence,
                              .partition = segment->partition,
                              .place = top << OFFSET_BITS | segment->extent.offset,
                              .size = segment->extent.size,
                              .checksum = segment->checksum};
        entry.check = check_of(entry, &index, i);
        memcpy(bytes + i * INDEX_ENTRY_SIZE, &entry, sizeof entry);
        index.bytes += entry.size;
    }
    return index;
}

static uint64_t count_entries(const struct segment_index *index)
{
    return index->entries.size / INDEX_ENTRY_SIZE;
}

static const char *find_bytes(struct index_reader *reader, uint64_t position)
{
    struct extent entries = reader->index.entries;
    if (entries.medium == MEDIUM_ARENA)
        return reader->store->arena + entries.offset + position * INDEX_ENTRY_SIZE;
    if (position < reader->window_first || position >= reader->window_past) {
        uint64_t skipped = position * INDEX_ENTRY_SIZE;
        uint64_t size = MIN(entries.size - skipped, sizeof reader->window);
        if (run_store_read(reader->store, extent_slice(entries, skipped, size), reader->window,
                           &(struct error){0}))
            return NULL;
        reader->window_first = position;
        reader->window_past = position + size / INDEX_ENTRY_SIZE;
    }
    return reader->window + (position - reader->window_first) * INDEX_ENTRY_SIZE;
}

static struct entry read_entry(struct index_reader *reader, uint64_t position)
{
    struct entry entry = {0};
    const char *bytes = reader->damaged ? NULL : find_bytes(reader, position);
    if (bytes)
        memcpy(&entry, bytes, sizeof entry);
    reader->damaged = !bytes || entry.check != check_of(entry, &reader->index, position);
    return entry;
}

/* A bisection. Most runs have a segment for every reducer, so it starts where that would put the
 * entry, and then needs one read of scratch. */
static uint64_t find_first(struct index_reader *reader, uint32_t partition)
{
    struct reducer_range all = reader->index.reducers;
    uint64_t low = 0, high = count_entries(&reader->index);
    uint64_t guess = high * (partition - all.first) / (all.past - all.first);
    const uint64_t first_probes[] = {guess - MIN(guess, GUESS_MARGIN), guess + GUESS_MARGIN};
    for (size_t probes = 0; low < high && !reader->damaged; probes++) {
        uint64_t probe = probes < COUNT_OF(first_probes)
                             ? MIN(MAX(first_probes[probes], low), high - 1)
                             : low + (high - low) / 2;
        if (read_entry(reader, probe).partition < partition)
            low = probe + 1;
        else
            high = probe;
    }
    return low;
}

void index_reader_open(struct index_reader *reader, const struct run_store *store,
                       const struct segment_index *index, struct reducer_range reducers)
{
    reader->store = store;
    reader->index = *index;
    reader->past = reducers.past;
    reader->damaged = !run_store_contains(store, index->entries);
    reader->window_first = reader->window_past = 0;
    if (!ranges_overlap(index->reducers, reducers))
        reader->position = count_entries(index);
    else
        reader->position =
            reducers.first > index->reducers.first ? find_first(reader, reducers.first) : 0;
}

bool index_reader_next(struct index_reader *reader, struct segment *segment)
{
    if (reader->position >= count_entries(&reader->index))
        return false;
    struct entry entry = read_entry(reader, reader->position);
    if (reader->damaged || entry.partition >= reader->past)
        return false;
    uint32_t top = (uint32_t)(entry.place >> OFFSET_BITS);
    *segment = (struct segment){
        .map = entry.map,
        .sequence = entry.sequence,
        .partition = entry.partition,
        .sorted = top >> 7,
        .origin = reader->index.origin,
        .extent = {top & 127, entry.place & ((1ull << OFFSET_BITS) - 1), entry.size},
        .checksum = entry.checksum};
    reader->position++;
    return true;
}

int index_report_damage(uint32_t map, struct error *error)
{
    return error_set(error, "the output of map %u is damaged in its index", map);
}

int index_find(const struct run_store *store, const struct segment_index *index,
               struct reducer_range reducers, segment_list *segments, uint32_t *damaged_map,
               struct error *error)
{
    struct index_reader reader;
    index_reader_open(&reader, store, index, reducers);
    for (struct segment segment; index_reader_next(&reader, &segment);)
        if (!ARRAY_PUSH(segments, segment))
            return error_no_memory(error);
    if (!reader.damaged)
        return 0;
    *damaged_map = index->map;
    return index_report_damage(index->map, error);
}

void indexes_encode(const index_list *indexes, struct buffer *to)
{
    wire_put(to, indexes->count);
    for (size_t i = 0; i < indexes->count; i++) {
        const struct segment_index *index = &indexes->items[i];
        extent_encode(index->entries, to);
        wire_put(to, index->reducers.first);
        wire_put(to, index->reducers.past);
        wire_put(to, index->map);
        wire_put(to, index->bytes);
    }
}

void indexes_decode(index_list *indexes, struct wire *from)
{
    for (size_t left = wire_get_count(from); left > 0 && !from->failed; left--) {
        struct segment_index index = {.entries = extent_decode(from)};
        index.reducers.first = (uint32_t)wire_get(from);
        index.reducers.past = (uint32_t)wire_get(from);
        index.map = (uint32_t)wire_get(from);
        index.bytes = wire_get(from);
        from->failed |= !ARRAY_PUSH(indexes, index);
    }
}
