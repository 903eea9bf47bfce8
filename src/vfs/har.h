/* The backend for har:// paths, which only reads. Private to this folder. */
#ifndef FARO_VFS_HAR_H
#define FARO_VFS_HAR_H

#include "vfs/backend.h"

extern const struct vfs_backend har_backend;

#endif
