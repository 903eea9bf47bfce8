/* What one rank measured in one run. It is plain data, which the ranks gather. */
#ifndef FARO_BENCH_SAMPLE_H
#define FARO_BENCH_SAMPLE_H

#include "bench/workload.h"
#include "net/world.h"

/* A run's time is that of LIST and MOVE on its slowest rank. */
enum bench_phase { PHASE_WRITE, PHASE_LIST, PHASE_MOVE, PHASE_WAIT, PHASE_VERIFY, PHASES };
enum distance { WITHIN_NODE, WITHIN_RACK, ACROSS_RACKS, DISTANCES };

struct sample {
    int64_t micros[PHASES];
    struct traffic sent[DISTANCES];
    struct tally written, read;
    uint64_t kept_bytes; /* of its runs, those for its own reducers */
    bool damaged;        /* a segment failed its check */
};

#endif
