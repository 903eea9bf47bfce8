/* An open Hadoop archive, in which members are looked up. Private to this folder. */
#ifndef FARO_VFS_HAR_ARCHIVE_H
#define FARO_VFS_HAR_ARCHIVE_H

#include "vfs/har_index.h"
#include "vfs/vfs.h"

/* Starts zeroed. It keeps what it has read of the index, until another archive is opened. */
struct har_archive {
    char *directory;
    char *index_path;
    struct vfs_status index;
    struct har_buckets buckets;
};

/* Does next to nothing if that archive is the one open, and has not changed. */
int har_archive_open(struct har_archive *archive, const char *directory, struct error *error);

/* Gives NULL if there is no such member. A member lasts until the next opening. */
int har_archive_find(struct har_archive *archive, const char *path,
                     const struct har_member **member, struct error *error);
/* Makes the error's message one of damage in the member's line. Returns -1. */
int har_archive_blame(const struct har_archive *archive, const struct har_member *member,
                      struct error *error);

#endif
