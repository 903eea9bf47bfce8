/* The outline of a step that is a stage of a SQL query: its label, what each group of its maps
 * reads and does, and what its reducers do. The driver makes it, the log keeps it, and
 * docs/formats.md has its fields. A NULL outline is that of any other step. */
#ifndef FARO_HISTORY_OUTLINE_H
#define FARO_HISTORY_OUTLINE_H

#include "history/job_state.h"

/* From a step's parameters. The caller owns it. */
json_t *outline_make(const char *label, const char *text);
/* Takes a "job" or a "step" event, and the outline. */
json_t *event_with_outline(json_t *event, json_t *outline);
json_t *outline_field(const json_t *event);

/* Appends "stage 3 (LABEL)" or "the last stage (LABEL)". */
void append_stage_name(struct buffer *to, uint32_t step, const char *label);

/* ---- Groups ---- */

/* Consecutive tasks of a step that do the same work. Without an outline, all maps do. */
struct task_group {
    enum task_kind kind;
    uint32_t first, past;
    json_t *outline; /* its own part, borrowed; or NULL */
    size_t next;     /* 1 + its place among the step's groups, whose last is the reducers */
};

/* Starting from a zeroed group, this gives each in turn. Some may have no task. */
bool outline_next_group(const json_t *outline, const uint32_t task_counts[STAGE_KINDS],
                        struct task_group *group);
struct task_group outline_group_of(const json_t *outline, const uint32_t task_counts[STAGE_KINDS],
                                   enum task_kind kind, uint32_t task);

/* ---- Rows ---- */

/* Of finished tasks. A span's first map has those of all. */
struct row_counts {
    int64_t tasks, rows_in, rows_out, bytes_read, bytes_out;
};

struct row_counts row_counts_of(enum task_kind kind, uint32_t splits,
                                const struct counters *counters, uint64_t part_size);

typedef struct row_counts count_rows(const void *context, enum task_kind kind, uint32_t task);

/* Both give a copy that has the sums for each group, and for the whole. The caller owns it. */
json_t *outline_with_counts(const json_t *outline, const uint32_t task_counts[STAGE_KINDS],
                            count_rows *count, const void *context);
json_t *outline_of_state(const struct job_state *state);

#endif
