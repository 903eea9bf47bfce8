#include "shell/file_copy.h"

#include <errno.h>

#define PIECE MIB

int pour_bytes(faro_bytes bytes, struct sink sink, struct error *error)
{
    if (sink.file)
        return vfs_write(sink.file, bytes.data, bytes.size, error);
    if (fwrite(bytes.data, 1, bytes.size, sink.stream) == bytes.size)
        return 0;
    return error_system(error, "Unable to write to output stream");
}

int pour_range(struct vfs_file *file, uint64_t start, uint64_t end, struct sink sink,
               struct error *error)
{
    char *piece = malloc(MIN(PIECE, end - start + 1));
    bool failed = !piece && error_no_memory(error);
    for (size_t size; !failed && start < end; start += size) {
        size = MIN(PIECE, end - start);
        failed = vfs_read(file, piece, size, start, error) ||
                 pour_bytes(bytes_of(piece, size), sink, error);
    }
    free(piece);
    return failed ? -1 : 0;
}

/* Files such as those in /proc have content although their size is 0. */
static int pour_unsized(const char *path, struct sink sink, struct error *error)
{
    struct buffer content = {0};
    bool failed = vfs_read_file(path, &content, error) ||
                  (content.size && pour_bytes(buffer_bytes(&content), sink, error));
    buffer_free(&content);
    return failed ? -1 : 0;
}

int pour_file(const char *path, struct sink sink, struct error *error)
{
    struct vfs_file *file = vfs_open(path, VFS_READ, error);
    if (!file)
        return -1;
    int result = vfs_size(file) || vfs_scheme_of(path) != VFS_LOCAL
                     ? pour_range(file, 0, vfs_size(file), sink, error)
                     : pour_unsized(path, sink, error);
    vfs_close(file, NULL);
    return result;
}

int pour_stream(FILE *stream, struct sink sink, struct error *error)
{
    char *piece = malloc(PIECE);
    int result = piece ? 0 : error_no_memory(error);
    for (size_t size; !result && (size = fread(piece, 1, PIECE, stream));)
        result = pour_bytes(bytes_of(piece, size), sink, error);
    if (!result && ferror(stream))
        result = error_system(error, "cannot read the standard input");
    free(piece);
    return result;
}

int finish_file(struct vfs_file *file, bool failed, struct error *error)
{
    if (file && !failed)
        return vfs_close(file, error);
    vfs_abandon(file);
    return -1;
}

int copy_attributes(struct vfs_status source, const char *to, const struct copy_rules *rules,
                    struct error *error)
{
    struct vfs_change change = {
        .sets_mode = rules->keeps_mode,
        .mode = source.mode & 01777,
        .sets_modified = rules->keeps_times,
        .modified_ns = source.modified_ns,
        .sets_accessed = rules->keeps_times,
        .accessed_ns = source.accessed_ns,
    };
    if ((rules->keeps_mode || rules->keeps_times) && vfs_change(to, &change, error))
        return -1;
    if (!rules->keeps_owner)
        return 0;
    /* As with cp -p, it is no error that only a superuser may give a file away. */
    vfs_name_owners(&source);
    struct vfs_change wishes[] = {{.group = source.group}, {.owner = source.owner}};
    for (size_t i = 0; i < COUNT_OF(wishes); i++)
        if (vfs_change(to, &wishes[i], error) && errno != EPERM && errno != EACCES &&
            errno != EINVAL)
            return -1;
    return 0;
}

int copy_file(const char *from, const char *to, const struct copy_rules *rules, struct error *error)
{
    struct vfs_status source = {0};
    if ((rules->keeps_times || rules->keeps_owner || rules->keeps_mode) &&
        vfs_stat(from, &source, error))
        return -1;
    struct vfs_creation creation = rules->creation;
    /* So that a private file is never open to others. */
    if (rules->keeps_mode)
        creation.mode = 0600;
    struct vfs_file *file = vfs_create(to, &creation, error);
    bool failed = !file || pour_file(from, (struct sink){.file = file}, error);
    return finish_file(file, failed, error) ? -1 : copy_attributes(source, to, rules, error);
}

void copy_files_in_turn(const struct copy_rules *rules, struct file_copy *copies, size_t count)
{
    for (struct file_copy *copy = copies; copy < copies + count; copy++) {
        struct error error;
        copy->done = !copy_file(copy->from, copy->to, rules, &error);
        if (!copy->done)
            copy->failure = strdup(error.message);
    }
}

int creation_from_params(const struct params *params, struct vfs_creation *creation,
                         struct error *error)
{
    uint64_t replication = 0;
    bool syncs = true;
    if (params_get_bool(params, PARAM_SYNC, &syncs, error) ||
        params_get_count(params, "dfs.replication", &replication, error) ||
        params_get_size(params, "dfs.block.size", &creation->block_size, error) ||
        params_get_size(params, "dfs.blocksize", &creation->block_size, error))
        return -1;
    if (params_get(params, "dfs.replication") && (!replication || replication > MAX_REPLICATION))
        return error_permanent(error, "dfs.replication must be from 1 to %d", MAX_REPLICATION);
    creation->replication = (uint32_t)replication;
    creation->skips_sync = !syncs;
    return 0;
}
