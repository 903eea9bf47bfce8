/* What the records in a sweep's output say of each case. It can follow files that grow. */
#ifndef FARO_SWEEP_RECORD_INDEX_H
#define FARO_SWEEP_RECORD_INDEX_H

#include "base/units.h"
#include "base/wire.h"
#include "graph/task_spec.h"
#include "sweep/records.h"

struct indexed_file {
    struct short_text name;
    uint64_t read_to;
};

struct indexed_record {
    uint64_t key;
    bool succeeded;
    uint32_t epoch;
    struct short_text file;
    uint64_t offset;                 /* of the record, in that */
    size_t outcome_at, outcome_size; /* among the index's */
};

/* A zeroed one has read nothing. Its holder frees it. */
struct record_index {
    ARRAY(struct indexed_file) files;  /* by name */
    ARRAY(struct indexed_record) rows; /* by key, and then the one that counts first */
    struct buffer outcomes;
};

/* The name of the file that an executor begins in that attempt. */
struct short_text record_file_name(uint32_t epoch, struct attempt_id attempt);

/* Reads what is new in the files of the epochs from `first_epoch` on. */
int record_index_read_on(struct record_index *recorded, const char *output, uint32_t first_epoch,
                         struct error *error);
void record_index_free(struct record_index *recorded);

/* The first success of the case, or else its latest failure, or NULL. */
const struct indexed_record *record_index_find(const struct record_index *recorded, uint64_t key);
/* It points into the index. */
struct outcome record_index_outcome(const struct record_index *recorded,
                                    const struct indexed_record *row);
/* Whether the case has succeeded, or has had its turn in that run. */
bool record_index_has_settled(const struct record_index *recorded, uint64_t key, uint64_t run);

/* How far each file has been read, so that another index can read on from there. */
void record_index_encode_marks(const struct record_index *recorded, struct buffer *to);
int record_index_decode_marks(struct record_index *recorded, faro_bytes encoded,
                              struct error *error);

#endif
