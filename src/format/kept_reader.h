/* A task's reader of files. Splits are small, and to open one costs a table's header and a block of
 * bzip2, so a reader is kept in case the next range is of the same file. */
#ifndef FARO_FORMAT_KEPT_READER_H
#define FARO_FORMAT_KEPT_READER_H

#include "format/input.h"

/* A zeroed one is empty, and its holder closes it. It serves one format and set of parameters. */
struct kept_reader {
    struct reader *reader;
    struct input_range range; /* it owns the path */
    uint64_t file_size;       /* as planned */
};

/* NULL after an error. Unless the caller reads to the end, it must close the kept reader. */
struct reader *kept_reader_open(struct kept_reader *kept, const struct input_format *format,
                                const struct input_range *range, uint64_t file_size,
                                const struct params *params, struct error *error);
void kept_reader_close(struct kept_reader *kept);

#endif
