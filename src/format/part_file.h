/* A new output file behind a buffer. It owns both, and its encoder. */
#ifndef FARO_FORMAT_PART_FILE_H
#define FARO_FORMAT_PART_FILE_H

#include "codec/codec.h"

/* A writer that has checked the room may write at `next` and advance it. COPY_SLACK spare bytes
 * follow `end`. */
struct part_file {
    char *start, *next, *end;
    struct vfs_file *file;
    bool failed; /* a write was lost, so the file must never pass for whole */
    struct error failure;
    struct encoder *encoder; /* or NULL */
    struct buffer packed;
    struct buffer index_path; /* empty unless the codec has a block index */
};

/* After an error there is nothing to close. */
int part_file_create(struct part_file *part, const char *path, struct error *error);
/* The same, but compressed if the job's output is. An lzop file gets its index beside it. */
int part_file_create_encoded(struct part_file *part, const char *path, const struct params *params,
                             struct error *error);
/* Takes bytes of any size. */
int part_file_append(struct part_file *part, faro_bytes bytes, struct error *error);
/* Reports an earlier failure again. `size` and `error` may be NULL. */
int part_file_close(struct part_file *part, uint64_t *size, struct error *error);

static inline size_t part_file_room(const struct part_file *part)
{
    return (size_t)(part->end - part->next);
}

/* The names of the parts in a directory, in the order of their tasks. The caller frees them, also
 * after an error. */
int list_part_names(const char *directory, struct vfs_names *parts, struct error *error);

#endif
