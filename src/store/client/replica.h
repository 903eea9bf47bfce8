/* A replica's file: the block's bytes, a CRC32C for each page of them, and a footer. It never
 * changes once it is in place. docs/formats.md has the layout. */
#ifndef FARO_STORE_CLIENT_REPLICA_H
#define FARO_STORE_CLIENT_REPLICA_H

#include "base/buffer.h"

#include <inttypes.h>

#define REPLICA_DIRECTORY "blocks"
#define BLOCK_NAME_FORMAT "blk_%016" PRIx64

/* Adds the sums of more bytes. All but a block's last bytes must come in whole pages. */
void replica_add_sums(struct buffer *sums, faro_bytes bytes);
/* Appends what follows a block's bytes in its file. */
void replica_append_trailer(struct buffer *to, const struct buffer *sums, uint64_t block,
                            uint64_t size);

struct replica_file {
    int fd;
    uint64_t size; /* of the bytes, which may go on past the end of a truncated block */
    uint64_t first_sum, sum_count;
    uint32_t sums[1024];
};

/* A failure sets errno, and its message is the bare cause. The replica must hold `size` bytes. */
int replica_open(struct replica_file *replica, const char *volume, uint64_t block, uint64_t size,
                 struct error *error);
/* Gives only bytes that match their sums. */
int replica_read(struct replica_file *replica, void *data, size_t size, uint64_t offset,
                 struct error *error);
void replica_close(struct replica_file *replica);

/* Whether a failure with this errno is the replica's fault, and not the reader's. */
bool replica_is_to_blame(int code);

#endif
