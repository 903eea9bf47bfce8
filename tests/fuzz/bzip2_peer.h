/* Compares our decoding of a bzip2 block with libbz2's, for a fuzz target and a unit test.
 *
 * Nearly every changed block fails its checksum in both, which would compare nothing. So libbz2
 * gets the block with the checksum of what we made of it. */
#ifndef FARO_TESTS_BZIP2_PEER_H
#define FARO_TESTS_BZIP2_PEER_H

#include "base/buffer.h"
#include "codec/bzip2/bzip2_bits.h"
#include "codec/bzip2/bzip2_block.h"

#include <bzlib.h>

#define PEER_HEADER "BZh91AY&SY"
#define PEER_CRC_BIT (8 * strlen(PEER_HEADER))
#define PEER_LIMIT (2 * MIB)

enum peer_verdict { PEER_BOTH_DECODE, PEER_BOTH_REFUSE, PEER_NOT_COMPARED, PEER_DIFFERS };

static inline void peer_put_bits(char *to, size_t bit, unsigned count, uint64_t bits)
{
    for (; count--; bit++) {
        unsigned mask = 0x80U >> bit % 8;
        to[bit / 8] = (char)(bits >> count & 1 ? to[bit / 8] | mask : to[bit / 8] & ~mask);
    }
}

/* Returns libbz2's status. */
static inline int peer_decode(struct buffer *stream, faro_bytes *plain)
{
    static char room[2 * PEER_LIMIT];
    bz_stream peer = {.next_in = stream->data,
                      .avail_in = (unsigned)stream->size,
                      .next_out = room,
                      .avail_out = sizeof room};
    int status = BZ2_bzDecompressInit(&peer, 0, 0);
    if (status == BZ_OK)
        status = BZ2_bzDecompress(&peer);
    *plain = bytes_of(room, peer.total_out_lo32);
    BZ2_bzDecompressEnd(&peer);
    return status;
}

static inline enum peer_verdict peer_compare_in(struct buffer *stream)
{
    static struct bzip2_block block;
    static char ours[PEER_LIMIT + BZIP2_EXPAND_EXTRA];
    faro_bytes theirs;
    if (bzip2_read_block(&block, buffer_bytes(stream), PEER_CRC_BIT - MARKER_BITS) != BZIP2_READ) {
        peer_decode(stream, &theirs);
        return theirs.size ? PEER_DIFFERS : PEER_BOTH_REFUSE;
    }
    if (block.randomised)
        return PEER_NOT_COMPARED;
    bzip2_unsort(&block);
    size_t size = bzip2_expand(&block, ours, PEER_LIMIT);
    if (!bzip2_is_expanded(&block))
        return PEER_NOT_COMPARED;

    buffer_truncate(stream, block.end_bit / 8 + (block.end_bit % 8 > 0));
    if (!buffer_extend(stream, (MARKER_BITS + 32) / 8))
        return PEER_NOT_COMPARED;
    peer_put_bits(stream->data, PEER_CRC_BIT, 32, ~block.crc);
    peer_put_bits(stream->data, block.end_bit, MARKER_BITS, END_MARKER);
    peer_put_bits(stream->data, block.end_bit + MARKER_BITS, 32, ~block.crc);
    if (peer_decode(stream, &theirs) == BZ_STREAM_END)
        return bytes_equal(theirs, bytes_of(ours, size)) ? PEER_BOTH_DECODE : PEER_DIFFERS;
    /* We take a last run that lacks its count as four bytes, and leave it to the checksum. */
    bool ends_in_run = size >= 4 && !memcmp(ours + size - 4, ours + size - 3, 3);
    return ends_in_run ? PEER_NOT_COMPARED : PEER_DIFFERS;
}

/* Takes a stream, and reads what follows the place of its first marker as a block. */
static inline enum peer_verdict peer_compare(faro_bytes packed)
{
    if (packed.size <= strlen(PEER_HEADER))
        return PEER_NOT_COMPARED;
    struct buffer stream = {0};
    buffer_append(&stream, PEER_HEADER, strlen(PEER_HEADER));
    buffer_append(&stream, packed.data + stream.size, packed.size - stream.size);
    enum peer_verdict verdict = stream.failed ? PEER_NOT_COMPARED : peer_compare_in(&stream);
    buffer_free(&stream);
    return verdict;
}

#endif
