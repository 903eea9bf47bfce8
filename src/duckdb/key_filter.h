/* A Bloom filter of 32-bit hashes, which SQL asks by faro_may_hold(NUMBER, hash). It says true for
 * each hash that was added, and for about one in a hundred of the others.
 *
 * DuckDB builds a join's table anew for each query. A filter serves all of an executor's queries,
 * and fits in the cache where that table would not. */
#ifndef FARO_DUCKDB_KEY_FILTER_H
#define FARO_DUCKDB_KEY_FILTER_H

#include "duckdb/connection.h"

#define KEY_FILTER_FUNCTION "faro_may_hold"

struct key_filter {
    uint32_t number;
    uint64_t *words;
    size_t word_count;
    struct key_filter *earlier;
};

/* Adds the UINTEGERs that a query gives, which are about so many, and makes the filter known to
 * this thread's queries. The caller frees it, also after an error. */
int key_filter_make(struct key_filter *filter, struct duck *duck, const char *hashes,
                    uint64_t count, struct error *error);
void key_filter_free(struct key_filter *filter);

int key_filter_function_register(duck_connection connection);

#endif
