#include "cli/help.h"

#include "api/parameters.h"
#include "api/registry.h"
#include "cli/options/run_options.h"
#include "plan/job_library.h"
#include "vfs/private_directory.h"

#define LINE_WIDTH 80

static const char usage[] =
    "Usage: faro [-np N] [--hosts LIST] run JOB [options] INPUT... OUTPUT\n"
    "       faro [-np N] [--hosts LIST] run [options] SCRIPT.py [ARGUMENT...]\n"
    "\n"
    "Runs a MapReduce job. JOB is a name from the list below, or a file ending in .c, .cpp or "
    ".so.\n"
    "INPUT is a file, a directory or a glob. OUTPUT is a directory that does not exist yet.\n"
    "A script that imports faro runs once, on the python3 of the PATH, and its jobs on the ranks.\n"
    "\n";

static const char statuses[] =
    "Exit status: 0 succeeded, 1 failed, 2 bad usage, 75 stopped and can be resumed.\n";

static const char examples[] =
    "\n"
    "Examples:\n"
    "  faro -np 4 run wordcount books/ counts\n"
    "  faro -np 4 run --memory 2G job.py\n"
    "  faro run grep -D pattern='ERROR|WARN' 'logs/*.log' errors\n"
    "  faro run teragen 10m rows && faro -np 2 run terasort rows sorted\n"
    "  mpirun -np 8 faro run myjob.c --memory 2G --resume data/ result\n"
    "  faro -np 4 run wordcount --inject kill,rank=2,at=map:50% books/ counts\n";

static const char *help_of(const faro_job *job)
{
    return job->help ? job->help : "";
}

/* Goes through the jobs that a user can run, by name, from "" on. NULL after the last. */
static const faro_job *job_after(const char *name)
{
    const faro_job *next = NULL;
    for (size_t i = 0; i < registry_count(); i++) {
        const faro_job *job = registry_job(i);
        if (!registry_is_step(job) && strcmp(job->name, name) > 0 &&
            (!next || strcmp(job->name, next->name) < 0))
            next = job;
    }
    return next;
}

static void list_jobs(struct buffer *to)
{
    buffer_printf(to, "Jobs (faro run JOB --help says more):\n");
    for (const faro_job *job = job_after(""); job; job = job_after(job->name))
        buffer_printf(to, "  %-15s%.*s\n", job->name, (int)strcspn(help_of(job), "\n"),
                      help_of(job));
    buffer_printf(to, "\n");
}

void list_job_names(struct buffer *to)
{
    const faro_job *first = job_after("");
    for (const faro_job *job = first; job; job = job_after(job->name))
        buffer_printf(to, "%s%s", job == first ? "" : ", ", job->name);
}

void help_on_first_job(struct buffer *to)
{
    buffer_printf(to, "%sJobs:", usage);
    size_t column = LINE_WIDTH;
    for (const faro_job *job = job_after(""); job; job = job_after(job->name)) {
        if (column + strlen(job->name) >= LINE_WIDTH) {
            buffer_printf(to, "\n ");
            column = 1;
        }
        buffer_printf(to, " %s", job->name);
        column += 1 + strlen(job->name);
    }
    buffer_printf(to, "\n\n"
                      "Example: faro run wordcount README.md counts && head counts/part-*\n"
                      "faro run --help has all options, and faro run JOB --help a job's own.\n");
}

void help_on_any_job(struct buffer *to)
{
    buffer_printf(to, "%s", usage);
    list_jobs(to);
    syntax_describe_options(&run_syntax, to);
    describe_engine_parameters(to);
    buffer_printf(to, "%s%s", statuses, examples);
}

int help_on_job(const char *name, struct buffer *to, struct error *error)
{
    struct buffer library = {0};
    faro_job job;
    /* The compiler works in one, as it would for an executor. */
    if (!private_directories_init(1))
        return error_no_memory(error);
    int status = job_library_open(name, &(struct params){0}, &library, &job, error);
    buffer_free(&library);
    if (status)
        return -1;
    buffer_printf(to, "%s%s%s\n\n", job.name, job.help ? ": " : "", help_of(&job));
    if (job.parameters && job.parameters->name) {
        buffer_printf(to, "Parameters:\n");
        for (const faro_parameter *parameter = job.parameters; parameter->name; parameter++) {
            struct option option = parameter_as_option(parameter);
            option_describe(&option, to);
        }
        buffer_printf(to, "\n");
    }
    syntax_describe_options(&run_syntax, to);
    buffer_printf(to, "%s", statuses);
    return 0;
}
