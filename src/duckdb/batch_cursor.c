#include "duckdb/batch_cursor.h"

static struct column_cursor *make_cursors(const struct layout *parent, bool *failed)
{
    struct column_cursor *columns = calloc(parent->child_count + 1, sizeof *columns);
    *failed |= !columns;
    for (size_t i = 0; columns && i < parent->child_count; i++)
        if (parent->children[i].child_count)
            columns[i].children = make_cursors(&parent->children[i], failed);
    return columns;
}

static void free_cursors(struct column_cursor *columns, const struct layout *parent)
{
    for (size_t i = 0; columns && i < parent->child_count; i++)
        free_cursors(columns[i].children, &parent->children[i]);
    free(columns);
}

int batch_cursor_init(struct batch_cursor *cursor, const struct layout *row, struct error *error)
{
    bool failed = false;
    *cursor = (struct batch_cursor){row, make_cursors(row, &failed), 0};
    return failed ? error_no_memory(error) : 0;
}

void batch_cursor_free(struct batch_cursor *cursor)
{
    free_cursors(cursor->columns, cursor->layout);
    *cursor = (struct batch_cursor){0};
}

/* ---- How far some rows reach ---- */

static size_t count_values(const struct column_cursor *column, size_t rows)
{
    size_t nulls = 0;
    for (size_t i = 0; column->validity && i < rows; i++)
        nulls += !column->validity[i];
    return rows - nulls;
}

static size_t value_size(const struct layout *layout)
{
    return layout->form == LAYOUT_FIXED                                   ? layout->size
           : layout->form == LAYOUT_STRING || layout->form == LAYOUT_LIST ? sizeof(uint32_t)
                                                                          : 0;
}

/* The bytes of so many strings, or the rows that so many values have in each child. */
static uint64_t count_inside(const struct column_cursor *column, const struct layout *layout,
                             size_t values)
{
    if (layout->form != LAYOUT_STRING && layout->form != LAYOUT_LIST)
        return layout->form == LAYOUT_ARRAY ? values * layout->size : values;
    uint64_t total = 0;
    for (size_t i = 0; i < values; i++) {
        uint32_t size;
        memcpy(&size, column->values.data + i * sizeof size, sizeof size);
        total += size;
    }
    return total;
}

/* ---- Starting ---- */

static bool cut(faro_bytes *rest, uint64_t size, const char **start)
{
    *start = rest->data;
    if (size > rest->size)
        return false;
    *rest = bytes_after(*rest, size);
    return true;
}

static bool start_columns(struct column_cursor *columns, const struct layout *parent, uint64_t rows,
                          faro_bytes *rest)
{
    /* Each row takes at least a byte. */
    for (size_t i = 0; i < parent->child_count; i++) {
        struct column_cursor *column = &columns[i];
        const struct layout *layout = &parent->children[i];
        const char *has_nulls;
        column->validity = NULL;
        if (rows > rest->size || !cut(rest, 1, &has_nulls) ||
            (*has_nulls && !cut(rest, rows, &column->validity)))
            return false;
        size_t values = count_values(column, rows);
        column->values.size = values * value_size(layout);
        if (!cut(rest, column->values.size, &column->values.data))
            return false;
        uint64_t inside = count_inside(column, layout, values);
        if (layout->form == LAYOUT_STRING ? !cut(rest, inside, &column->strings)
                                          : !start_columns(column->children, layout, inside, rest))
            return false;
    }
    return true;
}

int batch_cursor_start(struct batch_cursor *cursor, faro_bytes batch, struct error *error)
{
    const char *count;
    cursor->rows = batch_rows(batch);
    if (cut(&batch, sizeof(uint32_t), &count) &&
        start_columns(cursor->columns, cursor->layout, cursor->rows, &batch) && !batch.size)
        return 0;
    cursor->rows = 0;
    return error_set(error, "a batch of columns is damaged");
}

/* ---- Going on ---- */

static uint64_t weigh_columns(const struct column_cursor *columns, const struct layout *parent,
                              size_t rows)
{
    uint64_t weight = 0;
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct layout *layout = &parent->children[i];
        if (layout->form == LAYOUT_FIXED) {
            weight += rows * layout->size;
            continue;
        }
        uint64_t inside = count_inside(&columns[i], layout, count_values(&columns[i], rows));
        weight += rows * sizeof(struct duck_string);
        weight += layout->form == LAYOUT_STRING
                      ? inside
                      : weigh_columns(columns[i].children, layout, inside);
    }
    return weight;
}

uint64_t batch_cursor_weigh(const struct batch_cursor *cursor, size_t rows)
{
    return weigh_columns(cursor->columns, cursor->layout, rows);
}

static void move_columns(struct column_cursor *columns, const struct layout *parent, size_t rows,
                         struct column_builder *to)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        struct column_cursor *column = &columns[i];
        const struct layout *layout = &parent->children[i];
        size_t values = count_values(column, rows), size = values * value_size(layout);
        uint64_t inside = count_inside(column, layout, values);
        column_add_rows(&to[i], values < rows ? column->validity : NULL, rows);
        if (column->validity)
            column->validity += rows;
        buffer_append(&to[i].values, column->values.data, size);
        column->values = bytes_after(column->values, size);
        if (layout->form == LAYOUT_STRING) {
            buffer_append(&to[i].strings, column->strings, inside);
            column->strings += inside;
        }
        move_columns(column->children, layout, inside, to[i].children);
    }
}

void batch_cursor_move(struct batch_cursor *cursor, size_t rows, struct batch_builder *to)
{
    move_columns(cursor->columns, cursor->layout, rows, to->columns);
    cursor->rows -= rows;
    to->rows += rows;
}
