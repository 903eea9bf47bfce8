/* The parts that a follower adds to a directory. Each has its batch's number in its name. */
#ifndef FARO_FOLLOW_PARTS_H
#define FARO_FOLLOW_PARTS_H

#include "base/error.h"

#include <stdint.h>

/* 0 for a name that is no such part's. */
uint64_t batch_of_part(const char *name);

/* Moves what a committed batch has left in its work directory into the output. It can be repeated,
 * also by two processes at once. */
int move_parts(const char *work, const char *output, uint64_t batch, bool syncs,
               struct error *error);
/* Removes those of all batches before this one. */
int remove_parts_before(const char *output, uint64_t batch, bool syncs, struct error *error);

#endif
