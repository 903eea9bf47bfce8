#include "sql/catalogue/introspection.h"

#include "sql/catalogue/cursor.h"
#include "sql/paths.h"
#include "sql/tables/table.h"
#include "sql/tokens.h"
#include "vfs/vfs.h"

#include <strings.h>

static bool drop_start(const char **name, const char *const *starts)
{
    for (; *starts; starts++) {
        if (!strncasecmp(*name, *starts, strlen(*starts))) {
            *name += strlen(*starts);
            return true;
        }
    }
    return false;
}

static bool is_list_of_tables(const char *name)
{
    static const char *const lists[] = {
        "duckdb_tables",       "duckdb_views",   "duckdb_columns",     "duckdb_constraints",
        "duckdb_dependencies", "duckdb_indexes", "pragma_table_info",  "pragma_show",
        "pragma_storage_info", "sqlite_master",  "sqlite_temp_master", "sqlite_schema",
        "sqlite_temp_schema",  "pg_tables",      "pg_views",           "pg_class",
        "pg_attribute",        "pg_attrdef",     "pg_constraint",      NULL};
    drop_start(&name, WORDS("system.", "memory.", "temp."));
    drop_start(&name, WORDS("main.", "pg_catalog."));
    return is_among(name, lists) || drop_start(&name, WORDS("information_schema."));
}

int refuse_introspection(faro_bytes query, const struct reference *reference, struct error *error)
{
    const char *name = reference->name;

    if (reference->kind == BY_SHOW)
        return error_permanent(error, "only a statement of its own lists the warehouse: SHOW "
                                      "TABLES, or SHOW ALL TABLES");
    if (reference->kind == BY_PATH || !is_list_of_tables(name) ||
        (reference->kind == BY_NAME &&
         (is_defined_as_cte(query, name) || is_name_of_table_file(name) || vfs_exists(name))))
        return 0;
    return error_permanent(error,
                           "%s is DuckDB's own, and knows nothing of the warehouse; SHOW TABLES "
                           "lists that, and DESCRIBE name a table's columns",
                           name);
}
