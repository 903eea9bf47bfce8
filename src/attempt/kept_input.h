/* Reading what a step of a chain left in the ranks' memory. A process reads one part at a time,
 * between kept_input_begin and kept_input_end. */
#ifndef FARO_ATTEMPT_KEPT_INPUT_H
#define FARO_ATTEMPT_KEPT_INPUT_H

#include "api/context.h"

struct part_source {
    /* Appends the part's segments, which lie in this rank's run store. */
    int (*fetch)(struct part_source *source, uint32_t step, uint32_t part, segment_list *segments,
                 struct error *error);
};

/* What a record counts for in a part's size, which must not depend on how it is stored. */
static inline uint64_t kept_size(faro_bytes key, faro_bytes value)
{
    return 2 + key.size + value.size;
}

/* Fills a zeroed plan, which the caller frees, with one split for each part. */
int plan_kept_input(uint32_t step, uint64_t digest, const uint64_t *sizes, size_t parts,
                    struct input_plan *plan, struct error *error);

/* Reads such a plan's ranges, with the types of the current task's spec. It has no `plan`. */
extern const struct input_format kept_input_format;

/* The source and the store are borrowed. To sample keys, give the number of parts; the format then
 * reads only a few of them, since each must come to this rank. */
void kept_input_begin(struct part_source *source, const struct run_store *store,
                      size_t sampled_parts);
void kept_input_end(void);

int kept_input_open(uint32_t step, uint32_t part, struct error *error);
/* 1 with a record, which is valid until the next, 0 at the end, or -1. */
int kept_input_next(struct record *record, struct error *error);

#endif
