/* What a codec implements. */
#ifndef FARO_CODEC_METHOD_H
#define FARO_CODEC_METHOD_H

#include "codec/allowance.h"
#include "codec/codec.h"
#include "codec/packed.h"

/* Small enough to be still in the cache when it is read. */
#define PIECE_SIZE (256 * KIB)
/* No block may claim more, packed or plain. It is also lzop's limit. */
#define MAX_BLOCK_SIZE (64 * MIB)

struct encoder {
    const struct codec *codec;
    void *state;
    uint64_t plain_size, packed_size; /* of this stream, before the current call */
    bool started;                     /* likewise */
    struct buffer block_index;
};

struct decoder {
    const struct codec *codec;
    void *state;
    struct packed in;
    bool started;        /* false until the first call for this input has returned */
    bool has_same_input; /* as at the call before */
    bool ended;
    uint64_t range_start, range_end;
    bool past_range;
    uint64_t opened_to; /* the end of a block at whose start the input still stands */
    bool asks_for_memory;
    uint64_t memory;   /* the most that it has needed for this input */
    size_t chunk_room; /* likewise, for a chunk of unknown size */
};

/* As allowance_ask, for more than the usual pieces and reads. The error has the file and place. */
int decoder_ask(struct decoder *decoder, uint64_t now, uint64_t at_most, struct error *error);

/* A state starts out as zeroed memory of the given size. The `free` functions release what it
 * points to, and may be NULL. */
struct codec_method {
    size_t encoder_size, decoder_size;
    /* `plain` is at most MAX_BLOCK_SIZE. The caller checks `to` for lack of memory. */
    int (*encode)(struct encoder *encoder, faro_bytes plain, bool last, struct buffer *to,
                  struct error *error);
    /* 1 after taking or making some bytes, 0 at the end, or -1. */
    int (*decode)(struct decoder *decoder, struct buffer *to, struct error *error);
    void (*free_encoder)(void *state);
    void (*free_decoder)(void *state);
};

extern const struct codec_method deflate_method, bgzf_method, bzip2_method, snappy_method,
    lz4_method, zstd_method, lzop_method, lzo_deflate_method;

#endif
