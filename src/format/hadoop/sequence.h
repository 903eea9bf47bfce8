/* Hadoop's SequenceFile, version 6. docs/hadoop.md says what Faro makes of it. */
#ifndef FARO_FORMAT_HADOOP_SEQUENCE_H
#define FARO_FORMAT_HADOOP_SEQUENCE_H

#include "codec/codec.h"
#include "format/file_view.h"
#include "format/input.h"
#include "format/part_file.h"
#include "format/writable.h"

#define SEQUENCE_MAGIC "SEQ\6"
#define SEQUENCE_MAGIC_SIZE 4
/* A mark is four bytes of ones, where a record's length would be, and the file's 16 sync bytes. */
#define SYNC_SIZE 16
#define MARK_SIZE (4 + SYNC_SIZE)

/* The four parts of a block, in their order. */
enum { KEY_SIZES, KEYS, VALUE_SIZES, VALUES, BLOCK_PARTS };

/* ---- Reading. Damage is a permanent error that names the file and the offset. ---- */

struct sequence_reader {
    const char *path; /* borrowed */
    const struct writable *key_class, *value_class;
    struct buffer class_names; /* for messages */

    struct file_view view;
    struct decoder *decoder; /* NULL without compression */
    bool has_blocks;
    char mark[MARK_SIZE];
    uint64_t limit;
    uint64_t header_end, next; /* offsets; `next` is of the first byte not yet taken */
    uint64_t end;              /* a mark from here on ends the reading */

    uint64_t offset;   /* of the latest record, or of its block */
    faro_bytes stored; /* that record's value, before decoding */
    char key_room[FARO_NUMBER_SIZE], value_room[FARO_NUMBER_SIZE];
    struct buffer parts[BLOCK_PARTS], text[2];
    faro_bytes unread[BLOCK_PARTS];
    int64_t block_records, records_left;
};

/* Starts at the first record. The caller closes it, also after an error. `limit` is on the size of
 * a record. */
int sequence_open(struct sequence_reader *reader, const char *path, uint64_t limit,
                  struct error *error);
void sequence_close(struct sequence_reader *reader);

/* Keeps to the records whose preceding mark starts in the range. Those before any mark belong to
 * the range at offset 0. */
int sequence_keep_to(struct sequence_reader *reader, const struct input_range *range,
                     struct error *error);
/* To the start of a record, a mark or a block. */
int sequence_seek(struct sequence_reader *reader, uint64_t offset, struct error *error);

/* 1 with the next record's key, 0 at the end, or -1. Its value is decoded only if asked for. Both
 * are valid until the next record. */
int sequence_next_key(struct sequence_reader *reader, faro_bytes *key, struct error *error);
int sequence_value(struct sequence_reader *reader, faro_bytes *value, struct error *error);
/* Turns the latest record into what Java's toString gives. */
int sequence_make_text(struct sequence_reader *reader, faro_bytes *key, faro_bytes *value,
                       struct error *error);

/* Whether the file starts as a SequenceFile does. */
bool is_sequence_file(struct vfs_file *file);
/* Passes the file to `put` in pieces, as `hadoop fs -text` prints it: key, tab, value, LF. */
int sequence_print(const char *path,
                   int (*put)(void *context, faro_bytes text, struct error *error), void *context,
                   struct error *error);

/* ---- Writing ---- */

/* It borrows the class names, which may lack WRITABLE_PACKAGE. */
struct sequence_layout {
    const char *key_class, *value_class;
    const struct codec *codec; /* NULL for no compression */
    bool has_blocks;
    uint64_t sync_seed, block_size;
};

/* Reads and checks what the parameters say of a job's output. */
int sequence_layout_read(struct sequence_layout *layout, faro_type key_type, faro_type value_type,
                         const struct params *params, struct error *error);
/* The same, without the classes and the seed. */
int sequence_layout_read_compression(struct sequence_layout *layout, const struct params *params,
                                     struct error *error);

struct sequence_writer {
    struct sequence_layout layout;
    const struct writable *key_class, *value_class;
    struct part_file part;
    struct encoder *encoder;
    char mark[MARK_SIZE];
    uint64_t size, last_mark; /* `size` is the offset of the next record, or of its block */
    struct buffer parts[BLOCK_PARTS], packed;
    int64_t block_records;
};

/* After an error there is nothing to finish. */
int sequence_create(struct sequence_writer *writer, const char *path,
                    const struct sequence_layout *layout, struct error *error);
int sequence_append(struct sequence_writer *writer, faro_bytes key, faro_bytes value,
                    struct error *error);
/* Frees what it holds, also on an error, and leaves the file's size in `size`. */
int sequence_finish(struct sequence_writer *writer, struct error *error);

#endif
