/* Loading a library into a link namespace of its own, where it gets the libraries that it came
 * with. It also gets a second C library, which takes the process for its own. This keeps the two
 * apart. */
#ifndef FARO_DUCKDB_NAMESPACE_H
#define FARO_DUCKDB_NAMESPACE_H

#include "base/buffer.h"

/* As dlopen, but the cause of a failure is appended to `why_not`. The library sees the environment
 * as it is now. */
void *open_in_own_namespace(const char *path, struct buffer *why_not);

#endif
