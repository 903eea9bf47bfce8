/* Reads one file of a keyed table. Every block is checked before it is used, and damage is a
 * permanent error that names the file and the byte. */
#ifndef FARO_KEYED_FILE_READER_H
#define FARO_KEYED_FILE_READER_H

#include "keyed/layer.h"
#include "keyed/schema.h"
#include "vfs/vfs.h"

struct kv_reader;

/* Fills two zeroed ones from a file that no manifest lists. The caller frees both, also after an
 * error. */
int kv_file_describe(const char *path, struct kv_file *file, struct kv_schema *schema,
                     struct error *error);

/* Rows come with the numbers that their columns have in the schema. The file's path must outlive
 * the reader, which the caller closes. */
struct kv_reader *kv_reader_open(const struct kv_file *file, const struct kv_schema *schema,
                                 struct error *error);
/* NULL is fine. */
void kv_reader_close(struct kv_reader *reader);

/* Blocks of the index that look-ups have read, for any number of readers. It starts zeroed, and its
 * holder frees it. */
struct kv_index_cache {
    struct cached_block *blocks;
};

void kv_index_cache_free(struct kv_index_cache *cache);

/* 1 if the file may have the key, 0 if its filter says that it does not, or -1. */
int kv_reader_may_have(struct kv_reader *reader, faro_bytes key, struct error *error);
/* What these give is valid until the reader's next call. 1, or 0 if there is no such row, or -1. */
int kv_reader_get(struct kv_reader *reader, struct kv_index_cache *cache, faro_bytes key,
                  faro_bytes *row, struct error *error);
/* A new reader is at its first row. */
int kv_reader_next(struct kv_reader *reader, struct kv_record *record, struct error *error);
/* Makes the next row the first whose key is not below this one. */
int kv_reader_seek(struct kv_reader *reader, faro_bytes key, struct error *error);

/* To cut a file evenly. The first gives about where a key lies, and the second appends a key that
 * lies about there. A later offset never gives an earlier key. */
int kv_reader_offset_of(struct kv_reader *reader, faro_bytes key, uint64_t *offset,
                        struct error *error);
int kv_reader_key_at(struct kv_reader *reader, uint64_t offset, struct buffer *key,
                     struct error *error);

#endif
