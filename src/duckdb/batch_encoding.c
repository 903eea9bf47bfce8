#include "duckdb/batch.h"

#include <assert.h>

/* ---- Builders ---- */

static struct column_builder *make_builders(const struct layout *parent, bool *failed)
{
    struct column_builder *columns = calloc(parent->child_count + 1, sizeof *columns);
    *failed |= !columns;
    for (size_t i = 0; columns && i < parent->child_count; i++)
        if (parent->children[i].child_count)
            columns[i].children = make_builders(&parent->children[i], failed);
    return columns;
}

static void free_builders(struct column_builder *columns, const struct layout *parent)
{
    for (size_t i = 0; columns && i < parent->child_count; i++) {
        buffer_free(&columns[i].validity);
        buffer_free(&columns[i].values);
        buffer_free(&columns[i].strings);
        free_builders(columns[i].children, &parent->children[i]);
    }
    free(columns);
}

int batch_builder_init(struct batch_builder *builder, const struct layout *row, struct error *error)
{
    *builder = (struct batch_builder){.layout = row};
    builder->columns = make_builders(row, &builder->failed);
    return builder->failed ? error_no_memory(error) : 0;
}

void batch_builder_free(struct batch_builder *builder)
{
    free_builders(builder->columns, builder->layout);
    *builder = (struct batch_builder){0};
}

/* ---- A value at a time ---- */

/* Makes the validity as long as the rows so far. */
static void catch_up(struct column_builder *column)
{
    size_t behind = column->rows - column->validity.size;
    char *flags = behind ? buffer_extend(&column->validity, behind) : NULL;
    if (flags)
        memset(flags, 1, behind);
}

void column_add_null(struct column_builder *column)
{
    catch_up(column);
    buffer_append(&column->validity, "", 1);
    column->rows++;
}

void column_add_fixed(struct column_builder *column, const void *value, size_t size)
{
    struct buffer *values = &column->values;
    if (LIKELY(size < values->capacity - values->size)) {
        memcpy(values->data + values->size, value, size);
        values->size += size;
    } else {
        buffer_append(values, value, size);
    }
    column->rows++;
}

void column_add_string(struct column_builder *column, faro_bytes string)
{
    uint32_t size = (uint32_t)string.size;
    column_add_fixed(column, &size, sizeof size);
    buffer_append_quickly(&column->strings, string);
}

void column_add_rows(struct column_builder *column, const char *validity, size_t count)
{
    if (validity) {
        catch_up(column);
        buffer_append(&column->validity, validity, count);
    }
    column->rows += count;
}

/* ---- From vectors ---- */

/* Some rows of a vector. */
struct selection {
    const uint32_t *rows; /* NULL for the first so many */
    size_t count;
};

static inline size_t row_at(struct selection selection, size_t i)
{
    return selection.rows ? selection.rows[i] : i;
}

static inline void gather(char *to, const char *from, struct selection selection, size_t size)
{
    for (size_t i = 0; i < selection.count; i++)
        memcpy(to + i * size, from + selection.rows[i] * size, size);
}

static void add_fixed(struct column_builder *column, const char *from, struct selection selection,
                      size_t size)
{
    char *to = buffer_extend(&column->values, selection.count * size);
    if (!to)
        return;
    /* With a constant size, each copy is one instruction. */
    if (!selection.rows)
        memcpy(to, from, selection.count * size);
    else if (size == 8)
        gather(to, from, selection, 8);
    else if (size == 4)
        gather(to, from, selection, 4);
    else if (size == 16)
        gather(to, from, selection, 16);
    else if (size == 2)
        gather(to, from, selection, 2);
    else
        gather(to, from, selection, 1);
}

static void add_strings(struct column_builder *column, const struct duck_string *strings,
                        struct selection selection)
{
    char *sizes = buffer_extend(&column->values, selection.count * sizeof(uint32_t));
    size_t total = 0;
    for (size_t i = 0; sizes && i < selection.count; i++) {
        uint32_t size = strings[row_at(selection, i)].size;
        memcpy(sizes + i * sizeof size, &size, sizeof size);
        total += size;
    }
    char *to = sizes ? buffer_extend(&column->strings, total + DUCK_INLINE) : NULL;
    if (!to)
        return;
    for (size_t i = 0; i < selection.count; i++) {
        const struct duck_string *string = &strings[row_at(selection, i)];
        if (string->size <= DUCK_INLINE)
            memcpy(to, (const char *)string + sizeof string->size, DUCK_INLINE);
        else
            memcpy(to, string->data, string->size);
        to += string->size;
    }
    column->strings.size -= DUCK_INLINE;
}

static bool add_column(struct column_builder *column, const struct layout *layout,
                       duck_vector vector, struct selection selection);

static bool add_elements(struct column_builder *column, const struct layout *layout,
                         duck_vector vector, struct selection selection)
{
    bool is_list = layout->form == LAYOUT_LIST, fits = true;
    const struct duck_list *lists = is_list ? duckdb.vector_get_data(vector) : NULL;
    ARRAY(uint32_t) elements = {0};
    for (size_t i = 0; i < selection.count; i++) {
        size_t row = row_at(selection, i);
        struct duck_list list =
            lists ? lists[row] : (struct duck_list){row * layout->size, layout->size};
        uint32_t length = (uint32_t)list.length;
        if (is_list)
            buffer_append(&column->values, &length, sizeof length);
        fits &= list.offset + list.length <= UINT32_MAX;
        for (uint32_t element = 0; fits && element < length; element++)
            fits = ARRAY_PUSH(&elements, (uint32_t)list.offset + element);
    }
    fits =
        fits &&
        add_column(column->children, layout->children,
                   (is_list ? duckdb.list_vector_get_child : duckdb.array_vector_get_child)(vector),
                   (struct selection){elements.items, elements.count});
    ARRAY_FREE(&elements);
    return fits;
}

static bool add_values(struct column_builder *column, const struct layout *layout,
                       duck_vector vector, struct selection selection)
{
    bool fits = true;
    if (!selection.count)
        return true;
    if (layout->form == LAYOUT_FIXED)
        add_fixed(column, duckdb.vector_get_data(vector), selection, layout->size);
    else if (layout->form == LAYOUT_STRING)
        add_strings(column, duckdb.vector_get_data(vector), selection);
    else if (layout->form != LAYOUT_STRUCT)
        fits = add_elements(column, layout, vector, selection);
    for (size_t i = 0; layout->form == LAYOUT_STRUCT && i < layout->child_count; i++)
        fits &= add_column(&column->children[i], &layout->children[i],
                           duckdb.struct_vector_get_child(vector, i), selection);
    return fits;
}

static bool add_column(struct column_builder *column, const struct layout *layout,
                       duck_vector vector, struct selection selection)
{
    const uint64_t *validity = duckdb.vector_get_validity(vector);
    size_t first_null = validity ? 0 : selection.count;
    while (first_null < selection.count && duck_is_valid(validity, row_at(selection, first_null)))
        first_null++;
    if (first_null == selection.count) {
        column->rows += selection.count;
        return add_values(column, layout, vector, selection);
    }
    catch_up(column);
    column->rows += selection.count;
    char *flags = buffer_extend(&column->validity, selection.count);
    uint32_t *valid = flags ? malloc(selection.count * sizeof *valid) : NULL;
    size_t count = 0;
    for (size_t i = 0; valid && i < selection.count; i++) {
        valid[count] = (uint32_t)row_at(selection, i);
        flags[i] = (char)duck_is_valid(validity, valid[count]);
        count += (size_t)flags[i];
    }
    bool fits = valid && add_values(column, layout, vector, (struct selection){valid, count});
    free(valid);
    return fits;
}

void batch_add_rows(struct batch_builder *builder, duck_chunk chunk, const uint32_t *rows,
                    size_t count)
{
    for (size_t i = 0; i < builder->layout->child_count; i++)
        builder->failed |=
            !add_column(&builder->columns[i], &builder->layout->children[i],
                        duckdb.data_chunk_get_vector(chunk, i), (struct selection){rows, count});
    builder->rows += count;
}

/* ---- The whole ---- */

static size_t size_of_columns(const struct column_builder *columns, const struct layout *parent)
{
    size_t size = 0;
    for (size_t i = 0; i < parent->child_count; i++)
        size += columns[i].validity.size + columns[i].values.size + columns[i].strings.size +
                size_of_columns(columns[i].children, &parent->children[i]);
    return size;
}

size_t batch_builder_size(const struct batch_builder *builder)
{
    return size_of_columns(builder->columns, builder->layout);
}

static void move_bytes(struct buffer *from, struct buffer *to)
{
    buffer_append(to, buffer_text(from), from->size);
    to->failed |= from->failed;
    from->size = 0;
}

static void take_columns(struct column_builder *columns, const struct layout *parent,
                         struct buffer *to)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        struct column_builder *column = &columns[i];
        char has_nulls = (char)(column->validity.size > 0);
        if (has_nulls)
            catch_up(column);
        buffer_append(to, &has_nulls, 1);
        move_bytes(&column->validity, to);
        move_bytes(&column->values, to);
        move_bytes(&column->strings, to);
        column->rows = 0;
        take_columns(column->children, &parent->children[i], to);
    }
}

int batch_take(struct batch_builder *builder, struct buffer *to, struct error *error)
{
    uint32_t rows = (uint32_t)builder->rows;
    assert(rows <= CHUNK_ROWS);
    buffer_append(to, &rows, sizeof rows);
    take_columns(builder->columns, builder->layout, to);
    builder->rows = 0;
    return builder->failed || to->failed ? error_no_memory(error) : 0;
}
