/* Which versions of DuckDB will do. */
#ifndef FARO_DUCKDB_VERSION_H
#define FARO_DUCKDB_VERSION_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Such as "v1.5.1", for a library that dlopen gave. NULL if that is not DuckDB. */
static inline const char *duck_version_of(void *library)
{
    const char *(*version)(void);
    void *function = dlsym(library, "duckdb_library_version");
    memcpy((void *)&version, (const void *)&function, sizeof function);
    return function ? version() : NULL;
}

static inline bool duck_version_will_do(const char *version)
{
    char *rest = NULL;
    long major = version && *version == 'v' ? strtol(version + 1, &rest, 10) : 0;
    return major > 1 || (major == 1 && *rest == '.' && strtol(rest + 1, NULL, 10) >= 5);
}

#endif
