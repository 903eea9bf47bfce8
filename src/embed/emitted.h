/* The records that a program emits to its driver. The job that will read them is not known yet, so
 * they are kept as they come, as one partition for each rank. */
#ifndef FARO_EMBED_EMITTED_H
#define FARO_EMBED_EMITTED_H

#include "embed/embedding.h"

/* Makes faro_emit on the driver go to a new partition. */
void emitted_begin(struct embedding *embedding);
/* Collective. It makes a dataset of the ranks' partitions, and begins the next. */
faro_data *emitted_take(struct embedding *embedding, struct error *error);
void emitted_free(struct embedding *embedding);

#endif
