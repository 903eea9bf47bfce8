#include "keyed/cells.h"

#include "base/escape.h"
#include "format/jsonl/syntax.h"

static int compare_columns(const void *a, const void *b)
{
    size_t left = ((const struct kv_cell *)a)->column, right = ((const struct kv_cell *)b)->column;
    return (left > right) - (left < right);
}

static bool add_key_cells(struct kv_cells *cells, const struct kv_schema *schema, faro_bytes stored)
{
    faro_bytes key = kv_key_text(schema, stored, cells->key_room), field;
    if (schema->key_columns == 1)
        return ARRAY_PUSH(&cells->list, (struct kv_cell){0, key});
    for (size_t i = 0; i < schema->key_columns && cut_field(&key, &field); i++)
        if (field.size && !ARRAY_PUSH(&cells->list, (struct kv_cell){i, field}))
            return false;
    return true;
}

int kv_cells_read(struct kv_cells *cells, const struct kv_schema *schema, struct kv_record record,
                  struct error *error)
{
    cells->list.count = 0;
    if (!add_key_cells(cells, schema, record.key))
        return error_no_memory(error);
    faro_bytes body = kv_row_body(record.row);
    struct kv_cell cell;
    bool is_in_order = true;
    int status;
    for (size_t previous = 0;
         (status = kv_cut_cell(&body, &cell)) > 0 && cell.column >= schema->key_columns &&
         cell.column < schema->columns.count;
         previous = cell.column) {
        is_in_order &= cell.column > previous;
        if (cell.value.data && !ARRAY_PUSH(&cells->list, cell))
            return error_no_memory(error);
    }
    if (!is_in_order && cells->list.count)
        qsort(cells->list.items, cells->list.count, sizeof cell, compare_columns);
    return status ? error_permanent(error, "a keyed table has a malformed row") : 0;
}

faro_bytes kv_cells_value(const struct kv_cells *cells, size_t column)
{
    if (column < cells->list.count && cells->list.items[column].column == column)
        return cells->list.items[column].value;
    const struct kv_cell *cell =
        cells->list.count ? bsearch(&(struct kv_cell){.column = column}, cells->list.items,
                                    cells->list.count, sizeof *cell, compare_columns)
                          : NULL;
    return cell ? cell->value : (faro_bytes){0};
}

/* ---- Printing ---- */

static size_t count_printed(const struct kv_schema *schema, struct kv_choice choice)
{
    return choice.columns ? schema->key_columns + choice.count : schema->columns.count;
}

static size_t column_at(const struct kv_schema *schema, struct kv_choice choice, size_t place)
{
    return choice.columns && place >= schema->key_columns
               ? choice.columns[place - schema->key_columns]
               : place;
}

/* The bytes that are printed as a backslash and a letter. */
enum marks { LINE_ENDS = 2, AND_TABS, AND_BACKSLASHES };
static const char marked_bytes[] = "\n\r\t\\", mark_letters[] = "nrt\\";

static void append_cell(struct buffer *to, size_t place, faro_bytes text, enum marks marks)
{
    char *at = buffer_extend(to, 1 + 2 * text.size);
    if (!at)
        return;
    if (place)
        *at++ = '\t';
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        const char *marked = UNLIKELY((unsigned char)byte <= '\r' || byte == '\\')
                                 ? memchr(marked_bytes, byte, marks)
                                 : NULL;
        if (marked) {
            *at++ = '\\';
            byte = mark_letters[marked - marked_bytes];
        }
        *at++ = byte;
    }
    *at = '\0';
    to->size = (size_t)(at - to->data);
}

void kv_append_unmarked(struct buffer *to, faro_bytes printed, bool is_exact)
{
    enum marks marks = is_exact ? AND_BACKSLASHES : LINE_ENDS;
    for (size_t i = 0; i < printed.size; i++) {
        const char *letter = printed.data[i] == '\\' && i + 1 < printed.size
                                 ? memchr(mark_letters, printed.data[i + 1], marks)
                                 : NULL;
        buffer_append(to, letter ? &marked_bytes[letter - mark_letters] : &printed.data[i], 1);
        i += letter != NULL;
    }
}

void kv_print_names(const struct kv_schema *schema, struct kv_choice choice, struct buffer *to)
{
    for (size_t i = 0; i < count_printed(schema, choice); i++)
        append_cell(to, i, name_table_get(&schema->names, column_at(schema, choice, i)), AND_TABS);
}

bool kv_is_of_pairs(const struct kv_schema *schema)
{
    static const char pair[] = KV_DEFAULT_KEY_NAME "\0value";
    faro_bytes names = buffer_bytes(&schema->names.fields);
    return names.size <= sizeof pair && (!memcmp(names.data, pair, names.size) ||
                                         bytes_equal(names, bytes_of("value", sizeof "value")));
}

static void print_from(size_t first, const struct kv_schema *schema, struct kv_choice choice,
                       const struct kv_cells *cells, struct buffer *to)
{
    enum marks of_values = !choice.is_exact && kv_is_of_pairs(schema) ? LINE_ENDS : AND_TABS;
    for (size_t i = first; i < count_printed(schema, choice); i++)
        append_cell(to, i - first, kv_cells_value(cells, column_at(schema, choice, i)),
                    choice.is_exact && i < schema->key_columns ? AND_BACKSLASHES : of_values);
}

void kv_print_with_tabs(const struct kv_schema *schema, struct kv_choice choice,
                        const struct kv_cells *cells, struct buffer *to)
{
    print_from(0, schema, choice, cells, to);
}

void kv_print_values(const struct kv_schema *schema, const struct kv_cells *cells,
                     struct buffer *to)
{
    print_from(schema->key_columns, schema, (struct kv_choice){0}, cells, to);
}

static void append_member(const struct kv_schema *schema, struct kv_cell cell, bool is_first,
                          struct buffer *to)
{
    enum cell_kind kind = schema->columns.items[cell.column].holds;
    struct buffer mended = {0};
    if (!is_utf8(cell.value)) {
        append_as_utf8(&mended, cell.value);
        cell.value = buffer_bytes(&mended);
        to->failed |= mended.failed;
    }
    buffer_append(to, ",", !is_first);
    append_json_string(to, name_table_get(&schema->names, cell.column));
    buffer_append(to, ":", 1);
    if (!append_json_cell(to, kind, cell.value))
        append_json_string(to, cell.value);
    buffer_free(&mended);
}

void kv_print_as_json(const struct kv_schema *schema, struct kv_choice choice,
                      const struct kv_cells *cells, struct buffer *to)
{
    size_t count = choice.columns ? count_printed(schema, choice) : cells->list.count, printed = 0;
    buffer_append(to, "{", 1);
    for (size_t i = 0; i < count; i++) {
        size_t column = choice.columns ? column_at(schema, choice, i) : cells->list.items[i].column;
        struct kv_cell cell = {column, kv_cells_value(cells, column)};
        if (cell.value.data)
            append_member(schema, cell, !printed++, to);
    }
    buffer_append(to, "}", 1);
}
