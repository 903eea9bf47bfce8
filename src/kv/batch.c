#include "kv/batch.h"

#include "base/json_text.h"

#define KEY_SIZE (1 + sizeof(uint64_t))

uint64_t kv_batch_mark_in(const json_t *manifest)
{
    return hash_field(json_object_get(manifest, KV_FOLLOWING), "mark");
}

void kv_batch_put(struct kv_batch *batch, uint64_t key, faro_bytes row)
{
    char stored[KEY_SIZE] = {KV_SPACE_OF_LEDGER},
         kind = row.data ? KV_ROW_IS_OPAQUE : KV_ROW_DELETES;
    store64(stored + 1, __builtin_bswap64(key));
    wire_put_bytes(&batch->rows, bytes_of(stored, sizeof stored));
    wire_put(&batch->rows, 1 + row.size);
    buffer_append(&batch->rows, &kind, 1);
    if (row.data)
        buffer_append(&batch->rows, row.data, row.size);
}

int kv_read_ledger(const struct kv_table *table,
                   int (*take)(void *context, uint64_t key, faro_bytes row, struct error *error),
                   void *context, struct error *error)
{
    struct kv_span span = {0};
    struct kv_merge merge = {0};
    struct kv_record record;
    int status = kv_span_of_space(&span, KV_SPACE_OF_LEDGER, error)
                     ? -1
                     : kv_table_scan(table, &span, &merge, error);
    while (!status && (status = kv_merge_next(&merge, &record, error)) > 0)
        status = record.key.size == KEY_SIZE
                     ? take(context, __builtin_bswap64(load64(record.key.data + 1)),
                            kv_row_body(record.row), error)
                     : error_permanent(error, "a key is malformed");
    kv_merge_free(&merge);
    kv_span_free(&span);
    return status ? error_prefix(error, "cannot read what %s has consumed", table->directory) : 0;
}

void kv_batch_encode(const struct kv_batch *batch, struct buffer *to)
{
    wire_put(to, batch->earlier_mark);
    wire_put_bytes(to, buffer_bytes(&batch->rows));
    to->failed |= batch->rows.failed;
    json_append(to, batch->record);
}

int kv_batch_read(struct kv_batch *batch, const char *path, struct error *error)
{
    struct buffer encoded = {0};
    int status = vfs_read_file(path, &encoded, error);
    struct wire from = {buffer_bytes(&encoded), false};
    batch->earlier_mark = wire_get(&from);
    faro_bytes rows = wire_get_bytes(&from);
    buffer_append(&batch->rows, rows.data, rows.size);
    batch->record = json_loadb(from.rest.data, from.rest.size, 0, NULL);
    if (!status && (from.failed || !batch->record))
        status = error_set(error, "%s is damaged", path);
    buffer_free(&encoded);
    return status;
}

int kv_batch_add_to(const struct kv_batch *batch, struct kv_change *change, struct error *error)
{
    change->is_of_follower = true;
    if (batch->rows.failed)
        return error_no_memory(error);
    for (struct wire rows = {buffer_bytes(&batch->rows), false}; rows.rest.size && !rows.failed;) {
        struct kv_record record = {.key = wire_get_bytes(&rows)};
        record.row = wire_get_bytes(&rows);
        if (kv_change_add(change, record, error))
            return -1;
    }
    return 0;
}

int kv_batch_edit_manifest(json_t *manifest, void *batch, struct error *error)
{
    const struct kv_batch *own = batch;
    if (kv_batch_mark_in(manifest) != own->earlier_mark)
        return error_permanent(error, "another run has added a batch meanwhile");
    return json_object_set(manifest, KV_FOLLOWING, own->record) ? error_no_memory(error) : 1;
}

void kv_batch_free(struct kv_batch *batch)
{
    json_decref(batch->record);
    buffer_free(&batch->rows);
    *batch = (struct kv_batch){0};
}
