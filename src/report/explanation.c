#include "report/explanation.h"

#include "attempt/transcript.h"

static const char *const titles[EXPLAINED_STEPS] = {
    [EXPLAINED_SPLIT] = "Splits: the records that each map reads",
    [EXPLAINED_MAPPED] = "Map output: what each map emits, in order",
    [EXPLAINED_COMBINED] = "Combined: what the combiner leaves of it",
    [EXPLAINED_PARTITIONED] = "Partitioned: what each map has for each reducer, sorted",
    [EXPLAINED_GROUPED] = "Grouped: each reducer's keys and their values, after the shuffle",
    [EXPLAINED_REDUCED] = "Reduced: what each reducer writes",
};

static const char *const unsorted_titles[EXPLAINED_STEPS] = {
    [EXPLAINED_PARTITIONED] = "Partitioned: what each map has for each reducer, as emitted",
    [EXPLAINED_GROUPED] = "Gathered: each reducer's records, map by map, after the shuffle",
};

static void append_step(const struct job_state *job, enum explained_step step, struct buffer *to)
{
    enum task_kind kind = step < EXPLAINED_GROUPED ? TASK_MAP : TASK_REDUCE;
    size_t before = to->size;
    for (uint32_t task = 0; task < job->task_counts[kind]; task++) {
        const char *transcript = job_state_transcript(job, kind, task);
        faro_bytes section = transcript_section(transcript ? transcript : "", step);
        buffer_append(to, section.data, section.size);
        if (!transcript)
            buffer_printf(to, "  %s %u %s\n", kind == TASK_MAP ? "map" : "reducer", task,
                          job->tasks[kind][task].state == TASK_DONE ? "ran without --explain"
                                                                    : "did not finish");
    }
    if (to->size == before)
        buffer_printf(to,
                      step == EXPLAINED_COMBINED ? "  The job has no combiner.\n" : "  Nothing.\n");
}

void explanation_as_text(const struct job_state *job, struct buffer *to)
{
    enum explained_step end = job->task_counts[TASK_REDUCE] ? EXPLAINED_STEPS : EXPLAINED_COMBINED;
    for (enum explained_step step = 0; job->transcripts && step < end; step++) {
        buffer_printf(to, "%d. %s\n", (int)step + 1,
                      job->unsorted && unsorted_titles[step] ? unsorted_titles[step]
                                                             : titles[step]);
        append_step(job, step, to);
        buffer_printf(to, "\n");
    }
}
