/* The "csv" and "tsv" output formats: a row for each record, quoted where that is needed. */
#include "base/numbers/decimal.h"
#include "base/numbers/number.h"
#include "base/units.h"
#include "format/csv/marks.h"
#include "format/csv/table.h"
#include "format/formats.h"
#include "format/parameters.h"
#include "format/part_file.h"

struct record_writer {
    faro_type key_type, value_type;
    const struct params *params;
    bool takes_fields; /* otherwise a key or a value is one field */
    bool has_typed_rows;
    char separator;
    bool needs_quotes[256];
    size_t width;   /* that PARAM_OUTPUT_NAMES gives the rows, or 0 */
    bool has_names; /* from there, perhaps none, in place of the job's own */
    bool has_header;
    size_t cells;       /* in the line so far */
    struct buffer line; /* each field has a separator after it */
    struct part_file part;
    struct table_marker marker;
};

/* ---- Rows ---- */

static char *put_quoted(char *to, faro_bytes text)
{
    *to++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            *to++ = '"';
        *to++ = text.data[i];
    }
    *to++ = '"';
    return to;
}

static char *end_cell(struct record_writer *writer, char *to)
{
    writer->cells++;
    *to = writer->separator;
    return to + 1;
}

static char *put_text(struct record_writer *writer, char *to, faro_bytes text)
{
    bool needs_quotes = false;
    for (size_t i = 0; i < text.size; i++)
        needs_quotes |= writer->needs_quotes[(unsigned char)(to[i] = text.data[i])];
    to = needs_quotes ? put_quoted(to, text) : to + text.size;
    return end_cell(writer, to);
}

static char *put_fields(struct record_writer *writer, char *to, faro_bytes bytes, faro_type type)
{
    int64_t whole;
    double real;
    if (type == FARO_TEXT && !writer->takes_fields)
        return put_text(writer, to, bytes);
    if (type == FARO_LONG && long_decode(bytes, &whole)) {
        to = print_long(to, whole);
    } else if (type == FARO_DOUBLE && double_decode(bytes, &real)) {
        to = print_double(to, real);
    } else {
        for (faro_bytes field; cut_field(&bytes, &field);)
            to = UNLIKELY(writer->has_typed_rows && bytes_equal(field, faro_text(EMPTY_TEXT_FIELD)))
                     ? end_cell(writer, put_quoted(to, FARO_EMPTY))
                     : put_text(writer, to, field);
        return to;
    }
    return end_cell(writer, to);
}

/* Room for a line of so many bytes of text, should all of them be quotes. */
static char *start_line(struct record_writer *writer, size_t size)
{
    writer->line.size = writer->cells = 0;
    return buffer_extend(&writer->line, 3 * size + 4 * (size_t)DECIMAL_ROOM);
}

static int finish_line(struct record_writer *writer, char *end, bool is_header, struct error *error)
{
    if (UNLIKELY(writer->width && writer->cells != writer->width))
        return error_permanent(error, "-D %s names %zu column%s, but the job writes %zu",
                               PARAM_OUTPUT_NAMES, writer->width, plural(writer->width),
                               writer->cells);
    char *start = writer->line.data;
    faro_bytes text = bytes_of(start, (size_t)(end - start) - (end > start));
    /* A blank row would be passed over when it is read, so its first field goes in quotes. */
    if (UNLIKELY(is_blank_row(text, (struct dialect){.separator = writer->separator}))) {
        const char *separator = memchr(start, writer->separator, text.size);
        size_t first = separator ? (size_t)(separator - start) : text.size;
        memmove(start + first + 2, start + first, text.size - first);
        memset(start + 1, ' ', first);
        start[0] = start[first + 1] = '"';
        text.size += 2;
    }
    start[text.size++] = '\n';
    return is_header ? table_marker_write_header(&writer->marker, text, error)
                     : table_marker_write_row(&writer->marker, text, error);
}

static int write_row(struct record_writer *writer, faro_bytes key, faro_bytes value,
                     struct error *error)
{
    char *to = start_line(writer, key.size + value.size);
    if (!to)
        return error_no_memory(error);
    to = put_fields(writer, to, key, writer->key_type);
    return finish_line(writer, put_fields(writer, to, value, writer->value_type), false, error);
}

/* ---- The header ---- */

static int write_names(struct record_writer *writer, faro_bytes names, struct error *error)
{
    if (!names.size)
        return 0;
    char *to = start_line(writer, names.size);
    if (!to)
        return error_no_memory(error);
    for (faro_bytes name; cut_field(&names, &name);)
        to = put_text(writer, to, name);
    writer->has_header = true;
    return finish_line(writer, to, true, error);
}

static bool has_header(const struct record_writer *writer)
{
    return writer->has_header;
}

static int write_header(struct record_writer *writer, struct table_header header,
                        struct error *error)
{
    /* Tables without a header give one without, so that the next job takes the same options. */
    bool is_wanted = true;
    if (params_get_bool(writer->params, PARAM_TABLE_HEADER, &is_wanted, error) ||
        params_get_bool(writer->params, PARAM_TABLE_OUTPUT_HEADER, &is_wanted, error))
        return -1;
    writer->takes_fields = true;
    return writer->has_names || !is_wanted ? 0 : write_names(writer, header.names, error);
}

/* Appends the names that the user gave, as fields. */
static int read_given_names(const struct params *params, struct buffer *names, struct error *error)
{
    const char *list = params_get(params, PARAM_OUTPUT_NAMES);
    int status = list && *list ? split_list(list, names) : 1;
    if (!status)
        return error_permanent(error, "-D %s takes a list such as region,\"weight, kg\", not '%s'",
                               PARAM_OUTPUT_NAMES, list);
    return status < 0 ? error_no_memory(error) : 0;
}

static int write_given_names(struct record_writer *writer, const struct params *params,
                             struct error *error)
{
    struct buffer names = {0};
    bool failed =
        read_given_names(params, &names, error) || write_names(writer, buffer_bytes(&names), error);
    writer->has_names = params_get(params, PARAM_OUTPUT_NAMES);
    writer->width = writer->cells;
    buffer_free(&names);
    return failed ? -1 : 0;
}

static int check_names(const struct output_request *request, struct error *error)
{
    if (options_check_names(table_parameters, "table.", request->params, error))
        return -1;
    struct buffer names = {0};
    int status = read_given_names(request->params, &names, error);
    buffer_free(&names);
    return status;
}

/* ---- The file ---- */

static int close_table(struct record_writer *writer, uint64_t *size, struct error *error)
{
    table_marker_finish(&writer->marker);
    int result = part_file_close(&writer->part, size, error);
    buffer_free(&writer->line);
    free(writer);
    return result;
}

static struct record_writer *open_table(char separator, const struct output_request *request,
                                        struct error *error)
{
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (!writer)
        return NULL;
    *writer =
        (struct record_writer){.params = request->params,
                               .key_type = request->key_type,
                               .value_type = request->value_type,
                               .has_typed_rows = params_get(request->params, PARAM_OUTPUT_COLUMNS),
                               .separator = separator,
                               .needs_quotes = {['"'] = true, ['\r'] = true, ['\n'] = true}};
    writer->needs_quotes[(unsigned char)separator] = true;
    if (part_file_create_encoded(&writer->part, request->path, request->params, error)) {
        free(writer);
        return NULL;
    }
    table_marker_start(&writer->marker, separator, &writer->part);
    if (!write_given_names(writer, request->params, error))
        return writer;
    close_table(writer, NULL, NULL);
    return NULL;
}

static struct record_writer *open_csv(const struct output_request *request, struct error *error)
{
    return open_table(',', request, error);
}

static struct record_writer *open_tsv(const struct output_request *request, struct error *error)
{
    return open_table('\t', request, error);
}

const struct output_format csv_output_format = {
    .name = "csv",
    .known_by = (const char *const[]){".csv", NULL},
    .kind = DATA_TABLE,
    .revision = 1,
    .takes_empty_text = true,
    .check = check_names,
    .open = open_csv,
    .write_header = write_header,
    .has_header = has_header,
    .write = write_row,
    .close = close_table,
};

const struct output_format tsv_output_format = {
    .name = "tsv",
    .known_by = (const char *const[]){".tsv", NULL},
    .kind = DATA_TABLE,
    .revision = 1,
    .takes_empty_text = true,
    .check = check_names,
    .open = open_tsv,
    .write_header = write_header,
    .has_header = has_header,
    .write = write_row,
    .close = close_table,
};
