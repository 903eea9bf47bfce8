/* Copying many files on all of the store's ranks. */
#ifndef FARO_SHELL_SPREAD_COPY_H
#define FARO_SHELL_SPREAD_COPY_H

#include "shell/file_copy.h"

/* Through this thread's client. What no rank can do, because it does not see the local file or is
 * lost, is copied here. */
file_copier copy_files_on_ranks;
/* A rank's side: it serves a STORE_REMOTE_CALL. */
int serve_copy_batch(struct wire request, struct buffer *reply, struct error *error);

#endif
