/* For a front end that has values of its own, and so reads and writes rows as cells. A row as
 * fields could not be sparse, nor hold a NUL. */
#ifndef FARO_KV_RECORDS_H
#define FARO_KV_RECORDS_H

#include "format/batch.h"
#include "keyed/cells.h"

/* Of the latest row of a reader of the "kv" format. They stay the reader's. */
const struct kv_cells *kv_input_cells(const struct reader *reader);

/* With PARAM_KV_WRITES_DESCRIBED, a record has a stored key, and its value is what this appends and
 * then a stored row. `news` has the key's columns, and those that are new to the part or need a
 * wider type; or it is NULL. The part numbers columns in the order in which they come. */
void kv_output_describe(const struct kv_schema *news, struct buffer *value);

#endif
