/* Where a path lives. Private to this folder. */
#ifndef FARO_VFS_PATH_H
#define FARO_VFS_PATH_H

#include "vfs/backend.h"

#include <limits.h>

struct place {
    const struct vfs_backend *backend;
    const char *path; /* as the backend takes it; points into the caller's text or into `room` */
    char room[PATH_MAX];
};

bool vfs_has_store(void);
int vfs_find_place(const char *path, struct place *place, struct error *error);
/* The error for an operation that the place's backend lacks. */
int vfs_unsupported(const struct place *place, const char *verb, struct error *error);

#endif
