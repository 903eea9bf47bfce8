#include "launch/batch_script.h"

#include "base/system/shell_words.h"

static const char requeue_directives[] =
    "#SBATCH --requeue --open-mode=append --signal=B:USR1@30\n";

static const char requeue_if_time_is_up[] =
    " &\n"
    "faro=$!\n"
    "\n"
    "# Slurm sends USR1 shortly before the time limit. The job then stops, and is requeued.\n"
    "trap 'time_is_up=1; kill -USR1 $faro' USR1\n"
    "wait $faro\n"
    "status=$?\n"
    "((time_is_up)) || exit $status\n"
    "trap '' USR1\n"
    "wait $faro\n"
    "status=$?\n"
    "((status == 75 || status > 128)) || exit $status\n"
    "if ((SLURM_RESTART_COUNT < max_requeues)); then\n"
    "    scontrol requeue \"$SLURM_JOB_ID\"\n"
    "else\n"
    "    echo \"faro: unfinished after $max_requeues requeues; --resume carries on\" >&2\n"
    "fi\n"
    "exit 75\n";

/* In a directive, a backslash escapes the next character, also inside quotes. */
static void append_directive_word(struct buffer *to, const char *word)
{
    const char *quote = is_plain_word(word) ? "" : "\"";
    buffer_printf(to, " %s", quote);
    for (; *word; word++)
        buffer_printf(to, "%s%c", strchr("\"\\", *word) ? "\\" : "", *word);
    buffer_printf(to, "%s", quote);
}

/* The user's come last, where they override the others. */
static void append_directives(const struct batch_job *job, struct buffer *to)
{
    buffer_printf(to, "#!/bin/bash\n#SBATCH --job-name=faro\n%s",
                  job->resumes ? requeue_directives : "");
    if (!*job->slurm_options)
        return;
    buffer_printf(to, "#SBATCH");
    for (char *const *option = job->slurm_options; *option; option++)
        append_directive_word(to, *option);
    buffer_printf(to, "\n");
}

static void append_resume_options(const struct batch_job *job, struct buffer *to)
{
    buffer_printf(to,
                  "max_requeues=%d time_is_up=0 resume=()\n"
                  "((SLURM_RESTART_COUNT)) && resume=(--resume",
                  job->is_endless ? INT32_MAX : 10);
    if (job->checkpoint) {
        buffer_printf(to, " --checkpoint ");
        append_shell_word(to, job->checkpoint);
    }
    buffer_printf(to, ")\n");
}

void batch_script_write(const struct batch_job *job, struct buffer *to)
{
    append_directives(job, to);
    buffer_printf(to, "\nranks=${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES}\n");
    if (job->resumes)
        append_resume_options(job, to);
    else
        buffer_printf(to, "exec ");
    append_shell_word(to, job->program);
    buffer_printf(to, " -np \"$ranks\"");
    if (job->recovery)
        buffer_printf(to, " --recovery %s", job->recovery);
    buffer_printf(to, " %s%s", job->command[0], job->resumes ? " \"${resume[@]}\"" : "");
    if (job->names_its_run)
        buffer_printf(to, " --run-id \"slurm-$SLURM_JOB_ID\"");
    for (char *const *word = job->command + 1; *word; word++) {
        buffer_printf(to, " ");
        append_shell_word(to, *word);
    }
    buffer_printf(to, "%s", job->resumes ? requeue_if_time_is_up : "\n");
}
