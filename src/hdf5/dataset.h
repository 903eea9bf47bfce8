/* A dataset or an attribute in one HDF5 file, seen as rows: a row is all that shares the first
 * index. */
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

struct dataset_choice {
    const char *name;      /* NULL for the file's only dataset */
    const char *attribute; /* of that group or dataset, in its place; or NULL */
    const char *fields;    /* as element_describe takes them */
    bool may_lack_fields;  /* if it is no compound */
};

/* Its holder closes it, also after an error. */
struct hdf5_dataset {
    const char *path;  /* the opener's */
    char *name, *link; /* as users know it, and as HDF5 does */
    char *attribute;   /* its name, if `set` is one */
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
    bool is_virtual;
    bool is_short;          /* its extent is less than its shape */
    bool may_have_gaps;     /* places that reading does not fill */
    bool heeds_conventions; /* it has plain numbers, and the job does not want them as stored */
    struct element element;
    struct packing packing;
};

/* Errors name the file and the dataset. */
int dataset_open(struct hdf5_dataset *dataset, const char *path, struct dataset_choice choice,
                 const struct params *params, struct error *error);
void dataset_close(struct hdf5_dataset *dataset);
/* After each read. A virtual dataset keeps every source that it has read open, with its chunks;
 * this lets go of them once they pile up. */
int dataset_shed_sources(struct hdf5_dataset *dataset, struct error *error);
/* The caller closes it. */
hid_t dataset_stored_type(const struct hdf5_dataset *dataset);
/* Puts the file and the dataset before the error's message, and returns -1. */
int dataset_blame(const struct hdf5_dataset *dataset, struct error *error);

/* For dataset_open: sets the names and `set`. Without a name, it takes the file's only dataset.
 * Errors list those that there are. */
int dataset_find(struct hdf5_dataset *dataset, const char *wanted, struct error *error);
int dataset_find_attribute(struct hdf5_dataset *dataset, struct dataset_choice choice,
                           struct error *error);
/* Adds the paths of all datasets in and below a group, in byte order. 1, or 0 if the open file has
 * no such group, or -1. */
struct vfs_names;
int dataset_list(hid_t file, const char *group, struct vfs_names *paths, struct error *error);
/* Whether the open file has that object, or its attribute: 1, 0, or -1. */
int dataset_exists(hid_t file, struct dataset_choice choice, struct error *error);

#endif
