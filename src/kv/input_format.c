/* The "kv" input format. Each INPUT is a keyed table, of which a job reads one version. To the plan
 * that is one file, its manifest, whose size is about that of the rows that are read. A range is
 * the keys that lie about so far into those. */
#include "format/files/planned.h"
#include "format/splits.h"
#include "format/typed/cell_reader.h"
#include "keyed/table.h"
#include "kv/parameters.h"
#include "kv/reading.h"
#include "kv/records.h"

/* ---- Planning ---- */

/* A job may be resumed with another input, which must then show. */
static bool is_version_of(const char *manifest, const char *table)
{
    char *directory = vfs_absolute(table, &(struct error){0});
    size_t size;
    bool is = directory && parse_manifest_path(manifest, &size, &(uint64_t){0}) &&
              bytes_equal(bytes_of(manifest, size), faro_text(directory));
    free(directory);
    return is;
}

static int open_input(const struct input_request *request, size_t argument, struct kv_table *table,
                      struct error *error)
{
    const struct planned_argument *planned =
        planned_files_of(request->planned, request->first_argument + argument);
    if (planned && is_version_of(planned->files.items[0].path, request->arguments[argument]))
        return kv_table_open_held(table, planned->files.items[0].path, error);
    bool is_held = params_is_on(request->params, PARAM_KV_IS_HELD);
    if ((is_held ? kv_table_open_held_version
                 : kv_table_open)(table, request->arguments[argument],
                                  kv_number_asked(request->params, PARAM_KV_VERSION), error))
        return -1;
    if (request->output)
        versions_hold_for_job(&table->versions, request->output);
    return 0;
}

static int list_table(const struct input_request *request, size_t argument, struct input_plan *plan,
                      struct error *error)
{
    struct kv_table table = {0};
    struct kv_span span = {0};
    uint64_t size;
    bool failed = open_input(request, argument, &table, error) ||
                  kv_span_asked(&span, &table, request->params, error) ||
                  kv_span_size(&table, &span, &size, error) ||
                  kv_add_version_to_plan(plan, &table, request->first_argument + (uint32_t)argument,
                                         size, error);
    kv_span_free(&span);
    kv_table_close(&table);
    return failed ? -1 : 0;
}

static int list_tables(const struct input_request *request, struct input_plan *plan,
                       struct error *error)
{
    for (size_t i = 0; i < request->argument_count; i++) {
        if (list_table(request, i, plan, error)) {
            error->permanent = true;
            return -1;
        }
    }
    return 0;
}

static int plan_tables(const struct input_request *request, struct input_plan *plan,
                       struct error *error)
{
    uint64_t split_size;
    if (list_tables(request, plan, error) ||
        choose_split_size(request->params, plan, &split_size, error))
        return -1;
    for (size_t i = 0; i < plan->files.count; i++)
        if (cut_into_splits(plan, plan->files.items[i].path, plan->files.items[i].size, split_size,
                            error))
            return -1;
    return 0;
}

static int name_columns(const struct input_format *format, const struct input_plan *plan, int input,
                        const struct params *params, struct table_columns *columns,
                        struct error *error)
{
    (void)format, (void)params;
    struct name_table named = {0};
    int status = 0;
    for (size_t i = 0; !status && i < plan->files.count; i++) {
        struct kv_table table = {0};
        if (file_has_columns_of(&plan->files.items[i], input))
            status = kv_table_open_held(&table, plan->files.items[i].path, error);
        for (size_t c = 0; !status && c < table.schema.columns.count; c++) {
            faro_bytes name = name_table_get(&table.schema.names, c);
            const char *type = table.schema.columns.items[c].type;
            if (name_table_find(&named, name) < 0 &&
                (name_table_add(&named, name, error) ||
                 table_columns_add(columns, name.data, strcmp(type, KV_OPEN_TYPE) ? type : "",
                                   error)))
                status = -1;
        }
        kv_table_close(&table);
    }
    name_table_free(&named);
    return status;
}

/* ---- Reading ---- */

struct keyed_reader {
    struct cell_reader cells;
    struct kv_table table;
    struct kv_span span;
    struct kv_merge merge;
    struct kv_record record;
    struct kv_cells values;
    struct buffer text;
    uint64_t position, last_position;
};

static int locate(const struct table_reader *base, struct error *error)
{
    const struct keyed_reader *reader = (const struct keyed_reader *)base;
    return kv_locate_error(&reader->table, reader->record.key, error);
}

static int next_stored(struct reader *base, struct batch *batch, struct error *error)
{
    struct keyed_reader *reader = (struct keyed_reader *)base;
    int status = kv_merge_next(&reader->merge, &reader->record, error);
    batch->count = 1;
    batch->records[0] =
        (struct input_record){reader->position, reader->record.key, reader->record.row};
    reader->position = MIN(reader->position + reader->record.key.size + reader->record.row.size,
                           reader->last_position);
    return status;
}

static int next_row(struct reader *base, struct batch *batch, struct error *error)
{
    struct keyed_reader *reader = (struct keyed_reader *)base;
    int status = next_stored(base, batch, error);
    if (status <= 0 || kv_cells_read(&reader->values, &reader->table.schema, reader->record, error))
        return status ? -1 : 0;
    cell_reader_begin_row(&reader->cells, batch->records[0].position);
    reader->text.size = 0;
    if (base->makes_row_text)
        kv_print_with_tabs(&reader->table.schema, (struct kv_choice){0}, &reader->values,
                           &reader->text);
    batch->records[0].value = buffer_bytes(&reader->text);
    return reader->text.failed ? error_no_memory(error) : 1;
}

const struct kv_cells *kv_input_cells(const struct reader *reader)
{
    return &((const struct keyed_reader *)reader)->values;
}

static int read_columns(struct reader *base, const struct column_request *request,
                        struct column_values *values, struct error *error)
{
    struct keyed_reader *reader = (struct keyed_reader *)base;
    for (size_t i = 0; i < request->count; i++) {
        faro_bytes value = kv_cells_value(&reader->values, request->places[i]);
        if (value.data && !value.size)
            value = cell_reader_stand_in(&reader->cells, LOST_EMPTY_TEXT);
        else if (!value.data && base->marks_empty_fields)
            value = cell_reader_stand_in(&reader->cells, LOST_ABSENCE);
        if (value.data && memchr(value.data, 0, value.size)) {
            error_permanent(error, "the column '%s' holds a NUL, which no field can",
                            kv_column_name(&reader->table.schema, request->places[i]));
            return locate(&reader->cells.table, error);
        }
        cell_reader_set(&reader->cells, request->places[i], value.data ? value : FARO_EMPTY);
    }
    return table_read_columns(base, request, values, error);
}

/* Those of the job's other tables have no values here. */
static int adopt_columns(struct reader *base, faro_bytes names, faro_bytes types,
                         struct error *error)
{
    (void)types;
    struct keyed_reader *reader = (struct keyed_reader *)base;
    for (faro_bytes name; cut_field(&names, &name);)
        if (name_table_find(&reader->table.schema.names, name) < 0 &&
            find_name(base->schema.names, name) < 0 &&
            cell_reader_add_column(&reader->cells, name, error))
            return -1;
    return 0;
}

static int expect_columns(struct reader *base, size_t count, struct error *error)
{
    (void)base, (void)count, (void)error;
    return 0;
}

static void close_table(struct reader *base)
{
    struct keyed_reader *reader = (struct keyed_reader *)base;
    kv_merge_free(&reader->merge);
    kv_span_free(&reader->span);
    kv_table_close(&reader->table);
    cell_reader_close(&reader->cells);
    ARRAY_FREE(&reader->values.list);
    buffer_free(&reader->text);
    free(reader);
}

static struct reader *open_table(const struct input_range *range, const struct params *params,
                                 struct error *error)
{
    struct keyed_reader *reader = allocate_zeroed(sizeof *reader, error);
    if (!reader)
        return NULL;
    struct reader *base = &reader->cells.table.base;
    struct kv_table *table = &reader->table;
    bool failed =
        cell_reader_open(&reader->cells, range, params, error) ||
        kv_table_open_held(table, range->path, error) ||
        kv_span_asked(&reader->span, table, params, error) ||
        kv_span_cut(table, &reader->span, range->start, range->start + range->length, error) ||
        kv_table_scan(table, &reader->span, &reader->merge, error);
    for (size_t i = 0; !failed && i < table->schema.columns.count; i++)
        failed =
            cell_reader_add_column(&reader->cells, name_table_get(&table->schema.names, i), error);
    if (failed) {
        close_table(base);
        return NULL;
    }
    reader->position = range->start;
    reader->last_position = range->start + range->length - 1;
    reader->cells.table.locate = locate;
    base->name = table->directory;
    base->next = next_row;
    base->close = close_table;
    base->read_columns = read_columns;
    base->expect_columns = expect_columns;
    base->adopt_columns = adopt_columns;
    if (params_is_on(params, PARAM_KV_READS_STORED)) {
        base->schema = schema_of_pairs(FARO_TEXT, FARO_TEXT);
        base->next = next_stored;
    }
    return base;
}

static const struct input_format kv_input_format = {
    .name = KV_FORMAT,
    .marker = KV_MARKER,
    .chosen_by =
        (const char *const[]){PARAM_KV_FROM, PARAM_KV_TO, PARAM_KV_PREFIX, PARAM_KV_VERSION, NULL},
    .kind = DATA_TABLE,
    .list = list_tables,
    .plan = plan_tables,
    .open = open_table,
    .name_columns = name_columns,
};

__attribute__((constructor)) static void add_input_format(void)
{
    input_format_add(&kv_input_format);
}
