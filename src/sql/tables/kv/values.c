#include "sql/tables/kv/values.h"

#include "base/escape.h"
#include "duckdb/quoting.h"
#include "format/jsonl/sql_value.h"
#include "format/parquet/cell_text.h"
#include "sql/job.h"

const char *kept_type_of(const char *type)
{
    return !strcmp(type, "\"NULL\"") ? KV_OPEN_TYPE : table_type_of(type);
}

/* A moment has one text in any time zone, as it must for a key. */
void append_as_kept_text(struct buffer *to, const char *value, const char *type)
{
    if (!append_moment_as_text(to, value, faro_text(type)))
        append_as_text(to, value, type);
}

/* Of JSON, without the spaces, the quotes and the last zeros in which its writers differ, and
 * without moments, which a user may have put in any time zone. */
static void append_essence(struct buffer *to, const char *json, const char *type)
{
    buffer_printf(to,
                  "regexp_replace(replace(json(TRY_CAST(%s AS JSON))::VARCHAR, '\"', ''), "
                  "'(\\.\\d*[1-9])0+\\b|\\.0+\\b%s', '\\1', 'g')",
                  json,
                  strstr(type, "TIMESTAMP WITH TIME ZONE")
                      ? "|\\d+-\\d+-\\d+ (\\(BC\\) )?[\\d:.]+[+-][\\d:]+"
                      : "");
}

static void append_cast(struct buffer *to, struct keyed_column keyed, const char *cast,
                        const char *text, const char *type)
{
    if (keyed.is_json)
        append_cast_of_json(to, cast, text, type);
    else
        buffer_printf(to, "%s(%s AS %s)", cast, text, type);
}

/* DuckDB's casts round and cut without a word, so the value must print as the text that it came
 * from. An interval has many spellings, and a type that the user has given is cast as in CSV. */
static void append_test(struct buffer *to, struct keyed_column keyed, const char *type,
                        const char *text, const char *value)
{
    if (!keyed.has_kept_type || !strcmp(type, "INTERVAL")) {
        /* As in append_selection, and first for the same reason. */
        buffer_printf(to, "(TRY(");
        append_cast(to, keyed, "CAST", text, type);
        buffer_printf(to, ") ISNULL) = (%s ISNULL)", text);
        return;
    }
    struct buffer printed = {0};
    append_as_kept_text(&printed, value, type);
    buffer_printf(to, "%s ISNULL OR %s = %s", text, buffer_text(&printed), text);
    if (keyed.is_json) {
        buffer_printf(to, " OR ");
        append_essence(to, buffer_text(&printed), type);
        buffer_printf(to, " = ");
        append_essence(to, text, type);
    }
    to->failed |= printed.failed;
    buffer_free(&printed);
}

static void append_failure(struct buffer *to, const struct table *table,
                           const struct typed_column *column, const char *text, const char *place)
{
    struct buffer words = {0};
    buffer_printf(&words, ": column '%s' has \"", column->name);
    buffer_printf(to, "error(%s || ", place);
    append_sql_text(to, buffer_text(&words));
    buffer_printf(to, " || left(%s, 60) || ", text);
    buffer_truncate(&words, 0);
    buffer_printf(&words,
                  "\", which its type %.200s cannot hold as it is. To read it as text, say ",
                  column->type);
    append_type_advice(&words, table, column->name, "VARCHAR", false);
    struct buffer valid = {0};
    append_as_utf8(&valid, buffer_bytes(&words));
    append_sql_text(to, buffer_text(&valid));
    buffer_printf(to, ")");
    to->failed |= words.failed || valid.failed;
    buffer_free(&words);
    buffer_free(&valid);
}

void append_from_kept_text(struct buffer *to, const struct table *table,
                           const struct typed_column *column, const char *text, const char *place)
{
    struct keyed_column keyed = keyed_column_named(table, column->name);
    struct buffer value = {0};
    append_cast(&value, keyed, "TRY_CAST", text, column->type);
    buffer_printf(to, "CASE WHEN ");
    append_test(to, keyed, column->type, text, buffer_text(&value));
    buffer_printf(to, " THEN %s ELSE ", buffer_text(&value));
    append_failure(to, table, column, text, place);
    buffer_printf(to, " END");
    to->failed |= value.failed;
    buffer_free(&value);
}
