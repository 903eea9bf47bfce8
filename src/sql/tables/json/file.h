/* The rows in a range of a JSON file. Those of JSON Lines are cut as text is. A file that is one
 * array, or has values of several lines, cannot be cut, so its first range has them all. */
#ifndef FARO_SQL_TABLES_JSON_FILE_H
#define FARO_SQL_TABLES_JSON_FILE_H

#include "format/jsonl/syntax.h"
#include "format/text/reader.h"
#include "sql/tables/table.h"

/* For options alone. */
#define PARAM_JSON_FORM "faro.table.json.form"       /* as DuckDB's option `format` has them */
#define PARAM_JSON_RECORDS "faro.table.json.records" /* whether rows are objects of columns */

enum json_form { FORM_LINES, FORM_ARRAY, FORM_VALUES };

/* Its holder closes it, also after an error. A zeroed one is fine. It must not move. */
struct json_file {
    const struct input_range *range;
    const struct params *params;
    enum json_form form;
    bool skips_bad_rows;
    uint64_t skipped;

    /* Of the latest row. Its members come first in the list, which is a stack for what they hold.
     */
    struct json_piece value;
    struct json_members members;
    uint64_t offset;

    struct reader *lines;
    struct batch batch;
    size_t taken;
    faro_bytes rest; /* of the line */

    struct input_range top;
    struct window window; /* which goes on past that */
    uint64_t limit;
    enum { BEFORE_ARRAY, BEFORE_ITEM, AFTER_ITEM, AFTER_ARRAY } place;
};

/* The table and the range must outlive it. */
int json_file_open(struct json_file *file, const struct table *table,
                   const struct input_range *range, struct error *error);
/* 1 with a row, 0 at the end, or -1. */
int json_file_next(struct json_file *file, struct error *error);
/* Takes the latest row for bad, for the reason in the error. 0 if it is to be skipped, or -1. */
int json_file_refuse(struct json_file *file, bool may_skip, struct error *error);
const struct window *json_file_window(const struct json_file *file);
void json_file_close(struct json_file *file);

static inline bool is_json_object(const struct json_piece *piece)
{
    return piece->kind == JSON_IS_NESTED && *piece->text.data == '{';
}

/* Puts the members of a nested value on the stack. False if memory ran out. */
static inline bool push_members(struct json_members *stack, struct json_piece nested)
{
    return json_cut_value(&nested.text, &(struct json_piece){0}, stack) > 0;
}

/* A string's text, which may lie in the room until that is used again. Its data is NULL if it is
 * not Unicode, or if memory ran out. */
faro_bytes json_text_of(const struct json_piece *string, struct buffer *room);

#endif
