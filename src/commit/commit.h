/* A job's output directory. Attempts write into their epoch's staging directory, and only the
 * master moves files from there into the output. After a newer master's fence, the older one can
 * publish nothing.
 *
 * An attempt stages either one part file or a set: any number of files and directories, each with
 * its own name in the output. A published set's list is kept under the name of the task's part. */
#ifndef FARO_COMMIT_COMMIT_H
#define FARO_COMMIT_COMMIT_H

#include "base/buffer.h"
#include "base/task_id.h"
#include "commit/fence.h"

enum output_state {
    OUTPUT_ABSENT,
    OUTPUT_EMPTY,
    OUTPUT_UNFINISHED,
    OUTPUT_FINISHED,
    OUTPUT_FOREIGN /* a file, or a directory with something in it and no job log */
};

bool output_is_in_store(const char *output);
int output_inspect(const char *output, enum output_state *state, struct error *error);

/* If a job's directory holds something that no job wrote, appends that "it holds" it. */
int output_find_stray(const char *output, struct buffer *reason, struct error *error);
/* Removes all that the epochs before this one made, so that another job can begin. */
int output_clear(const char *output, uint32_t epoch, struct error *error);

/* With `exclusive`, the directory must not exist yet. */
int output_create(const char *output, bool exclusive, struct error *error);
/* Drops what this host has cached of the names in an output that other masters have changed. */
void output_refresh(const char *output);

/* Both replace all that earlier attempts of the task published, and publish the attempt's set if it
 * staged one. Without a set, the first publishes its part and the second that there is none. */
int output_publish_part(const char *output, uint32_t epoch, struct attempt_id attempt,
                        const char *name, struct error *error);
int output_retract_part(const char *output, uint32_t epoch, struct attempt_id attempt,
                        const char *name, struct error *error);
/* `size` is that of the part, or of the whole set. */
bool output_has_part(const char *output, const char *name, uint64_t size);
int output_publish_success(const char *output, uint32_t epoch, struct error *error);

/* These wait for the disk, so any thread may call them. The first makes the epoch's log and the
 * names of all that is published durable, and those of the directories from `outermost` down to the
 * output. The others do so for the logs of the epochs before it, and for _SUCCESS. */
int output_sync(const char *output, uint32_t epoch, const char *outermost, struct error *error);
int output_sync_earlier_logs(const char *output, uint32_t epoch, struct error *error);
int output_sync_success(const char *output, struct error *error);

/* These only tidy up, so they do not fail. */
void output_discard_part(const char *output, uint32_t epoch, struct attempt_id attempt);
void output_discard_pieces(const char *output);

/* Appends to a path. */
void staged_part_path(struct buffer *path, const char *output, uint32_t epoch,
                      struct attempt_id attempt);

#define MAX_OUTPUT_NAME 1024

/* Whether a relative path stays inside the output, and is none of Faro's own. */
bool is_output_name(faro_bytes name);

/* The attempt sets the first three fields and zeroes the rest, and frees the list. */
struct staged_set {
    const char *output;
    uint32_t epoch;
    struct attempt_id attempt;
    size_t count;
    struct buffer list;
};

/* Replaces `path` with where to make the file, or directory of files, to be published as `name`. */
int staged_set_add(struct staged_set *set, const char *name, struct buffer *path,
                   struct error *error);
/* Moves in what already lies in the staging directory. */
int staged_set_adopt(struct staged_set *set, const char *name, const char *path,
                     struct error *error);
/* For a set that is not empty, once all its files are whole. */
int staged_set_finish(const struct staged_set *set, struct error *error);

/* Makes all that an attempt has staged durable. The master publishes nothing before that. */
int staged_files_sync(const char *output, uint32_t epoch, struct attempt_id attempt,
                      struct error *error);

#endif
