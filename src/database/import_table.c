/* A database's rows as a table of the SQL job. */
#include "base/json_text.h"
#include "database/import.h"
#include "duckdb/source.h"
#include "sql/tables/scan.h"

/* For the planner, which only wants to know about how much there is. */
#define BYTES_PER_VALUE 16

/* The caller owns it. */
static json_t *read_plan(const struct params *params, struct error *error)
{
    json_t *plan = params_get_json(params, DATABASE_PLAN);
    if (!plan)
        error_permanent(error, IMPORT_FUNCTION " is for Faro's own use");
    return plan;
}

/* ---- In the driver ---- */

static int open_table(struct table *table, struct error *error)
{
    json_t *plan = read_plan(&table->params, error);
    struct input_file file = {
        strdup(text_field(plan, "label")),
        .size = (uint64_t)(number_field(plan, "splits") * number_field(plan, "bytes"))};
    table->base = strdup("");
    table->first_file = strdup("");
    bool fits =
        file.path && table->base && table->first_file && ARRAY_PUSH(&table->files.files, file);
    bool failed = !plan || (!fits && error_no_memory(error)) ||
                  column_list_from_json(&table->columns, json_object_get(plan, "columns"), error);
    if (!fits)
        free(file.path);
    table->own_columns = table->columns.list.count;
    table->files.total_bytes = file.size;
    table->rows = file.size / BYTES_PER_VALUE / MAX(table->own_columns, 1);
    json_decref(plan);
    return failed ? -1 : 0;
}

static int split_table(const struct table *table, struct input_plan *splits, struct error *error)
{
    json_t *plan = read_plan(&table->params, error);
    size_t count = (size_t)number_field(plan, "splits");
    uint64_t bytes = (uint64_t)number_field(plan, "bytes");
    json_decref(plan);
    for (size_t i = 0; i < count; i++)
        if (!ARRAY_PUSH(&splits->ranges,
                        (struct input_range){splits->files.items->path, i * bytes, bytes}) ||
            !ARRAY_PUSH(&splits->splits, (struct input_split){i, 1}))
            return error_no_memory(error);
    return count ? 0 : -1;
}

/* ---- In a task ---- */

struct split_rows {
    struct duck_source source; /* first, so that it leads back here */
    struct scan_resource resource;
    struct scan *scan;
    struct fetch fetch;
    const char *state, *select;
    struct buffer batch;
    bool has_ended;
};

int refuse_value(const struct fetch *fetch, size_t column, const char *what, struct error *error)
{
    const struct typed_column *typed = &fetch->columns->list.items[column];
    return error_permanent(
        error,
        "column '%s' of %s has %s, which the type %s cannot hold\nName the column in "
        "--as-text to import its values as text",
        typed->name, fetch->label, what, typed->type);
}

static void *begin_rows(struct duck_source *source, struct error *error)
{
    struct split_rows *rows = (struct split_rows *)source;
    struct fetch *fetch = &rows->fetch;
    /* The connection is made once, and the job's query reads its table once. */
    if (fetch->builder.layout) {
        error_permanent(error, "the rows of %s were asked for twice", fetch->label);
        return NULL;
    }
    return batch_builder_init(&fetch->builder, &source->layout, error) ||
                   source_of(&fetch->db)->start(fetch, rows->state, rows->select, error)
               ? NULL
               : rows;
}

static int next_batch(void *pass, faro_bytes *batch, struct error *error)
{
    struct split_rows *rows = pass;
    struct fetch *fetch = &rows->fetch;
    int status = rows->has_ended ? 0 : source_of(&fetch->db)->fill(fetch, error);
    rows->has_ended = status <= 0;
    if (status < 0 || !fetch->builder.rows)
        return MIN(status, 0);
    rows->scan->rows += fetch->builder.rows;
    rows->batch.size = 0;
    if (batch_take(&fetch->builder, &rows->batch, error))
        return -1;
    rows->scan->bytes += rows->batch.size;
    *batch = buffer_bytes(&rows->batch);
    return 1;
}

static void end_rows(void *pass)
{
    struct fetch *fetch = &((struct split_rows *)pass)->fetch;
    if (source_of(&fetch->db)->stop)
        source_of(&fetch->db)->stop(fetch);
    fetch->own = NULL;
    database_close(&fetch->db);
}

static void release_rows(struct scan_resource *resource)
{
    struct split_rows *rows =
        (struct split_rows *)((char *)resource - offsetof(struct split_rows, resource));
    batch_builder_free(&rows->fetch.builder);
    duck_source_withdraw(&rows->source);
    end_rows(rows);
    buffer_free(&rows->batch);
    free(rows);
}

/* The outer splits are open, so no row can lie outside them all. NULL if it has no rows. */
static const char *select_of_split(struct database *db, json_t *plan, size_t split)
{
    json_t *bounds = json_object_get(plan, "bounds");
    const char *key = text_field(plan, "key");
    const char *from = split ? json_string_value(json_array_get(bounds, split - 1)) : NULL;
    const char *to = json_string_value(json_array_get(bounds, split));
    if (split && !from)
        return NULL;
    return db_text(db, "%s%s%s", text_field(plan, "select"),
                   from ? db_text(db, " AND %s >= %s", key, from) : "",
                   to ? db_text(db, " AND %s < %s", key, to) : "");
}

static int select_split(struct scan *scan, const struct input_range *range,
                        const struct input_file *file, struct buffer *sql, struct error *error)
{
    (void)file;
    if (!scan->task)
        return 0;
    const struct params *params = &task_job_spec(scan->task)->params;
    json_t *plan = read_plan(params, error);
    struct split_rows *rows = plan ? allocate_zeroed(sizeof *rows, error) : NULL;
    if (!rows) {
        json_decref(plan);
        return -1;
    }
    const struct column_list *columns = &scan->table->columns;
    *rows = (struct split_rows){{columns, 1, begin_rows, next_batch, .end = end_rows},
                                {.release = release_rows},
                                scan,
                                .fetch = {{params, .activity = task_activity(scan->task)},
                                          range->path,
                                          .columns = columns}};
    scan_keep(scan, &rows->resource);
    rows->state = db_text(&rows->fetch.db, "%s", text_field(plan, "state"));
    rows->select = select_of_split(&rows->fetch.db, plan, range->start / range->length);
    json_decref(plan);
    if (!rows->select)
        return 0;
    if (duck_source_offer(&rows->source, scan->duck, error))
        return -1;
    buffer_printf(sql, "FROM ");
    duck_source_append_name(&rows->source, sql);
    return 1;
}

static const struct table_format imported_table_format = {
    .name = IMPORT_FUNCTION,
    .functions = (const char *const[]){IMPORT_FUNCTION, NULL},
    .open = open_table,
    .split = split_table,
    .select = select_split,
    .counts_bytes = true,
};

__attribute__((constructor)) static void add_table_format(void)
{
    table_format_add(&imported_table_format);
}
