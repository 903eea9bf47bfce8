/* The "whole" input format: a file's path and all its bytes. The range at offset 0 owns it. */
#include "base/units.h"
#include "format/file_view.h"
#include "format/files/listing.h"
#include "format/formats.h"
#include "format/splits.h"
#include "format/writable.h"

struct whole_reader {
    struct reader base;
    const char *path;
    struct file_view view;
    bool finished;
};

static int check_size(const char *path, uint64_t size, const struct params *params,
                      struct error *error)
{
    uint64_t limit;
    if (record_limit(params, &limit, error))
        return -1;
    return size <= limit ? 0
                         : error_permanent(error,
                                           "input %s would be one record of %s, and the limit is "
                                           "%s; -D %s raises it",
                                           path, format_size(size).text, format_size(limit).text,
                                           PARAM_RECORD_LIMIT);
}

static int plan_whole(const struct input_request *request, struct input_plan *plan,
                      struct error *error)
{
    if (list_input_files(request, NULL, plan, error))
        return -1;
    for (size_t i = 0; i < plan->files.count; i++)
        if (check_size(plan->files.items[i].path, plan->files.items[i].size, request->params,
                       error))
            return -1;
    return split_files(plan, request->params, CUT_NEVER, error);
}

static int next_whole(struct reader *base, struct batch *batch, struct error *error)
{
    struct whole_reader *reader = (struct whole_reader *)base;
    if (reader->finished)
        return 0;
    reader->finished = true;
    batch->count = 1;
    batch->records[0] = (struct input_record){.key = faro_text(reader->path)};
    return file_view_get(&reader->view, 0, SIZE_MAX, &batch->records[0].value, error) ? -1 : 1;
}

static void close_whole(struct reader *base)
{
    file_view_close(&((struct whole_reader *)base)->view);
    free(base);
}

static struct reader *open_whole(const struct input_range *range, const struct params *params,
                                 struct error *error)
{
    struct reader base = {
        .schema = schema_of_pairs(FARO_TEXT, FARO_TEXT), .next = next_whole, .close = close_whole};
    base.schema.value = writable_of_kind(WRITABLE_BYTES);
    struct whole_reader *reader = reader_new(sizeof *reader, base, error);
    if (!reader)
        return NULL;
    reader->path = range->path;
    reader->finished = range->start > 0;
    if (file_view_open(&reader->view, range->path, range->start + range->length, error) ||
        check_size(range->path, reader->view.size, params, error)) {
        close_whole(&reader->base);
        return NULL;
    }
    return &reader->base;
}

const struct input_format whole_input_format = {
    .name = "whole",
    .kind = DATA_PAIRS,
    .plan = plan_whole,
    .open = open_whole,
};
