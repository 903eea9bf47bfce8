/* The store behind vfs.h. */
#include "vfs/backend.h"
#include "base/crc32c.h"
#include "store/client/reader.h"
#include "store/client/writer.h"

#include <errno.h>
#include <pthread.h>

#define DIRECTORY_MODE 0755

/* Calls of vfs.h take only a path, so the connection is their thread's. */
static _Thread_local struct store_client *client_in_use;

struct store_client *store_client_in_use(void)
{
    static _Thread_local struct store_client unconnected = {.channel.fd = -1};
    return client_in_use ? client_in_use : &unconnected;
}

static int stat_path(const char *path, struct vfs_status *status, struct error *error)
{
    struct store_frame reply;
    if (store_read_namespace(store_client_in_use(), STORE_STAT, path, 0, &reply, error))
        return store_fail(error, "access", path);
    store_status_decode(status, &reply.rest);
    store_frame_free(&reply);
    return 0;
}

static int list(const char *path, bool with_status, struct vfs_entries *entries,
                struct error *error)
{
    (void)with_status;
    struct store_frame reply;
    if (store_read_namespace(store_client_in_use(), STORE_LIST, path, 0, &reply, error))
        return store_fail(error, "list", path);
    bool added = true;
    for (struct wire listed = {buffer_bytes(&reply.data), false}; added && listed.rest.size;) {
        const char *name = wire_get_string(&listed);
        struct vfs_status status;
        store_status_decode(&status, &listed);
        added = vfs_entries_add(entries, name, &status);
    }
    store_frame_free(&reply);
    return added ? 0 : error_no_memory(error);
}

static int edit_path(struct store_edit edit, const char *verb, const char *path,
                     struct error *error)
{
    edit.path = store_bare_path(path);
    return store_submit_edit(store_client_in_use(), edit, error) ? store_fail(error, verb, path)
                                                                 : 0;
}

static int make_directory(const char *path, bool with_parents, struct error *error)
{
    struct store_edit edit = {EDIT_MAKE_DIRECTORY, with_parents ? EDIT_WHOLE_PATH : 0,
                              .mode = DIRECTORY_MODE};
    return edit_path(edit, "make the directory", path, error);
}

static int rename_path(const char *from, const char *to, bool replaces, struct error *error)
{
    struct store_edit edit = {EDIT_RENAME, replaces ? EDIT_REPLACES : 0,
                              .path = store_bare_path(from), .target = store_bare_path(to)};
    if (!store_submit_edit(store_client_in_use(), edit, error))
        return 0;
    int cause = errno;
    error_prefix(error, "cannot rename %s to %s", from, to);
    errno = cause;
    return -1;
}

static int remove_path(const char *path, bool whole_tree, struct error *error)
{
    struct store_edit edit = {.type = EDIT_REMOVE, .flags = whole_tree ? EDIT_WHOLE_PATH : 0};
    return edit_path(edit, "remove", path, error) && !(whole_tree && errno == ENOENT) ? -1 : 0;
}

static int truncate_file(const char *path, uint64_t size, struct error *error)
{
    return edit_path((struct store_edit){EDIT_TRUNCATE, .kept = size}, "truncate", path, error);
}

static int change_path(const char *path, const struct vfs_change *change, struct error *error)
{
    struct store_edit edit = {
        .type = EDIT_CHANGE,
        .flags = (change->sets_mode ? EDIT_SETS_MODE : 0) |
                 (change->sets_modified ? EDIT_SETS_MODIFIED : 0) |
                 (change->sets_accessed ? EDIT_SETS_ACCESSED : 0),
        .owner = change->owner,
        .group = change->group,
        .mode = change->mode,
        .replication = change->replication,
        .modified_ns = change->modified_ns,
        .accessed_ns = change->accessed_ns,
    };
    if (edit_path(edit, "change", path, error))
        return -1;
    if (!change->waits_for_replicas)
        return 0;
    struct buffer request = store_request(STORE_SETTLE);
    wire_put_string(&request, store_bare_path(path));
    if (store_call(store_client_in_use(), STORE_NAMENODE, &request, NULL, error))
        return store_fail(error, "replicate", path);
    return 0;
}

static int measure_space(const char *path, struct vfs_space *space, struct error *error)
{
    struct store_overview overview;
    struct store_frame frame;
    if (store_ask_overview(store_client_in_use(), &overview, &frame, error))
        return store_fail(error, "measure", path);
    *space = (struct vfs_space){0};
    for (size_t i = 0; i < overview.volumes.count; i++) {
        space->capacity += overview.volumes.items[i].capacity;
        space->used += overview.volumes.items[i].used;
        space->available += overview.volumes.items[i].room;
    }
    ARRAY_FREE(&overview.volumes);
    store_frame_free(&frame);
    return 0;
}

static int checksum(const char *path, uint32_t *sum, struct error *error)
{
    struct store_reader reader;
    int status = store_reader_open(&reader, store_client_in_use(), path, error);
    char *piece = malloc(STORE_CHUNK);
    if (!piece)
        status = error_no_memory(error);
    *sum = 0;
    for (uint64_t at = 0; !status && at < reader.status.size; at += STORE_CHUNK) {
        size_t size = MIN(reader.status.size - at, STORE_CHUNK);
        if (!(status = store_reader_read(&reader, piece, size, at, error)))
            *sum = crc32c(*sum, piece, size);
    }
    if (status)
        store_fail(error, "read", path);
    store_reader_close(&reader);
    free(piece);
    return status;
}

static struct vfs_block holders_of(const struct store_block *block)
{
    struct vfs_block holders = {.offset = block->offset, .size = block->size};
    for (size_t i = 0; i < block->replicas.count && holders.rank_count < VFS_MAX_LOCATIONS; i++)
        if (!block->replicas.items[i].damaged)
            holders.ranks[holders.rank_count++] = block->replicas.items[i].rank;
    return holders;
}

static int locate(const char *path, struct vfs_blocks *blocks, struct error *error)
{
    struct store_layout layout = {0};
    uint64_t offset = 0;
    int status;
    do {
        status = store_locate(store_client_in_use(), path, offset, &layout, error);
        for (size_t i = 0; !status && i < layout.blocks.count; i++) {
            const struct store_block *block = &layout.blocks.items[i];
            offset = block->offset + block->size;
            if (!ARRAY_PUSH(&blocks->list, holders_of(block)))
                status = error_no_memory(error);
        }
    } while (!status && offset < layout.status.size);
    store_layout_free(&layout);
    return status ? store_fail(error, "locate", path) : 0;
}

/* ---- Files ---- */

union open_file {
    struct store_reader reader;
    struct store_writer writer;
};

static void free_state(struct vfs_file *file)
{
    int cause = errno;
    if (file->mode == VFS_READ)
        store_reader_close(file->state);
    else
        store_writer_close(file->state);
    free(file->state);
    errno = cause;
}

static int open_file(struct vfs_file *file, const struct vfs_creation *creation,
                     struct error *error)
{
    struct store_client *client = store_client_in_use();
    union open_file *state = file->state = malloc(sizeof *state);
    if (!state)
        return error_no_memory(error);
    bool reads = file->mode == VFS_READ;
    if (reads ? store_reader_open(&state->reader, client, file->path, error)
              : store_writer_open(&state->writer, client, file->path,
                                  creation ? *creation : (struct vfs_creation){0},
                                  file->mode == VFS_APPEND, error)) {
        free_state(file);
        return store_fail(error, reads ? "open" : "write", file->path);
    }
    file->size = reads ? state->reader.status.size : state->writer.size;
    return 0;
}

static int read_file(struct vfs_file *file, void *data, size_t size, uint64_t offset,
                     struct error *error)
{
    if (file->mode != VFS_READ) {
        errno = EBADF;
        return error_system(error, "cannot read %s", file->path);
    }
    if (offset > file->size || size > file->size - offset)
        return vfs_ends_early(file, offset + size, error);
    if (store_reader_read(file->state, data, size, offset, error))
        return store_fail(error, "read", file->path);
    return 0;
}

static int refuse_unless_writable(const struct vfs_file *file, struct error *error)
{
    if (file->mode != VFS_READ && !file->write_failed)
        return 0;
    error_set(error, file->write_failed ? "an earlier write failed" : "it is open for reading");
    errno = file->write_failed ? EIO : EBADF;
    return -1;
}

static int write_file(struct vfs_file *file, const void *data, size_t size, struct error *error)
{
    if (refuse_unless_writable(file, error) ||
        store_writer_write(file->state, bytes_of(data, size), error))
        return store_fail(error, "write", file->path);
    return 0;
}

static int publish(struct vfs_file *file, bool is_done, struct error *error)
{
    if (file->mode != VFS_READ &&
        (refuse_unless_writable(file, error) || store_writer_publish(file->state, is_done, error)))
        return store_fail(error, "write", file->path);
    return 0;
}

static int sync_file(struct vfs_file *file, struct error *error)
{
    return publish(file, false, error);
}

static int close_file(struct vfs_file *file, struct error *error)
{
    int status = publish(file, true, error);
    free_state(file);
    return status;
}

static const struct vfs_file_operations file_operations = {
    .open = open_file,
    .read = read_file,
    .write = write_file,
    .sync = sync_file,
    .close = close_file,
    .abandon = free_state,
};

static const struct vfs_backend backend = {
    .name = "the store",
    .stat = stat_path,
    .list = list,
    .make_directory = make_directory,
    .rename = rename_path,
    .remove = remove_path,
    .truncate = truncate_file,
    .change = change_path,
    .space = measure_space,
    .checksum = checksum,
    .locate = locate,
    .files = &file_operations,
};

static void install_backend(void)
{
    vfs_set_store(&backend);
}

void store_client_use(struct store_client *client)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_backend);
    client_in_use = client;
}
