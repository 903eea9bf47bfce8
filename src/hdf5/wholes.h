/* The attributes and small datasets that a job has asked of the file that it reads. Each is read
 * once, as one slab. */
#ifndef FARO_HDF5_WHOLES_H
#define FARO_HDF5_WHOLES_H

#include "hdf5/slab.h"

/* Its holder sets the first four, of which it keeps the first two alive, and frees it. */
struct wholes {
    const char *path;
    const struct params *params;
    uint64_t size_limit; /* of each */
    uint64_t memory;     /* that reading this file has been allowed so far */
    ARRAY(struct slab *) slabs;
};

/* It lasts until they are freed. NULL after an error. */
struct slab *wholes_get(struct wholes *wholes, struct dataset_choice choice, struct error *error);
/* 1, 0, or -1. */
int wholes_have(const struct wholes *wholes, struct dataset_choice choice, struct error *error);
void wholes_free(struct wholes *wholes);

#endif
