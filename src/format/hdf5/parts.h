/* What the HDF5 input and output formats share. docs/hdf5.md describes the files. */
#ifndef FARO_FORMAT_HDF5_PARTS_H
#define FARO_FORMAT_HDF5_PARTS_H

#include "format/input.h"
#include "format/output.h"

#define PARAM_HDF5_KEYS "hdf5.keys"
#define PARAM_HDF5_VALUES "hdf5.values"
#define PARAM_HDF5_NAME "hdf5.name"
#define PARAM_HDF5_FILL "hdf5.fill"

#define HDF5_PART_EXTENSION ".h5"
#define HDF5_JOINED_NAME "all.h5"

#define HDF5_COLUMNS 2
extern const char *const hdf5_column_names[HDF5_COLUMNS];

/* The input format's .plan. */
int hdf5_plan(const struct input_request *request, struct input_plan *plan, struct error *error);
/* The same, once the files are listed. */
int hdf5_plan_files(struct input_plan *plan, const struct params *params, struct error *error);
/* A job's output holds each record twice: in a part, and in the file that joins them. This tells
 * whether a file is such a one, and has parts among the plan's files. */
bool hdf5_repeats_parts(const struct input_plan *plan, const char *path);

/* The output format's .join. */
int hdf5_join_parts(const char *output, const struct output_request *request, bool may_merge,
                    struct error *error);

#endif
