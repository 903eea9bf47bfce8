#include "cli/sql/client.h"

#include "base/system/stop_signals.h"
#include "format/files/output_names.h"
#include "vfs/vfs.h"
#include "worker/scratch.h"

#include <inttypes.h>
#include <unistd.h>

bool client_expects_resume(const struct sql_client *client)
{
    const struct settings *settings = &client->request->job.options.settings;
    return !client->request->is_prompt &&
           (settings->resume ||
            (!python_result(client) && (settings->checkpoint || from_environment("SLURM_JOB_ID"))));
}

bool client_keeps_work(const struct sql_client *client)
{
    /* Python passes on any stop as an interrupt. */
    return client->was_stopped && client_expects_resume(client) &&
           (python_result(client) || !stop_signals_began_with_interrupt());
}

static char *scratch_directory(const struct settings *settings, struct error *error)
{
    const char *scratch = scratch_choose(settings->scratch);
    return scratch_make(scratch, error) ? NULL : vfs_absolute(scratch, error);
}

/* Only the working directory is likely to be on every host, and on those of a later run. */
char *workspace_parent(const struct sql_client *client, struct error *error)
{
    const struct settings *settings = &client->request->job.options.settings;
    if (settings->checkpoint && vfs_scheme_of(settings->checkpoint) == VFS_LOCAL)
        return vfs_make_directories(settings->checkpoint, error)
                   ? NULL
                   : vfs_absolute(settings->checkpoint, error);
    bool may_be_requeued = client_expects_resume(client) && from_environment("SLURM_JOB_ID");
    if ((!client->is_on_one_host || may_be_requeued) && !access(".", W_OK))
        return vfs_absolute(".", error);
    return scratch_directory(settings, error);
}

struct short_text workspace_stem(const struct sql_client *client)
{
    struct short_text stem;
    snprintf(stem.text, sizeof stem.text, LOG_DIRECTORY "-sql-%08" PRIx32,
             (uint32_t)client->run.key);
    return stem;
}

static void open_temporary(struct sql_client *client)
{
    client->catalogue.temporary = warehouse_at(client->workspace.directory.data);
    client->catalogue.temporary.skips_sync = !client_expects_resume(client);
}

int workspace_adopt(struct sql_client *client, const char *directory, struct error *error)
{
    buffer_printf(&client->workspace.directory, "%s", directory);
    if (client->workspace.directory.failed)
        return error_no_memory(error);
    open_temporary(client);
    return 0;
}

/* Frees the parent, which is NULL after an error. */
static int make_in(struct sql_client *client, char *parent, struct error *error)
{
    int status =
        parent ? spool_make(&client->workspace, parent, workspace_stem(client).text, error) : -1;
    free(parent);
    if (status)
        spool_remove(&client->workspace);
    return status;
}

int workspace_make(struct sql_client *client, struct error *error)
{
    const struct settings *settings = &client->request->job.options.settings;
    if (client->workspace.directory.size)
        return 0;
    if (make_in(client, workspace_parent(client, error), error) &&
        (settings->checkpoint ||
         make_in(client, scratch_directory(settings, error), &(struct error){0})))
        return error_prefix(error, "there is no place for temporary results, which --checkpoint "
                                   "DIR would name");
    open_temporary(client);
    return 0;
}

int workspace_append_path(struct sql_client *client, const char *purpose, struct buffer *to,
                          struct error *error)
{
    if (workspace_make(client, error))
        return -1;
    buffer_printf(to, "%s/%s-%016" PRIx64 "-%zu", client->workspace.directory.data, purpose,
                  client->run.id, client->run.done + 1);
    return to->failed ? error_no_memory(error) : 0;
}
