#include "sql/tables/text/cells.h"

#include "base/escape.h"
#include "base/json_text.h"

#include <math.h>
#include <strings.h>

#define MOST_BYTES_IN_CHARACTER 4

/* ---- Encodings ---- */

bool spell_encoding(json_t *value, struct buffer *to)
{
    return spell_text(value, to) && strcasecmp(buffer_text(to), "utf-16") != 0;
}

/* In others, a byte of a character may look like a separator. */
static int open_encoding(struct cell_style *style, const char *name, struct error *error)
{
    static const char *const families[] = {"latin", "iso-8859-", "cp125", "windows-125"};
    if (!name || !strcasecmp(name, "utf-8") || !strcasecmp(name, "utf8"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (strncasecmp(name, families[i], strlen(families[i])) != 0)
            continue;
        iconv_t opened = iconv_open("UTF-8", strcasecmp(name, "latin-1") ? name : "latin1");
        if ((intptr_t)opened != -1) {
            style->encoding = opened;
            return 0;
        }
    }
    return error_permanent(error,
                           "CSV can be in UTF-8, latin-1, iso-8859-N or cp125N, but not in %s; "
                           "convert it with iconv -t UTF-8",
                           name);
}

bool decode_cell(struct cell_style *style, faro_bytes *text)
{
    if (LIKELY(!style->encoding))
        return is_utf8(*text);
    size_t left = text->size, room = MOST_BYTES_IN_CHARACTER * left + 1;
    buffer_truncate(&style->converted, 0);
    char *from = (char *)text->data, *to = buffer_extend(&style->converted, room);
    if (!to || iconv(style->encoding, &from, &left, &to, &room) == SIZE_MAX ||
        iconv(style->encoding, NULL, NULL, &to, &room) == SIZE_MAX)
        return false;
    *text = bytes_of(style->converted.data, (size_t)(to - style->converted.data));
    return true;
}

/* ---- The style ---- */

int cell_style_open(struct cell_style *style, const struct params *params,
                    const struct table_options *options, struct error *error)
{
    *style = (struct cell_style){options, .null_texts = params_get_json(params, PARAM_NULL_TEXTS)};
    return open_encoding(style, params_get(params, SQL_ENCODING), error);
}

void cell_style_close(struct cell_style *style)
{
    json_decref(style->null_texts);
    if (style->encoding)
        iconv_close(style->encoding);
    buffer_free(&style->converted);
    respelling_free(&style->room);
}

bool is_null_text(const struct cell_style *style, faro_bytes text)
{
    for (size_t i = 0; i < json_array_size(style->null_texts); i++)
        if (bytes_equal(text, faro_text(json_string_value(json_array_get(style->null_texts, i)))))
            return true;
    return false;
}

bool is_missing_value(const struct cell_style *style, faro_bytes text)
{
    const struct table_options *options = style->options;
    double number;
    return bytes_equal(text, options->missing) ||
           (!isnan(options->missing_number) &&
            parse_decimal(text, options->point == ',' ? ',' : '.', &number) &&
            number == options->missing_number);
}

/* ---- Types ---- */

bool sample_cell(struct cell_sample *sample, const struct cell_style *style, faro_bytes text,
                 const struct notation *notation)
{
    bool is_missing = is_missing_value(style, text);
    sample->has_missing |= is_missing;
    if (is_missing || !may_be(sample->guess, ~0U) || is_usual_null_text(text))
        return false;
    guess_from(&sample->guess, text, MAY_BE_BOOLEAN | ALL_NUMBERS | ALL_DATETIMES, notation);
    return true;
}

int add_sampled_column(struct table *table, const char *name, const char *key,
                       const struct cell_sample *sample, const struct column_list *given,
                       struct error *error)
{
    struct text_column column = {name, key, .notation = {.order = guessed_order(sample->guess)}};
    struct short_text guessed = guessed_type(sample->guess);
    const char *type = params_is_on(&table->params, SQL_ALL_VARCHAR) ? "VARCHAR"
                       : sample->has_missing && !sample->guess.seen  ? "DOUBLE"
                                                                     : guessed.text;
    ptrdiff_t place = column_list_find(given, name);
    column.notation.strictness = place < 0 ? AS_INFERRED : AS_DECLARED;
    column.is_valueless =
        place < 0 && !sample->guess.seen && !params_is_on(&table->params, SQL_ALL_VARCHAR);
    column.notation.doubts_points =
        sample->may_group_thousands && may_be(sample->guess, MAY_BE_NUMBER_WITH_COMMA);
    return add_text_column(table, column, place < 0 ? type : given->list.items[place].type, error);
}

/* ---- Values ---- */

struct cell_reading cell_reading_of(const struct table *table, const struct typed_column *column)
{
    struct cell_reading cell = {.column = text_column_named(table, column->name),
                                .type_name = column->type};
    cell.type = value_type_named(faro_text(column->type), &cell.column.notation);
    return cell;
}

enum misfit read_cell_as_written(struct cell_style *style, struct cell_reading *cell,
                                 faro_bytes text, struct column_builder *column)
{
    struct writing *writing = &cell->column.writing;
    faro_bytes trimmed = text.data ? trim_spaces(text) : FARO_EMPTY;
    if ((has_empty_value(*writing) ? !text.data : !trimmed.size) ||
        (UNLIKELY(style->options->missing.size) && trimmed.size &&
         (writing->form != WRITTEN_TEXT || writing->depth) && is_missing_value(style, trimmed))) {
        if (column)
            column_add_null(column);
        return FITS;
    }
    enum misfit misfit = decode_cell(style, &text)
                             ? respell_cell(&text, writing, &cell->column.notation, &style->room)
                             : NOT_UTF8;
    if (column && !misfit)
        column_add_string(column, text);
    return misfit;
}
