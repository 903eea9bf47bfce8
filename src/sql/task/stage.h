/* A stage as the driver describes it to the tasks, in JSON:
 *
 *   {"duckdb": VERSION, "setup": SQL, "seed": N,
 *    "maps": [FRAGMENT, ...],   one for each member of the step's union
 *    "reduce": FRAGMENT}        unless the step is map-only
 *
 * A fragment is a SELECT over some inputs, and where its rows go:
 *
 *   {"sql": SQL, "inputs": [INPUT, ...], "single": whether one task has all rows, or none,
 *    "route": N, "tag": N, "boundaries": [HEXADECIMAL, ...], "partitioned": whether the output is}
 *
 * An input is a name for rows:
 *
 *   {"name": NAME, "from": N, "columns": [[NAME, TYPE], ...], "rows": roughly,
 *    "tag": N, "members": [FIRST, PAST],     of batches
 *    "filter": true,                         if they are hashes, and the name is a key_filter's
 *    "table": TABLE, "places": [N, ...]}     of a scan
 *
 * Each record is a batch of columns. Its key has the reducer that it is for, and the tag by which
 * its input knows it among others. */
#ifndef FARO_SQL_TASK_STAGE_H
#define FARO_SQL_TASK_STAGE_H

#include "base/bytes.h"

/* In a fragment's SQL, this name stands for the bytes that the task can spare for each of its rows,
 * beside what DuckDB counts. */
#define ROOM_FOR_ROW "room for a row#"

enum input_origin {
    FROM_SPLIT,     /* the map's ranges of a table */
    FROM_OWN,       /* the map's partition, or what the shuffle has brought the reducer */
    FROM_BROADCAST, /* all that an earlier stage left */
};

/* Some take the fragment's last column, which then is not part of the rows. */
enum route {
    ROUTE_TO_ONE, /* to the only reducer, or into the stage's dataset */
    ROUTE_TO_ALL,
    ROUTE_BY_HASH,
    /* For the list of an IN, where the hash of a NULL is NULL. Every reducer must know whether the
     * list is empty, and whether it has a NULL, so all get a task's first row of either kind. */
    ROUTE_BY_HASH_WITH_WITNESSES,
    ROUTE_BY_RANGE, /* a BLOB, among the boundaries */

    /* Into the output. Where that is partitioned, the last column names the directory. */
    ROUTE_AS_BATCHES,
    ROUTE_AS_FIELDS,   /* all columns are VARCHAR */
    ROUTE_AS_JSON,     /* all columns are VARCHAR, cells of their json_cell_kind */
    ROUTE_FOR_PRINTING /* all columns are VARCHAR */
};

struct batch_key {
    uint32_t reducer, tag;
};

static inline struct batch_key batch_key_of(faro_bytes key)
{
    struct batch_key decoded = {0};
    memcpy(&decoded, key.data, MIN(key.size, sizeof decoded));
    return decoded;
}

#endif
