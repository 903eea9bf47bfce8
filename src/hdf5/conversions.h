/* What the library is taught, so that its newer types can be asked for like the older ones. */
#ifndef FARO_HDF5_CONVERSIONS_H
#define FARO_HDF5_CONVERSIONS_H

#include "hdf5/library.h"

/* Once, after hdf5_load. False if the library refuses. */
bool hdf5_add_conversions(void);

/* The type that a stored one is read as, which the caller closes. A complex number is a compound of
 * r and i, as h5py has always written it. Any other type is itself. */
hid_t hdf5_plain_type(hid_t stored);

#endif
