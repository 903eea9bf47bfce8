/* What a statement's names stand for. A *warehouse* is a directory of versions whose manifests list
 * tables and views as *entries*; docs/formats.md has their fields. A catalogue is the user's
 * warehouse, and before it one for what is TEMP. */
#ifndef FARO_SQL_CATALOGUE_CATALOGUE_H
#define FARO_SQL_CATALOGUE_CATALOGUE_H

#include "base/params.h"
#include "commit/versions/versions.h"
#include "duckdb/columns.h"

/* Starts zeroed. Its holder closes it, also after an error. */
struct catalogue {
    struct versions lasting;
    struct versions temporary; /* without a directory until the holder gives it one */
    json_t *given;             /* the holder's own views, before all others; as `names` */
    json_t *names;             /* of the statement at hand, as SQL_CATALOGUE takes them */
    char *directory;
    bool holds_nothing; /* the holder may set this, where another process keeps the files */
};

struct versions warehouse_at(const char *directory);

int catalogue_open(struct catalogue *catalogue, const char *warehouse, struct error *error);
void catalogue_close(struct catalogue *catalogue);

/* Reads the latest versions, and finds the names that the query needs. Its tables' files then stay
 * until the end. A view that lasts must not see what is temporary. */
int catalogue_begin(struct catalogue *catalogue, faro_bytes query, bool sees_temporary,
                    struct error *error);
void catalogue_end(struct catalogue *catalogue);

/* The warehouse in which the name has an entry, or else the lasting one. */
struct versions *catalogue_home_of(struct catalogue *catalogue, const char *name);
/* Appends a query whose rows list the entries: only their names, or also what they are. */
int catalogue_append_listing(struct catalogue *catalogue, bool in_detail, struct buffer *to,
                             struct error *error);

/* ---- Entries ---- */

/* Borrowed; NULL if there is none. */
json_t *entry_in(const json_t *manifest, const char *name);
/* Takes the entry, or NULL for none. Data that only the old one had is retired. */
int entry_put(json_t *manifest, const char *name, json_t *entry, struct error *error);

/* The caller owns these; NULL if memory ran out. */
/* A view keeps those of the parameters that are for reading files. */
json_t *entry_of_view(const char *name, const char *query, const struct params *params,
                      json_t *bases);
json_t *entry_of_table(const char *name, const struct column_list *columns,
                       const struct column_list *partitioning);

static inline bool entry_is_view(const json_t *entry)
{
    return json_object_get(entry, "query");
}

/* Of a table. Fills zeroed lists. */
int entry_columns(const json_t *entry, struct column_list *columns,
                  struct column_list *partitioning, struct error *error);
/* Whether rows that were written for one suit the other. */
bool entries_are_alike(const json_t *one, const json_t *other);

#endif
