/* The steps of reading a table, which the reader's files share. */
#ifndef FARO_FORMAT_CSV_STEPS_H
#define FARO_FORMAT_CSV_STEPS_H

#include "format/csv/table.h"
#include "format/text/bom.h"
#include "format/text/scan.h"

#include <inttypes.h>

/* What is left to the file is taken from so much of its top. */
#define SAMPLE_SIZE (64 * KIB)
#define SAMPLE_ROWS 50
#define USUAL_SEPARATORS ",;\t|"

#define ADVISE_COMMENT "If such rows are comments, say -D " PARAM_TABLE_COMMENT "='#'"
#define ADVISE_SEPARATE_INPUTS "Give the files as separate inputs"

/* ---- The top of the file. Errors in the middle two have no place yet. ---- */

/* Fills what comes from there, and leaves the window at data_start. */
int table_read_head(struct table_reader *reader, struct error *error);
/* These have the window at the first row, below so many lines. */
int table_choose_dialect(struct table_reader *reader, uint64_t lines_above, struct error *error);
/* Refuses a first row that may not be the header, or a second that may not be data. It may settle
 * options.units. */
int table_check_first_rows(struct table_reader *reader, uint64_t lines_above, struct error *error);
/* Makes the names and the labels, from the loaded first row. */
int table_read_names(struct table_reader *reader, struct error *error);

/* ---- Rows ---- */

/* Whether a row at the window's start may be the range's. At the end of what is loaded, only
 * loading more settles that. */
static inline bool is_in_range(const struct window *window)
{
    return window->offset < MIN(window->range_end + window->by_blocks, window->file_size);
}

/* Moves the window to the first row of a range that does not start at 0. Either the window has the
 * range before it, and is_at_row, or the range lies beyond top_end. */
int table_seek_first_row(struct table_reader *reader, struct error *error);
/* Splits the row at the window's start, loading more as needed. A fault is a permanent error. */
int table_load_row(struct table_reader *reader, struct error *error);
/* Splits a copy of the line into line_row. False if it is not one well-formed row. */
bool table_split_line(struct table_reader *reader, faro_bytes line, struct dialect dialect);

/* Moves past a row of so many bytes, and one byte of its line end. */
static inline void table_take_row(struct table_reader *reader, size_t size)
{
    struct window *window = &reader->window;
    reader->follows_cr = window->bytes.data[size] == '\r';
    window_take(window, MIN(size + 1, window->bytes.size));
}

/* Empty cells past the last column do no harm. */
static inline bool has_right_width(const struct table_reader *reader, const struct row *row)
{
    return row->cells.count >= reader->columns && filled_width(row) <= reader->columns;
}

/* Decides about the loaded row: 1 if it is data, 0 if it is passed over, or -1. */
int table_judge_row(struct table_reader *reader, struct error *error);

/* ---- Errors ---- */

/* For a fault in the row at the window's start. */
int table_refuse_syntax(struct table_reader *reader, enum row_status status, struct error *error);
/* As table_refuse_row. */
int table_refuse_width(struct table_reader *reader, struct error *error);
/* A range in a damaged file may have been misled by an earlier fault, which then is the cause. */
int table_blame_first_fault(const struct table_reader *reader, struct error *error);

#endif
