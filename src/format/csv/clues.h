/* What a row of a table looks like: a header, a title, a total. Nothing here decides or reads. */
#ifndef FARO_FORMAT_CSV_CLUES_H
#define FARO_FORMAT_CSV_CLUES_H

#include "format/csv/steps.h"

/* Sets first_cells, first_line and title_shapes, with the first row loaded and its names read. */
void gather_clues(struct table_reader *reader);
void watch_row(struct table_clues *clues, const struct row *row);

/* In first_cells. Any byte may lie where an empty cell is. */
#define ONLY_EMPTY_CELLS 1

static inline bool may_be_watched(const struct table_clues *clues, faro_bytes text)
{
    return clues->first_cells[(unsigned char)*text.data] >> text.size % 64 & 1;
}

bool is_watched_text(const struct table_clues *clues, faro_bytes text);
bool has_watched_text(const struct table_clues *clues, const struct row *row);

/* By the first cell that is not empty. False for nearly all data, and never for a blank row, a
 * header, units, a total or a comment. */
static inline bool is_watched(const struct table_clues *clues, const struct row *row)
{
    struct cell first = row->cells.items[0];
    return UNLIKELY(may_be_watched(clues, bytes_of(first.data, first.size))) &&
           has_watched_text(clues, row);
}

/* A number in any notation, an amount, a date or a time. */
bool is_figure(faro_bytes text);
/* Neither empty, nor a figure, nor a usual word for no value. */
bool is_words(const struct table_reader *reader, faro_bytes text);

/* For Excel's line "sep=;". Otherwise NUL. */
char separator_named_by(faro_bytes line);
/* Goes by the first cell that is not empty. */
bool is_called_total(const struct row *row);
/* As Excel's "Oslo Total". */
bool is_called_subtotal(const struct row *row);
/* Whether each line of a row would be a whole row, if quotes were text. Only for tabs and bars,
 * which databases write without quotes, and which are rare inside a cell. */
bool is_rows_between_stray_quotes(faro_bytes text, struct dialect dialect, size_t columns);
/* The same for the loaded row, unless the user has spoken, or a second cell has quotes. */
bool may_have_stray_quotes(const struct table_reader *reader);
/* With "# " or "##", as data hardly does. */
bool starts_as_remark(faro_bytes text);
/* Whether the same of its first cells are empty, and start with a digit, as in a line above the
 * header. */
bool has_shape_of_title(const struct table_clues *clues, const struct row *row);
/* The size of the file's first line, if that ends the loaded row and is not all of it; or 0. */
size_t measure_glued_line(const struct table_reader *reader);
/* Either of those, for the loaded row. */
bool may_start_joined_file(const struct table_reader *reader);

enum likeness {
    UNLIKE_HEADER,
    SAME_NAMES,  /* but for letter case, quotes and spaces */
    OTHER_ORDER, /* of the same names */
    SOME_NAMES   /* in half of its cells or more, and no figure in the rest */
};

enum likeness compare_with_header(const struct table_reader *reader, const struct row *row);
/* Whether the row has words in a column of figures, and no figure. */
bool has_words_for_figures(const struct table_reader *reader, const struct row *row);

/* How many cells are in quotes that they could do without. */
size_t count_needless_quotes(const struct row *row, struct dialect dialect);
/* By one such cell, in a file that otherwise has quotes only where it needs them. */
bool is_marked_as_data(const struct table_reader *reader, const struct row *row, faro_bytes text);

#endif
