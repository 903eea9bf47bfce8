#include "cli/help.h"

#include "api/registry.h"

static const char usage[] =
    "Usage: faro [-np N] [--hosts LIST] run JOB [options] INPUT... OUTPUT\n"
    "\n"
    "Runs a MapReduce job. JOB is a name from the list below, or a file ending in .c or .so.\n"
    "INPUT is a file, a directory or a glob. OUTPUT is a directory that does not exist yet.\n"
    "\n";

static const char job_options[] =
    "Options:\n"
    "  --reducers N          0 is map-only; default: by the input's size\n"
    "  --split-size SIZE     input for each map, such as 64M; default: by the input's size\n"
    "  --input-format F      text, csv, tsv, hdf5, keyvalue, nline, whole, sequence,\n"
    "                        sequence-text, fixed or rows\n"
    "  --output-format F     text, csv, tsv, hdf5, raw, sequence, mapfile or null\n"
    "  --output-by-key       write each key's records to OUTPUT/KEY/\n"
    "  --compress CODEC      the output, with deflate, gzip, bzip2, snappy, lz4, zstd or lzo\n"
    "  --sync on|off         off does not wait until the output is on disk; default on\n"
    "  -D name=value         a parameter of the job, or a Hadoop property\n"
    "\n"
    "  --slots N             tasks at once on each rank; default: its share of the cores\n"
    "  --memory SIZE         budget of each rank; default: its share of the machine or job\n"
    "  --scratch DIR         where data goes past the budget; default: $TMPDIR or /tmp\n"
    "  --shuffle S           pull (the default), alltoall or hierarchical\n"
    "\n"
    "  --store DIR           the store that faro:///PATH is in; default: $FARO_STORE\n"
    "  --allow-stale         read the store even if it may be out of date\n"
    "  --racks N             deal the ranks into pretend racks; default: $FARO_RACKS\n"
    "  --topology FILE       lines of a host and its rack; default: $FARO_TOPOLOGY, or Slurm's\n"
    "\n"
    "  --max-attempts N      failures of one task that end the job; default 4\n"
    "  --task-timeout T      fail an attempt that makes no progress; default 10m, 0 for never\n"
    "  --rank-timeout T      give up a silent rank; default 10s\n"
    "  --speculation on|off  back up slow tasks; default on\n"
    "  --resume              carry on an unfinished OUTPUT; --resume=force, though its code "
    "changed\n"
    "  --checkpoint DIR      keep finished maps there, for --resume\n"
    "  --inject SPEC         cause a fault, such as kill,rank=1,at=map:50%\n"
    "\n"
    "  --explain             print the data at each step, for an input of up to 64 KiB\n"
    "  --web PORT            show the job in a browser as it runs; 0 is any free port\n"
    "  --json                print the result as one JSON object, and no progress\n"
    "  --quiet               print only errors\n"
    "\n";

static const char statuses[] =
    "Exit status: 0 succeeded, 1 failed, 2 bad usage, 75 stopped and can be resumed.\n";

static const char examples[] =
    "\n"
    "Examples:\n"
    "  faro -np 4 run wordcount books/ counts\n"
    "  faro run grep -D pattern='ERROR|WARN' 'logs/*.log' errors\n"
    "  faro run teragen 10m rows && faro -np 2 run terasort rows sorted\n"
    "  mpirun -np 8 faro run myjob.c --memory 2G --resume data/ result\n"
    "  faro -np 4 run wordcount --inject kill,rank=2,at=map:50% books/ counts\n";

static const char streaming[] =
    "Usage: faro [-np N] streaming -input PATH... -output DIR -mapper CMD -reducer CMD [options]\n"
    "\n"
    "Runs commands that read and write lines, as Hadoop Streaming does. A line's key ends at its\n"
    "first tab. Without a mapper or a reducer, lines pass unchanged.\n"
    "\n"
    "  faro -np 4 streaming -input books/ -output counts -mapper map.py -reducer reduce.py\n"
    "\n"
    "  -combiner CMD         shrinks a map's sorted output; it must keep records in their groups\n"
    "  -reducer aggregate    sums and counts keys such as LongValueSum:name\n"
    "  -numReduceTasks N     default 1; 0, or -reducer NONE, is map-only\n"
    "  -partitioner P        KeyFieldBasedPartitioner, or a program that numbers each line\n"
    "  -inputformat F        a Hadoop class, such as NLineInputFormat or SequenceFileInputFormat\n"
    "  -outputformat F       a Hadoop class, such as SequenceFileOutputFormat\n"
    "  -io KIND              text, rawbytes or typedbytes\n"
    "  -files A,B#NAME       ship files to each task's directory; also -file\n"
    "  -archives A,B#NAME    ship archives, and unpack them there\n"
    "  -cmdenv NAME=VALUE    set a variable for the commands\n"
    "  -conf FILE.xml        read properties from a Hadoop configuration file\n"
    "  -lazyOutput           write no empty part files\n"
    "  --exact-lines         add no tab to a line that has none\n"
    "\n";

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

static void help_on_any_job(struct buffer *to)
{
    buffer_printf(to, "%s", usage);
    list_jobs(to);
    buffer_printf(to, "%s%s%s", job_options, statuses, examples);
}

void help_on_streaming(struct buffer *to)
{
    buffer_printf(to, "%s%s%s", streaming, job_options,
                  "Exit status: 0 succeeded, 1 failed or bad usage, 5 missing input or existing "
                  "output,\n75 stopped and can be resumed.\n");
}

void help_on_run(const char *job, struct buffer *to)
{
    const faro_job *found = job ? registry_find(job, 0) : NULL;
    if (found)
        buffer_printf(to, "%s: %s\n\n%s%s", found->name, help_of(found), job_options, statuses);
    else
        help_on_any_job(to);
}
