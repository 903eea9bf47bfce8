#include "duckdb/library.h"

#include "base/buffer.h"
#include "base/system/library_function.h"
#include "config.h"
#include "duckdb/namespace.h"
#include "duckdb/version.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY_NAME "libduckdb.so"

struct duckdb_library duckdb;

#define ENTRY(result, name, parameters) {"duckdb_" #name, &duckdb.name},

static const struct library_function functions[] = {DUCKDB_FUNCTIONS(ENTRY)};

/* conda's build needs conda's C++ library, and the process may have the system's older one already.
 * In a namespace of its own, DuckDB gets the one that it came with. ASan crashes on that. */
static void *open_library(const char *path, struct buffer *why_not)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library)
        return library;
#ifdef __SANITIZE_ADDRESS__
    buffer_printf(why_not, "%s", dlerror());
    return NULL;
#else
    return open_in_own_namespace(path, why_not);
#endif
}

/* `why_not` keeps the first reason that it is given. */
static bool load(const char *path, struct buffer *why_not)
{
    struct buffer reason = {0};
    void *library = open_library(path, &reason);
    const char *version = library ? duck_version_of(library) : NULL;
    bool is_old = version && !duck_version_will_do(version);
    if (version && !is_old && find_functions(library, functions, COUNT_OF(functions)))
        return true;
    if (is_old)
        buffer_printf(&reason, "%s is %s", path, version);
    else if (library)
        buffer_printf(&reason, "%s", dlerror());
    if (!why_not->size)
        buffer_printf(why_not, "%s", buffer_text(&reason));
    buffer_free(&reason);
    if (library)
        dlclose(library);
    return false;
}

static bool load_under(const char *prefix, size_t size, struct buffer *why_not)
{
    static const char *const directories[] = {"lib", "lib64"};
    struct buffer path = {0};
    bool is_loaded = false;
    for (size_t i = 0; !is_loaded && i < COUNT_OF(directories); i++) {
        buffer_truncate(&path, 0);
        buffer_printf(&path, "%.*s/%s/" LIBRARY_NAME, (int)size, prefix, directories[i]);
        is_loaded = !access(buffer_text(&path), F_OK) && load(path.data, why_not);
    }
    buffer_free(&path);
    return is_loaded;
}

/* The file that holds this code: the program, libfaro, or Python's extension. Free it. */
static char *own_file(void)
{
    Dl_info unused;
    struct link_map *module;
    bool is_library =
        dladdr1(functions, &unused, (void **)&module, RTLD_DL_LINKMAP) && *module->l_name;
    return realpath(is_library ? module->l_name : "/proc/self/exe", NULL);
}

/* Faro lies in PREFIX/bin, or somewhere below PREFIX/lib, as a wheel does. */
static bool load_from_own_prefix(const char *own, struct buffer *why_not)
{
    const char *end = NULL, *name = strrchr(own, '/');
    for (const char *at = own; at < name; at++)
        if (!strncmp(at, "/lib/", 5) || !strncmp(at, "/lib64/", 7) ||
            (!end && at + 4 == name && !strncmp(at, "/bin", 4)))
            end = at;
    return end && load_under(own, (size_t)(end - own), why_not);
}

/* Once a build directory under /tmp is gone, anyone could put a library where it was. */
static bool has_configured_library(const char *own)
{
    struct stat library, faro;
    if (stat(FARO_DUCKDB_LIBRARY, &library))
        return false;
    return !FARO_DUCKDB_IS_IN_BUILD || library.st_uid == geteuid() ||
           (own && !stat(own, &faro) && library.st_uid == faro.st_uid);
}

static bool search(struct buffer *why_not)
{
    char *own = own_file();
    const char *conda = getenv("CONDA_PREFIX");
    bool is_loaded = (has_configured_library(own) && load(FARO_DUCKDB_LIBRARY, why_not)) ||
                     (own && load_from_own_prefix(own, why_not)) ||
                     (conda && *conda && load_under(conda, strlen(conda), why_not)) ||
                     load(LIBRARY_NAME, why_not);
    free(own);
    return is_loaded;
}

int duck_load_library(struct error *error)
{
    static bool is_loaded;
    if (is_loaded)
        return 0;
    const char *named = getenv(DUCKDB_VARIABLE);
    bool is_named = named && *named;
    struct buffer why_not = {0};
    is_loaded = is_named ? load(named, &why_not) : search(&why_not);
    if (!is_loaded)
        error_permanent(error,
                        "SQL and Parquet need DuckDB's library, 1.5 or later, and %s: %s\n"
                        "Get it with 'apt-get install libduckdb-dev' or 'conda install -c "
                        "conda-forge libduckdb', and if need be name its file in " DUCKDB_VARIABLE,
                        is_named ? "the one that " DUCKDB_VARIABLE " names does not load"
                                 : "it does not load",
                        buffer_text(&why_not));
    buffer_free(&why_not);
    return is_loaded ? 0 : -1;
}

int duck_register_function(duck_connection connection, const char *name,
                           void (*compute)(duck_call call, duck_chunk arguments,
                                           duck_vector result),
                           const enum duck_type_id *types, size_t count)
{
    duck_function function = duckdb.create_scalar_function();
    duckdb.scalar_function_set_name(function, name);
    duckdb.scalar_function_set_function(function, compute);
    for (size_t i = 0; i < count; i++) {
        duck_type type = duckdb.create_logical_type(types[i]);
        (i ? duckdb.scalar_function_add_parameter
           : duckdb.scalar_function_set_return_type)(function, type);
        duckdb.destroy_logical_type(&type);
    }
    int status = duckdb.register_scalar_function(connection, function);
    duckdb.destroy_scalar_function(&function);
    return status;
}
