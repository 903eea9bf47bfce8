#include "cli/options/job_command.h"

#include "cli/options/job_output.h"
#include "codec/codec.h"
#include "format/input.h"
#include "format/output.h"
#include "format/separators.h"

#include <unistd.h>

static int check_formats(const struct params *values, struct error *error)
{
    const char *input = params_get(values, PARAM_INPUT_FORMAT);
    const char *output = params_get(values, PARAM_OUTPUT_FORMAT);
    const struct codec *codec;
    return codec_for_output(values, &codec, error) || codec_for_map_output(values, &codec, error) ||
                   (input && !input_format_find(input, error)) ||
                   (output && !output_format_find(output, error))
               ? -1
               : 0;
}

static int check_following(struct run_options *options, struct error *error)
{
    static const char *const refused[] = {"--single-file", "--sample", "--explain", "--replay",
                                          "--checkpoint"};
    static const char *const properties[] = {PARAM_SAMPLE, PARAM_EXPLAIN, SKIPPED_PERCENT};
    const struct arguments *arguments = options->arguments;
    options->follows = argument_is_given(arguments, "--follow");
    /* A script may ask to follow itself, and its --checkpoint is where its workspace lies. */
    bool is_script = is_python_script(options->settings.request.job);
    for (size_t i = 0; !options->follows && !is_script && i < arguments->given.count; i++)
        if (arguments->given.items[i].table == follow_options)
            return error_set(error, "%s needs --follow", arguments->given.items[i].option->name);
    const struct job_request *request = &options->settings.request;
    /* Otherwise it would wait for a file of that name. */
    if (options->follows && request->inputs.count && !strcmp(*request->inputs.items, "once") &&
        access("once", F_OK))
        return error_set(error, "there is no input 'once'; did you mean --follow=once?");
    for (size_t i = 0; options->follows && i < COUNT_OF(refused); i++)
        if (argument_is_given(arguments, refused[i]) &&
            !(is_script && !strcmp(refused[i], "--checkpoint")))
            return error_set(error, "%s cannot go with --follow", refused[i]);
    for (size_t i = 0; options->follows && i < COUNT_OF(properties); i++)
        if (params_get(&options->defines, properties[i]))
            return error_set(error, "-D %s cannot go with --follow", properties[i]);
    return 0;
}

int run_options_finish(struct run_options *options, const char *output, struct error *error)
{
    options->json = argument_is_given(options->arguments, "--json");
    options->quiet = argument_is_given(options->arguments, "--quiet");
    if (!*output)
        return error_set(error, "the output directory's name is empty");
    if (options->json && params_is_on(&options->defines, PARAM_EXPLAIN))
        return error_set(error, "--explain and --json both print to stdout; give one of them");
    if (run_options_check_names(options, error) || check_following(options, error))
        return -1;
    warn_of_separators(&options->defines, &options->warnings);
    return place_job_output(options, output, error) || run_options_merge_flags(options, error) ||
                   check_formats(&options->defines, error) ||
                   run_options_read_ranks(options, error) || run_options_read_tuning(options, error)
               ? -1
               : 0;
}

static int check_script(const struct run_options *options, struct error *error)
{
    static const char *const refused[] = {"--input-format", "--output-format", "--output-by-key",
                                          "--single-file",  "--explain",       "--record-lines"};
    const char *script = options->settings.request.job;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (argument_is_given(options->arguments, refused[i]))
            return error_set(
                error,
                "%s is not for a Python script, whose own calls say what is read and written",
                refused[i]);
    if (argument_is_given(options->arguments, "--reducers") &&
        !argument_number(options->arguments, "--reducers"))
        return error_set(error, "a Python script's shuffles cannot do with --reducers 0");
    return access(script, R_OK) ? error_system(error, "cannot read the script %s", script) : 0;
}

int run_options_read(struct run_options *options, const char *job,
                     const struct arguments *arguments, struct error *error)
{
    struct job_request *request = &options->settings.request;
    char *const *operand = arguments->operands.items;
    options->arguments = arguments;
    request->job = job ? job : *operand++;
    if (!request->job)
        return 0;
    for (size_t i = 0; i < arguments->given.count; i++)
        if (run_options_take(options, &arguments->given.items[i], error))
            return -1;
    if (is_python_script(request->job))
        return check_script(options, error) ? -1 : run_options_finish(options, ".", error);
    if (!operand[0] || !operand[1])
        return error_set(error, "%s needs an input and an output directory", request->job);
    for (; operand[1]; operand++)
        if (!ARRAY_PUSH(&request->inputs, *operand))
            return error_no_memory(error);
    return run_options_finish(options, *operand, error);
}
