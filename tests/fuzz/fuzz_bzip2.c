/* The bzip2 decoder must accept all that libbz2 does, with the same result, also where the checksum
 * is wrong; and a file read as two ranges must give the same bytes or an error.
 * Seeds: hadoop/codec/[elst]*.bz2 codec/[a-z]*.bz2 */
#include "bzip2_peer.h"
#include "codec/codec.h"
#include "fuzz.h"

#define LIMIT (2 * MIB)

/* Appends the range's own blocks, and reads a piece past them as a reader of lines does. */
static bool decode_range(struct decoder *decoder, const char *path, uint64_t start, uint64_t end,
                         struct buffer *to)
{
    struct error error;
    struct vfs_file *file = vfs_open(path, VFS_READ, &error);
    REQUIRE(file);
    decoder_start(decoder, path, file);
    decoder_set_range(decoder, start, end);
    int status;
    size_t owned = to->size;
    while ((status = decoder_next(decoder, to, &error)) > 0 && !decoder_past_range(decoder) &&
           to->size <= LIMIT)
        owned = to->size;
    bool whole = status >= 0 && to->size <= LIMIT;
    buffer_truncate(to, owned);
    vfs_close(file, NULL);
    return whole;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char expected[LIMIT];
    static struct decoder *decoder;
    static struct buffer whole, in_ranges;
    struct error error;
    if (size < 2 || (!decoder && !(decoder = decoder_open(codec_by_id(CODEC_BZIP2), &error))))
        return 0;
    buffer_truncate(&whole, 0);
    buffer_truncate(&in_ranges, 0);
    bool decodes = !decode_whole(decoder, bytes_of(data, size), LIMIT, &whole, &error);

    bz_stream peer = {.next_in = (char *)data,
                      .avail_in = (unsigned)size,
                      .next_out = expected,
                      .avail_out = LIMIT};
    REQUIRE(BZ2_bzDecompressInit(&peer, 0, 0) == BZ_OK);
    if (BZ2_bzDecompress(&peer) == BZ_STREAM_END && !peer.avail_in)
        REQUIRE(decodes &&
                bytes_equal(buffer_bytes(&whole), bytes_of(expected, peer.total_out_lo32)));
    BZ2_bzDecompressEnd(&peer);
    REQUIRE(peer_compare(bytes_of(data, size)) != PEER_DIFFERS);

    const char *path = fuzz_file(".bz2", bytes_of(data, size));
    uint64_t cut = 1 + (data[size - 1] * (uint64_t)257 + data[size / 2]) % (size - 1);
    bool first = decode_range(decoder, path, 0, cut, &in_ranges);
    if (decode_range(decoder, path, cut, size, &in_ranges) && first && decodes)
        REQUIRE(bytes_equal(buffer_bytes(&in_ranges), buffer_bytes(&whole)));
    unlink(path);
    return 0;
}
