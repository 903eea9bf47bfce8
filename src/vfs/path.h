/* Where a path lives. Private to this folder. */
#ifndef FARO_VFS_PATH_H
#define FARO_VFS_PATH_H

#include "vfs/vfs.h"

/* The only place that looks at schemes. Returns the operating system's name for the path, which
 * points into it, or NULL if the path is not local. */
const char *vfs_local_path(const char *path, struct error *error);

#endif
