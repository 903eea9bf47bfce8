/* LZO: in the files of the lzop program, which an index makes splittable,
 * and in Hadoop's framing. */
#include "codec/framing.h"
#include "codec/lzo_index.h"

#include <config.h>

#ifdef HAVE_LZO
#include <inttypes.h>
#include <lzo/lzo1x.h>
#include <zlib.h>

#define MAGIC "\x89LZO\0\r\n\x1a\n"
#define MAGIC_SIZE 9
#define LONG_HEADER_VERSION 0x0940
#define NEWEST_VERSION 0x1040
#define BLOCK_SIZE (256 * KIB)
#define BLOCK_HEADER_SIZE 12 /* as written: two sizes and a checksum */

enum {
    PLAIN_ADLER = 0x1,
    STORED_ADLER = 0x2,
    EXTRA_FIELD = 0x40,
    PLAIN_CRC = 0x100,
    STORED_CRC = 0x200,
    FILTER = 0x800,
    HEADER_CRC = 0x1000,
    MADE_ON_UNIX = 0x03000000,
};

struct decoding {
    bool in_member;
    uint32_t flags;
    bool hands_over;
    uint64_t next_range_block; /* where the index will make the next range start */
};

static bool pack(void *state, faro_bytes plain, char *to, size_t *size)
{
    lzo_uint made = 0;
    int status =
        lzo1x_1_compress((const lzo_bytep)plain.data, plain.size, (lzo_bytep)to, &made, state);
    *size = made;
    return status == LZO_E_OK;
}

static bool unpack(faro_bytes packed, char *to, size_t *size)
{
    lzo_uint made = *size;
    int status = lzo1x_decompress_safe((const lzo_bytep)packed.data, packed.size, (lzo_bytep)to,
                                       &made, NULL);
    *size = made;
    return status == LZO_E_OK;
}

static const struct block_compressor lzo = {pack, unpack};

static uint32_t checksum(bool crc, const char *data, size_t size)
{
    const Bytef *bytes = (const Bytef *)data;
    return (uint32_t)(crc ? crc32_z(0, bytes, size) : adler32_z(1, bytes, size));
}

static void write_header(struct buffer *to)
{
    buffer_append(to, MAGIC, MAGIC_SIZE);
    size_t start = to->size;
    append_big_endian(to, 2, 0x1010); /* the versions of lzop and the library that Hadoop gives */
    append_big_endian(to, 2, 0x2060);
    append_big_endian(to, 2, LONG_HEADER_VERSION);
    append_big_endian(to, 1, 1); /* method LZO1X-1 */
    append_big_endian(to, 1, 5); /* level */
    append_big_endian(to, 4, MADE_ON_UNIX | PLAIN_ADLER);
    append_big_endian(to, 4, 0100644);
    append_big_endian(to, 8, 0); /* no time */
    append_big_endian(to, 1, 0); /* no name */
    if (!to->failed)
        append_big_endian(to, 4, checksum(false, to->data + start, to->size - start));
}

static int write_block(void *state, faro_bytes plain, struct buffer *to, struct error *error)
{
    size_t room = packed_bound(plain.size), stored = room;
    char *block = buffer_extend(to, BLOCK_HEADER_SIZE + room);
    if (!block)
        return error_no_memory(error);
    if (!pack(state, plain, block + BLOCK_HEADER_SIZE, &stored) || stored >= plain.size) {
        memcpy(block + BLOCK_HEADER_SIZE, plain.data, plain.size);
        stored = plain.size;
    }
    put_big_endian(block, 4, plain.size);
    put_big_endian(block + 4, 4, stored);
    put_big_endian(block + 8, 4, checksum(false, plain.data, plain.size));
    buffer_truncate(to, to->size - room + stored);
    return 0;
}

static int encode_lzop(struct encoder *encoder, faro_bytes plain, bool last, struct buffer *to,
                       struct error *error)
{
    size_t before = to->size;
    if (!encoder->started)
        write_header(to);
    while (plain.size) {
        faro_bytes block = bytes_of(plain.data, MIN(plain.size, BLOCK_SIZE));
        append_big_endian(&encoder->block_index, LZO_INDEX_ENTRY_SIZE,
                          encoder->packed_size + to->size - before);
        if (write_block(encoder->state, block, to, error))
            return -1;
        plain = bytes_after(plain, block.size);
    }
    if (last)
        append_big_endian(to, 4, 0);
    return 0;
}

static int read_header(struct decoding *state, struct packed *in, struct error *error)
{
    if (packed_want(in, MAGIC_SIZE, error))
        return -1;
    if (memcmp(in->bytes.data, MAGIC, MIN(in->bytes.size, MAGIC_SIZE)) != 0)
        return packed_damaged(in, error, "lzop's header is not there");
    if (packed_need(in, MAGIC_SIZE + 2, error))
        return -1;
    packed_skip(in, MAGIC_SIZE);
    bool is_long = big_endian_at(in->bytes.data, 2) >= LONG_HEADER_VERSION;
    size_t method_at = is_long ? 6 : 4, flags_at = is_long ? 8 : 5, name_at = is_long ? 25 : 18;
    if (packed_need(in, name_at, error))
        return -1;
    size_t size = name_at + big_endian_at(in->bytes.data + name_at - 1, 1);
    if (packed_need(in, size + 4, error))
        return -1;
    const char *header = in->bytes.data;
    state->flags = (uint32_t)big_endian_at(header + flags_at, 4);
    if (state->flags & (FILTER | EXTRA_FIELD))
        return packed_unsupported(in, "lzop's --filter, which Faro lacks", error);
    if (big_endian_at(header + size, 4) != checksum(state->flags & HEADER_CRC, header, size))
        return packed_damaged(in, error, "the header's checksum is wrong");
    if (header[method_at] < 1 || header[method_at] > 3 ||
        (is_long && big_endian_at(header + 4, 2) > NEWEST_VERSION))
        return packed_damaged(in, error, "its method or version is unknown");
    packed_skip(in, size + 4);
    state->in_member = true;
    return 0;
}

struct checksums {
    bool has_adler, has_crc;
    uint32_t adler, crc;
};

static int read_checksums(struct packed *in, struct checksums *sums, struct error *error)
{
    if (sums->has_adler && packed_number(in, 4, &sums->adler, error))
        return -1;
    return sums->has_crc ? packed_number(in, 4, &sums->crc, error) : 0;
}

static bool checksums_match(const struct checksums *sums, const char *data, size_t size)
{
    return (!sums->has_adler || sums->adler == checksum(false, data, size)) &&
           (!sums->has_crc || sums->crc == checksum(true, data, size));
}

static int read_block(struct decoder *decoder, uint32_t plain, struct buffer *to,
                      struct error *error)
{
    struct packed *in = &decoder->in;
    uint32_t flags = ((const struct decoding *)decoder->state)->flags, stored;
    if (packed_number(in, 4, &stored, error))
        return -1;
    if (plain > plain_bound(stored) || stored > plain)
        return packed_damaged(in, error, "a block claims to pack %" PRIu32 " bytes into %" PRIu32,
                              plain, stored);
    bool is_packed = stored < plain;
    struct checksums of_plain = {.has_adler = flags & PLAIN_ADLER, .has_crc = flags & PLAIN_CRC};
    struct checksums of_stored = {.has_adler = is_packed && flags & STORED_ADLER,
                                  .has_crc = is_packed && flags & STORED_CRC};
    if (read_checksums(in, &of_plain, error) || read_checksums(in, &of_stored, error) ||
        decoder_ask(decoder, stored + plain, 2 * (uint64_t)plain, error) ||
        packed_need(in, stored, error))
        return -1;
    char *room = extend_for_block(to, plain);
    if (!room)
        return error_no_memory(error);
    size_t made = plain;
    if (!is_packed)
        memcpy(room, in->bytes.data, plain);
    else if (!unpack(bytes_of(in->bytes.data, stored), room, &made) || made != plain)
        return packed_damaged(in, error, "a block does not decode");
    if (!checksums_match(&of_stored, in->bytes.data, stored) ||
        !checksums_match(&of_plain, room, plain))
        return packed_damaged(in, error, "a block's checksum is wrong");
    packed_skip(in, stored);
    return 0;
}

/* Each range checks that the blocks lead to where the index makes the next one start, so a stale
 * index cannot lose or double a block. */
static int check_hand_over(const struct decoder *decoder, uint64_t block, struct error *error)
{
    const struct decoding *state = decoder->state;
    if (!state->hands_over || decoder->past_range || block == state->next_range_block)
        return 0;
    return error_permanent(error,
                           "%s" BLOCK_INDEX_SUFFIX " does not match its file after byte %" PRIu64
                           "; remove the index or make it again",
                           decoder->in.path, decoder->range_end);
}

/* 0 if the range has no block. */
static int start_range(struct decoder *decoder, struct error *error)
{
    struct decoding *state = decoder->state;
    struct packed *in = &decoder->in;
    state->hands_over =
        decoder->range_end != UINT64_MAX && (decoder->range_start || lzo_index_exists(in->path));
    if (read_header(state, in, error) ||
        (state->hands_over &&
         lzo_index_find(in->path, decoder->range_end, &state->next_range_block, error)))
        return -1;
    if (!decoder->range_start)
        return 1;
    uint64_t first;
    if (lzo_index_find(in->path, decoder->range_start, &first, error))
        return -1;
    if (first >= decoder->range_end)
        return check_hand_over(decoder, first, error);
    packed_seek(in, first);
    return 1;
}

static int decode_member(struct decoder *decoder, struct buffer *to, struct error *error)
{
    struct decoding *state = decoder->state;
    struct packed *in = &decoder->in;
    if (!state->in_member && packed_at_end(in))
        return check_hand_over(decoder, LZO_NO_BLOCK, error);
    if (!state->in_member && read_header(state, in, error))
        return -1;
    uint64_t block = in->offset;
    uint32_t plain;
    if (packed_number(in, 4, &plain, error))
        return -1;
    state->in_member = plain > 0;
    if (!plain)
        return 1;
    if (block >= decoder->range_end) {
        if (check_hand_over(decoder, block, error))
            return -1;
        decoder->past_range = true;
    }
    return read_block(decoder, plain, to, error) ? -1 : 1;
}

static int decode_lzop(struct decoder *decoder, struct buffer *to, struct error *error)
{
    if (decoder->started)
        return decode_member(decoder, to, error);
    int status = start_range(decoder, error);
    if (status <= 0 || !decoder->range_start || decode_member(decoder, to, error) >= 0)
        return status;
    return error_prefix(error, "%s" BLOCK_INDEX_SUFFIX " does not match its file, or else",
                        decoder->in.path);
}

const struct codec_method lzop_method = {.encoder_size = LZO1X_1_MEM_COMPRESS,
                                         .decoder_size = sizeof(struct decoding),
                                         .encode = encode_lzop,
                                         .decode = decode_lzop};

static int encode_framed(struct encoder *encoder, faro_bytes plain, bool last, struct buffer *to,
                         struct error *error)
{
    (void)last;
    return framing_encode(&lzo, encoder, plain, to, error);
}

static int decode_framed(struct decoder *decoder, struct buffer *to, struct error *error)
{
    return framing_decode(&lzo, decoder->state, decoder, to, error);
}

const struct codec_method lzo_deflate_method = {.encoder_size = LZO1X_1_MEM_COMPRESS,
                                                .decoder_size = sizeof(struct framing),
                                                .encode = encode_framed,
                                                .decode = decode_framed};
#endif
