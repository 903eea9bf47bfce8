/* Reading JSON Lines as a table. A record's key is its line's offset, and its value that line.
 *
 * No file says what its columns are, so a reader has none until it is given those that planning has
 * found. */
#ifndef FARO_FORMAT_JSONL_READER_H
#define FARO_FORMAT_JSONL_READER_H

#include "format/jsonl/syntax.h"
#include "format/typed/cell_reader.h"
#include "format/typed/name_table.h"

struct jsonl_column {
    enum cell_kind kind;
    ptrdiff_t member; /* of the latest row, or -1 */
};

struct jsonl_reader {
    struct cell_reader cells;
    struct reader *lines;
    struct batch batch; /* of those */
    size_t taken;
    bool is_at_top; /* of the file, with only blank lines so far */

    /* Of the latest row. Rows mostly have the same keys, so all that follows from them is kept. */
    struct json_members members;
    struct name_table keys;
    bool are_keys_placed;
    size_t line_size;
    struct buffer unescaped;

    struct name_table names;
    ARRAY(struct jsonl_column) columns;
    bool allows_any_key;
    size_t allowed; /* otherwise, how many of the first columns a key may be of */
};

/* An input format's `open`. */
struct reader *jsonl_open(const struct input_range *range, const struct params *params,
                          struct error *error);

#endif
