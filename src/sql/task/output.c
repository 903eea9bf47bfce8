#include "sql/task/output.h"

#include "base/json_text.h"
#include "format/jsonl/sql_value.h"
#include "format/jsonl/syntax.h"
#include "sql/tables/description.h"
#include "sql/tables/directories.h"
#include "sql/task/batcher.h"
#include "sql/task/stage.h"

#define OUTPUT_BATCH (256 * KIB)

struct json_column {
    struct buffer key; /* with all else that goes before the value */
    enum cell_kind kind;
};

struct output {
    struct batcher batcher; /* first, so that it leads back here */
    faro_task *task;
    enum route route;
    struct column_list columns;
    bool is_partitioned;
    faro_bytes empty_text; /* as the format takes it */
    faro_bytes directory;  /* of the rows at hand */

    struct layout row, rows_written;
    struct batch_builder builder;
    struct buffer line;
    struct text_vector {
        const struct duck_string *strings;
        const uint64_t *validity;
    } * texts; /* of the chunk's columns */
    ARRAY(struct json_column) json;
};

static int emit(const struct output *output, faro_bytes value)
{
    if (output->is_partitioned && check_directory_length(output->directory, output->batcher.error))
        return -1;
    return output->is_partitioned ? faro_emit_to(output->task, output->directory, FARO_EMPTY, value)
                                  : faro_emit(output->task, FARO_EMPTY, value);
}

static struct text_vector text_vector_of(duck_chunk chunk, size_t column)
{
    duck_vector vector = duckdb.data_chunk_get_vector(chunk, column);
    return (struct text_vector){duckdb.vector_get_data(vector), duckdb.vector_get_validity(vector)};
}

/* The data of a NULL is NULL. */
static faro_bytes text_at(struct text_vector vector, size_t row)
{
    const struct duck_string *string = &vector.strings[row];
    return duck_is_valid(vector.validity, row) ? bytes_of(duck_string_data(string), string->size)
                                               : (faro_bytes){0};
}

/* ---- Text ---- */

static void append_printed_cell(struct buffer *to, faro_bytes text, bool is_last)
{
    bool needs_quotes = text.data && !text.size;
    for (size_t i = 0; text.data && i < text.size; i++)
        needs_quotes |= text.data[i] == ',' || text.data[i] == '"' || text.data[i] == '\n' ||
                        text.data[i] == '\r';
    if (needs_quotes) {
        buffer_append(to, "\"", 1);
        for (size_t i = 0; i < text.size; i++)
            buffer_append(to, text.data[i] == '"' ? "\"\"" : text.data + i,
                          1 + (text.data[i] == '"'));
        buffer_append(to, "\"", 1);
    } else if (text.size) {
        buffer_append_quickly(to, text);
    }
    buffer_append(to, is_last ? "\n" : ",", 1);
}

static int prepare_json(struct output *output, struct error *error)
{
    for (size_t i = 0; i < output->columns.list.count; i++) {
        const struct typed_column *typed = &output->columns.list.items[i];
        if (!ARRAY_PUSH(&output->json, (struct json_column){.kind = json_cell_kind(typed->type)}))
            return error_no_memory(error);
        struct buffer *key = &output->json.items[i].key;
        buffer_printf(key, i ? "," : "{");
        append_json_string(key, faro_text(typed->name));
        buffer_printf(key, ":");
        if (key->failed)
            return error_no_memory(error);
    }
    return 0;
}

static void append_member(struct buffer *to, const struct json_column *column, faro_bytes text,
                          bool is_last)
{
    buffer_append_quickly(to, buffer_bytes(&column->key));
    if (!append_json_cell(to, column->kind, text))
        append_json_string(to, text);
    if (is_last)
        buffer_append_quickly(to, faro_text("}"));
}

static int emit_line(struct output *output, struct error *error)
{
    faro_bytes line = buffer_bytes(&output->line);
    output->line.size = 0;
    return output->line.failed ? error_no_memory(error) : emit(output, line);
}

static int write_texts(struct output *output, const struct duck_query *query, struct error *error)
{
    size_t width = output->rows_written.child_count;
    for (size_t i = 0; i < output->row.child_count; i++)
        output->texts[i] = text_vector_of(query->chunk, i);
    for (size_t row = 0; row < query->rows; row++) {
        for (size_t i = 0; i < width; i++) {
            faro_bytes text = text_at(output->texts[i], row);
            if (output->route == ROUTE_FOR_PRINTING) {
                append_printed_cell(&output->line, text, i + 1 == width);
                continue;
            }
            if (output->route == ROUTE_AS_JSON) {
                append_member(&output->line, &output->json.items[i], text, i + 1 == width);
                continue;
            }
            if (text.size && memchr(text.data, '\0', text.size))
                return error_permanent(
                    error, "column '%s' has a text with a NUL, which %s",
                    output->columns.list.items[i].name,
                    job_adds_version(&task_job_spec(output->task)->params)
                        ? "a keyed table takes from SQL only as a BLOB, as encode() makes it"
                        : "CSV cannot hold");
            buffer_append_quickly(&output->line, text.size   ? text
                                                 : text.data ? output->empty_text
                                                             : FARO_EMPTY);
            buffer_append(&output->line, "", 1);
        }
        if (output->is_partitioned)
            output->directory = text_at(output->texts[width], row);
        if (emit_line(output, error))
            return -1;
    }
    return 0;
}

/* ---- Batches ---- */

static int emit_batch(struct batcher *batcher, struct batch_builder *builder, faro_bytes batch)
{
    (void)builder;
    return emit((struct output *)batcher, batch);
}

static int compare_directories(const void *a, const void *b, void *directories)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    struct text_vector names = *(struct text_vector *)directories;
    int order = bytes_compare(text_at(names, first), text_at(names, second));
    return order ? order : (int)first - (int)second;
}

static int write_batches(struct output *output, const struct duck_query *query)
{
    if (!output->is_partitioned)
        return batcher_add(&output->batcher, &output->builder, query->chunk, NULL, query->rows);
    struct text_vector directories = text_vector_of(query->chunk, output->rows_written.child_count);
    uint32_t rows[CHUNK_ROWS];
    for (uint32_t i = 0; i < query->rows; i++)
        rows[i] = i;
    qsort_r(rows, query->rows, sizeof *rows, compare_directories, &directories);
    for (size_t first = 0, past = 0; first < query->rows; first = past) {
        output->directory = text_at(directories, rows[first]);
        while (past < query->rows &&
               bytes_equal(text_at(directories, rows[past]), output->directory))
            past++;
        if (batcher_add(&output->batcher, &output->builder, query->chunk, rows + first,
                        past - first) ||
            batcher_flush(&output->batcher, &output->builder))
            return -1;
    }
    return 0;
}

/* ---- The whole ---- */

static int print_heading(struct output *output, struct error *error)
{
    size_t count = output->columns.list.count;
    for (size_t i = 0; i < 2 * count; i++) {
        const struct typed_column *column = &output->columns.list.items[i % count];
        append_printed_cell(&output->line, faro_text(i < count ? column->name : column->type),
                            i + 1 == count || i + 1 == 2 * count);
    }
    return emit_line(output, error);
}

/* Only tasks with rows leave a part, but the first always does, so that the columns are known. */
static int begin_part(struct output *output, struct error *error)
{
    faro_task *task = output->task;
    for (size_t i = 0; output->route == ROUTE_AS_FIELDS && i < output->columns.list.count; i++)
        task_put_typed_name(task, output->columns.list.items[i].name,
                            output->columns.list.items[i].type);
    if (output->route == ROUTE_AS_FIELDS && faro_header(task, faro_take(task)))
        return -1;
    if (task_attempt(task)->id.task || output->is_partitioned)
        return 0;
    return output->route == ROUTE_FOR_PRINTING ? print_heading(output, error)
                                               : task_create_part(task);
}

static int write_chunks(struct output *output, struct duck_query *query, uint64_t *rows,
                        struct error *error)
{
    if (layout_of_query(&output->row, query, error))
        return -1;
    output->rows_written = output->row;
    output->rows_written.child_count -= output->is_partitioned;
    if (batch_builder_init(&output->builder, &output->rows_written, error) ||
        !(output->texts = allocate_zeroed(output->row.child_count * sizeof *output->texts, error)))
        return -1;
    int status;
    while ((status = duck_next(query, error)) > 0) {
        *rows += query->rows;
        if (output->route == ROUTE_AS_BATCHES ? write_batches(output, query)
                                              : write_texts(output, query, error))
            return -1;
    }
    return status ? -1 : batcher_flush(&output->batcher, &output->builder);
}

int write_rows(faro_task *task, struct duck_query *query, json_t *fragment, uint64_t *rows,
               struct error *error)
{
    struct output output = {{emit_batch, OUTPUT_BATCH, .error = error},
                            task,
                            (enum route)number_field(fragment, "route"),
                            .is_partitioned =
                                json_is_true(json_object_get(fragment, "partitioned"))};
    json_t *columns = json_loads(faro_param(task, PARAM_OUTPUT_COLUMNS, ""), 0, NULL);
    const struct output_format *format = job_output_format(&task_job_spec(task)->params, error);
    output.empty_text = faro_text(format && format->takes_empty_text ? EMPTY_TEXT_FIELD : "");
    bool failed = !format || (!columns && error_no_memory(error)) ||
                  column_list_from_json(&output.columns, columns, error) ||
                  (output.route == ROUTE_AS_JSON && prepare_json(&output, error)) ||
                  begin_part(&output, error) ||
                  (query && write_chunks(&output, query, rows, error)) ||
                  (!*rows && !task_attempt(task)->id.task && publish_description(task, error));
    json_decref(columns);
    column_list_free(&output.columns);
    batch_builder_free(&output.builder);
    layout_free(&output.row);
    buffer_free(&output.batcher.batch);
    buffer_free(&output.line);
    free(output.texts);
    for (size_t i = 0; i < output.json.count; i++)
        buffer_free(&output.json.items[i].key);
    ARRAY_FREE(&output.json);
    return failed ? -1 : 0;
}
