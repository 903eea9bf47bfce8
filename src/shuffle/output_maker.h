/* Makes outputs in the process that has the run space, with no executor in between. */
#ifndef FARO_SHUFFLE_OUTPUT_MAKER_H
#define FARO_SHUFFLE_OUTPUT_MAKER_H

#include "shuffle/outputs.h"
#include "sort/runs/run_writer.h"

struct output_maker {
    struct run_host host; /* for whatever writes the runs */
    struct run_space *space;
    extent_list granted; /* since the last output */
    uint64_t activity;
    int rank;
};

/* It borrows the store and the space, and never moves. */
void output_maker_init(struct output_maker *maker, struct run_store *store, struct run_space *space,
                       int rank);
/* Serves what was written since the last output. It takes the indexes, also after an error. */
int output_maker_serve(struct output_maker *maker, struct outputs *outputs,
                       struct attempt_id attempt, uint32_t splits, index_list *indexes,
                       struct error *error);
/* Gives that room back instead. */
void output_maker_discard(struct output_maker *maker);

#endif
