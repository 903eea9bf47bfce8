#include "cli/pipes/inputs.h"

#include "api/job_kind.h"
#include "cli/pipes/copy.h"
#include "cli/server_client.h"
#include "format/counting.h"
#include "format/files/listing.h"
#include "format/files/output_names.h"
#include "format/files/region.h"
#include "net/world.h"
#include "worker/scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* A variable's value is one of these, and the file's path. */
#define WHOLE_PIPE 'w'
#define CUT_PIPE 'c'

/* The one that an input names, or -1. */
static int descriptor_of(const char *input)
{
    uint64_t number;
    if (!strcmp(input, "-") || !strcmp(input, "/dev/stdin"))
        return STDIN_FILENO;
    return names_a_descriptor(input) && parse_count(strrchr(input, '/') + 1, &number) &&
                   number <= INT_MAX
               ? (int)number
               : -1;
}

static bool is_pipe(const char *input)
{
    struct stat status;
    return descriptor_of(input) >= 0 || (!stat(input, &status) && S_ISFIFO(status.st_mode));
}

static const char *name_of(const char *input)
{
    return descriptor_of(input) == STDIN_FILENO ? "standard input" : input;
}

/* ---- Checking ---- */

int refuse_piped_inputs(const struct job_request *request, const char *why, struct error *error)
{
    for (size_t i = 0; i < request->inputs.count; i++)
        if (is_pipe(request->inputs.items[i]))
            return error_set(error, "%s cannot be this job's input, since %s; save it to a file",
                             name_of(request->inputs.items[i]), why);
    return 0;
}

static int refuse_repeats(const struct job_request *request, struct error *error)
{
    const char *const *inputs = request->inputs.items;
    for (size_t i = 0; i < request->inputs.count; i++)
        for (size_t earlier = 0, count = is_pipe(inputs[i]) ? i : 0; earlier < count; earlier++)
            if (!strcmp(name_of(inputs[i]), name_of(inputs[earlier])))
                return error_set(error, "%s is given twice, but can be read only once",
                                 name_of(inputs[i]));
    return 0;
}

static int refuse_own_output(const struct job_request *request, struct error *error)
{
    struct region replaced = region_at(request->destination);
    int status = 0;
    for (size_t i = 0; !status && replaced.exists && i < request->inputs.count; i++) {
        char link[32];
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor_of(request->inputs.items[i]));
        char *file = realpath(link, NULL);
        if (file && region_holds(&replaced, file))
            status = error_set(error, "%s is also the output, which the job would replace",
                               name_of(request->inputs.items[i]));
        free(file);
    }
    region_free(&replaced);
    return status;
}

static bool knows_its_input_by_content(const struct job_request *request)
{
    const struct job_kind *kind = job_kind_find(request->job, &request->params);
    return kind && kind->self_recording;
}

int piped_inputs_check(const struct invocation *invocation, const struct run_options *options,
                       struct error *error)
{
    const char *why = NULL;
    if (invocation->relayed)
        return 0;
    if (world_is_launched())
        why = "mpirun and srun do not give a pipe to every rank, as 'faro -np N' does";
    else if (invocation->submission && invocation->submission->detach)
        why = "with --detach nothing stays to keep a pipe's data";
    else if (options->settings.resume && !knows_its_input_by_content(&options->settings.request))
        why = "--resume cannot tell that a pipe brings the same data as before";
    if (refuse_own_output(&options->settings.request, error))
        return -1;
    return why ? refuse_piped_inputs(&options->settings.request, why, error)
               : refuse_repeats(&options->settings.request, error);
}

/* ---- Saving ---- */

/* All hosts see the output's directory, or else the working one. The caller frees the path. */
static char *choose_parent(const struct invocation *invocation, const struct settings *settings,
                           struct error *error)
{
    const char *output = settings->request.output, *scratch = scratch_choose(settings->scratch);
    if (!invocation->submission &&
        (!invocation->placement.ranks || mpirun_stays_on_this_host(invocation->placement)))
        return scratch_make(scratch, error) ? NULL : vfs_absolute(scratch, error);
    if (vfs_scheme_of(output) != VFS_LOCAL)
        return vfs_absolute(".", error);
    char *parent = vfs_absolute(output, error);
    for (char *slash; parent && (slash = strrchr(parent, '/'));) {
        *slash = '\0';
        if (!access(parent, F_OK))
            break;
    }
    return parent;
}

static struct short_text variable_of(size_t argument)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "FARO_PIPE_%u", (uint32_t)argument);
    return name;
}

static int use_file(struct piped_inputs *piped, struct job_request *request, size_t argument,
                    const char *saved, struct error *error)
{
    if (!vfs_names_add(&piped->paths, saved + 1))
        return error_no_memory(error);
    request->inputs.items[argument] = piped->paths.list.items[piped->paths.list.count - 1];
    return *saved == CUT_PIPE
               ? params_set(&request->params, cut_stream_parameter((uint32_t)argument).text, "true",
                            error)
               : 0;
}

static int copy_input(struct pipe_copy *copy, const char *input, bool quiet, struct error *error)
{
    int descriptor = descriptor_of(input);
    copy->from = descriptor < 0 ? open(input, O_RDONLY | O_CLOEXEC) : descriptor;
    if (copy->from < 0)
        return error_system(error, "cannot read %s", input);
    if (isatty(copy->from) && !quiet)
        fputs("faro: reading the input from the terminal; Ctrl-D ends it\n", stderr);
    int status = copy_pipe(copy, error);
    /* A writer that has more need not wait for the job. */
    int nothing = descriptor < 0 || status ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing >= 0) {
        dup2(nothing, descriptor);
        close(nothing);
    }
    if (descriptor < 0)
        close(copy->from);
    return status;
}

static int save_input(struct piped_inputs *piped, struct run_options *options, size_t argument,
                      struct error *error)
{
    struct job_request *request = &options->settings.request;
    const char *input = request->inputs.items[argument], *slash = strrchr(input, '/');
    struct pipe_copy copy = {request, .name = name_of(input)};
    struct buffer saved = {0};
    if (descriptor_of(input) == STDIN_FILENO)
        buffer_printf(&copy.path, "%s/stdin", piped->spool.directory.data);
    else
        buffer_printf(&copy.path, "%s/input%zu-%s", piped->spool.directory.data, argument + 1,
                      slash ? slash + 1 : input);
    bool failed = (copy.path.failed && error_no_memory(error)) ||
                  copy_input(&copy, input, options->quiet, error);
    buffer_printf(&saved, "%c%s", copy.is_cut ? CUT_PIPE : WHOLE_PIPE, buffer_text(&copy.path));
    if (!failed && (saved.failed || setenv(variable_of(argument).text, saved.data, true)))
        failed = error_no_memory(error);
    failed = failed || use_file(piped, request, argument, saved.data, error);
    buffer_free(&saved);
    buffer_free(&copy.path);
    return failed ? -1 : 0;
}

static int make_spool(struct piped_inputs *piped, const struct invocation *invocation,
                      const struct settings *settings, struct error *error)
{
    if (piped->spool.directory.size)
        return 0;
    char *parent = choose_parent(invocation, settings, error);
    int status = parent ? spool_make(&piped->spool, parent, LOG_DIRECTORY "-input", error) : -1;
    free(parent);
    return status ? error_prefix(error, "there is no place to save piped input") : 0;
}

int piped_inputs_save(struct piped_inputs *piped, const struct invocation *invocation,
                      struct run_options *options, struct error *error)
{
    struct job_request *request = &options->settings.request;
    for (size_t i = 0; i < request->inputs.count; i++) {
        const char *saved = invocation->relayed ? getenv(variable_of(i).text) : NULL;
        if (saved && *saved && use_file(piped, request, i, saved, error))
            return -1;
        /* This command may run in a task of another job, and have that one's variables. */
        unsetenv(variable_of(i).text);
        if (!invocation->relayed && is_pipe(request->inputs.items[i]) &&
            (make_spool(piped, invocation, &options->settings, error) ||
             save_input(piped, options, i, error)))
            return -1;
    }
    return 0;
}

void piped_inputs_remove(struct piped_inputs *piped)
{
    spool_remove(&piped->spool);
    vfs_names_free(&piped->paths);
}
