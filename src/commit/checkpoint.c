#include "commit/checkpoint.h"

#include "vfs/vfs.h"

#include <assert.h>
#include <inttypes.h>

/* A block's header: this magic, which ends in the version, then the index's size and checksum. */
#define MAGIC "FAROCKP2"
/* Its entries are of one split and one block, and all their segments are sorted. */
#define MAGIC_1 "FAROCKP1"
#define HEADER_SIZE 24
#define COPY_SIZE (256 * KIB)

void checkpoint_directory(struct buffer *path, const char *parent, const char *output)
{
    buffer_printf(path, "%s/faro-%016" PRIx64, parent,
                  (uint64_t)XXH3_64bits(output, strlen(output)));
}

int checkpoint_directory_make(const char *path, struct error *error)
{
    if (vfs_make_directories(path, error))
        return -1;
    /* Some file systems keep no modes. */
    vfs_change(path, &(struct vfs_change){.sets_mode = true, .mode = 0700}, &(struct error){0});
    return 0;
}

static struct vfs_file *open_file(const struct checkpoint_entry *entry, enum vfs_mode mode,
                                  struct error *error)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/epoch-%u-rank-%u-slot-%u", entry->directory, entry->place.epoch,
                  entry->place.rank, entry->place.slot);
    if (path.failed) {
        error_no_memory(error);
        return NULL;
    }
    struct vfs_file *file = vfs_open(path.data, mode, error);
    buffer_free(&path);
    return file;
}

static void encode_header_and_index(const struct checkpoint_entry *entry,
                                    const segment_list *segments, size_t blocks_left,
                                    struct buffer *to)
{
    buffer_extend(to, HEADER_SIZE);
    wire_put(to, entry->layout);
    wire_put(to, entry->map);
    wire_put(to, MAX(entry->splits, 1));
    wire_put(to, blocks_left);
    wire_put(to, entry->digest);
    wire_put(to, segments->count);
    for (size_t i = 0; i < segments->count; i++) {
        wire_put(to, segments->items[i].partition);
        wire_put(to, segments->items[i].sorted);
        wire_put(to, segments->items[i].extent.size);
        wire_put(to, segments->items[i].checksum);
    }
    if (to->failed)
        return;
    store64(to->data, load64(MAGIC));
    store64(to->data + 8, to->size - HEADER_SIZE);
    store64(to->data + 16, XXH3_64bits(to->data + HEADER_SIZE, to->size - HEADER_SIZE));
}

/* Gathers small segments in `pending`, so that a shared file system sees large writes. */
static int copy_extent(struct run_host *host, struct extent extent, struct buffer *pending,
                       struct vfs_file *file, struct error *error)
{
    for (uint64_t done = 0, piece; done < extent.size; done += piece) {
        piece = MIN(extent.size - done, COPY_SIZE);
        char *room = buffer_extend(pending, piece);
        if (!room)
            return error_no_memory(error);
        if (run_store_read(host->store, extent_slice(extent, done, piece), room, error))
            return -1;
        if (pending->size < COPY_SIZE)
            continue;
        if (vfs_write(file, pending->data, pending->size, error))
            return -1;
        buffer_truncate(pending, 0);
        ++*host->activity;
    }
    return 0;
}

static int sync_entry(const struct checkpoint_entry *entry, struct vfs_file *file,
                      struct error *error)
{
    if (vfs_sync(file, error))
        return -1;
    bool file_is_new = !entry->place.offset;
    return file_is_new && (vfs_sync_path(entry->directory, VFS_ITSELF, error) ||
                           vfs_sync_name(entry->directory, error))
               ? -1
               : 0;
}

static int save_block(const struct checkpoint_entry *entry, const segment_list *segments,
                      size_t blocks_left, const struct run_writer *writer, struct vfs_file *file)
{
    struct buffer pending = {0};
    encode_header_and_index(entry, segments, blocks_left, &pending);
    int status = pending.failed ? error_no_memory(writer->error) : 0;
    for (size_t i = 0; !status && i < segments->count; i++)
        status =
            copy_extent(writer->host, segments->items[i].extent, &pending, file, writer->error);
    if (!status)
        status = vfs_write(file, pending.data, pending.size, writer->error);
    buffer_free(&pending);
    return status;
}

/* A block for each of the writer's indexes and one for the rest, so that little is in memory. */
int checkpoint_save(struct checkpoint_entry *entry, const struct run_writer *writer, bool syncs)
{
    struct error *error = writer->error;
    struct vfs_file *file = open_file(entry, VFS_APPEND, error);
    if (!file)
        return -1;
    entry->place.offset = vfs_size(file);
    segment_list segments = {0};
    bool failed = false;
    for (size_t i = 0; !failed && i < writer->indexes.count; i++) {
        const struct segment_index *index = &writer->indexes.items[i];
        uint32_t damaged_map;
        segments.count = 0;
        failed = index_find(writer->host->store, index, index->reducers, &segments, &damaged_map,
                            error) ||
                 save_block(entry, &segments, writer->indexes.count - i, writer, file);
    }
    ARRAY_FREE(&segments);
    failed = failed || save_block(entry, &writer->segments, 0, writer, file) ||
             (syncs && sync_entry(entry, file, error));
    return vfs_close(file, failed ? NULL : error) || failed ? -1 : 0;
}

struct cursor {
    struct vfs_file *file;
    uint64_t offset;
    struct error *error;
    bool is_version_1;
};

static int read_next(void *context, void *data, size_t size)
{
    struct cursor *cursor = context;
    cursor->offset += size;
    return vfs_read(cursor->file, data, size, cursor->offset - size, cursor->error);
}

static int report_damage(const struct cursor *cursor)
{
    return error_set(cursor->error, "the checkpoint is damaged before byte %" PRIu64,
                     cursor->offset);
}

static int read_index(struct cursor *cursor, struct buffer *index)
{
    char header[HEADER_SIZE];
    if (read_next(cursor, header, sizeof header))
        return -1;
    uint64_t size = load64(header + 8);
    cursor->is_version_1 = load64(header) == load64(MAGIC_1);
    if ((load64(header) != load64(MAGIC) && !cursor->is_version_1) ||
        size > MIN(vfs_size(cursor->file), 256 * MIB))
        return report_damage(cursor);
    if (!buffer_extend(index, size))
        return error_no_memory(cursor->error);
    if (read_next(cursor, index->data, size))
        return -1;
    return XXH3_64bits(index->data, size) == load64(header + 16) ? 0 : report_damage(cursor);
}

static struct segment next_in_index(const struct cursor *cursor, struct wire *index)
{
    struct segment segment = {.partition = (uint32_t)wire_get(index)};
    segment.sorted = cursor->is_version_1 || wire_get(index);
    segment.extent.size = wire_get(index);
    segment.checksum = wire_get(index);
    return segment;
}

static int read_segments(struct cursor *cursor, struct wire index, struct run_writer *writer)
{
    size_t count = wire_get_count(&index);
    uint64_t total = 0;
    struct wire sizes = index;
    for (size_t i = 0; i < count; i++)
        total += next_in_index(cursor, &sizes).extent.size;
    assert(!writer->segments.count);
    run_writer_expect(writer, total);
    for (size_t i = 0; i < count; i++) {
        struct segment saved = next_in_index(cursor, &index);
        if (run_writer_begin_segment(writer, saved.partition, saved.sorted) ||
            run_writer_put_segment(writer, saved.extent.size, read_next, cursor))
            return -1;
        if (writer->segments.count != i + 1 || writer->segments.items[i].checksum != saved.checksum)
            return report_damage(cursor);
    }
    return run_writer_end_run(writer);
}

/* What a block says of its entry. */
struct block_head {
    uint32_t splits;
    uint64_t blocks_left, digest;
};

static int restore_block(struct cursor *cursor, const struct checkpoint_entry *entry,
                         struct block_head *head, struct run_writer *writer)
{
    struct buffer bytes = {0};
    int status = read_index(cursor, &bytes);
    struct wire index = {buffer_bytes(&bytes), false};
    bool is_same = wire_get(&index) == entry->layout && wire_get(&index) == entry->map;
    head->splits = cursor->is_version_1 ? 1 : (uint32_t)wire_get(&index);
    head->blocks_left = cursor->is_version_1 ? 0 : wire_get(&index);
    head->digest = wire_get(&index);
    if (!status && (!is_same || (entry->splits && entry->splits != head->splits)))
        status = error_set(writer->error, "the checkpoint is of another map or job");
    if (!status)
        status = read_segments(cursor, index, writer);
    buffer_free(&bytes);
    return status;
}

int checkpoint_restore(struct checkpoint_entry *entry, struct run_writer *writer)
{
    struct cursor cursor = {open_file(entry, VFS_READ, writer->error), entry->place.offset,
                            writer->error, false};
    struct block_head first = {0}, next;
    int status = cursor.file ? restore_block(&cursor, entry, &first, writer) : -1;
    for (uint64_t left = first.blocks_left; !status && left-- > 0;) {
        if (run_writer_index(writer) || restore_block(&cursor, entry, &next, writer))
            status = -1;
        else if (next.splits != first.splits || next.digest != first.digest ||
                 next.blocks_left != left)
            status = report_damage(&cursor);
    }
    if (!status) {
        entry->splits = first.splits;
        entry->digest = first.digest;
    }
    vfs_close(cursor.file, NULL);
    return status;
}
