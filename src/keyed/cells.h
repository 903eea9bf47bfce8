/* A stored row's values, and the row as a line of text. */
#ifndef FARO_KEYED_CELLS_H
#define FARO_KEYED_CELLS_H

#include "keyed/schema.h"

/* The cells that have a value, in the order of their columns, the key's first. It starts zeroed and
 * serves for row after row. Its holder frees the list. */
struct kv_cells {
    ARRAY(struct kv_cell) list;
    char key_room[KV_KEY_ROOM];
};

/* The values borrow from the record. An empty field of a key of several columns has no cell. */
int kv_cells_read(struct kv_cells *cells, const struct kv_schema *schema, struct kv_record record,
                  struct error *error);
/* Without data if the row has none in that column. */
faro_bytes kv_cells_value(const struct kv_cells *cells, size_t column);

/* Which columns are printed after the key's. */
struct kv_choice {
    const size_t *columns; /* NULL for all */
    size_t count;
    bool is_exact; /* no tab is kept, and a backslash in a key is doubled, so it can be read back */
};

/* Whether it has no more columns than "key" and "value". */
bool kv_is_of_pairs(const struct kv_schema *schema);

/* These append a line without its end. In the first two, tabs part the columns. A tab or a line end
 * within a value becomes \t, \n or \r, but a table of pairs keeps its
 * tabs, and so is printed as a job's text output is. */
void kv_print_names(const struct kv_schema *schema, struct kv_choice choice, struct buffer *to);
void kv_print_with_tabs(const struct kv_schema *schema, struct kv_choice choice,
                        const struct kv_cells *cells, struct buffer *to);
/* The other way round, for a column of an exact key or for the key of a pair. A backslash that is
 * no mark stands for itself. */
void kv_append_unmarked(struct buffer *to, faro_bytes printed, bool is_exact);
/* As kv_print_with_tabs, without the key. */
void kv_print_values(const struct kv_schema *schema, const struct kv_cells *cells,
                     struct buffer *to);
void kv_print_as_json(const struct kv_schema *schema, struct kv_choice choice,
                      const struct kv_cells *cells, struct buffer *to);

#endif
