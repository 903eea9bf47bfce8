/* Whatever its index holds, an lzop file read in ranges gives its data or an error. */
#include "codec/codec.h"
#include "fuzz.h"

#define TEXT "each block has a few bytes of this, and none may be lost or read twice"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct encoder *encoder = encoder_open(codec_by_id(CODEC_LZO), &error);
    struct decoder *decoder = decoder_open(codec_by_id(CODEC_LZO), &error);
    REQUIRE(encoder && decoder);
    struct buffer packed = {0}, index = {0}, text = {0}, path = {0};
    for (size_t at = 0; at < strlen(TEXT); at += 10)
        REQUIRE(
            !encoder_write(encoder, bytes_of(&TEXT[at], strnlen(&TEXT[at], 10)), &packed, &error));
    REQUIRE(!encoder_finish(encoder, FARO_EMPTY, &packed, &error));

    /* The first byte is the ranges' size, and the others change the true index or add to it. */
    uint64_t step = size ? data[0] + 1U : 50;
    buffer_append(&index, encoder_block_index(encoder).data, encoder_block_index(encoder).size);
    for (size_t i = 1; i < size; i++)
        if (i <= index.size)
            index.data[i - 1] = (char)(index.data[i - 1] ^ data[i]);
        else
            buffer_append(&index, data + i, 1);
    buffer_printf(&path, "%s", fuzz_file(".lzo", buffer_bytes(&packed)));
    const char *index_path = fuzz_file(".lzo.index", buffer_bytes(&index));

    struct vfs_file *file = vfs_open(path.data, VFS_READ, &error);
    int status = 0;
    for (uint64_t start = 0; status >= 0 && start < packed.size; start += step) {
        decoder_start(decoder, path.data, file);
        decoder_set_range(decoder, start, start + step);
        size_t owned = text.size;
        while ((status = decoder_next(decoder, &text, &error)) > 0 && !decoder_past_range(decoder))
            owned = text.size;
        buffer_truncate(&text, owned);
    }
    REQUIRE(status < 0 ? error.permanent
                       : bytes_equal(buffer_bytes(&text), bytes_of(TEXT, strlen(TEXT))));

    vfs_close(file, NULL);
    unlink(path.data);
    unlink(index_path);
    encoder_close(encoder);
    decoder_close(decoder);
    buffer_free(&packed);
    buffer_free(&index);
    buffer_free(&text);
    buffer_free(&path);
    return 0;
}
