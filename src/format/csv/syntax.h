/* The grammar of CSV and TSV, on borrowed bytes: rows, fields and quotes.
 *
 * A quote opens a field only as its first byte; elsewhere it is text. A row ends at each CR or LF
 * outside quotes, so CRLF leaves an empty row behind it. Any row may start with byte order marks.
 */
#ifndef FARO_FORMAT_CSV_SYNTAX_H
#define FARO_FORMAT_CSV_SYNTAX_H

#include "base/buffer.h"
#include "base/numbers/decimal.h"

struct dialect {
    char separator;
    char quote;   /* NUL for none */
    bool trims;   /* spaces around a field are not part of it */
    char escape;  /* or NUL; in quotes it goes before a quote or itself, and is text otherwise */
    char comment; /* or NUL; a row that starts with it ends with its line, whatever its quotes */
};

/* Bit i is set if byte i of 64 is the separator, the quote, CR, LF or NUL. */
#define MARK_STRIDE 64
typedef uint64_t mark_finder(const char *from, struct dialect dialect);
uint64_t find_marks_portably(const char *from, struct dialect dialect);
/* NULL if this processor has no vector code. */
mark_finder *vector_mark_finder(void);
/* The fastest that this processor can run, chosen at start-up. */
extern mark_finder *find_marks;

struct cell {
    const char *data; /* inside any quotes */
    uint32_t size;
    bool has_escapes; /* doubled quotes are such too */
    char escape;
};

/* Starts zeroed. Its holder frees the cells. */
struct row {
    ARRAY(struct cell) cells;
    const char *start; /* after any byte order marks */
    size_t size; /* with those, and without the line end; after a fault, how far reading came */
    bool spans_lines;
};

enum row_status {
    ROW_WHOLE,
    ROW_UNFINISHED, /* more text is needed */
    ROW_UNCLOSED,
    ROW_TEXT_AFTER_QUOTE,
    ROW_HAS_NUL,
    ROW_NO_MEMORY
};

/* Reads the row at the start of the text, which must be followed by MARK_STRIDE NULs. A comment has
 * one empty cell. */
enum row_status split_row(faro_bytes text, bool is_last_text, struct dialect dialect,
                          struct row *row);
/* Appends the fields of a list such as name,3,"a, b". 1, or 0 if it is no such list, or -1 for lack
 * of memory. */
int split_list(const char *list, struct buffer *fields);
/* Of separators and spaces only. */
bool is_blank_row(faro_bytes text, struct dialect dialect);
char *copy_escaped_cell(char *to, struct cell cell);

/* Copies a cell's text, and returns its end. `to` needs COPY_SLACK bytes more than the cell has. */
static inline char *copy_cell(char *to, struct cell cell)
{
    return LIKELY(!cell.has_escapes) ? copy_with_slack(to, bytes_of(cell.data, cell.size))
                                     : copy_escaped_cell(to, cell);
}

static inline faro_bytes trim_spaces(faro_bytes text)
{
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    while (text.size && text.data[0] == ' ')
        text = bytes_after(text, 1);
    return text;
}

static inline faro_bytes trimmed_cell(struct cell cell)
{
    return trim_spaces(bytes_of(cell.data, cell.size));
}

static inline bool is_comment(const struct row *row, struct dialect dialect)
{
    return dialect.comment && *row->start == dialect.comment;
}

static inline bool is_quoted(const struct row *row, struct cell cell, struct dialect dialect)
{
    return dialect.quote && cell.data > row->start && cell.data[-1] == dialect.quote;
}

/* Up to the last cell that is not empty. */
size_t filled_width(const struct row *row);

/* ---- Following the quotes alone, which is much quicker than splitting rows ---- */

enum place {
    AT_ROW_START,
    AFTER_BOM_BYTE,
    AFTER_TWO_BOM_BYTES,
    IN_COMMENT,
    AT_FIELD_START,
    IN_BARE_FIELD,
    IN_QUOTES,
    AFTER_ESCAPE,
    AFTER_QUOTE,
    AFTER_PADDING,
    IMPOSSIBLE
};

struct quoting {
    enum place place;
    uint64_t quoted; /* bytes since the quote opened */
};

/* Moves past the text. A field that is quoted for longer than `limit` is IMPOSSIBLE. */
void follow_quotes(struct quoting *quoting, faro_bytes text, struct dialect dialect,
                   uint64_t limit);

#endif
