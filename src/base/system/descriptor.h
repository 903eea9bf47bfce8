/* Whole reads and writes on a file descriptor, which stays the caller's. These return 0, or -1 with
 * errno set; an early end of file is ENODATA. */
#ifndef FARO_BASE_SYSTEM_DESCRIPTOR_H
#define FARO_BASE_SYSTEM_DESCRIPTOR_H

#include "base/buffer.h"

int read_all(int fd, void *data, size_t size);
int write_all(int fd, const void *data, size_t size);
int read_all_at(int fd, void *data, size_t size, uint64_t offset);
int write_all_at(int fd, const void *data, size_t size, uint64_t offset);
int read_to_end(int fd, struct buffer *to);

/* Closes it unless it is -1, and leaves -1. */
void close_descriptor(int *fd);

/* A file in a scratch directory that vanishes once it is closed. Returns its descriptor, or -1. */
int open_nameless_file(const char *directory, struct error *error);

#endif
