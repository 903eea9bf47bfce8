#include "sql/tables/csv/file.h"

#include "base/escape.h"
#include "codec/codec.h"
#include "graph/job_spec.h"
#include "sql/tables/text/sample.h"

#include <math.h>
#include <strings.h>

#define MOST_BYTES_IN_CHARACTER 4

/* "csv" or "tsv". */
static const char *csv_format_of(const struct table *table, const char *path)
{
    const char *asked = params_get(&table->params, PARAM_INPUT_FORMAT);
    bool is_tsv =
        has_extension(path, csv_table_format.extensions) && !(asked && is_only_input(table))
            ? !has_extension(path, (const char *const[]){".csv", NULL})
            : asked && !strcmp(asked, "tsv");
    return is_tsv ? "tsv" : "csv";
}

/* ---- Encodings ---- */

/* In others, a byte of a character may look like a separator. */
static int open_encoding(struct csv_file *file, const char *name, struct error *error)
{
    static const char *const families[] = {"latin", "iso-8859-", "cp125", "windows-125"};
    if (!name || !strcasecmp(name, "utf-8") || !strcasecmp(name, "utf8"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (strncasecmp(name, families[i], strlen(families[i])) != 0)
            continue;
        iconv_t opened = iconv_open("UTF-8", strcasecmp(name, "latin-1") ? name : "latin1");
        if ((intptr_t)opened != -1) {
            file->encoding = opened;
            return 0;
        }
    }
    return error_permanent(error,
                           "CSV can be in UTF-8, latin-1, iso-8859-N or cp125N, but not in %s; "
                           "convert it with iconv -t UTF-8",
                           name);
}

bool csv_decode(struct csv_file *file, faro_bytes *text)
{
    if (LIKELY(!file->encoding))
        return is_utf8(*text);
    size_t left = text->size, room = MOST_BYTES_IN_CHARACTER * left + 1;
    buffer_truncate(&file->converted, 0);
    char *from = (char *)text->data, *to = buffer_extend(&file->converted, room);
    if (!to || iconv(file->encoding, &from, &left, &to, &room) == SIZE_MAX ||
        iconv(file->encoding, NULL, NULL, &to, &room) == SIZE_MAX)
        return false;
    *text = bytes_of(file->converted.data, (size_t)(to - file->converted.data));
    return true;
}

/* ---- The file ---- */

int csv_file_open(struct csv_file *file, const struct table *table, const struct input_range *range,
                  struct error *error)
{
    const struct params *params = &table->params;
    *file = (struct csv_file){.null_texts = texts_of_parameter(params, PARAM_NULL_TEXTS),
                              .keeps_quoted_text = params_get(params, PARAM_QUOTED_NULLS) &&
                                                   !params_is_on(params, PARAM_QUOTED_NULLS)};
    if (open_encoding(file, params_get(params, SQL_ENCODING), error) ||
        check_top_is_text(range, params, error) ||
        table_reader_open(&file->reader, csv_format_of(table, range->path), range, params, error))
        return -1;
    file->reader.tells_keepable_rows = true;
    for (faro_bytes names = buffer_bytes(&file->reader.names), name; cut_field(&names, &name);) {
        if (!csv_decode(file, &name))
            return error_permanent(error,
                                   "%s: the header is not UTF-8. Name the encoding, as in "
                                   "%s-D %s=cp1252",
                                   range->path, option_or(table, "encoding = 'latin-1'").text,
                                   SQL_ENCODING);
        if (name_table_add(&file->names, name, error))
            return -1;
    }
    /* No cell is longer, so reading one cannot fail. */
    return buffer_extend(&file->unescaped, file->reader.options.row_limit + COPY_SLACK)
               ? 0
               : error_no_memory(error);
}

ptrdiff_t csv_find_column(const struct csv_file *file, const char *name)
{
    ptrdiff_t place = name_table_find(&file->names, faro_text(name));
    return place >= 0 ? place : find_name(buffer_bytes(&file->names.fields), faro_text(name));
}

void csv_file_close(struct csv_file *file)
{
    table_reader_close(&file->reader);
    json_decref(file->null_texts);
    if (file->encoding)
        iconv_close(file->encoding);
    name_table_free(&file->names);
    buffer_free(&file->unescaped);
    buffer_free(&file->converted);
}

/* ---- Cells ---- */

faro_bytes csv_unusual_text(struct csv_file *file, struct cell cell)
{
    faro_bytes text = bytes_of(cell.data, cell.size);
    char *room = file->unescaped.data;
    if (cell.has_escapes)
        text = bytes_of(room, (size_t)(copy_cell(room, cell) - room));
    bool is_null = !file->null_texts && !text.size;
    for (size_t i = 0; file->null_texts && i < json_array_size(file->null_texts); i++)
        is_null |=
            bytes_equal(text, faro_text(json_string_value(json_array_get(file->null_texts, i))));
    return is_null && !(file->keeps_quoted_text &&
                        is_quoted(&file->reader.row, cell, file->reader.dialect))
               ? (faro_bytes){0}
               : text;
}

bool csv_is_missing(const struct csv_file *file, faro_bytes text)
{
    const struct table_options *options = &file->reader.options;
    double number;
    return bytes_equal(text, options->missing) ||
           (!isnan(options->missing_number) &&
            parse_decimal(text, options->point == ',' ? ',' : '.', &number) &&
            number == options->missing_number);
}
