#include "keyed/file_reader.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "keyed/file_layout.h"

#include <inttypes.h>

/* Reads in a row grow up to this. A merge has many readers. */
#define MOST_READ_AHEAD (64 * KIB)
/* They cover about 3 GiB of rows in 16 MiB, and a miss costs one more read. */
#define CACHED_BLOCKS 4096

struct cached_block {
    uint64_t file_id, offset;
    struct buffer content;
};

/* What the index or the root says of a block. */
struct block_place {
    faro_bytes last_key;
    uint64_t offset, size, end_of_rows;
};

struct kv_reader {
    const char *path;
    struct vfs_file *file;
    uint64_t id, index_offset, root_offset, filter_offset, description_offset;
    /* For each column of the file, the schema's. Empty if they are the same. */
    ARRAY(ptrdiff_t) columns;
    size_t column_count;
    struct buffer root, filter;
    bool has_filter_loaded;

    struct buffer window; /* bytes of the file */
    uint64_t window_offset;
    size_t read_ahead;
    uint64_t next_block;
    faro_bytes rest; /* of the block of rows at hand */
    struct buffer renumbered;

    /* While the window has it: the rest of the block from the latest seek's place on, which has all
     * rows from that key up to and with the block's last. */
    faro_bytes from_sought;
    struct buffer sought, last_in_block;
    uint64_t block_after_sought;
};

static int refuse_damage(const struct kv_reader *reader, uint64_t offset, const char *what,
                         struct error *error)
{
    return error_permanent(error, "%s is damaged at byte %" PRIu64 ": %s", reader->path, offset,
                           what);
}

/* ---- Blocks ---- */

/* It reads ahead only within the rows. */
static const char *load(struct kv_reader *reader, uint64_t offset, uint64_t size,
                        struct error *error)
{
    struct buffer *window = &reader->window;
    uint64_t file_size = vfs_size(reader->file);
    if (offset >= reader->window_offset && size <= window->size &&
        offset - reader->window_offset <= window->size - size)
        return window->data + (offset - reader->window_offset);
    if (offset > file_size || size > file_size - offset) {
        refuse_damage(reader, offset, "a block runs past the end", error);
        return NULL;
    }
    if (offset < reader->index_offset)
        size = MAX(size, MIN(reader->read_ahead, reader->index_offset - offset));
    window->size = reader->from_sought.size = 0;
    reader->window_offset = offset;
    char *room = buffer_extend(window, size);
    if (room ? !vfs_read(reader->file, room, size, offset, error) : !error_no_memory(error))
        return room;
    window->size = 0;
    return NULL;
}

static int read_block(struct kv_reader *reader, uint64_t offset, uint64_t size, faro_bytes *content,
                      struct error *error)
{
    const char *block = load(reader, offset, KV_BLOCK_HEADER_SIZE + (size & UINT32_MAX), error);
    if (!block)
        return -1;
    *content = bytes_of(block + KV_BLOCK_HEADER_SIZE, size & UINT32_MAX);
    return load64(block) == kv_block_header(reader->id, offset, *content)
               ? 0
               : refuse_damage(reader, offset, "a block's checksum is wrong", error);
}

static int copy_block(struct kv_reader *reader, uint64_t offset, uint64_t end, struct buffer *to,
                      struct error *error)
{
    faro_bytes content;
    if (read_block(reader, offset, end - offset - KV_BLOCK_HEADER_SIZE, &content, error))
        return -1;
    buffer_truncate(to, 0);
    buffer_append(to, content.data, content.size);
    return to->failed ? error_no_memory(error) : 0;
}

/* False at the end, and where a record is malformed, which leaves a rest. */
static inline bool cut_record(faro_bytes *rest, struct kv_record *record)
{
    const char *end = rest->data + rest->size, *at;
    uint64_t key_size, row_size;
    if (UNLIKELY(!(at = varint_get(rest->data, end, &key_size)) ||
                 !(at = varint_get(at, end, &row_size)) || key_size - 1 >= (uint64_t)(end - at) ||
                 row_size - 1 >= (uint64_t)(end - at) - key_size))
        return false;
    *record = (struct kv_record){{at, key_size}, {at + key_size, row_size}};
    at += key_size + row_size;
    *rest = bytes_of(at, (size_t)(end - at));
    return true;
}

/* Most keys differ within their first eight bytes, which spares a call. */
static inline bool is_below(faro_bytes key, faro_bytes sought)
{
    if (key.size >= sizeof(uint64_t) && sought.size >= sizeof(uint64_t) &&
        load64(key.data) != load64(sought.data))
        return __builtin_bswap64(load64(key.data)) < __builtin_bswap64(load64(sought.data));
    return bytes_compare(key, sought) < 0;
}

/* ---- Opening ---- */

/* The caller owns it. */
static json_t *read_description(struct kv_reader *reader, struct error *error)
{
    uint64_t size = vfs_size(reader->file);
    if (size < KV_BLOCK_HEADER_SIZE + KV_TRAILER_SIZE) {
        refuse_damage(reader, size, "it ends too early", error);
        return NULL;
    }
    uint64_t end = size - KV_TRAILER_SIZE;
    const char *trailer = load(reader, end, KV_TRAILER_SIZE, error);
    faro_bytes text;
    if (!trailer)
        return NULL;
    uint64_t offset = reader->description_offset = load64(trailer);
    if (memcmp(trailer + sizeof(uint64_t), KV_FILE_MAGIC, KV_MAGIC_SIZE) != 0 ||
        offset > end - KV_BLOCK_HEADER_SIZE) {
        refuse_damage(reader, end, "it does not end as a keyed table's file does", error);
        return NULL;
    }
    if (read_block(reader, offset, end - offset - KV_BLOCK_HEADER_SIZE, &text, error))
        return NULL;
    json_t *description = json_loadb(text.data, text.size, 0, NULL);
    if (!description)
        refuse_damage(reader, offset, "its description is no JSON", error);
    return description;
}

static int read_schema(const struct kv_reader *reader, const json_t *description,
                       struct kv_schema *schema, struct error *error)
{
    return kv_schema_from_json(schema, json_object_get(description, "schema"), error)
               ? error_prefix(error, "%s", reader->path)
               : 0;
}

static struct kv_reader *open_bare(const char *path, struct error *error)
{
    struct kv_reader *reader = allocate_zeroed(sizeof *reader, error);
    if (reader && (reader->file = vfs_open(reader->path = path, VFS_READ, error)))
        return reader;
    free(reader);
    return NULL;
}

int kv_file_describe(const char *path, struct kv_file *file, struct kv_schema *schema,
                     struct error *error)
{
    struct kv_reader *reader = open_bare(path, error);
    json_t *description = reader ? read_description(reader, error) : NULL;
    bool failed = !description || read_schema(reader, description, schema, error) ||
                  ((!(file->path = strdup(path)) || !kv_file_from_json(file, description)) &&
                   error_no_memory(error));
    file->size = reader ? vfs_size(reader->file) : 0;
    json_decref(description);
    kv_reader_close(reader);
    return failed ? -1 : 0;
}

static int number_columns(struct kv_reader *reader, const json_t *description,
                          const struct kv_schema *schema, struct error *error)
{
    struct kv_schema own = {0};
    int status = read_schema(reader, description, &own, error);
    bool are_same = true;
    reader->column_count = own.columns.count;
    for (size_t i = 0; !status && i < own.columns.count; i++) {
        ptrdiff_t column = i < own.key_columns
                               ? (ptrdiff_t)i
                               : name_table_find(&schema->names, name_table_get(&own.names, i));
        are_same &= column == (ptrdiff_t)i;
        if (column < 0)
            status = error_permanent(error, "%s has the column '%s', which its table lacks",
                                     reader->path, kv_column_name(&own, i));
        else if (!ARRAY_PUSH(&reader->columns, column))
            status = error_no_memory(error);
    }
    if (are_same)
        reader->columns.count = 0;
    kv_schema_free(&own);
    return status;
}

static int take_description(struct kv_reader *reader, const struct kv_file *file,
                            const json_t *description, struct error *error)
{
    if (hash_field(description, "id") != file->id)
        return error_permanent(error, "%s is not the file that its table's manifest lists",
                               file->path);
    reader->id = file->id;
    reader->index_offset = (uint64_t)number_field(description, "index");
    reader->root_offset = (uint64_t)number_field(description, "root");
    reader->filter_offset = (uint64_t)number_field(description, "filter");
    return 0;
}

/* The other spaces have only opaque rows, which may be older than the table's columns. */
static bool has_cells(const struct kv_file *file)
{
    return *buffer_text(&file->first) <= KV_SPACE_OF_ROWS;
}

struct kv_reader *kv_reader_open(const struct kv_file *file, const struct kv_schema *schema,
                                 struct error *error)
{
    struct kv_reader *reader = open_bare(file->path, error);
    if (!reader)
        return NULL;
    json_t *description = NULL;
    if (vfs_size(reader->file) != file->size)
        error_permanent(error, "%s is damaged: it has %" PRIu64 " bytes, and should have %" PRIu64,
                        file->path, vfs_size(reader->file), file->size);
    else
        description = read_description(reader, error);
    bool failed = !description || take_description(reader, file, description, error) ||
                  (has_cells(file) && number_columns(reader, description, schema, error));
    json_decref(description);
    if (!failed)
        return reader;
    kv_reader_close(reader);
    return NULL;
}

void kv_reader_close(struct kv_reader *reader)
{
    if (!reader)
        return;
    vfs_close(reader->file, NULL);
    ARRAY_FREE(&reader->columns);
    buffer_free(&reader->root);
    buffer_free(&reader->filter);
    buffer_free(&reader->window);
    buffer_free(&reader->renumbered);
    buffer_free(&reader->sought);
    buffer_free(&reader->last_in_block);
    free(reader);
}

/* ---- The index ---- */

void kv_index_cache_free(struct kv_index_cache *cache)
{
    for (size_t i = 0; cache->blocks && i < CACHED_BLOCKS; i++)
        buffer_free(&cache->blocks[i].content);
    free(cache->blocks);
    cache->blocks = NULL;
}

/* A block is sought by a key or, if that has no data, by an offset among the rows. */
struct sought {
    faro_bytes key;
    uint64_t offset;
};

/* 1 with the first that reaches what is sought, 0 if none does, or -1. */
static int find_place(const struct kv_reader *reader, faro_bytes records, struct sought sought,
                      struct block_place *place, struct error *error)
{
    for (struct kv_record record; cut_record(&records, &record);) {
        if (sought.key.data && is_below(record.key, sought.key))
            continue;
        struct wire numbers = {record.row, false};
        place->last_key = record.key;
        place->offset = wire_get(&numbers);
        place->size = wire_get(&numbers);
        place->end_of_rows = wire_get(&numbers);
        if (sought.key.data || place->end_of_rows > sought.offset)
            return 1;
    }
    return records.size
               ? refuse_damage(reader, reader->index_offset, "its index is malformed", error)
               : 0;
}

static int read_index_block(struct kv_reader *reader, struct kv_index_cache *cache,
                            struct block_place place, faro_bytes *content, struct error *error)
{
    if (!cache)
        return read_block(reader, place.offset, place.size, content, error);
    if (!cache->blocks &&
        !(cache->blocks = allocate_zeroed(CACHED_BLOCKS * sizeof *cache->blocks, error)))
        return -1;
    /* A file's blocks get neighbouring places, so they do not displace each other. */
    struct cached_block *cached =
        &cache->blocks[(reader->id + place.offset / KV_BLOCK_SIZE) % CACHED_BLOCKS];
    if (cached->file_id != reader->id || cached->offset != place.offset) {
        if (read_block(reader, place.offset, place.size, content, error))
            return -1;
        char *copy = content->size < 2 * KV_BLOCK_SIZE ? malloc(content->size + 1) : NULL;
        if (!copy)
            return 0;
        buffer_free(&cached->content);
        *cached = (struct cached_block){
            reader->id,
            place.offset,
            {memcpy(copy, content->data, content->size), .size = content->size}};
    }
    *content = buffer_bytes(&cached->content);
    return 0;
}

/* As find_place, for a block of rows. */
static int find_block(struct kv_reader *reader, struct kv_index_cache *cache, struct sought sought,
                      struct block_place *place, struct error *error)
{
    faro_bytes index;
    reader->read_ahead = 0;
    reader->rest = FARO_EMPTY;
    reader->next_block = reader->index_offset;
    if (!reader->root.size &&
        copy_block(reader, reader->root_offset, reader->filter_offset, &reader->root, error))
        return -1;
    int found = find_place(reader, buffer_bytes(&reader->root), sought, place, error);
    if (found <= 0 || read_index_block(reader, cache, *place, &index, error))
        return found ? -1 : 0;
    return find_place(reader, index, sought, place, error);
}

int kv_reader_offset_of(struct kv_reader *reader, faro_bytes key, uint64_t *offset,
                        struct error *error)
{
    struct block_place place;
    int found = find_block(reader, NULL, (struct sought){.key = key}, &place, error);
    *offset = found > 0 ? place.offset : vfs_size(reader->file);
    return MIN(found, 0);
}

int kv_reader_key_at(struct kv_reader *reader, uint64_t offset, struct buffer *key,
                     struct error *error)
{
    struct block_place place;
    struct sought sought = {.offset = MIN(offset, reader->index_offset - 1)};
    int found = find_block(reader, NULL, sought, &place, error);
    if (found <= 0)
        return found ? -1
                     : refuse_damage(reader, reader->index_offset, "its index ends early", error);
    buffer_append(key, place.last_key.data, place.last_key.size);
    return key->failed ? error_no_memory(error) : 0;
}

/* ---- Rows ---- */

static int refuse_row(const struct kv_reader *reader, struct error *error)
{
    return refuse_damage(reader, reader->next_block, "a row before that is malformed", error);
}

static int renumber(struct kv_reader *reader, faro_bytes *row, struct error *error)
{
    faro_bytes body = kv_row_body(*row);
    struct kv_cell cell;
    int status;
    kv_row_begin(&reader->renumbered, kv_row_kind(*row));
    while ((status = kv_cut_cell(&body, &cell)) > 0 && cell.column < reader->column_count)
        kv_row_add(&reader->renumbered,
                   (struct kv_cell){(size_t)reader->columns.items[cell.column], cell.value});
    *row = buffer_bytes(&reader->renumbered);
    return status                      ? refuse_row(reader, error)
           : reader->renumbered.failed ? error_no_memory(error)
                                       : 1;
}

static inline int give_row(struct kv_reader *reader, faro_bytes *row, struct error *error)
{
    if (UNLIKELY(kv_row_kind(*row) > KV_ROW_IS_OPAQUE))
        return refuse_row(reader, error);
    return LIKELY(!reader->columns.count) || kv_row_kind(*row) > KV_ROW_REPLACES
               ? 1
               : renumber(reader, row, error);
}

static void remember(struct buffer *copy, faro_bytes key)
{
    copy->size = 0;
    buffer_append_quickly(copy, key);
}

/* As find_place. */
static int enter_block_of(struct kv_reader *reader, struct kv_index_cache *cache, faro_bytes key,
                          struct error *error)
{
    struct block_place place;
    int found = find_block(reader, cache, (struct sought){.key = key}, &place, error);
    if (found <= 0)
        return found;
    remember(&reader->last_in_block, place.last_key);
    if (read_block(reader, place.offset, place.size, &reader->from_sought, error))
        return -1;
    reader->block_after_sought = place.end_of_rows;
    return 1;
}

/* Keys that are sought in order, as a reducer's are, mostly lie in the block of the one before. */
static int seek(struct kv_reader *reader, struct kv_index_cache *cache, faro_bytes key,
                struct error *error)
{
    int found = reader->from_sought.size && !is_below(key, buffer_bytes(&reader->sought)) &&
                        !is_below(buffer_bytes(&reader->last_in_block), key)
                    ? 1
                    : enter_block_of(reader, cache, key, error);
    if (found <= 0) {
        reader->from_sought.size = 0;
        return found;
    }
    remember(&reader->sought, key);
    struct kv_record record;
    for (faro_bytes rest = reader->from_sought;
         cut_record(&rest, &record) && is_below(record.key, key);)
        reader->from_sought = rest;
    reader->rest = reader->from_sought;
    reader->next_block = reader->block_after_sought;
    return reader->sought.failed || reader->last_in_block.failed ? error_no_memory(error) : 0;
}

int kv_reader_seek(struct kv_reader *reader, faro_bytes key, struct error *error)
{
    return seek(reader, NULL, key, error);
}

static int enter_next_block(struct kv_reader *reader, struct error *error)
{
    uint64_t offset = reader->next_block;
    reader->read_ahead =
        MIN(MAX(reader->read_ahead + KV_BLOCK_SIZE, 2 * KV_BLOCK_SIZE), MOST_READ_AHEAD);
    const char *header = load(reader, offset, KV_BLOCK_HEADER_SIZE, error);
    if (!header || read_block(reader, offset, load64(header), &reader->rest, error))
        return -1;
    reader->next_block += KV_BLOCK_HEADER_SIZE + reader->rest.size;
    return 0;
}

int kv_reader_next(struct kv_reader *reader, struct kv_record *record, struct error *error)
{
    if (UNLIKELY(!reader->rest.size)) {
        if (reader->next_block >= reader->index_offset)
            return 0;
        if (enter_next_block(reader, error))
            return -1;
    }
    return cut_record(&reader->rest, record) ? give_row(reader, &record->row, error)
                                             : refuse_row(reader, error);
}

int kv_reader_may_have(struct kv_reader *reader, faro_bytes key, struct error *error)
{
    struct buffer *filter = &reader->filter;
    if (!reader->has_filter_loaded &&
        copy_block(reader, reader->filter_offset, reader->description_offset, filter, error))
        return -1;
    reader->has_filter_loaded = true;
    if (filter->size < sizeof(uint64_t))
        return 1;
    uint64_t hash = kv_filter_hash(key), bits = kv_filter_bits(hash);
    return (load64(filter->data + kv_filter_offset(hash, filter->size)) & bits) == bits;
}

int kv_reader_get(struct kv_reader *reader, struct kv_index_cache *cache, faro_bytes key,
                  faro_bytes *row, struct error *error)
{
    struct kv_record record = {0};
    if (seek(reader, cache, key, error))
        return -1;
    int status = reader->rest.size ? kv_reader_next(reader, &record, error) : 0;
    if (status <= 0)
        return status;
    *row = record.row;
    return bytes_equal(record.key, key);
}
