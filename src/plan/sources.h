/* A job's sources: the files of its code and of its input. Planning describes them and the log
 * keeps that, so a later master can name what has changed, and can plan as the first one did.
 * docs/formats.md has the "sources" event. */
#ifndef FARO_PLAN_SOURCES_H
#define FARO_PLAN_SOURCES_H

#include "format/files/planned.h"
#include "graph/code_files.h"
#include "history/job_state.h"

/* What the log tells planning. A zeroed one is of a new job, and its holder frees it. */
struct earlier_plan {
    /* The job keeps these hashes for life, since its checkpoints and digests carry them. Whether
     * its code is still the same is for sources_compare to say. 0 if they are not known. */
    uint64_t library, code;
    int64_t first_launch; /* microseconds since 1970 */
    const char *moment;   /* borrowed; as PARAM_MOMENT tells, or empty */
    enum sizing sizing;
    faro_bytes side_inputs;     /* their paths, borrowed */
    faro_bytes code_keys;       /* of the files that held anything when the job began, borrowed */
    struct planned_files files; /* from another launch, only the manifests of keyed tables */
};

/* ---- For planning ---- */

int earlier_plan_decode(struct earlier_plan *earlier, faro_bytes encoded, struct error *error);

struct job_sources {
    const char *job;  /* as the user named it */
    uint64_t library; /* the hash of the compiled job */
    uint32_t revision;
    const struct code_files *code;
    const struct input_plan *input;
    const struct earlier_plan *earlier; /* its files need no describing again */
};

/* Appends the JSON, a NUL, and the side inputs as they are now. */
void sources_describe(const struct job_sources *sources, struct buffer *to);

/* Tasks check these files too, besides the input of their own split. */
int watched_files_encode(const struct job_sources *sources, struct buffer *to, struct error *error);
int watched_files_check(faro_bytes encoded, enum task_kind kind, struct error *error);

/* ---- For the master ---- */

enum succession {
    SAME_LAUNCH, /* a new master, or a driver that starts again */
    RESUMED,
    RESUMED_BY_FORCE
};

void earlier_plan_encode(const struct job_state *logged, enum succession succession,
                         int64_t launch_time, struct buffer *to);

enum source_change { SOURCES_SAME, CODE_CHANGED, INPUT_CHANGED };

/* Appends to `what` the first change, as in "map.py has changed". Input comes before code. */
enum source_change sources_compare(const struct job_state *logged, faro_bytes described,
                                   enum succession succession, struct buffer *what);
/* Whether the log's job began under another revision, so that its work must then be done again. -1
 * if memory ran out. */
int sources_are_revised(const struct job_state *logged, faro_bytes described);
/* The event for what the log does not have yet. False if there is nothing to add. */
bool sources_event(const struct job_state *logged, faro_bytes described, bool replaces_code,
                   json_t **event);

#endif
