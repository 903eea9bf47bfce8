/* Packing files into a Hadoop archive. */
#ifndef FARO_SHELL_ARCHIVE_H
#define FARO_SHELL_ARCHIVE_H

#include "vfs/vfs.h"

/* Everything is borrowed, and paths are as vfs takes them. */
struct archive_request {
    const char *parent;   /* becomes the archive's root */
    char *const *sources; /* paths or patterns in the parent; with none, all of it is taken */
    size_t source_count;
    const char *destination; /* a directory, made if it is missing */
    const char *name;        /* of the archive in it */
    uint64_t part_size;      /* after which a new part file is begun */
    struct vfs_creation creation;
};

/* The archive appears whole and on disk, or not at all. */
int write_archive(const struct archive_request *request, struct error *error);

#endif
