#include "codec/codec.h"
#include "support.h"

#include <unistd.h>

static struct error error;

static bool next_built_codec(const struct codec **codec)
{
    do
        *codec = codec_by_id(*codec ? (*codec)->id + 1 : 1);
    while (*codec && !(*codec)->method);
    return *codec;
}

static int decode_file(struct decoder *decoder, const char *path, struct buffer *to)
{
    struct vfs_file *file = vfs_open(path, VFS_READ, &error);
    assert_non_null(file);
    decoder_start(decoder, path, file);
    buffer_truncate(to, 0);
    int status;
    while ((status = decoder_next(decoder, to, &error)) > 0)
        assert_true(decoder_position(decoder) <= vfs_size(file));
    vfs_close(file, NULL);
    return status;
}

static struct buffer encode(const struct codec *codec, faro_bytes plain)
{
    struct buffer packed = {0};
    struct encoder *encoder = encoder_open(codec, &error);
    assert_succeeds(encoder_finish(encoder, plain, &packed, &error));
    encoder_close(encoder);
    return packed;
}

static void test_names(void **state)
{
    (void)state;
    const char *const names[] = {"gzip", "GZ", "GzipCodec",
                                 "org.apache.hadoop.io.compress.GzipCodec"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_ptr_equal(codec_find(names[i], &error), codec_by_id(CODEC_GZIP));
    assert_null(codec_find("com.example.GzipCodec", &error));
    assert_contains(error.message, "unknown codec 'com.example.GzipCodec'");
    assert_ptr_equal(codec_for_path("a.b/c.BZ2"), codec_by_id(CODEC_BZIP2));
    assert_null(codec_for_path("a.gz/c"));
    for (unsigned id = 1; codec_by_id(id); id++)
        assert_int_equal(codec_by_id(id)->id, id);
}

static void test_a_jobs_choice(void **state)
{
    (void)state;
    struct params params = {0};
    const struct codec *codec;
    set_param(&params, PARAM_MAP_COMPRESS_CODEC, "bzip2");
    assert_succeeds(codec_for_map_output(&params, &codec, &error));
    assert_null(codec);
    set_param(&params, PARAM_MAP_COMPRESS, "true");
    assert_succeeds(codec_for_map_output(&params, &codec, &error));
    assert_string_equal(codec->name, "bzip2");
    set_param(&params, PARAM_COMPRESS, "true");
    assert_succeeds(codec_for_output(&params, &codec, &error));
    assert_string_equal(codec->name, "deflate");
    set_param(&params, PARAM_COMPRESS_CODEC, "xz");
    assert_refused(codec_for_output(&params, &codec, &error), "compress.codec: unknown codec 'xz'");
    params_free(&params);
}

static void test_hadoops_files(void **state)
{
    (void)state;
    const char *const names[][2] = {{"empty", "empty"},
                                    {"small", "small"},
                                    {"twice", "twice"},
                                    {"large", "large"},
                                    {"large-onewrite", "large"}};
    size_t read = 0;
    for (const struct codec *codec = NULL; next_built_codec(&codec);) {
        struct decoder *decoder = decoder_open(codec, &error);
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            struct buffer actual = {0};
            struct buffer expected = read_file(data_path("hadoop/codec/%s.txt", names[i][1]));
            const char *path = data_path("hadoop/codec/%s.txt%s", names[i][0], codec->extension);
            if (!access(path, F_OK)) {
                assert_succeeds(decode_file(decoder, path, &actual));
                assert_bytes_equal(buffer_bytes(&actual), buffer_bytes(&expected));
                read++;
            }
            buffer_free(&actual);
            buffer_free(&expected);
        }
        decoder_close(decoder);
    }
    assert_true(read >= 10);
}

/* Each has the first 2,000 bytes of small.txt. The lz4, zstd and lzop programs made all but the
 * bzip2 file, whose block is of the randomised kind. */
static void test_other_writers_files(void **state)
{
    (void)state;
    const char *const names[] = {"frame.lz4", "legacy.lz4", "frame.zst",
                                 "adler.lzo", "crc.lzo",    "randomised.bz2"};
    struct buffer expected = read_file(data_path("hadoop/codec/small.txt")), actual = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct decoder *decoder = decoder_open(codec_for_path(names[i]), &error);
        if (!decoder) {
            assert_contains(error.message, "was built without");
            continue;
        }
        assert_succeeds(decode_file(decoder, data_path("codec/%s", names[i]), &actual));
        assert_bytes_equal(buffer_bytes(&actual), bytes_of(expected.data, 2000));
        decoder_close(decoder);
    }
    buffer_free(&expected);
    buffer_free(&actual);
}

static void test_joined_streams_written_in_pieces(void **state)
{
    (void)state;
    for (const struct codec *codec = NULL; next_built_codec(&codec);) {
        struct encoder *encoder = encoder_open(codec, &error);
        struct decoder *decoder = decoder_open(codec, &error);
        struct buffer plain = {0}, packed = {0}, actual = {0};
        const size_t sizes[] = {1, 0, 300000, 0, random_below(5000), 256 * KIB};
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            size_t start = plain.size, first = random_below(sizes[i] + 1);
            append_random(&plain, sizes[i], i == 5 ? LITERAL("a") : LITERAL("abcdefgh \n\0\xff"));
            assert_succeeds(
                encoder_write(encoder, bytes_of(plain.data + start, first), &packed, &error));
            assert_succeeds(encoder_finish(
                encoder, bytes_after(buffer_bytes(&plain), start + first), &packed, &error));
        }
        assert_succeeds(decode_whole(decoder, buffer_bytes(&packed), plain.size, &actual, &error));
        assert_bytes_equal(buffer_bytes(&actual), buffer_bytes(&plain));
        assert_refused(
            decode_whole(decoder, buffer_bytes(&packed), plain.size - 1, &actual, &error),
            "more than the limit");
        write_file("packed", buffer_bytes(&packed));
        assert_succeeds(decode_file(decoder, "packed", &actual));
        assert_bytes_equal(buffer_bytes(&actual), buffer_bytes(&plain));
        encoder_close(encoder);
        decoder_close(decoder);
        buffer_free(&plain);
        buffer_free(&packed);
        buffer_free(&actual);
    }
}

static void test_every_truncation_is_refused(void **state)
{
    (void)state;
    for (const struct codec *codec = NULL; next_built_codec(&codec);) {
        struct decoder *decoder = decoder_open(codec, &error);
        struct buffer packed = encode(codec, LITERAL("one\ntwo\ntwo\ntwo\ntwo\ntwo\ntwo\ntwo\n"));
        struct buffer actual = {0};
        for (size_t size = 1; size < packed.size; size++) {
            write_file("cut", bytes_of(packed.data, size));
            assert_refused(decode_file(decoder, "cut", &actual), "is cut short at byte");
            assert_contains(error.message, "cut: the ");
        }
        buffer_append(&packed, "junk after the end", 18);
        write_file("long", buffer_bytes(&packed));
        assert_refused(decode_file(decoder, "long", &actual), "damaged at byte");
        decoder_close(decoder);
        buffer_free(&packed);
        buffer_free(&actual);
    }
}

static void test_flipped_bits_are_refused_or_harmless(void **state)
{
    (void)state;
    /* Not random, because Adler-32 does miss some damage to short texts. */
    struct buffer plain = read_file(data_path("hadoop/codec/small.txt"));
    buffer_truncate(&plain, 400);
    for (const struct codec *codec = NULL; next_built_codec(&codec);) {
        bool has_checksum =
            codec->id != CODEC_SNAPPY && codec->id != CODEC_LZ4 && codec->id != CODEC_LZO_DEFLATE;
        struct decoder *decoder = decoder_open(codec, &error);
        struct buffer packed = encode(codec, buffer_bytes(&plain)), actual = {0};
        for (size_t bit = 0; bit < 8 * packed.size; bit++) {
            unsigned char *byte = (unsigned char *)packed.data + bit / 8;
            *byte ^= 1U << bit % 8;
            buffer_truncate(&actual, 0);
            if (decode_whole(decoder, buffer_bytes(&packed), GIB, &actual, &error))
                assert_true(error.permanent);
            else if (has_checksum)
                assert_bytes_equal(buffer_bytes(&actual), buffer_bytes(&plain));
            *byte ^= 1U << bit % 8;
        }
        assert_true(actual.capacity < 2 * MIB);
        decoder_close(decoder);
        buffer_free(&packed);
        buffer_free(&actual);
    }
    buffer_free(&plain);
}

static int check_content(const struct codec *codec, faro_bytes content)
{
    write_file("data", content);
    struct vfs_file *file = vfs_open("data", VFS_READ, &error);
    struct params params = {0};
    if (codec)
        set_param(&params, PARAM_INPUT_CODEC, codec->name);
    int status = codec_check_input("data", file, &params, &error);
    params_free(&params);
    vfs_close(file, NULL);
    return status;
}

static void test_content_is_recognised(void **state)
{
    (void)state;
    struct buffer plain = read_file(data_path("hadoop/codec/small.txt"));
    for (const struct codec *codec = NULL; next_built_codec(&codec);) {
        struct buffer packed = encode(codec, buffer_bytes(&plain));
        assert_succeeds(check_content(codec, buffer_bytes(&packed)));
        assert_refused(check_content(NULL, buffer_bytes(&packed)), codec->extension);
        buffer_free(&packed);
    }
    assert_refused(check_content(codec_by_id(CODEC_BZIP2), LITERAL("\x1f\x8b\x08\0")),
                   "compressed with gzip, but would be read as bzip2");
    assert_refused(check_content(NULL, LITERAL("\xfd\x37zXZ\0")), "compressed with xz");
    assert_succeeds(check_content(NULL, LITERAL("x^2 + y^2 = z^2\n")));
    assert_succeeds(check_content(NULL, LITERAL("BZh9 starts a bzip2 file\n")));
    assert_succeeds(check_content(NULL, LITERAL("\0\0\0\1\0\0\0\2\0\0\0\3")));
    assert_succeeds(check_content(NULL, FARO_EMPTY));
    buffer_free(&plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_names),
        cmocka_unit_test(test_a_jobs_choice),
        cmocka_unit_test(test_hadoops_files),
        cmocka_unit_test(test_other_writers_files),
        test_in_temp_directory(test_joined_streams_written_in_pieces),
        test_in_temp_directory(test_every_truncation_is_refused),
        cmocka_unit_test(test_flipped_bits_are_refused_or_harmless),
        test_in_temp_directory(test_content_is_recognised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
