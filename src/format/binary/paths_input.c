/* The "paths" input format: a file's path and its size, for a job that opens the file itself. The
 * range at offset 0 owns it. */
#include "format/files/listing.h"
#include "format/formats.h"
#include "format/splits.h"

struct path_reader {
    struct reader base;
    const struct input_range *range; /* NULL once it has been given */
    char size[COPY_SLACK];
};

static int plan_paths(const struct input_request *request, struct input_plan *plan,
                      struct error *error)
{
    return list_input_files(request, NULL, plan, error)
               ? -1
               : split_files(plan, request->params, CUT_NEVER, error);
}

static int next_path(struct reader *base, struct batch *batch, struct error *error)
{
    struct path_reader *reader = (struct path_reader *)base;
    const struct input_range *range = reader->range;
    struct vfs_status status;
    reader->range = NULL;
    if (!range || range->start)
        return 0;
    if (vfs_stat(range->path, &status, error))
        return -1;
    batch->count = 1;
    batch->records[0] = (struct input_record){
        .key = faro_text(range->path), .value = long_encode(reader->size, (int64_t)status.size)};
    return 1;
}

static void close_paths(struct reader *base)
{
    free(base);
}

static struct reader *open_paths(const struct input_range *range, const struct params *params,
                                 struct error *error)
{
    (void)params;
    struct reader base = {
        .schema = schema_of_pairs(FARO_TEXT, FARO_LONG), .next = next_path, .close = close_paths};
    struct path_reader *reader = reader_new(sizeof *reader, base, error);
    if (!reader)
        return NULL;
    reader->range = range;
    return &reader->base;
}

const struct input_format paths_input_format = {
    .name = "paths",
    .kind = DATA_PAIRS,
    .plan = plan_paths,
    .open = open_paths,
};
