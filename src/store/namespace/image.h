/* A whole namespace as records, written and read a piece at a time. Pure. */
#ifndef FARO_STORE_NAMESPACE_IMAGE_H
#define FARO_STORE_NAMESPACE_IMAGE_H

#include "store/namespace/namespace.h"

/* Set `tree` and zero the rest. The namespace must not change meanwhile. */
struct image_writer {
    const struct namespace *tree;
    bool has_begun;
    struct inode *next;
    size_t depth;
};

/* Appends about STORE_CHUNK bytes. False if they are the last. */
bool image_write_piece(struct image_writer *writer, struct buffer *to);

/* Set `tree` to an empty one, or to NULL only to check the sums, and zero the rest. */
struct image_reader {
    struct namespace *tree;
    bool has_begun, has_ended;
    uint64_t entries_left;
    struct inode *last;
    size_t depth;
};

/* Takes the whole records off the front of the bytes. A failure gives the bare cause. */
int image_read_piece(struct image_reader *reader, struct buffer *bytes, struct error *error);
/* Takes what is left at the end of the file. */
int image_read_end(const struct image_reader *reader, const struct buffer *bytes,
                   struct error *error);

#endif
