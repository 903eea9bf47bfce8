#include "kv/states.h"

#include "kv/continuing.h"

static const char states_span[] = {KV_SPACE_OF_STATE, KV_SPACE_OF_STATE + 1};

static bool has_earlier_states(const struct kv_states *states)
{
    return states->of_states.versions.number;
}

int kv_states_begin(struct kv_states *states, struct kv_sorter *rows, const struct params *params,
                    const char *work, key_comparator *compare, struct error *error)
{
    states->rows = rows;
    states->sorter = kv_sorter_for(rows->writer.destination, rows->writer.schema,
                                   rows->merger.duplicates, rows->memory);
    states->order = (struct kv_key_order){compare, &states->of_states, .sorter = &states->sorter};
    return kv_open_states(&states->of_states, params, work, error) ||
                   (has_earlier_states(states) &&
                    kv_open_states(&states->of_rows, params, work, error))
               ? -1
               : 0;
}

static faro_bytes store_key(struct kv_states *states, enum kv_space space, faro_bytes key)
{
    states->stored_key.size = 0;
    buffer_append_byte(&states->stored_key, (char)space);
    buffer_append_quickly(&states->stored_key, key);
    return buffer_bytes(&states->stored_key);
}

static inline void append_varint(struct buffer *to, uint64_t number)
{
    if (LIKELY(number < 128))
        buffer_append_byte(to, (char)number);
    else
        wire_put(to, number);
}

/* ---- Reading ---- */

static int refuse_state(const struct kv_states *states, struct error *error)
{
    return error_permanent(error, "%s has a malformed state", states->of_states.directory);
}

static int read_state(const struct kv_states *states, faro_bytes row, struct key_state *state,
                      struct error *error)
{
    const char *end = row.data + row.size, *at;
    uint64_t size;
    if (row.size <= 1 + sizeof state->digest ||
        !(at = varint_get(row.data + 1 + sizeof state->digest, end, &size)) ||
        size > (uint64_t)(end - at))
        return refuse_state(states, error);
    *state = (struct key_state){{at + size, (size_t)(end - at) - size}, .rows = {at, size}};
    memcpy(&state->digest, row.data + 1, sizeof state->digest);
    return 0;
}

int kv_states_recall(struct kv_states *states, faro_bytes *key, struct key_state *state,
                     struct error *error)
{
    *state = (struct key_state){FARO_EMPTY, .rows = FARO_EMPTY};
    if (UNLIKELY(key->size > KV_LONGEST_KEY))
        return error_permanent(error,
                               CANNOT_BE_FOLLOWED "its map emits a key of %zu bytes, and the limit "
                                                  "for a keyed table is 64 KiB",
                               key->size);
    if (states->order.compare && kv_key_order_find(&states->order, key, error))
        return -1;
    if (!has_earlier_states(states))
        return 0;
    faro_bytes stored = store_key(states, KV_SPACE_OF_STATE, *key), row;
    int found = states->stored_key.failed ? error_no_memory(error)
                                          : kv_table_get(&states->of_states, stored, &row, error);
    return found > 0 ? read_state(states, row, state, error) : found;
}

int kv_states_next(struct kv_states *states, faro_bytes *key, struct key_state *state,
                   struct error *error)
{
    const struct kv_span span = {{(char *)states_span, .size = 1},
                                 {(char *)states_span + 1, .size = 1}};
    struct kv_record record;
    if (!states->all_states.from.data &&
        kv_table_scan(&states->of_states, &span, &states->all_states, error))
        return -1;
    int found = kv_merge_next(&states->all_states, &record, error);
    if (found <= 0)
        return found;
    *key = bytes_after(record.key, 1);
    return read_state(states, record.row, state, error) ? -1 : 1;
}

/* ---- A key's rows. Most have its own key, or the start of that, which is then not repeated. ----
 */

static void list_row(struct kv_states *states, faro_bytes row_key)
{
    bool is_start = row_key.size <= states->key.size &&
                    bytes_equal(row_key, bytes_of(states->key.data, row_key.size));
    append_varint(&states->written, 2 * row_key.size + !is_start);
    if (!is_start)
        buffer_append_quickly(&states->written, row_key);
}

static int compare_rows(const void *a, const void *b)
{
    return bytes_compare(((const struct earlier_row *)a)->key,
                         ((const struct earlier_row *)b)->key);
}

int kv_states_open_key(struct kv_states *states, faro_bytes key, faro_bytes rows,
                       struct error *error)
{
    states->key = key;
    states->written.size = states->earlier.count = 0;
    for (const char *at = rows.data, *end = at + rows.size; at < end;) {
        uint64_t tag;
        if (!(at = varint_get(at, end, &tag)) ||
            tag / 2 > (tag % 2 ? (uint64_t)(end - at) : key.size))
            return refuse_state(states, error);
        if (!ARRAY_PUSH(&states->earlier,
                        (struct earlier_row){.key = {tag % 2 ? at : key.data, tag / 2}}))
            return error_no_memory(error);
        at += tag % 2 ? tag / 2 : 0;
    }
    if (states->earlier.count > 1)
        qsort(states->earlier.items, states->earlier.count, sizeof(struct earlier_row),
              compare_rows);
    return 0;
}

int kv_states_add_row(struct kv_states *states, faro_bytes stored_key, struct buffer *row,
                      struct error *error)
{
    struct earlier_row sought = {.key = bytes_after(stored_key, 1)};
    struct earlier_row *earlier = states->earlier.count
                                      ? bsearch(&sought, states->earlier.items,
                                                states->earlier.count, sizeof sought, compare_rows)
                                      : NULL;
    faro_bytes held;
    int is_claim = earlier || !has_earlier_states(states)
                       ? 0
                       : kv_table_get(&states->of_rows, stored_key, &held, error);
    if (is_claim < 0)
        return -1;
    if (earlier)
        earlier->is_written_again = true;
    list_row(states, sought.key);
    row->data[0] = is_claim ? KV_ROW_UPDATES : KV_ROW_REPLACES;
    return kv_sorter_add(states->rows, (struct kv_record){stored_key, buffer_bytes(row)}, error);
}

static int delete_row(struct kv_states *states, faro_bytes key, struct error *error)
{
    struct kv_record record = {store_key(states, KV_SPACE_OF_ROWS, key),
                               bytes_of((char[COPY_SLACK]){KV_ROW_DELETES}, 1)};
    return states->stored_key.failed ? error_no_memory(error)
                                     : kv_sorter_add(states->rows, record, error);
}

/* ---- Writing ---- */

int kv_states_close_key(struct kv_states *states, faro_bytes values, uint32_t digest,
                        struct error *error)
{
    for (size_t i = 0; i < states->earlier.count; i++)
        if (!states->earlier.items[i].is_written_again &&
            delete_row(states, states->earlier.items[i].key, error))
            return -1;
    struct buffer *state = &states->stored_state;
    char start[1 + sizeof digest + VARINT_MAX_SIZE + COPY_SLACK] = {KV_ROW_IS_OPAQUE};
    memcpy(start + 1, &digest, sizeof digest);
    char *end = varint_put(start + 1 + sizeof digest, states->written.size);
    state->size = 0;
    buffer_append_quickly(state, bytes_of(start, (size_t)(end - start)));
    buffer_append_quickly(state, buffer_bytes(&states->written));
    buffer_append_quickly(state, values);
    struct kv_record record = {store_key(states, KV_SPACE_OF_STATE, states->key),
                               buffer_bytes(state)};
    return state->failed || states->written.failed || states->stored_key.failed
               ? error_no_memory(error)
               : kv_sorter_add(&states->sorter, record, error);
}

int kv_states_finish(struct kv_states *states, uint64_t *size, struct error *error)
{
    struct kv_layer *written = &states->sorter.writer.written;
    if (kv_key_order_finish(&states->order, error) || kv_sorter_finish(&states->sorter, error))
        return -1;
    *size += kv_files_size(kv_files_of(written));
    kv_layer_free(written);
    return 0;
}

void kv_states_free(struct kv_states *states)
{
    kv_merge_free(&states->all_states);
    kv_key_order_free(&states->order);
    kv_sorter_free(&states->sorter);
    kv_table_close(&states->of_states);
    kv_table_close(&states->of_rows);
    buffer_free(&states->stored_key);
    buffer_free(&states->stored_state);
    buffer_free(&states->written);
    ARRAY_FREE(&states->earlier);
}
