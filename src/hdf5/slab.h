/* Reading a dataset's rows a slab at a time, and a slab's values as the types that jobs take. */
#ifndef FARO_HDF5_SLAB_H
#define FARO_HDF5_SLAB_H

#include "hdf5/dataset.h"

/* One field of the current slab as one type. */
struct slab_view {
    char *field;
    faro_type type;
    bool is_current;
    struct buffer values;
};

/* Its holder closes it, also after an error. It must not move. */
struct slab {
    faro_slab shown; /* first, so that a job's pointer leads back here */
    struct dataset dataset;
    uint64_t shape[H5S_MAX_RANK];
    uint64_t end_row, row_limit;
    size_t most_rows, next_rows;
    hid_t transfer;
    char *elements, *conversion_room;
    ARRAY(char *) string_blocks;
    char *string_next;
    size_t string_room, string_bytes, string_limit;
    ARRAY(struct slab_view) views;
};

/* Prepares to read the rows that begin in those bytes of the dataset, counted as stored but before
 * compression. A row of more than `row_limit` bytes is an error. */
int slab_open(struct slab *slab, const char *path, uint64_t start, uint64_t length,
              uint64_t row_limit, const struct params *params, struct error *error);
/* 1 with the next rows, 0 at the end, or -1. Only the file and the start decide where slabs end. */
int slab_next(struct slab *slab, struct error *error);
void slab_close(struct slab *slab);

/* A field's values, or with NULL all, row after row: doubles, int64_ts or faro_bytes. They are the
 * slab's until its next rows. NULL after an error. */
const void *slab_values(struct slab *slab, const char *field, faro_type type, size_t *count,
                        struct error *error);

/* One value. An unsigned integer is returned bit for bit. */
int64_t run_integer(const struct value_run *run, const char *at);
double run_real(const struct value_run *run, const char *at);
faro_bytes run_text(const struct value_run *run, const char *at);

#endif
