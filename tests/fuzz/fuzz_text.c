/* A text must give the same records whole, in ranges, and from compressed blocks in ranges. The
 * first four bytes choose the delimiter, the codec, and the sizes of blocks and ranges.
 * Seeds: hadoop/lines/[bcdemn]*.txt */
#include "format/formats.h"
#include "format/text/reader.h"
#include "fuzz.h"

#define SETTINGS 4
#define MOST_BYTES 300

static struct error error;

/* Appends each record with its size. False if the text is refused. */
static bool read_in_ranges(const char *path, uint64_t size, uint64_t step,
                           const struct params *params, struct buffer *to)
{
    int status = 0;
    for (uint64_t start = 0; !status && start < size; start += step) {
        struct input_range range = {path, start, MIN(step, size - start)};
        struct reader *reader =
            (struct reader *)text_reader_open(&range, params, 1 + step % 16, &error);
        struct batch batch;
        status = -1;
        while (reader && (status = reader->next(reader, &batch, &error)) > 0) {
            REQUIRE(batch.count);
            for (size_t i = 0; i < batch.count; i++) {
                faro_bytes value = batch.records[i].value;
                buffer_append(to, &value.size, sizeof value.size);
                buffer_append(to, value.data, value.size);
            }
        }
        reader_close(reader);
    }
    REQUIRE(!status || error.permanent);
    return !status;
}

static void check_compressed(const struct codec *codec, faro_bytes text, size_t block_size,
                             uint64_t step, const struct params *params, faro_bytes expected)
{
    struct buffer packed = {0}, records = {0}, index_path = {0};
    struct encoder *encoder = encoder_open(codec, &error);
    REQUIRE(encoder);
    for (; text.size > block_size; text = bytes_after(text, block_size))
        REQUIRE(!(codec->id == CODEC_LZO ? encoder_write : encoder_finish)(
            encoder, bytes_of(text.data, block_size), &packed, &error));
    REQUIRE(!encoder_finish(encoder, text, &packed, &error));
    buffer_printf(&index_path, "%s",
                  fuzz_file(".lzo" BLOCK_INDEX_SUFFIX, encoder_block_index(encoder)));
    const char *path = fuzz_file(codec->extension, buffer_bytes(&packed));
    /* Only the check of what the file holds may refuse it. */
    if (read_in_ranges(path, packed.size, step, params, &records))
        REQUIRE(bytes_equal(buffer_bytes(&records), expected));
    else
        REQUIRE(!strncmp(error.message, "input ", strlen("input ")));
    unlink(path);
    unlink(index_path.data);
    encoder_close(encoder);
    buffer_free(&packed);
    buffer_free(&records);
    buffer_free(&index_path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const delimiters[] = {NULL, ";", "\r\n", "\n\n", "aba", "</a>", "\xbf"};
    static const enum codec_id ids[] = {CODEC_BZIP2, CODEC_LZO, CODEC_GZIP};
    if (size <= SETTINGS || size > MOST_BYTES)
        return -1;
    faro_bytes text = bytes_of(data + SETTINGS, size - SETTINGS);
    /* Lines among which a gzip file starts are rightly refused. */
    if (memmem(text.data, text.size, "\x1f\x8b\x08", 3))
        return -1;
    const char *delimiter = delimiters[data[0] % COUNT_OF(delimiters)];
    const struct codec *codec = codec_by_id(ids[data[1] % COUNT_OF(ids)]);
    struct params params = {0};
    REQUIRE(!delimiter || !params_set(&params, PARAM_DELIMITER, delimiter, &error));

    struct buffer whole = {0}, in_ranges = {0};
    const char *path = fuzz_file(".txt", text);
    REQUIRE(read_in_ranges(path, text.size, text.size, &params, &whole));
    REQUIRE(read_in_ranges(path, text.size, data[3] + 1U, &params, &in_ranges));
    REQUIRE(bytes_equal(buffer_bytes(&in_ranges), buffer_bytes(&whole)));
    unlink(path);
    if (codec->method)
        check_compressed(codec, text, data[2] + 1 + text.size / 16, data[3] + 20U, &params,
                         buffer_bytes(&whole));
    buffer_free(&whole);
    buffer_free(&in_ranges);
    params_free(&params);
    return 0;
}
