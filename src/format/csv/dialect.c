/* Finding a table's separator. It is taken from the file only where that can be read in one way.
 * Otherwise the user is asked. */
#include "format/csv/steps.h"

#include <ctype.h>

/* How the first rows look with one separator. */
struct trial {
    size_t width;       /* of the first row */
    bool is_even;       /* all rows have that width */
    bool is_padded;     /* in the first row, a space follows every separator */
    size_t title_lines; /* at the top, with no more than a first cell, above two wider rows */
    size_t rows;        /* that are not blank */
    size_t split_rows;  /* that have more than one cell */
    size_t number_rows; /* those of them that are one number with a decimal comma */
};

static bool is_padded(const struct row *row, faro_bytes text, struct dialect dialect)
{
    for (size_t i = 1; i < row->cells.count; i++) {
        const char *start = row->cells.items[i].data;
        if (start[-1 - (start[-1] == dialect.quote)] != ' ' && start < text.data + row->size)
            return false;
    }
    return row->cells.count > 1 && memchr(text.data, ' ', row->size);
}

static struct dialect dialect_with(const struct table_options *options, char separator, bool trims)
{
    return (struct dialect){separator, options->quote, trims && separator != ' ', options->escape,
                            options->comment};
}

static bool has_number(const struct row *row)
{
    double number;
    for (size_t i = 0; i < row->cells.count; i++)
        if (parse_decimal(trimmed_cell(row->cells.items[i]), '.', &number))
            return true;
    return false;
}

/* A copy of the first rows. A decoder loads more than it is asked for, which must not count. */
struct top {
    struct buffer text;
    bool is_all;
};

static int copy_top(struct window *window, struct top *top, struct error *error)
{
    size_t size = SAMPLE_SIZE;
    for (size_t first_line = scanner.find_line_end(window->bytes); size <= first_line + 1;)
        size *= 2;
    if (window_fill(window, size + 1, error))
        return -1;
    top->is_all = window->bytes.size <= size;
    size = MIN(size, window->bytes.size);
    buffer_append(&top->text, window->bytes.data, size);
    buffer_append(&top->text, (char[MARK_STRIDE]){0}, MARK_STRIDE);
    top->text.size = size;
    return top->text.failed ? error_no_memory(error) : 0;
}

static struct trial try_separator(struct table_reader *reader, const struct top *top,
                                  char separator)
{
    struct dialect dialect = dialect_with(&reader->options, separator, reader->options.trims);
    struct row *row = &reader->row;
    struct trial trial = {.is_even = true};
    faro_bytes text = buffer_bytes(&top->text);
    bool in_title = true, may_be_header = false;
    size_t lines = 0, wide_rows = 0, title_lines = 0;
    double number;
    for (size_t rows = 0; rows < SAMPLE_ROWS && text.size; rows++) {
        enum row_status status = split_row(text, top->is_all, dialect, row);
        if (status != ROW_WHOLE && (rows || status != ROW_UNFINISHED)) {
            trial.is_even &= status == ROW_UNFINISHED;
            break;
        }
        if (!rows) {
            trial.width = row->cells.count;
            trial.is_padded = status == ROW_WHOLE && is_padded(row, text, dialect);
            /* One word, and a column without a name. */
            may_be_header = trial.width == 2 && !memchr(text.data, ' ', row->size);
        }
        size_t filled = filled_width(row), size = skip_line_end(text, row->size);
        trial.is_even &= !filled || row->cells.count == trial.width;
        if (in_title && filled > 1) {
            in_title = false;
            title_lines = may_be_header && rows == 1 && has_number(row) ? 0 : lines;
        }
        wide_rows += filled > 1;
        trial.rows += filled > 0;
        trial.split_rows += row->cells.count > 1;
        trial.number_rows +=
            row->cells.count > 1 && parse_decimal(bytes_of(text.data, row->size), ',', &number);
        lines += count_lines(bytes_of(text.data, size));
        text = bytes_after(text, size);
        if (!in_title && filled && row->cells.count == 1 && wide_rows < 2)
            title_lines = 0;
    }
    trial.title_lines = wide_rows >= 2 ? title_lines : 0;
    return trial;
}

static const char *spell(char separator)
{
    return separator == '\t' ? "tab" : separator == ';' ? "';'" : separator == '|' ? "'|'" : ",";
}

static const char *after_any(const char *text, const char *bytes)
{
    return text + strspn(text, bytes);
}

/* Not such as [id],[name] or {a},{b}, which may be names. The text ends in a NUL. */
static bool looks_like_json(const char *text)
{
    static const char white[] = " \t\r\n";
    const char *value = after_any(text, white);
    bool in_array = *value == '[';
    if (in_array)
        value = after_any(value, "[ \t\r\n");
    if (*value == '{')
        return *after_any(value + 1, white) == '"' || *after_any(value + 1, white) == '}';
    return in_array && (*value == '"' || ((isdigit((unsigned char)*value) || *value == '-') &&
                                          value[strcspn(value, ",]\r\n")] == ','));
}

static int refuse_other_language(const struct table_reader *reader, struct error *error)
{
    static const char *const tags[] = {"<?xml", "<!doctype", "<html", "<table"};
    const char *text = reader->window.bytes.data;
    const char *advice = looks_like_json(text)
                             ? "JSON or JSON Lines, not a table of CSV. If it has an object on "
                               "each line, read it with --input-format jsonl"
                             : NULL;
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (!strncasecmp(text, tags[i], strlen(tags[i])))
            advice = "XML or HTML, not a table. Convert it to CSV, or read it with a job of your "
                     "own and --input-format text";
    return advice
               ? error_permanent(
                     error, "this is %s. If it is a table after all, name its separator with -D %s",
                     advice, PARAM_TABLE_SEPARATOR)
               : 0;
}

/* For a first row without a tab. */
static int refuse_csv_as_tsv(struct table_reader *reader, const struct top *top,
                             struct error *error)
{
    for (const char *next = USUAL_SEPARATORS; *next; next++) {
        struct trial trial = try_separator(reader, top, *next);
        if (trial.width > 1 && 2 * trial.split_rows > trial.rows)
            return error_permanent(error,
                                   "this has no tab, but %s between its fields. Say --input-format "
                                   "csv, or -D %s=tab if it is one column",
                                   *next == ','   ? "commas"
                                   : *next == ';' ? "semicolons"
                                                  : "bars",
                                   PARAM_TABLE_SEPARATOR);
    }
    return 0;
}

static int choose_dialect(struct table_reader *reader, const struct top *top, uint64_t lines_above,
                          struct error *error)
{
    const struct table_options *options = &reader->options;
    if (!options->has_said_separator && refuse_other_language(reader, error))
        return -1;
    const char chosen[] = {options->separator, '\0'};
    struct trial best = {0};
    char separator = options->point == ',' ? ';' : ',', rival = '\0';
    size_t title_lines = 0;
    bool has_comma_numbers = false;
    for (const char *next = *chosen ? chosen : USUAL_SEPARATORS; *next; next++) {
        struct trial trial = try_separator(reader, top, *next);
        /* A spreadsheet saves a single column without a separator, and 1,5 without quotes. */
        if (!*chosen && trial.width == 1 && trial.number_rows &&
            trial.number_rows == trial.split_rows && options->point != '.') {
            has_comma_numbers = true;
            continue;
        }
        title_lines = title_lines ? title_lines : trial.title_lines;
        if (trial.width < 2 && !*chosen)
            continue;
        if (best.is_even && trial.is_even) {
            rival = *next;
        } else if (trial.is_even || (!best.is_even && trial.width > best.width)) {
            best = trial;
            separator = *next;
        }
    }
    if (*chosen)
        separator = *chosen;
    title_lines = best.width > 1 ? best.title_lines : title_lines;
    bool may_be_comment = *reader->window.bytes.data == '#' && !options->has_said_comment;
    if (title_lines && options->skip < 0 && (options->header || may_be_comment))
        return error_permanent(error,
                               "this has one cell, above wider rows. If it is a title, skip it "
                               "with -D %s=%" PRIu64 "; if it is the header, say -D %s=0",
                               PARAM_TABLE_SKIP, lines_above + title_lines, PARAM_TABLE_SKIP);
    if (*chosen == '\t' && !options->has_said_separator && best.width < 2 &&
        refuse_csv_as_tsv(reader, top, error))
        return -1;
    if (has_comma_numbers && best.width < 2 && !options->point)
        return error_permanent(error,
                               "this has one cell, above rows such as 1,5. If each is one number, "
                               "say -D %s=, and if this is a title, -D %s=%" PRIu64,
                               PARAM_TABLE_DECIMAL, PARAM_TABLE_SKIP, lines_above + 1);
    if (rival)
        return error_permanent(error, "two separators fit; choose -D %s=%s or -D %s=%s",
                               PARAM_TABLE_SEPARATOR, spell(separator), PARAM_TABLE_SEPARATOR,
                               spell(rival));
    bool trims = options->trims < 0 ? best.is_padded : options->trims;
    reader->dialect = dialect_with(options, separator, trims);
    return 0;
}

int table_choose_dialect(struct table_reader *reader, uint64_t lines_above, struct error *error)
{
    struct top top = {0};
    bool failed =
        copy_top(&reader->window, &top, error) || choose_dialect(reader, &top, lines_above, error);
    buffer_free(&top.text);
    return failed ? -1 : 0;
}
