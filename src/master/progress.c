/* How far a job is, and what it waits for. */
#include "base/units.h"
#include "master/state.h"

/* A shorter wait is not worth a word. */
#define LONG_WAIT (2 * SECOND)
#define LONG_STANDSTILL (5 * SECOND)

static void describe_file_action(const struct master *master, const struct file_action *action,
                                 struct buffer *to)
{
    static const char *const purposes[] = {[FILE_INSPECT] = "look at the output",
                                           [FILE_CLAIM] = "make the output directory",
                                           [FILE_FENCE] = "set up the job's directories",
                                           [FILE_APPEND] = "write the job's log",
                                           [FILE_PREPARE] = "prepare a step",
                                           [FILE_PUBLISH] = "publish ",
                                           [FILE_DISCARD] = "tidy up",
                                           [FILE_REMOVE] = "tidy up",
                                           [FILE_CHECK] = "answer",
                                           [FILE_COMMIT] = "make the output durable",
                                           [FILE_CLOSE] = "tidy up",
                                           [FILE_DELIVER] = "put the output in its place"};
    buffer_printf(to, "the %s to %s", output_is_in_store(action->output) ? "store" : "file system",
                  purposes[action->type]);
    if (action->type != FILE_PUBLISH)
        return;
    buffer_printf(to, "%s", buffer_text(&action->path));
    if (master->outstanding[FILE_PUBLISH] > 1)
        buffer_printf(to, " and %zu more", master->outstanding[FILE_PUBLISH] - 1);
}

static void describe_tasks(const struct step *step, struct buffer *to)
{
    struct attempt_id oldest;
    int rank;
    size_t running = sched_oldest_attempt(pool_job_sched(step->sched), &oldest, &rank);
    if (running)
        buffer_printf(to, "%s %u on rank %d", task_kind_name(oldest.kind), oldest.task, rank);
    else
        buffer_printf(to, "a free slot");
    if (running > 1)
        buffer_printf(to, " and %zu more", running - 1);
}

static void describe_wait(const struct master *master, const struct step *shown, struct buffer *to)
{
    const struct file_action *oldest = STAILQ_FIRST(&master->file_actions);
    int awaited = master_cluster(master)->awaited;
    bool plans_for_long = master->state == MASTER_PLANNING &&
                          master_now(master) - master->planning_since >= LONG_WAIT;
    if (oldest && master_now(master) - oldest->issued_at >= LONG_WAIT)
        describe_file_action(master, oldest, to);
    else if (plans_for_long && master->proposal.encoded.size)
        buffer_printf(to, "%d rank%s to join", awaited, plural(awaited));
    else if (plans_for_long)
        buffer_printf(to, "the job to be planned");
    else if (master->state == MASTER_FINISHING &&
             master_now(master) - master->finishing_since >= LONG_WAIT)
        buffer_printf(to, job_adds_version(&master_settings(master)->request.params)
                              ? "the new version"
                          : job_writes_elsewhere(&master_settings(master)->request.params)
                              ? "the last transaction"
                              : "the parts to be joined");
    else if (shown && shown->run != RUN_WHOLE)
        buffer_printf(to, "lost parts to be %s",
                      shown->run == RUN_REMAKE ? "made again" : "restored");
    else if (shown && master_now(master) - master->progressed_at >= LONG_STANDSTILL)
        describe_tasks(shown, to);
}

/* Of steps that run side by side, the earliest is shown. */
static const struct step *step_to_show(const struct master *master)
{
    const struct step *shown = NULL;
    for (size_t i = 0; i < master->active.count; i++) {
        const struct step *step = master->active.items[i];
        if (step->sched && (!shown || shown->number == OUTPUT_STEP ||
                            (step->number != OUTPUT_STEP && step->number < shown->number)))
            shown = step;
    }
    return shown;
}

void master_show_progress(struct master *master)
{
    const struct step *step = step_to_show(master);
    const struct counters *attempts = &master_history(master)->launch.counters;
    struct buffer wait = {0};
    struct job_progress progress = {.elapsed = master->leader->time - master->job.launch_time,
                                    .retries = attempts->values[NUM_FAILED_MAPS] +
                                               attempts->values[NUM_FAILED_REDUCES] -
                                               master->failures_of_skipped,
                                    .skipped = master->skipped_maps};
    progress.finished = (uint64_t)master_history(master)->finished[TASK_MAP] +
                        master_history(master)->finished[TASK_REDUCE] +
                        json_array_size(master_history(master)->steps);
    if (step) {
        progress.step = step->number;
        progress.label = step_label(step);
        progress.stages = step_spec(step)->reducers && step->run != RUN_RESTORE ? 2 : 1;
        for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
            progress.done[kind] = sched_progress(pool_job_sched(step->sched), kind);
    }
    double sum = 2.0 * progress.step + progress.done[TASK_MAP] + progress.done[TASK_REDUCE];
    if (sum != master->shown_progress || !step || !master->progressed_at)
        master->progressed_at = master_now(master);
    master->shown_progress = sum;
    describe_wait(master, step, &wait);
    progress.waits_for = wait.data;
    if (progress.stages || progress.waits_for)
        master->job.observer->progress(master->job.observer, &progress);
    buffer_free(&wait);
}
