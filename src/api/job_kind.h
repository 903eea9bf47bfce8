/* How a front end, such as Streaming, defines a job from parameters. The job runs through the job
 * API like any other; these are the few things that it needs besides. */
#ifndef FARO_API_JOB_KIND_H
#define FARO_API_JOB_KIND_H

#include "base/params.h"
#include "format/batch.h"
#include "graph/code_files.h"
#include "history/counters.h"
#include "sort/largest_group.h"

/* A front end draws its input from these, so that a language's iterators can run on top. What they
 * give is valid until the next call. They give NULL at the end, and once the attempt has failed. */
struct batch_feed {
    struct reader *reader; /* for its schema and its columns */
    const struct batch *(*next)(struct batch_feed *feed);
};

struct group_feed {
    faro_values *(*next)(struct group_feed *feed, faro_bytes *key);
};

struct job_kind {
    const char *name;
    const char *mark; /* a parameter that tells its jobs from a user's job of the same name */
    /* Optional: a parameter that only locates the code which .attach lists. So a change in it is
     * judged as one of the code. */
    const char *code_parameter;
    int (*define)(const struct params *params, faro_job *job, struct error *error);
    /* Optional. At planning: appends what every executor is to get, and lists the files of the
     * code. */
    int (*attach)(const struct params *params, struct buffer *attachment, struct code_files *code,
                  struct error *error);
    /* In place of the job's .map, for each reader, after .map_setup. It may stop early. */
    enum batch_form (*input_form)(faro_task *task);
    int (*map)(faro_task *task, struct batch_feed *batches);
    /* Optional, in place of the job's .reduce: once for all the keys of a reducer. */
    int (*reduce)(faro_task *task, struct group_feed *groups);
    /* In place of those three, for one that finds its own way through its input: once for each
     * split, partition or reducer. The shuffle must be unsorted. */
    int (*run)(faro_task *task);

    /* ---- The rest is optional ---- */

    /* After each attempt, failed or not, and before its counters are taken. */
    void (*end_attempt)(faro_task *task);
    /* After a reducer's last group: appends the key's name, as struct hot_key has it, and gives the
     * advice, which lasts until the next call. NULL if it cannot. */
    const char *(*describe_hot_key)(faro_task *task, faro_bytes key, struct buffer *name);

    /* Whether the user gave a combiner, which then runs before faro_emit. */
    bool (*combines)(const struct params *params);
    /* --explain needs that and this, which turns a record of map output into the user's, and
     * returns how many it stands for. */
    int64_t (*unpack)(faro_task *task, faro_bytes *key, faro_bytes *value);
    /* A reducer's, where the user's keys and records are not the engine's. */
    const struct largest_group *(*largest_group)(faro_task *task);

    /* Once all tasks are done: refuses output in which they disagree, and adds
     * any notes for the summary, each ending in a NUL. */
    int (*check_totals)(const struct params *params, const struct counters *totals,
                        struct buffer *notes, struct error *error);
    /* Whether a job needs that, which takes a task. If this is NULL, all do. */
    bool (*has_totals_to_check)(const struct params *params);
    /* As job_revision. */
    uint32_t (*revision)(const struct params *params);

    /* For a job that is to add to the output of earlier ones: refuses it, if need be. */
    int (*check_continuing)(const struct params *params, struct error *error);
    /* Its reducers then use api/output/continuing.h, in place of getting groups that are combined.
     */
    bool continues_itself;
    /* For their messages: appends a key as the user knows it, if it can. */
    bool (*name_key)(faro_bytes key, struct buffer *name);

    /* For a job that wants large parts: the least input for each reducer, by default. */
    uint64_t least_per_reducer;

    /* None of the user's own code runs, so a server's executors can go on to the next job. */
    bool keeps_executors;

    /* For a job that has, of all the above, only .define. */
    const struct self_recording *self_recording;

    const struct job_kind *next;
};

/* Defines one, which adds itself before main, so the engine need not know the front ends
 * above it. */
#define JOB_KIND(...)                                                                              \
    static struct job_kind job_kind = {__VA_ARGS__};                                               \
    __attribute__((constructor)) static void add_job_kind(void)                                    \
    {                                                                                              \
        job_kind_add(&job_kind);                                                                   \
    }

void job_kind_add(struct job_kind *kind);
/* NULL for an ordinary job. */
const struct job_kind *job_kind_find(const char *name, const struct params *params);

#endif
