/* A job's datasets in one file. They have the same number of rows, and are read side by side: a
 * row is that row of each, in the order in which they were named. */
#ifndef FARO_HDF5_ALIGNED_H
#define FARO_HDF5_ALIGNED_H

#include "hdf5/slab.h"

#define PARAM_HDF5_OPTIONAL "hdf5.optional"

/* Its holder closes it, also after an error. A zeroed one has no rows. */
struct aligned {
    faro_slab shown; /* with the shape of the first */
    struct slab *slabs;
    size_t count;
    struct buffer names; /* for messages */
    uint64_t rows;
    uint64_t stored_row_size; /* before compression; never 0 */
    uint64_t band;            /* rows after which a chunk ends, in all or else in the largest */
    uint64_t end_row;
    uint64_t memory;  /* that reading has been allowed */
    slab_views views; /* across the datasets */
};

/* Appends each name of a list with a NUL, and gives their number. Commas part them, unless they
 * follow a backslash, or all of the text is one name in the file. */
size_t aligned_split_names(hid_t file, const char *text, struct buffer *names);
void aligned_append_name(struct buffer *list, const char *name);

/* Opens those that the parameters name. */
int aligned_open(struct aligned *aligned, const char *path, const struct params *params,
                 struct error *error);
/* Whether the file opens, and has none of them. */
bool aligned_are_absent(const char *path, const struct params *params);
/* Prepares to read the rows that begin in those bytes, counted as stored but before compression. A
 * row of more than `row_limit` bytes is an error. */
int aligned_prepare(struct aligned *aligned, uint64_t start, uint64_t length, uint64_t row_limit,
                    const struct params *params, struct error *error);
/* 1 with the next rows, 0 at the end, or -1. Only the file and the start decide where slabs end. */
int aligned_next(struct aligned *aligned, struct error *error);
void aligned_close(struct aligned *aligned);
/* Puts the file and the datasets before the error's message, and returns -1. */
int aligned_blame(const struct aligned *aligned, struct error *error);

/* As slab_values and slab_exact. A field can also be a dataset, by its path or the end of that,
 * with or without a dot and a member. */
const void *aligned_values(struct aligned *aligned, struct slab_request request, size_t *count,
                           struct error *error);
int aligned_exact(struct aligned *aligned, const char *field, struct buffer *room,
                  size_t *exact_count, struct error *error);
/* How many values of each row are in the field, until the next rows. NULL after an error. */
const int64_t *aligned_lengths(struct aligned *aligned, const char *field, struct error *error);

#endif
