/* Which datasets of a file are a table's columns. */
#ifndef FARO_SQL_TABLES_HDF5_CHOICE_H
#define FARO_SQL_TABLES_HDF5_CHOICE_H

#include "format/input.h"
#include "vfs/vfs.h"

/* Fills a zeroed list, which the caller frees, with the paths that PARAM_HDF5_DATASET names. A
 * group, or no name at all, stands for its datasets, and what is left out of those goes into the
 * plan's notes. 1, or 0 if the file has none of the names, or -1. */
int choose_datasets(const char *path, const struct params *params, struct vfs_names *chosen,
                    struct input_plan *plan, struct error *error);

#endif
