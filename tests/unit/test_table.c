#include "base/hash.h"
#include "base/numbers/shortest.h"
#include "format/csv/table.h"
#include "format/formats.h"
#include "packing.h"

#include <math.h>
#include <stdio.h>

#define PATH "table.csv"

static struct error error;
static uint64_t tallies[TABLE_TALLIES]; /* of the ranges read so far */
static uint64_t offsets;                /* a hash of their rows' */

/* Appends the rows, with a NUL after each field and \1 after each row. */
static int read_rows(struct table_reader *reader, struct buffer *rows)
{
    int status;
    for (faro_bytes text; (status = table_reader_next(reader, &text, &error)) > 0;) {
        for (size_t i = 0; i < reader->columns; i++) {
            struct cell cell = reader->row.cells.items[i];
            char *end = copy_cell(buffer_extend(rows, cell.size + COPY_SLACK), cell);
            *end++ = '\0';
            buffer_truncate(rows, (size_t)(end - rows->data));
        }
        buffer_append(rows, "\1", 1);
        offsets = hash_chain(offsets, reader->row_offset);
    }
    for (size_t i = 0; i < TABLE_TALLIES; i++)
        tallies[i] += reader->tallies[i];
    return status;
}

static int read_range_as(const char *format, struct input_range range, const struct params *params,
                         struct buffer *rows)
{
    struct table_reader reader;
    int status =
        table_reader_open(&reader, format, &range, params, &error) ? -1 : read_rows(&reader, rows);
    table_reader_close(&reader);
    return status;
}

static int read_range(struct input_range range, const struct params *params, struct buffer *rows)
{
    return read_range_as("csv", range, params, rows);
}

static uint64_t size_of(const char *path)
{
    struct vfs_status status;
    assert_succeeds(vfs_stat(path, &status, &error));
    return status.size;
}

/* Each split has a new reader, or with `moves` mostly that of the one before, or of one elsewhere.
 */
static void read_splits(const char *path, size_t split_size, bool moves,
                        const struct params *params, struct buffer *rows)
{
    struct table_reader reader = {0};
    struct input_range range;
    for (size_t start = 0, size = size_of(path); start < size; start += split_size) {
        if (moves && !random_below(4)) {
            range = (struct input_range){path, random_below(size), 1};
            table_reader_close(&reader);
            assert_succeeds(table_reader_open(&reader, "csv", &range, params, &error));
            for (faro_bytes text; table_reader_next(&reader, &text, &error) > 0;)
                continue;
        }
        range = (struct input_range){path, start, MIN(split_size, size - start)};
        int moved = moves && start ? table_reader_move(&reader, &range, &error) : 0;
        assert_succeeds(moved < 0);
        if (!moved) {
            table_reader_close(&reader);
            assert_succeeds(table_reader_open(&reader, "csv", &range, params, &error));
        }
        assert_succeeds(read_rows(&reader, rows));
    }
    table_reader_close(&reader);
}

/* The tallies must be those of the plain file, read whole. */
static void assert_rows_in_splits(const char *path, size_t split_size, const struct params *params,
                                  faro_bytes expected)
{
    struct buffer rows = {0};
    uint64_t tallies_of_whole[TABLE_TALLIES], offsets_without_moves = 0;
    memset(tallies, 0, sizeof tallies);
    assert_succeeds(read_range((struct input_range){PATH, 0, size_of(PATH)}, params, &rows));
    memcpy(tallies_of_whole, tallies, sizeof tallies);
    for (int moves = 0; moves < 2; moves++) {
        memset(tallies, 0, sizeof tallies);
        buffer_truncate(&rows, 0);
        offsets_without_moves = offsets;
        offsets = 0;
        read_splits(path, split_size, moves, params, &rows);
        assert_bytes_equal(buffer_bytes(&rows), expected);
        assert_memory_equal(tallies, tallies_of_whole, sizeof tallies);
    }
    assert_int_equal(offsets, offsets_without_moves);
    buffer_free(&rows);
}

static void assert_rows(faro_bytes file, const struct params *params, faro_bytes expected)
{
    write_file(PATH, file);
    for (size_t split_size = 1; split_size <= file.size; split_size++) {
        assert_rows_in_splits(PATH, split_size, params, expected);
        const char *packed = write_in_any_codec(file, 2 + random_below(9));
        assert_rows_in_splits(packed, 20 + random_below(99), params, expected);
    }
}

static void test_known_tables_at_every_split_size(void **state)
{
    (void)state;
    struct params none = {0};
    assert_rows(LITERAL("h\r\na\r\nb\r\nc"), &none, LITERAL("a\0\1b\0\1c\0\1"));
    assert_rows(LITERAL("\xef\xbb\xbf\"h\",i\r\"a\r\n\"\"b\",\r,\r\r5\" nail,\"\""), &none,
                LITERAL("a\r\n\"b\0\0\0015\" nail\0\0\1"));
    assert_rows(LITERAL("sep=|\n\nh|i,j\na,b|c\n"), &none, LITERAL("a,b\0c\0\1"));
    assert_rows(LITERAL("h, i\n a , \"b,\n\" \nc,d,,\nh, i\n"), &none,
                LITERAL("a\0b,\n\0\1c\0d\0\1"));
    /* From any quote on, this is well-formed both as it is and inside out. */
    assert_rows(LITERAL("h\n\"\n\"\n\"\n\"\n\"\n\"\n"), &none, LITERAL("\n\0\1\n\0\1\n\0\1"));
    assert_rows(LITERAL("h,i"), &none, FARO_EMPTY);
    assert_rows(LITERAL("\xef\xbb\xbf\n\n"), &none, FARO_EMPTY);
}

static void test_odd_rows_at_every_split_size(void **state)
{
    (void)state;
    struct params params = {0};
    assert_rows(LITERAL("h\r\na\r\n\r\n\rb\n\n\r\n"), &params, LITERAL("a\0\1\0\1\0\1b\0\1"));
    assert_int_equal(tallies[KEPT_EMPTY_ROWS], 2);
    assert_int_equal(tallies[SKIPPED_EMPTY_ROWS], 2);
    set_param(&params, PARAM_TABLE_SKIP, "1");
    set_param(&params, PARAM_TABLE_UNITS, "true");
    set_param(&params, PARAM_TABLE_FOOTER, "true");
    assert_rows(
        LITERAL("May,\r\nh,i\r\n,m\r\na,1\r\nSum,1\r\nJune,\n\"H\",\"I\"\n,m\nb,2May,\nh,i\n"),
        &params, LITERAL("a\0001\0\1b\0002\0\1"));
    const uint64_t expected[TABLE_TALLIES] = {
        [SKIPPED_TITLES] = 3, [SKIPPED_HEADERS] = 2, [SKIPPED_UNITS] = 2, [SKIPPED_FOOTERS] = 1};
    assert_memory_equal(tallies, expected, sizeof tallies);
    params_free(&params);
}

struct style {
    bool pads, escapes, has_comments;
};

/* Writes a cell as a careless or a careful program might. */
static void write_cell(struct buffer *file, faro_bytes text, struct style style, bool must_quote)
{
    bool pads = style.pads;
    must_quote |= text.size && (text.data[0] == '"' || text.data[0] == ' ' ||
                                text.data[text.size - 1] == ' ' || strpbrk(text.data, ",\r\n"));
    bool quotes = must_quote || !random_below(4);
    append_random(file, pads ? random_below(3) : 0, LITERAL(" "));
    buffer_append(file, "\"", quotes);
    for (size_t i = 0; i < text.size; i++) {
        bool is_special = text.data[i] == '"' || (style.escapes && text.data[i] == '\\');
        buffer_append(file, style.escapes ? "\\" : "\"", quotes && is_special);
        buffer_append(file, &text.data[i], 1);
    }
    buffer_append(file, "\"", quotes);
    append_random(file, pads ? random_below(3) : 0, LITERAL(" "));
}

static void make_table(struct buffer *file, struct buffer *rows, size_t size, struct style style)
{
    static const char *const alphabets[] = {"ab", "a\",\n\r ",    "\"\n",    ",\n",
                                            "\n", "aaaaaaaa\n\"", "\\\"\n,", "#\n\"\\a"};
    static const char *const ends[] = {"\n", "\r\n", "\r", "\n\n"};
    faro_bytes alphabet = faro_text(alphabets[random_below(COUNT_OF(alphabets))]);
    size_t columns = 1 + random_below(3), longest = random_below(4) ? 4 : 90;
    struct buffer cell = {0};
    buffer_append(file, "x,y,z", 2 * columns - 1);
    while (file->size < size) {
        buffer_printf(file, "%s", ends[random_below(COUNT_OF(ends))]);
        while (style.has_comments && !random_below(3)) {
            buffer_printf(file, "%s#", random_below(9) ? "" : BYTE_ORDER_MARK);
            append_random(file, random_below(longest), LITERAL("a,\"\\"));
            buffer_printf(file, "%s", ends[random_below(COUNT_OF(ends))]);
        }
        buffer_printf(file, "%s", random_below(9) ? "" : BYTE_ORDER_MARK);
        for (size_t i = 0; i < columns; i++) {
            buffer_truncate(&cell, 0);
            append_random(&cell, random_below(longest), alphabet);
            buffer_append(file, ",", i > 0);
            write_cell(file, buffer_bytes(&cell), style, !i && (!cell.size || *cell.data == '#'));
            buffer_append(rows, buffer_text(&cell), cell.size + 1);
        }
        buffer_append(rows, "\1", 1);
    }
    buffer_append(file, "\n", random_below(2));
    buffer_free(&cell);
}

static struct params params_for_made_table(struct style style, uint64_t row_limit)
{
    struct params params = {0};
    set_param(&params, PARAM_TABLE_SKIP, "0");
    set_param(&params, PARAM_TABLE_TRIM, style.pads ? "true" : "false");
    set_param(&params, PARAM_TABLE_EMPTY, "skip");
    set_param(&params, PARAM_TABLE_ESCAPE, style.escapes ? "\\" : "none");
    set_param(&params, PARAM_TABLE_COMMENT, style.has_comments ? "#" : "none");
    set_number_param(&params, PARAM_TABLE_ROW_LIMIT, row_limit);
    return params;
}

/* A low limit on rows lets a small file reach every way of finding a range's first row. */
static void test_random_tables_come_back_from_any_splits(void **state)
{
    (void)state;
    for (int round = 0; round < 150; round++) {
        struct style style = {!random_below(3), random_below(2), random_below(2)};
        bool is_large = round % 50 == 0;
        struct buffer file = {0}, rows = {0};
        struct params params = params_for_made_table(style, random_below(2) ? 600 : MIB);
        make_table(&file, &rows, is_large ? 700 * KIB : random_below(9 * KIB), style);
        write_file(PATH, buffer_bytes(&file));
        for (size_t splits = 1; splits < 100; splits = 2 * splits + 1 + random_below(9))
            assert_rows_in_splits(PATH, file.size / splits + 1, &params, buffer_bytes(&rows));
        const char *packed =
            write_in_any_codec(buffer_bytes(&file), 9 + file.size / (1 + random_below(30)));
        for (size_t splits = 1; splits < (is_large ? 9 : 40); splits = 3 * splits + random_below(9))
            assert_rows_in_splits(packed, size_of(packed) / splits + 1, &params,
                                  buffer_bytes(&rows));
        params_free(&params);
        buffer_free(&file);
        buffer_free(&rows);
    }
}

static void test_damaged_tables_give_one_outcome_in_any_splits(void **state)
{
    (void)state;
    int refused = 0;
    for (int round = 0; round < 400; round++) {
        struct buffer file = {0}, rows = {0}, ignored = {0};
        struct style style = {false, random_below(2), random_below(2)};
        struct params params = params_for_made_table(style, 600);
        make_table(&file, &rows, 100 + random_below(4 * KIB), style);
        file.data[6 + random_below(file.size - 6)] = "\"\",\n"[random_below(4)];
        write_file(PATH, buffer_bytes(&file));
        buffer_truncate(&rows, 0);
        const char *path = round % 2 ? PATH : write_in_any_codec(buffer_bytes(&file), 500);
        size_t size = size_of(path), split_size = size / (2 + random_below(12)) + 1;
        if (!read_range((struct input_range){PATH, 0, file.size}, &params, &rows)) {
            assert_rows_in_splits(path, split_size, &params, buffer_bytes(&rows));
        } else {
            struct error whole = error;
            int failures = 0;
            for (size_t start = 0; start < size; start += split_size) {
                struct input_range range = {path, start, MIN(split_size, size - start)};
                if (read_range(range, &params, &ignored) && ++failures)
                    assert_string_equal(error.message + strlen(path), whole.message + strlen(PATH));
            }
            assert_true(whole.permanent && failures > 0);
            refused++;
        }
        params_free(&params);
        buffer_free(&file);
        buffer_free(&rows);
        buffer_free(&ignored);
    }
    assert_in_range(refused, 60, 399);
}

static void test_a_decoder_shows_no_more_of_the_top(void **state)
{
    (void)state;
    /* Only the last row tells that the separator is no semicolon. */
    struct buffer file = {0}, ignored = {0};
    buffer_printf(&file, "a,b;c\n");
    for (int row = 0; row < 40; row++)
        buffer_printf(&file, "x,y;%03000d\n", row);
    buffer_printf(&file, "x,y\n");
    write_file(PATH, buffer_bytes(&file));
    const char *paths[] = {PATH, write_compressed(CODEC_BZIP2, buffer_bytes(&file), 0)};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_refused(read_range((struct input_range){paths[i], 0, size_of(paths[i])},
                                  &(struct params){0}, &ignored),
                       "two separators fit");
    buffer_free(&file);
}

static void test_what_is_written_is_read_back_without_options(void **state)
{
    (void)state;
    static const char *const names[] = {"a", "city", "2024", "#n", "x;y", "[1", "sep=", "m", "Sum"};
    static const char *const cells[] = {"",         " ",
                                        "1",        "2",
                                        "3",        "4",
                                        "2024",     "a",
                                        "A",        "city",
                                        "kg",       "Total",
                                        "# x",      "#n",
                                        "x;y",      "1,5",
                                        "sep=",     "x\t1\n2\ty",
                                        "1\n\t2",   "All",
                                        "\"\n",     "\xef\xbb\xbfx",
                                        "{\"a\":1}"};
    struct params none = {0};
    for (int round = 0; round < 600; round++) {
        struct buffer fields = {0}, written = {0}, read = {0};
        const struct output_format *format = round % 4 ? &csv_output_format : &tsv_output_format;
        size_t columns = 1 + random_below(3), first_name = random_below(COUNT_OF(names));
        uint64_t size;
        remove(PATH);
        struct record_writer *writer = format->open(
            &(struct output_request){PATH, FARO_TEXT, FARO_NONE, &none, .scratch = "."}, &error);
        for (size_t i = 0; i < columns; i++)
            buffer_printf(&fields, "%s%c", names[(first_name + i) % COUNT_OF(names)], '\0');
        /* One cell cannot be set apart from an equal header that has quotes itself. */
        if (columns == 1 && *fields.data != '2')
            fields.data[strlen(fields.data) - 1] = 'z';
        assert_succeeds(format->write_header(
            writer, (struct table_header){.names = buffer_bytes(&fields)}, &error));
        for (size_t rows = random_below(round % 20 ? 6 : 120); rows--;) {
            buffer_truncate(&fields, 0);
            for (size_t i = 0; i < columns; i++)
                buffer_printf(&fields, "%s%c",
                              cells[random_below(random_below(2) ? 7 : COUNT_OF(cells))], '\0');
            assert_succeeds(format->write(writer, buffer_bytes(&fields), FARO_EMPTY, &error));
            buffer_append(&written, fields.data, fields.size);
            buffer_append(&written, "\1", 1);
        }
        assert_succeeds(format->close(writer, &size, &error));
        assert_succeeds(
            read_range_as(format->name, (struct input_range){PATH, 0, size}, &none, &read));
        assert_bytes_equal(buffer_bytes(&read), buffer_bytes(&written));
        buffer_free(&fields);
        buffer_free(&written);
        buffer_free(&read);
    }
}

static void test_vector_marks_equal_portable_ones(void **state)
{
    (void)state;
    if (!vector_mark_finder())
        skip();
    for (int round = 0; round < 5000; round++) {
        char bytes[MARK_STRIDE];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)random_bits();
        struct dialect dialect = {(char)random_bits(), .quote = round % 2 ? '"' : '\0'};
        assert_int_equal(vector_mark_finder()(bytes, dialect), find_marks_portably(bytes, dialect));
    }
}

static void assert_read_as_by_strtod(const char *text)
{
    double expected = strtod(text, NULL), number;
    bool is_number = parse_decimal(faro_text(text), '.', &number);
    if (is_number != !!isfinite(expected) || (is_number && number != expected))
        fail_msg("%s was read as %.17g", text, number);
}

static void test_numbers_round_as_strtod_does(void **state)
{
    (void)state;
    struct buffer text = {0};
    for (int round = 0; round < 200000; round++) {
        buffer_truncate(&text, 0);
        append_random(&text, random_below(2), LITERAL("-+"));
        append_random(&text, 1 + random_below(round % 2 ? 12 : 22), LITERAL("00123456789"));
        buffer_append(&text, ".", 1);
        append_random(&text, random_below(14), LITERAL("00123456789"));
        if (!random_below(3))
            buffer_printf(&text, "e%d", ((int)random_below(80) - 40) * (round % 7 ? 1 : 9));
        assert_read_as_by_strtod(text.data);

        /* Nearly halfway between two doubles, where rounding twice would show. */
        double low = ldexp((double)(random_bits() >> 11), -(int)random_below(70));
        buffer_truncate(&text, 0);
        buffer_printf(&text, "%.18Le", ((long double)low + nextafter(low, INFINITY)) / 2);
        assert_read_as_by_strtod(text.data);
    }
    buffer_free(&text);

    const char *others[] = {"",
                            "-",
                            ".",
                            "1e",
                            "1e+",
                            "e1",
                            "1.2.3",
                            "0x10",
                            "nan",
                            "inf",
                            "1e99999999999999999999",
                            "1 2",
                            "--1",
                            "1,5",
                            "12abc"};
    double number;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(parse_decimal(faro_text(others[i]), '.', &number));
}

static void test_quick_digits_are_the_fewest_that_printf_finds(void **state)
{
    (void)state;
    for (int round = 0; round < 100000; round++) {
        uint64_t mantissa =
            (random_bits() | (uint64_t)1 << 63) >> (11 + random_below(round % 2 ? 1 : 50));
        int twos;
        double number = ldexp(frexp((double)(mantissa | 1), &twos), (int)random_below(79) - 32);
        char mine[64], theirs[64];
        int count = 0, exponent = 0;
        int64_t digits = 0;
        do
            snprintf(theirs, sizeof theirs, "%.*Le", count = count ? count + 1 : 14,
                     (long double)number);
        while (strtod(theirs, NULL) != number);
        assert_true(find_shortest_quickly(number, &digits, &exponent));
        snprintf(mine, sizeof mine, "%llde%d", (long long)digits, exponent);
        if (strtold(mine, NULL) != strtold(theirs, NULL))
            fail_msg("%s is not %s", mine, theirs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(test_known_tables_at_every_split_size),
        test_in_temp_directory(test_random_tables_come_back_from_any_splits),
        test_in_temp_directory(test_damaged_tables_give_one_outcome_in_any_splits),
        test_in_temp_directory(test_a_decoder_shows_no_more_of_the_top),
        test_in_temp_directory(test_odd_rows_at_every_split_size),
        test_in_temp_directory(test_what_is_written_is_read_back_without_options),
        cmocka_unit_test(test_vector_marks_equal_portable_ones),
        cmocka_unit_test(test_numbers_round_as_strtod_does),
        cmocka_unit_test(test_quick_digits_are_the_fewest_that_printf_finds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
