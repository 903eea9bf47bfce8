/* A keyed table's keys and rows as they are stored. docs/formats.md has the bytes.
 *
 * A *stored key* starts with a byte for its *space*, so that a table can hold more than the rows
 * that users see. A *stored row* says what a change did to that key: its kind, and then cells. */
#ifndef FARO_KEYED_ROW_H
#define FARO_KEYED_ROW_H

#include "base/wire.h"

#define KV_LONGEST_KEY (64 * KIB)
#define KV_LARGEST_ROW (256 * MIB)
#define KV_MOST_COLUMNS 10000

enum kv_space {
    KV_SPACE_OF_ROWS = 1,
    KV_SPACE_OF_STATE,  /* what a following job needs to go on */
    KV_SPACE_OF_LEDGER, /* what it has consumed */
    KV_SPACE_OF_ORDER,  /* the keys of the states, in the order of that job's comparator */
};

/* Bounds of all stored keys. */
#define KV_FIRST_KEY ((faro_bytes){"", 1})
#define KV_PAST_ALL_KEYS ((faro_bytes){"\xff", 1})

enum kv_row_kind {
    KV_ROW_UPDATES,  /* its cells go over those of the earlier row, if there is one */
    KV_ROW_REPLACES, /* any earlier row */
    KV_ROW_DELETES,
    KV_ROW_IS_OPAQUE, /* it replaces too, and has any bytes in place of cells */
};

struct kv_record {
    faro_bytes key, row; /* both as they are stored */
};

/* A value without data is absent: such a cell removes the earlier one. */
struct kv_cell {
    size_t column;
    faro_bytes value;
};

static inline enum kv_row_kind kv_row_kind(faro_bytes row)
{
    return (enum kv_row_kind)(unsigned char)row.data[0];
}

/* Its cells, or its opaque bytes. */
static inline faro_bytes kv_row_body(faro_bytes row)
{
    return bytes_after(row, 1);
}

/* Cuts a cell off a row's body. 1, 0 at the end, or -1 if it is malformed. */
static inline int kv_cut_cell(faro_bytes *body, struct kv_cell *cell)
{
    if (!body->size)
        return 0;
    const char *end = body->data + body->size, *at;
    uint64_t column, tag;
    if (!(at = varint_get(body->data, end, &column)) || !(at = varint_get(at, end, &tag)) ||
        tag > (uint64_t)(end - at) + 1)
        return -1;
    size_t size = tag - (tag > 0);
    *cell = (struct kv_cell){column, {tag ? at : NULL, size}};
    *body = bytes_of(at + size, (size_t)(end - at) - size);
    return 1;
}

/* These two build a row in a buffer, which may then lack its NUL. No column may come twice. */
static inline void kv_row_begin(struct buffer *row, enum kv_row_kind kind)
{
    row->size = 0;
    buffer_append_byte(row, (char)kind);
}

static inline void kv_row_add(struct buffer *row, struct kv_cell cell)
{
    size_t most = 2 * (size_t)VARINT_MAX_SIZE + cell.value.size + COPY_SLACK, size = row->size;
    if (UNLIKELY(most >= row->capacity - size) && !buffer_extend(row, most))
        return;
    char *at = varint_put(row->data + size, cell.column);
    at = varint_put(at, cell.value.data ? cell.value.size + 1 : 0);
    row->size = (size_t)((cell.value.data ? copy_with_slack(at, cell.value) : at) - row->data);
}

#endif
