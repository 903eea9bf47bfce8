/* The "parquet" output format, for batches of typed rows and for records of text. */
#include "format/formats.h"
#include "format/parquet/cell_text.h"
#include "format/parquet/draft.h"

struct record_writer {
    struct parquet_draft draft;
    bool takes_batches;
    struct output_columns columns; /* otherwise */
};

static int check_parquet(const struct output_request *request, struct error *error)
{
    return output_columns_check(request, error) ? -1 : parquet_draft_check(request->params, error);
}

static uint64_t memory_for_file(const struct params *params)
{
    (void)params;
    return DRAFT_MEMORY;
}

/* ---- Columns ---- */

static int add_typed_columns(struct parquet_draft *draft, const char *list, struct error *error)
{
    struct column_list columns = {0};
    json_t *json = json_loads(list, 0, NULL);
    int status = column_list_from_json(&columns, json, error);
    for (size_t i = 0; !status && i < columns.list.count; i++)
        status = parquet_draft_add_column(draft, columns.list.items[i].name,
                                          columns.list.items[i].type, NULL, error);
    json_decref(json);
    column_list_free(&columns);
    return status ? -1 : parquet_draft_begin_rows(draft, error);
}

static int write_header(struct record_writer *writer, struct table_header header,
                        struct error *error)
{
    return output_columns_take_header(&writer->columns, header, error);
}

static int settle_columns(struct record_writer *writer, struct error *error)
{
    const struct output_columns *columns = &writer->columns;
    if (writer->takes_batches || columns->list.count)
        return 0;
    struct buffer sql = {0};
    int status = output_columns_settle(&writer->columns, error);
    for (size_t i = 0; !status && i < columns->list.count; i++) {
        buffer_truncate(&sql, 0);
        append_from_batch_type(&sql, given_column_name(i).text, columns, i);
        status =
            sql.failed
                ? error_no_memory(error)
                : parquet_draft_add_column(&writer->draft, name_table_get(&columns->names, i).data,
                                           batch_type_of(&columns->list.items[i]), sql.data, error);
    }
    buffer_free(&sql);
    return status ? -1 : parquet_draft_begin_rows(&writer->draft, error);
}

/* ---- The file ---- */

static void abandon_parquet(struct record_writer *writer)
{
    parquet_draft_free(&writer->draft);
    output_columns_free(&writer->columns);
    free(writer);
}

static struct record_writer *open_parquet(const struct output_request *request, struct error *error)
{
    const char *typed = params_get(request->params, PARAM_OUTPUT_COLUMNS);
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (!writer)
        return NULL;
    writer->takes_batches = typed;
    writer->columns = output_columns_of(request);
    if (!parquet_draft_open(&writer->draft, request, error) &&
        (!typed || !add_typed_columns(&writer->draft, typed, error)))
        return writer;
    abandon_parquet(writer);
    return NULL;
}

static int write_parquet(struct record_writer *writer, faro_bytes key, faro_bytes value,
                         struct error *error)
{
    struct output_columns *columns = &writer->columns;
    if (writer->takes_batches)
        return parquet_draft_add_batch(&writer->draft, value, error);
    if (settle_columns(writer, error) || output_columns_cut(columns, key, value, error))
        return -1;
    for (size_t i = 0; i < columns->list.count; i++) {
        if (!add_cell_to_batch(&writer->draft.builder.columns[i], &columns->list.items[i]))
            return output_columns_refuse(columns, i, error);
        writer->draft.has_negative_zero |= casts_to_negative_zero(&columns->list.items[i]);
    }
    return parquet_draft_end_row(&writer->draft, key.size + value.size, error);
}

static int close_parquet(struct record_writer *writer, uint64_t *size, struct error *error)
{
    bool failed =
        settle_columns(writer, error) || parquet_draft_finish(&writer->draft, size, error);
    abandon_parquet(writer);
    return failed ? -1 : 0;
}

const struct output_format parquet_output_format = {
    .name = "parquet",
    .known_by = (const char *const[]){".parquet", ".parq", ".pq", NULL},
    .kind = DATA_TABLE,
    .compresses_inside = true,
    .typed_rows = TYPED_ROWS_AS_BATCHES,
    .check = check_parquet,
    .check_header = output_columns_check_header,
    .memory = memory_for_file,
    .closing_memory = FINISHING_MEMORY,
    .open = open_parquet,
    .write_header = write_header,
    .write = write_parquet,
    .close = close_parquet,
    .abandon = abandon_parquet,
    .extension = ".parquet",
};
