/* The backend for the ordinary file system. Private to this folder. */
#ifndef FARO_VFS_LOCAL_H
#define FARO_VFS_LOCAL_H

#include "vfs/backend.h"

extern const struct vfs_backend local_backend;
extern const struct vfs_file_operations local_files;

void local_refresh(const char *path);
/* Asks the server. When the file with that inode was made, or 0. */
int64_t local_ask_for_birth(const char *path, uint64_t *inode);
int local_rename(const char *from, const char *to, bool replaces, struct error *error);

#endif
