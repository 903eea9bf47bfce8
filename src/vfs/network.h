/* Which host this is, and which of its file systems others are likely to see too. */
#ifndef FARO_VFS_NETWORK_H
#define FARO_VFS_NETWORK_H

#include <stdbool.h>
#include <stdint.h>

/* A hash of its name. */
uint64_t this_host(void);
/* For an ordinary path that exists. It knows the usual kinds, such as NFS and Lustre. */
bool is_on_network(const char *path);

#endif
