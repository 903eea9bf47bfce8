#include "cli/sql/progress.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/json_text.h"
#include "vfs/vfs.h"

#include <inttypes.h>
#include <unistd.h>

/* A warehouse remembers so many runs, and others that are unfinished for so long. */
#define REMEMBERED_RUNS 100
#define UNFINISHED_MEMORY (SECOND * 3600 * 24 * 30)
/* Marks a workspace that is kept. It goes once the same command has succeeded. */
#define NOT_IN_USE "ended"

static const char *slurm_job(void)
{
    const char *job = from_environment("SLURM_JOB_ID");
    return job ? job : "";
}

static uint64_t hash_with(uint64_t hash, const struct statement *statement)
{
    return hash_chain(hash, hash_bytes(statement->text));
}

/* So it must not be done twice. */
static bool makes_lasting_change(const struct sql_client *client, const struct statement *statement)
{
    return (statement->kind >= STATEMENT_CREATE && !statement->is_temporary) ||
           (client_tracks_statements(client) &&
            statement_writes_keyed_table(client->request, statement));
}

static bool has_temporary_entries(const struct sql_client *client)
{
    return json_object_size(json_object_get(client->catalogue.temporary.manifest, "entries"));
}

/* It leaves out what may be mended between a failure and --resume. */
static uint64_t key_of_command(const struct sql_client *client)
{
    const struct sql_request *request = client->request;
    if (python_result(client))
        return hash_chain_text(0, python_result(client));
    const char *task = from_environment("SLURM_ARRAY_TASK_ID");
    char *directory = getcwd(NULL, 0);
    uint64_t key =
        hash_chain_text(hash_chain_text(0, task ? task : ""), directory ? directory : "");
    free(directory);
    struct vfs_status status;
    if (request->file && strcmp(request->file, "-") != 0 && !starts_with(request->file, "/dev/") &&
        !vfs_stat(request->file, &status, &(struct error){0}) && status.kind == VFS_FILE) {
        char *file = realpath(request->file, NULL);
        key = hash_chain_text(key, file ? file : request->file);
        free(file);
        return key;
    }
    for (size_t i = 0; i < request->statements.count; i++) {
        key = hash_with(key, &request->statements.items[i]);
        if (makes_lasting_change(client, &request->statements.items[i]))
            break;
    }
    return key;
}

/* ---- Recording ---- */

static void forget_old_runs(json_t *runs)
{
    size_t left = json_object_size(runs);
    const char *id;
    json_t *record;
    void *next;
    json_object_foreach_safe (runs, next, id, record)
        if (left-- > REMEMBERED_RUNS &&
            (json_is_true(json_object_get(record, "finished")) ||
             number_field(record, "started") < clock_read(CLOCK_REALTIME) - UNFINISHED_MEMORY))
            json_object_del(runs, id);
}

int progress_record(const struct sql_client *client, json_t *manifest, const struct statement *last,
                    bool changes_warehouse, struct error *error)
{
    const struct sql_request *request = client->request;
    const struct sql_run *run = &client->run;
    if (request->is_prompt)
        return 0;
    size_t done = run->done + (last != NULL), next = done;
    while (next < request->statements.count &&
           !makes_lasting_change(client, &request->statements.items[next]))
        next++;
    char id[24];
    snprintf(id, sizeof id, "%016" PRIx64, run->id);
    json_t *runs = manifest_part(manifest, "runs");
    json_t *record = json_pack(
        "{so sI so sI so sb so sb sb}", "command", json_hash(run->key), "started",
        (json_int_t)run->started, "slurm_job", json_text(slurm_job()), "done", (json_int_t)done,
        "statements", json_hash(last ? hash_with(run->done_hash, last) : run->done_hash),
        /* One that gets nothing done is not worth remembering for long either. */
        "finished", next == request->statements.count || (!done && !client_expects_resume(client)),
        "workspace", json_path(buffer_text(&client->workspace.directory)), "needs_workspace",
        has_temporary_entries(client), "has_changed",
        run->has_changed_warehouse || changes_warehouse);
    json_object_del(runs, id);
    if (json_object_set_new(runs, id, record))
        return error_no_memory(error);
    forget_old_runs(runs);
    return 0;
}

static int only_record(json_t *manifest, void *client, struct error *error)
{
    return progress_record(client, manifest, NULL, false, error) ? -1 : 1;
}

struct noting {
    const struct sql_client *client;
    const struct statement *done;
};

static int note_keyed_change(json_t *manifest, void *context, struct error *error)
{
    const struct noting *noting = context;
    return progress_record(noting->client, manifest, noting->done, noting->done, error) ? -1 : 1;
}

int progress_note_keyed_change(struct sql_client *client, const struct statement *done,
                               struct error *error)
{
    if (!client_tracks_statements(client) || client->request->is_prompt)
        return 0;
    struct catalogue *catalogue = &client->catalogue;
    client->run.has_changed_warehouse |= done != NULL;
    return versions_change(python_result(client) ? &catalogue->temporary : &catalogue->lasting,
                           note_keyed_change, &(struct noting){client, done}, error) < 0
               ? error_prefix(error, "a script that writes a keyed table notes how far it has come "
                                     "in the warehouse, and --warehouse DIR names another")
               : 0;
}

static bool resume_needs_workspace(const struct sql_client *client)
{
    return !client->request->is_prompt && client->run.has_changed_warehouse &&
           has_temporary_entries(client);
}

void progress_advance(struct sql_client *client, const struct statement *statement)
{
    client->run.done++;
    client->run.done_hash = hash_with(client->run.done_hash, statement);
    if (resume_needs_workspace(client))
        spool_keep(&client->workspace);
}

/* ---- Finding an earlier run ---- */

struct earlier {
    uint64_t id;
    json_t *record;
    bool is_own; /* of this Slurm job, or of this launch */
};

/* A requeue, or a restart of the ranks, must never take up another's run. */
static bool takes_only_own(const struct sql_client *client)
{
    return !python_result(client) && (client->request->job.options.settings.resume
                                          ? from_environment("SLURM_RESTART_COUNT") != NULL
                                          : client->was_restarted);
}

static void consider_runs(const struct sql_client *client, const json_t *manifest,
                          struct earlier *best)
{
    bool goes_by_slurm = client->request->job.options.settings.resume && *slurm_job();
    json_t *runs = json_object_get(manifest, "runs"), *record;
    const char *name;
    json_object_foreach (runs, name, record) {
        uint64_t id = strtoull(name, NULL, 16);
        bool is_own = id == client->run.id ||
                      (goes_by_slurm && !strcmp(text_field(record, "slurm_job"), slurm_job()));
        bool is_later =
            id == best->id ? number_field(record, "done") > number_field(best->record, "done")
            : is_own != best->is_own
                ? is_own
                : number_field(record, "started") > number_field(best->record, "started");
        if (hash_field(record, "command") != client->run.key || !is_later ||
            (!is_own && takes_only_own(client)))
            continue;
        json_decref(best->record);
        *best = (struct earlier){id, json_incref(record), is_own};
    }
}

static bool is_users_directory(const char *path)
{
    struct vfs_status status;
    return !vfs_stat(path, &status, &(struct error){0}) && status.kind == VFS_DIRECTORY &&
           !status.is_link && status.owner_id == geteuid();
}

/* Fills a zeroed list with the paths of this command's. */
static void list_workspaces(const struct sql_client *client, struct vfs_names *paths)
{
    struct vfs_names names = {0};
    struct error ignored;
    char *parent = workspace_parent(client, &ignored);
    if (parent)
        vfs_list(parent, &names, &ignored);
    for (size_t i = 0; i < names.list.count; i++) {
        char *path = starts_with(names.list.items[i], workspace_stem(client).text)
                         ? vfs_join(parent, names.list.items[i], &ignored)
                         : NULL;
        if (path && is_users_directory(path))
            vfs_names_add(paths, path);
        free(path);
    }
    vfs_names_free(&names);
    free(parent);
}

static void consider_workspaces(const struct sql_client *client, struct earlier *best)
{
    struct vfs_names paths = {0};
    if (python_result(client))
        vfs_names_add(&paths, client->workspace.directory.data);
    else
        list_workspaces(client, &paths);
    for (size_t i = 0; i < paths.list.count; i++) {
        struct versions workspace = warehouse_at(paths.list.items[i]);
        if (!versions_read(&workspace, &(struct error){0}))
            consider_runs(client, workspace.manifest, best);
        versions_close(&workspace);
    }
    vfs_names_free(&paths);
}

static int take_workspace(struct sql_client *client, const json_t *record, struct error *error)
{
    struct buffer path = {0};
    bool needs_it = json_is_true(json_object_get(record, "needs_workspace"));
    int status = 0;
    json_bytes_value(json_object_get(record, "workspace"), &path);
    /* It will be removed, and others may be able to write to the warehouse. */
    if (path.size && starts_with(basename(path.data), workspace_stem(client).text) &&
        is_users_directory(path.data)) {
        status = workspace_adopt(client, path.data, error) ||
                 versions_read(&client->catalogue.temporary, error);
        buffer_printf(&path, "/" NOT_IN_USE);
        unlink(buffer_text(&path));
    } else if (!client->run.has_changed_warehouse && needs_it) {
        client->run.resumes_at = 0;
    } else if (needs_it && client->run.resumes_at < client->request->statements.count) {
        status = error_permanent(error,
                                 "cannot resume: the earlier run's TEMP tables and views are gone "
                                 "with %s. It has done the first %zu statements",
                                 buffer_text(&path), client->run.resumes_at);
    }
    buffer_free(&path);
    return status ? -1 : 0;
}

static int take_up(struct sql_client *client, const struct earlier *earlier, struct error *error)
{
    const struct sql_request *request = client->request;
    struct sql_run *run = &client->run;
    size_t done = (size_t)number_field(earlier->record, "done");
    uint64_t hash = 0;
    for (size_t i = 0; i < MIN(done, request->statements.count); i++)
        hash = hash_with(hash, &request->statements.items[i]);
    if (done > request->statements.count || hash != hash_field(earlier->record, "statements"))
        return error_permanent(error,
                               "cannot resume: the earlier run has done %zu statement%s, and the "
                               "text has changed there since; without --resume, all run again",
                               done, plural(done));
    *run = (struct sql_run){earlier->id,
                            run->key,
                            number_field(earlier->record, "started"),
                            .resumes_at = done,
                            .is_resumed = true,
                            .has_changed_warehouse =
                                json_is_true(json_object_get(earlier->record, "has_changed"))};
    if (python_result(client))
        return 0;
    if (take_workspace(client, earlier->record, error))
        return -1;
    if (run->resumes_at)
        fprintf(stderr, "faro: resuming: %zu of %zu statement%s done already, and left out\n", done,
                request->statements.count, request->statements.count == 1 ? " is" : "s are");
    return 0;
}

int progress_begin(struct sql_client *client, struct error *error)
{
    const struct sql_request *request = client->request;
    struct versions *warehouse = &client->catalogue.lasting;
    bool resumes = request->job.options.settings.resume || client->was_restarted, changes = false;
    client->run.key = key_of_command(client);
    client->run.started = clock_read(CLOCK_REALTIME);
    for (size_t i = 0; i < request->statements.count; i++)
        changes |= makes_lasting_change(client, &request->statements.items[i]);
    if (changes && versions_read(warehouse, error))
        return -1;
    struct earlier earlier = {0};
    consider_runs(client, warehouse->manifest, &earlier);
    if (resumes)
        consider_workspaces(client, &earlier);
    int status = 0;
    if (earlier.record && resumes)
        status = take_up(client, &earlier, error);
    else if (earlier.record)
        client->run.follows_another = true;
    else if (resumes && changes && !python_result(client))
        fprintf(stderr, "faro: no earlier run of these statements is known, so all of them run\n");
    json_decref(earlier.record);
    return status;
}

int progress_start(struct sql_client *client, struct error *error)
{
    return client->run.follows_another &&
                   versions_change(&client->catalogue.lasting, only_record, client, error) < 0
               ? -1
               : 0;
}

/* ---- Ending ---- */

static void remove_kept_workspaces(const struct sql_client *client)
{
    struct vfs_names paths = {0};
    struct error ignored;
    list_workspaces(client, &paths);
    for (size_t i = 0; i < paths.list.count; i++) {
        char *mark = vfs_join(paths.list.items[i], NOT_IN_USE, &ignored);
        if (mark && !access(mark, F_OK))
            vfs_remove_tree(paths.list.items[i], &ignored);
        free(mark);
    }
    vfs_names_free(&paths);
}

void progress_end(struct sql_client *client, bool has_succeeded)
{
    struct spool *workspace = &client->workspace;
    struct error ignored;
    bool keeps = !has_succeeded && (client_keeps_work(client) || resume_needs_workspace(client));
    if (keeps && client->run.done >= client->run.resumes_at && !workspace_make(client, &ignored))
        versions_change(&client->catalogue.temporary, only_record, client, &ignored);
    if (python_result(client)) {
        buffer_free(&workspace->directory);
    } else if (keeps && workspace->directory.size) {
        fprintf(stderr, "faro: %s keeps what --resume needs\n", workspace->directory.data);
        spool_keep(workspace);
        buffer_printf(&workspace->directory, "/" NOT_IN_USE);
        vfs_close(vfs_open(buffer_text(&workspace->directory), VFS_APPEND, &ignored), NULL);
        buffer_free(&workspace->directory);
    } else {
        spool_remove(workspace);
        if (has_succeeded && (client->run.has_changed_warehouse || client_expects_resume(client)))
            remove_kept_workspaces(client);
    }
}
