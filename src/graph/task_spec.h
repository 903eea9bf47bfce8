/* One attempt as plain data: its orders, its result, and the page on which it shows its progress.
 * Strings and bytes are borrowed: after decoding, from the message. */
#ifndef FARO_GRAPH_TASK_SPEC_H
#define FARO_GRAPH_TASK_SPEC_H

#include "graph/span.h"
#include "history/hot_key.h"
#include "history/job_state.h"
#include "sort/merger.h"

/* What a job asks of the executors that work for it. */
struct job_conditions {
    int64_t task_timeout;  /* 0 for none */
    uint64_t family;       /* an executor serves only jobs that agree in this */
    const char *directory; /* the working directory, or "" for the rank's */
    faro_bytes runtime;    /* as in runtime.h, or empty; the family goes by it */
};

struct task_spec {
    struct attempt_id id;
    uint32_t epoch;
    struct job_conditions conditions;
    /* A map's split; a job_request to plan; the job's counters, to finish it. */
    faro_bytes input;
    uint32_t splits;         /* of a map's span. 0 counts as 1 */
    faro_bytes later_splits; /* those after the first, each by wire_put_bytes */
    faro_bytes partitions;   /* the partition_place of a map's own input, unless that is a split */
    faro_bytes broadcast;    /* those of the partitions that every map gets */
    uint32_t inputs;         /* how many maps feed a reducer */
    uint32_t fan_in;         /* 0 to go by the memory */
    const char *checkpoints; /* the directory for what it saves or restores, or "" */
    uint64_t saves_up_to;    /* a partition that is larger is not saved */
    struct checkpoint_place restore; /* where an earlier attempt saved this task's output */
    bool syncs;                      /* what it writes, before it reports */
    bool was_interrupted;            /* an earlier attempt may have done some of the span */
    bool crash;                      /* --inject */
};

void task_spec_encode(const struct task_spec *spec, struct buffer *to);
void task_spec_decode(struct task_spec *spec, struct wire *from);
/* Makes it the spec of the next split of its span. */
void task_spec_next_split(struct task_spec *spec);

/* What its rank has gathered for an attempt. Its holder frees it. */
struct task_input {
    segment_list own; /* a reducer's input, or a map's partition */
    segment_list broadcast;
};

static inline void task_input_free(struct task_input *input)
{
    ARRAY_FREE(&input->own);
    ARRAY_FREE(&input->broadcast);
}

/* Its holder frees the outcome's counters. */
struct task_result {
    bool failed, permanent, bad_path, source_changed;
    const char *cause;
    bool fails_job;       /* once the finisher's file is published; the product then says why */
    uint32_t damaged_map; /* or NO_MAP */
    uint32_t splits;      /* that a map's output covers, or that it had begun. 0 counts as 1 */
    faro_bytes digests;   /* 8 bytes for each, unless it was restored; the outcome has the span's */
    bool restored;        /* from a checkpoint, so the counters are those of the earlier attempt */
    const char *transcript; /* for --explain; otherwise NULL or "" */
    faro_bytes side_inputs;
    faro_bytes product; /* planning's job_plan, or finishing's notes, each ending in a NUL */
    struct hot_key hot_key;
    struct task_state outcome;
};

void task_result_encode(const struct task_result *result, struct buffer *to);
/* A message that cannot be decoded gives a failed result. */
void task_result_decode(struct task_result *result, struct wire *from);

void attempt_id_encode(struct attempt_id id, struct buffer *to);
struct attempt_id attempt_id_decode(struct wire *from);

/* Shared by an executor and its rank. A torn reading only blurs a progress figure. */
struct task_status {
    volatile uint64_t activity;
    span_word span; /* what follows is of its latest split */
    /* origin + position of total is done. In a map, `position` is the current record's offset. */
    volatile uint64_t origin, position, total;
    volatile uint32_t range;    /* 1 + the index of the range that map is reading, or 0 */
    volatile bool in_batch;     /* `position` is only where the batch starts */
    volatile bool counts_rows;  /* `position` is a row of the file, not a byte */
    volatile uint32_t slowdown; /* set by the rank, for --inject */
    volatile int64_t cpu;       /* what the attempt and its children used, once it has ended */
};

/* Says where in the input a failed map had come to. `splits` are its span's, each by
 * wire_put_bytes. */
void task_status_add_position(const struct task_status *status, faro_bytes splits,
                              struct error *cause);

#endif
