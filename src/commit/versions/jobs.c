#include "commit/versions/jobs.h"

#include "base/json_text.h"
#include "commit/commit.h"
#include "commit/job_notes.h"
#include "commit/paths.h"
#include "commit/versions/layout.h"

/* For 'faro report', and for a --resume that comes although the job has succeeded. */
#define FINISHED_WORK_SECONDS 3600

/* ---- Work directories ---- */

char *work_directory_within(const char *directory, uint64_t command, struct error *error)
{
    return vfs_join(directory, path_of(JOBS_DIRECTORY "/%016" PRIx64, command).text, error);
}

/* A claim of an epoch changes the directory of the log. */
static int64_t last_claim(const char *work)
{
    struct vfs_status log;
    return vfs_stat(path_of("%s/" LOG_DIRECTORY, work).text, &log, &(struct error){0})
               ? 0
               : log.modified_ns;
}

char *latest_work_within(const char *directory)
{
    struct vfs_names names = {0};
    struct path latest = {""};
    int64_t latest_claim = 0;
    vfs_list(path_of("%s/" JOBS_DIRECTORY, directory).text, &names, &(struct error){0});
    for (size_t i = 0; i < names.list.count; i++) {
        struct path work = path_of("%s/" JOBS_DIRECTORY "/%s", directory, names.list.items[i]);
        int64_t claim = last_claim(work.text);
        if (claim > latest_claim)
            latest = work, latest_claim = claim;
    }
    vfs_names_free(&names);
    return latest_claim ? strdup(latest.text) : NULL;
}

void remove_old_work(const char *directory, const char *own_work)
{
    struct vfs_names names = {0};
    struct error ignored;
    vfs_list(path_of("%s/" JOBS_DIRECTORY, directory).text, &names, &ignored);
    for (size_t i = 0; i < names.list.count; i++) {
        struct path work = path_of("%s/" JOBS_DIRECTORY "/%s", directory, names.list.items[i]);
        int64_t claimed = last_claim(work.text) / (1000 * SECOND);
        enum output_state state;
        if (!claimed || claimed > seconds_now() - FINISHED_WORK_SECONDS ||
            !strcmp(work.text, own_work) || output_inspect(work.text, &state, &ignored))
            continue;
        int64_t patience = state == OUTPUT_FINISHED ? FINISHED_WORK_SECONDS : PATIENCE_SECONDS;
        if (!has_changed_since(work.text, seconds_now() - patience))
            vfs_remove_tree(work.text, &ignored);
    }
    vfs_names_free(&names);
}

/* ---- In the manifest ---- */

int versioning_job_init(struct versioning_job *job, const char *work, uint32_t epoch,
                        struct error *error)
{
    uint64_t id = unique_number() | 1;
    /* This host may remember the id of an earlier job in that directory. */
    output_refresh(work);
    int status = job_agree_on(work, "id", &id, error);
    *job = (struct versioning_job){work, .epoch = epoch};
    snprintf(job->id.text, sizeof job->id.text, "%016" PRIx64, id);
    return status;
}

uint64_t manifest_version_of_job(const json_t *manifest, const struct versioning_job *job)
{
    return (uint64_t)number_field(json_object_get(json_object_get(manifest, "jobs"), job->id.text),
                                  "number");
}

/* A manifest forgets a job once that has ended. */
int find_whether_job_added(const json_t *manifest, const char *work, bool *has_added,
                           struct error *error)
{
    struct versioning_job job = {0};
    enum output_state state;
    uint64_t id = 0;
    if (job_agree_on(work, "id", &id, error) || output_inspect(work, &state, error))
        return -1;
    snprintf(job.id.text, sizeof job.id.text, "%016" PRIx64, id);
    *has_added = state == OUTPUT_FINISHED || manifest_version_of_job(manifest, &job);
    return 0;
}

/* A job's mark is kept without the directory, which may be moved, or mounted elsewhere. */
static const char *within_directory(const char *work)
{
    const char *within = work;
    for (const char *found; (found = strstr(within + 1, "/" JOBS_DIRECTORY "/"));)
        within = found;
    return within;
}

/* The epoch is confirmed after the manifest was read. So a job that the manifest has forgotten,
 * since it has ended, cannot come back. */
int manifest_note_job(json_t *manifest, const struct versioning_job *job, struct error *error)
{
    if (manifest_version_of_job(manifest, job))
        return 0;
    if (output_confirm_epoch(job->work, job->epoch, error))
        return -1;
    json_t *jobs = manifest_part(manifest, "jobs"), *other;
    const char *id, *within = within_directory(job->work);
    void *next;
    json_object_foreach_safe (jobs, next, id, other)
        if (marked_job_has_ended(
                path_of("%.*s%s", (int)(within - job->work), job->work, text_field(other, "mark"))
                    .text))
            json_object_del(jobs, id);
    json_t *own = json_pack("{sO ss}", "number", json_object_get(manifest, "number"), "mark",
                            path_of(EPOCH_DIRECTORY_FORMAT, within, job->epoch).text);
    return json_object_set_new(jobs, job->id.text, own) ? error_no_memory(error) : 1;
}
