/* Compressed files for tests. Blocks, or joined streams, end after random numbers of bytes below
 * `most`, so some are empty; 0 makes one. The writers return the path. */
#ifndef FARO_TESTS_PACKING_H
#define FARO_TESTS_PACKING_H

#include "codec/codec.h"
#include "support.h"

#define ZLIB_CONST
#include <zlib.h>

/* `window_bits` is zlib's, and so chooses the wrapper. Level 0 keeps the bytes as they are. */
void append_deflated(struct buffer *to, faro_bytes plain, int level, int window_bits);
void append_bgzf_block(struct buffer *to, faro_bytes plain, int level);
/* With the end marker. */
void append_bgzf(struct buffer *to, faro_bytes plain, size_t most, int level);

const char *write_bgzf(faro_bytes plain, size_t most);
const char *write_compressed(enum codec_id id, faro_bytes plain, size_t most);
/* In bzip2, BGZF, LZO with its index, or ordinary gzip. */
const char *write_in_any_codec(faro_bytes plain, size_t most);

#endif
