/* The numbers of a table that a double cannot hold. */
#ifndef FARO_FORMAT_CSV_NUMBER_H
#define FARO_FORMAT_CSV_NUMBER_H

#include "base/bytes.h"
#include "base/error.h"

struct table_reader;

/* Completes a wide number, of which .rounded was read from this text and the others are zero. The
 * text may have marks between thousands. False for an integer that is too long. */
bool find_rest(faro_bytes text, char point, faro_exact *number);
/* The same for a cell of the latest row. */
bool table_find_rest(const struct table_reader *reader, size_t column, faro_exact *number);

/* These read a cell of the latest row, and return as table_read_number does. */
int table_read_exact(struct table_reader *reader, size_t column, faro_exact *number,
                     struct error *error);
int table_read_long(struct table_reader *reader, size_t column, int64_t missing, int64_t *number,
                    struct error *error);

#endif
