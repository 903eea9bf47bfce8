#include "shuffle/inbox.h"

#include <assert.h>

struct inbox *inbox_create(struct reducer_range reducers, uint32_t maps, int ranks)
{
    struct inbox *inbox = calloc(1, sizeof *inbox);
    if (!inbox)
        return NULL;
    inbox->reducers = reducers;
    inbox->maps = maps;
    inbox->only_peer = -1;
    inbox->holds_map = calloc(maps / NBBY + 1, 1);
    inbox->outputs_read = calloc((size_t)ranks, sizeof *inbox->outputs_read);
    if (inbox->holds_map && inbox->outputs_read)
        return inbox;
    inbox_destroy(inbox, NULL);
    return NULL;
}

void inbox_destroy(struct inbox *inbox, struct run_space *space)
{
    run_space_release_all(space, &inbox->extents);
    ARRAY_FREE(&inbox->segments);
    free(inbox->holds_map);
    free(inbox->outputs_read);
    free(inbox);
}

static bool lacks(const struct inbox *inbox, uint32_t map)
{
    return map < inbox->maps && !(inbox->holds_map[map / NBBY] >> map % NBBY & 1);
}

/* Whether the map whose segments start here in the listing is all new. */
static bool lacks_span(const struct inbox *inbox, const segment_list *listing, size_t at)
{
    while (at < listing->count && listing->items[at].extent.size)
        at++;
    for (uint32_t i = 0; at < listing->count && i < listing->items[at].sequence; i++)
        if (!lacks(inbox, listing->items[at].map + i))
            return false;
    return at < listing->count;
}

bool inbox_is_complete(const struct inbox *inbox)
{
    if (inbox->only_peer >= 0)
        return !lacks(inbox, inbox->reducers.first);
    return inbox->maps_held >= (inbox->awaited ? inbox->awaited : inbox->maps);
}

uint64_t inbox_filter(const struct inbox *inbox, segment_list *listing)
{
    uint64_t size = 0;
    size_t kept = 0;
    bool is_new = false, starts_map = true;
    for (size_t i = 0; i < listing->count; i++) {
        is_new = starts_map ? lacks_span(inbox, listing, i) : is_new;
        starts_map = !listing->items[i].extent.size;
        if (is_new) {
            size += listing->items[i].extent.size;
            listing->items[kept++] = listing->items[i];
        }
    }
    listing->count = kept;
    return size;
}

void inbox_add(struct inbox *inbox, struct run_space *space, segment_list *listing,
               const struct extent *landing)
{
    size_t before = inbox->segments.count;
    bool stored = !landing || ARRAY_PUSH(&inbox->extents, *landing);
    if (!stored)
        run_space_release(space, *landing);
    uint64_t landed = 0;
    bool is_new = false, starts_map = true;
    for (size_t i = 0; stored && i < listing->count; i++) {
        struct segment segment = listing->items[i];
        assert(!landing || landed + segment.extent.size <= landing->size);
        if (landing)
            segment.extent = extent_slice(*landing, landed, segment.extent.size);
        landed += segment.extent.size;
        is_new = starts_map ? lacks_span(inbox, listing, i) : is_new;
        starts_map = !segment.extent.size;
        if (!is_new)
            continue;
        if (segment.extent.size) {
            stored = ARRAY_PUSH(&inbox->segments, segment);
            continue;
        }
        for (uint32_t map = segment.map; map < segment.map + segment.sequence; map++)
            inbox->holds_map[map / NBBY] |= (unsigned char)(1 << map % NBBY);
        inbox->maps_held += segment.sequence;
        before = inbox->segments.count;
    }
    assert(inbox->maps_held <= inbox->maps);
    /* Whatever follows the last complete map is dropped. */
    inbox->segments.count = before;
    inbox->sorted = false;
    listing->count = 0;
    if (!stored)
        inbox->failed = error_no_memory(&inbox->error);
}

void inbox_fail(struct inbox *inbox, const struct error *error)
{
    inbox->failed = true;
    inbox->error = *error;
}

bool inbox_segments(struct inbox *inbox, uint32_t reducer, segment_list *segments)
{
    assert(reducer >= inbox->reducers.first && reducer < inbox->reducers.past);
    if (!inbox->sorted)
        segments_sort(&inbox->segments);
    inbox->sorted = true;
    size_t past = segments_find_partition(&inbox->segments, reducer + 1);
    for (size_t i = segments_find_partition(&inbox->segments, reducer); i < past; i++)
        if (!ARRAY_PUSH(segments, inbox->segments.items[i]))
            return false;
    return true;
}
