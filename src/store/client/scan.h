/* Examines the blocks of a file, as a client of the store. */
#ifndef FARO_STORE_CLIENT_SCAN_H
#define FARO_STORE_CLIENT_SCAN_H

#include "store/client/client.h"

/* Each replica's `damaged` is up to date. `is_readable` also holds where all are damaged, but in
 * different places. */
typedef void block_visitor(void *context, const struct store_block *block, bool is_readable);

/* With `verifies`, each replica's own rank checks all its sums, and bad ones are reported. */
int store_scan_file(struct store_client *client, const char *path, bool verifies,
                    block_visitor *visit, void *context, struct error *error);

#endif
