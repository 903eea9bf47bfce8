/* Hashes for tables, digests and checksums.
 * Job logs store them, so their values must not change. */
#ifndef FARO_BASE_HASH_H
#define FARO_BASE_HASH_H

#include "base/bytes.h"
#include "config.h"

#include <xxhash.h>
#ifdef HAVE_XXH_X86DISPATCH_H
#include <xxh_x86dispatch.h>
#endif

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

#define SHORT_KEY_MAX 15

static inline uint64_t hash_words(uint64_t a, uint64_t b)
{
    a ^= 0x9e3779b97f4a7c15u;
    b ^= 0xd6e8feb86659fd93u;
    /* Two products, since gcc passes both halves of one through the stack. */
    return a * b ^ (uint64_t)((uint128)a * b >> 64);
}

/* A key of up to SHORT_KEY_MAX bytes with its size + 1 in the last byte,
 * so it is never all zero. */
static inline struct padded16 pack_short_key(faro_bytes key)
{
    struct padded16 packed = load_padded16(key);
    packed.high |= (uint64_t)(key.size + 1) << 56;
    return packed;
}

static inline uint64_t hash_bytes(faro_bytes bytes)
{
    if (bytes.size > SHORT_KEY_MAX)
        return XXH3_64bits(bytes.data, bytes.size);
    struct padded16 packed = pack_short_key(bytes);
    return hash_words(packed.low, packed.high);
}

/* Adds to a hash of a sequence. Each step is a bijection, so one changed item always shows. */
static inline uint64_t hash_chain(uint64_t chain, uint64_t item)
{
    return ((chain << 23 | chain >> 41) ^ item) * 0xbf58476d1ce4e5b9u;
}

static inline uint64_t hash_chain_text(uint64_t chain, const char *text)
{
    return hash_chain(chain, hash_bytes(bytes_of(text, strlen(text))));
}

#endif
