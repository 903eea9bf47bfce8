#include "keyed/layer.h"

#include "base/json_text.h"
#include "keyed/file_reader.h"

void kv_file_free(struct kv_file *file)
{
    kv_reader_close(file->reader);
    free(file->path);
    buffer_free(&file->first);
    buffer_free(&file->last);
    *file = (struct kv_file){0};
}

void kv_layer_free(struct kv_layer *layer)
{
    for (size_t i = 0; i < layer->files.count; i++)
        kv_file_free(&layer->files.items[i]);
    ARRAY_FREE(&layer->files);
}

int kv_layer_take(struct kv_layer *layer, struct kv_file *file, struct error *error)
{
    if (!ARRAY_PUSH(&layer->files, *file)) {
        kv_file_free(file);
        return error_no_memory(error);
    }
    *file = (struct kv_file){0};
    return 0;
}

void kv_layer_discard(struct kv_layer *layer)
{
    for (size_t i = 0; i < layer->files.count; i++)
        if (layer->files.items[i].path)
            vfs_remove(layer->files.items[i].path, &(struct error){0});
    kv_layer_free(layer);
}

size_t kv_files_seek(struct kv_files files, faro_bytes key)
{
    size_t low = 0;
    for (size_t high = files.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (bytes_compare(buffer_bytes(&files.items[middle].last), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct kv_files kv_files_within(struct kv_files files, faro_bytes from, faro_bytes to)
{
    size_t first = kv_files_seek(files, from), past = kv_files_seek(files, to);
    past += past < files.count && bytes_compare(buffer_bytes(&files.items[past].first), to) < 0;
    return first < past ? (struct kv_files){files.items + first, past - first}
                        : (struct kv_files){0};
}

uint64_t kv_files_size(struct kv_files files)
{
    uint64_t size = 0;
    for (size_t i = 0; i < files.count; i++)
        size += files.items[i].size;
    return size;
}

json_t *kv_file_to_json(const struct kv_file *file)
{
    return json_pack("{so sI sI so so}", "id", json_hash(file->id), "size", (json_int_t)file->size,
                     "rows", (json_int_t)file->rows, "first",
                     json_bytes(buffer_bytes(&file->first)), "last",
                     json_bytes(buffer_bytes(&file->last)));
}

bool kv_file_from_json(struct kv_file *file, const json_t *json)
{
    file->id = hash_field(json, "id");
    file->size = (uint64_t)number_field(json, "size");
    file->rows = (uint64_t)number_field(json, "rows");
    json_bytes_value(json_object_get(json, "first"), &file->first);
    json_bytes_value(json_object_get(json, "last"), &file->last);
    return !file->first.failed && !file->last.failed;
}
