/* The bytes of a keyed table's files, for their writer and their reader. docs/formats.md tells
 * them.
 *
 *   blocks of rows | blocks of the index | root | filter | description | trailer
 *
 * Rows, the index and the root are all blocks of records in key order. A record of the index has
 * the last key of a block of rows and says where that lies, and so does the root for the index. */
#ifndef FARO_KEYED_FILE_LAYOUT_H
#define FARO_KEYED_FILE_LAYOUT_H

#include "base/crc32c.h"
#include "keyed/row.h"

#include "config.h"

#include <xxhash.h>

#define KV_FILE_MAGIC "FAROKV1\n"
#define KV_MAGIC_SIZE (sizeof KV_FILE_MAGIC - 1)
/* Where the description starts, and the magic. */
#define KV_TRAILER_SIZE (sizeof(uint64_t) + KV_MAGIC_SIZE)
/* The size of what follows in its lower half, and the checksum in its upper. */
#define KV_BLOCK_HEADER_SIZE sizeof(uint64_t)
#define KV_BLOCK_SIZE (4 * KIB)

#define KV_FILTER_BITS_PER_ROW 12
#define KV_FILTER_PROBES 5

/* The file's id and the offset count too, so that a block which lies in the wrong place shows. */
static inline uint64_t kv_block_header(uint64_t file_id, uint64_t offset, faro_bytes content)
{
    uint64_t place = file_id ^ offset;
    return content.size |
           (uint64_t)crc32c((uint32_t)(place ^ place >> 32), content.data, content.size) << 32;
}

static inline uint64_t kv_filter_hash(faro_bytes stored_key)
{
    return XXH3_64bits(stored_key.data, stored_key.size);
}

/* A filter is words of 64 bits. A key sets a few bits, all in one word. */
static inline size_t kv_filter_offset(uint64_t hash, size_t filter_size)
{
    return (size_t)((hash >> 32) * (filter_size / sizeof(uint64_t)) >> 32) * sizeof(uint64_t);
}

static inline uint64_t kv_filter_bits(uint64_t hash)
{
    uint64_t bits = 0;
    for (int i = 0; i < KV_FILTER_PROBES; i++)
        bits |= (uint64_t)1 << (hash >> 6 * i & 63);
    return bits;
}

#endif
