/* Large private buffers, taken straight from the kernel so that freeing one returns its memory. */
#ifndef FARO_BASE_SYSTEM_PAGES_H
#define FARO_BASE_SYSTEM_PAGES_H

#include "base/bytes.h"

#define HUGE_PAGE (2 * MIB)

/* Zeroed, and costs nothing until touched. NULL if memory ran out. */
void *pages_allocate(size_t size);
/* Maps a file's first `size` bytes, shared, where huge pages can back them. NULL with errno set. */
void *pages_map_shared(int fd, size_t size);
/* Gives allocated pages back to the system. They read as zeros afterwards. */
void pages_discard(void *pages, size_t size);
/* NULL is fine. */
void pages_free(void *pages, size_t size);

#endif
