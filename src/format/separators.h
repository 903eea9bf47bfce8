/* Separators and delimiters that will not be what the user meant. */
#ifndef FARO_FORMAT_SEPARATORS_H
#define FARO_FORMAT_SEPARATORS_H

#include "base/params.h"

/* Appends a line for each. */
void warn_of_separators(const struct params *params, struct buffer *warnings);

#endif
