/* Growable bytes and arrays. A zeroed one is empty; its holder frees it. */
#ifndef FARO_BASE_BUFFER_H
#define FARO_BASE_BUFFER_H

#include "base/bytes.h"
#include "base/error.h"

#include <stdlib.h>

/* When memory runs out, `failed` is set and later appends do nothing, so one check at the end is
 * enough. The bytes are followed by a NUL that `size` does not count. */
struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

/* Adds `size` unset bytes and returns them, or NULL. */
char *buffer_extend(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
void buffer_drop_front(struct buffer *buffer, size_t size);
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

/* For work done once a record. It may leave out the NUL. */
static inline void buffer_append_quickly(struct buffer *buffer, faro_bytes bytes)
{
    if (LIKELY(bytes.size + COPY_SLACK < buffer->capacity - buffer->size))
        buffer->size = (size_t)(copy_with_slack(buffer->data + buffer->size, bytes) - buffer->data);
    else
        buffer_append(buffer, bytes.data, bytes.size);
}

/* Likewise. */
static inline void buffer_append_byte(struct buffer *buffer, char byte)
{
    if (LIKELY(1 < buffer->capacity - buffer->size))
        buffer->data[buffer->size++] = byte;
    else
        buffer_append(buffer, &byte, 1);
}

static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

static inline faro_bytes buffer_bytes(const struct buffer *buffer)
{
    return bytes_of(buffer_text(buffer), buffer->size);
}

/* As calloc, but a NULL comes with its error. */
static inline void *allocate_zeroed(size_t size, struct error *error)
{
    void *memory = calloc(1, size);
    if (!memory)
        error_no_memory(error);
    return memory;
}

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }

/* Appends an item; false if memory ran out. */
#define ARRAY_PUSH(array, ...)                                                                     \
    (array_make_room(&(array)->items, &(array)->capacity, (array)->count,                          \
                     sizeof *(array)->items) &&                                                    \
     ((array)->items[(array)->count++] = (__VA_ARGS__), true))

#define ARRAY_FREE(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

bool array_make_room(void *items_address, size_t *capacity, size_t count, size_t item_size);

#endif
