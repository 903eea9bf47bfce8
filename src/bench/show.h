/* The other forms of a benchmark's document, which must have at least one result. */
#ifndef FARO_BENCH_SHOW_H
#define FARO_BENCH_SHOW_H

#include "base/buffer.h"

#include <jansson.h>

/* These append. With `per_rank`, each result is followed by a row for each rank. */
void show_as_table(const json_t *document, bool per_rank, struct buffer *to);
void show_as_csv(const json_t *document, bool per_rank, struct buffer *to);
/* Appends the bytes of a file. */
int show_as_hdf5(const json_t *document, struct buffer *to, struct error *error);

/* Not a list or an object. */
static inline bool is_scalar(const json_t *value)
{
    return !json_is_array(value) && !json_is_object(value);
}

#endif
