#include "format/parquet/reader.h"

#include "base/numbers/number.h"
#include "codec/allowance.h"
#include "duckdb/quoting.h"
#include "format/jsonl/syntax.h"
#include "format/parquet/cell_text.h"
#include "format/parquet/range.h"
#include "format/typed/cell_reader.h"

#include <assert.h>
#include <inttypes.h>

/* How much a file's pages take shows only as they are read, so DuckDB gets more when it runs out.
 */
#define FIRST_MEMORY (12 * MIB)
#define UNCOUNTED_MEMORY (8 * MIB)
/* Of a file that DuckDB can read only in a copy. */
#define COPIED_AT_ONCE (32 * MIB)

enum form { AS_TEXT, AS_NUMBER, FORMS };

/* A query of some columns of the open stretch. Each has a connection, to run beside the others. */
struct stream {
    struct duck duck;
    struct buffer sql;
    struct duck_query query;
    uint64_t first_row, past_row; /* of its chunk, in the stretch */
    struct stream *earlier;
};

/* Where a column comes from, in one form. */
struct spot {
    struct stream *stream; /* NULL until it is wanted */
    size_t vector;
    uint64_t past_row; /* of the chunk that these two are of */
    const void *data;
    const uint64_t *validity;
};

struct column {
    struct cell_type holds;
    struct spot spots[FORMS];
    char digits[DECIMAL_ROOM];
};

struct parquet_reader {
    struct cell_reader cells;
    struct duck duck;
    uint64_t memory;
    double rows_in_byte;

    struct parquet_range stretch; /* of the range */
    uint64_t stretch_end, rows_given;
    struct stream *streams, *batches;
    struct column *columns;
    size_t *all_places;
    struct buffer text;
};

static int locate(const struct table_reader *table, struct error *error)
{
    return error_prefix(error, "%s, row %" PRIu64, table->range->path, table->row_offset);
}

/* ---- Streams ---- */

static int take_memory(struct parquet_reader *reader, uint64_t memory, struct error *error)
{
    reader->memory = memory;
    return allowance_ask((struct codec_need){FOR_DECODING, .now = memory + UNCOUNTED_MEMORY}, error)
               ? -1
               : duck_reserve(&reader->duck, memory, error);
}

/* Its caller adds the selection, and then ends the statement. */
static struct stream *add_stream(struct parquet_reader *reader, struct error *error)
{
    struct stream *stream = allocate_zeroed(sizeof *stream, error);
    if (!stream)
        return NULL;
    stream->earlier = reader->streams;
    reader->streams = stream;
    buffer_printf(&stream->sql, "SELECT ");
    /* A cell must not depend on the host's zone. */
    return duck_open(&stream->duck, error) || duck_run(&stream->duck, "SET TimeZone = 'UTC'", error)
               ? NULL
               : stream;
}

static int end_statement(const struct parquet_reader *reader, struct stream *stream,
                         struct error *error)
{
    buffer_printf(&stream->sql, " FROM %s", buffer_text(&reader->stretch.rows_sql));
    return stream->sql.failed ? error_no_memory(error) : 0;
}

static int try_to_reach(struct stream *stream, uint64_t row, struct error *error)
{
    if (!stream->query.has_result &&
        duck_start(&stream->duck, stream->sql.data, &stream->query, error))
        return -1;
    while (row >= stream->past_row) {
        int status = duck_next(&stream->query, error);
        if (status <= 0)
            return status ? -1 : error_permanent(error, "it has fewer rows than its footer says");
        stream->first_row = stream->past_row;
        stream->past_row += stream->query.rows;
    }
    return 0;
}

/* Gives the stream the chunk with the latest row. */
static int reach_row(struct parquet_reader *reader, struct stream *stream, struct error *error)
{
    while (try_to_reach(stream, reader->rows_given - 1, error)) {
        duck_end(&stream->query);
        stream->past_row = 0;
        if (!duck_ran_out_of_memory(error) || take_memory(reader, reader->memory * 3 / 2, error))
            return error_prefix(error, "%s", reader->cells.table.range->path);
    }
    return 0;
}

static void end_streams(struct parquet_reader *reader)
{
    for (struct stream *stream; (stream = reader->streams); free(stream)) {
        reader->streams = stream->earlier;
        duck_end(&stream->query);
        duck_close(&stream->duck);
        buffer_free(&stream->sql);
    }
    reader->batches = NULL;
    for (size_t i = 0; reader->columns && i < reader->cells.table.columns; i++)
        memset(reader->columns[i].spots, 0, sizeof reader->columns[i].spots);
}

/* ---- Cells ---- */

/* Other numbers are read from their text, so that a float's 0.1 is a double's. */
static enum form form_for(const struct column *column, enum column_type type)
{
    struct cell_type holds = column->holds;
    bool is_long = holds.kind == CELL_INTEGER && (holds.size < 8 || !holds.is_unsigned);
    return type != COLUMN_FIELDS && (is_long || holds.kind == CELL_DOUBLE) ? AS_NUMBER : AS_TEXT;
}

/* One stream takes all of a request's columns that have none yet. */
static int stream_columns(struct parquet_reader *reader, const struct column_request *request,
                          struct error *error)
{
    struct stream *stream = add_stream(reader, error);
    struct buffer name = {0};
    for (size_t i = 0, count = 0; stream && i < request->count; i++) {
        const struct typed_column *own = &reader->stretch.columns.list.items[request->places[i]];
        struct column *column = &reader->columns[request->places[i]];
        enum form form = form_for(column, request->type);
        if (column->spots[form].stream)
            continue;
        buffer_printf(&stream->sql, "%s", count ? ", " : "");
        column->spots[form] = (struct spot){stream, .vector = count++};
        buffer_truncate(&name, 0);
        append_sql_name(&name, own->name);
        if (form == AS_TEXT)
            append_as_text(&stream->sql, buffer_text(&name), own->type);
        else
            buffer_printf(&stream->sql, "%s::%s", buffer_text(&name),
                          column->holds.kind == CELL_DOUBLE ? "DOUBLE" : "BIGINT");
        stream->sql.failed |= name.failed;
    }
    buffer_free(&name);
    return stream ? end_statement(reader, stream, error) : -1;
}

static int load_spot(struct parquet_reader *reader, struct spot *spot,
                     const struct column_request *request, struct error *error)
{
    if (!spot->stream && stream_columns(reader, request, error))
        return -1;
    assert(spot->stream);
    if (reach_row(reader, spot->stream, error))
        return -1;
    duck_vector vector = duckdb.data_chunk_get_vector(spot->stream->query.chunk, spot->vector);
    spot->data = duckdb.vector_get_data(vector);
    spot->validity = duckdb.vector_get_validity(vector);
    spot->past_row = spot->stream->past_row;
    return 0;
}

/* Where the latest row's value lies, or NULL for a NULL. */
static inline int find_value(struct parquet_reader *reader, const struct column_request *request,
                             size_t i, const void **value, struct error *error)
{
    struct column *column = &reader->columns[request->places[i]];
    enum form form = form_for(column, request->type);
    struct spot *spot = &column->spots[form];
    if (UNLIKELY(reader->rows_given > spot->past_row) && load_spot(reader, spot, request, error))
        return -1;
    size_t row = reader->rows_given - 1 - spot->stream->first_row;
    size_t size = form == AS_TEXT ? sizeof(struct duck_string) : sizeof(int64_t);
    *value = duck_is_valid(spot->validity, row) ? (const char *)spot->data + row * size : NULL;
    return 0;
}

static inline faro_bytes text_of(const struct duck_string *string)
{
    return string ? bytes_of(duck_string_data(string), string->size) : FARO_EMPTY;
}

static int read_fields(struct parquet_reader *reader, const struct column_request *request,
                       struct column_values *values, struct error *error)
{
    struct table_reader *table = &reader->cells.table;
    for (size_t i = 0; i < request->count; i++) {
        const void *value;
        if (find_value(reader, request, i, &value, error))
            return -1;
        faro_bytes text = text_of(value);
        if (value && !text.size)
            text = cell_reader_stand_in(&reader->cells, LOST_EMPTY_TEXT);
        if (UNLIKELY(memchr(text.data, '\0', text.size))) {
            error_permanent(error, "column '%.100s' has a NUL character, which no cell can hold",
                            reader->stretch.columns.list.items[request->places[i]].name);
            return table_refuse_row(table, false, error);
        }
        cell_reader_set(&reader->cells, request->places[i], text);
    }
    return table_read_columns(&table->base, request, values, error);
}

/* False if it takes the rules for text to say what the number is. */
static bool put_number(const struct parquet_reader *reader, const struct column_request *request,
                       double number)
{
    if (is_wide(number) || number == reader->cells.table.options.missing_number)
        return false;
    if (request->type == COLUMN_DOUBLES)
        *(double *)request->into = number;
    else if (request->type == COLUMN_EXACT)
        *(faro_exact *)request->into = (faro_exact){.rounded = number};
    else if (isnan(number) || number == trunc(number))
        *(int64_t *)request->into = isnan(number) ? *request->stand_in : (int64_t)number;
    else
        return false;
    return true;
}

/* For a request of one column. */
static int read_number(struct parquet_reader *reader, const struct column_request *request,
                       const void *value, struct column_values *values, struct error *error)
{
    struct column *column = &reader->columns[*request->places];
    faro_bytes text;
    if (form_for(column, request->type) == AS_TEXT) {
        text = text_of(value);
        if (column->holds.kind == CELL_FLOAT && text.size && text.data[text.size - 1] == 'n')
            text.size = 0; /* nan */
    } else {
        bool is_double = column->holds.kind == CELL_DOUBLE;
        int64_t whole = value && !is_double ? *(const int64_t *)value : 0;
        double number = !value ? NAN : is_double ? *(const double *)value : (double)whole;
        if (LIKELY(put_number(reader, request, number)))
            return 1;
        char *end =
            is_double ? print_double(column->digits, number) : print_long(column->digits, whole);
        text = bytes_of(column->digits, (size_t)(end - column->digits));
    }
    cell_reader_set(&reader->cells, *request->places, text);
    return table_read_columns(&reader->cells.table.base, request, values, error);
}

static int read_columns(struct reader *base, const struct column_request *request,
                        struct column_values *values, struct error *error)
{
    struct parquet_reader *reader = (struct parquet_reader *)base;
    if (request->type == COLUMN_FIELDS)
        return read_fields(reader, request, values, error);
    size_t size = request->type == COLUMN_EXACT ? sizeof(faro_exact) : sizeof(double);
    int status = 1;
    for (size_t i = 0; status > 0 && i < request->count; i++) {
        struct column_request one = {request->type, request->stand_in, request->places + i, 1,
                                     .into = (char *)request->into + i * size};
        const void *value;
        status = find_value(reader, request, i, &value, error)
                     ? -1
                     : read_number(reader, &one, value, values, error);
    }
    return status;
}

static int expect_columns(struct reader *base, size_t count, struct error *error)
{
    return table_expect_columns((struct table_reader *)base, count, error);
}

/* ---- Whole rows ---- */

static int print_row(struct parquet_reader *reader, faro_bytes *text, struct error *error)
{
    struct column_request all = {COLUMN_FIELDS, .places = reader->all_places,
                                 .count = reader->cells.table.columns};
    struct buffer *to = &reader->text;
    to->size = 0;
    for (size_t i = 0; i < all.count; i++) {
        const void *value;
        if (find_value(reader, &all, i, &value, error))
            return -1;
        buffer_append_quickly(to, faro_text(i ? "," : "{"));
        append_json_string(to, faro_text(reader->stretch.columns.list.items[i].name));
        buffer_append_quickly(to, faro_text(":"));
        faro_bytes cell = value ? text_of(value) : (faro_bytes){0};
        if (!append_json_cell(to, reader->columns[i].holds.kind, cell))
            append_json_string(to, cell);
    }
    buffer_append_quickly(to, faro_text("}"));
    *text = buffer_bytes(to);
    return to->failed ? error_no_memory(error) : 0;
}

const struct column_list *parquet_reader_columns(const struct reader *reader)
{
    return &((const struct parquet_reader *)reader)->stretch.columns;
}

int parquet_reader_read_batch(struct reader *base, const char *selection, struct buffer *batch,
                              struct error *error)
{
    struct parquet_reader *reader = (struct parquet_reader *)base;
    if (!reader->batches) {
        if (!(reader->batches = add_stream(reader, error)))
            return -1;
        buffer_printf(&reader->batches->sql, "%s", selection);
        if (end_statement(reader, reader->batches, error))
            return -1;
    }
    struct duck_query *query = &reader->batches->query;
    struct layout layout = {0};
    struct batch_builder builder = {0};
    bool failed = reach_row(reader, reader->batches, error) ||
                  layout_of_query(&layout, query, error) ||
                  batch_builder_init(&builder, &layout, error);
    if (!failed) {
        batch_add_rows(&builder, query->chunk, NULL, query->rows);
        failed = batch_take(&builder, batch, error);
    }
    batch_builder_free(&builder);
    layout_free(&layout);
    return failed ? -1 : 0;
}

/* ---- The range ---- */

static int open_stretch(struct parquet_reader *reader, struct error *error)
{
    const struct input_range *range = reader->cells.table.range;
    uint64_t start = reader->stretch_end, left = range->start + range->length - start;
    bool is_local = vfs_scheme_of(range->path) == VFS_LOCAL;
    struct input_range stretch = {range->path, start, is_local ? left : MIN(left, COPIED_AT_ONCE)};
    end_streams(reader);
    parquet_range_close(&reader->stretch);
    reader->stretch_end += stretch.length;
    reader->rows_given = 0;
    if (parquet_range_open(&reader->stretch, &reader->duck, &stretch, error))
        return -1;
    return reader->columns && reader->stretch.columns.list.count != reader->cells.table.columns
               ? error_set(error, "%s has changed while it was read", range->path)
               : 0;
}

static int next_row(struct reader *base, struct batch *batch, struct error *error)
{
    struct parquet_reader *reader = (struct parquet_reader *)base;
    const struct input_range *range = reader->cells.table.range;
    while (UNLIKELY(reader->rows_given == reader->stretch.rows)) {
        if (reader->stretch_end == range->start + range->length)
            return 0;
        if (open_stretch(reader, error))
            return -1;
    }
    struct input_record *record = batch->records;
    record->position = reader->stretch.first_row + ++reader->rows_given;
    record->value = FARO_EMPTY;
    batch->count = 1;
    cell_reader_begin_row(&reader->cells, record->position);
    return base->makes_row_text && print_row(reader, &record->value, error) ? -1 : 1;
}

static double expansion(const struct reader *base)
{
    return ((const struct parquet_reader *)base)->rows_in_byte;
}

static void close_parquet(struct reader *base)
{
    struct parquet_reader *reader = (struct parquet_reader *)base;
    end_streams(reader);
    parquet_range_close(&reader->stretch);
    duck_close(&reader->duck);
    cell_reader_close(&reader->cells);
    buffer_free(&reader->text);
    free(reader->columns);
    free(reader->all_places);
    free(reader);
}

static int take_columns(struct parquet_reader *reader, struct error *error)
{
    const struct column_list *own = &reader->stretch.columns;
    if (!(reader->columns = allocate_zeroed(own->list.count * sizeof(struct column), error)) ||
        !(reader->all_places = allocate_zeroed(own->list.count * sizeof(size_t), error)))
        return -1;
    for (size_t i = 0; i < own->list.count; i++) {
        reader->all_places[i] = i;
        reader->columns[i].holds = cell_type_of(table_type_of(own->list.items[i].type));
        if (cell_reader_add_column(&reader->cells, faro_text(own->list.items[i].name), error))
            return -1;
    }
    return 0;
}

struct reader *parquet_open(const struct input_range *range, const struct params *params,
                            struct error *error)
{
    struct parquet_reader *reader = allocate_zeroed(sizeof *reader, error);
    if (!reader)
        return NULL;
    struct reader *base = &reader->cells.table.base;
    reader->stretch.copy = -1;
    reader->stretch_end = range->start;
    bool failed =
        cell_reader_open(&reader->cells, range, params, error) || duck_open(&reader->duck, error) ||
        (take_memory(reader, FIRST_MEMORY, error) && error_prefix(error, "%s", range->path));
    reader->duck.scratch = allowance_scratch();
    if (failed || open_stretch(reader, error) || take_columns(reader, error)) {
        close_parquet(base);
        return NULL;
    }
    reader->rows_in_byte = (double)reader->stretch.rows_in_file / (double)reader->stretch.file_size;
    reader->cells.table.locate = locate;
    base->first_row = reader->stretch.first_row + 1;
    base->next = next_row;
    base->close = close_parquet;
    base->read_columns = read_columns;
    base->expect_columns = expect_columns;
    base->expansion = expansion;
    return base;
}
