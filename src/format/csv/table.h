/* Reading tables: the "csv" and "tsv" input formats. docs/tables.md has the rules.
 *
 * A range owns the rows whose first byte lies in it. In compressed blocks the byte before a range
 * is out of reach, so there it owns the rows that follow one of its bytes, as with text. */
#ifndef FARO_FORMAT_CSV_TABLE_H
#define FARO_FORMAT_CSV_TABLE_H

#include "format/csv/key_spelling.h"
#include "format/csv/syntax.h"
#include "format/files/listing.h"
#include "format/window.h"

#define PARAM_TABLE_FOOTER "table.footer"
#define PARAM_TABLE_SUBTOTALS "table.subtotals"
#define PARAM_TABLE_UNITS "table.units"
#define PARAM_TABLE_JOINED "table.joined"
#define PARAM_TABLE_EMPTY "table.empty"
#define PARAM_TABLE_SKIP "table.skip"
#define PARAM_TABLE_SEPARATOR "table.separator"
#define PARAM_TABLE_QUOTE "table.quote"
#define PARAM_TABLE_ESCAPE "table.escape"
#define PARAM_TABLE_COMMENT "table.comment"
#define PARAM_TABLE_DECIMAL "table.decimal"
#define PARAM_TABLE_MISSING "table.missing"
#define PARAM_TABLE_BAD "table.bad"
#define PARAM_TABLE_OUTPUT_HEADER "table.output.header"
#define PARAM_TABLE_ROW_LIMIT "table.row.maxsize"
#define PARAM_TABLE_SCHEMA_SIZE "table.schema.size"

/* What the user said, or -1 or NUL where that is left to the file. */
struct table_options {
    int header, footer, subtotals, units, joined, keeps_empty_rows, trims;
    int64_t skip;
    char separator, quote, escape, comment, point;
    bool has_said_separator, has_said_quote, has_said_escape, has_said_comment; /* be it "none" */
    faro_bytes missing;    /* borrowed from the parameters */
    double missing_number; /* that text's value, or NaN */
    bool skips_bad_rows;
    uint64_t row_limit;
};

/* Rows that are not plain data. Ranges that tile a file count each once. */
enum table_tally {
    SKIPPED_TITLES,
    SKIPPED_UNITS,
    SKIPPED_HEADERS,
    SKIPPED_COMMENTS,
    SKIPPED_EMPTY_ROWS,
    SKIPPED_KEEPABLE_ROWS, /* which are among the last, unless the reader tells them apart */
    SKIPPED_FOOTERS,
    SKIPPED_SUBTOTALS,
    SKIPPED_BAD_ROWS,
    KEPT_EMPTY_ROWS,
    KEPT_HASH_ROWS,
    TABLE_TALLIES
};

/* As the job's counters have them. */
extern const char *const table_tally_names[TABLE_TALLIES];

#define MOST_TITLES 64
#define WATCHED_HASHES 8192

/* What the top of a file says of how to know a later row that is not data. */
struct table_clues {
    /* By a first cell's first byte, bit SIZE % 64 is set if the row needs a closer look. */
    uint64_t first_cells[256];
    uint64_t hashes[WATCHED_HASHES / 64]; /* the same, more finely, by a hash of its text */
    struct buffer labels;                 /* fields: the header's cells, trimmed */
    struct buffer units;                  /* that row's text */
    struct buffer titles;  /* the first lines above the header that are not blank, each with LF */
    faro_bytes first_line; /* of those, or else the header */
    size_t title_count;
    uint32_t title_shapes[MOST_TITLES];
    bool has_comments;       /* to judge by the lines at its top that start with # */
    bool watches_all_rows;   /* for titles, or a first line, that no first cell gives away */
    bool quotes_freely;      /* so quotes around a cell say nothing */
    uint64_t figure_columns; /* bit i: column i of the first rows has numbers, dates or the like */
};

struct table_reader {
    struct reader base; /* which table_reader_open leaves zeroed */
    struct window window;
    const char *format;
    const struct input_range *range;
    const struct params *params;
    struct table_options options;

    /* From the top of the file. One of blank rows only has no columns. */
    struct dialect dialect;
    struct buffer names; /* fields, all different */
    size_t columns;
    bool has_spare_column; /* the last, which is there since the header ends in a separator */
    bool has_dropped_spare_column; /* for this range */
    struct buffer header;          /* as it lies in the file */
    uint64_t data_start;
    uint64_t top_end; /* a range of the file from here on has nothing above data_start */
    struct table_clues clues;

    struct row row;  /* the latest, which has at least `columns` cells */
    faro_bytes text; /* of that row */
    uint64_t row_offset;
    bool is_at_row; /* the window is, unless the range has none */
    bool follows_cr;
    bool row_is_bad;
    uint64_t tallies[TABLE_TALLIES];
    bool tells_keepable_rows; /* for its holder to set */

    /* For a look at other text. */
    struct buffer line;
    struct row line_row;

    /* Set by another format, which uses only the reading of cells: puts the latest row's place
     * before an error, and returns -1. */
    int (*locate)(const struct table_reader *reader, struct error *error);
};

/* An input format's `plan`, with a choice of how files are checked. */
int table_plan(const struct input_request *request, file_check *check, struct input_plan *plan,
               struct error *error);

/* Reads the file's header, and finds the range's first row. The range and the parameters must
 * outlive the reader, which the caller closes, also after an error. */
int table_reader_open(struct table_reader *reader, const char *format,
                      const struct input_range *range, const struct params *params,
                      struct error *error);
/* As a reader's move_to. */
int table_reader_move(struct table_reader *reader, const struct input_range *range,
                      struct error *error);
/* 1 with a row, 0 at the end, or -1. */
int table_reader_next(struct table_reader *reader, faro_bytes *text, struct error *error);
/* Refuses a file that has other than so many columns, with a reader on its first row. A spare
 * column may be one too many, and must then be empty. */
int table_expect_columns(struct table_reader *reader, size_t count, struct error *error);
void table_reader_close(struct table_reader *reader);

/* The two formats' .measure. */
int measure_csv(const struct growing_file *file, struct growth *growth, struct error *error);
int measure_tsv(const struct growing_file *file, struct growth *growth, struct error *error);

/* A reader's next and read_columns. */
int table_next_batch(struct reader *base, struct batch *batch, struct error *error);
int table_read_columns(struct reader *base, const struct column_request *request,
                       struct column_values *values, struct error *error);

/* ---- For the reader's own files ---- */

int table_options_read(struct table_options *options, const char *format,
                       const struct params *params, struct error *error);
/* Puts the file and the line of an offset before the message, and returns -1. */
int table_locate_error(const struct table_reader *reader, uint64_t offset, struct error *error);
int locate_line(const struct window *window, const char *path, const struct params *params,
                uint64_t offset, struct error *error);
/* Takes the latest row for bad, for the reason in the error. 0 if it is to be skipped, or -1. */
int table_refuse_row(struct table_reader *reader, bool may_skip, struct error *error);

#endif
