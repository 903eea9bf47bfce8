#include "database/sqlite/library.h"

#include "database/connection.h"

struct sqlite_library sqlite;

#define ENTRY(result, name, parameters) {"sqlite3_" #name, &sqlite.name},

int sqlite_load_library(struct error *error)
{
    static const struct library_function functions[] = {SQLITE_FUNCTIONS(ENTRY)};
    static struct library library = {
        "FARO_SQLITE", "libsqlite3.so.0",
        "SQLite needs its library on every host. Get it with 'apt-get install libsqlite3-0' or "
        "'conda install -c conda-forge libsqlite'",
        functions, .count = COUNT_OF(functions)};
    return library_load(&library, error);
}
