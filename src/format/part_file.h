/* A new output file behind a buffer. It owns both. */
#ifndef FARO_FORMAT_PART_FILE_H
#define FARO_FORMAT_PART_FILE_H

#include "vfs/vfs.h"

/* A writer that has checked the room may write at `next` and advance it. COPY_SLACK spare bytes
 * follow `end`. */
struct part_file {
    char *start, *next, *end;
    struct vfs_file *file;
    bool failed; /* a write was lost, so the file must never pass for whole */
    struct error failure;
};

/* After an error there is nothing to close. */
int part_file_create(struct part_file *part, const char *path, struct error *error);
/* Takes bytes of any size. */
int part_file_append(struct part_file *part, faro_bytes bytes, struct error *error);
/* Reports an earlier failure again. `size` and `error` may be NULL. */
int part_file_close(struct part_file *part, uint64_t *size, struct error *error);

static inline size_t part_file_room(const struct part_file *part)
{
    return (size_t)(part->end - part->next);
}

#endif
