/* Compressed map output. A compressed segment is blocks, which cut its records anywhere. A block is
 * a mark that no record starts with, a codec's number, its plain and its stored size as
 * little-endian uint16, and one stream of that codec. Number 0 stands for bytes that would not
 * shrink. So a segment describes itself, and what moves or saves it need not know. */
#ifndef FARO_SORT_RUNS_PACKED_BLOCK_H
#define FARO_SORT_RUNS_PACKED_BLOCK_H

#include "codec/codec.h"

/* A merge holds one block of each of its segments, so this is well under its smallest buffer. */
#define PACKED_BLOCK_SIZE (32 * KIB)
#define PACKED_HEADER_SIZE 7

struct packed_header {
    const struct codec *codec; /* NULL for plain bytes */
    size_t plain_size, stored_size;
};

/* Shared by the readers of one merge. It starts out zeroed, and its holder frees it. */
struct unpacker {
    const struct codec *codec;
    struct decoder *decoder;
    struct buffer stored, plain;
};

bool starts_packed_block(faro_bytes bytes);
/* False if the header is damaged. */
bool packed_header_read(const char *from, struct packed_header *header);

/* Replaces `block` with the block for at most PACKED_BLOCK_SIZE bytes. */
int pack_block(const struct codec *codec, struct encoder *encoder, faro_bytes plain,
               struct buffer *block, struct error *error);
/* The bytes are valid until the unpacker's next block. Damage is a permanent error. */
int unpack_block(struct unpacker *unpacker, const struct packed_header *header, const char *stored,
                 faro_bytes *plain, struct error *error);
void unpacker_free(struct unpacker *unpacker);

#endif
