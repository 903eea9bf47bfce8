#include "format/csv/clues.h"

#include "base/ascii.h"

#include <ctype.h>

#define CELLS_IN_SHAPE 8
#define MOST_OTHER_NAMES 8

static const char *const total_names[] = {
    "total",    "totals",         "grand total",   "sum",
    "total:",   "totals:",        "grand total:",  "sum:",
    "subtotal", "total result",   "total general", "total général",
    "gesamt",   "gesamtergebnis", "summe",         "all"};

/* ---- First cells ---- */

static void watch(struct table_clues *clues, char first, uint64_t sizes)
{
    clues->first_cells[tolower((unsigned char)first)] |= sizes;
    clues->first_cells[toupper((unsigned char)first)] |= sizes;
}

/* Of a text that is not empty, in any letter case. */
static size_t quick_hash(faro_bytes text)
{
    size_t hash = text.size, places[] = {0, text.size / 2, text.size - 1};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        hash = hash * 37 + ((unsigned char)text.data[places[i]] | ' ');
    return hash % WATCHED_HASHES;
}

/* With a space after it, too. */
static void watch_text(struct table_clues *clues, faro_bytes text)
{
    faro_bytes trimmed = trim_spaces(text);
    if (!trimmed.size)
        return;
    for (size_t spaces = 0; spaces < 2; spaces++)
        watch(clues, *text.data, (uint64_t)1 << (text.size + spaces) % 64);
    clues->hashes[quick_hash(trimmed) / 64] |= (uint64_t)1 << quick_hash(trimmed) % 64;
}

static faro_bytes first_filled_cell(const struct row *row)
{
    for (size_t i = 0; i < row->cells.count; i++)
        if (row->cells.items[i].size)
            return bytes_of(row->cells.items[i].data, row->cells.items[i].size);
    return FARO_EMPTY;
}

void watch_row(struct table_clues *clues, const struct row *row)
{
    watch_text(clues, first_filled_cell(row));
}

bool is_watched_text(const struct table_clues *clues, faro_bytes text)
{
    text = trim_spaces(text);
    if (!text.size || *text.data == '#' || starts_with_bom(text) || separator_named_by(text))
        return true;
    size_t hash = quick_hash(text);
    return clues->hashes[hash / 64] >> hash % 64 & 1;
}

bool has_watched_text(const struct table_clues *clues, const struct row *row)
{
    return is_watched_text(clues, first_filled_cell(row));
}

static uint32_t shape_of(const struct row *row)
{
    uint32_t shape = 0;
    for (size_t i = 0; i < MIN(row->cells.count, CELLS_IN_SHAPE); i++) {
        struct cell cell = row->cells.items[i];
        shape |= (cell.size ? 1u + (*cell.data >= '0' && *cell.data <= '9') : 0) << 2 * i;
    }
    return shape;
}

void gather_clues(struct table_reader *reader)
{
    struct table_clues *clues = &reader->clues;
    for (size_t i = 0; i < COUNT_OF(clues->first_cells); i++)
        clues->first_cells[i] = ONLY_EMPTY_CELLS;
    for (const char *first = " #" BYTE_ORDER_MARK; *first; first++)
        watch(clues, *first, UINT64_MAX);
    for (size_t i = 0; i < COUNT_OF(total_names); i++)
        watch_text(clues, faro_text(total_names[i]));
    watch_text(clues, faro_text("sep="));
    if (reader->header.size)
        watch_row(clues, &reader->row);
    faro_bytes labels = buffer_bytes(&clues->labels), titles = buffer_bytes(&clues->titles), text;
    while (cut_field(&labels, &text))
        watch_text(clues, text);
    clues->first_line = titles.size ? bytes_of(titles.data, scanner.find_line_end(titles))
                                    : buffer_bytes(&reader->header);
    /* Under the name 0 or m, 10 and 5m are not a row with the header after it. */
    if (!titles.size &&
        (clues->first_line.size < 3 || isdigit((unsigned char)*reader->header.data)))
        clues->first_line = FARO_EMPTY;
    for (size_t i = 0; cut_line(&titles, &text); i++)
        if (table_split_line(reader, text, reader->dialect))
            clues->title_shapes[i] = shape_of(&reader->line_row);
}

/* ---- Cells ---- */

bool is_figure(faro_bytes text)
{
    static const char first_bytes[] = "+-.,($€£", later_bytes[] = "+-.,()$€£:/ %'eETZ";
    bool has_digit = false;
    for (size_t i = 0; i < text.size; i++)
        if (isdigit((unsigned char)text.data[i]))
            has_digit = true;
        else if (!strchr(i ? later_bytes : first_bytes, text.data[i]))
            return false;
    return has_digit;
}

bool is_words(const struct table_reader *reader, faro_bytes text)
{
    static const char *const no_values[] = {"",     "NA",  "N/A",  "#N/A", "n.a.",    "NaN",
                                            "null", "nil", "none", "\\N",  "-",       "--",
                                            "?",    ".",   "inf",  "-inf", "unknown", "missing"};
    bool is_spreadsheet_error = text.size && *text.data == '#' && text.data[text.size - 1] == '!';
    return !is_figure(text) && !is_spreadsheet_error &&
           !bytes_equal(text, reader->options.missing) &&
           !is_one_of(text, no_values, COUNT_OF(no_values));
}

/* ---- Rows ---- */

char separator_named_by(faro_bytes line)
{
    bool names_one = line.size == strlen("sep=;") && !memcmp(line.data, "sep=", 4) &&
                     !strchr(BYTE_ORDER_MARK, line.data[4]);
    return (char)(names_one ? line.data[4] : '\0');
}

bool is_called_total(const struct row *row)
{
    return is_one_of(trim_spaces(first_filled_cell(row)), total_names, COUNT_OF(total_names));
}

bool is_called_subtotal(const struct row *row)
{
    const faro_bytes ending = faro_text(" total");
    faro_bytes name = trim_spaces(first_filled_cell(row));
    return bytes_spell(name, "subtotal") ||
           (name.size > ending.size &&
            equal_but_for_case(bytes_after(name, name.size - ending.size), ending));
}

bool is_rows_between_stray_quotes(faro_bytes text, struct dialect dialect, size_t columns)
{
    if (columns < 2 || !strchr("\t|", dialect.separator))
        return false;
    size_t lines = 0;
    for (faro_bytes line; cut_line(&text, &line); lines += line.size > 0) {
        size_t separators = 0;
        for (size_t i = 0; i < line.size; i++)
            separators += line.data[i] == dialect.separator;
        if (line.size && separators + 1 != columns)
            return false;
    }
    return lines > 1;
}

static size_t count_quoted_cells(const struct row *row, struct dialect dialect)
{
    size_t count = 0;
    for (size_t i = 0; i < row->cells.count; i++)
        count += is_quoted(row, row->cells.items[i], dialect);
    return count;
}

bool may_have_stray_quotes(const struct table_reader *reader)
{
    return reader->row.spans_lines && !reader->options.has_said_quote &&
           is_rows_between_stray_quotes(reader->text, reader->dialect, reader->columns) &&
           count_quoted_cells(&reader->row, reader->dialect) == 1;
}

bool starts_as_remark(faro_bytes text)
{
    return text.size > 1 && text.data[0] == '#' && (text.data[1] == ' ' || text.data[1] == '#');
}

bool has_shape_of_title(const struct table_clues *clues, const struct row *row)
{
    uint32_t shape = clues->title_count ? shape_of(row) : 0;
    for (size_t i = 0; i < clues->title_count; i++)
        if (clues->title_shapes[i] == shape)
            return true;
    return false;
}

size_t measure_glued_line(const struct table_reader *reader)
{
    faro_bytes line = reader->clues.first_line, text = reader->text;
    bool ends_so = line.size && text.size > line.size &&
                   text.data[text.size - 1] == line.data[line.size - 1] &&
                   bytes_equal(bytes_after(text, text.size - line.size), line);
    return ends_so ? line.size : 0;
}

bool may_start_joined_file(const struct table_reader *reader)
{
    return has_shape_of_title(&reader->clues, &reader->row) || measure_glued_line(reader);
}

static bool has_labels_in_order(faro_bytes labels, const struct row *row, size_t width)
{
    faro_bytes label;
    for (size_t i = 0; i < width; i++)
        if (!cut_field(&labels, &label) ||
            !equal_but_for_case(label, trimmed_cell(row->cells.items[i])))
            return false;
    return !labels.size;
}

static ptrdiff_t find_label(const struct table_clues *clues, faro_bytes text)
{
    faro_bytes labels = buffer_bytes(&clues->labels), label;
    if (!is_watched_text(clues, text))
        return -1;
    for (ptrdiff_t i = 0; cut_field(&labels, &label); i++)
        if (equal_but_for_case(label, text))
            return i;
    return -1;
}

enum likeness compare_with_header(const struct table_reader *reader, const struct row *row)
{
    faro_bytes labels = buffer_bytes(&reader->clues.labels), label;
    size_t width = filled_width(row), names = 0, others = 0;
    if (!labels.size)
        return UNLIKE_HEADER;
    if (has_labels_in_order(labels, row, width))
        return SAME_NAMES;
    uint64_t found = 0, wanted = 0; /* sums of a bit for each name, to tell a,a from b,a */
    for (size_t i = 0; i < width; i++) {
        faro_bytes text = trimmed_cell(row->cells.items[i]);
        if (!text.size)
            continue;
        ptrdiff_t index = find_label(&reader->clues, text);
        if (index < 0 && (++others > MIN(width / 2, MOST_OTHER_NAMES) || is_figure(text)))
            return UNLIKE_HEADER;
        names += index >= 0;
        found += index < 0 ? 0 : (uint64_t)1 << index % 64;
    }
    if (!names || names < others)
        return UNLIKE_HEADER;
    for (size_t i = 0; cut_field(&labels, &label); i++)
        wanted += (uint64_t)(label.size > 0) << i % 64;
    return !others && found == wanted && names > 1 ? OTHER_ORDER : SOME_NAMES;
}

bool has_words_for_figures(const struct table_reader *reader, const struct row *row)
{
    bool has_words = false;
    for (size_t i = 0; i < MIN(row->cells.count, 64); i++) {
        faro_bytes text = trimmed_cell(row->cells.items[i]);
        if (is_figure(text))
            return false;
        has_words |= reader->clues.figure_columns >> i & 1 && is_words(reader, text);
    }
    return has_words;
}

/* A cell that is alone in its row needs them for any usual separator. */
static bool needs_quotes(struct cell cell, struct dialect dialect, bool is_alone)
{
    for (size_t i = 0; i < cell.size; i++)
        if (cell.data[i] == dialect.separator || cell.data[i] == dialect.quote ||
            is_line_end(cell.data[i]) || (is_alone && strchr(USUAL_SEPARATORS, cell.data[i])))
            return true;
    return !cell.size;
}

size_t count_needless_quotes(const struct row *row, struct dialect dialect)
{
    size_t count = 0;
    for (size_t i = 0; i < row->cells.count; i++)
        count += is_quoted(row, row->cells.items[i], dialect) &&
                 !needs_quotes(row->cells.items[i], dialect, row->cells.count == 1);
    return count;
}

bool is_marked_as_data(const struct table_reader *reader, const struct row *row, faro_bytes text)
{
    return !reader->clues.quotes_freely && *row->start != '#' &&
           count_needless_quotes(row, reader->dialect) == 1 &&
           !bytes_equal(text, buffer_bytes(&reader->header));
}
