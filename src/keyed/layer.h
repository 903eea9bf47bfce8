/* A keyed table's files, as its manifest knows them. A file has rows in key order, and never
 * changes. A *layer* is files that do not overlap, in key order. */
#ifndef FARO_KEYED_LAYER_H
#define FARO_KEYED_LAYER_H

#include "keyed/row.h"

#include <jansson.h>

/* It owns all that it points to. */
struct kv_file {
    char *path;
    uint64_t id, size, rows;
    struct buffer first, last; /* stored keys */
    struct kv_reader *reader;  /* while it is kept open for look-ups */
};

/* Starts zeroed. Its holder frees it. Where that is said, it is just a list of files. */
struct kv_layer {
    ARRAY(struct kv_file) files;
    uint64_t through; /* of a layer of changes: the latest version whose change it has */
};

void kv_file_free(struct kv_file *file);
void kv_layer_free(struct kv_layer *layer);
/* Moves the file to the layer's end, and frees it after an error. */
int kv_layer_take(struct kv_layer *layer, struct kv_file *file, struct error *error);
/* Removes the files from the disk, and empties the layer. */
void kv_layer_discard(struct kv_layer *layer);

static inline const char *kv_file_name(const struct kv_file *file)
{
    return strrchr(file->path, '/') + 1;
}

/* Some of a layer's files, which stay the layer's. */
struct kv_files {
    struct kv_file *items;
    size_t count;
};

static inline struct kv_files kv_files_of(const struct kv_layer *layer)
{
    return (struct kv_files){layer->files.items, layer->files.count};
}

/* The first whose last key is not below this one, or the count. */
size_t kv_files_seek(struct kv_files files, faro_bytes key);
/* Those that may have keys from one on, up to and without the other. */
struct kv_files kv_files_within(struct kv_files files, faro_bytes from, faro_bytes to);
uint64_t kv_files_size(struct kv_files files);

/* All but the path. The caller owns the first. The second is false if memory ran out. */
json_t *kv_file_to_json(const struct kv_file *file);
bool kv_file_from_json(struct kv_file *file, const json_t *json);

#endif
