/* Joining the parts of a table under one header. A first line that parts share may be data, so only
 * the log of the job that wrote them is trusted to say that it is a header. */
#ifndef FARO_SHELL_TABLE_JOINER_H
#define FARO_SHELL_TABLE_JOINER_H

#include "history/event_log.h"
#include "shell/file_copy.h"

/* Starts zeroed. Its holder frees it. */
struct table_joiner {
    struct buffer directory;         /* of the latest part */
    struct replayed_log log;         /* of the job whose output holds that */
    struct buffer names, first_path; /* the header without its quotes, and the part that had it */
};

/* Any other file is poured as it is. A part with another header than the first is an error. */
int pour_without_repeated_header(struct table_joiner *joiner, const char *path, struct sink sink,
                                 struct error *error);
void table_joiner_free(struct table_joiner *joiner);

#endif
