/* Marking what is written, so that it is read back as it was.
 *
 * The reader leaves out or asks about a row such as Total,5 or #a,5, and doubts a header such as
 * city,2024. Quotes that the grammar does not need settle those doubts, and mean nothing to other
 * programs. Whether a header is in doubt depends on the rows below it, so the first are held back.
 */
#ifndef FARO_FORMAT_CSV_MARKS_H
#define FARO_FORMAT_CSV_MARKS_H

#include "format/csv/table.h"
#include "format/part_file.h"

/* Its holder ends it with table_marker_finish. The part is borrowed, or NULL. */
struct table_marker {
    struct part_file *part;
    struct dialect dialect;
    struct buffer held; /* the header and the first rows */
    size_t held_rows;
    struct table_reader reader; /* of those, which knows the odd rows */
    struct buffer marked;

    /* Without a part. */
    struct buffer line; /* that the text so far leaves unfinished */
    bool is_in_quotes, has_header;
    struct buffer output; /* for its holder to take from, and to free */
};

void table_marker_start(struct table_marker *marker, char separator, struct part_file *part);
/* Each takes one row, with quotes where the grammar needs them, and with its LF. */
int table_marker_write_header(struct table_marker *marker, faro_bytes line, struct error *error);
int table_marker_write_row(struct table_marker *marker, faro_bytes line, struct error *error);
/* In place of those, without a part: takes the header and the rows in pieces of any size. A blank
 * row gets quotes too. */
int table_marker_write_text(struct table_marker *marker, faro_bytes text, struct error *error);
/* Writes what is held, and frees. Like any write to the part, one that fails shows when that is
 * closed. */
void table_marker_finish(struct table_marker *marker);

#endif
