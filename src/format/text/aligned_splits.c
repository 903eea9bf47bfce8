/* Planning for records of a fixed number of lines, which have nothing to be known by. */
#include "format/splits.h"
#include "format/text/reader.h"
#include "format/text/scan.h"

/* One pass over a file. */
struct line_count {
    struct reader *reader;
    struct file_piece block; /* the lines that are not counted yet */
    uint64_t counted, lines_in_record;
    uint64_t enough; /* lines, after which the job reads no more */
};

/* Finds the first record that starts after an offset. 1, or 0 if there is none, or -1. */
static int find_record_after(struct line_count *count, uint64_t offset, uint64_t *start,
                             struct error *error)
{
    struct file_piece *block = &count->block;
    while (count->counted < count->enough) {
        struct batch batch;
        faro_bytes line;
        if (!block->data.size) {
            int status = count->reader->next(count->reader, &batch, error);
            if (status <= 0)
                return status;
            if (batch.position + batch.block.size <= offset)
                count->counted += batch.count;
            else
                *block = (struct file_piece){batch.position, batch.block};
        } else if (block->offset > offset && count->counted % count->lines_in_record == 0) {
            *start = block->offset;
            return 1;
        } else {
            uint64_t end = block->offset + block->data.size;
            count->counted += cut_line(&block->data, &line);
            block->offset = end - block->data.size;
        }
    }
    return 0;
}

/* The ranges tile the file from a record on. Any that no record starts in are left empty. */
static int align_ranges(struct input_range *ranges, size_t range_count, struct line_count count,
                        const struct params *params, struct error *error)
{
    uint64_t size = ranges[range_count - 1].start + ranges[range_count - 1].length;
    struct input_range whole = {ranges->path, ranges->start, size - ranges->start};
    count.reader = open_text_as(&whole, SINGLE_SHAPE, params, error);
    if (!count.reader)
        return -1;
    count.reader->form = BATCH_AS_BLOCK;
    int status = 1;
    for (size_t i = 1; i < range_count; i++) {
        uint64_t start = 0;
        if (status > 0)
            status = find_record_after(&count, ranges[i].start, &start, error);
        /* A range owns a line by the line end before it. */
        ranges[i].start = status > 0 && start < size ? start - 1 : size;
        ranges[i - 1].length = ranges[i].start - ranges[i - 1].start;
        ranges[i].length = size - ranges[i].start;
    }
    reader_close(count.reader);
    return status < 0 ? -1 : 0;
}

int align_splits_to_lines(struct input_plan *plan, uint64_t lines, const struct params *params,
                          struct error *error)
{
    struct line_count count = {.lines_in_record = lines};
    uint64_t wanted;
    if (records_wanted(params, &wanted, error))
        return -1;
    count.enough = MIN(wanted, UINT64_MAX / lines) * lines;
    struct input_range *ranges = plan->ranges.items;
    for (size_t first = 0, end; first < plan->ranges.count; first = end) {
        for (end = first + 1; end < plan->ranges.count && ranges[end].path == ranges[first].path;)
            end++;
        if (end - first > 1 && align_ranges(ranges + first, end - first, count, params, error))
            return -1;
    }
    for (size_t i = 0; i < plan->files.count; i++)
        plan->files.items[i].has_fixed_cuts = true;
    for (size_t i = 0; i < plan->ranges.count; i++)
        if (ranges[i].start && !ranges[i].length)
            ranges[i].path = NULL;
    drop_pathless_ranges(plan);
    return 0;
}
