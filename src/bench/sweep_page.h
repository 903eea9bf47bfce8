/* The report on a benchmark. */
#ifndef FARO_BENCH_SWEEP_PAGE_H
#define FARO_BENCH_SWEEP_PAGE_H

#include "base/buffer.h"

/* Appends the HTML for a file that holds the --json output of one launch,
 * or of several in a row. */
int sweep_page_write(const char *path, struct buffer *to, struct error *error);

#endif
