/* The one way in which data reaches a task: a reader gives it in batches.
 *
 * Every reader can give a batch as records. Some kinds of data can also come as one block of bytes,
 * which spares cutting it up, and the rows of tables and arrays can be read as typed columns. A
 * reader need not have a file behind it. All that it gives is its own until its next batch. */
#ifndef FARO_FORMAT_BATCH_H
#define FARO_FORMAT_BATCH_H

#include "base/numbers/number.h"
#include "format/schema.h"

enum batch_form {
    BATCH_OF_RECORDS,
    BATCH_AS_BLOCK, /* if the data comes_in_blocks */
    BATCH_AS_SLAB   /* of DATA_ARRAYS */
};

struct input_record {
    uint64_t position; /* an offset or a row number; it may be rough if there is a key */
    faro_bytes key;    /* not set if the schema is_keyed_by_position */
    faro_bytes value;
};

/* Few enough to stay in the first cache, along with their bytes. */
#define MOST_BATCH_RECORDS 64

/* The reader fills in the count, and the part for its form. */
struct batch {
    size_t count; /* of records or rows; at least 1 */

    uint64_t position; /* of a block or a slab */
    faro_bytes block;  /* whole records as they lie in the file, with their line ends */
    faro_slab slab;

    struct input_record records[MOST_BATCH_RECORDS];
};

/* ---- Columns ---- */

enum column_type {
    COLUMN_DOUBLES, /* NaN where a value is missing */
    COLUMN_LONGS,
    COLUMN_EXACT,   /* faro_exacts; an array gives NULL if its doubles are exact */
    COLUMN_TEXTS,   /* faro_bytes, of an array */
    COLUMN_FIELDS,  /* the bytes of fields, of a table */
    COLUMN_LENGTHS, /* int64_ts: how many values each row of an array has */
    COLUMN_PRESENCE /* no items, and a count of 1 if the `object` is there */
};

struct column_request {
    enum column_type type;
    const int64_t *stand_in; /* for a missing long; an array refuses those if it is NULL */

    const size_t *places; /* of a table's columns among its names */
    size_t count;
    void *into;           /* for a table's numbers, which are few, in place of `items` */
    const char *member;   /* of an array's elements, or NULL for all */
    bool takes_sequences; /* the caller does not rely on an array's rows being of one length */
    /* In place of the batch: all of another array in its file, or an attribute of that object. */
    const char *object, *attribute;
};

/* The values of some columns, row after row. It starts zeroed and serves for batch after batch. Its
 * holder frees the room. */
struct column_values {
    const void *items; /* in the room, or the reader's own */
    size_t count;
    uint32_t rounded; /* the reader adds the integers that changed on becoming doubles */
    struct buffer room;
};

/* ---- Readers ---- */

/* A number for the job's counters, such as that of the rows that were skipped. */
struct reader_tally {
    const char *group, *name;
    uint64_t count;
};

/* No text in UTF-8 has these bytes, and none in another encoding is likely to be just these. */
#define FIELD_OF_EMPTY_TEXT                                                                        \
    "\xff\x01\xfe\x02\xfd\x03"                                                                     \
    "E"
#define FIELD_OF_ABSENT_MEMBER                                                                     \
    "\xff\x01\xfe\x02\xfd\x03"                                                                     \
    "A"

struct input_range;

/* A title starts a record. A blank line counts as a comment. */
enum line_role { LINE_DATA, LINE_TITLE, LINE_COMMENT };

/* The start of each format's own struct. */
struct reader {
    struct schema schema;
    enum batch_form form; /* for the caller to change, before the first batch */
    bool makes_row_text;  /* likewise; otherwise a table that is not text may leave values empty */
    /* For the caller to change at any time: fields tell what they otherwise leave empty, by the
     * marks below. */
    bool marks_empty_fields;
    const char *name;   /* of a table, for messages */
    uint64_t first_row; /* where positions are rows of any size, numbered from 1; otherwise 0 */
    uint64_t row_size;  /* where positions are rows but ranges count bytes; otherwise 0 */
    /* Where it gives lines, of which the file's records have several: how many, or else what
     * tells each line's role. Otherwise 0 and NULL. */
    uint64_t lines_in_record;
    enum line_role (*role_of_line)(faro_bytes line);

    /* 1 with a batch, 0 at the end, or -1. */
    int (*next)(struct reader *reader, struct batch *batch, struct error *error);
    void (*close)(struct reader *reader);
    /* May be NULL. At its end, goes on to another range of its file, and gives what a new reader
     * would, but spares some of that one's work. 1, or 0 if it takes a new one, or -1. */
    int (*move_to)(struct reader *reader, const struct input_range *range, struct error *error);

    /* For tables and arrays: reads from the latest batch. 1, or -1, or 0 if the batch is bad and is
     * to be skipped. So that this costs no good row, a table's batch is a single row. */
    int (*read_columns)(struct reader *reader, const struct column_request *request,
                        struct column_values *values, struct error *error);
    /* For tables, at the first batch: refuses one that has other than so many columns. */
    int (*expect_columns)(struct reader *reader, size_t count, struct error *error);
    /* For tables whose files do not list their columns; otherwise NULL. Adds to the schema those of
     * the input's that it lacks. */
    int (*adopt_columns)(struct reader *reader, faro_bytes names, faro_bytes types,
                         struct error *error);

    /* These may be NULL. The first gives decoded bytes so far for each byte of the file. The second
     * gives a tally and moves the cursor on from 0, or returns false. */
    double (*expansion)(const struct reader *reader);
    bool (*next_tally)(const struct reader *reader, size_t *cursor, struct reader_tally *tally);
};

/* Allocates a format's own struct, zeroed but for its start. */
void *reader_new(size_t size, struct reader start, struct error *error);

static inline void reader_close(struct reader *reader)
{
    if (reader)
        reader->close(reader);
}

static inline faro_bytes record_key(const struct schema *schema, const struct input_record *record,
                                    char room[COPY_SLACK])
{
    return schema->is_keyed_by_position ? long_encode(room, (int64_t)record->position)
                                        : record->key;
}

/* For a reader's `next` to return. */
static inline int batch_of_block(struct batch *batch, uint64_t position, faro_bytes block,
                                 size_t count)
{
    batch->position = position;
    batch->block = block;
    batch->count = count;
    return count > 0;
}

#endif
