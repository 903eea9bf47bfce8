/* A job's dataset in one HDF5 file, seen as rows: a row is all that shares the first index. */
#ifndef FARO_HDF5_DATASET_H
#define FARO_HDF5_DATASET_H

#include "base/params.h"
#include "hdf5/packing.h"

#define PARAM_HDF5_DATASET "hdf5.dataset"
#define PARAM_HDF5_FIELDS "hdf5.fields"
#define PARAM_HDF5_SLAB_SIZE "hdf5.slab.size"

/* The most that a reader gives to decoded chunks, and to a slab,
 * unless one chunk or row is more. */
#define HDF5_READ_MEMORY (32 * MIB)

/* Its holder closes it, also after an error. */
struct dataset {
    const char *path;  /* the opener's */
    char *name, *link; /* as users know it, and as HDF5 does */
    hid_t file, set, space, access;
    size_t files_needed; /* by the first read since it was opened */
    int dimensions;      /* 0 for a single value, which is one row */
    hsize_t shape[H5S_MAX_RANK];
    uint64_t rows, row_elements;
    /* The library reads cells, which are the elements unless they are scaled, or are characters
     * that the last axis joins into strings. `shape` has that axis too, past its `dimensions`. */
    int axes;
    size_t cell_size;
    hsize_t extent[H5S_MAX_RANK]; /* what is stored of the shape */
    struct buffer blank;          /* the cell for places that reading does not fill */
    struct buffer blank_text;     /* to which that may point */
    uint64_t stored_row_size;     /* with all its fields, before compression; never 0 */
    uint64_t chunk_rows;          /* 1 without chunks */
    uint64_t chunk_memory;        /* that the library takes to decode and keep them */
    bool chunks_fit;              /* those that share a row can stay decoded side by side */
    bool is_short;                /* its extent is less than its shape */
    bool may_have_gaps;           /* places that reading does not fill */
    bool heeds_conventions; /* it has plain numbers, and the job does not want them as stored */
    struct element element;
    struct packing packing;
};

/* Errors name the file and the dataset. */
int dataset_open(struct dataset *dataset, const char *path, const struct params *params,
                 struct error *error);
void dataset_close(struct dataset *dataset);
/* After each read. A virtual dataset keeps every source that it has read open, with its chunks;
 * this lets go of them once they pile up. */
int dataset_shed_sources(struct dataset *dataset, struct error *error);
/* Puts the file and the dataset before the error's message, and returns -1. */
int dataset_blame(const struct dataset *dataset, struct error *error);

/* For dataset_open: sets the names and `set`. Without a name, it takes the file's only dataset.
 * Errors list those that there are. */
int dataset_find(struct dataset *dataset, const char *wanted, struct error *error);

#endif
