#include "duckdb/library.h"

#include "base/buffer.h"
#include "config.h"

#include <dlfcn.h>
#include <unistd.h>

#define LIBRARY_NAME "libduckdb.so"

struct duckdb_library duckdb;

#define ENTRY(result, name, parameters) {"duckdb_" #name, &duckdb.name},

static const struct entry {
    const char *symbol;
    void *field;
} functions[] = {DUCKDB_FUNCTIONS(ENTRY)};

/* conda's build needs conda's C++ library, and the process may have the system's older one already.
 * In a namespace of its own, DuckDB gets the one that it came with. */
static void *open_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return library ? library : dlmopen(LM_ID_NEWLM, path, RTLD_NOW | RTLD_LOCAL);
}

static void *find_library(struct error *error)
{
    const char *named = getenv(DUCKDB_VARIABLE);
    bool is_named = named && *named;
    const char *path = is_named                             ? named
                       : !access(FARO_DUCKDB_LIBRARY, F_OK) ? FARO_DUCKDB_LIBRARY
                                                            : LIBRARY_NAME;
    void *library = open_library(path);
    if (!library)
        error_permanent(error,
                        "SQL and Parquet need DuckDB's library, 1.5 or later, and %s does not "
                        "load: %s\n"
                        "Get it with 'apt-get install libduckdb-dev' or 'conda install -c "
                        "conda-forge libduckdb', and if need be name its file in " DUCKDB_VARIABLE,
                        is_named ? "the one that " DUCKDB_VARIABLE " names" : "it", dlerror());
    return library;
}

int duck_load_library(struct error *error)
{
    static bool is_loaded;
    if (is_loaded)
        return 0;
    void *library = find_library(error);
    if (!library)
        return -1;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *function = dlsym(library, functions[i].symbol);
        if (!function)
            return error_permanent(error,
                                   "SQL and Parquet need DuckDB 1.5 or later, and this one is not: "
                                   "%s\nName another libduckdb in " DUCKDB_VARIABLE,
                                   dlerror());
        memcpy(functions[i].field, (const void *)&function, sizeof function);
    }
    is_loaded = true;
    return 0;
}
