/* The cells of an array while it is made. They can come in any order, and it knows which have. Some
 * pages of them are in memory, and the others in a scratch file. */
#ifndef FARO_FORMAT_HDF5_CELL_STORE_H
#define FARO_FORMAT_HDF5_CELL_STORE_H

#include "format/hdf5/cells.h"

struct cell_page;

/* Its holder sets the first two, and frees it. */
struct cell_store {
    const char *scratch; /* borrowed */
    uint64_t size;
    uint64_t filled;
    struct cell_page *pages;
    bool has_file;
    int fd;
};

/* 1, or 0 if that cell has a value already, or -1. */
int cell_store_put(struct cell_store *store, uint64_t number, union cell cell, struct error *error);
/* Gives `blank` for the cells without a value. */
int cell_store_get(struct cell_store *store, uint64_t first, size_t count, union cell blank,
                   union cell *to, struct error *error);
/* The first cell without a value, of which there must be one. */
int cell_store_find_gap(struct cell_store *store, uint64_t *number, struct error *error);
void cell_store_free(struct cell_store *store);

#endif
