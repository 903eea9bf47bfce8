#include "cli/options/job_output.h"

#include "base/hash.h"
#include "cli/invocation.h"
#include "commit/destination.h"
#include "commit/versions/jobs.h"
#include "format/files/listing.h"
#include "format/output.h"
#include "net/world.h"

#include <inttypes.h>
#include <stdio.h>

#define PIPE_ID_VARIABLE "FARO_PIPE_ID"

/* A link stays, and what it leads to is replaced. */
static char *find_destination(const char *output, struct error *error)
{
    char *target = vfs_scheme_of(output) == VFS_LOCAL ? realpath(output, NULL) : NULL;
    return target ? target : vfs_absolute(output, error);
}

/* NULL if it is unknown, which is refused later. */
static const struct output_format *asked_output_format(const struct run_options *options)
{
    const struct params *chooser =
        params_get(&options->flags, PARAM_OUTPUT_FORMAT) ? &options->flags : &options->defines;
    return job_output_format(chooser, &(struct error){0});
}

/* The same words can bring other data through a pipe. Ranks get the number from their launcher. */
static uint64_t identify_pipe(void)
{
    struct short_text own;
    snprintf(own.text, sizeof own.text, "%" PRIx64, unique_number());
    setenv(PIPE_ID_VARIABLE, own.text, !world_is_launched());
    return hash_chain_text(
        0, from_environment(PIPE_ID_VARIABLE) ? from_environment(PIPE_ID_VARIABLE) : "");
}

/* It is the same on every rank, and after --resume with other ranks or in another order of options.
 */
static uint64_t identify_command(const struct run_options *options)
{
    const struct arguments *arguments = options->arguments;
    const struct job_request *request = &options->settings.request;
    uint64_t hash = options->identity;
    for (size_t i = 0; i < arguments->given.count; i++) {
        const struct given_option *given = &arguments->given.items[i];
        if (given->table != rank_options && given->table != store_options &&
            given->table != tuning_options && given->table != console_options)
            hash += hash_chain_text(hash_chain_text(0, given->option->name), given->value);
    }
    hash = hash_chain_text(hash, request->job);
    for (size_t i = 0; i < request->inputs.count; i++) {
        const char *input = request->inputs.items[i];
        char *absolute = vfs_absolute(input, &(struct error){0});
        hash = !strcmp(input, "-") || names_a_descriptor(input)
                   ? hash_chain(hash, identify_pipe())
                   : hash_chain_text(hash, absolute ? absolute : input);
        free(absolute);
    }
    return hash;
}

static int place_versioned_output(struct run_options *options, const char *output,
                                  struct error *error)
{
    struct job_request *request = &options->settings.request;
    if (argument_is_given(options->arguments, "--single-file"))
        return error_set(error, "a keyed table is a directory, and cannot be a --single-file");
    char *directory = vfs_absolute(output, error);
    uint64_t number = options->work_number ? options->work_number : identify_command(options);
    bool failed =
        !directory || params_set(&request->params, PARAM_VERSIONED_OUTPUT, directory, error) ||
        (options->settings.overwrites &&
         params_set(&request->params, PARAM_REPLACES_VERSION, "true", error)) ||
        !(request->output = options->output = work_directory_within(directory, number, error));
    options->settings.overwrites = false;
    free(directory);
    return failed ? -1 : 0;
}

int place_job_output_by_identity(struct run_options *options, uint64_t identity,
                                 struct error *error)
{
    struct job_request *request = &options->settings.request;
    const char *directory = params_get(&request->params, PARAM_VERSIONED_OUTPUT);
    options->identity = identity;
    if (!directory)
        return 0;
    free(options->output);
    request->output = options->output =
        work_directory_within(directory, identify_command(options), error);
    return options->output ? 0 : -1;
}

int place_job_output(struct run_options *options, const char *output, struct error *error)
{
    struct settings *settings = &options->settings;
    const struct output_format *format = asked_output_format(options);
    bool is_file = options->is_single_file ||
                   argument_is_given(options->arguments, "--single-file") ||
                   (format && output_needs_single_file(format, &options->defines));
    settings->overwrites |= argument_is_given(options->arguments, "--overwrite");
    settings->output_as_typed = output;
    /* These place each of their jobs themselves. */
    bool is_of_client = is_python_script(settings->request.job) || options->follows;
    if (format && format->adds_version && !is_of_client)
        return place_versioned_output(options, output, error);
    if ((!is_file && !settings->overwrites) || is_of_client) {
        settings->request.output = options->output = vfs_absolute(output, error);
        return options->output ? 0 : -1;
    }
    if (is_file && !strcmp(output, "-"))
        return error_set(error, "a job cannot write to the standard output; name a file");
    if (is_file && ends_with(output, "/"))
        return error_set(error, "--single-file makes a file, and %s names a directory", output);
    if (!(settings->request.destination = options->destination = find_destination(output, error)) ||
        !(settings->request.output = options->output =
              work_directory_of(options->destination, error)))
        return -1;
    return is_file ? params_set(&settings->request.params, PARAM_SINGLE_FILE,
                                strrchr(options->destination, '/') + 1, error)
                   : 0;
}
