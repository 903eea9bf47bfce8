/* Decodes one bzip2 block, which is not left to libbz2 for two reasons. It cannot say where a block
 * ends. And it waits for memory at every byte: on ordinary text, two cores that share its work and
 * count words fall short of 1.7 times the speed of bzip2 -dc. benchmarks/bzip2.py shows that bound,
 * and tests/fuzz/bzip2_peer.h compares the two decoders. */
#ifndef FARO_CODEC_BZIP2_BZIP2_BLOCK_H
#define FARO_CODEC_BZIP2_BZIP2_BLOCK_H

#include "base/bytes.h"

#define BZIP2_MAX_SYMBOLS 900000
/* Bytes that may be read or written after those in use. */
#define BZIP2_SLACK 64

/* A block between the stages. It is large, and may start out as any bytes. */
struct bzip2_block {
    uint32_t stored_crc;
    bool randomised; /* a variant that the later stages do not undo */
    size_t end_bit;
    uint32_t size, origin;
    uint32_t counts[256];
    uint32_t expanded; /* how much of `text` has been */
    uint32_t crc;
    unsigned char sorted[2 * BZIP2_MAX_SYMBOLS + BZIP2_SLACK]; /* then scratch, for bzip2_unsort */
    union {
        uint32_t links[BZIP2_MAX_SYMBOLS];
        unsigned char text[BZIP2_MAX_SYMBOLS + BZIP2_SLACK];
    };
};

enum bzip2_status { BZIP2_READ, BZIP2_DAMAGED, BZIP2_NEEDS_MORE };

/* Stage 1 undoes the Huffman and move-to-front coding of the block whose marker is at `bit`. */
enum bzip2_status bzip2_read_block(struct bzip2_block *block, faro_bytes bytes, size_t bit);
/* Stage 2 undoes the Burrows-Wheeler transform. */
void bzip2_unsort(struct bzip2_block *block);

/* Stage 3 undoes the run-length coding, and returns how many bytes it made. Until the block is done
 * it makes `size` or more, and fewer than BZIP2_EXPAND_EXTRA more. */
#define BZIP2_EXPAND_EXTRA 272
size_t bzip2_expand(struct bzip2_block *block, char *to, size_t size);

/* Goes back to before stage 3. */
static inline void bzip2_rewind(struct bzip2_block *block)
{
    block->expanded = 0;
    block->crc = UINT32_MAX;
}

static inline bool bzip2_is_expanded(const struct bzip2_block *block)
{
    return block->expanded >= block->size;
}

static inline bool bzip2_crc_is_right(const struct bzip2_block *block)
{
    return ~block->crc == block->stored_crc;
}

#endif
