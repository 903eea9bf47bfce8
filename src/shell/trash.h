/* Hadoop's trash: .Trash/Current in the user's home, and its checkpoints.
 * Private to this folder. */
#ifndef FARO_SHELL_TRASH_H
#define FARO_SHELL_TRASH_H

#include "shell/call.h"

enum trash_outcome { TRASH_MOVED, TRASH_FAILED, TRASH_UNUSED };

/* Says what it did. The trash is unused where it is switched off, or holds the item already. */
enum trash_outcome try_trash(struct call *call, const struct item *item);

#endif
