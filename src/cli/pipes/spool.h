/* A private directory that lasts no longer than this process, even if that is killed: a child
 * outlives it by the moment that it takes to remove the directory. */
#ifndef FARO_CLI_PIPES_SPOOL_H
#define FARO_CLI_PIPES_SPOOL_H

#include "base/buffer.h"

#include <sys/types.h>

/* Starts zeroed. Its holder removes it, also after an error. */
struct spool {
    struct buffer directory;
    pid_t cleaner;
    int lifeline; /* whose closing tells the cleaner */
};

/* The parent is an absolute path, and the directory's name starts with the stem. */
int spool_make(struct spool *spool, const char *parent, const char *stem, struct error *error);
/* From now on, it stays unless its holder removes it. */
void spool_keep(struct spool *spool);
void spool_remove(struct spool *spool);

#endif
