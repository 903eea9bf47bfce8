/* The master's part in --inject: it knows how far the job is, so it says when a fault strikes. */
#include "base/units.h"
#include "master/state.h"

/* Hosts may have been lost since, so a rank that is not there is no mistake of the user's. */
static bool has_restarted(const struct master *master)
{
    const struct launch_state *logged = &master_history(master)->launch;
    return logged->id == master->job.launch_id &&
           (logged->restarts || logged->world != master_cluster(master)->world->id);
}

int master_check_faults(const struct master *master, const struct job_spec *spec,
                        struct error *error)
{
    const struct settings *settings = master_settings(master);
    int ranks = master_cluster(master)->world->size;
    for (size_t i = 0; i < settings->faults.count; i++) {
        const struct fault *fault = &settings->faults.items[i];
        uint32_t tasks = fault->kind == TASK_MAP ? spec->maps : spec->reducers;
        if (fault->rank >= ranks && !has_restarted(master))
            return error_permanent(error,
                                   "--inject %s: the ranks are 0 to %d; faro -np N starts N ranks",
                                   fault->spec, ranks - 1);
        if (!*spec->driver && (fault->action == FAULT_CRASH ? fault->task >= tasks
                                                            : fault->kind == TASK_REDUCE && !tasks))
            return error_permanent(error, "--inject %s: the job has %u %s task%s, numbered from 0",
                                   fault->spec, tasks, task_kind_name(fault->kind), plural(tasks));
    }
    return 0;
}

static bool is_due(const struct step *step, const struct fault *fault)
{
    if (step->state != STEP_RUNNING || step->run != RUN_WHOLE ||
        (fault->kind == TASK_REDUCE && !step->said_maps_done) ||
        (step->number != OUTPUT_STEP && step->number < fault->step))
        return false;
    const struct job_state *history = step_history(step);
    /* A map that has read all its input is not yet done. */
    bool reached =
        fault->fraction >= 1
            ? history->finished[fault->kind] == history->task_counts[fault->kind]
            : sched_progress(pool_job_sched(step->sched), fault->kind) >= fault->fraction;
    return reached && master_now(step->master) - step->master->started_at >= fault->delay;
}

/* It must be in the log first, so that no later master fires it again. All orders wait for that, so
 * that it still strikes at the moment that was asked for. */
static void fire(struct master *master, size_t index, const struct fault *fault)
{
    const struct cluster *cluster = master_cluster(master);
    master_log(master, event_inject((int)index, fault->spec));
    master_hold_orders_for_log(master);
    master_notice(master, "injecting %s", fault->spec);
    struct buffer order = message_begin(cluster->term, ORDER_FAULT);
    wire_put(&order, fault->action);
    wire_put(&order, fault->amount);
    master_send(master, fault->rank == WHOEVER_LEADS ? cluster->leader : fault->rank, &order);
}

static bool is_awaited(const struct master *master, size_t index)
{
    const struct fault *fault = &master_settings(master)->faults.items[index];
    return fault->action != FAULT_CRASH && fault->rank < master_cluster(master)->world->size &&
           !(master_history(master)->launch.fired_faults >> index & 1);
}

/* Progress is reported only now and then, so quick spans could run far past a fault's moment. */
static void set_milestone(struct step *step)
{
    const struct settings *settings = master_settings(step->master);
    double earliest = 1;
    for (size_t i = 0; i < settings->faults.count; i++) {
        const struct fault *fault = &settings->faults.items[i];
        if (is_awaited(step->master, i) && fault->kind == TASK_MAP && fault->fraction > 0 &&
            (step->number == OUTPUT_STEP || step->number >= fault->step))
            earliest = MIN(earliest, fault->fraction);
    }
    uint32_t milestone = earliest < 1 ? (uint32_t)(earliest * step_spec(step)->maps + 0.999) : 0;
    if (step->state != STEP_RUNNING || milestone == step->milestone)
        return;
    step->milestone = milestone;
    step_schedule(step, (struct sched_event){SCHED_MILESTONE, .splits = milestone});
}

void master_fire_due_faults(struct master *master)
{
    for (size_t i = 0; i < master_settings(master)->faults.count; i++) {
        const struct fault *fault = &master_settings(master)->faults.items[i];
        for (size_t s = 0; s < master->active.count; s++)
            if (master->state == MASTER_RUNNING && is_awaited(master, i) &&
                is_due(master->active.items[s], fault))
                fire(master, i, fault);
    }
    for (size_t s = 0; master_settings(master)->faults.count && s < master->active.count; s++)
        set_milestone(master->active.items[s]);
}

void step_isolate_crashes(struct step *step)
{
    const struct settings *settings = master_settings(step->master);
    for (size_t i = 0; i < settings->faults.count; i++) {
        const struct fault *fault = &settings->faults.items[i];
        if (fault->action == FAULT_CRASH && fault->kind == TASK_MAP)
            step_schedule(step, (struct sched_event){SCHED_FIX_SPAN, .attempt.task = fault->task});
    }
}

bool step_should_crash(struct step *step, struct attempt_id attempt)
{
    const struct settings *settings = master_settings(step->master);
    uint32_t *crashes = &step->records[attempt.kind][attempt.task].crashes_injected;
    for (size_t i = 0; i < settings->faults.count; i++) {
        const struct fault *fault = &settings->faults.items[i];
        if (fault->action == FAULT_CRASH && fault->kind == attempt.kind &&
            fault->task == attempt.task && *crashes < fault->amount) {
            ++*crashes;
            master_log(step->master, event_inject((int)i, fault->spec));
            return true;
        }
    }
    return false;
}
