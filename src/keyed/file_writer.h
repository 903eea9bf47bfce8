/* Writes rows in key order into new files of a keyed table, and begins another where one is full.
 */
#ifndef FARO_KEYED_FILE_WRITER_H
#define FARO_KEYED_FILE_WRITER_H

#include "format/part_file.h"
#include "keyed/layer.h"
#include "keyed/schema.h"

/* A range of keys is split where its file grows past this, unless the table says otherwise. */
#define KV_FULL_FILE (64 * MIB)

/* Where new files go: each is STEM-NUMBER, so the stem has the directory in it. It starts zeroed
 * but for what its holder sets, who frees the stem. */
struct kv_destination {
    struct buffer stem;
    uint64_t full_size;          /* of a file */
    volatile uint64_t *activity; /* rises with the work; or NULL */
    /* A file with more rows than this gets no filter, for which a writer holds 8 bytes a row. */
    size_t most_filtered_rows;
    uint32_t files_made;
};

/* The caller frees it. */
char *kv_destination_next_path(struct kv_destination *destination, struct error *error);

/* Its holder sets the first two, which are borrowed, zeroes the rest, and frees it. The schema may
 * gain columns meanwhile. */
struct kv_writer {
    struct kv_destination *destination;
    const struct kv_schema *schema;
    struct kv_layer written; /* a list of the files that are whole, for the holder to take */

    struct kv_file file; /* without a path if none is open */
    struct part_file part;
    struct buffer block, index; /* the second has the records of all its blocks */
    size_t last_record;         /* its offset in the block */
    ARRAY(uint64_t) hashes;
};

/* The key must be above all others of the open file. */
int kv_writer_add(struct kv_writer *writer, struct kv_record record, struct error *error);
/* Whether that is so. */
bool kv_writer_takes(const struct kv_writer *writer, faro_bytes key);
/* Completes the open file, if there is one. It is not yet synced. */
int kv_writer_end_file(struct kv_writer *writer, struct error *error);
/* Where none is open: makes a file that has only the schema. It belongs in no layer. */
int kv_writer_write_empty(struct kv_writer *writer, struct error *error);
/* Removes a file that is not complete, and any that the holder has not taken. */
void kv_writer_free(struct kv_writer *writer);

#endif
