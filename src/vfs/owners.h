/* This host's users and groups. Private to this folder. */
#ifndef FARO_VFS_OWNERS_H
#define FARO_VFS_OWNERS_H

#include "vfs/vfs.h"

/* From a name or a number. */
int find_owner_id(const char *name, bool is_group, uint32_t *id, struct error *error);

#endif
