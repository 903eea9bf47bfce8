/* Records of several lines: FASTQ, FASTA, and so many lines. Any split size, read size and codec
 * must give the records that were written, each whole in one range. */
#include "format/counting.h"
#include "format/formats.h"
#include "format/text/reader.h"
#include "packing.h"

#include <stdio.h>

#define ROUNDS 150

static struct error error;

/* A file, and what its readers should give, with a | after each record. */
struct sample_file {
    struct buffer content, lines, parsed;
    const char *line_end;
    size_t records;
};

static void free_file(struct sample_file *file)
{
    buffer_free(&file->content);
    buffer_free(&file->lines);
    buffer_free(&file->parsed);
}

static struct sample_file empty_file(void)
{
    static const char *const ends[] = {"\n", "\n", "\r\n", "\r"};
    return (struct sample_file){.line_end = ends[random_below(COUNT_OF(ends))]};
}

/* Returns the line, without its mark. */
static faro_bytes add_line(struct sample_file *file, const char *mark, size_t size,
                           faro_bytes alphabet)
{
    size_t start = file->lines.size;
    buffer_printf(&file->lines, "%s", mark);
    append_random(&file->lines, size, alphabet);
    buffer_printf(&file->content, "%s%s", buffer_text(&file->lines) + start, file->line_end);
    buffer_printf(&file->lines, "\n");
    return bytes_of(file->lines.data + start + strlen(mark), size);
}

static void add_parsed(struct sample_file *file, faro_bytes text, const char *after)
{
    buffer_printf(&file->parsed, "%.*s%s", (int)text.size, text.data, after);
}

static void begin_record(struct sample_file *file)
{
    if (!random_below(8))
        buffer_printf(&file->content, BYTE_ORDER_MARK);
    file->records++;
}

static void maybe_drop_last_line_end(struct sample_file *file)
{
    if (file->content.size && random_below(2))
        buffer_truncate(&file->content, file->content.size - strlen(file->line_end));
}

static size_t random_length(void)
{
    return random_below(random_below(8) ? 6 : 200);
}

static struct sample_file random_fastq(void)
{
    struct sample_file file = empty_file();
    for (size_t left = random_below(20); left; left--) {
        size_t size = random_length();
        begin_record(&file);
        add_parsed(&file, add_line(&file, "@", random_below(4), LITERAL("@+r")), "=");
        add_parsed(&file, add_line(&file, "", size, LITERAL("ACGT")), "\t");
        add_line(&file, "+", random_below(2), LITERAL("@+r"));
        add_parsed(&file, add_line(&file, "", size, LITERAL("@@++>I")), "|");
        buffer_printf(&file.lines, "|");
        while (!random_below(5))
            buffer_printf(&file.content, "%s%s", random_below(3) ? "" : " ", file.line_end);
    }
    maybe_drop_last_line_end(&file);
    return file;
}

static struct sample_file random_fasta(void)
{
    struct sample_file file = empty_file();
    for (size_t left = random_below(20); left; left--) {
        begin_record(&file);
        add_parsed(&file, add_line(&file, ">", random_below(4), LITERAL(">s")), "=");
        for (size_t lines = random_length(); lines; lines--)
            add_parsed(&file, add_line(&file, "", random_below(5) + (lines == 1), LITERAL("ACGT")),
                       "");
        add_parsed(&file, FARO_EMPTY, "|");
        buffer_printf(&file.lines, "|");
    }
    maybe_drop_last_line_end(&file);
    return file;
}

static struct sample_file random_groups(uint64_t lines)
{
    struct sample_file file = empty_file();
    for (size_t left = random_below(20); left; left--) {
        begin_record(&file);
        for (uint64_t line = 1; line <= lines; line++)
            add_line(&file, "", random_length() + (line == lines), LITERAL("ab"));
        buffer_printf(&file.lines, "|");
    }
    maybe_drop_last_line_end(&file);
    return file;
}

/* ---- Reading ---- */

/* A range that began or ended inside a record would put a | in another place. */
static int read_range(const struct input_format *format, const struct input_range *range,
                      const struct params *params, uint64_t most, struct buffer *to)
{
    struct reader *reader =
        format == &text_input_format
            ? (struct reader *)text_reader_open(range, params, 1 + random_below(300), &error)
            : format->open(range, params, &error);
    int status = reader ? 1 : -1;
    uint64_t lines = 0;
    for (struct batch batch;
         status > 0 && most && (status = reader->next(reader, &batch, &error)) > 0;) {
        limit_batch(reader, &batch, &most);
        for (size_t i = 0; i < batch.count; i++) {
            faro_bytes key = batch.records[i].key, value = batch.records[i].value;
            if (reader->schema.kind == DATA_PAIRS) {
                buffer_printf(to, "%.*s=%.*s|", (int)key.size, key.data, (int)value.size,
                              value.data);
                continue;
            }
            bool starts = reader->role_of_line ? reader->role_of_line(value) == LINE_TITLE
                                               : lines % reader->lines_in_record == 0;
            buffer_printf(to, "%s%.*s\n", lines++ && starts ? "|" : "", (int)value.size,
                          value.data);
        }
    }
    buffer_printf(to, "%s", lines ? "|" : "");
    reader_close(reader);
    return MIN(status, 0);
}

static int read_in_splits(const struct input_format *format, const char *path,
                          struct params *params, uint64_t split_size, struct buffer *to)
{
    struct input_plan plan = {0};
    struct input_request request = {&path, 1, .params = params};
    set_number_param(params, PARAM_SPLIT_MAX, split_size);
    int status = format->plan(&request, &plan, &error);
    for (size_t i = 0; !status && i < plan.ranges.count; i++)
        status = read_range(format, &plan.ranges.items[i], params, ALL_RECORDS, to);
    input_plan_free(&plan);
    return status;
}

static void check_first_records(const struct input_format *format, const char *path,
                                const struct params *params, const struct sample_file *file,
                                const struct buffer *expected)
{
    struct vfs_status status;
    struct record_count count;
    struct buffer found = {0};
    uint64_t wanted = 1 + random_below(file->records + 1);
    assert_succeeds(vfs_stat(path, &status, &error));
    struct input_range whole = {path, 0, status.size};
    assert_succeeds(count_records(format, &whole, params, wanted, &count, &error));
    assert_int_equal(count.records, MIN(wanted, file->records));
    assert_succeeds(read_range(format, &whole, params, count.given, &found));
    const char *end = buffer_text(expected);
    for (uint64_t i = 0; i < count.records; i++)
        end = strchr(end, '|') + 1;
    assert_bytes_equal(buffer_bytes(&found),
                       bytes_of(buffer_text(expected), (size_t)(end - buffer_text(expected))));
    buffer_free(&found);
}

static void check_splits(const struct input_format *format, const char *path, struct params *params,
                         const struct sample_file *file)
{
    const struct buffer *expected = format->kind == DATA_PAIRS ? &file->parsed : &file->lines;
    for (uint64_t most = 4; most < 2000; most *= 4) {
        struct buffer found = {0};
        assert_succeeds(
            read_in_splits(format, path, params, most / 2 + random_below(most) - 1, &found));
        assert_string_equal(buffer_text(&found), buffer_text(expected));
        buffer_free(&found);
    }
    check_first_records(format, path, params, file, expected);
}

/* Returns the path, which is valid until the next call. */
static const char *save(const struct sample_file *file, const char *name)
{
    static char path[64];
    faro_bytes content = buffer_bytes(&file->content);
    if (random_below(4)) {
        write_file(name, content);
        return name;
    }
    const char *packed =
        random_below(4) ? write_bgzf(content, 60) : write_compressed(CODEC_BZIP2, content, 300);
    snprintf(path, sizeof path, "%s%s", name, strrchr(packed, '.'));
    assert_int_equal(rename(packed, path), 0);
    return path;
}

static void check_random_files(struct sample_file (*make)(void), const char *name,
                               const struct input_format *parser)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct sample_file file = make();
        struct params params = {0};
        const char *path = save(&file, name);
        check_splits(&text_input_format, path, &params, &file);
        check_splits(parser, path, &params, &file);
        params_free(&params);
        free_file(&file);
    }
}

static void fastq_is_split_between_records(void **state)
{
    (void)state;
    check_random_files(random_fastq, "reads.FQ", &fastq_input_format);
}

static void fasta_is_split_between_records(void **state)
{
    (void)state;
    check_random_files(random_fasta, "genes.Fna", &fasta_input_format);
}

static void declared_lines_stay_together(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t lines = 2 + random_below(5);
        struct sample_file file = random_groups(lines);
        struct params params = {0};
        set_number_param(&params, PARAM_RECORD_LINES, lines);
        check_splits(&text_input_format, save(&file, "groups.fastq"), &params, &file);
        params_free(&params);
        free_file(&file);
    }
}

/* ---- Damage ---- */

static void assert_refused_at_every_split_size(const struct input_format *format, const char *name,
                                               faro_bytes content, const char *words)
{
    write_file(name, content);
    for (uint64_t split_size = 1; split_size <= content.size; split_size++) {
        struct params params = {0};
        struct buffer found = {0};
        if (ends_with(name, ".txt"))
            set_number_param(&params, PARAM_RECORD_LINES, 3);
        assert_refused(read_in_splits(format, name, &params, split_size, &found), words);
        assert_contains(error.message, name);
        buffer_free(&found);
        params_free(&params);
    }
}

static void damaged_fastq_is_never_passed_over(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"@b\nAC\nII\n@c\nA\n+\nI\n", "at byte 11 ('@b') has no + at the start of its third line"},
        {"@b\nAC\nGT\n+\nII\nII\n", "unwrap"},
        {"b\nAC\n+\nII\n@c\nA\n+\nI\n", "at byte 11 ('b') does not start with @"},
        {"@b\nAC\n+\n@c\nA\n+\nI\n", "at byte 22 ('A') does not start with @"},
        {"@b\n+\nII\n@c\nA\n+\nI\n", "has no sequence"},
        {">b\nAC\n", "as in FASTA"},
        {"@b\nAC\n+\nI", "at byte 11 ('@b') is cut short"},
        {"@b\nAC\n+\n", "is cut short"},
        {"@b\nAC\n+", "is cut short"},
        {"@b\nA", "is cut short"},
        {"@", "is cut short"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer content = {0};
        buffer_printf(&content, "@a\nAC\n+\n@I\n%s", cases[i][0]);
        assert_refused_at_every_split_size(&text_input_format, "in.fq", buffer_bytes(&content),
                                           cases[i][1]);
        assert_refused_at_every_split_size(&fastq_input_format, "in", buffer_bytes(&content),
                                           cases[i][1]);
        buffer_free(&content);
    }
    assert_refused_at_every_split_size(&fastq_input_format, "in",
                                       LITERAL("@a\nA\n+\nI\n@b\nACG\n+\nII\n"),
                                       "at byte 9 ('@b') has 3 bases but 2 quality scores");
}

static void damaged_fasta_and_short_groups_are_refused(void **state)
{
    (void)state;
    assert_refused_at_every_split_size(&fasta_input_format, "in", LITERAL("\nAC\n>a\nAC\n"),
                                       "at byte 1 ('AC') does not start with >");
    assert_refused_at_every_split_size(&fasta_input_format, "in", LITERAL("@a\nA\n+\nI\n"),
                                       "as in FASTQ");
    assert_refused_at_every_split_size(&fasta_input_format, "in", LITERAL(">a\nA\n>b\nAC>c\nG\n"),
                                       "at byte 5 ('b') has a > inside its sequence");
    assert_refused_at_every_split_size(&text_input_format, "in.txt", LITERAL("a\nb\nc\nd\ne\n"),
                                       "the last record, at byte 6, has only 2 of its 3 lines");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(fastq_is_split_between_records),
        test_in_temp_directory(fasta_is_split_between_records),
        test_in_temp_directory(declared_lines_stay_together),
        test_in_temp_directory(damaged_fastq_is_never_passed_over),
        test_in_temp_directory(damaged_fasta_and_short_groups_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
