#include "sql/catalogue/insertion.h"

#include "base/units.h"
#include "duckdb/quoting.h"
#include "sql/catalogue/cursor.h"

/* Passes a row's opening bracket, or a comma in it. */
static bool has_next_value(struct cursor *cursor, size_t taken)
{
    return cursor_accept(cursor, taken ? "," : "(") && !token_is(cursor->token, ")");
}

bool inserts_plain_values(const struct statement *insert)
{
    struct cursor cursor = cursor_at(insert->query);
    if (!cursor_accept(&cursor, "values"))
        return false;
    do {
        for (size_t taken = 0; has_next_value(&cursor, taken); taken++)
            cursor_take_item(&cursor);
    } while (cursor_accept(&cursor, ")") && cursor_accept(&cursor, ","));
    return cursor_has_ended(&cursor);
}

static int refuse_count(const struct statement *insert, size_t wanted, size_t count,
                        const char *giver, struct error *error)
{
    return error_permanent(error, "%s has %zu value%s for %zu column%s of '%s'", giver, count,
                           plural(count), wanted, plural(wanted), insert->name.data);
}

/* Each is cast by itself, as in DuckDB: a column's values need have no type in common. */
static int append_values(const struct statement *insert, const struct column_list *targets,
                         struct buffer *to, struct error *error)
{
    struct cursor cursor = cursor_at(insert->query);
    size_t row = 0;
    cursor_advance(&cursor);
    do {
        size_t taken = 0;
        buffer_printf(to, "%s", row++ ? "), (" : "VALUES (");
        for (; has_next_value(&cursor, taken); taken++) {
            faro_bytes value =
                cursor_accept(&cursor, "default") ? faro_text("NULL") : cursor_take_item(&cursor);
            if (taken < targets->list.count)
                buffer_printf(to, "%sCAST(%.*s AS %s)", taken ? ", " : "", (int)value.size,
                              value.data, targets->list.items[taken].type);
        }
        if (taken != targets->list.count || !cursor_accept(&cursor, ")")) {
            refuse_count(insert, targets->list.count, taken, "it", error);
            return error_prefix(error, "row %zu of VALUES", row);
        }
    } while (cursor_accept(&cursor, ",") && !cursor_has_ended(&cursor));
    buffer_printf(to, ")");
    return 0;
}

/* The table's columns that get values, in the order of those. */
static int find_targets(const struct statement *insert, const struct column_list *table,
                        const struct column_list *given, struct column_list *targets,
                        struct error *error)
{
    const struct column_list *named = insert->is_by_name           ? given
                                      : insert->columns.list.count ? &insert->columns
                                                                   : table;
    for (size_t i = 0; i < named->list.count; i++) {
        ptrdiff_t place = column_list_find(table, named->list.items[i].name);
        if (place < 0)
            return error_permanent(error, "the table '%s' has no column '%s'", insert->name.data,
                                   named->list.items[i].name);
        if (column_list_add(targets, table->list.items[place].name, table->list.items[place].type,
                            error))
            return -1;
    }
    return 0;
}

int append_insertion(const struct statement *insert, const struct column_list *table,
                     const struct column_list *given, struct buffer *to, struct error *error)
{
    struct column_list targets = {0};
    int status = find_targets(insert, table, given, &targets, error);
    for (size_t i = 0; i < table->list.count; i++) {
        const struct typed_column *column = &table->list.items[i];
        buffer_printf(to, "%sCAST(", i ? ", " : "SELECT ");
        if (column_list_find(&targets, column->name) < 0)
            buffer_printf(to, "NULL");
        else
            append_sql_name(to, column->name);
        buffer_printf(to, " AS %s) AS ", column->type);
        append_sql_name(to, column->name);
    }
    buffer_printf(to, " FROM (");
    if (!status && inserts_plain_values(insert))
        status = append_values(insert, &targets, to, error);
    else if (!status && given->list.count != targets.list.count)
        status = refuse_count(insert, targets.list.count, given->list.count, "the query", error);
    else
        buffer_append(to, insert->query.data, insert->query.size);
    for (size_t i = 0; i < targets.list.count; i++) {
        buffer_printf(to, "%s", i ? ", " : ") AS inserted(");
        append_sql_name(to, targets.list.items[i].name);
    }
    buffer_printf(to, ")");
    column_list_free(&targets);
    return !status && to->failed ? error_no_memory(error) : status;
}
