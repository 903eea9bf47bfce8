#include "sql/tables/directories.h"

#include "base/ascii.h"
#include "base/escape.h"
#include "commit/commit.h"
#include "duckdb/quoting.h"
#include "sql/tables/options.h"

#include <limits.h>
#include <strings.h>

#define MOST_SHOWN 30

static const char *typed_part(const struct table *table, const char *path)
{
    return starts_with(path, table->base) ? path + strlen(table->base) : path;
}

/* Cuts directories off the front of a path, up to and with the next NAME=VALUE. */
static bool next_directory(const char **rest, faro_bytes *name, faro_bytes *value)
{
    for (const char *slash; (slash = strchr(*rest, '/'));) {
        const char *start = *rest, *equals = memchr(start, '=', (size_t)(slash - start));
        *rest = slash + 1;
        if (equals && equals > start) {
            *name = bytes_of(start, (size_t)(equals - start));
            *value = bytes_of(equals + 1, (size_t)(slash - equals - 1));
            return true;
        }
    }
    return false;
}

/* Undoes escapes such as %2F. */
static void unescape(faro_bytes text, struct buffer *to)
{
    struct buffer bytes = {0};
    for (size_t i = 0; i < text.size; i++) {
        int escaped = text.data[i] == '%' ? hex_byte(bytes_after(text, i + 1)) : -1;
        buffer_append(&bytes, escaped > 0 ? &(char){(char)escaped} : text.data + i, 1);
        i += escaped > 0 ? 2 : 0;
    }
    buffer_truncate(to, 0);
    append_as_utf8(to, buffer_bytes(&bytes));
    to->failed |= bytes.failed;
    buffer_free(&bytes);
}

/* As a text, or NULL. Of several directories of that name, the innermost counts. */
static void append_value(const char *path, const char *column, struct buffer *to)
{
    struct buffer text = {0};
    faro_bytes found = faro_text(NULL_IN_PATH);
    for (faro_bytes name, value; next_directory(&path, &name, &value);) {
        unescape(name, &text);
        found = strcasecmp(buffer_text(&text), column) ? found : value;
    }
    unescape(found, &text);
    if (bytes_equal(found, faro_text(NULL_IN_PATH)) || bytes_equal(found, faro_text("NULL")))
        buffer_printf(to, "NULL");
    else
        append_sql_text(to, buffer_text(&text));
    to->failed |= text.failed;
    buffer_free(&text);
}

void append_value_in_path(const struct table *table, size_t column, const char *path,
                          struct buffer *to)
{
    const struct typed_column *wanted = &table->columns.list.items[column];
    struct buffer text = {0};
    buffer_printf(to, "CAST(");
    if (table->has_filename && column + 1 == table->columns.list.count) {
        append_as_utf8(&text, faro_text(typed_part(table, path)));
        append_sql_text(to, buffer_text(&text));
    } else {
        append_value(path, wanted->name, to);
    }
    buffer_printf(to, " AS %s)", wanted->type);
    to->failed |= text.failed;
    buffer_free(&text);
}

int check_directory_length(faro_bytes directory, struct error *error)
{
    if (directory.size <= NAME_MAX)
        return 0;
    faro_bytes longest = FARO_EMPTY;
    for (faro_bytes rest = directory; rest.size;) {
        const char *slash = memchr(rest.data, '/', rest.size);
        faro_bytes step = bytes_of(rest.data, slash ? (size_t)(slash - rest.data) : rest.size);
        longest = step.size > longest.size ? step : longest;
        rest = bytes_after(rest, step.size + (slash != NULL));
    }
    bool is_one = longest.size > NAME_MAX;
    if (!is_one && directory.size <= MAX_OUTPUT_NAME / 2)
        return 0;
    struct buffer step = {0}, value = {0};
    unescape(longest, &step);
    const char *name = buffer_text(&step);
    size_t name_size = strcspn(name, "=");
    append_quoted(&value, faro_text(name + name_size + (name[name_size] != 0)), MOST_SHOWN);
    error_permanent(
        error,
        "the value of '%.*s' is too long for a directory's name: with %s, %s %zu bytes, and the "
        "most "
        "is %d. Each byte other than A-Z, a-z, 0-9 and -._~ takes three there. Partition by "
        "something shorter, such as a hash or a start of the value",
        (int)name_size, name, buffer_text(&value),
        is_one ? "the name has" : "the nested names have", is_one ? longest.size : directory.size,
        is_one ? NAME_MAX : MAX_OUTPUT_NAME / 2);
    buffer_free(&step);
    buffer_free(&value);
    return -1;
}

/* ---- Finding the columns ---- */

/* In byte order, as DuckDB has them. */
static bool list_directory_names(const char *path, struct vfs_names *names)
{
    struct buffer text = {0};
    bool fits = true;
    for (faro_bytes name, value; fits && next_directory(&path, &name, &value);) {
        unescape(name, &text);
        fits = !text.failed && vfs_names_add(names, text.data);
    }
    buffer_free(&text);
    vfs_names_sort(names);
    return fits;
}

static int check_same_names(const struct table *table, const char *path,
                            const struct vfs_names *first, struct error *error)
{
    struct vfs_names names = {0};
    int status = list_directory_names(typed_part(table, path), &names) ? 0 : error_no_memory(error);
    bool is_same = names.list.count == first->list.count;
    for (size_t i = 0; is_same && i < names.list.count; i++)
        is_same = !strcasecmp(names.list.items[i], first->list.items[i]);
    vfs_names_free(&names);
    return status || is_same
               ? status
               : error_permanent(error,
                                 "directories named NAME=VALUE are columns, but %s and %s differ "
                                 "in their names; %s",
                                 table->files.files.items->path, path,
                                 is_only_input(table)
                                     ? "choose the files of one kind by a pattern"
                                     : "hive_partitioning = false, as an option of read_parquet "
                                       "and the like, leaves such columns out");
}

/* A table of what the files have in the column, as t(v). */
static void append_values(const struct table *table, const char *name, struct buffer *sql)
{
    buffer_printf(sql, "unnest([NULL::VARCHAR");
    const char *last = "";
    for (size_t i = 0; i < table->files.files.count; i++) {
        const char *path = table->files.files.items[i].path;
        size_t directory = (size_t)(strrchr(path, '/') - path) + 1;
        if (strncmp(path, last, directory) != 0 || strchr(last + directory, '/')) {
            buffer_printf(sql, ",");
            append_value(path, name, sql);
        }
        last = path;
    }
    buffer_printf(sql, "]) t(v)");
}

/* A type counts only if every value reads back as it is spelled, so 007 stays text. */
static int add_column(struct table *table, const char *name, struct duck *duck, struct error *error)
{
    struct buffer sql = {0};
    struct text_rows type = {0};
    buffer_printf(&sql, "SELECT CASE WHEN count(v) = 0 THEN 'VARCHAR'");
    static const char *const types[] = {"BIGINT", "DATE", "TIMESTAMP"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        buffer_printf(&sql,
                      " WHEN bool_and(TRY_CAST(v AS %s)::VARCHAR IS NOT DISTINCT FROM v) THEN '%s'",
                      types[i], types[i]);
    buffer_printf(&sql, " ELSE 'VARCHAR' END FROM ");
    append_values(table, name, &sql);
    bool failed = (sql.failed && error_no_memory(error)) ||
                  duck_ask(duck, sql.data, &type, error) ||
                  column_list_add(&table->columns, name, text_cell(&type, 0, 0), error);
    text_rows_free(&type);
    buffer_free(&sql);
    return failed ? -1 : 0;
}

/* A cast to an integer would round. */
static int add_given_column(struct table *table, const char *name, const char *type,
                            struct duck *duck, struct error *error)
{
    struct buffer sql = {0};
    struct text_rows misfit = {0};
    buffer_printf(&sql, "SELECT v FROM ");
    append_values(table, name, &sql);
    buffer_printf(&sql,
                  " WHERE v NOT NULL AND (TRY_CAST(v AS %s) ISNULL OR TRY_CAST(v AS DOUBLE) <> "
                  "TRY_CAST(TRY_CAST(v AS %s)::VARCHAR AS DOUBLE)) LIMIT 1",
                  type, type);
    bool failed =
        (sql.failed && error_no_memory(error)) || duck_ask(duck, sql.data, &misfit, error) ||
        (misfit.count && error_permanent(error, "the directory %s=%s does not fit the type %s",
                                         name, text_cell(&misfit, 0, 0), type)) ||
        column_list_add(&table->columns, name, type, error);
    text_rows_free(&misfit);
    buffer_free(&sql);
    return failed ? -1 : 0;
}

int add_directory_columns(struct table *table, struct duck *duck, struct error *error)
{
    struct vfs_names names = {0};
    int status = list_directory_names(typed_part(table, table->files.files.items->path), &names)
                     ? 0
                     : error_no_memory(error);
    for (size_t i = 1; !status && i < table->files.files.count; i++)
        status = check_same_names(table, table->files.files.items[i].path, &names, error);
    struct column_list given = {0};
    if (!status && names.list.count)
        status = read_given_types(&table->params, PARAM_DIRECTORY_TYPES, duck, &given, error);
    for (size_t i = 0; !status && i < names.list.count; i++) {
        const char *name = names.list.items[i];
        ptrdiff_t place = column_list_find(&given, name);
        if (column_list_find(&table->columns, name) < 0)
            status = place < 0
                         ? add_column(table, name, duck, error)
                         : add_given_column(table, name, given.list.items[place].type, duck, error);
    }
    if (!status)
        status = check_typed_names(table, PARAM_DIRECTORY_TYPES, "hive_types", error);
    column_list_free(&given);
    vfs_names_free(&names);
    return status;
}
