#include "format/files/stamp.h"

#include "base/clock.h"
#include "base/hash.h"
#include "vfs/network.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#define PIECE_SIZE (64 * KIB)
#define MOST_PIECES 32

/* Hashes stamp->hashed of the first stamp->size bytes. */
static int hash_content(const struct file_stamp *stamp, struct vfs_file *file, uint64_t *hash,
                        struct error *error)
{
    char piece[PIECE_SIZE];
    bool is_whole = stamp->hashed == stamp->size;
    uint64_t piece_size = is_whole ? PIECE_SIZE : MIN(stamp->hashed / 2, PIECE_SIZE);
    uint64_t pieces = stamp->hashed ? divide_up(stamp->hashed, piece_size) : 0;
    *hash = 0;
    for (uint64_t i = 0; i < pieces; i++) {
        uint64_t start =
            is_whole ? i * piece_size
                     : (uint64_t)((uint128)(stamp->size - piece_size) * i / MAX(pieces - 1, 1));
        size_t size = MIN(piece_size, stamp->size - start);
        if (vfs_read(file, piece, size, start, error))
            return -1;
        *hash = hash_chain(*hash, XXH3_64bits(piece, size));
    }
    return 0;
}

struct file_stamp stamp_take(struct vfs_file *file, const struct vfs_status *status,
                             uint64_t allowance)
{
    struct error ignored;
    uint64_t size = vfs_size(file);
    struct file_stamp stamp = {
        .size = size,
        .inode = status->inode,
        .modified_ns = status->modified_ns,
        .changed_ns = status->changed_ns,
        .hashed = size <= allowance ? size : MIN(allowance, MOST_PIECES * PIECE_SIZE),
        .host = this_host(),
        .taken_ns = clock_read(CLOCK_REALTIME) * 1000,
    };
    /* Damage is for the map that meets it, which the job may be allowed to skip. */
    if (hash_content(&stamp, file, &stamp.hash, &ignored))
        stamp.hashed = stamp.hash = 0;
    return stamp;
}

int stamp_take_of_path(struct file_stamp *stamp, const char *path, uint64_t allowance,
                       struct error *error)
{
    struct vfs_status status;
    struct vfs_file *file = vfs_stat(path, &status, error) ? NULL : vfs_open(path, VFS_READ, error);
    if (!file)
        return -1;
    *stamp = stamp_take(file, &status, allowance);
    vfs_close(file, NULL);
    return 0;
}

static bool is_hosts_own(const struct file_stamp *stamp, const struct vfs_status *now)
{
    return this_host() != stamp->host && now->changed_ns < stamp->taken_ns;
}

/* For a file whose hashed pieces are as they were, while the bytes between them are unknown. */
static const char *change_by_status(const struct file_stamp *stamp, const struct vfs_status *now)
{
    bool looks_the_same = now->size == stamp->size && now->modified_ns == stamp->modified_ns;
    if (now->inode == stamp->inode)
        return looks_the_same || now->size > stamp->size ? NULL : "was written to";
    /* Some file systems number a file anew each time that they see it. */
    bool is_renumbered = looks_the_same && now->changed_ns == stamp->changed_ns;
    bool is_hosts_own_copy = now->size == stamp->size && is_hosts_own(stamp, now);
    return is_renumbered || is_hosts_own_copy ? NULL : "was replaced";
}

/* Leaves *change NULL if the planned bytes are still there. */
static int find_change(const struct file_stamp *stamp, const char *path, bool may_grow,
                       const char **change, struct error *error)
{
    struct vfs_status now;
    if (vfs_stat(path, &now, error))
        return -1;
    if (now.size == stamp->size && now.inode == stamp->inode &&
        now.modified_ns == stamp->modified_ns && now.changed_ns == stamp->changed_ns)
        return 0;
    bool differs = now.size < stamp->size || (now.size > stamp->size && !may_grow);
    if (!differs) {
        uint64_t hash;
        struct vfs_file *file = vfs_open(path, VFS_READ, error);
        int result = file ? hash_content(stamp, file, &hash, error) : -1;
        vfs_close(file, NULL);
        if (result)
            return -1;
        differs = hash != stamp->hash;
    }
    if (differs)
        *change = now.inode != stamp->inode ? "was replaced"
                  : now.size < stamp->size  ? "has shrunk"
                                            : "was written to";
    else if (stamp->hashed < stamp->size)
        *change = change_by_status(stamp, &now);
    return 0;
}

static int check(const struct file_stamp *stamp, const char *path, bool is_code,
                 struct error *error)
{
    const char *change = NULL;
    struct error trouble;
    if (!stamp->taken_ns)
        return 0;
    if (find_change(stamp, path, !is_code, &change, &trouble)) {
        /* Whatever needs a file that is gone fails by itself. */
        if (errno == ENOENT)
            return 0;
        *error = trouble;
        return -1;
    }
    if (!change)
        return 0;
    error_permanent(error,
                    "%s %s %s while the job ran, so the output would mix two versions of it; "
                    "run the job again",
                    is_code ? "the job's file" : "input", path, change);
    error->source_changed = true;
    return -1;
}

int stamp_check_input(const struct file_stamp *stamp, const char *path, struct error *error)
{
    return check(stamp, path, false, error);
}

int stamp_check_code(const struct file_stamp *stamp, const char *path, struct error *error)
{
    return check(stamp, path, true, error);
}

int stamp_check_data(const struct file_stamp *stamp, const char *path, struct error *error)
{
    struct vfs_status now;
    if (this_host() != stamp->host && !vfs_stat(path, &now, error) && is_hosts_own(stamp, &now))
        return 0;
    return check(stamp, path, true, error);
}

void stamp_encode(const struct file_stamp *stamp, struct buffer *to)
{
    wire_put_bytes(to, bytes_of(stamp, stamp->taken_ns ? sizeof *stamp : 0));
}

struct file_stamp stamp_decode(struct wire *from)
{
    struct file_stamp stamp = {0};
    faro_bytes bytes = wire_get_bytes(from);
    memcpy(&stamp, bytes.data, MIN(bytes.size, sizeof stamp));
    return stamp;
}
