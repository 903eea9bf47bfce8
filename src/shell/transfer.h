/* The operands of a command that takes sources to a destination. Private to this folder. */
#ifndef FARO_SHELL_TRANSFER_H
#define FARO_SHELL_TRANSFER_H

#include "shell/items.h"

/* Starts zeroed. Its holder frees it, also after an error. */
struct transfer {
    struct items sources;
    struct item destination;
};

/* The destination is the last of several operands, and otherwise ".". A missing source is
 * complained of, but is no error here. */
int transfer_open(struct call *call, unsigned source_reading, unsigned destination_reading,
                  struct transfer *transfer);
void transfer_free(struct transfer *transfer);

/* Checks that the destination can take the sources: several need a directory. */
int transfer_check(struct call *call, const struct transfer *transfer, bool replaces);
/* Where one source goes. That is never into itself. The caller frees the target. */
int transfer_target(struct call *call, const struct transfer *transfer, const struct item *source,
                    struct item *target);

#endif
