/* nfs_client SERVER MOUNT GATES [deaf]: mounts a directory as one client of NFS would show it.
 *
 * - Requests go by handle. A handle follows its file through renames, and is stale after removal.
 * - The kernel trusts names, their absence and attributes for 60 s.
 * - Once the client asks after a directory and finds it changed, it drops those names. One that is
 *   `deaf` does not, as under FUSE's own rules; it caches no absence.
 * - What is written to a file stays on the client until that is closed, synced or looked at.
 *
 * While GATES/hold.NAME exists, a rename to NAME is on its way, which GATES/at.NAME then says. */
#define FUSE_USE_VERSION 31
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier) */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse_lowlevel.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TRUSTED_SECONDS = 60, MOST_NODES = 900, MOST_NAMES = 9000 };

/* Its number is its place. None is ever closed, so the server reuses no inode. */
static struct node {
    int fd;
    ino_t inode;
    char *unsent;
    size_t unsent_size;
    off_t unsent_at;
} nodes[MOST_NODES];

/* What the kernel has been told. An inode of 0 stands for absence. */
static struct name {
    fuse_ino_t parent;
    char text[NAME_MAX + 1];
    ino_t inode;
} names[MOST_NAMES];

static size_t node_count = FUSE_ROOT_ID, name_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fuse_session *session;
static int gates;
static bool is_deaf;

static void must(bool holds)
{
    if (!holds)
        abort();
}

static void reply(fuse_req_t request, bool failed)
{
    fuse_reply_err(request, failed ? errno : 0);
}

static bool is_stale(fuse_ino_t node)
{
    struct stat status;
    must(!fstat(nodes[node].fd, &status));
    errno = ESTALE;
    return !status.st_nlink;
}

static int reopen(fuse_ino_t node, int flags)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", nodes[node].fd);
    return is_stale(node) ? -1 : open(path, flags);
}

/* ---- Names ---- */

static fuse_ino_t node_of(int fd, struct stat *status)
{
    must(!fstat(fd, status));
    size_t node = FUSE_ROOT_ID;
    while (node < node_count && nodes[node].inode != status->st_ino)
        node++;
    if (node < node_count) {
        close(fd);
        return node;
    }
    must(node_count < MOST_NODES);
    nodes[node_count++] = (struct node){.fd = fd, .inode = status->st_ino};
    return node;
}

static struct fuse_entry_param find(fuse_ino_t parent, const char *name)
{
    struct fuse_entry_param entry = {.attr_timeout = TRUSTED_SECONDS};
    pthread_mutex_lock(&lock);
    int fd = openat(nodes[parent].fd, name, O_PATH | O_NOFOLLOW);
    entry.ino = fd < 0 ? 0 : node_of(fd, &entry.attr);
    entry.entry_timeout = fd < 0 && is_deaf ? 0 : TRUSTED_SECONDS;
    size_t at = 0;
    while (at < name_count && (names[at].parent != parent || strcmp(names[at].text, name) != 0))
        at++;
    must(at < MOST_NAMES);
    if (at == name_count) {
        names[name_count++].parent = parent;
        snprintf(names[at].text, sizeof names[at].text, "%s", name);
    }
    names[at].inode = entry.attr.st_ino;
    pthread_mutex_unlock(&lock);
    return entry;
}

static void drop_changed_names(fuse_ino_t directory)
{
    for (size_t at = 0; !is_deaf; at++) {
        pthread_mutex_lock(&lock);
        struct name name = at < name_count ? names[at] : (struct name){0};
        pthread_mutex_unlock(&lock);
        if (!name.parent)
            return;
        struct stat now = {0};
        if (name.parent == directory)
            fstatat(nodes[directory].fd, name.text, &now, AT_SYMLINK_NOFOLLOW);
        if (name.parent == directory && now.st_ino != name.inode)
            fuse_lowlevel_notify_inval_entry(session, directory, name.text, strlen(name.text));
    }
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    struct fuse_entry_param entry = find(parent, name);
    if (is_stale(parent))
        reply(request, true);
    else
        fuse_reply_entry(request, &entry);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
    if (is_stale(parent) || mkdirat(nodes[parent].fd, name, mode))
        reply(request, true);
    else
        on_lookup(request, parent, name);
}

static void remove_name(fuse_req_t request, fuse_ino_t parent, const char *name, int flags)
{
    int cause = is_stale(parent) || unlinkat(nodes[parent].fd, name, flags) ? errno : 0;
    if (!cause)
        find(parent, name);
    fuse_reply_err(request, cause);
}

static void on_unlink(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    remove_name(request, parent, name, 0);
}

static void on_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    remove_name(request, parent, name, AT_REMOVEDIR);
}

static void pass_gate(const char *name)
{
    char hold[NAME_MAX + 8], sign[NAME_MAX + 8];
    snprintf(hold, sizeof hold, "hold.%s", name);
    snprintf(sign, sizeof sign, "at.%s", name);
    while (!faccessat(gates, hold, F_OK, 0)) {
        close(openat(gates, sign, O_CREAT | O_WRONLY, 0600));
        usleep(5000);
    }
}

static void on_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t to,
                      const char *new_name, unsigned flags)
{
    pass_gate(new_name);
    errno = EINVAL;
    if (flags || is_stale(parent) || is_stale(to) ||
        renameat(nodes[parent].fd, name, nodes[to].fd, new_name)) {
        reply(request, true);
        return;
    }
    find(parent, name);
    find(to, new_name);
    reply(request, false);
}

static void on_open(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    int fd = reopen(node, O_RDONLY);
    file->fh = (uint64_t)fd;
    if (fd < 0)
        reply(request, true);
    else
        fuse_reply_open(request, file);
}

static void on_opendir(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    drop_changed_names(node);
    on_open(request, node, file);
}

static void on_readdir(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
    (void)node;
    char packed[PATH_MAX];
    size_t used = 0;
    size = size < sizeof packed ? size : sizeof packed;
    DIR *directory = fdopendir(dup((int)file->fh));
    must(directory);
    seekdir(directory, offset);
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct stat status = {.st_ino = entry->d_ino};
        size_t needed = fuse_add_direntry(request, packed + used, size - used, entry->d_name,
                                          &status, entry->d_off);
        if (needed > size - used)
            break;
        used += needed;
    }
    closedir(directory);
    fuse_reply_buf(request, packed, used);
}

/* ---- Files ---- */

/* The caller holds the lock. */
static bool send_locked(fuse_ino_t node)
{
    struct node *held = &nodes[node];
    if (!held->unsent_size)
        return true;
    int fd = reopen(node, O_WRONLY);
    must(fd < 0 ||
         (pwrite(fd, held->unsent, held->unsent_size, held->unsent_at) > 0 && !close(fd)));
    held->unsent_size = 0;
    return fd >= 0;
}

static bool send_writes(fuse_ino_t node)
{
    pthread_mutex_lock(&lock);
    bool sent = send_locked(node);
    pthread_mutex_unlock(&lock);
    return sent;
}

static void on_getattr(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    (void)file;
    struct stat status;
    send_writes(node);
    drop_changed_names(node);
    if (is_stale(node) || fstat(nodes[node].fd, &status))
        reply(request, true);
    else
        fuse_reply_attr(request, &status, TRUSTED_SECONDS);
}

static void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    int flags = O_CREAT | O_RDONLY | (file->flags & O_EXCL);
    int fd = is_stale(parent) ? -1 : openat(nodes[parent].fd, name, flags, mode);
    if (fd < 0) {
        reply(request, true);
        return;
    }
    struct fuse_entry_param entry = find(parent, name);
    file->fh = (uint64_t)fd;
    fuse_reply_create(request, &entry, file);
}

static void on_read(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    send_writes(node);
    char *data = malloc(size);
    ssize_t got = data ? pread((int)file->fh, data, size, offset) : -1;
    must(got >= 0);
    fuse_reply_buf(request, data, (size_t)got);
    free(data);
}

static void on_write(fuse_req_t request, fuse_ino_t node, const char *data, size_t size,
                     off_t offset, struct fuse_file_info *file)
{
    (void)file;
    struct node *held = &nodes[node];
    pthread_mutex_lock(&lock);
    if (offset != held->unsent_at + (off_t)held->unsent_size)
        send_locked(node);
    held->unsent_at = offset - (off_t)held->unsent_size;
    char *grown = realloc(held->unsent, held->unsent_size + size);
    must(grown);
    held->unsent = grown;
    memcpy(held->unsent + held->unsent_size, data, size);
    held->unsent_size += size;
    pthread_mutex_unlock(&lock);
    fuse_reply_write(request, size);
}

static void on_flush(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    (void)file;
    fuse_reply_err(request, send_writes(node) ? 0 : ESTALE);
}

static void on_fsync(fuse_req_t request, fuse_ino_t node, int only_data,
                     struct fuse_file_info *file)
{
    (void)only_data;
    on_flush(request, node, file);
}

static void on_release(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    (void)node;
    reply(request, close((int)file->fh));
}

int main(int argc, char **argv)
{
    static const struct fuse_lowlevel_ops operations = {
        .lookup = on_lookup,
        .mkdir = on_mkdir,
        .unlink = on_unlink,
        .rmdir = on_rmdir,
        .rename = on_rename,
        .opendir = on_opendir,
        .readdir = on_readdir,
        .releasedir = on_release,
        .getattr = on_getattr,
        .open = on_open,
        .create = on_create,
        .read = on_read,
        .write = on_write,
        .flush = on_flush,
        .fsync = on_fsync,
        .release = on_release,
    };
    must(argc >= 4);
    node_of(open(argv[1], O_PATH), &(struct stat){0});
    gates = open(argv[3], O_PATH);
    is_deaf = argc > 4;
    struct fuse_args arguments = FUSE_ARGS_INIT(1, argv);
    session = fuse_session_new(&arguments, &operations, sizeof operations, NULL);
    if (!session || fuse_session_mount(session, argv[2]))
        return EXIT_FAILURE;
    close(openat(gates, "mounted", O_CREAT | O_WRONLY, 0600));
    return fuse_session_loop_mt(session, 0);
}
