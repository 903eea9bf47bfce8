/* The attributes of HDF5 output, which are the parameters that start with PARAM_HDF5_ATTRIBUTE.
 *
 * A name such as "units" is of the values. One with a path, such as "/Header/Time", is of that
 * group or dataset. A value is a number, numbers with commas between them or brackets around them,
 * or else a text, which may stand in double quotes. */
#ifndef FARO_FORMAT_HDF5_ATTRIBUTES_H
#define FARO_FORMAT_HDF5_ATTRIBUTES_H

#include "base/params.h"
#include "hdf5/library.h"

int attributes_check(const struct params *params, struct error *error);
/* Those without a path. */
int attributes_write_own(hid_t set, const struct params *params, struct error *error);
/* The others, once the datasets are there. It makes the groups that are missing. */
int attributes_write_placed(hid_t file, const struct params *params, struct error *error);

/* With a value as a parameter would give it. */
int hdf5_write_attribute(hid_t object, const char *name, const char *given, struct error *error);
/* Makes those that are missing among the groups before the path's last slash. */
int hdf5_make_groups(hid_t file, const char *path, struct error *error);

#endif
