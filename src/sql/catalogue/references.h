/* The places where a query names a table or a file, found by its words alone. */
#ifndef FARO_SQL_CATALOGUE_REFERENCES_H
#define FARO_SQL_CATALOGUE_REFERENCES_H

#include "base/buffer.h"

#include <jansson.h>

struct reference {
    faro_bytes text;  /* within the query */
    const char *name; /* what that stands for; it lasts for the visit */
    enum {
        BY_NAME, /* a table, a view or a CTE, or else a path */
        BY_PATH, /* a function's path, or the start of one */
        BY_CALL, /* a table function */
        BY_SHOW, /* a SHOW or a DESCRIBE that lists all tables */
    } kind;
};

/* In their order, until a visit fails. */
int visit_references(faro_bytes query,
                     int (*visit)(const struct reference *reference, void *context,
                                  struct error *error),
                     void *context, struct error *error);

/* Appends the query, with absolute paths in place of relative ones and of those that start with ~/.
 * `names` is as SQL_CATALOGUE, and so are the `bases`, to which it adds. */
int append_anchored_query(faro_bytes query, const json_t *names, json_t *bases, struct buffer *to,
                          struct error *error);

/* Whether a table function's first argument is a path, or a list of them. */
bool function_reads_files(const char *function);
/* Whether a table function's first argument names a table or a file, or is a list of such. */
bool takes_name_of_table(const char *function);

/* By its words alone, so it may err on the side of yes. */
bool is_defined_as_cte(faro_bytes query, const char *name);

/* The name in lower case, as a catalogue knows it. The caller frees it; NULL if memory ran out. */
char *key_of_name(const char *name);

#endif
