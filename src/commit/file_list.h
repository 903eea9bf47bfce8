/* The list of a set's files, as docs/formats.md has it. Private to this folder. */
#ifndef FARO_COMMIT_FILE_LIST_H
#define FARO_COMMIT_FILE_LIST_H

#include "base/buffer.h"

#define LIST_HEADER "faro-files-1"

/* Leaves the buffer empty if there is no such list. */
int file_list_read(const char *path, struct buffer *list, struct error *error);
/* Steps through its names, starting from NULL. */
const char *file_list_next(const struct buffer *list, const char *name);

#endif
