/* Makes stored rows of the records that a job writes. The records have columns as they would in
 * CSV, and some of those are the key. */
#ifndef FARO_KV_CONVERTER_H
#define FARO_KV_CONVERTER_H

#include "format/typed/output_columns.h"
#include "keyed/schema.h"

/* Its holder sets the first from output_columns_of, zeroes the rest, and frees it. */
struct kv_converter {
    struct output_columns columns; /* which take any header */

    /* Once it is settled. */
    struct kv_schema schema;
    struct kv_schema of_table; /* if the keys' spelling must be checked; otherwise zeroed */
    ARRAY(size_t) sources;     /* for each of the schema's columns, the records' */
    bool has_typed_rows, has_declared_key, has_declared_bytes;
    struct buffer key_text, key, row;
};

/* After any header, and before the first record. It looks at the table that the job changes. */
int kv_converter_settle(struct kv_converter *converter, struct error *error);
/* The result is valid until the next call. */
int kv_convert(struct kv_converter *converter, faro_bytes key, faro_bytes value,
               struct kv_record *record, struct error *error);
void kv_converter_free(struct kv_converter *converter);

#endif
