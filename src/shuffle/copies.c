#include "shuffle/copies.h"

/* Copying this much costs about as much as a message. */
#define LARGE_PIECE (128 * KIB)
/* It bounds the size of a question that names them. */
#define MAX_PIECES 2048

struct extent listing_next_piece(const segment_list *listing, struct listing_position *position,
                                 uint64_t max_size)
{
    struct extent piece = {0};
    while (position->segment < listing->count && piece.size < max_size) {
        struct extent whole = listing->items[position->segment].extent;
        struct extent next = extent_slice(
            whole, position->skipped, MIN(whole.size - position->skipped, max_size - piece.size));
        if (!piece.size)
            piece = next;
        else if (!next.size || extent_adjoins(piece, next))
            piece.size += next.size;
        else
            break;
        position->skipped += next.size;
        if (position->skipped == whole.size)
            *position = (struct listing_position){position->segment + 1, 0};
    }
    return piece;
}

uint64_t listing_next_chunk(const segment_list *listing, struct listing_position *position,
                            uint64_t max_size)
{
    uint64_t size = 0;
    for (int count = 0; count < MAX_PIECES; count++) {
        struct listing_position after = *position;
        struct extent piece = listing_next_piece(listing, &after, max_size - size);
        bool goes_alone = piece.medium == MEDIUM_ARENA && piece.size >= LARGE_PIECE;
        if (!piece.size || (goes_alone && size))
            break;
        *position = after;
        size += piece.size;
        if (goes_alone)
            break;
    }
    return size;
}

void copies_run(struct copies *copies)
{
    for (size_t i = 0; i < copies->list.count; i++) {
        const struct copy *copy = &copies->list.items[i];
        struct error ignored;
        if (copy->into_store)
            copies->failed |=
                run_store_write(copies->store, copy->extent, copy->memory, &copies->error) != 0;
        else if (run_store_read(copies->store, copy->extent, copy->memory, &ignored))
            memset(copy->memory, 0, copy->extent.size);
    }
}

static void run_as_item(struct work_item *item)
{
    copies_run((struct copies *)item);
}

void copies_start(struct copies *copies, struct helper_thread *helper)
{
    for (size_t i = 0; i < copies->list.count; i++) {
        if (copies->list.items[i].extent.medium != MEDIUM_ARENA) {
            helper_thread_send(helper, &copies->item);
            return;
        }
    }
    copies_run(copies);
    copies->item.finish(&copies->item);
}

void copies_begin(struct copies *copies, struct run_store *store)
{
    copies->item.work = run_as_item;
    copies->store = store;
    copies->list.count = 0;
    copies->failed = false;
}

void copies_add(struct copies *copies, struct extent extent, char *memory, bool into_store)
{
    if (!ARRAY_PUSH(&copies->list, (struct copy){extent, memory, into_store}))
        copies->failed = error_no_memory(&copies->error);
}
