#include "shuffle/listing.h"

bool excerpt_take(struct excerpt *excerpt, const struct outputs *outputs, uint32_t first,
                  size_t enough)
{
    excerpt->first = first;
    excerpt->indexes.count = 0;
    for (size_t i = first; i < outputs->catalogue.count; i++) {
        if (!ARRAY_PUSH(&excerpt->indexes, outputs->catalogue.items[i]))
            return false;
        if (excerpt->indexes.count >= enough && outputs->catalogue.items[i].is_last)
            break;
    }
    return true;
}

bool excerpt_is_in_arena(const struct excerpt *excerpt)
{
    for (size_t i = 0; i < excerpt->indexes.count; i++)
        if (excerpt->indexes.items[i].index.entries.medium != MEDIUM_ARENA)
            return false;
    return true;
}

struct lister {
    struct listing *listing;
    const struct run_store *store;
    const struct excerpt *excerpt;
    struct listing_request request;
    uint64_t bytes;
    bool out_of_memory;
};

static const struct served_index *next_index(const struct lister *lister)
{
    return &lister->excerpt->indexes.items[lister->listing->next.index - lister->excerpt->first];
}

static int compare_sequences(const void *left, const void *right)
{
    const struct segment *a = left, *b = right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static bool has_room(const struct lister *lister, uint64_t size)
{
    size_t count = lister->listing->segments.count;
    return !count || (count < lister->request.max_segments &&
                      lister->bytes + size <= lister->request.max_bytes);
}

/* These two return whether they have listed it to its end. */
static bool list_index(struct lister *lister, const struct segment_index *index)
{
    struct listing *listing = lister->listing;
    segment_list *segments = &listing->segments;
    size_t before = segments->count;
    struct index_reader reader;
    index_reader_open(&reader, lister->store, index, lister->request.reducers);
    reader.position = MAX(reader.position, listing->next.entry);
    bool fits = true;
    for (struct segment segment; fits && index_reader_next(&reader, &segment);) {
        fits = has_room(lister, segment.extent.size);
        if (fits && !ARRAY_PUSH(segments, segment)) {
            lister->out_of_memory = true;
            return false;
        }
        lister->bytes += segment.extent.size;
    }
    if (segments->count > before)
        qsort(segments->items + before, segments->count - before, sizeof *segments->items,
              compare_sequences);
    listing->is_damaged = reader.damaged;
    listing->damaged_map = index->map;
    listing->next = fits ? (struct listing_cursor){listing->next.index + 1, 0}
                         : (struct listing_cursor){listing->next.index, reader.position - 1};
    return fits && !reader.damaged;
}

static bool list_output(struct lister *lister)
{
    const struct served_index *served;
    do {
        served = next_index(lister);
        if (!list_index(lister, &served->index))
            return false;
    } while (!served->is_last);
    lister->out_of_memory = !ARRAY_PUSH(&lister->listing->complete, served->span);
    return !lister->out_of_memory;
}

static void list_whole_outputs(struct lister *lister)
{
    struct listing *listing = lister->listing;
    while (!excerpt_ends_at(lister->excerpt, listing->next)) {
        if (next_index(lister)->is_withdrawn) {
            listing->next.index++;
            continue;
        }
        size_t count = listing->segments.count;
        struct listing_cursor start = listing->next;
        if (list_output(lister))
            continue;
        listing->is_partial = !listing->complete.count;
        if (!listing->is_partial) {
            listing->segments.count = count;
            listing->next = start;
        }
        return;
    }
}

bool listing_make(struct listing *listing, const struct run_store *store,
                  const struct excerpt *excerpt, struct listing_request request)
{
    struct lister lister = {listing, store, excerpt, request, 0, false};
    listing->segments.count = listing->complete.count = 0;
    listing->next = request.from;
    listing->is_partial = listing->is_damaged = false;
    /* A reader that has begun an output gets all of it, withdrawn or not. */
    if (!excerpt_ends_at(excerpt, request.from) &&
        (request.from.entry || !next_index(&lister)->is_first))
        listing->is_partial = !list_output(&lister);
    else
        list_whole_outputs(&lister);
    if (listing->is_damaged || lister.out_of_memory) {
        listing->segments.count = listing->complete.count = 0;
        listing->is_partial = false;
    }
    return !lister.out_of_memory;
}

int listing_make_whole(struct listing *listing, const struct run_store *store,
                       const struct outputs *outputs, struct reducer_range reducers,
                       struct error *error)
{
    struct excerpt all = {outputs->catalogue, 0};
    if (!listing_make(listing, store, &all,
                      (struct listing_request){reducers, {0, 0}, SIZE_MAX, UINT64_MAX}))
        return error_no_memory(error);
    return listing->is_damaged ? index_report_damage(listing->damaged_map, error) : 0;
}

void listing_free(struct listing *listing)
{
    ARRAY_FREE(&listing->segments);
    ARRAY_FREE(&listing->complete);
}

void listing_encode(const struct listing *listing, struct buffer *to)
{
    wire_put(to, listing->next.index);
    wire_put(to, listing->next.entry);
    wire_put(to, listing->is_partial);
    wire_put(to, listing->is_damaged);
    wire_put(to, listing->damaged_map);
    segments_encode(&listing->segments, to);
    wire_put(to, listing->complete.count);
    for (size_t i = 0; i < listing->complete.count; i++) {
        wire_put(to, listing->complete.items[i].first);
        wire_put(to, listing->complete.items[i].splits);
    }
}

void listing_decode(struct listing *listing, struct wire *from)
{
    listing->segments.count = listing->complete.count = 0;
    listing->next.index = (uint32_t)wire_get(from);
    listing->next.entry = wire_get(from);
    listing->is_partial = wire_get(from);
    listing->is_damaged = wire_get(from);
    listing->damaged_map = (uint32_t)wire_get(from);
    segments_decode(&listing->segments, from);
    for (size_t left = wire_get_count(from); left > 0 && !from->failed; left--) {
        struct span span = {.first = (uint32_t)wire_get(from)};
        span.splits = (uint32_t)wire_get(from);
        from->failed |= !ARRAY_PUSH(&listing->complete, span);
    }
}

uint64_t segments_size(const segment_list *segments)
{
    uint64_t size = 0;
    for (size_t i = 0; i < segments->count; i++)
        size += segments->items[i].extent.size;
    return size;
}
