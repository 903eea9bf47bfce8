/* The declarations of what -D can set in the formats. */
#ifndef FARO_FORMAT_PARAMETERS_H
#define FARO_FORMAT_PARAMETERS_H

#include "options/option.h"

/* Of any input and output. The command line checks these, and keeps each in one spelling. */
extern const struct option format_parameters[];
/* These two families stay as they were typed, and their formats check them. */
extern const struct option table_parameters[], hdf5_parameters[];

#endif
