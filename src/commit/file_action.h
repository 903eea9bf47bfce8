/* All that a master does to files. The master only describes an action; a thread carries the job's
 * actions out in order, and each goes back to the master with its result. So a slow file system
 * holds up no rank, and the log on disk is always a prefix of the one that the master meant. */
#ifndef FARO_COMMIT_FILE_ACTION_H
#define FARO_COMMIT_FILE_ACTION_H

#include "commit/commit.h"
#include "commit/destination.h"
#include "graph/job_spec.h"
#include "history/event_log.h"

#include <sys/queue.h>

enum file_action_type {
    /* `replays`, and `starts_afresh` if even a finished job may make way. Gives `found`, any `log`,
     * and the `surroundings`. Only with `replays` is a damaged log an error. */
    FILE_INSPECT,
    /* `found`, `is_exclusive`, `umask`: makes the output directory, and claims the epoch. */
    FILE_CLAIM,
    /* Shuts earlier masters out, and gives `found` and the `log`, which none of them can add to. It
     * makes the directory of checkpoints at `path`, if any, and with `clears` anew. With
     * `starts_afresh` it removes what they made. */
    FILE_FENCE,
    /* `durability`: only writes the lines. The first one begins the epoch's file. */
    FILE_APPEND,
    /* Before a step: makes the directory at `path`, if any, and fills in `parts` and `holders`. */
    FILE_PREPARE,
    /* `attempt`, `path`: publishes its files under that name. Without `has_part`, an attempt that
     * staged no set leaves the name vacant. */
    FILE_PUBLISH,
    FILE_DISCARD, /* `attempt` */
    FILE_REMOVE,  /* the directory of saves at `path` */
    /* Gives `is_fenced_off`, after which only FILE_CLOSE writes lines. With `replays`, also the
     * `log`, unless the output is surely ours, and whether it `is_at_destination`. */
    FILE_CHECK,
    /* `syncs`: makes all durable, and publishes _SUCCESS unless `found` says that it is there. With
     * `clears` it then removes the pieces of a single file. */
    FILE_COMMIT,
    /* `syncs`, for the lines if there are any. With `clears` it removes the staging directory or,
     * if it has neither begun the log nor shut anyone out, all that the claim made. */
    FILE_CLOSE,
    FILE_DELIVER, /* `delivery` */
};

/* What decides whether a new job may take the place of an earlier one. */
struct surroundings {
    enum destination_state destination;
    /* Of a finished work directory: its result has moved. If that was the directory itself, and by
     * this launch, `found` and the log are the destination's. */
    bool is_delivered, is_at_destination;
    bool replacement_is_pending; /* for a job without a destination that may carry on */
    bool is_keyed_table;         /* what is in the way */
    struct buffer objection;     /* to removing the destination or, without one, the output */
};

enum file_outcome {
    FILE_DONE,
    FILE_FAILED,
    FILE_OUTPUT_EXISTS, /* of an exclusive claim */
    FILE_EPOCH_TAKEN    /* another master was quicker */
};

enum log_durability {
    LOG_WRITTEN,
    LOG_SHOWN, /* other hosts can read it; NFS and the store hold lines back until then */
    LOG_SYNCED
};

struct logged_part {
    uint32_t task;
    struct part_name name;
    uint64_t size;
    bool is_missing;
};

/* It is its master's, who leaves it alone until it comes back. It owns its buffers and lists. */
struct file_action {
    enum file_action_type type;
    uint64_t job;
    const char *output, *output_as_typed; /* borrowed */
    uint32_t epoch;
    struct buffer lines; /* for the log: after a part is published, and before _SUCCESS is */
    enum log_durability durability;
    struct buffer path;
    struct attempt_id attempt;
    bool replays, is_exclusive, clears, starts_afresh, has_part, syncs;
    struct result_delivery delivery; /* its destination is NULL for a job that has none */
    uint32_t umask;
    ARRAY(struct logged_part) parts;
    struct buffer splits; /* each as wire bytes, to be located in the store */
    int ranks;

    enum file_outcome outcome;
    struct buffer cause; /* unless it is done */
    enum output_state found;
    struct replayed_log log;
    struct surroundings surroundings;
    bool is_fenced_off;
    int *holders; /* HOLDERS_PER_SPLIT for each split, or NULL if none was located */

    /* The master's own. */
    int64_t issued_at;
    STAILQ_ENTRY(file_action) link;
};

/* The first frees only what it owns. */
void file_action_clear(struct file_action *action);
void file_action_destroy(struct file_action *action);

/* What the thread remembers between a job's actions. It starts zeroed, and its holder closes it. */
struct job_files {
    struct vfs_file *log; /* this epoch's part of it */
    bool has_claimed, has_begun, made_log_directory;
    bool has_fenced; /* earlier masters; then its epoch must stay, to tell them why */
    bool is_fenced_off;
    struct buffer first_made; /* the outermost directory made for the output, if any */
    struct error log_failure; /* nothing may follow a line that is perhaps torn */
};

void file_action_run(struct file_action *action, struct job_files *files);
void job_files_close(struct job_files *files);

#endif
