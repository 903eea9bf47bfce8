/* What planning starts from. */
#ifndef FARO_PLAN_JOB_TO_PLAN_H
#define FARO_PLAN_JOB_TO_PLAN_H

#include "api/context.h"
#include "plan/sources.h"

/* The executor, as planning needs it. */
struct planning_host {
    struct task_status *status;
    const struct run_store *store;
    /* For a driver. The answer, if one is wanted, is valid until the next. */
    int (*ask)(struct planning_host *host, const struct buffer *question, struct wire *answer);
    struct counters counters; /* a driver's own, which the executor frees */
};

/* Brings partitions to this rank, for sampling their keys. */
struct partition_source {
    const struct run_store *store;
    /* Appends the partition's segments, which lie in that store. */
    int (*fetch)(struct partition_source *source, uint32_t step, uint32_t partition,
                 segment_list *segments, struct error *error);
    /* Optional. In place of an input's partitions: segments of records picked evenly from it. */
    const segment_list *(*sample)(struct partition_source *source, uint32_t input);
};

/* All borrowed. */
struct job_to_plan {
    const faro_job *job;
    faro_bytes library, attachment;
    bool added_debugging; /* information to the library, so only its code is to be compared */
    uint64_t program;
    const char *as_named; /* by the user */
    const struct code_files *code;
    struct earlier_plan *earlier; /* a chain's jobs add the files that they list */
    const char *const *arguments; /* the command's INPUTs */
    size_t argument_count;
    const char *output, *destination;
    const struct params *params;
    const struct params *asked; /* the command's, whatever a driver has made of them; or NULL */

    const struct dataset *const *datasets; /* that its maps read, one after another */
    size_t dataset_count;

    /* In a chain. */
    const char *driver;
    uint32_t step;
    faro_bytes notes;                /* the driver's, as in an input_plan */
    const struct dataset *broadcast; /* or NULL */
    struct partition_source *source; /* outside one, it has only its store */
    uint32_t ranks;        /* that each want an equal number of the step's partitions, or 0 */
    uint64_t held_records; /* of the input, in the memory of those ranks */
};

#endif
