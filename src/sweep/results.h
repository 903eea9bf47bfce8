/* Getting back what the cases of a sweep gave. */
#ifndef FARO_SWEEP_RESULTS_H
#define FARO_SWEEP_RESULTS_H

#include "base/units.h"
#include "sweep/records.h"

#include <stdio.h>

struct case_result {
    uint32_t number;
    struct short_text file; /* of records; empty if the case has none */
    uint64_t offset;
};

/* Starts zeroed but for `output`. Its holder frees it, also after an error. */
struct results {
    const char *output;
    bool is_from_table;
    ARRAY(struct case_result) cases; /* by number */
    struct file_view view;
    struct short_text viewed;
};

/* Goes by the table or, while the sweep has written none, by the records so far. */
int results_read(struct results *results, struct error *error);
void results_free(struct results *results);

/* Copies out the case's stdout, its stderr, or its file of that name. */
int results_print(struct results *results, const struct case_result *which, enum entry_kind kind,
                  const char *name, FILE *to, struct error *error);
/* Makes DIRECTORY/NUMBER, which must not exist, with stdout, stderr and files/ in it. */
int results_extract(struct results *results, const struct case_result *which, const char *directory,
                    struct error *error);

#endif
