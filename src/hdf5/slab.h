/* Reading a dataset's rows a slab at a time, and a slab's values as the types that jobs take. */
#ifndef FARO_HDF5_SLAB_H
#define FARO_HDF5_SLAB_H

#include "hdf5/dataset.h"

/* What a job asks of a slab. */
struct slab_request {
    const char *field; /* NULL for all */
    faro_type type;
    bool has_stand_in; /* for missing integers as longs, which are an error without one */
    int64_t stand_in;
};

/* The current slab as it was asked for. */
struct slab_view {
    struct slab_request request; /* whose field is the view's own copy */
    bool is_current;
    struct buffer values;
};

/* Its holder closes it, also after an error. It must not move. */
struct slab {
    faro_slab shown;
    struct dataset dataset;
    uint64_t shape[H5S_MAX_RANK];
    uint64_t end_row, row_limit;
    size_t most_rows, next_rows;
    hid_t transfer;
    char *cells, *scaled, *conversion_room;
    const char *elements; /* the cells, or what scaling has made of them */
    size_t room_size;     /* for those */
    bool room_is_lent;
    bool *is_missing; /* for each element, if there are missing integers */
    bool has_missing_integers;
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
/* From now on the elements go into room_size bytes of the caller's. */
void slab_use_room(struct slab *slab, void *room);
void slab_close(struct slab *slab);

/* Values, row after row: doubles, int64_ts or faro_bytes. They are the slab's until its next rows.
 * NULL after an error. */
const void *slab_values(struct slab *slab, struct slab_request request, size_t *count,
                        struct error *error);

/* Replaces what the room holds by the values as faro_exacts, or by none if doubles are as exact. */
int slab_exact(struct slab *slab, const char *field, struct buffer *room, size_t *exact_count,
               struct error *error);

/* Those that `is_missing` marks become NaN. It may be NULL. */
void numbers_as_doubles(enum run_kind kind, const void *numbers, size_t count,
                        const bool *is_missing, double *to);

/* One value. An unsigned integer is returned bit for bit. */
int64_t run_integer(const struct value_run *run, const char *at);
double run_real(const struct value_run *run, const char *at);
faro_bytes run_text(const struct value_run *run, const char *at);

#endif
