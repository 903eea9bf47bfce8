/* Tables: any bytes give the same rows and counts, or the same error, whole and in three splits.
 * The first four bytes choose the options and the cuts. Seeds: hadoop/lines/[cm]*.txt
 * hadoop/lines/delim-s*.txt */
#include "format/csv/table.h"
#include "fuzz.h"

static bool read_range(struct input_range range, const struct params *params, struct buffer *rows,
                       uint64_t *tallies, struct error *error)
{
    struct table_reader reader;
    struct column_request first = {COLUMN_DOUBLES, .places = (size_t[]){0}, .count = 1,
                                   .into = (double[1]){0}};
    struct column_values values = {0};
    int status = table_reader_open(&reader, "csv", &range, params, error) ? -1 : 1;
    for (faro_bytes text; status > 0 && (status = table_reader_next(&reader, &text, error)) > 0;) {
        for (size_t i = 0; i < reader.columns; i++) {
            struct cell cell = reader.row.cells.items[i];
            char *end = copy_cell(buffer_extend(rows, cell.size + COPY_SLACK), cell);
            *end++ = '\0';
            buffer_truncate(rows, (size_t)(end - rows->data));
        }
        if (reader.options.point && *text.data != '#')
            REQUIRE(table_read_columns(&reader.base, &first, &values, error) >= 0);
    }
    for (size_t i = 0; i < TABLE_TALLIES; i++)
        tallies[i] += reader.tallies[i];
    buffer_free(&values.room);
    table_reader_close(&reader);
    REQUIRE(!status || (error->permanent && strstr(error->message, range.path)));
    return !status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const options[][2] = {
        {PARAM_TABLE_TRIM, "true"},    {PARAM_TABLE_QUOTE, "none"}, {PARAM_TABLE_HEADER, "false"},
        {PARAM_TABLE_ROW_LIMIT, "12"}, {PARAM_TABLE_SKIP, "1"},     {PARAM_TABLE_FOOTER, "true"},
        {PARAM_TABLE_BAD, "skip"},     {PARAM_TABLE_DECIMAL, ","},  {PARAM_TABLE_ESCAPE, "\\"},
        {PARAM_TABLE_COMMENT, "#"},    {PARAM_TABLE_UNITS, "true"}, {PARAM_TABLE_EMPTY, "keep"},
        {PARAM_TABLE_JOINED, "true"}};
    if (size < 5)
        return 0;
    struct params params = {0};
    struct error error, of_whole;
    unsigned chosen = data[0] | (data[0] & 128) >> 1;         /* bad numbers are always skipped */
    chosen |= (unsigned)(data[3] & ~(data[0] >> 1 & 1)) << 8; /* an escape needs a quote */
    for (size_t i = 0; i < COUNT_OF(options); i++)
        REQUIRE(!(chosen >> i & 1) || !params_set(&params, options[i][0], options[i][1], &error));
    size -= 4;
    const char *path = fuzz_file(".csv", bytes_of(data + 4, size));
    size_t cuts[] = {0, size * MIN(data[1], data[2]) / 256, size * MAX(data[1], data[2]) / 256,
                     size};

    struct buffer whole = {0}, pieces = {0};
    uint64_t whole_tallies[TABLE_TALLIES] = {0}, piece_tallies[TABLE_TALLIES] = {0};
    bool is_sound =
        read_range((struct input_range){path, 0, size}, &params, &whole, whole_tallies, &of_whole);
    bool all_are_sound = true;
    for (size_t i = 0; i + 1 < COUNT_OF(cuts); i++) {
        struct input_range range = {path, cuts[i], cuts[i + 1] - cuts[i]};
        if (!read_range(range, &params, &pieces, piece_tallies, &error)) {
            REQUIRE(!is_sound && !strcmp(error.message, of_whole.message));
            all_are_sound = false;
        }
    }
    REQUIRE(is_sound == all_are_sound);
    REQUIRE(!is_sound || bytes_equal(buffer_bytes(&whole), buffer_bytes(&pieces)));
    REQUIRE(!is_sound || !memcmp(whole_tallies, piece_tallies, sizeof whole_tallies));
    buffer_free(&whole);
    buffer_free(&pieces);
    params_free(&params);
    unlink(path);
    return 0;
}
