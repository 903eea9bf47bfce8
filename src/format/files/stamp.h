/* What a file was like when a job was planned, so that a task can tell whether it read that file.
 *
 * Sizes and times decide where they can. They cannot tell a file that has grown from one that was
 * written anew, nor a host's own copy from a replacement, so a stamp also has a hash of the
 * content: of all of it for a small file, and otherwise of pieces spread from its first byte to its
 * last. */
#ifndef FARO_FORMAT_FILES_STAMP_H
#define FARO_FORMAT_FILES_STAMP_H

#include "base/wire.h"
#include "vfs/vfs.h"

#define STAMP_LEAST_ALLOWANCE (8 * KIB)

/* Plain data. A zeroed one is of no file, and passes every check. */
struct file_stamp {
    uint64_t size, inode;
    int64_t modified_ns, changed_ns;
    uint64_t hashed, hash; /* how many bytes, and their hash */
    uint64_t host;
    int64_t taken_ns;
};

/* The file is open, and the status is from before that. It reads at most `allowance` bytes. */
struct file_stamp stamp_take(struct vfs_file *file, const struct vfs_status *status,
                             uint64_t allowance);
int stamp_take_of_path(struct file_stamp *stamp, const char *path, uint64_t allowance,
                       struct error *error);

/* An error has `source_changed` set, unless the file could not be looked at. Input may grow, since
 * tasks read only its planned bytes; code may not. */
int stamp_check_input(const struct file_stamp *stamp, const char *path, struct error *error);
int stamp_check_code(const struct file_stamp *stamp, const char *path, struct error *error);
/* As code, but each host may have a version of its own, as it does of /etc/hostname. */
int stamp_check_data(const struct file_stamp *stamp, const char *path, struct error *error);

void stamp_encode(const struct file_stamp *stamp, struct buffer *to);
struct file_stamp stamp_decode(struct wire *from);

#endif
