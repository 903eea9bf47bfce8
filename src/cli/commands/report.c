#include "base/clock.h"
#include "base/json_text.h"
#include "base/units.h"
#include "bench/sweep_page.h"
#include "cli/commands.h"
#include "cli/store_access.h"
#include "commit/destination.h"
#include "report/findings/findings.h"
#include "report/job_page.h"
#include "report/stage_table.h"
#include "report/summary.h"
#include "vfs/vfs.h"

static const struct option own_options[] = {
    {"-o", "FILE.html", "default: OUTPUT's last name with .html, in this directory; - is stdout",
     .type = OPTION_TEXT},
    HELP_OPTION,
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: faro report OUTPUT [options]\n"
             "       faro report SWEEP.json [options]\n"
             "\n"
             "Says what limited a job, and writes a page with its timeline, traffic, partitions, "
             "counters\n"
             "and errors. The job may have finished or failed, or still be running.\n"
             "Given what 'faro bench shuffle --json' printed, it writes a page of plots.\n",
    .tables = OPTION_TABLES(own_options, store_options, file_options),
};

struct report_options {
    const char *output, *file;
};

static int parse(struct report_options *options, const struct arguments *arguments,
                 struct error *error)
{
    *options = (struct report_options){*arguments->operands.items, argument_text(arguments, "-o")};
    if (arguments->operands.count > 1)
        return error_set(error, "report does not take '%s'", arguments->operands.items[1]);
    return options->output && *options->output
               ? 0
               : error_set(error, "report needs a job's output directory");
}

static void describe_job(const struct profile *profile, struct buffer *to)
{
    struct buffer text = {0};
    json_t *findings = profile_findings(profile);
    const char *status = profile_status(profile);
    bool goes_on = !profile->ending && strcmp(status, "interrupted") != 0;
    int64_t unlogged = goes_on ? MAX(clock_read(CLOCK_REALTIME) - profile->logged_at, 0) : 0;
    buffer_printf(&text, "%s: %s after %s", profile_name(profile), status,
                  format_duration(profile->now + unlogged).text);
    const char *cause = text_field(profile->ending, "cause");
    if (*cause)
        buffer_printf(&text, "\n%s", cause);
    for (size_t i = 0; i < json_array_size(profile->transports); i++)
        buffer_printf(&text, "\n%s: %s", i ? "Then" : "Network",
                      json_string_value(json_array_get(profile->transports, i)));
    stage_table_as_text(profile, &text);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        const char *remedy = text_field(finding, "remedy");
        buffer_printf(&text, "\n%s%s%s", text_field(finding, "text"), *remedy ? "\n  " : "",
                      remedy);
    }
    append_lines(to, "", "  ", buffer_text(&text));
    json_decref(findings);
    buffer_free(&text);
}

/* The log ends before the result moves, which can still fail. */
static int heed_delivery(struct profile *profile, const char *work, struct error *error)
{
    struct error cause;
    if (strcmp(profile_status(profile), "succeeded") != 0 || work_is_delivered(work))
        return 0;
    error_set(&cause, "all tasks have finished, but the result waits in %s for --resume", work);
    return json_object_set_new(profile->ending, "status", json_string("failed")) ||
                   json_object_set_new(profile->ending, "cause", json_text(cause.message))
               ? error_no_memory(error)
               : 0;
}

/* `said` is for the terminal. */
static int make_job_page(const char *directory, const char *output, struct buffer *html,
                         struct buffer *said, struct error *error)
{
    struct profile profile = {0};
    struct buffer data = {0};
    struct page page;
    int status = profile_update(&profile, directory, error);
    if (!status && !profile_has_begun(&profile))
        status = error_set(error, "%s is not a job's output: it has no log under " LOG_DIRECTORY,
                           output);
    /* A job that adds a version works within its output, and has nothing to move. */
    if (!status && !starts_with(directory, output))
        status = heed_delivery(&profile, directory, error);
    if (!status && !(status = job_page(&profile, output, NULL, &data, &page, error))) {
        page_write(&page, html);
        describe_job(&profile, said);
    }
    buffer_free(&data);
    profile_free(&profile);
    return status;
}

static int make_page(const char *output, struct buffer *html, struct buffer *said,
                     struct error *error)
{
    struct vfs_status found;
    char *directory = latest_job_directory(output, error);
    bool failed = !directory || vfs_stat(directory, &found, error) ||
                  (found.kind == VFS_DIRECTORY ? make_job_page(directory, output, html, said, error)
                                               : sweep_page_write(output, html, error));
    free(directory);
    return failed ? -1 : 0;
}

static int write_page(const char *path, const struct buffer *html, struct error *error)
{
    if (html->failed)
        return error_no_memory(error);
    if (!strcmp(path, "-"))
        return fwrite(html->data, 1, html->size, stdout) < html->size || fflush(stdout)
                   ? error_system(error, "cannot write the page")
                   : 0;
    return vfs_write_file(path, buffer_bytes(html), &(struct vfs_creation){.replaces = true},
                          error);
}

static int report(const struct report_options *options, struct error *error)
{
    struct buffer html = {0}, said = {0}, file = {0};
    char *output = vfs_absolute(options->output, error);
    if (!output)
        return -1;
    const char *name = strrchr(output, '/') + 1, *dot = strrchr(name, '.');
    size_t stem = dot && !strcasecmp(dot, ".json") ? (size_t)(dot - name) : strlen(name);
    if (options->file)
        buffer_printf(&file, "%s", options->file);
    else
        buffer_printf(&file, "%.*s.html", (int)stem, name);
    char *target = vfs_absolute(buffer_text(&file), error);
    bool failed =
        !target || (!strcmp(target, output) && error_set(error, "-o would replace %s", output)) ||
        make_page(output, &html, &said, error) || write_page(buffer_text(&file), &html, error);
    free(target);
    if (!failed && strcmp(buffer_text(&file), "-") != 0) {
        append_lines(&said, "The report is in ", "", buffer_text(&file));
        fputs(buffer_text(&said), stdout);
    }
    free(output);
    buffer_free(&html);
    buffer_free(&said);
    buffer_free(&file);
    return failed ? -1 : 0;
}

static int report_or_complain(void *options)
{
    struct error error;
    if (!report(options, &error))
        return STATUS_SUCCEEDED;
    print_to_user(error.message);
    return STATUS_FAILED;
}

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct file_request request = {0};
    struct report_options options;
    struct error error;
    int status =
        file_request_read(&request, arguments, &error) || parse(&options, arguments, &error)
            ? refuse_usage_of(&report_command, &error)
            : run_with_store(invocation, &request, report_or_complain, &options);
    file_request_free(&request);
    return status;
}

const struct command report_command = {
    "report", "say what limited a job, and draw its timeline as a web page", &syntax, .run = run};
