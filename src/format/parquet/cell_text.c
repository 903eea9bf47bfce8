#include "format/parquet/cell_text.h"

#include "base/escape.h"
#include "base/numbers/digits.h"
#include "base/numbers/number.h"
#include "duckdb/quoting.h"
#include "duckdb/type_text.h"
#include "format/jsonl/sql_value.h"
#include "format/jsonl/syntax.h"

/* ---- To text ---- */

const char *table_type_of(const char *type)
{
    return !strcmp(type, "VARIANT") ? "JSON" : !strcmp(type, "\"NULL\"") ? "INTEGER" : type;
}

/* On their way back from JSON, DuckDB would change these, or refuse them. */
static void append_type_for_json(struct buffer *to, const char *type)
{
    static const struct type_change changes[] = {{"DECIMAL", "VARCHAR"}, {"BLOB", "VARCHAR"},
                                                 {"JSON", "VARCHAR"},    {"BIT", "VARCHAR"},
                                                 {"BIGNUM", "VARCHAR"},  {"VARIANT", "JSON"}};
    append_changed_type(to, type, changes, COUNT_OF(changes));
}

void append_as_text(struct buffer *to, const char *value, const char *type)
{
    struct buffer changed = {0}, cast = {0};
    append_type_for_json(&changed, type);
    buffer_printf(&cast, "CAST(%s AS %s)", value, buffer_text(&changed));
    to->failed |= changed.failed || cast.failed;
    struct cell_type holds = cell_type_of(type);
    /* It would print these as .50. */
    if (holds.kind == CELL_DECIMAL && holds.digits == holds.scale)
        buffer_printf(to, "replace(%s::VARCHAR, '.', '0.')", value);
    else if (!strcmp(type, "BLOB"))
        append_blob_as_text(to, value);
    else if (holds.kind != CELL_NESTED && strcmp(type, "VARIANT") != 0)
        buffer_printf(to, "%s::VARCHAR", value);
    else if (!changed.failed)
        append_as_json(to, strcmp(changed.data, type) ? buffer_text(&cast) : value, changed.data);
    buffer_free(&changed);
    buffer_free(&cast);
}

/* ---- From text, in DuckDB ---- */

void append_cast_of_json(struct buffer *to, const char *cast, const char *text, const char *type)
{
    buffer_printf(to, "%s(%s(%s(%s AS JSON) AS ", cast, cast, cast, text);
    append_type_for_json(to, type);
    buffer_printf(to, ") AS %s)", type);
}

static bool is_cast_by_duckdb(const struct output_column *column)
{
    return column->holds.kind >= CELL_FLOAT &&
           !(column->is_declared && !strcmp(column->type, "BLOB"));
}

const char *batch_type_of(const struct output_column *column)
{
    return is_cast_by_duckdb(column) ? "VARCHAR" : column->type;
}

/* The usual ways to write what DuckDB prints as 2026-01-02 03:04:00.5. */
static void append_timestamp_spellings(struct buffer *to, const char *text, const char *value)
{
    buffer_printf(to,
                  " OR regexp_replace(rtrim(replace(%s, 'T', ' '), 'Z'), "
                  "'(\\.\\d*[1-9])0+$|\\.0+$', '\\1') IN (%s, regexp_replace(%s, ':00$', ''), "
                  "replace(%s, ' 00:00:00', ''))",
                  value, text, text, text);
}

/* Its casts round and cut without a word, so the result must print as the cell does. */
void append_from_batch_type(struct buffer *to, const char *value,
                            const struct output_columns *columns, size_t number)
{
    const struct output_column *column = &columns->list.items[number];
    if (!is_cast_by_duckdb(column)) {
        buffer_printf(to, "%s", value);
        return;
    }
    struct buffer cast = {0}, text = {0}, words = {0};
    if (column->holds.kind == CELL_NESTED) {
        append_cast_of_json(&cast, "TRY_CAST", value, column->type);
    } else {
        buffer_printf(&cast, "TRY_CAST(%s AS %s)", value, column->type);
    }
    append_as_text(&text, buffer_text(&cast), column->type);
    buffer_printf(to, "CASE WHEN %s IS NULL OR %s = %s", value, buffer_text(&text), value);
    if (starts_with(column->type, "TIMESTAMP"))
        append_timestamp_spellings(to, buffer_text(&text), value);
    if (!strcmp(column->type, "BLOB"))
        buffer_printf(to, " OR %s::VARCHAR = %s", buffer_text(&cast), value);
    if (column->holds.kind == CELL_FLOAT)
        buffer_printf(to, " OR TRY_CAST(%s AS DOUBLE) = TRY_CAST(%s AS DOUBLE)", buffer_text(&text),
                      value);
    buffer_printf(to, " THEN %s ELSE error('the output''s column ''' || ", buffer_text(&cast));
    append_sql_text(to, name_table_get(&columns->names, number).data);
    buffer_printf(to, " || ''' has \"' || left(%s, 60) || '\"' || ", value);
    struct buffer explanation = {0};
    output_columns_explain(columns, number, &explanation);
    append_as_utf8(&words, buffer_bytes(&explanation));
    append_sql_text(to, buffer_text(&words));
    buffer_printf(to, ") END");
    to->failed |= cast.failed || text.failed;
    buffer_free(&cast);
    buffer_free(&text);
    buffer_free(&words);
    buffer_free(&explanation);
}

/* ---- From text, here ---- */

static uint128 power_of_ten(unsigned exponent)
{
    uint128 power = 1;
    while (exponent--)
        power *= 10;
    return power;
}

static bool add_exact(struct column_builder *to, struct cell_type type, faro_bytes text)
{
    uint128 size;
    if (!is_json_number(text) || scale_digits(text, '.', type.scale, &size) != SCALED)
        return false;
    bool is_negative = *text.data == '-' && size;
    column_add_fixed(to, &(uint128){is_negative ? -size : size}, type.size);
    if (type.kind == CELL_DECIMAL)
        return size < power_of_ten(type.digits);
    return !(is_negative && type.is_unsigned) &&
           size - is_negative < (uint128)1 << (8 * type.size - !type.is_unsigned);
}

static bool is_rounded_integer(faro_bytes text, double number)
{
    faro_exact exact = {.rounded = number};
    return is_wide(number) && !memchr(text.data, '.', text.size) &&
           (!find_rest(text, '.', &exact) || (exact.is_written_out && exact.rest != 0));
}

/* Some programs print a double with 17 digits of which the last is not the nearest, so those pass,
 * unless they look like money. */
static bool loses_digits(faro_bytes text, double number)
{
    if (text.size <= DBL_DIG && isnormal(number))
        return false;
    const char *point = memchr(text.data, '.', text.size);
    bool has_cents = point && text.data + text.size - point <= (ptrdiff_t)strlen(".00");
    if (!has_cents && isnormal(number) && digits_of(text, '.').count <= DBL_DECIMAL_DIG)
        return false;
    return !double_keeps_digits(text, '.', number);
}

static bool add_double(struct column_builder *to, const struct output_column *column)
{
    faro_bytes text = column->cell;
    double number;
    if (is_json_number(text)) {
        if (!parse_decimal(text, '.', &number) ||
            (!column->is_declared &&
             (is_rounded_integer(text, number) || loses_digits(text, number))))
            return false;
        number = copysign(number, *text.data == '-' ? -1 : 1);
    } else if (!parse_non_finite(text, &number)) {
        return false;
    }
    column_add_fixed(to, &number, sizeof number);
    return true;
}

bool casts_to_negative_zero(const struct output_column *column)
{
    faro_bytes cell = column->cell;
    double number;
    if (column->holds.kind == CELL_FLOAT)
        return cell.size && *cell.data == '-' && parse_decimal(cell, '.', &number) && number == 0;
    static const char *const ways[] = {"-0.0,", "-0.0]", "-0.0}"};
    for (size_t i = 0; column->holds.kind == CELL_NESTED && cell.size && i < COUNT_OF(ways); i++)
        if (memmem(cell.data, cell.size, ways[i], strlen(ways[i])))
            return true;
    return false;
}

bool add_cell_to_batch(struct column_builder *to, const struct output_column *column)
{
    faro_bytes cell = column->cell;
    enum cell_kind kind = column->holds.kind;
    if (!cell.data) {
        column_add_null(to);
        return true;
    }
    if (kind == CELL_INTEGER || kind == CELL_DECIMAL)
        return add_exact(to, column->holds, cell);
    if (kind == CELL_DOUBLE)
        return add_double(to, column);
    if (kind == CELL_BOOLEAN) {
        column_add_fixed(to, &(bool){bytes_spell(cell, "true")}, sizeof(bool));
        return bytes_spell(cell, "true") || bytes_spell(cell, "false");
    }
    column_add_string(to, cell);
    return is_utf8(cell) || (kind == CELL_OTHER && !is_cast_by_duckdb(column));
}
