/* Rows in the binary format of PostgreSQL's COPY, into batches of columns. Each value is read as
 * the type that its column has in DuckDB, so the SELECT must give the one that goes with it. */
#ifndef FARO_DATABASE_POSTGRES_VALUES_H
#define FARO_DATABASE_POSTGRES_VALUES_H

#include "duckdb/batch.h"

/* What a column's values are. Of a list, all but `depth` is of its innermost elements. */
struct pg_decoder {
    enum duck_type_id id;
    size_t size;    /* of a fixed value */
    unsigned scale; /* of a decimal */
    unsigned depth;
};

struct pg_decoder pg_decoder_for(const struct layout *column);

#define PG_DAMAGED "a value that is not of its type"

/* Adds a row, from after its count of fields. NULL, or else what stands in the way, as in "NaN",
 * and then also its column. */
const char *pg_decode_row(faro_bytes fields, const struct pg_decoder *decoders,
                          struct batch_builder *builder, size_t *column);

#endif
