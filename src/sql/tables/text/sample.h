/* The rows from which a table of text gets its types: stretches that are spread over its files, and
 * over their lengths. They depend on nothing but the files and the options. */
#ifndef FARO_SQL_TABLES_TEXT_SAMPLE_H
#define FARO_SQL_TABLES_TEXT_SAMPLE_H

#include "sql/tables/table.h"

struct stretch {
    struct input_range range;
    /* It stands for so many places. The reader of a file that cannot be cut may take all of those.
     */
    uint64_t places, places_in_file;
    uint64_t rows_at_place, most_at_place;
    volatile uint64_t *activity; /* or NULL */

    uint64_t rows, bytes; /* so far */
    double expansion;     /* for its reader to set, as window_expansion gives it */
};

/* Counts a row of so many bytes, and says whether another is wanted. */
bool stretch_take_row(struct stretch *stretch, size_t size);

/* Has each stretch read, in the order of the input, and sets the table's rows by what they had. */
int take_sample(struct table *table, struct duck *duck,
                int (*read)(struct stretch *stretch, void *context, struct error *error),
                void *context, struct error *error);

/* Refuses a file that is not text, given the range at its start. */
int check_top_is_text(const struct input_range *range, const struct params *params,
                      struct error *error);

#endif
