#include "sort/runs/record.h"

static void segment_encode(const struct segment *segment, struct buffer *to)
{
    wire_put(to, segment->map);
    wire_put(to, segment->sequence);
    wire_put(to, segment->partition);
    wire_put(to, segment->sorted);
    wire_put(to, segment->origin);
    extent_encode(segment->extent, to);
    wire_put(to, segment->checksum);
}

static struct segment segment_decode(struct wire *from)
{
    struct segment segment;
    segment.map = (uint32_t)wire_get(from);
    segment.sequence = (uint32_t)wire_get(from);
    segment.partition = (uint32_t)wire_get(from);
    segment.sorted = wire_get(from);
    segment.origin = (uint32_t)wire_get(from);
    segment.extent = extent_decode(from);
    segment.checksum = wire_get(from);
    return segment;
}

void segments_encode(const segment_list *segments, struct buffer *to)
{
    wire_put(to, segments->count);
    for (size_t i = 0; i < segments->count; i++)
        segment_encode(&segments->items[i], to);
}

void segments_decode(segment_list *segments, struct wire *from)
{
    for (size_t left = wire_get_count(from); left > 0 && !from->failed; left--)
        if (!ARRAY_PUSH(segments, segment_decode(from)))
            from->failed = true;
}

static int compare_segments(const void *left, const void *right)
{
    const struct segment *a = left, *b = right;
    if (a->partition != b->partition)
        return a->partition < b->partition ? -1 : 1;
    if (a->map != b->map)
        return a->map < b->map ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

void segments_sort(segment_list *segments)
{
    if (segments->count)
        qsort(segments->items, segments->count, sizeof *segments->items, compare_segments);
}

size_t segments_find_partition(const segment_list *segments, uint32_t partition)
{
    size_t low = 0;
    for (size_t high = segments->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (segments->items[middle].partition < partition)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
