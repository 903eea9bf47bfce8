/* Reading one dataset's rows a slab at a time, and a slab's values as the types that jobs take. */
#ifndef FARO_HDF5_SLAB_H
#define FARO_HDF5_SLAB_H

#include "hdf5/dataset.h"

/* A slab is read and then worked on, so it should stay in the processor's cache. */
#define SLAB_SIZE (256 * KIB)

/* What a job asks of a slab. */
struct slab_request {
    const char *field; /* NULL for all */
    faro_type type;
    bool has_stand_in; /* for missing integers as longs, which are an error without one */
    int64_t stand_in;
    bool takes_sequences; /* it does not rely on rows of one length */
};

/* The current slab as it was asked for. */
struct slab_view {
    struct slab_request request; /* whose field is the view's own copy */
    bool is_current;
    struct buffer values;
};

typedef ARRAY(struct slab_view) slab_views;

/* Its holder closes it, also after an error. It must not move. */
struct slab {
    faro_slab shown;
    struct hdf5_dataset dataset;
    uint64_t shape[H5S_MAX_RANK];
    uint64_t row_limit;
    bool is_whole; /* so it cannot make do with fewer rows */
    size_t most_rows, next_rows;
    hid_t transfer;
    char *cells, *scaled, *conversion_room;
    const char *elements; /* the cells, or what scaling has made of them */
    size_t room_size;     /* for those */
    bool room_is_lent, has_librarys_pointers;
    bool *is_missing; /* for each element, if there are missing integers */
    bool has_missing_integers;
    ARRAY(char *) string_blocks;
    char *string_next;
    size_t string_room, string_bytes, string_limit;
    slab_views views;
};

/* Once its dataset is open: the bytes of a row as it is held, and the memory that reading so many
 * at once takes, beyond small buffers. */
uint64_t slab_row_size(const struct slab *slab);
uint64_t slab_memory(const struct slab *slab, size_t most_rows);
/* Prepares to read so many rows at once. A row of more than its row_limit is an error. */
int slab_prepare(struct slab *slab, size_t most_rows, struct error *error);
/* Reads those rows, or fewer if their strings and sequences are long. `shown` says how many. */
int slab_read(struct slab *slab, uint64_t first_row, size_t rows, struct error *error);
/* From now on the elements go into room_size bytes of the caller's, aligned as by malloc. They are
 * not touched after others have been lent, nor by closing. */
void slab_use_room(struct slab *slab, void *room);
void slab_close(struct slab *slab);

static inline size_t slab_value_size(faro_type type)
{
    return type == FARO_TEXT ? sizeof(faro_bytes) : sizeof(double);
}

/* Values, row after row: doubles, int64_ts or faro_bytes. They are the slab's until its next rows.
 * NULL after an error. */
const void *slab_values(struct slab *slab, struct slab_request request, size_t *count,
                        struct error *error);

/* An error that lists the fields, unless the dataset has this one. */
int slab_check_field(const struct slab *slab, const char *field, struct error *error);
/* How many of a row's values are in the field. */
size_t slab_row_length(const struct slab *slab, const char *field, size_t row);

/* Calls `visit` for each run of those elements that is in the field, also within sequences, in
 * order. It ends at the first call that returns false, and then does so too. */
typedef bool run_visitor(const struct value_run *run, const char *values, void *context);
bool visit_runs(const struct element *element, const char *elements, size_t count,
                const char *field, run_visitor *visit, void *context);

/* The view for that request, which is added if it is new. NULL if memory ran out. */
struct slab_view *slab_view_for(slab_views *views, struct slab_request request);
void slab_views_outdate(slab_views *views);
void slab_views_free(slab_views *views);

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
