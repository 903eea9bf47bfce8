/* Reads blocks and files of the store. It takes the nearest replica, directly if that is on this
 * host, and reports and passes over one that is bad. Failures give the bare cause. */
#ifndef FARO_STORE_CLIENT_READER_H
#define FARO_STORE_CLIENT_READER_H

#include "store/client/client.h"
#include "store/client/replica.h"

/* Its holder closes it. */
struct block_reader {
    struct store_client *client;
    struct store_block *block; /* borrowed; its replicas are reordered as they fail */
    struct replica_file direct;
    struct store_frame fetched; /* from another rank */
    uint64_t fetched_offset;
    uint64_t ahead_ticket; /* for what follows that, or 0 */
};

void block_reader_open(struct block_reader *reader, struct store_client *client,
                       struct store_block *block);
int block_reader_read(struct block_reader *reader, char *data, size_t size, uint64_t offset,
                      struct error *error);
/* A zeroed one is fine. */
void block_reader_close(struct block_reader *reader);

/* Its holder closes it, also if it did not open. */
struct store_reader {
    struct store_client *client;
    const char *path; /* borrowed */
    struct vfs_status status;
    struct store_layout layout;
    struct block_reader current;
};

int store_reader_open(struct store_reader *reader, struct store_client *client, const char *path,
                      struct error *error);
/* The range must be inside the file. */
int store_reader_read(struct store_reader *reader, char *data, size_t size, uint64_t offset,
                      struct error *error);
void store_reader_close(struct store_reader *reader);

#endif
