/* The steps of planning Parquet files, for a format that has them among others. */
#ifndef FARO_FORMAT_PARQUET_INPUT_H
#define FARO_FORMAT_PARQUET_INPUT_H

#include "format/input.h"

/* Makes the splits of those files that `is_parquet` picks, or of all, follow their row groups. */
int parquet_fit_splits(struct input_plan *plan, bool (*is_parquet)(const char *path),
                       struct error *error);

#endif
