/* For a language that has arrays of its own: an "hdf5" reader's slabs as they lie in memory, which
 * hdf5/layout.h describes. All stay the reader's. */
#ifndef FARO_FORMAT_HDF5_ARRAYS_H
#define FARO_FORMAT_HDF5_ARRAYS_H

#include "format/batch.h"
#include "hdf5/slab.h"

/* One for each dataset, or none if there are no rows. The reader's form must be BATCH_AS_SLAB. */
size_t array_count(const struct reader *reader);
struct slab *array_slab(struct reader *reader, size_t index);

/* All of a dataset in its file or, with `attribute`, of that. NULL after an error. */
struct slab *array_whole(struct reader *reader, const char *object, const char *attribute,
                         struct error *error);

#endif
