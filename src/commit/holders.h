/* Which ranks hold each split, for a job that reads the store. */
#ifndef FARO_COMMIT_HOLDERS_H
#define FARO_COMMIT_HOLDERS_H

#include "base/wire.h"

#define HOLDERS_PER_SPLIT 4

/* Takes a count and that many splits as wire bytes. Gives HOLDERS_PER_SPLIT ranks for each, with -1
 * in unused places, which the caller frees. Locality is only a wish, so what cannot be located is
 * left without, and NULL means that nothing was. */
int *holders_of_splits(faro_bytes splits, int ranks);

#endif
