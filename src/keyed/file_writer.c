#include "keyed/file_writer.h"

#include "base/json_text.h"
#include "base/units.h"
#include "commit/versions/versions.h"
#include "keyed/file_layout.h"
#include "sort/runs/record.h"
#include "vfs/vfs.h"

#include <stdio.h>

static int write_block(struct kv_writer *writer, faro_bytes content, struct error *error)
{
    char header[KV_BLOCK_HEADER_SIZE];
    store64(header, kv_block_header(writer->file.id, writer->file.size, content));
    writer->file.size += sizeof header + content.size;
    if (writer->destination->activity)
        ++*writer->destination->activity;
    return part_file_append(&writer->part, bytes_of(header, sizeof header), error)
               ? -1
               : part_file_append(&writer->part, content, error);
}

static inline bool append_record(struct buffer *to, faro_bytes key, faro_bytes value)
{
    size_t most = record_size_bound(key, value) + COPY_SLACK, size = to->size;
    if (UNLIKELY(most >= to->capacity - size) && !buffer_extend(to, most))
        return false;
    to->size = (size_t)(record_put(to->data + size, key, value) - to->data);
    return true;
}

/* Writes a block, and appends its record to the level above. */
static int write_indexed(struct kv_writer *writer, faro_bytes content, faro_bytes last_key,
                         uint64_t end_of_rows, struct buffer *above, struct error *error)
{
    char place[3 * VARINT_MAX_SIZE + COPY_SLACK];
    char *end =
        varint_put(varint_put(varint_put(place, writer->file.size), content.size), end_of_rows);
    return append_record(above, last_key, bytes_of(place, (size_t)(end - place)))
               ? write_block(writer, content, error)
               : error_no_memory(error);
}

static faro_bytes last_key(const struct kv_writer *writer)
{
    return writer->block.size ? record_at(writer->block.data + writer->last_record).key
                              : buffer_bytes(&writer->file.last);
}

static int end_block(struct kv_writer *writer, struct error *error)
{
    faro_bytes content = buffer_bytes(&writer->block), key = last_key(writer);
    writer->file.last.size = 0;
    buffer_append_quickly(&writer->file.last, key);
    writer->block.size = 0;
    return writer->file.last.failed
               ? error_no_memory(error)
               : write_indexed(writer, content, key,
                               writer->file.size + KV_BLOCK_HEADER_SIZE + content.size,
                               &writer->index, error);
}

static int write_index(struct kv_writer *writer, struct buffer *root, struct error *error)
{
    const char *end = buffer_text(&writer->index) + writer->index.size;
    for (const char *start = end - writer->index.size, *at = start; at < end;) {
        struct record record = record_at(at);
        at = record_end(record);
        if (at < end && (size_t)(at - start) < KV_BLOCK_SIZE)
            continue;
        struct wire place = {record.value, false};
        wire_get(&place);
        wire_get(&place);
        if (write_indexed(writer, bytes_of(start, (size_t)(at - start)), record.key,
                          wire_get(&place), root, error))
            return -1;
        start = at;
    }
    return 0;
}

static void make_filter(const struct kv_writer *writer, struct buffer *filter)
{
    if (writer->file.rows > writer->destination->most_filtered_rows)
        return;
    size_t size = divide_up(writer->hashes.count * KV_FILTER_BITS_PER_ROW, 64) * sizeof(uint64_t);
    if (!buffer_extend(filter, size))
        return;
    memset(filter->data, 0, size);
    for (size_t i = 0; i < writer->hashes.count; i++) {
        char *word = filter->data + kv_filter_offset(writer->hashes.items[i], size);
        store64(word, load64(word) | kv_filter_bits(writer->hashes.items[i]));
    }
}

/* Its checksum cannot go by the id, which a reader learns from it. */
static int write_description(struct kv_writer *writer, uint64_t index, uint64_t root,
                             uint64_t filter, struct error *error)
{
    struct kv_file *file = &writer->file;
    struct buffer text = {0};
    json_t *description = kv_file_to_json(file);
    json_t *more =
        json_pack("{sI sI sI so}", "index", (json_int_t)index, "root", (json_int_t)root, "filter",
                  (json_int_t)filter, "schema", kv_schema_to_json(writer->schema));
    json_object_del(description, "size");
    json_append(&text, json_object_update(description, more) ? NULL : description);
    char header[KV_BLOCK_HEADER_SIZE], trailer[KV_TRAILER_SIZE];
    store64(header, kv_block_header(0, file->size, buffer_bytes(&text)));
    store64(trailer, file->size);
    memcpy(trailer + sizeof(uint64_t), KV_FILE_MAGIC, KV_MAGIC_SIZE);
    bool failed = (text.failed && error_no_memory(error)) ||
                  part_file_append(&writer->part, bytes_of(header, sizeof header), error) ||
                  part_file_append(&writer->part, buffer_bytes(&text), error) ||
                  part_file_append(&writer->part, bytes_of(trailer, sizeof trailer), error);
    json_decref(description);
    json_decref(more);
    buffer_free(&text);
    return failed ? -1 : 0;
}

static int write_ending(struct kv_writer *writer, struct error *error)
{
    struct buffer root = {0}, filter = {0};
    bool failed = writer->block.size && end_block(writer, error);
    uint64_t index_offset = writer->file.size;
    failed = failed || write_index(writer, &root, error);
    uint64_t root_offset = writer->file.size;
    failed = failed || write_block(writer, buffer_bytes(&root), error);
    uint64_t filter_offset = writer->file.size;
    make_filter(writer, &filter);
    failed = failed || (filter.failed && error_no_memory(error)) ||
             write_block(writer, buffer_bytes(&filter), error) ||
             write_description(writer, index_offset, root_offset, filter_offset, error);
    buffer_free(&root);
    buffer_free(&filter);
    return failed ? -1 : 0;
}

int kv_writer_end_file(struct kv_writer *writer, struct error *error)
{
    if (!writer->part.file)
        return 0;
    if (write_ending(writer, error))
        return -1;
    int status = part_file_close(&writer->part, &writer->file.size, error);
    writer->part.file = NULL;
    writer->index.size = writer->hashes.count = 0;
    return status ? -1 : kv_layer_take(&writer->written, &writer->file, error);
}

char *kv_destination_next_path(struct kv_destination *destination, struct error *error)
{
    char *path;
    if (!destination->stem.failed &&
        asprintf(&path, "%s-%06u", buffer_text(&destination->stem), destination->files_made++) >= 0)
        return path;
    error_no_memory(error);
    return NULL;
}

static int begin_file(struct kv_writer *writer, faro_bytes first_key, struct error *error)
{
    struct kv_file *file = &writer->file;
    *file = (struct kv_file){kv_destination_next_path(writer->destination, error),
                             .id = unique_number()};
    buffer_append(&file->first, first_key.data, first_key.size);
    if (file->first.failed)
        error_no_memory(error);
    else if (file->path && !part_file_create(&writer->part, file->path, error))
        return 0;
    kv_file_free(file);
    return -1;
}

int kv_writer_write_empty(struct kv_writer *writer, struct error *error)
{
    return begin_file(writer, FARO_EMPTY, error) ? -1 : kv_writer_end_file(writer, error);
}

bool kv_writer_takes(const struct kv_writer *writer, faro_bytes key)
{
    return !writer->part.file || bytes_compare(last_key(writer), key) < 0;
}

static int refuse_size(const struct kv_writer *writer, struct kv_record record, struct error *error)
{
    struct buffer key = {0};
    kv_key_quote(writer->schema, record.key, &key);
    error_permanent(error, "the row of the key %s has %s, and the limit is %s", buffer_text(&key),
                    format_size(record.row.size).text, format_size(KV_LARGEST_ROW).text);
    buffer_free(&key);
    return -1;
}

int kv_writer_add(struct kv_writer *writer, struct kv_record record, struct error *error)
{
    if (UNLIKELY(record.row.size > KV_LARGEST_ROW))
        return refuse_size(writer, record, error);
    if (UNLIKELY(!writer->part.file) && begin_file(writer, record.key, error))
        return -1;
    writer->last_record = writer->block.size;
    if (UNLIKELY(!append_record(&writer->block, record.key, record.row)) ||
        (++writer->file.rows <= writer->destination->most_filtered_rows &&
         !ARRAY_PUSH(&writer->hashes, kv_filter_hash(record.key))))
        return error_no_memory(error);
    if (LIKELY(writer->block.size < KV_BLOCK_SIZE))
        return 0;
    return end_block(writer, error)                              ? -1
           : writer->file.size >= writer->destination->full_size ? kv_writer_end_file(writer, error)
                                                                 : 0;
}

void kv_writer_free(struct kv_writer *writer)
{
    if (writer->part.file)
        part_file_close(&writer->part, NULL, NULL);
    if (writer->file.path)
        vfs_remove(writer->file.path, &(struct error){0});
    kv_file_free(&writer->file);
    kv_layer_discard(&writer->written);
    buffer_free(&writer->block);
    buffer_free(&writer->index);
    ARRAY_FREE(&writer->hashes);
    *writer = (struct kv_writer){0};
}
