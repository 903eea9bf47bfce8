#include "format/hadoop/map_file.h"

#include "base/numbers/number.h"
#include "format/files/hidden.h"
#include "format/hadoop/sequence.h"

#define MAX_OPEN_PARTS 16

struct index_entry {
    size_t key_start, key_size; /* in the part's keys */
    uint64_t offset;
};

struct part {
    char *data_path;
    struct buffer keys;
    ARRAY(struct index_entry) entries;
};

struct map_files {
    ARRAY(struct part) parts;
    const struct writable *key_class, *value_class;
    uint64_t record_limit;
    /* Part n is read by reader n modulo their number. One that is closed has no path. */
    struct sequence_reader readers[MAX_OPEN_PARTS];
};

static faro_bytes key_of(const struct part *part, size_t entry)
{
    const struct index_entry *found = &part->entries.items[entry];
    return bytes_of(buffer_text(&part->keys) + found->key_start, found->key_size);
}

static int add_entry(struct part *part, struct sequence_reader *index, faro_bytes key,
                     struct error *error)
{
    faro_bytes value;
    int64_t offset;
    size_t count = part->entries.count;
    if (sequence_value(index, &value, error))
        return -1;
    long_decode(value, &offset);
    if (count && (bytes_compare(key, key_of(part, count - 1)) < 0 ||
                  (uint64_t)offset < part->entries.items[count - 1].offset))
        return error_permanent(error, "%s is damaged, or its keys are in an order of their own",
                               index->path);
    struct index_entry entry = {part->keys.size, key.size, (uint64_t)offset};
    buffer_append(&part->keys, key.data, key.size);
    return part->keys.failed || !ARRAY_PUSH(&part->entries, entry) ? error_no_memory(error) : 0;
}

static int load_index(const struct map_files *files, struct part *part, const char *path,
                      struct error *error)
{
    struct sequence_reader index;
    int status = sequence_open(&index, path, files->record_limit, error);
    if (!status &&
        (index.key_class != files->key_class || index.value_class->kind != WRITABLE_LONG))
        status = error_permanent(error, "%s is not the index of its MapFile", path);
    for (faro_bytes key; !status && (status = sequence_next_key(&index, &key, error)) > 0;)
        status = add_entry(part, &index, key, error);
    sequence_close(&index);
    return status;
}

static struct sequence_reader *open_part(struct map_files *files, size_t number,
                                         struct error *error)
{
    const char *path = files->parts.items[number].data_path;
    struct sequence_reader *reader = &files->readers[number % MAX_OPEN_PARTS];
    if (reader->path == path)
        return reader;
    sequence_close(reader);
    bool failed = sequence_open(reader, path, files->record_limit, error);
    if (!failed && !files->key_class) {
        files->key_class = reader->key_class;
        files->value_class = reader->value_class;
    }
    if (!failed && writable_is_opaque(reader->key_class))
        failed =
            error_permanent(error, "%s holds %s, and Faro does not know the order of such keys",
                            path, buffer_text(&reader->class_names));
    if (!failed &&
        (reader->key_class != files->key_class || reader->value_class != files->value_class))
        failed = error_permanent(error, "%s holds other classes than the MapFiles beside it", path);
    reader->path = failed ? NULL : path;
    return failed ? NULL : reader;
}

static int add_part(struct map_files *files, const char *directory, struct error *error)
{
    if (!ARRAY_PUSH(&files->parts, (struct part){0}))
        return error_no_memory(error);
    struct part *part = &files->parts.items[files->parts.count - 1];
    part->data_path = vfs_join(directory, MAP_FILE_DATA, error);
    char *index = vfs_join(directory, MAP_FILE_INDEX, error);
    bool failed = !part->data_path || !index || !open_part(files, files->parts.count - 1, error) ||
                  load_index(files, part, index, error);
    free(index);
    return failed ? -1 : 0;
}

static int add_parts(struct map_files *files, const char *path, struct error *error)
{
    struct vfs_entries entries = {0};
    int status = vfs_list_entries(path, &entries, error);
    for (size_t i = 0; !status && i < entries.list.count; i++) {
        const struct vfs_entry *entry = &entries.list.items[i];
        if (has_hidden_name(entry->name))
            continue;
        if (entry->status.kind == VFS_FILE && !strcmp(entry->name, MAP_FILE_DATA)) {
            status = add_part(files, path, error);
        } else if (entry->status.kind == VFS_DIRECTORY) {
            char *part = vfs_join(path, entry->name, error);
            status = part ? add_part(files, part, error) : -1;
            free(part);
        }
    }
    vfs_entries_free(&entries);
    if (!status && !files->parts.count)
        return error_permanent(error, "%s is not a MapFile, and holds none", path);
    return status;
}

struct map_files *map_files_open(const char *path, uint64_t record_limit, struct error *error)
{
    struct map_files *files = allocate_zeroed(sizeof *files, error);
    if (!files)
        return NULL;
    files->record_limit = record_limit;
    if (!add_parts(files, path, error))
        return files;
    map_files_close(files);
    return NULL;
}

void map_files_close(struct map_files *files)
{
    if (!files)
        return;
    for (size_t i = 0; i < MAX_OPEN_PARTS; i++)
        sequence_close(&files->readers[i]);
    for (size_t i = 0; i < files->parts.count; i++) {
        free(files->parts.items[i].data_path);
        buffer_free(&files->parts.items[i].keys);
        ARRAY_FREE(&files->parts.items[i].entries);
    }
    ARRAY_FREE(&files->parts);
    free(files);
}

const struct writable *map_files_key_class(const struct map_files *files)
{
    return files->key_class;
}

const struct writable *map_files_value_class(const struct map_files *files)
{
    return files->value_class;
}

/* An entry with the key itself may follow other records with that key, so it is not the one. */
static size_t count_entries_before(const struct part *part, faro_bytes key)
{
    size_t low = 0;
    for (size_t high = part->entries.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (bytes_compare(key_of(part, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int search_part(struct map_files *files, size_t number, faro_bytes key, faro_bytes *value,
                       struct error *error)
{
    const struct part *part = &files->parts.items[number];
    struct sequence_reader *reader = open_part(files, number, error);
    size_t before = count_entries_before(part, key);
    if (!reader ||
        sequence_seek(reader, before ? part->entries.items[before - 1].offset : reader->header_end,
                      error))
        return -1;
    int found;
    for (faro_bytes read; (found = sequence_next_key(reader, &read, error)) > 0;) {
        int order = bytes_compare(read, key);
        if (order >= 0)
            return order ? 0 : sequence_value(reader, value, error) ? -1 : 1;
    }
    return found;
}

int map_files_get(struct map_files *files, faro_bytes key, uint32_t hash, faro_bytes *value,
                  struct error *error)
{
    size_t count = files->parts.count;
    int found = 0;
    for (size_t i = 0; !found && i < count; i++)
        found = search_part(files, ((hash & INT32_MAX) + i) % count, key, value, error);
    return found;
}
