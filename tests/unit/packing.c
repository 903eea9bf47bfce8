#include "packing.h"

#include <stdio.h>

void append_deflated(struct buffer *to, faro_bytes plain, int level, int window_bits)
{
    z_stream stream = {.next_in = (const Bytef *)plain.data, .avail_in = (uInt)plain.size};
    assert_int_equal(deflateInit2(&stream, level, Z_DEFLATED, window_bits, 8, 0), Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, plain.size) + 16;
    stream.next_out = (Bytef *)buffer_extend(to, stream.avail_out);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    buffer_truncate(to, to->size - stream.avail_out);
    deflateEnd(&stream);
}

static void append_little_endian(struct buffer *to, size_t size, uint64_t number)
{
    for (; size--; number >>= 8)
        buffer_append(to, &(char){(char)number}, 1);
}

void append_bgzf_block(struct buffer *to, faro_bytes plain, int level)
{
    struct buffer data = {0};
    append_deflated(&data, plain, level, -MAX_WBITS);
    buffer_append(to, "\x1f\x8b\x08\x04\0\0\0\0\0\xff\6\0BC\2\0", 16);
    append_little_endian(to, 2, data.size + 25);
    buffer_append(to, data.data, data.size);
    append_little_endian(to, 4, crc32_z(0, (const Bytef *)plain.data, plain.size));
    append_little_endian(to, 4, plain.size);
    buffer_free(&data);
}

static faro_bytes cut_block(faro_bytes *plain, size_t most)
{
    size_t size = most ? random_below(most) : SIZE_MAX;
    faro_bytes block = bytes_of(plain->data, MIN(size, plain->size));
    *plain = bytes_after(*plain, block.size);
    return block;
}

void append_bgzf(struct buffer *to, faro_bytes plain, size_t most, int level)
{
    while (plain.size)
        append_bgzf_block(to, cut_block(&plain, MIN(most, 65000)), level);
    append_bgzf_block(to, FARO_EMPTY, Z_DEFAULT_COMPRESSION);
}

const char *write_bgzf(faro_bytes plain, size_t most)
{
    struct buffer packed = {0};
    append_bgzf(&packed, plain, most, (int)random_below(2));
    write_file("in.bgz", buffer_bytes(&packed));
    buffer_free(&packed);
    return "in.bgz";
}

const char *write_compressed(enum codec_id id, faro_bytes plain, size_t most)
{
    static char path[32];
    const struct codec *codec = codec_by_id(id);
    snprintf(path, sizeof path, "in%s", codec->extension);
    struct error error;
    struct encoder *encoder = encoder_open(codec, &error);
    struct buffer packed = {0};
    while (most && plain.size)
        assert_succeeds((id == CODEC_LZO ? encoder_write : encoder_finish)(
            encoder, cut_block(&plain, most), &packed, &error));
    assert_succeeds(encoder_finish(encoder, plain, &packed, &error));
    write_file(path, buffer_bytes(&packed));
    if (id == CODEC_LZO)
        write_file("in.lzo.index", encoder_block_index(encoder));
    encoder_close(encoder);
    buffer_free(&packed);
    return path;
}

const char *write_in_any_codec(faro_bytes plain, size_t most)
{
    static const enum codec_id ids[] = {CODEC_BZIP2, CODEC_LZO, CODEC_GZIP};
    size_t choice = random_below(COUNT_OF(ids) + 1);
    return choice < COUNT_OF(ids) && codec_by_id(ids[choice])->method
               ? write_compressed(ids[choice], plain, most)
               : write_bgzf(plain, most);
}
