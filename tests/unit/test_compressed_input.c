/* A compressed file must give the records of its plain twin, however it is cut into ranges. */
#include "../fuzz/bzip2_peer.h"
#include "codec/codec.h"
#include "format/formats.h"
#include "format/kept_reader.h"
#include "format/splits.h"
#include "packing.h"

#include <stdio.h>
#include <unistd.h>

static struct error error;
static struct params params;
static struct kept_reader kept; /* most ranges go on with the reader of the one before */

static int read_range(const struct input_format *format, struct input_range range,
                      struct buffer *records)
{
    if (!range.start || !random_below(3))
        kept_reader_close(&kept);
    struct reader *reader = kept_reader_open(&kept, format, &range, 0, &params, &error);
    struct batch batch;
    int status = -1;
    while (reader && (status = reader->next(reader, &batch, &error)) > 0) {
        for (size_t i = 0; i < batch.count; i++) {
            buffer_append(records, batch.records[i].value.data, batch.records[i].value.size);
            buffer_append(records, "|", 1);
        }
    }
    if (status)
        kept_reader_close(&kept);
    return status;
}

static uint64_t size_of(const char *path)
{
    struct vfs_status status;
    assert_succeeds(vfs_stat(path, &status, &error));
    return status.size;
}

/* The first range has `first` bytes, and the others `step`. */
static int read_in_ranges(const struct input_format *format, const char *path, uint64_t first,
                          uint64_t step, struct buffer *records)
{
    buffer_truncate(records, 0);
    for (uint64_t start = 0, size = size_of(path), length = first; start < size;
         start += length, length = step)
        if (read_range(format, (struct input_range){path, start, MIN(length, size - start)},
                       records))
            return -1;
    return 0;
}

static void assert_reads_as(const struct input_format *format, const char *path, uint64_t first,
                            uint64_t step, const struct buffer *expected)
{
    struct buffer records = {0};
    assert_succeeds(read_in_ranges(format, path, first, step, &records));
    assert_bytes_equal(buffer_bytes(&records), buffer_bytes(expected));
    buffer_free(&records);
}

/* Writes the plain twin, and returns its records. */
static struct buffer plain_records(const struct input_format *format, faro_bytes plain)
{
    struct buffer records = {0};
    write_file("plain", plain);
    assert_succeeds(read_in_ranges(format, "plain", GIB, GIB, &records));
    return records;
}

static void random_text_in_random_ranges(void **state)
{
    (void)state;
    static const char *const delimiters[] = {NULL, NULL, "+", "+a", "+++", "\n\n"};
    for (int trial = 0; trial < 400; trial++) {
        const char *delimiter = delimiters[random_below(COUNT_OF(delimiters))];
        if (delimiter)
            set_param(&params, PARAM_DELIMITER, delimiter);
        struct buffer plain = {0};
        buffer_printf(&plain, "%s", trial % 5 ? "" : "\xef\xbb\xbf");
        append_random(&plain, random_below(40), LITERAL("aab++\r\n\n"));
        struct buffer expected = plain_records(&text_input_format, buffer_bytes(&plain));
        const char *path = write_in_any_codec(buffer_bytes(&plain), 2 + random_below(8));
        assert_reads_as(&text_input_format, path, GIB, GIB, &expected);
        assert_reads_as(&text_input_format, path, 1 + random_below(50), 1 + random_below(60),
                        &expected);
        buffer_free(&plain);
        buffer_free(&expected);
        params_free(&params);
    }
}

static void bzip2_splits_are_hadoops(void **state)
{
    (void)state;
    struct table table;
    table_open(&table, data_path("hadoop/codec/bzip2-splits.tsv"));
    size_t rows = 0;
    for (; table_next(&table); rows++) {
        struct buffer records = {0};
        struct input_range range = {data_path("hadoop/codec/%s", table.fields[0].data),
                                    table_number(&table, 2), table_number(&table, 3)};
        assert_succeeds(read_range(&text_input_format, range, &records));
        uint64_t count = 0;
        for (size_t i = 0; i < records.size; i++)
            count += records.data[i] == '|';
        assert_int_equal(count, table_number(&table, 4));
        if (count)
            assert_memory_equal(records.data, table.fields[5].data, table.fields[5].size);
        buffer_free(&records);
    }
    assert_true(rows > 20);
    table_close(&table);
}

/* Takes the text of in.bz2, and returns how many markers that has, true or false. */
static size_t cut_near_every_marker(faro_bytes plain)
{
    struct buffer expected = plain_records(&text_input_format, plain);
    struct buffer packed = read_file("in.bz2");
    size_t markers = 0;
    for (size_t bit = 0; bit + MARKER_BITS <= 8 * packed.size; bit++) {
        if (bits_at(buffer_bytes(&packed), bit, MARKER_BITS) != BLOCK_MARKER)
            continue;
        markers++;
        for (size_t cut = bit / 8; cut <= bit / 8 + 1; cut++)
            assert_reads_as(&text_input_format, "in.bz2", cut, GIB, &expected);
    }
    buffer_free(&packed);
    buffer_free(&expected);
    return markers;
}

/* One stream as from bzip2 -1, in which a block also ends after each of the first `breaks` CRs. */
static void write_small_blocks(faro_bytes plain, size_t breaks)
{
    static char packed[MIB];
    bz_stream stream = {.next_out = packed, .avail_out = sizeof packed};
    assert_int_equal(BZ2_bzCompressInit(&stream, 1, 0, 0), BZ_OK);
    stream.next_in = (char *)plain.data;
    for (; breaks; breaks--) {
        stream.avail_in = (unsigned)strcspn(stream.next_in, "\r") + 1;
        assert_int_equal(BZ2_bzCompress(&stream, BZ_FLUSH), BZ_RUN_OK);
    }
    stream.avail_in = (unsigned)(plain.data + plain.size - stream.next_in);
    assert_int_equal(BZ2_bzCompress(&stream, BZ_FINISH), BZ_STREAM_END);
    write_file("in.bz2", bytes_of(packed, stream.total_out_lo32));
    BZ2_bzCompressEnd(&stream);
}

static void no_line_is_lost_or_doubled_at_a_block_edge(void **state)
{
    (void)state;
    struct buffer plain = {0};
    for (int number = 1; number <= 200000; number++)
        buffer_printf(&plain, "%d\n", number);
    write_small_blocks(buffer_bytes(&plain), 0);
    assert_int_equal(cut_near_every_marker(buffer_bytes(&plain)), 13);
    buffer_free(&plain);

    faro_bytes ends_in_cr = LITERAL("a\r\nb\rc\r\r\n\r\nd");
    write_small_blocks(ends_in_cr, 5);
    assert_int_equal(cut_near_every_marker(ends_in_cr), 6);
}

static void hadoops_files_in_ranges_of_many_sizes(void **state)
{
    (void)state;
    static const char *const names[] = {"empty", "small", "twice", "large"};
    size_t files = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct buffer plain = read_file(data_path("hadoop/codec/%s.txt", names[i]));
        struct buffer expected = plain_records(&text_input_format, buffer_bytes(&plain));
        for (unsigned id = 1; codec_by_id(id); id++) {
            const struct codec *codec = codec_by_id(id);
            const char *path = data_path("hadoop/codec/%s.txt%s", names[i], codec->extension);
            if (!codec->method || access(path, F_OK))
                continue;
            files++;
            for (uint64_t ranges = 1; ranges < 30; ranges += 1 + ranges / 3) {
                uint64_t step = divide_up(size_of(path), ranges);
                assert_reads_as(&text_input_format, path, step, step, &expected);
            }
        }
        buffer_free(&plain);
        buffer_free(&expected);
    }
    assert_true(files >= 10);
}

static void a_false_marker_starts_no_block(void **state)
{
    (void)state;
    /* A block's header has a bit for each byte value in use, and these values spell the marker. */
    struct buffer plain = {0};
    while (plain.size < 1000000) {
        for (int bit = 0; bit < MARKER_BITS; bit++)
            if (BLOCK_MARKER >> (MARKER_BITS - 1 - bit) & 1 && (plain.size < 50 || random_below(4)))
                buffer_append(&plain, &(char){(char)(' ' + bit)}, 1);
        buffer_append(&plain, "\n", 1);
    }
    write_compressed(CODEC_BZIP2, buffer_bytes(&plain), 0);
    assert_int_equal(cut_near_every_marker(buffer_bytes(&plain)), 4);
    buffer_free(&plain);
}

static void bzip2_data_of_every_texture(void **state)
{
    (void)state;
    struct buffer plain = {0}, packed = {0}, actual = {0};
    struct encoder *encoder = encoder_open(codec_by_id(CODEC_BZIP2), &error);
    struct decoder *decoder = decoder_open(codec_by_id(CODEC_BZIP2), &error);
    for (int trial = 0; trial < 120; trial++) {
        size_t size = trial < 2 ? 1000000 : random_below(trial % 3 ? 600 : 50000);
        size_t values = trial < 2 ? 256 : 1 + random_below(256),
               longest_run = trial % 2 ? 1 : 1 + random_below(600);
        size_t period = trial % 7 == 6 ? 1 + random_below(3000) : SIZE_MAX;
        buffer_truncate(&plain, 0);
        while (plain.size < MIN(size, period)) {
            size_t run = 1 + random_below(1 + random_below(longest_run));
            memset(buffer_extend(&plain, run), (int)random_below(1 + random_below(values)), run);
        }
        for (size_t unit = plain.size; plain.size < size;) {
            char *copy = buffer_extend(&plain, unit);
            memcpy(copy, plain.data, unit);
        }
        buffer_truncate(&packed, 0);
        buffer_truncate(&actual, 0);
        assert_succeeds(encoder_finish(encoder, buffer_bytes(&plain), &packed, &error));
        assert_succeeds(decode_whole(decoder, buffer_bytes(&packed), GIB, &actual, &error));
        assert_bytes_equal(buffer_bytes(&actual), buffer_bytes(&plain));
    }
    encoder_close(encoder);
    decoder_close(decoder);
    buffer_free(&plain);
    buffer_free(&packed);
    buffer_free(&actual);
}

static void changed_bzip2_blocks_decode_as_in_libbz2(void **state)
{
    (void)state;
    size_t verdicts[PEER_DIFFERS + 1] = {0};
    for (int trial = 0; trial < 40; trial++) {
        struct buffer plain = {0};
        /* The longer texts are unsorted side by side. */
        append_random(&plain, 1 + random_below(trial % 8 ? 400 : 60000),
                      trial % 2 ? LITERAL("aaaaaaab") : LITERAL("etaoin shrdlu\n\0\xff"));
        struct buffer packed = read_file(write_compressed(CODEC_BZIP2, buffer_bytes(&plain), 0));
        assert_int_equal(peer_compare(buffer_bytes(&packed)), PEER_BOTH_DECODE);
        for (int change = 0; change < 40; change++) {
            size_t bit = random_below(8 * (change % 2 ? packed.size : MIN(packed.size, 60)));
            unsigned char *byte = (unsigned char *)packed.data + bit / 8;
            *byte ^= 1U << bit % 8;
            verdicts[peer_compare(buffer_bytes(&packed))]++;
            *byte ^= 1U << bit % 8;
        }
        buffer_free(&plain);
        buffer_free(&packed);
    }
    assert_int_equal(verdicts[PEER_DIFFERS], 0);
    assert_true(verdicts[PEER_BOTH_DECODE] > 200 && verdicts[PEER_BOTH_REFUSE] > 50);
}

static void damage_fails_some_range_or_is_harmless(void **state)
{
    (void)state;
    struct buffer plain = {0}, records = {0};
    /* With few letters, Adler-32 would miss some damage. */
    append_random(&plain, 200, LITERAL("abcdefghijklmnopqrstuvwxyz0123456789\n\n\n"));
    struct buffer expected = plain_records(&text_input_format, buffer_bytes(&plain));
    static const struct {
        enum codec_id id;
        const char *victim;
    } cases[] = {{CODEC_BZIP2, "in.bz2"},
                 {CODEC_GZIP, "in.bgz"},
                 {CODEC_LZO, "in.lzo"},
                 {CODEC_LZO, "in.lzo.index"}};
    for (size_t i = 0; i < COUNT_OF(cases) && codec_by_id(cases[i].id)->method; i++) {
        const char *path = cases[i].id == CODEC_GZIP
                               ? write_bgzf(buffer_bytes(&plain), 50)
                               : write_compressed(cases[i].id, buffer_bytes(&plain), 50);
        struct buffer bytes = read_file(cases[i].victim);
        size_t refused = 0;
        for (size_t at = 0; at < bytes.size; at++) {
            char sound = bytes.data[at];
            bytes.data[at] = (char)(sound ^ 1 << random_below(8));
            write_file(cases[i].victim, buffer_bytes(&bytes));
            bytes.data[at] = sound;
            if (read_in_ranges(&text_input_format, path, 1 + random_below(90),
                               20 + random_below(90), &records)) {
                assert_true(error.permanent);
                assert_contains(error.message, path);
                refused++;
            } else {
                assert_bytes_equal(buffer_bytes(&records), buffer_bytes(&expected));
            }
        }
        assert_true(refused > 0);
        buffer_free(&bytes);
    }
    buffer_free(&plain);
    buffer_free(&records);
    buffer_free(&expected);
}

/* ---- BGZF ---- */

static size_t count_ranges_with_records(const char *path, uint64_t step)
{
    size_t count = 0;
    for (uint64_t start = 0, size = size_of(path); start < size; start += step) {
        struct buffer records = {0};
        struct input_range range = {path, start, MIN(step, size - start)};
        assert_succeeds(read_range(&text_input_format, range, &records));
        count += records.size > 0;
        buffer_free(&records);
    }
    return count;
}

static void assert_reads_in_any_ranges(const char *path, const struct buffer *plain)
{
    set_param(&params, PARAM_INPUT_CODEC, "none");
    struct buffer expected = plain_records(&text_input_format, buffer_bytes(plain));
    params_free(&params);
    for (uint64_t ranges = 1; ranges < 200; ranges += 1 + random_below(2 * ranges)) {
        uint64_t step = divide_up(size_of(path), ranges);
        assert_reads_as(&text_input_format, path, 1 + random_below(step), step, &expected);
    }
    buffer_free(&expected);
}

static void bgzf_is_known_by_its_header(void **state)
{
    (void)state;
    static const char *const names[] = {"a.gz", "a.bgz", "a.BGZF"};
    struct buffer plain = {0}, packed = {0};
    append_random(&plain, 300000, LITERAL("abcdefgh\r\n"));
    append_random(&plain, 400000, LITERAL("abcdefgh"));
    append_random(&plain, 300000, LITERAL("abcdefgh\r\n"));
    append_bgzf(&packed, buffer_bytes(&plain), 60000, 1);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        write_file(names[i], buffer_bytes(&packed));
        assert_int_equal(codec_can_split(codec_for_path(names[i]), names[i], &params, &error), 1);
        assert_reads_in_any_ranges(names[i], &plain);
    }
    set_param(&params, PARAM_INPUT_CODEC, "gzip");
    assert_int_equal(codec_can_split(codec_for_path("a.gz"), "a.gz", &params, &error), 0);
    set_param(&params, PARAM_INPUT_CODEC, "bgzf");
    assert_int_equal(codec_can_split(codec_for_path("a.gz"), "a.gz", &params, &error), 1);
    params_free(&params);
    buffer_free(&plain);
    buffer_free(&packed);
}

/* Text in which lines hold whole blocks, their end marker, and headers that claim any size. */
static void append_likenesses(struct buffer *plain, size_t size)
{
    for (size += plain->size; plain->size < size;) {
        buffer_append(plain, "x", 1);
        size_t header = plain->size;
        append_bgzf(plain, LITERAL("false\nrecords\n"), 6, (int)random_below(2));
        if (!random_below(9))
            plain->data[header + 17] = (char)random_below(4);
        append_random(plain, random_below(99), LITERAL("abc"));
        buffer_append(plain, "\n", 1);
    }
}

static void check_likenesses(const char *path)
{
    struct buffer plain = {0}, packed = {0};
    append_likenesses(&plain, 400000);
    append_bgzf(&packed, buffer_bytes(&plain), 30000, 0);
    write_file(path, buffer_bytes(&packed));
    assert_reads_in_any_ranges(path, &plain);
    buffer_free(&plain);
    buffer_free(&packed);
}

static void the_likeness_of_a_block_starts_none(void **state)
{
    (void)state;
    check_likenesses("in.gz");
    /* A false header can hide true blocks from a range, which leaves them to the one before. */
    uint64_t seed = random_reseed(1);
    check_likenesses("in.gz");
    assert_true(count_ranges_with_records("in.gz", 50000) > 4);
    random_reseed(seed);

    /* This header claims just the rest of its block, so true ones follow it. */
    struct buffer packed = {0};
    faro_bytes text = LITERAL("a\nx\x1f\x8b\x08\x04\0\0\0\0\0\xff\6\0BC\2\0\x1f\0"
                              "\nbcde\n");
    append_bgzf_block(&packed, text, 0);
    append_bgzf(&packed, LITERAL("f\ng\n"), 0, 0);
    write_file("in.gz", buffer_bytes(&packed));
    struct buffer expected = plain_records(&text_input_format, text);
    buffer_printf(&expected, "f|g|");
    for (size_t cut = 1; cut < packed.size; cut++)
        assert_reads_as(&text_input_format, "in.gz", cut, GIB, &expected);
    buffer_free(&expected);
    buffer_free(&packed);
}

static void bgzf_is_joined_with_ordinary_gzip(void **state)
{
    (void)state;
    /* Now and then a false header in an ordinary member leads to true blocks. The next test has
     * that. */
    uint64_t seed = random_reseed(1);
    for (int trial = 0; trial < 4; trial++) {
        struct buffer plain = {0}, packed = {0};
        for (int part = 0; part < 4 + trial % 2; part++) {
            size_t start = plain.size;
            append_likenesses(&plain, random_below(200000));
            faro_bytes text = bytes_after(buffer_bytes(&plain), start);
            if (part % 2)
                append_deflated(&packed, text, trial / 2, MAX_WBITS + 16);
            else
                append_bgzf(&packed, text, 30000, trial / 2);
        }
        buffer_append(&packed, (char[100]){0}, random_below(2) * 100);
        write_file("in.gz", buffer_bytes(&packed));
        assert_reads_in_any_ranges("in.gz", &plain);
        buffer_free(&plain);
        buffer_free(&packed);
    }
    random_reseed(seed);
}

static void a_misled_range_fails_the_one_before(void **state)
{
    (void)state;
    /* In an ordinary member, a header that claims just the rest of the file. */
    struct buffer packed = {0}, records = {0};
    append_bgzf(&packed, LITERAL("a\n"), 0, 0);
    size_t cut = packed.size + 1;
    append_deflated(&packed,
                    LITERAL("x\x1f\x8b\x08\x04\0\0\0\0\0\xff\6\0BC\2\0\x1f\0"
                            "\nbcde\n"),
                    0, MAX_WBITS + 16);
    write_file("in.gz", buffer_bytes(&packed));
    assert_refused(read_range(&text_input_format, (struct input_range){"in.gz", 0, cut}, &records),
                   "in.gz cannot be read in splits: a gzip member holds the likeness");
    buffer_free(&packed);
    buffer_free(&records);
}

/* A longer extra field swallows a block up to the next one's data, and that is still valid gzip. */
static void a_block_that_is_not_of_its_size_is_refused(void **state)
{
    (void)state;
    enum { BLOCK = 64, EXTRA_LENGTH_AT = 10 };
    for (size_t damaged = 0; damaged < 3; damaged++) {
        struct buffer packed = {0}, records = {0};
        for (int i = 0; i < 3; i++)
            append_bgzf_block(&packed, LITERAL("a stored block of 33 letters ...\n"), 0);
        assert_int_equal(packed.size, 3 * BLOCK);
        append_bgzf(&packed, FARO_EMPTY, 0, 0);
        packed.data[damaged * BLOCK + EXTRA_LENGTH_AT] += BLOCK;
        write_file("in.gz", buffer_bytes(&packed));
        for (size_t cut = 1; cut <= packed.size; cut++)
            assert_refused(read_in_ranges(&text_input_format, "in.gz", cut, 50, &records),
                           "does not have the size that its header gives");
        buffer_free(&packed);
        buffer_free(&records);
    }
}

static void bgzf_that_is_cut_anywhere_is_refused(void **state)
{
    (void)state;
    struct buffer plain = {0}, packed = {0}, records = {0};
    append_random(&plain, 100, LITERAL("abc\n"));
    for (size_t at = 0; at < plain.size; at += 20)
        append_bgzf_block(&packed, bytes_of(plain.data + at, 20), 1);
    size_t without_marker = packed.size;
    append_bgzf(&packed, FARO_EMPTY, 0, 1);
    for (size_t size = 1; size < packed.size; size++) {
        write_file("in.gz", bytes_of(packed.data, size));
        assert_refused(read_in_ranges(&text_input_format, "in.gz", 1 + random_below(99),
                                      1 + random_below(99), &records),
                       " data is cut short at byte ");
    }
    write_file("in.gz", bytes_of(packed.data, without_marker));
    assert_refused(read_in_ranges(&text_input_format, "in.gz", GIB, GIB, &records),
                   "lacks its end-of-file marker");
    struct buffer expected = plain_records(&text_input_format, buffer_bytes(&plain));
    set_param(&params, PARAM_INPUT_CODEC, "gzip");
    assert_reads_as(&text_input_format, "in.gz", GIB, GIB, &expected);
    params_free(&params);
    buffer_free(&expected);
    buffer_free(&plain);
    buffer_free(&packed);
    buffer_free(&records);
}

static void fixed_records(void **state)
{
    (void)state;
    struct buffer plain = {0}, records = {0};
    append_random(&plain, (size_t)7 * 50000, LITERAL("ab\0\n"));
    set_param(&params, PARAM_RECORD_SIZE, "7");
    struct buffer expected = plain_records(&fixed_input_format, buffer_bytes(&plain));
    const char *path = write_compressed(CODEC_BZIP2, buffer_bytes(&plain), 100000);
    assert_reads_as(&fixed_input_format, path, GIB, GIB, &expected);
    assert_reads_as(&fixed_input_format, path, 1000, 50001, &expected);
    path = write_compressed(CODEC_GZIP, bytes_of(plain.data, 15), 0);
    assert_refused(read_in_ranges(&fixed_input_format, path, GIB, GIB, &records),
                   "in.gz is not made of 7-byte records: its 15 bytes leave 1 over");
    buffer_free(&plain);
    buffer_free(&records);
    buffer_free(&expected);
    params_free(&params);
}

static int read_gzipped(faro_bytes plain)
{
    struct buffer records = {0};
    int status = read_in_ranges(&text_input_format, write_compressed(CODEC_GZIP, plain, 0), GIB,
                                GIB, &records);
    buffer_free(&records);
    return status;
}

static void what_is_inside_is_checked(void **state)
{
    (void)state;
    assert_refused(read_gzipped(LITERAL("\xff\xfex\0")), "in.gz is in UTF-16");
    assert_refused(read_gzipped(LITERAL("\x1f\x8b\x08\0")), "in.gz is compressed twice");
    set_param(&params, PARAM_RECORD_LIMIT, "4");
    assert_succeeds(read_gzipped(LITERAL("abcd\nabcd")));
    assert_refused(read_gzipped(LITERAL("abcd\nabcde\n")), "in.gz: the line at byte 5 is longer");
    params_free(&params);
}

static size_t count_splits(const char *path, uint64_t size, enum cutting cutting)
{
    struct input_plan plan = {.total_bytes = size};
    assert_true(ARRAY_PUSH(&plan.files, (struct input_file){.path = strdup(path), .size = size}));
    assert_succeeds(split_files(&plan, &params, cutting, &error));
    size_t count = plan.splits.count;
    assert_true(plan.ranges.items[count - 1].length > plan.ranges.items[0].length * 9 / 10);
    input_plan_free(&plan);
    return count;
}

static void only_some_codecs_are_split(void **state)
{
    (void)state;
    assert_int_equal(count_splits("a.bz2", 30000000, CUT_BY_CODEC), 64);
    assert_int_equal(count_splits("a.bz2", 10000000, CUT_BY_CODEC), 16);
    assert_int_equal(count_splits("a.bz2", 30000000, CUT_PLAIN_ONLY), 1);
    assert_int_equal(
        count_splits(write_compressed(CODEC_GZIP, FARO_EMPTY, 0), 32 * MIB, CUT_BY_CODEC), 1);
    assert_int_equal(count_splits(write_bgzf(FARO_EMPTY, 0), 32 * MIB, CUT_BY_CODEC), 64);
    assert_int_equal(count_splits("a.gz", 32 * MIB, CUT_ANYWHERE), 32);
    assert_int_equal(count_splits("a", 32 * MIB, CUT_NEVER), 1);
    if (!codec_by_id(CODEC_LZO)->method)
        return;
    assert_int_equal(count_splits("a.lzo", 32 * MIB, CUT_BY_CODEC), 1);
    write_file("a.lzo.index", FARO_EMPTY);
    assert_int_equal(count_splits("a.lzo", 32 * MIB, CUT_BY_CODEC), 64);
}

static void a_job_of_the_first_release_keeps_its_splits(void **state)
{
    (void)state;
    struct buffer plain = {0};
    append_random(&plain, 9000, LITERAL("ab\n"));
    set_param(&params, PARAM_SPLIT_MAX, "500");
    const struct {
        const struct input_format *format;
        const char *path;
    } cases[] = {{&text_input_format, write_bgzf(buffer_bytes(&plain), 999)},
                 {&csv_input_format, write_compressed(CODEC_BZIP2, buffer_bytes(&plain), 999)}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        struct input_plan plan = {.sizing = i % 2 ? SIZING_OF_FIRST_RELEASE : SIZING_BY_ROOT};
        struct input_request request = {&cases[i / 2].path, 1, "/out", .params = &params};
        assert_succeeds(cases[i / 2].format->plan(&request, &plan, &error));
        assert_int_equal(plan.splits.count == 1, i % 2);
        input_plan_free(&plan);
    }
    params_free(&params);
    buffer_free(&plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(random_text_in_random_ranges),
        cmocka_unit_test(bzip2_splits_are_hadoops),
        test_in_temp_directory(no_line_is_lost_or_doubled_at_a_block_edge),
        test_in_temp_directory(hadoops_files_in_ranges_of_many_sizes),
        test_in_temp_directory(a_false_marker_starts_no_block),
        cmocka_unit_test(bzip2_data_of_every_texture),
        test_in_temp_directory(changed_bzip2_blocks_decode_as_in_libbz2),
        test_in_temp_directory(damage_fails_some_range_or_is_harmless),
        test_in_temp_directory(bgzf_is_known_by_its_header),
        test_in_temp_directory(the_likeness_of_a_block_starts_none),
        test_in_temp_directory(bgzf_is_joined_with_ordinary_gzip),
        test_in_temp_directory(a_misled_range_fails_the_one_before),
        test_in_temp_directory(a_block_that_is_not_of_its_size_is_refused),
        test_in_temp_directory(bgzf_that_is_cut_anywhere_is_refused),
        test_in_temp_directory(fixed_records),
        test_in_temp_directory(what_is_inside_is_checked),
        test_in_temp_directory(only_some_codecs_are_split),
        test_in_temp_directory(a_job_of_the_first_release_keeps_its_splits),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    kept_reader_close(&kept);
    return failures;
}
