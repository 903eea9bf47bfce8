/* The master's part in --inject: it knows how far the job is, so it says when a fault strikes. */
#include "history/events.h"
#include "rank/master_state.h"

int master_check_faults(const struct master *master, struct error *error)
{
    const struct settings *settings = master->job.settings;
    for (size_t i = 0; i < settings->faults.count; i++) {
        const struct fault *fault = &settings->faults.items[i];
        uint32_t tasks = fault->kind == TASK_MAP ? master->spec.maps : master->spec.reducers;
        if (fault->rank >= master->rank->world.size)
            return error_permanent(error, "--inject %s: the ranks are 0 to %d", fault->spec,
                                   master->rank->world.size - 1);
        if (!*master->spec.driver &&
            (fault->action == FAULT_CRASH ? fault->task >= tasks
                                          : fault->kind == TASK_REDUCE && !tasks))
            return error_permanent(error, "--inject %s: the job has %u %s task%s, numbered from 0",
                                   fault->spec, tasks, task_kind_name(fault->kind),
                                   tasks == 1 ? "" : "s");
    }
    return 0;
}

static bool is_due(const struct master *master, const struct fault *fault)
{
    if ((fault->kind == TASK_REDUCE && !master->said_maps_done) ||
        (master->spec.step && master->spec.step < fault->step))
        return false;
    /* A map that has read all its input is not yet done. */
    bool reached = fault->share >= 1
                       ? master_job(master)->finished[fault->kind] ==
                             master_job(master)->task_counts[fault->kind]
                       : sched_progress(pool_job_sched(master->sched), fault->kind) >= fault->share;
    return reached && master->rank->now - master->root->started_at >= fault->delay;
}

void master_fire_due_faults(struct master *master)
{
    struct rank *rank = master->rank;
    for (size_t i = 0; master->sched && !master->decided && i < master->job.settings->faults.count;
         i++) {
        const struct fault *fault = &master->job.settings->faults.items[i];
        /* It is logged first, so that no later master fires it again. */
        if (fault->action == FAULT_CRASH ||
            master_job(master->root)->launch.fired_faults >> i & 1 || !is_due(master, fault) ||
            !master_log(master->root, event_inject((int)i, fault->spec)))
            continue;
        master_notice(master, "injecting %s", fault->spec);
        struct buffer order = message_begin(rank, ORDER_FAULT);
        wire_put(&order, fault->action);
        wire_put(&order, fault->amount);
        message_send(rank, fault->rank == WHOEVER_LEADS ? rank->world.rank : fault->rank, &order);
    }
}

bool master_should_crash(struct master *master, struct attempt_id attempt)
{
    const struct settings *settings = master->job.settings;
    uint32_t *crashes = &master->records[attempt.kind][attempt.task].crashes_injected;
    for (size_t i = 0; i < settings->faults.count; i++) {
        const struct fault *fault = &settings->faults.items[i];
        if (fault->action == FAULT_CRASH && fault->kind == attempt.kind &&
            fault->task == attempt.task && *crashes < fault->amount) {
            ++*crashes;
            return master_log(master->root, event_inject((int)i, fault->spec));
        }
    }
    return false;
}
