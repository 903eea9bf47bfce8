#include "attempt/slot_memory.h"

#include "base/bytes.h"
#include "base/units.h"

#include <inttypes.h>

/* The rank's own process: MPI, the spawner, and the exchange's buffers. */
#define RANK_RESERVE (22 * MIB)
/* An executor's process, and its buffers for reading and writing. */
#define SLOT_OVERHEAD (4 * MIB)
#define MIN_SLOT_MEMORY (2 * MIB)
#define MAX_SLOT_MEMORY (384 * MIB)
#define MIN_ARENA (4 * MIB)
#define MIN_SORTING MIB
/* A decoder that needs no more is among the buffers of the slot's overhead. */
#define USUAL_DECODER MIB

uint64_t budget_minimum(uint64_t slots)
{
    return RANK_RESERVE + MIN_ARENA + MAX(slots, 1) * (SLOT_OVERHEAD + MIN_SLOT_MEMORY);
}

int budget_check_option(uint64_t memory, uint64_t slots, struct error *error)
{
    if (!memory || memory >= budget_minimum(slots))
        return 0;
    return error_set(error, "--memory must be at least %" PRIu64 "M%s",
                     divide_up(budget_minimum(slots), MIB),
                     slots > 1 ? " for that many --slots" : "");
}

/* Each slot's minimum comes first. Of the rest, up to half goes to the slots. */
uint64_t slot_share(uint64_t budget, uint32_t slots)
{
    return MIN(MIN_SLOT_MEMORY + (budget - budget_minimum(slots)) / 2 / slots, MAX_SLOT_MEMORY);
}

uint64_t arena_share(uint64_t budget, uint32_t slots)
{
    return budget - RANK_RESERVE - slots * (SLOT_OVERHEAD + slot_share(budget, slots));
}

struct slot_division slot_memory_divide(const struct slot_memory *memory)
{
    uint64_t share = slot_share(memory->budget, memory->slots);
    uint64_t codecs = MIN(memory->for_map_output + memory->for_output, share / 2);
    uint64_t job = (share - codecs) * memory->job_percent / 100;
    return (struct slot_division){codecs, job, share - codecs - job};
}

static uint64_t spare_sorting(struct slot_division division)
{
    return division.sorting - MIN(division.sorting, MIN_SORTING);
}

static uint64_t most_for_codecs(const struct slot_memory *memory)
{
    struct slot_division division = slot_memory_divide(memory);
    return division.codecs + (memory->can_spare_sorting ? spare_sorting(division) : 0) +
           budget_overdraft(memory->budget) / memory->slots;
}

static uint64_t taken_by_codecs(const struct slot_memory *memory)
{
    return memory->for_map_output + memory->allowed[FOR_DECODING] + memory->allowed[FOR_ENCODING];
}

static int refuse(const struct slot_memory *memory, struct codec_need need, uint64_t others,
                  struct error *error)
{
    struct slot_memory enough = *memory;
    while (most_for_codecs(&enough) < others + need.at_most)
        enough.budget = roundup(enough.budget + enough.budget / 64, 4 * MIB);
    bool has_one = memory->slots == 1;
    return error_permanent(error,
                           "%s takes %s%s, which is more than a budget of %s has to "
                           "spare. Say --memory %" PRIu64 "M --slots %u%s",
                           need.use == FOR_DECODING ? "decoding it" : "compressing it",
                           format_size(need.at_most).text, has_one ? "" : " in each slot",
                           format_size(memory->budget).text, enough.budget / MIB, memory->slots,
                           has_one ? "" : ", or use fewer slots");
}

int slot_memory_allow(struct slot_memory *memory, struct codec_need need, struct error *error)
{
    uint64_t *allowed = &memory->allowed[need.use];
    if (need.now <= *allowed || (need.use == FOR_DECODING && need.now <= USUAL_DECODER))
        return 0;
    uint64_t others = taken_by_codecs(memory) - *allowed, most = most_for_codecs(memory);
    need.at_most = MAX(need.at_most, need.now);
    if (others + need.now > most)
        return refuse(memory, need, others, error);
    /* A need that grows is met in few steps, since each costs the collector a run. */
    *allowed = MIN(MAX(need.now, MIN(2 * need.now, need.at_most)), most - others);
    return 0;
}

uint64_t slot_memory_for_sorting(const struct slot_memory *memory)
{
    struct slot_division division = slot_memory_divide(memory);
    uint64_t taken = taken_by_codecs(memory);
    return division.sorting - MIN(taken - MIN(taken, division.codecs), spare_sorting(division));
}
