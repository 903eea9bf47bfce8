/* The "whole" input format: a file's path and all its bytes. The range at offset 0 owns it. */
#include "base/units.h"
#include "format/file_view.h"
#include "format/formats.h"
#include "format/hadoop/writable.h"
#include "format/listing.h"
#include "format/splits.h"

struct record_reader {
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

static void close_whole(struct record_reader *reader)
{
    file_view_close(&reader->view);
    free(reader);
}

static struct record_reader *open_whole(const struct input_range *range,
                                        const struct params *params, struct error *error)
{
    struct record_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_no_memory(error);
        return NULL;
    }
    reader->path = range->path;
    reader->finished = range->start > 0;
    if (file_view_open(&reader->view, range->path, range->start + range->length, error) ||
        check_size(range->path, reader->view.size, params, error)) {
        close_whole(reader);
        return NULL;
    }
    return reader;
}

static int next_pair(struct record_reader *reader, struct input_pair *pair, struct error *error)
{
    if (reader->finished)
        return 0;
    reader->finished = true;
    *pair = (struct input_pair){
        .key = {faro_text(reader->path), writable_for_type(FARO_TEXT)},
        .value.writable = writable_of_kind(WRITABLE_BYTES),
    };
    return file_view_get(&reader->view, 0, SIZE_MAX, &pair->value.bytes, error) ? -1 : 1;
}

const struct input_format whole_input_format = {
    .name = "whole",
    .plan = plan_whole,
    .open = open_whole,
    .next_pair = next_pair,
    .close = close_whole,
};
