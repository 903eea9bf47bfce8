#include "sql/tables/csv/file.h"

#include "codec/codec.h"
#include "graph/job_spec.h"
#include "sql/tables/text/sample.h"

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

/* ---- The file ---- */

int csv_file_open(struct csv_file *file, const struct table *table, const struct input_range *range,
                  struct error *error)
{
    const struct params *params = &table->params;
    *file = (struct csv_file){.keeps_quoted_text = params_get(params, PARAM_QUOTED_NULLS) &&
                                                   !params_is_on(params, PARAM_QUOTED_NULLS)};
    if (cell_style_open(&file->style, params, &file->reader.options, error) ||
        check_top_is_text(range, params, error) ||
        table_reader_open(&file->reader, csv_format_of(table, range->path), range, params, error))
        return -1;
    file->reader.tells_keepable_rows = true;
    for (faro_bytes names = buffer_bytes(&file->reader.names), name; cut_field(&names, &name);) {
        if (!decode_cell(&file->style, &name))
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
    cell_style_close(&file->style);
    name_table_free(&file->names);
    buffer_free(&file->unescaped);
}

/* ---- Cells ---- */

faro_bytes csv_unusual_text(struct csv_file *file, struct cell cell)
{
    faro_bytes text = bytes_of(cell.data, cell.size);
    char *room = file->unescaped.data;
    if (cell.has_escapes)
        text = bytes_of(room, (size_t)(copy_cell(room, cell) - room));
    bool is_null = file->style.null_texts ? is_null_text(&file->style, text) : !text.size;
    return is_null && !(file->keeps_quoted_text &&
                        is_quoted(&file->reader.row, cell, file->reader.dialect))
               ? (faro_bytes){0}
               : text;
}
