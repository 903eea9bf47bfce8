/* Writes a file of the store. Its blocks belong to no file until one edit publishes them all, so it
 * appears, or grows, whole or not at all. Failures give the bare cause. */
#ifndef FARO_STORE_CLIENT_WRITER_H
#define FARO_STORE_CLIENT_WRITER_H

#include "store/client/pipeline.h"

/* Its holder closes it, also if it did not open. */
struct store_writer {
    struct store_client *client;
    const char *path; /* borrowed */
    uint64_t token;   /* names its reservation; 0 if it has none */
    struct store_edit edit;
    bool has_begun; /* there are bytes to publish */
    uint64_t size;  /* with those */
    struct buffer blocks, receipts;
    struct pipeline pipeline;
};

/* To append, `creation` is used only if the file is missing. */
int store_writer_open(struct store_writer *writer, struct store_client *client, const char *path,
                      struct vfs_creation creation, bool appends, struct error *error);
int store_writer_write(struct store_writer *writer, faro_bytes bytes, struct error *error);
/* Returns once all that was written is on disk and in the file. */
int store_writer_publish(struct store_writer *writer, bool is_done, struct error *error);
/* Drops what has not been published. */
void store_writer_close(struct store_writer *writer);

#endif
