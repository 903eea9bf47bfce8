/* A Streaming reducer that adds to the output of earlier jobs, as api/output/continuing.h tells.
 *
 * A key's state is lines: those that the combiner leaves, or the fewest that the aggregate reducer
 * needs. Commands answer when they like, so they run on a *chunk* of whole keys, and each line that
 * they print belongs to the key that it starts with. Errors fail the task. */
#ifndef FARO_STREAMING_CONTINUING_H
#define FARO_STREAMING_CONTINUING_H

#include "streaming/stream.h"

/* A job_kind's .check_continuing. */
int continuing_check(const struct params *params, struct error *error);

int continuing_begin(struct stream *stream);
/* Takes the reducer's lines in order. A sort key starts with its group. */
int continuing_add(struct stream *stream, faro_bytes sort_key, size_t group_size, int64_t times);
int continuing_finish(struct stream *stream);
void continuing_free(struct stream *stream);

#endif
