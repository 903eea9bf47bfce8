#include "shuffle/inbox.h"

#include <assert.h>

struct inbox *inbox_create(enum inbox_kind kind, struct reducer_range reducers, uint32_t splits,
                           int ranks, const struct inbox *base)
{
    struct inbox *inbox = malloc(sizeof *inbox);
    if (!inbox)
        return NULL;
    *inbox = (struct inbox){kind, reducers, splits, .inputs = splits, .only_peer = -1};
    inbox->holds_split = calloc(splits / NBBY + 1, 1);
    inbox->listed = calloc((size_t)ranks, sizeof *inbox->listed);
    if (!inbox->holds_split || !inbox->listed) {
        inbox_destroy(inbox, NULL);
        return NULL;
    }
    if (base) {
        assert(base->frozen && base->splits == splits);
        inbox->inputs = base->inputs;
        inbox->splits_held = base->splits_held;
        memcpy(inbox->holds_split, base->holds_split, splits / NBBY + 1);
        memcpy(inbox->listed, base->listed, (size_t)ranks * sizeof *inbox->listed);
    }
    return inbox;
}

void inbox_destroy(struct inbox *inbox, struct run_space *space)
{
    delivery_free(&inbox->contents, space);
    free(inbox->holds_split);
    free(inbox->listed);
    free(inbox);
}

static bool lacks(const struct inbox *inbox, struct span span)
{
    for (uint64_t split = span.first; split < (uint64_t)span.first + span.splits; split++)
        if (split >= inbox->splits || inbox->holds_split[split / NBBY] >> split % NBBY & 1)
            return false;
    return true;
}

static void hold(struct inbox *inbox, struct span span)
{
    assert(!inbox->frozen && lacks(inbox, span));
    for (uint32_t split = span.first; split < span.first + span.splits; split++)
        inbox->holds_split[split / NBBY] |= (unsigned char)(1 << split % NBBY);
    inbox->splits_held += span.splits;
}

bool inbox_is_complete(const struct inbox *inbox)
{
    if (inbox->kind == INBOX_PARTITION)
        return !lacks(inbox, (struct span){inbox->reducers.first, 1});
    return inbox->splits_held >= inbox->inputs;
}

void inbox_fail(struct inbox *inbox, const struct error *error, uint32_t damaged_map)
{
    inbox->failed = true;
    inbox->error = *error;
    inbox->damaged_map = damaged_map;
}

static void run_out_of_memory(struct inbox *inbox)
{
    struct error error;
    error_no_memory(&error);
    inbox_fail(inbox, &error, NO_MAP);
}

void inbox_take_own(struct inbox *inbox, const struct outputs *outputs, int rank)
{
    index_list *indexes = &inbox->contents.indexes;
    size_t whole = indexes->count;
    for (uint32_t i = inbox->listed[rank];
         i < outputs->catalogue.count && !inbox->failed && !inbox->frozen; i++) {
        const struct served_index *served = &outputs->catalogue.items[i];
        if (ranges_overlap(served->index.reducers, inbox->reducers) &&
            !ARRAY_PUSH(indexes, served->index)) {
            run_out_of_memory(inbox);
        } else if (served->is_last) {
            if (!served->is_withdrawn && lacks(inbox, served->span)) {
                hold(inbox, served->span);
                whole = indexes->count;
            }
            indexes->count = whole;
            inbox->listed[rank] = i + 1;
        }
    }
    indexes->count = whole;
}

void inbox_filter(const struct inbox *inbox, struct listing *listing)
{
    segment_list *segments = &listing->segments;
    if (listing->is_partial) {
        if (segments->count && !lacks(inbox, (struct span){segments->items->map, 1}))
            segments->count = 0;
        return;
    }
    size_t next = 0, segments_kept = 0, spans_kept = 0;
    for (size_t i = 0; i < listing->complete.count; i++) {
        struct span span = listing->complete.items[i];
        bool is_new = lacks(inbox, span);
        for (; next < segments->count && segments->items[next].map == span.first; next++)
            if (is_new)
                segments->items[segments_kept++] = segments->items[next];
        if (is_new)
            listing->complete.items[spans_kept++] = span;
    }
    assert(next == segments->count);
    segments->count = segments_kept;
    listing->complete.count = spans_kept;
}

bool delivery_index(struct delivery *delivery, struct listing *listing, struct extent landing,
                    char *entries)
{
    assert(landing.size == landing_size(listing));
    uint64_t landed = 0;
    for (size_t i = 0; i < listing->segments.count; i++) {
        struct extent *extent = &listing->segments.items[i].extent;
        *extent = extent_slice(landing, landed, extent->size);
        landed += extent->size;
    }
    return ARRAY_PUSH(&delivery->indexes,
                      index_build(&listing->segments, landing_index(listing, landing), entries));
}

bool delivery_keep(struct delivery *delivery, struct run_space *space, struct extent landing)
{
    if (!landing.size || ARRAY_PUSH(&delivery->extents, landing))
        return true;
    run_space_release(space, landing);
    return false;
}

void delivery_free(struct delivery *delivery, struct run_space *space)
{
    ARRAY_FREE(&delivery->indexes);
    run_space_release_all(space, &delivery->extents);
}

/* All or nothing. */
static bool move_delivery(struct delivery *to, struct delivery *from)
{
    size_t indexes = to->indexes.count, extents = to->extents.count;
    bool moved = true;
    for (size_t i = 0; moved && i < from->indexes.count; i++)
        moved = ARRAY_PUSH(&to->indexes, from->indexes.items[i]);
    for (size_t i = 0; moved && i < from->extents.count; i++)
        moved = ARRAY_PUSH(&to->extents, from->extents.items[i]);
    if (moved) {
        from->extents.count = 0;
    } else {
        to->indexes.count = indexes;
        to->extents.count = extents;
    }
    return moved;
}

void inbox_take(struct inbox *inbox, struct run_space *space, int peer,
                const struct listing *listing, struct delivery *delivery)
{
    assert(!listing->is_partial);
    bool is_new = true;
    for (size_t i = 0; i < listing->complete.count; i++)
        is_new &= lacks(inbox, listing->complete.items[i]);
    if (is_new && listing->complete.count && !move_delivery(&inbox->contents, delivery)) {
        run_out_of_memory(inbox);
    } else if (is_new) {
        for (size_t i = 0; i < listing->complete.count; i++)
            hold(inbox, listing->complete.items[i]);
        inbox->listed[peer] = listing->next.index;
    }
    delivery_free(delivery, space);
}
