/* SequenceFiles, MapFiles and Writables, against Hadoop's own files. */
#include "base/numbers/decimal.h"
#include "base/numbers/number.h"
#include "format/formats.h"
#include "format/hadoop/map_file.h"
#include "format/hadoop/sequence.h"
#include "support.h"

#include <stdio.h>

static struct error error;

static const char *const text_files[] = {
    "none",          "record-deflate", "record-gzip", "record-bzip2", "record-snappy", "record-lz4",
    "block-deflate", "block-gzip",     "block-bzip2", "block-snappy", "block-lz4"};
static const char *const typed_files[] = {"byte-boolean", "bytes-null", "float-double", "int-array",
                                          "int-vint",     "long-vlong", "null-text",    "text-map"};

static bool is_built(const char *file)
{
    const char *dash = strrchr(file, '-');
    return !dash || codec_find(dash + 1, &error);
}

static int append_text(void *context, faro_bytes text, struct error *unused)
{
    (void)unused;
    buffer_append(context, text.data, text.size);
    return 0;
}

static void assert_prints(const char *path, faro_bytes expected)
{
    struct buffer text = {0};
    assert_succeeds(sequence_print(path, append_text, &text, &error));
    assert_bytes_equal(buffer_bytes(&text), expected);
    buffer_free(&text);
}

/* Returns the number of records, or -1. */
static int64_t read_range(struct input_range range, struct buffer *text)
{
    const struct input_format *format = &sequence_text_input_format;
    struct params params = {0};
    struct reader *reader = format->open(&range, &params, &error);
    if (!reader)
        return -1;
    int64_t records = 0;
    int status;
    for (struct batch batch; (status = reader->next(reader, &batch, &error)) > 0;)
        for (const struct input_record *at = batch.records; at < batch.records + batch.count;
             at++, records++)
            buffer_printf(text, "%.*s\t%.*s\n", (int)at->key.size, at->key.data,
                          (int)at->value.size, at->value.data);
    reader_close(reader);
    return status ? -1 : records;
}

static bool read_in_splits(const char *path, uint64_t split_size, struct buffer *text)
{
    struct vfs_status file;
    assert_succeeds(vfs_stat(path, &file, &error));
    buffer_truncate(text, 0);
    for (uint64_t at = 0; at < file.size; at += split_size)
        if (read_range((struct input_range){path, at, MIN(split_size, file.size - at)}, text) < 0)
            return false;
    return true;
}

static void assert_reads_in_splits(const char *path, uint64_t split_size, faro_bytes expected)
{
    struct buffer text = {0};
    assert_succeeds(!read_in_splits(path, split_size, &text));
    assert_bytes_equal(buffer_bytes(&text), expected);
    buffer_free(&text);
}

static void every_compression_reads_at_many_split_sizes(void **state)
{
    (void)state;
    static const uint64_t sizes[] = {1, 19, 20, 21, 97, 1000, 2047, 5000, 100000};
    struct buffer expected = read_file(data_path("hadoop/seq/text.expected"));
    for (size_t i = 0; i < COUNT_OF(text_files); i++)
        for (size_t s = i % 6 != 0; is_built(text_files[i]) && s < COUNT_OF(sizes); s++)
            assert_reads_in_splits(data_path("hadoop/seq/text-%s.seq", text_files[i]), sizes[s],
                                   buffer_bytes(&expected));
    buffer_free(&expected);

    expected = read_file(data_path("hadoop/codec/large.txt"));
    assert_reads_in_splits(data_path("hadoop/seq/large-none.seq"), 70001, buffer_bytes(&expected));
    if (is_built("-snappy"))
        assert_prints(data_path("hadoop/seq/large-block-snappy.seq"), buffer_bytes(&expected));
    buffer_free(&expected);
    assert_reads_in_splits(data_path("hadoop/seq/empty-none.seq"), 7, FARO_EMPTY);
    assert_reads_in_splits(data_path("hadoop/seq/empty-record.seq"), 7, FARO_EMPTY);
    assert_reads_in_splits(data_path("hadoop/seq/empty-block.seq"), 7, FARO_EMPTY);
    expected = read_file(data_path("hadoop/seq/metadata.expected"));
    assert_reads_in_splits(data_path("hadoop/seq/metadata.seq"), 3, buffer_bytes(&expected));
    buffer_free(&expected);
}

static void a_split_has_the_records_that_it_has_in_hadoop(void **state)
{
    (void)state;
    struct table table;
    struct buffer text = {0};
    table_open(&table, data_path("hadoop/seq/splits.tsv"));
    while (table_next(&table)) {
        buffer_truncate(&text, 0);
        struct input_range range = {data_path("hadoop/seq/%s", table.fields[0].data),
                                    table_number(&table, 2), table_number(&table, 3)};
        assert_int_equal(read_range(range, &text), table_number(&table, 4));
        assert_memory_equal(text.data, table.fields[5].data, table.fields[5].size);
    }
    table_close(&table);
    buffer_free(&text);
}

/* Returns the size of the copy's header. */
static uint64_t copy_sequence(const char *from, const char *to, const struct codec *codec,
                              bool has_blocks)
{
    struct sequence_reader reader;
    struct sequence_writer writer;
    assert_succeeds(sequence_open(&reader, from, MIB, &error));
    struct sequence_layout layout = {
        reader.key_class->name, reader.value_class->name, codec, has_blocks, 1, 3000};
    remove(to);
    assert_succeeds(sequence_create(&writer, to, &layout, &error));
    uint64_t header_size = writer.size;
    for (faro_bytes key, value; sequence_next_key(&reader, &key, &error) > 0;)
        assert_succeeds(sequence_value(&reader, &value, &error) ||
                        sequence_append(&writer, key, value, &error));
    assert_succeeds(sequence_finish(&writer, &error));
    sequence_close(&reader);
    return header_size;
}

static void every_writable_prints_and_is_written_as_in_hadoop(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(typed_files); i++) {
        struct buffer expected =
            read_file(data_path("hadoop/seq/types/%s.expected", typed_files[i]));
        const char *path = data_path("hadoop/seq/types/%s.seq", typed_files[i]);
        assert_prints(path, buffer_bytes(&expected));

        uint64_t header_size = copy_sequence(path, "copy", NULL, false);
        struct buffer original = read_file(path), copy = read_file("copy");
        assert_memory_equal(copy.data, original.data, header_size - SYNC_SIZE);
        assert_bytes_equal(bytes_after(buffer_bytes(&copy), header_size),
                           bytes_after(buffer_bytes(&original), header_size));
        buffer_free(&expected);
        buffer_free(&original);
        buffer_free(&copy);
    }
}

static void floats_print_as_in_java(void **state)
{
    (void)state;
    static const struct {
        float number;
        const char *text;
    } cases[] = {
        {1e-45f, "1.4E-45"}, {0.3f, "0.3"}, {16777216.0f, "1.6777216E7"}, {1e10f, "1.0E10"}};
    char text[DECIMAL_ROOM];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        *print_float(text, cases[i].number) = '\0';
        assert_string_equal(text, cases[i].text);
    }
}

static void what_is_written_reads_back_with_every_codec(void **state)
{
    (void)state;
    struct buffer expected = read_file(data_path("hadoop/seq/text.expected"));
    for (unsigned id = 1; codec_by_id(id); id++) {
        for (int blocks = 0; codec_by_id(id)->method && blocks < 2; blocks++) {
            copy_sequence(data_path("hadoop/seq/text-none.seq"), "copy", codec_by_id(id), blocks);
            assert_reads_in_splits("copy", 500 + random_below(5000), buffer_bytes(&expected));
        }
    }
    buffer_free(&expected);
}

static void damage_names_the_file_and_the_offset(void **state)
{
    (void)state;
    static const struct {
        const char *file;
        size_t at;
        faro_bytes with;
        const char *words;
    } cases[] = {
        {"none", 78, {"\x7f\xff\xff\xff", 4}, "at byte 78: the file is cut short, or a length"},
        {"none", 82, {"\x80", 1}, "at byte 78: a key's length"},
        {"none", 86, {"\x01", 1}, "at byte 78: a record's Text"},
        {"none", 3, {"\x05", 1}, "version 5"},
        {"none", 0, {"T", 1}, "not a SequenceFile"},
        {"record-deflate", 150, {"!!", 2}, "at byte 121"},
        {"block-deflate", 130, {"!!", 2}, "at byte 121: a sync mark"},
        {"block-deflate", 141, {"\x01", 1}, "at byte 121: a block's lengths"},
        {"block-deflate", 142, {"\x8c\x7f\xff\xff\xff", 5}, "at byte 121: the file is cut short"},
    };
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer file = read_file(data_path("hadoop/seq/text-%s.seq", cases[i].file));
        memcpy(file.data + cases[i].at, cases[i].with.data, cases[i].with.size);
        write_file("bad.seq", buffer_bytes(&file));
        assert_refused(read_in_splits("bad.seq", 50, &text) - 1, cases[i].words);
        assert_contains(error.message, "bad.seq");
        buffer_free(&file);
    }
    buffer_free(&text);
}

/* Only a cut between records leaves a file that is whole. */
static void a_cut_file_is_refused_at_every_split_size(void **state)
{
    (void)state;
    struct buffer file = read_file(data_path("hadoop/seq/text-block-deflate.seq")), text = {0};
    for (int round = 0; round < 300; round++) {
        size_t size = 1 + random_below(file.size - 1);
        write_file("cut.seq", bytes_of(file.data, size));
        bool is_between =
            !memcmp(file.data + size, file.data + 121, MIN(MARK_SIZE, file.size - size));
        assert_int_equal(read_in_splits("cut.seq", 50 + random_below(5000), &text), is_between);
    }
    buffer_free(&file);
    buffer_free(&text);
}

static faro_bytes number_or_text(const struct map_files *files, faro_bytes text, char *room)
{
    return map_files_key_class(files)->type == FARO_LONG
               ? long_encode(room, strtoll(text.data, NULL, 10))
               : text;
}

static void assert_lookups(const char *path, const char *name)
{
    struct map_files *files = map_files_open(path, MIB, &error);
    assert_succeeds(!files);
    struct table table;
    table_open(&table, data_path("hadoop/mapfile/%s.get.tsv", name));
    while (table_next(&table)) {
        char room[FARO_NUMBER_SIZE];
        faro_bytes value = FARO_EMPTY, key = number_or_text(files, table.fields[0], room);
        assert_int_equal(map_files_get(files, key, 0, &value, &error),
                         !strcmp(table.fields[1].data, "yes"));
        assert_bytes_equal(value, table.fields[2]);
    }
    table_close(&table);
    map_files_close(files);
}

static void hadoops_map_files_answer_as_in_hadoop(void **state)
{
    (void)state;
    assert_lookups(data_path("hadoop/mapfile/words.map"), "words");
    assert_lookups(data_path("hadoop/mapfile/numbers.map"), "numbers");
}

static void a_map_file_gets_the_index_that_hadoop_gives_it(void **state)
{
    (void)state;
    const struct output_format *format = &map_file_output_format;
    struct params params = {0};
    struct sequence_reader reader;
    uint64_t size;
    assert_succeeds(
        sequence_open(&reader, data_path("hadoop/mapfile/words.map/data"), MIB, &error));
    struct record_writer *writer = format->open(
        &(struct output_request){"copy", FARO_TEXT, FARO_TEXT, &params, .scratch = "."}, &error);
    assert_succeeds(!writer);
    for (faro_bytes key, value; sequence_next_key(&reader, &key, &error) > 0;)
        assert_succeeds(sequence_value(&reader, &value, &error) ||
                        format->write(writer, key, value, &error));
    assert_refused(format->write(writer, LITERAL("a"), FARO_EMPTY, &error), "'a' came after");
    assert_succeeds(format->close(writer, &size, &error));
    sequence_close(&reader);

    struct buffer expected = read_file(data_path("hadoop/mapfile/words.index.expected"));
    assert_prints("copy/index", buffer_bytes(&expected));
    assert_lookups("copy", "words");
    buffer_free(&expected);
}

/* Part p has the keys 2k with k % PARTS == p, each 50 times, and its first value is k. */
static void look_ups_find_the_first_value_in_any_part(void **state)
{
    (void)state;
    enum { PARTS = 20, KEYS_IN_ALL = 600 };
    const struct output_format *format = &map_file_output_format;
    struct params params = {0};
    set_param(&params, PARAM_COMPRESS, "true");
    set_param(&params, PARAM_BLOCK_SIZE, "1500");
    write_file("out/_SUCCESS", FARO_EMPTY);
    for (int part = 0; part < PARTS; part++) {
        char path[32];
        uint64_t size;
        snprintf(path, sizeof path, "out/part-%05d", part);
        set_param(&params, PARAM_COMPRESS_TYPE, part % 2 ? "BLOCK" : "NONE");
        struct record_writer *writer = format->open(
            &(struct output_request){path, FARO_LONG, FARO_LONG, &params, .scratch = "."}, &error);
        assert_succeeds(!writer);
        for (int64_t k = part; k < KEYS_IN_ALL; k += PARTS)
            for (int64_t copy = 0; copy < 50; copy++)
                assert_succeeds(
                    format->write(writer, faro_long(2 * k), faro_long(k + copy), &error));
        assert_succeeds(format->close(writer, &size, &error));
    }
    struct map_files *files = map_files_open("out", MIB, &error);
    assert_succeeds(!files);
    for (int64_t key = -2; key < 2 * KEYS_IN_ALL + 2; key++) {
        faro_bytes value;
        bool exists = key >= 0 && key / 2 < KEYS_IN_ALL && key % 2 == 0;
        assert_int_equal(
            map_files_get(files, faro_long(key), (uint32_t)random_bits(), &value, &error), exists);
        if (exists)
            assert_int_equal(faro_as_long(value), key / 2);
    }
    map_files_close(files);
    params_free(&params);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_compression_reads_at_many_split_sizes),
        cmocka_unit_test(a_split_has_the_records_that_it_has_in_hadoop),
        test_in_temp_directory(every_writable_prints_and_is_written_as_in_hadoop),
        cmocka_unit_test(floats_print_as_in_java),
        test_in_temp_directory(what_is_written_reads_back_with_every_codec),
        test_in_temp_directory(damage_names_the_file_and_the_offset),
        test_in_temp_directory(a_cut_file_is_refused_at_every_split_size),
        cmocka_unit_test(hadoops_map_files_answer_as_in_hadoop),
        test_in_temp_directory(a_map_file_gets_the_index_that_hadoop_gives_it),
        test_in_temp_directory(look_ups_find_the_first_value_in_any_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
