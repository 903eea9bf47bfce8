/* The index beside an lzop file: each block's offset, as a big-endian int64. */
#ifndef FARO_CODEC_LZO_INDEX_H
#define FARO_CODEC_LZO_INDEX_H

#include "codec/codec.h"

#define LZO_INDEX_ENTRY_SIZE 8
#define LZO_NO_BLOCK UINT64_MAX

/* The first block at or after `offset` in the lzop file at `path`, or LZO_NO_BLOCK. */
int lzo_index_find(const char *path, uint64_t offset, uint64_t *block, struct error *error);
bool lzo_index_exists(const char *path);

#endif
