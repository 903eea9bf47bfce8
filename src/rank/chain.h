/* The master's side of a chain of jobs. It runs the steps that the driver asks for, each under a
 * master of its own, and knows which rank holds each part of their output.
 *
 * Output that is wanted and not held, after a loss or on --resume, is restored if it was saved, and
 * otherwise made again from its input. A step that the log knows is answered from the log. */
#ifndef FARO_RANK_CHAIN_H
#define FARO_RANK_CHAIN_H

#include "rank/master.h"

/* It belongs to its root: the master of the job that writes the output. */
struct chain;

/* Makes the root's chain at the first question. */
void chain_on_question(struct master *root, struct wire question);
/* NULL is fine for these. */
void chain_destroy(struct chain *chain);
void chain_close(struct chain *chain, bool succeeded);
void chain_on_rank_lost(struct chain *chain, int peer);
/* The driver starts from its beginning. What is held stays. */
void chain_rewind(struct chain *chain);
uint32_t chain_length(const struct chain *chain);

/* Starts what the driver or the root waits for. True if the root's input is held. */
bool chain_carry_on(struct chain *chain);

/* For the masters of the steps and the root. */
const int *chain_holders(const struct chain *chain, uint32_t step);
void chain_complete_task(const struct chain *chain, const struct master *master,
                         struct task_spec *spec);
void chain_note_part(struct chain *chain, uint32_t part, int rank);

#endif
