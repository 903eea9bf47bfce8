/* The browser for the store's files. */
#ifndef FARO_WEB_FILES_H
#define FARO_WEB_FILES_H

#include "report/page.h"

/* Fills in a page that has no data yet. */
void files_page_begin(struct page *page);
/* Appends the data for a bare, absolute path: a directory's entries from the one numbered `from`,
 * or a file's blocks from that byte. This thread must have a client of the store. */
int files_describe(const char *path, uint64_t from, struct buffer *data, struct error *error);

#endif
