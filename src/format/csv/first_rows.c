/* Whether a table's first row is its header, and its second is data. Titles and units show by the
 * rows below them. */
#include "base/ascii.h"
#include "format/csv/clues.h"

#include <ctype.h>

#define MOST_ROWS_IN_TITLE 10

struct sampled_row {
    struct row row;
    faro_bytes text;
    uint64_t line; /* how many lie above it in the file */
    size_t filled, figures;
    bool follows_gap;
};

/* The first row, and those after it that may be data. Their cells point into the window. */
struct sample {
    struct sampled_row rows[SAMPLE_ROWS];
    size_t count;
};

static faro_bytes cell_at(const struct sampled_row *sampled, size_t column)
{
    const struct row *row = &sampled->row;
    return column < row->cells.count ? trimmed_cell(row->cells.items[column]) : FARO_EMPTY;
}

static int take_sample(const struct table_reader *reader, uint64_t line, struct sample *sample,
                       struct error *error)
{
    faro_bytes text = reader->window.bytes;
    bool follows_gap = false;
    for (size_t rows = 0; text.size && rows < SAMPLE_ROWS; rows++) {
        struct sampled_row *next = &sample->rows[sample->count];
        const struct row *row = &next->row;
        enum row_status status =
            split_row(text, window_at_file_end(&reader->window), reader->dialect, &next->row);
        if (status != ROW_WHOLE)
            return status == ROW_NO_MEMORY ? error_no_memory(error) : 0;
        /* A writer can foresee the verdict only if that rests on a known stretch. */
        if (rows && (size_t)(text.data - reader->window.bytes.data) + row->size >= SAMPLE_SIZE)
            break;
        *next = (struct sampled_row){*row, after_boms(bytes_of(text.data, row->size)), line,
                                     .follows_gap = follows_gap};
        for (size_t i = 0; i < row->cells.count; i++) {
            next->filled += cell_at(next, i).size > 0;
            next->figures += is_figure(cell_at(next, i));
        }
        follows_gap = !next->filled;
        bool may_be_comment = *row->start == '#' && !reader->options.has_said_comment &&
                              (!next->figures || starts_as_remark(next->text));
        sample->count += !sample->count || (next->filled && !may_be_comment &&
                                            compare_with_header(reader, row) != SAME_NAMES);
        size_t size = skip_line_end(text, row->size);
        line += count_lines(bytes_of(text.data, size));
        text = bytes_after(text, size);
    }
    return 0;
}

/* ---- Quotes ---- */

/* Faro puts one cell in quotes to say that an odd row is data, so such rows prove nothing. */
static bool quotes_freely(const struct table_reader *reader, const struct sample *sample)
{
    for (size_t i = reader->options.header != 0; i < sample->count; i++) {
        const struct row *row = &sample->rows[i].row;
        if (count_needless_quotes(row, reader->dialect) >
            (is_watched(&reader->clues, row) ||
             is_rows_between_stray_quotes(sample->rows[i].text, reader->dialect, row->cells.count)))
            return true;
    }
    return false;
}

static size_t count_quoted(const struct row *row, struct dialect dialect)
{
    size_t count = 0;
    for (size_t i = 0; i < row->cells.count; i++)
        count += is_quoted(row, row->cells.items[i], dialect) && row->cells.items[i].size;
    return count;
}

/* All in quotes, above rows that have them only for a reason: the writer has set it apart. */
static bool is_marked_as_header(const struct table_reader *reader, const struct sample *sample)
{
    const struct row *first = &sample->rows[0].row, *second = &sample->rows[1].row;
    faro_bytes text = sample->rows[0].text;
    bool is_needless = first->cells.count == 1
                           ? !memchr(text.data, reader->dialect.separator, text.size)
                           : count_needless_quotes(first, reader->dialect);
    return count_quoted(first, reader->dialect) == first->cells.count && is_needless &&
           !reader->clues.quotes_freely &&
           (sample->count == 1 || second->cells.count == first->cells.count);
}

/* ---- A title with fewer cells than the header ---- */

/* It shows by a row with names for more columns, above numbers or above more of its own width. */
static int refuse_narrow_title(const struct sample *sample, struct error *error)
{
    const struct sampled_row *first = sample->rows, *end = first + sample->count;
    /* A column of row labels often has no name. */
    size_t names = first->filled + !cell_at(first, 0).size;
    const struct sampled_row *header = first + 1;
    while (header < end && !header->figures && header->filled <= names)
        header++;
    if (header + 1 >= end || header->figures)
        return 0;
    /* So may the last. */
    if (header->filled == names + 1 && first->row.cells.count == header->filled &&
        !cell_at(first, names).size)
        return 0;
    bool is_title = (header->filled > names + 1 || header->filled > first->row.cells.count) &&
                    header[1].row.cells.count == header->row.cells.count;
    for (const struct sampled_row *below = header + 1; below < end; below++)
        is_title |= below->figures > 0;
    return is_title
               ? error_permanent(error,
                                 "this has fewer names than line %" PRIu64 ". If that is the "
                                 "header, say -D %s=%" PRIu64 "; if this is, say -D %s=0",
                                 header->line + 1, PARAM_TABLE_SKIP, header->line, PARAM_TABLE_SKIP)
               : 0;
}

/* In a table of text, only its words give a title away: "Sales report,May" or "Source:,survey". */
static int refuse_worded_title(const struct sample *sample, struct error *error)
{
    static const char *const last_words[] = {" report", " export"};
    const struct sampled_row *first = sample->rows, *second = first + 1;
    if (sample->count < 3 || second->figures || second->filled < MAX(first->filled, 2))
        return 0;
    faro_bytes opening = cell_at(first, 0), next = cell_at(first, 1);
    const char *space = memrchr(opening.data, ' ', opening.size);
    bool is_label = opening.size && opening.data[opening.size - 1] == ':' && next.size &&
                    next.data[next.size - 1] != ':';
    if (!is_label && !(space && is_one_of(bytes_after(opening, (size_t)(space - opening.data)),
                                          last_words, COUNT_OF(last_words))))
        return 0;
    return error_permanent(error,
                           "this reads like a title. If line %" PRIu64 " is the header, say -D "
                           "%s=%" PRIu64 "; if this is, say -D %s=0",
                           second->line + 1, PARAM_TABLE_SKIP, second->line, PARAM_TABLE_SKIP);
}

/* ---- Words above figures: the header below a title, or units ---- */

/* The row from which figures come. Those of a title, which a blank line ends, do not count. */
static size_t find_figures(const struct sample *sample)
{
    const struct sampled_row *rows = sample->rows;
    size_t start = 1;
    for (size_t i = 1; i + 1 < MIN(sample->count, MOST_ROWS_IN_TITLE) && start == 1; i++)
        if (rows[i].follows_gap && !rows[i].figures && !rows[i + 1].follows_gap)
            start = i;
    while (start < sample->count && !rows[start].figures)
        start++;
    return start;
}

/* As in files that were joined. */
static bool repeats_row_above(const struct sample *sample, size_t row, size_t start)
{
    for (size_t i = 0; i < start; i++)
        if (bytes_equal(sample->rows[i].text, sample->rows[row].text))
            return true;
    return false;
}

/* How many a column has from a row on; 0 if it has many words too, or has the given ones. */
static size_t count_figures(const struct table_reader *reader, const struct sample *sample,
                            size_t start, size_t column, faro_bytes unwanted)
{
    size_t figures = 0, words = 0;
    for (size_t i = start; i < sample->count; i++) {
        faro_bytes text = cell_at(&sample->rows[i], column);
        figures += is_figure(text);
        if (!is_words(reader, text) || repeats_row_above(sample, i, start))
            continue;
        if (bytes_equal(text, unwanted))
            return 0;
        words++;
    }
    return 3 * words <= figures ? figures : 0;
}

static bool is_unit(faro_bytes text)
{
    static const char *const units[] = {
        "%",   "$",     "€",    "£",      "usd",     "eur",    "gbp", "mm",  "cm",   "m",
        "km",  "mg",    "g",    "kg",     "lb",      "ml",     "l",   "ms",  "s",    "sec",
        "min", "h",     "hz",   "pa",     "hpa",     "kpa",    "bar", "v",   "w",    "kw",
        "kwh", "k",     "degc", "degf",   "deg",     "ppm",    "pcs", "utc", "unit", "units",
        "mph", "years", "days", "meters", "seconds", "degrees"};
    static const char *const signs[] = {"/", "^", "°", "µ", "²", "³"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (memmem(text.data, text.size, signs[i], strlen(signs[i])))
            return !memchr(text.data, ' ', text.size);
    return *text.data == '(' || *text.data == '[' || is_one_of(text, units, COUNT_OF(units));
}

/* Such as A100 or <0.5, which is an odd value rather than a name or a unit. */
static bool is_mostly_digits(faro_bytes text)
{
    size_t digits = 0, letters = 0;
    for (size_t i = 0; i < text.size; i++) {
        digits += isdigit((unsigned char)text.data[i]) != 0;
        letters += isalpha((unsigned char)text.data[i]) || (unsigned char)text.data[i] > 127;
    }
    return digits > letters;
}

/* What a row has above the figures. */
struct evidence {
    size_t columns; /* of figures, in which it has words */
    size_t units;   /* among those words */
    size_t labels;  /* its words in other columns */
    size_t figures; /* the most in one of those columns */
    faro_bytes example;
};

static struct evidence weigh_row(const struct table_reader *reader, const struct sample *sample,
                                 const struct sampled_row *row, size_t start)
{
    struct evidence evidence = {0};
    for (size_t column = 0; column < row->row.cells.count; column++) {
        faro_bytes text = cell_at(row, column);
        if (!is_words(reader, text) || is_mostly_digits(text))
            continue;
        size_t figures = count_figures(reader, sample, start, column, text);
        evidence.labels += !figures;
        if (!figures)
            continue;
        evidence.columns++;
        evidence.units += is_unit(text);
        evidence.figures = MAX(evidence.figures, figures);
        evidence.example = text;
    }
    return evidence;
}

/* Or as a comment or a label, beside a row that does not. */
static bool reads_as_prose(const struct sampled_row *first, const struct sampled_row *other)
{
    faro_bytes opening = cell_at(first, 0);
    if (opening.size && (opening.data[0] == '#' || opening.data[opening.size - 1] == ':'))
        return true;
    return memchr(opening.data, ' ', opening.size) &&
           !memchr(other->text.data, ' ', other->text.size);
}

static int refuse_words(const struct sample *sample, size_t index, struct evidence evidence,
                        bool has_units, struct error *error)
{
    const struct sampled_row *row = &sample->rows[index], *header = row - (has_units && index > 1);
    bool may_be_bad = !has_units && evidence.columns == 1 && !reads_as_prose(sample->rows, row);
    struct buffer units = {0};
    if (index == 1)
        buffer_printf(&units, "If it gives units, say -D %s=true. ", PARAM_TABLE_UNITS);
    error_permanent(error,
                    "line %" PRIu64 " has text such as '%.*s' where the rows below have numbers. "
                    "%sIf line %" PRIu64 " is the header, below a title, say -D %s=%" PRIu64
                    ". If it is data, say -D %s=false%s",
                    row->line + 1, (int)MIN(evidence.example.size, 40), evidence.example.data,
                    buffer_text(&units), header->line + 1, PARAM_TABLE_SKIP, header->line,
                    PARAM_TABLE_UNITS,
                    may_be_bad ? ", or -D " PARAM_TABLE_BAD "=skip if that is a bad value" : "");
    buffer_free(&units);
    return -1;
}

static int check_words_above_figures(struct table_reader *reader, const struct sample *sample,
                                     size_t start, struct error *error)
{
    struct table_options *options = &reader->options;
    struct evidence evidence = {0};
    size_t index = start;
    while (--index && !sample->rows[index].figures &&
           !(evidence = weigh_row(reader, sample, &sample->rows[index], start)).columns)
        ;
    /* A ratio's unit is written as 1. */
    if (start == 1 && sample->count > 2) {
        evidence = weigh_row(reader, sample, &sample->rows[1], 2);
        size_t others = sample->rows[1].figures;
        for (size_t i = 0; i < sample->rows[1].row.cells.count; i++)
            others -= bytes_equal(cell_at(&sample->rows[1], i), faro_text("1"));
        index = evidence.units > others;
    }
    const struct sampled_row *row = &sample->rows[index];
    if (!index || !evidence.columns || index >= MOST_ROWS_IN_TITLE ||
        row->row.cells.count < reader->columns)
        return 0;
    bool has_units = 2 * evidence.units > evidence.columns ||
                     (!cell_at(row, 0).size && cell_at(row - 1, 0).size);
    if (has_units && index == 1 && options->skips_bad_rows) {
        /* A row such as "shirt,L" is bad only to a job that wants its number. */
        if (evidence.columns > 1 || !evidence.labels)
            options->units = true;
        return 0;
    }
    /* Short of other signs, a bad value in the first row looks just the same. */
    bool is_usual =
        evidence.figures > MIN(index, 2) && (evidence.columns > 1 || !options->skips_bad_rows);
    bool is_title = options->skip != 0 && options->header < 0 &&
                    (is_usual || reads_as_prose(sample->rows, row));
    return has_units || is_title ? refuse_words(sample, index, evidence, has_units, error) : 0;
}

/* ---- Data, or a comment, in place of the header ---- */

static bool has_same_digit_places(faro_bytes a, faro_bytes b)
{
    for (size_t i = 0; a.size == b.size && i < a.size; i++)
        if (isdigit((unsigned char)a.data[i]) ? !isdigit((unsigned char)b.data[i])
                                              : a.data[i] != b.data[i])
            return false;
    return a.size == b.size;
}

static int refuse_figure_as_name(const struct sample *sample, struct error *error)
{
    double number;
    for (size_t i = 0; i < sample->rows[0].row.cells.count; i++) {
        faro_bytes text = cell_at(&sample->rows[0], i);
        bool is_number = parse_decimal(text, '.', &number) || parse_decimal(text, ',', &number);
        if (is_number || (is_figure(text) && sample->count > 1 &&
                          has_same_digit_places(text, cell_at(&sample->rows[1], i))))
            return error_permanent(error,
                                   "this should name the columns, but has the %s %.*s. Say -D "
                                   "%s=false if it is data, -D %s=true if it is the header, or -D "
                                   "%s=LINES if the header is further down",
                                   is_number ? "number" : "value", (int)MIN(text.size, 40),
                                   text.data, PARAM_TABLE_HEADER, PARAM_TABLE_HEADER,
                                   PARAM_TABLE_SKIP);
    }
    return 0;
}

/* NumPy writes its header as "# x,y", but that has figures below it. */
static bool starts_with_comment(const struct sample *sample)
{
    const struct sampled_row *first = sample->rows, *second = first + 1;
    return *first->text.data == '#' && sample->count > 1 &&
           (second->row.cells.count != first->row.cells.count ||
            (starts_as_remark(first->text) &&
             (!second->figures || second->line > first->line + 1)));
}

/* Such as #Oslo,5 in a table that has Oslo. */
static bool has_row_commented_out(const struct sample *sample)
{
    for (size_t i = 1; i < sample->count; i++)
        for (size_t j = 1; *sample->rows[i].text.data == '#' && j < sample->count; j++) {
            faro_bytes key = cell_at(&sample->rows[i], 0), other = cell_at(&sample->rows[j], 0);
            if (key.size > 1 && bytes_equal(bytes_after(key, 1), other))
                return true;
        }
    return false;
}

static bool has_row_without_hash(const struct sample *sample)
{
    for (size_t i = 1; i < sample->count; i++)
        if (*sample->rows[i].text.data != '#')
            return true;
    return false;
}

/* As R's write.table saves row names. To skip such rows as bad would leave none. */
static int refuse_row_names(const struct sample *sample, struct error *error)
{
    size_t names = sample->rows[0].row.cells.count;
    bool fills_last = false;
    for (size_t i = 1; i < sample->count; i++) {
        if (sample->rows[i].row.cells.count != names + 1)
            return 0;
        fills_last |= cell_at(&sample->rows[i], names).size > 0;
    }
    return sample->count > 2 && fills_last
               ? error_permanent(error,
                                 "the rows have one field more than this has names, as when R "
                                 "writes row names. Add a name for that column, or number the "
                                 "columns with -D %s=1 -D %s=false",
                                 PARAM_TABLE_SKIP, PARAM_TABLE_HEADER)
               : 0;
}

static int check_sample(struct table_reader *reader, const struct sample *sample,
                        struct error *error)
{
    const struct table_options *options = &reader->options;
    size_t start = find_figures(sample);
    for (size_t column = 0; column < MIN(reader->columns, 64); column++)
        if (count_figures(reader, sample, start, column, FARO_EMPTY))
            reader->clues.figure_columns |= (uint64_t)1 << column;
    /* Whoever expects bad rows would not want a stray # row counted in. */
    reader->clues.has_comments |=
        has_row_commented_out(sample) || (options->skips_bad_rows && has_row_without_hash(sample));
    reader->clues.quotes_freely = quotes_freely(reader, sample);
    if (!options->has_said_comment && options->skip < 0 && starts_with_comment(sample))
        return error_permanent(error, "this is a comment");
    if (!options->header || is_marked_as_header(reader, sample))
        return 0;
    if ((options->skip < 0 && options->header < 0 && refuse_narrow_title(sample, error)) ||
        (options->units < 0 && check_words_above_figures(reader, sample, start, error)))
        return -1;
    if (options->skip < 0 && refuse_row_names(sample, error))
        return -1;
    if (options->skip < 0 && options->header < 0 && options->units < 0 &&
        refuse_worded_title(sample, error))
        return -1;
    return options->header < 0 ? refuse_figure_as_name(sample, error) : 0;
}

int table_check_first_rows(struct table_reader *reader, uint64_t lines_above, struct error *error)
{
    struct sample sample = {0};
    int status = take_sample(reader, lines_above, &sample, error);
    if (!status && sample.count)
        status = check_sample(reader, &sample, error);
    for (size_t i = 0; i < SAMPLE_ROWS; i++)
        ARRAY_FREE(&sample.rows[i].row.cells);
    return status;
}
