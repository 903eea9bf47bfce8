/* For a language that has arrays of its own: an "hdf5" reader's slabs, read straight into memory
 * that the caller owns. The reader's form must be BATCH_AS_SLAB. */
#ifndef FARO_FORMAT_HDF5_ARRAYS_H
#define FARO_FORMAT_HDF5_ARRAYS_H

#include "format/batch.h"

#include <jansson.h>

/* The shape of a row, and the type of its elements as hdf5/layout.h describes it:
 * {"shape": [2, 3], "type": TYPE}. The caller owns it; NULL if memory ran out. The reader must have
 * given a batch. */
json_t *array_layout(const struct reader *reader);

/* The bytes that any of its slabs needs. */
size_t array_room_size(const struct reader *reader);
/* Its next slabs go there, row after row. The room is aligned as by malloc, and is not touched
 * after another has been lent, nor by closing the reader. */
void array_lend_room(struct reader *reader, void *room);

/* Of the latest slab: for each element, whether it is a missing integer. Empty if none is. */
faro_bytes array_missing_integers(const struct reader *reader);

#endif
