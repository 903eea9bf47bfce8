/* The spans of keys that a scan reads of a keyed table.
 *
 * To the plan the table is one file, the manifest of its version, whose size is about that of the
 * spans' rows, end to end. A range is the keys that lie about so far into those. */
#ifndef FARO_SQL_TABLES_KV_SPANS_H
#define FARO_SQL_TABLES_KV_SPANS_H

#include "keyed/table.h"
#include "sql/tables/table.h"

/* Stored keys, as in a kv_span. */
struct key_bounds {
    faro_bytes from, to;
};

/* Gives a table with that file the parts of some spans that its parameters leave, and its size and
 * rows by those. The spans are in order, and do not overlap. */
int choose_spans(struct table *table, const struct kv_table *keyed, const struct key_bounds *spans,
                 size_t count, struct error *error);

/* Starts zeroed. Its holder closes it, also after an error, and does not move it. */
struct keyed_range {
    struct kv_table keyed;
    json_t *spans;
    size_t next_span;
    uint64_t offset, start, end; /* the first is where that span begins */
    struct kv_span span;
    struct kv_merge merge;
};

int keyed_range_open(struct keyed_range *rows, const struct table *table,
                     const struct input_range *range, struct error *error);
/* As kv_merge_next. */
int keyed_range_next(struct keyed_range *rows, struct kv_record *record, struct error *error);
void keyed_range_close(struct keyed_range *rows);

#endif
