/* The options that the commands on files share: the store's, and Hadoop's generic ones. */
#ifndef FARO_CLI_FILE_OPTIONS_H
#define FARO_CLI_FILE_OPTIONS_H

#include "base/params.h"
#include "launch/launcher_view.h"

/* Starts zeroed. It borrows from the arguments; its holder frees it, also after an error. */
struct file_options {
    const char *store, *racks, *topology, *socket,
        *rank_timeout;    /* NULL where the flag was not given */
    struct params params; /* from -D, -conf and -fs */
    bool allows_stale;
    launcher_view launcher_sees;
    /* The command sets these two. */
    int usage_status; /* if its own is not the usual one */
    bool may_make_store;
    ARRAY(char *) rest; /* the other arguments, and a NULL */
};

/* -conf and -fs come before the command's own arguments; the others may be anywhere before "--". An
 * error is one of usage. */
int file_options_parse(struct file_options *options, char **arguments, struct error *error);
void file_options_free(struct file_options *options);

#endif
