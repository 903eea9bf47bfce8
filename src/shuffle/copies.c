#include "shuffle/copies.h"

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

static void run_as_errand(struct errand *errand)
{
    copies_run((struct copies *)errand);
}

void copies_begin(struct copies *copies, struct run_store *store)
{
    copies->errand.work = run_as_errand;
    copies->store = store;
    copies->list.count = 0;
    copies->failed = false;
}

void copies_add(struct copies *copies, struct extent extent, char *memory, bool into_store)
{
    if (!ARRAY_PUSH(&copies->list, (struct copy){extent, memory, into_store}))
        copies->failed = error_no_memory(&copies->error);
}
