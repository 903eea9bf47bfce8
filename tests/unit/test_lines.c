#include "format/formats.h"
#include "format/text/reader.h"
#include "support.h"

#include <inttypes.h>

#define BOM "\xef\xbb\xbf"

static struct error error;

struct settings {
    const char *delimiter;
    uint64_t limit;
    size_t read_size;
};

/* Records are compared as one text, in which each is "[offset:bytes]". */
static void describe(struct buffer *to, uint64_t offset, faro_bytes record)
{
    buffer_printf(to, "[%" PRIu64 ":", offset);
    buffer_append(to, record.data, record.size);
    buffer_append(to, "]", 1);
}

static struct text_reader *open_range(const struct input_range *range, struct settings settings,
                                      struct params *params)
{
    if (settings.delimiter)
        set_param(params, PARAM_DELIMITER, settings.delimiter);
    if (settings.limit)
        set_number_param(params, PARAM_RECORD_LIMIT, settings.limit);
    size_t read_size = settings.read_size ? settings.read_size : WINDOW_READ_SIZE;
    return text_reader_open(range, params, read_size, &error);
}

/* Blocks must hold as many records, or end in the same failure. */
static void check_blocks(struct input_range range, struct settings settings, int status,
                         size_t count)
{
    struct params params = {0};
    struct text_reader *reader = open_range(&range, settings, &params);
    struct batch batch;
    int result;
    assert_non_null(reader);
    reader->base.form = BATCH_AS_BLOCK;
    for (; (result = reader->base.next(&reader->base, &batch, &error)) == 1; count -= batch.count) {
        assert_true(batch.block.data + batch.block.size <=
                    reader->window.memory + reader->window.capacity);
        assert_in_range(batch.count, 1, settings.delimiter ? 1 : batch.block.size);
    }
    assert_int_equal(result, status);
    assert_int_equal(count, 0);
    reader_close(&reader->base);
    params_free(&params);
}

static int read_range(struct input_range range, struct settings settings, struct buffer *records)
{
    struct params params = {0};
    struct reader *reader = (struct reader *)open_range(&range, settings, &params);
    struct batch batch;
    size_t count = 0;
    int result = -1;
    for (; reader && (result = reader->next(reader, &batch, &error)) == 1; count += batch.count)
        for (size_t i = 0; i < batch.count; i++)
            describe(records, batch.records[i].position, batch.records[i].value);
    if (reader)
        check_blocks(range, settings, result, count);
    reader_close(reader);
    params_free(&params);
    return result;
}

static int read_in_splits(uint64_t size, uint64_t split_size, struct settings settings,
                          struct buffer *records)
{
    for (uint64_t start = 0; start < size; start += split_size)
        if (read_range((struct input_range){"in", start, MIN(split_size, size - start)}, settings,
                       records))
            return -1;
    return 0;
}

static void assert_records_at_every_split_size(faro_bytes content, const char *delimiter,
                                               const char *expected)
{
    write_file("in", content);
    for (uint64_t split_size = 1; split_size <= content.size; split_size++) {
        struct buffer records = {0};
        assert_succeeds(read_in_splits(content.size, split_size,
                                       (struct settings){.delimiter = delimiter}, &records));
        assert_string_equal(buffer_text(&records), expected);
        buffer_free(&records);
    }
}

/* The caller frees it. */
static char *reference_delimiter(const char *file)
{
    struct table table;
    char *delimiter = NULL;
    for (table_open(&table, data_path("hadoop/lines/delimiters.tsv")); table_next(&table);)
        if (!delimiter && !strcmp(table.fields[0].data, file))
            delimiter = strdup(table.fields[1].data);
    table_close(&table);
    return delimiter;
}

static void each_split_has_the_records_that_it_has_in_hadoop(void **state)
{
    (void)state;
    struct table table;
    size_t splits = 0;
    table_open(&table, data_path("hadoop/lines/records.tsv"));
    for (bool more = table_next(&table); more; splits++) {
        const struct table first = table;
        const char *file = first.fields[0].data;
        struct buffer expected = {0}, actual = {0};
        do {
            /* Hadoop drops a byte order mark only at a file's start. */
            if (*table.fields[4].data != '-')
                describe(&expected, table_number(&table, 4), after_boms(table.fields[5]));
            more = table_next(&table);
        } while (more && bytes_equal(table.fields[0], first.fields[0]) &&
                 bytes_equal(table.fields[1], first.fields[1]) &&
                 bytes_equal(table.fields[2], first.fields[2]));

        char *delimiter = reference_delimiter(file);
        struct input_range range = {data_path("hadoop/lines/%s", file), table_number(&first, 2),
                                    table_number(&first, 3)};
        assert_succeeds(read_range(range, (struct settings){.delimiter = delimiter}, &actual));
        bool hadoop_is_wrong = !strcmp(file, "delim-blank-line.txt") && range.length == 1;
        if (!hadoop_is_wrong)
            assert_string_equal(buffer_text(&actual), buffer_text(&expected));
        free(delimiter);
        buffer_free(&expected);
        buffer_free(&actual);
    }
    assert_true(splits > 500);
    table_close(&table);
}

static void no_record_is_lost_or_doubled_at_an_edge(void **state)
{
    (void)state;
    assert_records_at_every_split_size(LITERAL("a\r\nb\r\nc"), NULL, "[0:a][3:b][6:c]");
    assert_records_at_every_split_size(LITERAL("a+++b+++c"), "+++", "[0:a][4:b][8:c]");
    assert_records_at_every_split_size(LITERAL("a+++++++b"), "+++", "[0:a][4:][7:+b]");
    assert_records_at_every_split_size(LITERAL("a\n\n\nb\n\n"), "\n\n", "[0:a][3:\nb]");
}

static void a_byte_order_mark_is_dropped_but_counted(void **state)
{
    (void)state;
    assert_records_at_every_split_size(LITERAL(BOM "a\na\n"), NULL, "[0:a][5:a]");
    assert_records_at_every_split_size(LITERAL(BOM "\n"), NULL, "[0:]");
    assert_records_at_every_split_size(LITERAL(BOM ";a"), ";", "[0:][4:a]");
    assert_records_at_every_split_size(LITERAL(BOM), ";", "");
    assert_records_at_every_split_size(LITERAL("a\r\n" BOM BOM "a\r" BOM "\na" BOM "\n" BOM), NULL,
                                       "[0:a][3:a][11:][15:a" BOM "]");
    assert_records_at_every_split_size(LITERAL("a;" BOM "a;a"), ";", "[0:a][2:a][7:a]");
}

/* Reads from the start, a byte at a time. Returns the size of the longest record. */
static size_t read_sequentially(const struct buffer *file, const char *delimiter,
                                struct buffer *records)
{
    const char *text = buffer_text(file);
    size_t longest = 0;
    for (size_t start = 0, end, gap; start < file->size; start = end + gap) {
        for (end = start, gap = 0; end < file->size; end++) {
            if (delimiter)
                gap = strncmp(text + end, delimiter, strlen(delimiter)) ? 0 : strlen(delimiter);
            else
                gap = strncmp(text + end, "\r\n", 2) ? text[end] == '\r' || text[end] == '\n' : 2;
            if (gap)
                break;
        }
        size_t mark = start == 0 && !strncmp(text, BOM, 3) ? 3 : 0;
        faro_bytes record = bytes_of(text + start + mark, end - start - mark);
        if (record.size || gap)
            describe(records, start, record);
        longest = MAX(longest, record.size);
    }
    return longest;
}

static void assert_matches_model(const struct buffer *file, uint64_t split_size,
                                 struct settings settings)
{
    struct buffer expected = {0}, actual = {0};
    size_t longest = read_sequentially(file, settings.delimiter, &expected);
    write_file("in", buffer_bytes(file));
    int result = read_in_splits(file->size, split_size, settings, &actual);
    if (settings.limit && longest > settings.limit) {
        assert_refused(result, PARAM_RECORD_LIMIT);
    } else {
        assert_succeeds(result);
        assert_bytes_equal(buffer_bytes(&actual), buffer_bytes(&expected));
    }
    buffer_free(&expected);
    buffer_free(&actual);
}

static void random_files_read_as_they_do_sequentially(void **state)
{
    (void)state;
    static const char *const delimiters[] = {"\n", "\n\n", "aaa", "aba", "abaab", "ab", "\r\n"};
    const faro_bytes alphabets[] = {LITERAL("\r\n"),        LITERAL("a\r\n"),
                                    LITERAL("ab"),          LITERAL("aaaaaaab"),
                                    LITERAL("\n\n\n\n\na"), LITERAL("abcdefghijklm\0\xff\r\n")};
    for (int round = 0; round < 5000; round++) {
        struct buffer file = {0};
        if (random_below(4) == 0)
            buffer_append(&file, BOM, 3);
        append_random(&file, random_below(random_below(2) ? 20 : 300),
                      alphabets[random_below(COUNT_OF(alphabets))]);
        struct settings settings = {
            .delimiter = random_below(2) ? delimiters[random_below(COUNT_OF(delimiters))] : NULL,
            .limit = random_below(3) ? 0 : 1 + random_below(30),
            .read_size = random_below(4) ? 1 + random_below(random_below(2) ? 5 : 80) : 0,
        };
        assert_matches_model(&file, 1 + random_below(random_below(2) ? 10 : 300), settings);
        buffer_free(&file);
    }
}

static void a_huge_line_comes_back_once(void **state)
{
    (void)state;
    size_t huge = 4 * WINDOW_READ_SIZE + 1;
    struct buffer file = {0}, records = {0};
    buffer_printf(&file, "first\r\n");
    append_random(&file, huge, LITERAL("abc "));
    buffer_printf(&file, "\r\n");
    append_random(&file, 2 * WINDOW_READ_SIZE, LITERAL("abcdefghijklmnopqrstuvwxyz\r\n"));
    assert_matches_model(&file, 200 * KIB, (struct settings){.limit = huge});
    assert_matches_model(&file, 200 * KIB, (struct settings){.limit = huge, .delimiter = "\r\n"});
    assert_matches_model(&file, file.size, (struct settings){0});
    assert_refused(read_in_splits(file.size, 200 * KIB, (struct settings){.limit = MIB}, &records),
                   "in: the line at byte 7 is longer than the limit of 1 MiB");
    buffer_free(&file);
    buffer_free(&records);
}

static void a_split_inside_a_huge_line_stops_at_its_own_end(void **state)
{
    (void)state;
    write_sparse_file("in", 6 * GIB);
    const struct input_range range = {"in", 5 * GIB, MIB};
    static const char *const delimiters[] = {NULL, "+++"};
    for (size_t i = 0; i < COUNT_OF(delimiters); i++) {
        struct params params = {0};
        struct batch batch;
        struct text_reader *reader =
            open_range(&range, (struct settings){.delimiter = delimiters[i]}, &params);
        assert_non_null(reader);
        assert_int_equal(reader->base.next(&reader->base, &batch, &error), 0);
        assert_true(reader->window.offset < range.start + range.length + 8 * KIB);
        assert_true(reader->window.capacity <= WINDOW_READ_SIZE);
        reader_close(&reader->base);
        params_free(&params);
    }
}

static void a_shrunken_file_and_bad_settings_are_errors(void **state)
{
    (void)state;
    write_file("in", LITERAL("a\n"));
    assert_int_equal(read_in_splits(9, 9, (struct settings){0}, NULL), -1);
    assert_contains(error.message, "in has shrunk");
    assert_refused(read_in_splits(2, 2, (struct settings){.delimiter = ""}, NULL), PARAM_DELIMITER);
    assert_refused(read_in_splits(2, 2, (struct settings){.limit = 2 * GIB}, NULL), "1 GiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_split_has_the_records_that_it_has_in_hadoop),
        test_in_temp_directory(no_record_is_lost_or_doubled_at_an_edge),
        test_in_temp_directory(a_byte_order_mark_is_dropped_but_counted),
        test_in_temp_directory(random_files_read_as_they_do_sequentially),
        test_in_temp_directory(a_huge_line_comes_back_once),
        test_in_temp_directory(a_split_inside_a_huge_line_stops_at_its_own_end),
        test_in_temp_directory(a_shrunken_file_and_bad_settings_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
