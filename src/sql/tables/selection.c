#include "sql/tables/selection.h"

#include "base/escape.h"
#include "duckdb/quoting.h"
#include "format/parquet/stored_types.h"
#include "sql/job.h"

int spell_types(const struct column_list *given, struct duck *duck, struct column_list *spelled,
                struct error *error)
{
    if (!given->list.count)
        return 0;
    struct buffer sql = {0};
    column_list_append_nulls(given, &sql);
    int status =
        sql.failed ? error_no_memory(error) : duck_describe(duck, sql.data, spelled, error);
    buffer_free(&sql);
    return status;
}

/* A UNION falls back on VARCHAR, where coalesce refuses. */
static int widen_type(struct typed_column *column, const char *other, bool unites,
                      struct duck *duck, struct error *error)
{
    struct buffer sql = {0};
    struct column_list common = {0};
    buffer_printf(&sql,
                  unites ? "SELECT CAST(NULL AS %s) UNION ALL SELECT CAST(NULL AS %s)"
                         : "SELECT coalesce(CAST(NULL AS %s), CAST(NULL AS %s))",
                  column->type, other);
    if (!sql.failed && !duck_describe(duck, sql.data, &common, &(struct error){0})) {
        char *narrow = column->type;
        column->type = common.list.items->type;
        common.list.items->type = narrow;
    }
    int status = sql.failed ? error_no_memory(error) : 0;
    column_list_free(&common);
    buffer_free(&sql);
    return status;
}

int widen_columns(struct column_list *columns, const struct column_list *others, bool unites,
                  struct duck *duck, struct error *error)
{
    int status = 0;
    for (size_t i = 0; !status && i < others->list.count; i++) {
        const struct typed_column *other = &others->list.items[i];
        ptrdiff_t place = column_list_find(columns, other->name);
        if (place < 0 && unites)
            status = column_list_add(columns, other->name, other->type, error);
        else if (place >= 0 && strcmp(columns->list.items[place].type, other->type) != 0)
            status = widen_type(&columns->list.items[place], other->type, unites, duck, error);
    }
    return status;
}

int refuse_other_columns(const struct table *table, const char *path, const char *column,
                         bool is_extra, struct error *error)
{
    return error_permanent(error,
                           "%s %s column '%.100s', which %s %s. To read such files together, with "
                           "NULL for what one lacks, say %s-D %s=true",
                           path, is_extra ? "has a" : "lacks the", column, table->first_file,
                           is_extra ? "lacks" : "has",
                           option_or(table, "union_by_name = true").text, SQL_UNION_BY_NAME);
}

/* Of a type that Parquet lacks, which only a catalogue's table has. It needs no check, and a union
 * could not be cast back for one. */
static bool is_stored_form(const char *type, const char *wanted)
{
    struct buffer stored = {0}, given = {0};
    append_stored_type(&stored, wanted, false);
    append_given_type(&given, wanted);
    bool is_so =
        !strcmp(buffer_text(&stored), type) || (!given.failed && strcmp(given.data, wanted) != 0);
    buffer_free(&stored);
    buffer_free(&given);
    return is_so;
}

static void append_plain_cast(const struct typed_column *wanted, struct buffer *to)
{
    buffer_printf(to, "CAST(");
    append_sql_name(to, wanted->name);
    buffer_printf(to, " AS %s) AS ", wanted->type);
}

/* A cast may round, or drop a struct's field. TRY_CAST alone would give NULL for only a part of a
 * nested value. DuckDB 1.5's TRY mixes up rows where it is for only some of a chunk's, as after an
 * OR. */
static void append_checked_cast(const struct typed_column *wanted, const char *type,
                                const char *path, enum casts casts, struct buffer *to)
{
    struct buffer name = {0}, message = {0};
    append_sql_name(&name, wanted->name);
    const char *column = buffer_text(&name);
    append_as_utf8(&message, faro_text(path));
    if (casts != CASTS_READ_TEXT) {
        buffer_printf(&message, ": column '%s' is %s there and %s in the table, which cannot hold ",
                      wanted->name, type, wanted->type);
        buffer_printf(to, "CASE WHEN TRY_CAST(TRY_CAST(%s AS %s) AS %s) IS NOT DISTINCT FROM %s",
                      column, wanted->type, type, column);
    } else {
        buffer_printf(&message, ": column '%s' is %s, which cannot hold ", wanted->name,
                      wanted->type);
        buffer_printf(to, "CASE WHEN (TRY(CAST(%s AS %s)) ISNULL) = (%s ISNULL)", column,
                      wanted->type, column);
    }
    buffer_printf(to, " THEN TRY_CAST(%s AS %s) ELSE error(", column, wanted->type);
    append_sql_text(to, buffer_text(&message));
    buffer_printf(to, " || %s::VARCHAR) END AS ", column);
    to->failed |= name.failed || message.failed;
    buffer_free(&name);
    buffer_free(&message);
}

void append_selection(const struct column_list *wanted, const struct column_list *in_file,
                      const char *path, enum casts casts, struct buffer *to)
{
    buffer_printf(to, "SELECT %s", wanted->list.count ? "" : "NULL");
    for (size_t i = 0; i < wanted->list.count; i++) {
        const struct typed_column *column = &wanted->list.items[i];
        ptrdiff_t place = column_list_find(in_file, column->name);
        const char *type = place < 0 ? column->type : in_file->list.items[place].type;
        bool differs = strcmp(type, column->type) != 0;
        buffer_printf(to, "%s", i ? ", " : "");
        if (place < 0)
            buffer_printf(to, "CAST(NULL AS %s) AS ", type);
        else if (differs && casts == CASTS_FROM_PARQUET && is_stored_form(type, column->type))
            append_plain_cast(column, to);
        else if (differs)
            append_checked_cast(column, type, path, casts, to);
        append_sql_name(to, column->name);
    }
}
