#include "sql/tables/text/columns.h"

#include "base/escape.h"
#include "base/json_text.h"
#include "duckdb/quoting.h"
#include "format/csv/table.h"
#include "format/text/scan.h"
#include "sql/tables/text/guess.h"

#include <strings.h>

#define MOST_SHOWN 60

struct notation notation_of_table(const struct table *table)
{
    return (struct notation){.date_format = params_get(&table->params, SQL_DATE_FORMAT),
                             .timestamp_format = params_get(&table->params, SQL_TIMESTAMP_FORMAT)};
}

int add_text_column(struct table *table, struct text_column column, const char *type,
                    struct error *error)
{
    struct buffer name = {0};
    buffer_printf(&name, "%s", column.name);
    for (size_t i = 1; !name.failed && column_list_find(&table->columns, name.data) >= 0; i++) {
        buffer_truncate(&name, 0);
        buffer_printf(&name, "%s_%zu", column.name, i);
    }
    json_t *written = params_get_json(&table->params, PARAM_WRITTEN_COLUMNS);
    json_t *writing = json_object_get(written, buffer_text(&name));
    json_t *details =
        json_pack("{ss si si sb si sO*}", "key", column.key, "strictness",
                  column.notation.strictness, "order", column.notation.order, "doubts",
                  column.notation.doubts_points, "sighting", column.sighting, "writing", writing);
    int status =
        json_object_set_new(table->details, name.failed ? NULL : name.data, details)
            ? error_no_memory(error)
            : column_list_add(&table->columns, name.data, writing ? "VARCHAR" : type, error);
    if (!status && column.is_valueless && !writing && !vfs_names_add(&table->valueless, name.data))
        status = error_no_memory(error);
    json_decref(written);
    buffer_free(&name);
    return status;
}

struct text_column text_column_named(const struct table *table, const char *name)
{
    json_t *details = json_object_get(table->details, name);
    struct text_column column = {name, text_field(details, "key"), notation_of_table(table),
                                 writing_from_json(json_object_get(details, "writing")),
                                 .sighting = (enum json_sighting)number_field(details, "sighting")};
    column.notation.strictness = number_field(details, "strictness");
    column.notation.order = (enum date_order)number_field(details, "order");
    column.notation.doubts_points = json_is_true(json_object_get(details, "doubts"));
    return column;
}

/* ---- Options ---- */

bool spell_skipping(json_t *value, struct buffer *to)
{
    struct buffer truth = {0};
    bool is_switch = spell_switch(value, &truth);
    buffer_printf(to, strcmp(buffer_text(&truth), "true") ? "fail" : "skip");
    buffer_free(&truth);
    return is_switch;
}

bool spell_compression(json_t *value, struct buffer *to)
{
    const char *name = json_string_value(value);
    if (name && strncasecmp(name, "auto", strlen("auto")) != 0)
        buffer_printf(to, "%s", strcasecmp(name, "uncompressed") ? name : "none");
    return name;
}

/* ---- Errors ---- */

static void append_fault(struct misread misread, bool is_csv, struct buffer *to)
{
    static const char *const faults[] = {[NOT_OF_TYPE] = "is no value of the type",
                                         [WOULD_CHANGE] = "would be changed by the type",
                                         [OUT_OF_RANGE] = "is out of the range of the type",
                                         [NEEDS_NULL_TEXT] = "is no value of the type",
                                         [NEEDS_MORE_DIGITS] = "would be rounded by the type"};
    buffer_printf(to, "column '%.100s%.200s' has ", misread.column->name, misread.place);
    /* JSON comes with its own quotes. */
    size_t shown = MIN(misread.text.size, MOST_SHOWN);
    if (is_csv)
        append_quoted(to, misread.text, MOST_SHOWN);
    else
        append_as_utf8(
            to, bytes_of(misread.text.data, MIN(shown, scanner.find_line_end(misread.text))));
    buffer_printf(to, "%s", !is_csv && shown < misread.text.size ? "..." : "");
    if (misread.misfit == NOT_UTF8)
        buffer_printf(to, ", which is not UTF-8");
    else if (misread.misfit == NEEDS_DECIMAL_MARK)
        buffer_printf(to, ", which needs a choice of decimal mark");
    else if (misread.misfit == NEEDS_DATE_FORMAT)
        buffer_printf(to, ", and the order of day, month and year in the column is not certain");
    else if (misread.misfit == NEEDS_SPELLING_OF_BYTES)
        buffer_printf(to, ", and it is not certain whether the column has hex digits, as psql "
                          "writes bytes, or escapes, as DuckDB does");
    else if (misread.misfit == NEEDS_SPELLING_OF_JSON)
        buffer_printf(to, ", and the sample did not show whether the column's strings are values "
                          "or hold JSON text");
    else
        buffer_printf(to, ", which %s %.*s", faults[misread.misfit],
                      (int)MIN(misread.type.size, 200), misread.type.data);
}

static void append_remedy(const struct table *table, struct misread misread, struct buffer *to)
{
    bool is_csv = has_plain_cells(table);
    bool is_inferred = misread.column->notation.strictness != AS_DECLARED &&
                       (!misread.column->writing.form || misread.column->writing.is_guessed);
    int shown = (int)MIN(misread.text.size, MOST_SHOWN);
    if (misread.misfit == NEEDS_DECIMAL_MARK)
        buffer_printf(to,
                      ". Say %s-D %s=, for a comma, or the same for a point; the other mark then "
                      "groups thousands",
                      option_or(table, "decimal_separator = ','").text, PARAM_TABLE_DECIMAL);
    else if (misread.misfit == NEEDS_DATE_FORMAT)
        buffer_printf(to, ". Give it, as in %s-D %s=%%m/%%d/%%Y",
                      option_or(table, "dateformat = '%%d/%%m/%%Y'").text, SQL_DATE_FORMAT);
    else if (misread.misfit == NOT_UTF8 && is_csv)
        buffer_printf(to, ". Name the encoding, as in %s-D %s=cp1252",
                      option_or(table, "encoding = 'latin-1'").text, SQL_ENCODING);
    else if (misread.misfit == NEEDS_NULL_TEXT)
        buffer_printf(to, ". If it stands for no value, say %s-D %s='%.*s'",
                      option_or(table, "nullstr = '%.*s'", shown, misread.text.data).text,
                      PARAM_TABLE_MISSING, shown, misread.text.data);
    else if (misread.misfit == NEEDS_SPELLING_OF_JSON ||
             (misread.misfit != NOT_UTF8 && is_inferred))
        buffer_printf(to,
                      ". The type comes from a sample; to infer it from all rows, say %s-D %s=-1",
                      option_or(table, "sample_size = -1").text, SQL_SAMPLE_SIZE);
}

static bool is_among_types(faro_bytes type, const char *const *starts)
{
    while (*starts && !starts_with(type.data, *starts))
        starts++;
    return *starts && type.data[type.size - 1] != ']';
}

/* One that takes the value, and is likely to take those that the column's type does. */
static struct short_text wider_type(struct misread misread)
{
    static const char *const exact[] = {"DECIMAL", "HUGEINT", "UHUGEINT", NULL};
    static const char *const small[] = {"TINYINT",   "SMALLINT", "INTEGER", "BIGINT", "UTINYINT",
                                        "USMALLINT", "UINTEGER", "UBIGINT", "FLOAT",  NULL};
    struct guess guess = {0};
    guess_from(&guess, misread.text, PLAIN_NUMBERS | MAY_BE_ISO_DATE, &misread.column->notation);
    struct short_text own = guessed_type(guess), decimal = guessed_decimal(guess);
    bool is_number = may_be(guess, PLAIN_NUMBERS), is_rounded = misread.misfit == NEEDS_MORE_DIGITS;
    if (misread.column->writing.form)
        return (struct short_text){"VARCHAR"};
    if (is_rounded || (is_number && is_among_types(misread.type, exact)))
        own = *decimal.text ? decimal : (struct short_text){"DOUBLE"};
    else if (is_number ? !is_among_types(misread.type, small)
                       : !starts_with(own.text, "TIMESTAMP") ||
                             !is_among_types(misread.type,
                                             (const char *const[]){"DATE", "TIMESTAMP", NULL}))
        return (struct short_text){"VARCHAR"};
    bool helps = is_rounded || (may_skip_misfit(misread.misfit) &&
                                !bytes_equal(misread.type, faro_text(own.text)));
    return helps ? own : (struct short_text){"VARCHAR"};
}

static void append_other_type(const struct table *table, struct misread misread, struct buffer *to)
{
    bool is_bytes = misread.misfit == NEEDS_SPELLING_OF_BYTES;
    bool is_json = misread.misfit == NEEDS_SPELLING_OF_JSON;
    struct short_text wider = wider_type(misread);
    const char *other = is_bytes ? "BLOB" : is_json || *misread.place ? "JSON" : wider.text;
    buffer_printf(to, ". %s, say ",
                  is_bytes  ? "For escapes"
                  : is_json ? "To keep them as values"
                            : "To give the column another type");
    append_type_advice(to, table, misread.column->name, other,
                       (is_bytes || is_json) && misread.column->writing.depth);
    if (misread.misfit == NEEDS_MORE_DIGITS)
        buffer_printf(to, ". A DOUBLE that you give takes the nearest value");
}

int explain_misread(const struct table *table, struct misread misread, struct error *error)
{
    struct buffer message = {0};
    if (misread.misfit == NO_ROOM)
        return error_no_memory(error);
    if (misread.column->writing.form)
        misread.type = faro_text(written_type_name(misread.column->writing));
    append_fault(misread, has_plain_cells(table), &message);
    append_remedy(table, misread, &message);
    if (misread.misfit != NOT_UTF8)
        append_other_type(table, misread, &message);
    if (may_skip_misfit(misread.misfit))
        buffer_printf(&message, ". To skip and count such rows, say -D %s=skip", PARAM_TABLE_BAD);
    error_permanent(error, "%s", buffer_text(&message));
    buffer_free(&message);
    return -1;
}
