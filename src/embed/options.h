/* The options of faro run that a driver in an MPI program takes, and what follows from them. */
#ifndef FARO_EMBED_OPTIONS_H
#define FARO_EMBED_OPTIONS_H

#include "embed/embedding.h"

/* A NULL value is the default. */
int embedding_set_option(struct embedding *embedding, const char *name, const char *value,
                         struct error *error);
/* These give the value, or else its default, or else NULL or 0. */
const char *embedding_option(const struct embedding *embedding, const char *name);
uint64_t embedding_option_number(const struct embedding *embedding, const char *name);
/* Of those in which the ranks must agree. */
uint64_t embedding_hash_options(const struct embedding *embedding);

/* Plans the budget, and makes the run store, unless that is done. */
int embedding_make_room(struct embedding *embedding, struct error *error);

#endif
