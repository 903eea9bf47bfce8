#include "shuffle/outputs.h"

static void release(struct map_output *output, struct run_space *space)
{
    ARRAY_FREE(&output->segments);
    run_space_release_all(space, &output->extents);
    output->state = OUTPUT_WITHDRAWN;
}

bool outputs_hold(struct outputs *outputs, struct run_space *space, struct map_output output)
{
    segments_sort(&output.segments);
    output.splits = MAX(output.splits, 1);
    output.state = OUTPUT_PENDING;
    if (ARRAY_PUSH(&outputs->held, output))
        return true;
    release(&output, space);
    return false;
}

/* The newest comes first, and is nearly always the one. */
static struct map_output *find(struct outputs *outputs, struct attempt_id attempt, unsigned state)
{
    for (size_t i = outputs->held.count; i-- > 0;) {
        struct map_output *output = &outputs->held.items[i];
        if (output->state == state && output->attempt.task == attempt.task &&
            (state != OUTPUT_PENDING || attempt_equal(output->attempt, attempt)))
            return output;
    }
    return NULL;
}

bool outputs_serve(struct outputs *outputs, struct attempt_id attempt, bool offered)
{
    struct map_output *output = find(outputs, attempt, offered ? OUTPUT_KEPT : OUTPUT_PENDING);
    if (!output)
        return true;
    output->state = OUTPUT_SERVED;
    return ARRAY_PUSH(&outputs->served, (size_t)(output - outputs->held.items));
}

void outputs_drop_pending(struct outputs *outputs, struct run_space *space,
                          struct attempt_id attempt)
{
    struct map_output *output = find(outputs, attempt, OUTPUT_PENDING);
    if (output)
        release(output, space);
}

void outputs_withdraw(struct outputs *outputs, uint32_t map)
{
    struct map_output *output = find(outputs, (struct attempt_id){.task = map}, OUTPUT_SERVED);
    if (output)
        output->state = OUTPUT_WITHDRAWN;
}

void outputs_keep_for_offer(struct outputs *outputs)
{
    outputs->served.count = 0;
    for (size_t i = 0; i < outputs->held.count; i++) {
        struct map_output *output = &outputs->held.items[i];
        if (output->state == OUTPUT_WITHDRAWN)
            continue;
        /* An offer names only its map, so of two outputs of one map the newer stays. */
        for (size_t older = 0; older < i; older++)
            if (outputs->held.items[older].attempt.task == output->attempt.task)
                outputs->held.items[older].state = OUTPUT_WITHDRAWN;
        output->state = OUTPUT_KEPT;
    }
}

void outputs_free(struct outputs *outputs, struct run_space *space)
{
    for (size_t i = 0; i < outputs->held.count; i++)
        release(&outputs->held.items[i], space);
    ARRAY_FREE(&outputs->held);
    ARRAY_FREE(&outputs->served);
}

static int compare_places(const void *left, const void *right)
{
    const struct segment *a = left, *b = right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

bool outputs_list(const struct outputs *outputs, struct reducer_range reducers,
                  struct listing_cursor *cursor, size_t max_entries, uint64_t enough_bytes,
                  segment_list *listing)
{
    size_t limit = listing->count + MIN(max_entries, SIZE_MAX / 2);
    for (uint64_t bytes = 0; cursor->output < outputs->served.count && bytes < enough_bytes;
         *cursor = (struct listing_cursor){cursor->output + 1, 0}) {
        const struct map_output *output =
            &outputs->held.items[outputs->served.items[cursor->output]];
        /* A reader that has begun a map gets all of it, withdrawn or not. */
        if (output->state != OUTPUT_SERVED && !cursor->segment)
            continue;
        size_t listed = listing->count;
        size_t first = segments_find_partition(&output->segments, reducers.first);
        size_t past = segments_find_partition(&output->segments, reducers.past);
        for (; first + cursor->segment < past && listing->count < limit; cursor->segment++) {
            const struct segment *segment = &output->segments.items[first + cursor->segment];
            bytes += segment->extent.size;
            if (!ARRAY_PUSH(listing, *segment))
                return false;
        }
        /* In the order of writing, neighbours join into few large reads. */
        if (listing->count > listed)
            qsort(listing->items + listed, listing->count - listed, sizeof *listing->items,
                  compare_places);
        if (listing->count == limit)
            return true;
        if (!ARRAY_PUSH(listing,
                        (struct segment){.map = output->attempt.task, .sequence = output->splits}))
            return false;
    }
    return true;
}

uint64_t listing_size(const segment_list *listing)
{
    uint64_t size = 0;
    for (size_t i = 0; i < listing->count; i++)
        size += listing->items[i].extent.size;
    return size;
}
