#include "cli/sql/grid.h"

#include "base/escape.h"
#include "base/units.h"

#include <locale.h>
#include <wchar.h>

/* A result with more rows than the first shows so many as the second at each end. */
#define MOST_ROWS 60
#define END_ROWS ((size_t)20)
/* Columns are left out rather than made narrower than this. */
#define LEAST_WIDTH 12
/* Of a cell, for each column of the terminal. */
#define KEPT_BYTES 16
#define GAP " | "
#define CROSSING "-+-"
#define ELLIPSIS "..."

struct column {
    size_t width; /* 0 if it is left out */
    bool is_number;
};

struct grid {
    struct column *columns;
    size_t column_count, hidden_count, width;
    /* The names, and then the rows. Past the most, each takes the place of an earlier one. */
    ARRAY(struct buffer) cells;
    size_t row_count, most_rows;
};

/* ---- Text ---- */

void append_harmless(struct buffer *to, faro_bytes text)
{
    static const char special[] = "\t\n\r", letters[] = "tnr", hard_space[] = "\xc2\xa0";
    for (size_t size; text.size; text = bytes_after(text, MAX(size, 1))) {
        const char *found = memchr(special, *text.data, sizeof special - 1);
        size = common_start(text, faro_text(hard_space)) == 2 ? 2 : printable_size(text);
        if (size)
            buffer_append(to, text.data, size);
        else if (found)
            buffer_printf(to, "\\%c", letters[found - special]);
        else
            buffer_printf(to, "\\x%02x", (unsigned char)*text.data);
    }
}

/* The longest start of a harmless text that is no wider than `most`, and its width. */
static faro_bytes fitting_start(const struct buffer *text, size_t most, size_t *width)
{
    size_t at = 0;
    for (*width = 0; at < text->size;) {
        size_t size = 1;
        while (continues_character(text->data[at + size]))
            size++;
        wchar_t character;
        bool is_known = mbrtowc(&character, text->data + at, size, &(mbstate_t){0}) == size &&
                        wcwidth(character) >= 0;
        size_t own = is_known ? (size_t)wcwidth(character) : 1;
        if (*width + own > most)
            break;
        *width += own;
        at += size;
    }
    return bytes_of(buffer_text(text), at);
}

/* Without it, every character counts as one column wide. Gives the locale that was in use. */
static locale_t begin_unicode(void)
{
    return uselocale(newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0));
}

static void end_unicode(locale_t usual)
{
    locale_t unicode = uselocale(usual);
    if (unicode != usual)
        freelocale(unicode);
}

size_t width_on_terminal(const struct buffer *text)
{
    size_t width;
    locale_t usual = begin_unicode();
    fitting_start(text, SIZE_MAX, &width);
    end_unicode(usual);
    return width;
}

/* ---- Reading ---- */

static bool is_number_type(faro_bytes type)
{
    static const char *const starts[] = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT",  "HUGEINT",
                                         "BIGNUM",  "FLOAT",    "DOUBLE",  "DECIMAL("};
    for (size_t i = 0; type.data && !strchr(type.data, '[') && i < COUNT_OF(starts); i++)
        if (starts_with(type.data + (*type.data == 'U'), starts[i]))
            return true;
    return false;
}

/* The names are row 0. */
static struct buffer *cells_of(const struct grid *grid, size_t row)
{
    size_t ring = grid->most_rows - END_ROWS;
    size_t place = row <= grid->most_rows ? row : END_ROWS + 1 + (row - END_ROWS - 1) % ring;
    return &grid->cells.items[place * grid->column_count];
}

static int keep_row(struct grid *grid, const struct result_reader *reader, size_t row,
                    struct error *error)
{
    for (size_t i = 0; row <= grid->most_rows && i < grid->column_count; i++)
        if (!ARRAY_PUSH(&grid->cells, (struct buffer){0}))
            return error_no_memory(error);
    struct buffer *cells = cells_of(grid, row);
    for (size_t i = 0; i < grid->column_count; i++) {
        faro_bytes text = result_reader_cell(reader, i);
        text = text.data ? text : faro_text("NULL");
        buffer_truncate(&cells[i], 0);
        buffer_append(&cells[i], text.data, MIN(text.size, KEPT_BYTES * grid->width));
        if (cells[i].failed)
            return error_no_memory(error);
    }
    return 0;
}

static int read_rows(struct grid *grid, struct result_reader *reader, struct error *error)
{
    int status = result_reader_next_row(reader, error);
    if (status <= 0)
        return status ? -1 : error_set(error, "the result has no heading");
    grid->column_count = reader->cells.count;
    if (!(grid->columns = allocate_zeroed(grid->column_count * sizeof *grid->columns, error)) ||
        keep_row(grid, reader, 0, error) || result_reader_next_row(reader, error) < 0)
        return -1;
    for (size_t i = 0; i < grid->column_count; i++)
        grid->columns[i].is_number = is_number_type(result_reader_cell(reader, i));
    while ((status = result_reader_next_row(reader, error)) > 0)
        if (keep_row(grid, reader, ++grid->row_count, error))
            return -1;
    return status;
}

/* ---- Fitting ---- */

static size_t row_after(const struct grid *grid, size_t row)
{
    return grid->row_count > grid->most_rows && row == END_ROWS ? grid->row_count - END_ROWS + 1
                                                                : row + 1;
}

static void measure(struct grid *grid)
{
    for (size_t row = 0; row <= grid->row_count; row = row_after(grid, row)) {
        for (size_t i = 0, width; i < grid->column_count; i++) {
            struct buffer *cell = &cells_of(grid, row)[i], harmless = {0};
            append_harmless(&harmless, buffer_bytes(cell));
            buffer_free(cell);
            *cell = harmless;
            fitting_start(cell, SIZE_MAX, &width);
            grid->columns[i].width = MAX(grid->columns[i].width, MAX(width, strlen(ELLIPSIS)));
        }
    }
}

/* A number with digits cut off would only mislead. */
static size_t width_under(const struct column *column, size_t limit)
{
    return column->is_number ? column->width : MIN(column->width, limit);
}

static size_t total_width(const struct grid *grid, size_t limit)
{
    size_t total = grid->hidden_count ? strlen(GAP ELLIPSIS) : 0;
    for (size_t i = 0; i < grid->column_count; i++)
        if (grid->columns[i].width)
            total += (i ? strlen(GAP) : 0) + width_under(&grid->columns[i], limit);
    return total;
}

/* Leaves out columns from the middle, and then narrows the widest. */
static void fit(struct grid *grid)
{
    size_t count = grid->column_count, limit = grid->width;
    while (grid->hidden_count + 1 < count && total_width(grid, LEAST_WIDTH) > grid->width) {
        size_t hidden = grid->hidden_count++, first = (count - grid->hidden_count + 1) / 2;
        grid->columns[grid->columns[first].width ? first : first + hidden].width = 0;
    }
    while (limit > strlen(ELLIPSIS) && total_width(grid, limit) > grid->width)
        limit--;
    for (size_t i = 0; i < count; i++)
        grid->columns[i].width = width_under(&grid->columns[i], limit);
}

/* ---- Drawing ---- */

static void repeat(struct buffer *to, char byte, size_t count)
{
    while (count--)
        buffer_append(to, &byte, 1);
}

static void draw_cell(const struct buffer *cell, struct column column, struct buffer *to)
{
    size_t width;
    faro_bytes text = fitting_start(cell, column.width, &width);
    const char *ending = text.size < cell->size ? ELLIPSIS : "";
    if (*ending)
        text = fitting_start(cell, column.width - strlen(ending), &width);
    size_t padding = column.width - width - strlen(ending);
    repeat(to, ' ', column.is_number ? padding : 0);
    buffer_printf(to, "%.*s%s", (int)text.size, text.data, ending);
    repeat(to, ' ', column.is_number ? 0 : padding);
    to->failed |= cell->failed;
}

/* Without cells, it is the rule below the names, or stands for the rows that are left out. */
static void draw_line(const struct grid *grid, const struct buffer *cells, bool is_rule,
                      struct buffer *to)
{
    char dots[] = ELLIPSIS;
    const struct buffer ellipsis = {dots, .size = strlen(dots)};
    for (size_t i = 0; i < grid->column_count; i++) {
        struct column column = grid->columns[i];
        if (!column.width && i && !grid->columns[i - 1].width)
            continue;
        const struct buffer *cell = cells && column.width ? &cells[i] : &ellipsis;
        column.width = MAX(column.width, ellipsis.size);
        buffer_printf(to, "%s", !i ? "" : is_rule ? CROSSING : GAP);
        if (is_rule)
            repeat(to, '-', column.width);
        else
            draw_cell(cell, column, to);
    }
    while (to->size && to->data[to->size - 1] == ' ')
        buffer_truncate(to, to->size - 1);
    buffer_printf(to, "\n");
}

static void draw(const struct grid *grid, struct buffer *to)
{
    for (size_t row = 0; row <= grid->row_count; row = row_after(grid, row)) {
        draw_line(grid, cells_of(grid, row), false, to);
        if (!row || row_after(grid, row) > row + 1)
            draw_line(grid, NULL, !row, to);
    }
    bool is_cut = grid->row_count > grid->most_rows;
    buffer_printf(to, "(%s row%s", format_count((int64_t)grid->row_count).text,
                  plural(grid->row_count));
    if (is_cut)
        buffer_printf(to, ", %zu shown", 2 * END_ROWS);
    if (grid->hidden_count)
        buffer_printf(to, "; %zu columns, %zu shown", grid->column_count,
                      grid->column_count - grid->hidden_count);
    buffer_printf(to, ")\n");
}

int draw_grid(struct result_reader *reader, size_t width, bool may_cut, struct buffer *to,
              struct error *error)
{
    struct grid grid = {.width = width, .most_rows = may_cut ? MOST_ROWS : SIZE_MAX};
    locale_t usual = begin_unicode();
    int status = read_rows(&grid, reader, error);
    if (!status) {
        measure(&grid);
        fit(&grid);
        draw(&grid, to);
    }
    end_unicode(usual);
    for (size_t i = 0; i < grid.cells.count; i++)
        buffer_free(&grid.cells.items[i]);
    ARRAY_FREE(&grid.cells);
    free(grid.columns);
    return !status && to->failed ? error_no_memory(error) : status;
}
