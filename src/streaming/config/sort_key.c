#include "streaming/config/sort_key.h"

#define ESCAPED_ZERO '\xff'

static void append_pair(struct buffer *to, char first, char second)
{
    buffer_append_quickly(to, bytes_of((char[COPY_SLACK]){first, second}, 2));
}

void append_closed(struct buffer *to, faro_bytes bytes, bool flag)
{
    for (const char *zero; UNLIKELY(zero = memchr(bytes.data, 0, bytes.size));) {
        buffer_append(to, bytes.data, (size_t)(zero - bytes.data));
        append_pair(to, 0, ESCAPED_ZERO);
        bytes = bytes_after(bytes, (size_t)(zero - bytes.data) + 1);
    }
    buffer_append_quickly(to, bytes);
    append_pair(to, 0, (char)flag);
}

void sort_key_append(struct buffer *to, struct sort_key_layout layout, faro_bytes order,
                     const struct line *line)
{
    if (layout.has_partition)
        buffer_append(to, (char[PARTITION_SIZE]){0}, PARTITION_SIZE);
    if (layout.has_order)
        append_closed(to, order, true);
    append_closed(to, line->key, line->separated);
    buffer_append_quickly(to, line->value);
}

/* Cuts closed bytes off the front, and returns their flag, or -1 if they never close. */
static int take_closed(faro_bytes *rest, struct buffer *room, faro_bytes *bytes)
{
    for (bool escaped = false;; escaped = true) {
        const char *zero = rest->size ? memchr(rest->data, 0, rest->size - 1) : NULL;
        if (!zero)
            return -1;
        *bytes = bytes_of(rest->data, (size_t)(zero - rest->data));
        *rest = bytes_after(*rest, bytes->size + 2);
        bool closes = zero[1] != ESCAPED_ZERO;
        if (LIKELY(closes && !escaped))
            return zero[1] != 0;
        if (!escaped)
            buffer_truncate(room, 0);
        buffer_append(room, bytes->data, bytes->size + !closes);
        *bytes = buffer_bytes(room);
        if (closes)
            return room->failed ? -1 : zero[1] != 0;
    }
}

size_t sort_key_read(faro_bytes sort_key, struct sort_key_layout layout, struct buffer *room,
                     struct line *line)
{
    faro_bytes rest =
        bytes_after(sort_key, layout.has_partition ? MIN(PARTITION_SIZE, sort_key.size) : 0);
    if (layout.has_order && take_closed(&rest, room, &line->key) < 0)
        return 0;
    int separated = take_closed(&rest, room, &line->key);
    line->separated = separated > 0;
    line->value = rest;
    return separated < 0 ? 0 : sort_key.size - rest.size - 1;
}
