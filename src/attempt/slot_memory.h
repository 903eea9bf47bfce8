/* A slot's share of the rank's memory, and how it is divided among sorting, the job and the codecs.
 *
 * The codecs of output are known beforehand and get their part first. A decoder's need shows only
 * as it reads, and a map's collector then shrinks to make room. Where that is not enough, the
 * codecs of all slots together may exceed the budget by a quarter. Beyond that the attempt is
 * refused. */
#ifndef FARO_ATTEMPT_SLOT_MEMORY_H
#define FARO_ATTEMPT_SLOT_MEMORY_H

#include "codec/allowance.h"

/* The least --memory for this many slots. */
uint64_t budget_minimum(uint64_t slots);
/* Refuses a --memory below that. Either is 0 if it was not given. */
int budget_check_option(uint64_t memory, uint64_t slots, struct error *error);
/* How a budget of at least that is divided: for each slot beside its overhead, and for runs. */
uint64_t slot_share(uint64_t budget, uint32_t slots);
uint64_t arena_share(uint64_t budget, uint32_t slots);

static inline uint64_t budget_overdraft(uint64_t budget)
{
    return budget / 4;
}

struct slot_memory {
    uint64_t budget; /* the rank's */
    uint32_t slots;

    /* Of the job. */
    uint64_t for_map_output, for_output;
    uint32_t job_percent;

    /* Of the attempt. */
    uint64_t allowed[CODEC_USES];
    bool can_spare_sorting;
};

struct slot_division {
    uint64_t codecs, job, sorting;
};

/* Before any decoder has asked. */
struct slot_division slot_memory_divide(const struct slot_memory *memory);
/* Allows the need or refuses it. */
int slot_memory_allow(struct slot_memory *memory, struct codec_need need, struct error *error);
/* What sorting may keep beside all that has been allowed. */
uint64_t slot_memory_for_sorting(const struct slot_memory *memory);

#endif
