/* How NetCDF-4 lays its variables and dimensions out in HDF5.
 *
 * Each dimension is a dataset, a "dimension scale", which is also the coordinate variable if there
 * is one. A variable names its dimensions by references to them. */
#ifndef FARO_HDF5_NETCDF_H
#define FARO_HDF5_NETCDF_H

#include "base/buffer.h"
#include "hdf5/library.h"

/* Before the name of a variable that has a dimension's name, but is not its coordinate. */
#define NETCDF_NAMESAKE_PREFIX "_nc4_non_coord_"

bool netcdf_is_dimension(hid_t set);
/* A number that is the same for all of a file's datasets along one dimension, or -1 for none. */
int64_t netcdf_first_dimension(hid_t set);
/* A dimension without a variable: a dataset that holds nothing. */
bool netcdf_is_bare_dimension(hid_t set);
/* Old libraries left no mark on a file as a whole, and the oldest only a sign: HDF5's fill value
 * for a dataset is NetCDF's default. */
bool netcdf_is_variable(hid_t set, bool has_default_fill);
/* A variable is stored only as far as it was written, but an unlimited dimension is as long as its
 * longest variable. This lengthens the shape to match. */
int netcdf_extend_shape(hid_t set, hsize_t *shape, struct error *error);

#endif
