/* Paths as a statement gives them, which may be patterns and may start with ~. */
#ifndef FARO_SQL_PATHS_H
#define FARO_SQL_PATHS_H

#include "base/buffer.h"

/* Whether a name that no table has is meant as a path: by its characters, or since it exists. */
bool looks_like_path(const char *name);

bool is_keyed_table(const char *path);

/* The home directory if the path starts with ~/, and otherwise NULL. */
const char *home_in_path(const char *path);

/* Where `name` is a pattern, the directory's own name does not become one. */
void append_path_below(struct buffer *to, const char *directory, const char *name);
/* With the home directory for its ~. */
void append_expanded_path(struct buffer *to, const char *path);

#endif
