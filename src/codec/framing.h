/* Hadoop's framing of a block compressor. A stream is blocks, each a plain size and then chunks
 * until that size is reached, each a stored size and the compressor's bytes. Sizes are big-endian
 * int32. */
#ifndef FARO_CODEC_FRAMING_H
#define FARO_CODEC_FRAMING_H

#include "codec/method.h"

/* Both functions take the room at `to` in *size, leave there what they made, and return false on
 * failure. `pack` has the encoder's state to work in, and room for packed_bound(). */
struct block_compressor {
    bool (*pack)(void *state, faro_bytes plain, char *to, size_t *size);
    bool (*unpack)(faro_bytes packed, char *to, size_t *size);
};

/* Snappy's worst case, which is above those of LZ4 and LZO. */
static inline size_t packed_bound(size_t plain_size)
{
    return plain_size + plain_size / 6 + 128;
}

/* None of the three shrinks data by more, so a damaged size cannot claim much memory. */
static inline size_t plain_bound(size_t packed_size)
{
    return MIN(256 * packed_size, MAX_BLOCK_SIZE);
}

struct framing {
    uint32_t left_in_block;
};

int framing_encode(const struct block_compressor *compressor, struct encoder *encoder,
                   faro_bytes plain, struct buffer *to, struct error *error);
int framing_decode(const struct block_compressor *compressor, struct framing *framing,
                   struct decoder *decoder, struct buffer *to, struct error *error);
/* As buffer_extend, for a block's plain bytes. */
char *extend_for_block(struct buffer *to, size_t size);
/* Takes `stored` bytes of input, and appends the at most `most` that they unpack to. */
int unpack_chunk(const struct block_compressor *compressor, struct decoder *decoder, size_t stored,
                 size_t most, struct buffer *to, struct error *error);

#endif
