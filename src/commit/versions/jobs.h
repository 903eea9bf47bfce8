/* Jobs that add a version to a directory. Each works in a directory of its own within that one, and
 * the manifest remembers the job until it has ended, so that it adds its version only once. */
#ifndef FARO_COMMIT_VERSIONS_JOBS_H
#define FARO_COMMIT_VERSIONS_JOBS_H

#include "base/units.h"
#include "commit/versions/versions.h"

/* Where the job of a command works, which the number stands for. The caller frees it. */
char *work_directory_within(const char *directory, uint64_t command, struct error *error);
/* That of the job which began last, or NULL if there is none. The caller frees it. */
char *latest_work_within(const char *directory);
/* Those of other jobs that have long been finished or idle. */
void remove_old_work(const char *directory, const char *own_work);

struct versioning_job {
    const char *work; /* borrowed */
    uint32_t epoch;
    struct short_text id; /* the same under each of its masters */
};

int versioning_job_init(struct versioning_job *job, const char *work, uint32_t epoch,
                        struct error *error);
/* The version that it has added, or 0. */
uint64_t manifest_version_of_job(const json_t *manifest, const struct versioning_job *job);
/* The same from outside, for the job that works in that directory, if there is one. */
int find_whether_job_added(const json_t *manifest, const char *work, bool *has_added,
                           struct error *error);
/* For an edit, and gives what that should: 0 if the job has added its version already, and -1 if
 * its master is fenced off. */
int manifest_note_job(json_t *manifest, const struct versioning_job *job, struct error *error);

#endif
