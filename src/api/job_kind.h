/* A job that its parameters define, such as Streaming. It runs through the job API like any other;
 * these are the few things that it needs besides. */
#ifndef FARO_API_JOB_KIND_H
#define FARO_API_JOB_KIND_H

#include "base/params.h"
#include "history/counters.h"

struct code_files;

struct job_kind {
    const char *name;
    int (*define)(const struct params *params, faro_job *job, struct error *error);
    /* At planning: appends what every executor is to get, and lists the files of the code. */
    int (*attach)(const struct params *params, struct buffer *attachment, struct code_files *code,
                  struct error *error);
    /* After each attempt, failed or not, and before its counters are taken. */
    void (*end_attempt)(faro_task *task);

    /* For --explain. Whether the user gave a combiner, which then runs before faro_emit. */
    bool (*combines)(const struct params *params);
    /* Turns a record of map output into the user's, and returns how many it stands for. */
    int64_t (*unpack)(faro_task *task, faro_bytes *key, faro_bytes *value);

    /* On the master, once all tasks are done: refuses output in which they disagree, and adds
     * any notes for the summary, each ending in a NUL. */
    int (*check_totals)(const struct counters *totals, struct buffer *notes, struct error *error);
    /* As job_revision. */
    uint32_t (*revision)(const struct params *params);
};

/* Before the spawner starts. The kind is borrowed for good. */
void job_kind_register(const struct job_kind *kind);
/* NULL for an ordinary job. */
const struct job_kind *job_kind_find(const char *name);

#endif
