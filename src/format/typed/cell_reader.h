/* What the readers of typed tables share. They give a cell as text, and the rules of CSV then make
 * fields and numbers of it. */
#ifndef FARO_FORMAT_TYPED_CELL_READER_H
#define FARO_FORMAT_TYPED_CELL_READER_H

#include "format/csv/table.h"

/* Rows in which a cell could not say all that the file does. */
enum cell_loss { LOST_EMPTY_TEXT, LOST_ABSENCE, LOST_TYPE, CELL_LOSSES };

/* The start of each such reader's own struct. Of the table, it uses the options, the names, the
 * cells and what counts bad rows. */
struct cell_reader {
    struct table_reader table;
    uint64_t losses[CELL_LOSSES];
    unsigned row_losses; /* a bit for each */
};

/* Fills a zeroed one, which the caller closes, also after an error. */
int cell_reader_open(struct cell_reader *reader, const struct input_range *range,
                     const struct params *params, struct error *error);
void cell_reader_close(struct cell_reader *reader);
int cell_reader_add_column(struct cell_reader *reader, faro_bytes name, struct error *error);

static inline void cell_reader_begin_row(struct cell_reader *reader, uint64_t position)
{
    reader->table.row_offset = position;
    reader->table.row_is_bad = false;
    reader->row_losses = 0;
}

static inline void cell_reader_count(struct cell_reader *reader, enum cell_loss loss)
{
    reader->losses[loss] += !(reader->row_losses >> loss & 1);
    reader->row_losses |= 1U << loss;
}

static inline void cell_reader_set(struct cell_reader *reader, size_t column, faro_bytes text)
{
    reader->table.row.cells.items[column] =
        (struct cell){.data = text.data, .size = (uint32_t)text.size};
}

/* The cell for empty text, or for a member that a row lacks. */
static inline faro_bytes cell_reader_stand_in(struct cell_reader *reader, enum cell_loss loss)
{
    if (reader->table.base.marks_empty_fields)
        return faro_text(loss == LOST_ABSENCE ? FIELD_OF_ABSENT_MEMBER : FIELD_OF_EMPTY_TEXT);
    cell_reader_count(reader, loss);
    return FARO_EMPTY;
}

#endif
