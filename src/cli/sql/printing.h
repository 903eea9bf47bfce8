/* Putting a job's result on the standard output. */
#ifndef FARO_CLI_SQL_PRINTING_H
#define FARO_CLI_SQL_PRINTING_H

#include "base/error.h"

#include <stddef.h>

enum print_style {
    PRINT_TABLE,
    PRINT_WHOLE_TABLE,
    PRINT_CSV,
    PRINT_LINES, /* of its one column */
    PRINT_AS_IT_IS,
};

/* All but the last style take a job under SQL_PRINTS. Gives 0, or 1 if the reader has closed the
 * pipe or a signal has come, or -1. */
int print_result(const char *directory, enum print_style style, size_t width, struct error *error);

/* Of the standard output, or 0 if that is no terminal. */
size_t width_of_stdout(void);

#endif
