/* How a dataset's elements lie in a slab, as JSON. They are packed, in this machine's byte order.
 *
 *   "i1" ... "i8", "u1" ... "u8", "f4", "f8"   a number of so many bytes
 *   "bool"                                     a byte, of the enum that h5py makes
 *   "half"                                     a double that was stored in 16 bits
 *   "pointer"                                  to a string that ends in a NUL, or NULL
 *   {"string": SIZE, "padding": "nul" | "space" | "any"}   "any" follows a NUL
 *   {"sequence": TYPE}                         an hvl_t: their number, and a pointer to them
 *   {"shape": [2, 3], "type": TYPE}
 *   {"fields": [[NAME, TYPE], ...]}            a name has a character for each of its bytes */
#ifndef FARO_HDF5_LAYOUT_H
#define FARO_HDF5_LAYOUT_H

#include "hdf5/dataset.h"

#include <jansson.h>

/* That of a row, which has a shape. The caller owns it; NULL if memory ran out. */
json_t *layout_of_row(const struct hdf5_dataset *dataset);

#endif
