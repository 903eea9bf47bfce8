/* The "parquet" input format. Its columns are those of its first file. */
#include "format/parquet/input.h"

#include "format/files/listing.h"
#include "format/formats.h"
#include "format/parquet/cell_text.h"
#include "format/parquet/range.h"
#include "format/parquet/reader.h"
#include "format/splits.h"

int parquet_fit_splits(struct input_plan *plan, bool (*is_parquet)(const char *path),
                       struct error *error)
{
    struct duck duck = {0};
    struct input_range *next = plan->ranges.items, *past = next + plan->ranges.count;
    int status = 0;
    for (size_t i = 0; !status && i < plan->files.count; i++) {
        struct input_file *file = &plan->files.items[i];
        struct input_range *first = next;
        while (next < past && next->path == file->path)
            next++;
        if (is_parquet && !is_parquet(file->path))
            continue;
        file->has_fixed_cuts = true;
        plan->assumed_growth += (ASSUMED_EXPANSION - 1) * (file->size - file->start);
        if (!duck.connection)
            status = duck_open(&duck, error);
        if (!status && next - first > 1)
            status = parquet_join_idle_ranges(&duck, first, (size_t)(next - first), error);
    }
    duck_close(&duck);
    drop_pathless_ranges(plan);
    return status;
}

static int plan_parquet(const struct input_request *request, struct input_plan *plan,
                        struct error *error)
{
    return list_input_files(request, check_is_parquet, plan, error) ||
                   split_files(plan, request->params, CUT_ANYWHERE, error)
               ? -1
               : parquet_fit_splits(plan, NULL, error);
}

static int name_columns(const struct input_format *format, const struct input_plan *plan, int input,
                        const struct params *params, struct table_columns *columns,
                        struct error *error)
{
    (void)format, (void)params;
    const struct input_file *file = plan->files.items, *past = file + plan->files.count;
    while (file < past && !file_has_columns_of(file, input))
        file++;
    if (file == past)
        return 0;
    struct duck duck;
    struct parquet_range top = {.copy = -1};
    bool failed = duck_open(&duck, error) ||
                  parquet_range_open(&top, &duck, &(struct input_range){file->path, 0, 0}, error);
    for (size_t i = 0; !failed && i < top.columns.list.count; i++)
        failed = table_columns_add(columns, top.columns.list.items[i].name,
                                   table_type_of(top.columns.list.items[i].type), error);
    parquet_range_close(&top);
    duck_close(&duck);
    return failed ? -1 : 0;
}

const struct input_format parquet_input_format = {
    .name = "parquet",
    .known_by = (const char *const[]){".parquet", ".parq", ".pq", NULL},
    .kind = DATA_TABLE,
    .plan = plan_parquet,
    .open = parquet_open,
    .name_columns = name_columns,
    .check_is_complete = check_is_parquet,
};
