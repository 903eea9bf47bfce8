#include "sql/tables/table.h"

#include "base/json_text.h"
#include "codec/codec.h"
#include "duckdb/quoting.h"
#include "format/files/listing.h"
#include "format/window.h"
#include "sql/paths.h"
#include "sql/tables/description.h"
#include "sql/tables/directories.h"
#include "sql/tables/options.h"
#include "sql/tables/text/columns.h"
#include "sql/tokens.h"

#include <stdio.h>
#include <strings.h>

#define TELLING_BYTES 256
/* A scan is a UNION ALL of its ranges, and DuckDB is slow to plan a long one. */
#define MOST_RANGES_IN_SPLIT 50

/* A file that none of them claims is of the last. */
static const struct table_format *const formats[] = {&parquet_table_format, &hdf5_table_format,
                                                     &json_table_format, &kv_table_format,
                                                     &csv_table_format};

static const struct table_format *added_format;

void table_format_add(const struct table_format *format)
{
    added_format = format;
}

/* ---- Choosing the format ---- */

static const struct table_format *format_of_function(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (is_among(function, formats[i]->functions))
            return formats[i];
    return added_format && is_among(function, added_format->functions) ? added_format : NULL;
}

static const struct table_format *format_of_name(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no format is NULL */
        if (has_extension(path, formats[i]->extensions))
            return formats[i];
    return NULL;
}

bool is_name_of_table_file(const char *path)
{
    return format_of_name(path);
}

static const struct table_format *format_of_file(const struct input_file *file,
                                                 const struct params *params, struct error *error)
{
    if (format_of_name(file->path))
        return format_of_name(file->path);
    struct window start;
    struct input_range whole = {file->path, 0, file->size};
    bool failed = window_open(&start, &whole, params, false, TELLING_BYTES, error) ||
                  window_fill(&start, TELLING_BYTES, error);
    size_t i = 0;
    while (!failed && i + 1 < COUNT_OF(formats) &&
           !(formats[i]->starts_so && formats[i]->starts_so(start.bytes)))
        i++;
    window_close(&start);
    return failed ? NULL : formats[i];
}

static const struct table_format *format_named(const char *name, struct error *error)
{
    if (added_format && !strcmp(added_format->name, name))
        return added_format;
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!strcmp(formats[i]->name, name) ||
            (formats[i]->other_name && !strcmp(formats[i]->other_name, name))) {
            buffer_free(&names);
            return formats[i];
        }
        buffer_printf(&names, "%s%s", i ? ", " : "", formats[i]->name);
    }
    error_permanent(error, "SQL does not read the format %s, but only %s", name,
                    buffer_text(&names));
    buffer_free(&names);
    return NULL;
}

static int choose_format(struct table *table, const struct table_request *request,
                         struct error *error)
{
    const char *asked = params_get(&table->params, PARAM_INPUT_FORMAT);
    const struct input_file *files = table->files.files.items;
    if (request->function || request->declared) {
        table->format =
            request->declared ? &parquet_table_format : format_of_function(request->function);
        return 0;
    }
    if (asked && is_only_input(table))
        return (table->format = format_named(asked, error)) ? 0 : -1;
    if (!table->files.files.count) {
        table->format = &parquet_table_format;
        return 0;
    }
    const struct input_file *telling = files;
    while (!telling->size && telling + 1 < files + table->files.files.count)
        telling++;
    table->format = asked && !format_of_name(telling->path)
                        ? format_named(asked, error)
                        : format_of_file(telling, &table->params, error);
    for (size_t i = 0; table->format && i < table->files.files.count; i++) {
        const struct table_format *other = format_of_name(files[i].path);
        if (other && other != table->format)
            return error_permanent(error,
                                   "a table's files must be of one format, but %s is %s and %s is "
                                   "%s; choose some by a pattern such as '*%s'",
                                   telling->path, table->format->name, files[i].path, other->name,
                                   *other->extensions);
    }
    return table->format ? 0 : -1;
}

bool table_function_is_ours(const char *function, json_t *options)
{
    const struct table_format *format = format_of_function(function);
    struct params params = {0};
    bool is_ours = format && (format->is_unknown_to_duckdb ||
                              !take_options(format->options, options, &params, &(struct error){0}));
    params_free(&params);
    return is_ours;
}

struct option_advice option_or(const struct table *table, const char *format, ...)
{
    struct option_advice advice = {""};
    char option[sizeof advice.text / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(option, sizeof option, format, arguments);
    va_end(arguments);
    if (!is_only_input(table))
        snprintf(advice.text, sizeof advice.text, "%s(..., %s) or ", *table->format->functions,
                 option);
    return advice;
}

void append_type_advice(struct buffer *to, const struct table *table, const char *column,
                        const char *type, bool is_list)
{
    const char *brackets = is_list ? "[]" : "";
    if (!is_only_input(table)) {
        buffer_printf(to, "types = {");
        append_sql_text(to, column);
        buffer_printf(to, ": '%s%s'} or ", type, brackets);
    }
    buffer_printf(to, "-D " SQL_TYPES "='");
    append_sql_name(to, column);
    buffer_printf(to, " %s%s'", type, brackets);
}

/* ---- Choosing files to look into ---- */

bool is_spread_file(const struct table *table, size_t file, size_t most)
{
    size_t last = table->files.files.count - 1;
    return !file || last < most || file * (most - 1) / last != (file - 1) * (most - 1) / last;
}

const struct input_file *largest_file(const struct table *table)
{
    const struct input_file *files = table->files.files.items, *largest = files;
    for (size_t i = 0; i < table->files.files.count; i++)
        largest = files[i].size > largest->size ? &files[i] : largest;
    return largest;
}

/* ---- Opening ---- */

static int take_params(struct table *table, const struct params *job, json_t *views,
                       struct error *error)
{
    for (void *at = json_object_iter(views); at; at = json_object_iter_next(views, at)) {
        const char *name = json_object_iter_key(at);
        if (is_reading_parameter(name) &&
            params_set(&table->params, name, text_field(views, name), error))
            return -1;
    }
    for (size_t i = 0; i < job->list.count; i++) {
        const struct param *param = &job->list.items[i];
        if (!starts_with(param->name, "faro.output.") && !starts_with(param->name, PARAM_PRIVATE) &&
            !(views && is_reading_parameter(param->name)) &&
            params_set(&table->params, param->name, param->value, error))
            return -1;
    }
    return params_set(&table->params, PARAM_RECURSIVE, "true", error) ||
                   params_set(&table->params, PARAM_READS_NAMED_HIDDEN, "true", error) ||
                   params_set(&table->params, PARAM_DEEP_PATTERNS, "true", error)
               ? -1
               : 0;
}

static int list_files(struct table *table, const struct table_request *request, faro_task *driver,
                      struct error *error)
{
    for (size_t i = 0; i < request->path_count; i++)
        if (vfs_scheme_of(request->paths[i]) == VFS_UNKNOWN)
            return error_permanent(
                error,
                "%s: a table must be on the file system, in the store (" VFS_STORE_PREFIX
                "/PATH) or "
                "in an archive; fetch or mount its files first",
                request->paths[i]);
    struct input_request files =
        driver_request_files(driver, request->paths, request->path_count, &table->params);
    if (table->format && table->format->list
            ? take_options(table->format->options, request->options, &table->params, error) ||
                  table->format->list(table, &files, driver, error)
            : (request->path_count && list_input_files(&files, NULL, &table->files, error)) ||
                  choose_format(table, request, error) ||
                  take_options(table->format->options, request->options, &table->params, error))
        return -1;
    bool is_relative =
        request->path_count && **request->paths != '/' && !vfs_prefix_length(*request->paths);
    char *directory = is_relative     ? vfs_absolute(".", error)
                      : request->base ? strdup(request->base)
                                      : NULL;
    struct buffer base = {0};
    buffer_printf(&base, "%s%s", directory ? directory : "", directory && directory[1] ? "/" : "");
    free(directory);
    table->base = base.data;
    return table->base ? 0 : error_no_memory(error);
}

static int add_declared_columns(struct table *table, const struct column_list *declared,
                                size_t past, struct error *error)
{
    for (size_t i = table->columns.list.count; i < past; i++)
        if (column_list_add(&table->columns, declared->list.items[i].name,
                            declared->list.items[i].type, error))
            return -1;
    return 0;
}

static int compare_column_names(const void *a, const void *b)
{
    return strcmp(((const struct typed_column *)a)->name, ((const struct typed_column *)b)->name);
}

static int add_valueless_columns(struct table *table, const struct column_list *columns,
                                 const char *parameter, struct duck *duck, struct error *error)
{
    struct column_list given = {0};
    int status = read_given_types(&table->params, parameter, duck, &given, error);
    for (size_t i = 0; !status && i < columns->list.count; i++) {
        const struct typed_column *column = &columns->list.items[i];
        ptrdiff_t place = column_list_find(&given, column->name);
        status =
            place < 0 && !vfs_names_add(&table->valueless, column->name)
                ? error_no_memory(error)
                : column_list_add(&table->columns, column->name,
                                  (place < 0 ? column : &given.list.items[place])->type, error);
    }
    column_list_free(&given);
    return status;
}

/* They are in the order that they would have with files. */
static int add_described_columns(struct table *table, const struct description *description,
                                 struct duck *duck, struct error *error)
{
    if (add_valueless_columns(table, &description->own, PARAM_COLUMN_TYPES, duck, error))
        return -1;
    table->own_columns = table->columns.list.count;
    if (params_is_on(&table->params, PARAM_IGNORES_DIRECTORIES))
        return 0;
    /* Directories above the output are columns too. */
    if (!ARRAY_PUSH(&table->files.files, (struct input_file){.path = description->path}))
        return error_no_memory(error);
    bool failed = add_valueless_columns(table, &description->partitions, PARAM_DIRECTORY_TYPES,
                                        duck, error) ||
                  add_directory_columns(table, duck, error);
    table->files.files.count = 0;
    qsort(table->columns.list.items + table->own_columns,
          table->columns.list.count - table->own_columns, sizeof *table->columns.list.items,
          compare_column_names);
    return failed ? -1 : 0;
}

static int find_columns_without_files(struct table *table, const struct table_request *request,
                                      struct duck *duck, struct error *error)
{
    struct description description = {0};
    int status = 0;
    for (size_t i = 0; !status && i < request->path_count; i++)
        status = find_description(&description, request->paths[i], duck, error);
    if (!status)
        status = description.path
                     ? add_described_columns(table, &description, duck, error)
                     : error_permanent(error, "%s has no files, so its columns are not known",
                                       request->path_count ? *request->paths : "a table");
    description_free(&description);
    return status;
}

static int find_columns(struct table *table, const struct table_request *request, struct duck *duck,
                        struct error *error)
{
    const struct column_list *declared = request->declared;
    if ((declared &&
         add_declared_columns(table, declared, declared->list.count - request->declared_partitions,
                              error)) ||
        (table->files.files.count && table->format->describe(table, duck, error)))
        return -1;
    table->own_columns = table->columns.list.count;
    table->rows_in_byte = (double)table->rows / (double)MAX(table->files.total_bytes, 1);
    if (!table->first_file &&
        !(table->first_file =
              strdup(table->files.files.count ? table->files.files.items->path : "")))
        return error_no_memory(error);
    if (declared ? add_declared_columns(table, declared, declared->list.count, error)
        : !table->files.files.count ? find_columns_without_files(table, request, duck, error)
                                    : !params_is_on(&table->params, PARAM_IGNORES_DIRECTORIES) &&
                                          add_directory_columns(table, duck, error))
        return -1;
    table->takes_types =
        !declared && (table->format->takes_types || table->own_columns < table->columns.list.count);
    table->has_filename =
        (request->wants_filename || params_is_on(&table->params, PARAM_HAS_FILENAME)) &&
        column_list_find(&table->columns, FILENAME_COLUMN) < 0;
    return table->has_filename ? column_list_add(&table->columns, FILENAME_COLUMN, "VARCHAR", error)
                               : 0;
}

int table_open(struct table *table, const struct table_request *request, faro_task *driver,
               struct duck *duck, struct error *error)
{
    bool is_keyed =
        !request->declared && request->path_count == 1 && is_keyed_table(*request->paths);
    *table = (struct table){request->function ? format_of_function(request->function)
                            : is_keyed        ? &kv_table_format
                                              : NULL,
                            .details = json_object()};
    if (!table->details)
        return error_no_memory(error);
    if (table->format && table->format->open)
        return take_params(table, &task_job_spec(driver)->params, request->parameters, error)
                   ? -1
                   : table->format->open(table, error);
    if (take_params(table, &task_job_spec(driver)->params, request->parameters, error) ||
        list_files(table, request, driver, error) || find_columns(table, request, duck, error))
        return -1;
    for (faro_bytes notes = buffer_bytes(&table->files.notes), note; cut_field(&notes, &note);)
        driver_note(driver, note.data);
    buffer_truncate(&table->files.notes, 0);
    return 0;
}

void table_free(struct table *table)
{
    params_free(&table->params);
    column_list_free(&table->columns);
    input_plan_free(&table->files);
    free(table->base);
    free(table->first_file);
    json_decref(table->details);
    vfs_names_free(&table->valueless);
    *table = (struct table){0};
}

/* ---- Splits ---- */

static void drop_other_files(struct input_plan *plan, const bool *kept)
{
    for (size_t i = 0, place = 0; i < plan->ranges.count; i++) {
        struct input_range *range = &plan->ranges.items[i];
        if (input_plan_file(plan, range, &place)->path && !kept[place])
            range->path = NULL;
    }
    drop_pathless_ranges(plan);
}

static int shorten_splits(struct input_plan *plan, struct error *error)
{
    struct input_plan shortened = {0};
    bool fits = true;
    for (size_t i = 0; i < plan->splits.count; i++) {
        struct input_split split = plan->splits.items[i];
        for (size_t done = 0; fits && done < split.count; done += MOST_RANGES_IN_SPLIT)
            fits = ARRAY_PUSH(&shortened.splits,
                              (struct input_split){split.first + done,
                                                   MIN(split.count - done, MOST_RANGES_IN_SPLIT)});
    }
    free(plan->splits.items);
    plan->splits = shortened.splits;
    return fits ? 0 : error_no_memory(error);
}

int table_split(const struct table *table, const bool *kept, uint64_t setup_bytes,
                struct input_plan *plan, struct error *error)
{
    const struct table_format *format = table->format;
    if (input_plan_copy(plan, &table->files, error))
        return -1;
    for (size_t i = 0; i < plan->files.count; i++)
        plan->total_bytes -= kept[i] ? 0 : plan->files.items[i].size;
    /* Starting a query counts as setup too. */
    plan->setup_bytes = MAX(
        setup_bytes, format->is_columnar ? default_split_size(plan->sizing, plan->total_bytes) : 0);
    if (format->split
            ? format->split(table, plan, error)
            : !plan->ranges.count && split_files(plan, &table->params, format->cutting, error))
        return -1;
    drop_other_files(plan, kept);
    return shorten_splits(plan, error);
}

/* ---- As plain data ---- */

json_t *table_to_json(const struct table *table)
{
    json_t *params = json_object();
    for (size_t i = 0; i < table->params.list.count; i++) {
        const struct param *param = &table->params.list.items[i];
        if (json_object_set_new_nocheck(params, param->name, json_path(param->value))) {
            json_decref(params);
            return NULL;
        }
    }
    return json_pack("{ss so so sI sb so so sO sf}", "format", table->format->name, "params",
                     params, "columns", column_list_to_json(&table->columns), "own",
                     (json_int_t)table->own_columns, "filename", table->has_filename, "base",
                     json_path(table->base), "first", json_path(table->first_file), "details",
                     table->details, "rows", table->rows_in_byte);
}

/* The caller frees it; NULL if memory ran out. */
static char *bytes_from_json(const json_t *json)
{
    struct buffer bytes = {0};
    json_bytes_value(json, &bytes);
    char *copy = bytes.failed ? NULL : strdup(buffer_text(&bytes));
    buffer_free(&bytes);
    return copy;
}

int table_from_json(struct table *table, const json_t *json, struct error *error)
{
    *table = (struct table){.format = format_named(text_field(json, "format"), error),
                            .own_columns = (size_t)number_field(json, "own"),
                            .has_filename = json_is_true(json_object_get(json, "filename")),
                            .base = bytes_from_json(json_object_get(json, "base")),
                            .first_file = bytes_from_json(json_object_get(json, "first")),
                            .details = json_incref(json_object_get(json, "details")),
                            .rows_in_byte = real_field(json, "rows")};
    if (!table->format || !table->base || !table->first_file)
        return error_no_memory(error);
    const char *name;
    json_t *params = json_object_get(json, "params"), *encoded;
    json_object_foreach (params, name, encoded) {
        char *value = bytes_from_json(encoded);
        int status =
            value ? params_set(&table->params, name, value, error) : error_no_memory(error);
        free(value);
        if (status)
            return -1;
    }
    return column_list_from_json(&table->columns, json_object_get(json, "columns"), error);
}
