/* The "table" input format, which reads each file by its name: as Parquet, as JSON Lines, or else
 * as CSV. An input's columns are found as for its first file, among the files of that format. */
#include "format/parquet/input.h"
#include "format/csv/table.h"
#include "format/files/listing.h"
#include "format/formats.h"
#include "format/parquet/range.h"
#include "format/text/reader.h"

static const struct input_format *format_of(const char *path)
{
    const struct input_format *named = input_format_of_file(path);
    return named ? named : &csv_input_format;
}

static bool is_parquet(const char *path)
{
    return format_of(path) == &parquet_input_format;
}

static int check_file(const char *path, struct vfs_file *file, const struct params *params,
                      struct error *error)
{
    return (is_parquet(path) ? check_is_parquet : check_is_text)(path, file, params, error);
}

static int plan_tables(const struct input_request *request, struct input_plan *plan,
                       struct error *error)
{
    return table_plan(request, check_file, plan, error)
               ? -1
               : parquet_fit_splits(plan, is_parquet, error);
}

static struct reader *open_table(const struct input_range *range, const struct params *params,
                                 struct error *error)
{
    return format_of(range->path)->open(range, params, error);
}

static int name_columns(const struct input_format *format, const struct input_plan *plan, int input,
                        const struct params *params, struct table_columns *columns,
                        struct error *error)
{
    struct input_plan alike = {0}; /* which borrows its paths */
    int status = 0;
    format = NULL;
    for (size_t i = 0; !status && i < plan->files.count; i++) {
        const struct input_file *file = &plan->files.items[i];
        if (!file_has_columns_of(file, input))
            continue;
        format = format ? format : format_of(file->path);
        if (format == format_of(file->path) && !ARRAY_PUSH(&alike.files, *file))
            status = error_no_memory(error);
    }
    if (!status && format)
        status = format->name_columns(format, &alike, input, params, columns, error);
    ARRAY_FREE(&alike.files);
    return status;
}

const struct input_format table_input_format = {
    .name = "table",
    .kind = DATA_TABLE,
    .revision = 1,
    .plan = plan_tables,
    .open = open_table,
    .name_columns = name_columns,
    .format_of = format_of,
};
