#include "database/postgres/copy_text.h"

#include "database/export.h"

static inline void append(struct buffer *to, const char *text)
{
    size_t size = strlen(text);
    if (UNLIKELY(size >= to->capacity - to->size)) {
        buffer_append(to, text, size);
        return;
    }
    memcpy(to->data + to->size, text, size);
    to->size += size;
}

/* In an array, a value has that one's escapes, and those then have COPY's. */
static void append_text(struct buffer *to, faro_bytes text, bool is_element)
{
    size_t done = 0;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (LIKELY((unsigned char)byte > '"' && byte != '\\'))
            continue;
        const char *escape = byte == '\\'                ? is_element ? "\\\\\\\\" : "\\\\"
                             : byte == '"' && is_element ? "\\\\\""
                             : byte == '\t'              ? "\\t"
                             : byte == '\n'              ? "\\n"
                             : byte == '\r'              ? "\\r"
                                                         : NULL;
        if (escape) {
            buffer_append_quickly(to, bytes_of(text.data + done, i - done));
            append(to, escape);
            done = i + 1;
        }
    }
    buffer_append_quickly(to, bytes_after(text, done));
}

static void append_blob(struct buffer *to, faro_bytes blob, bool is_element)
{
    static const char digits[] = "0123456789abcdef";
    append_text(to, faro_text("\\x"), is_element);
    char *room = buffer_extend(to, 2 * blob.size);
    for (size_t i = 0; room && i < blob.size; i++) {
        room[2 * i] = digits[(unsigned char)blob.data[i] >> 4];
        room[2 * i + 1] = digits[blob.data[i] & 15];
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): the column's type bounds it */
static void append_value(struct buffer *to, struct column_cursor *column,
                         const struct layout *layout, bool is_element)
{
    faro_bytes value;
    if (!cursor_take(column, layout, &value)) {
        append(to, is_element ? "NULL" : "\\N");
    } else if (layout->form == LAYOUT_LIST) {
        uint32_t length;
        memcpy(&length, value.data, sizeof length);
        append(to, "{");
        for (uint32_t i = 0; i < length; i++) {
            append(to, i ? "," : "");
            append_value(to, column->children, layout->children, true);
        }
        append(to, "}");
    } else {
        if (is_element)
            append(to, "\"");
        (layout->id == DUCK_BLOB ? append_blob : append_text)(to, value, is_element);
        if (is_element)
            append(to, "\"");
    }
}

void pg_append_rows(struct batch_cursor *cursor, faro_bytes first, struct buffer *to)
{
    for (; cursor->rows; cursor->rows--) {
        buffer_append_quickly(to, first);
        for (size_t i = 0; i < cursor->layout->child_count; i++) {
            append(to, "\t");
            append_value(to, &cursor->columns[i], &cursor->layout->children[i], false);
        }
        append(to, "\n");
    }
}
