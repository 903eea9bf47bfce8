/* What a faro_columns is. The task owns its sets, in a list with the latest first. */
#ifndef FARO_API_COLUMNS_COLUMN_SET_H
#define FARO_API_COLUMNS_COLUMN_SET_H

#include "format/batch.h"
#include "format/csv/key_spelling.h"

struct column_set {
    faro_columns visible;
    faro_task *task;
    struct column_set *next;
    int input;
    struct buffer names, of_input; /* fields */
    faro_bytes types_of_input;     /* in the job's spec */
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

/* Tells the input's columns to a reader whose file does not list them. */
static inline int column_set_tell_reader(const struct column_set *set, struct reader *reader,
                                         struct error *error)
{
    return reader->adopt_columns ? reader->adopt_columns(reader, buffer_bytes(&set->of_input),
                                                         set->types_of_input, error)
                                 : 0;
}

#endif
