/* What a faro_columns is. The task owns its sets, in a list with the latest first. */
#ifndef FARO_API_COLUMN_SET_H
#define FARO_API_COLUMN_SET_H

#include "format/batch.h"
#include "format/csv/key_spelling.h"

struct column_set {
    faro_columns visible;
    faro_task *task;
    struct column_set *next;
    int input;
    struct buffer names, of_input; /* fields */
    bool needs_all;                /* so that another column in a file would be lost */

    uint64_t placed_for; /* a reader, as task->reader_changes counts them */
    size_t *places;      /* of the columns in its rows */
    int64_t missing;
    struct column_request request;
    struct column_values values;

    bool are_keys;
    struct key_spelling spelling;
    struct buffer respelled;
    struct buffer sought; /* a field, if the job compares the keys only with that */
};

#endif
