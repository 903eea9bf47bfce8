#include "rank/job_program.h"

#include "rank/leader.h"
#include "rank/tenure.h"

#include <errno.h>

#define THE_JOB 1

struct job_program {
    struct program base;
    uint32_t claimed_epoch; /* the latest seen on disk */
};

static void on_end(void *context, enum exit_status status)
{
    leader_shut_down(((struct program *)context)->rank->leadership, status);
}

/* `epoch` is the one to claim, or 0 for the next. */
static void claim_and_lead(struct job_program *program, uint32_t epoch)
{
    struct rank *rank = program->base.rank;
    struct assignment job = {.number = THE_JOB,
                             .settings = rank->settings,
                             .observer = rank->observer,
                             .launch_id = rank->launch_id,
                             .launch_time = rank->launch_time,
                             .recovering = epoch || rank->settings->restarted,
                             .directory = "",
                             .on_end = on_end,
                             .context = program};
    struct master *master = master_create(rank, &job, epoch);
    if (!master) {
        rank_run_out_of_memory(rank);
    } else if ((epoch && errno == EEXIST) ||
               !leader_begin(rank, MAX(master_tag(master).epoch, rank->term + 1))) {
        master_destroy(master);
    } else {
        leader_add(rank->leadership, master);
    }
}

static int64_t lead(struct program *base, bool takes_over)
{
    struct job_program *program = (struct job_program *)base;
    struct rank *rank = base->rank;
    if (!takes_over) {
        claim_and_lead(program, 0);
        return 0;
    }
    uint32_t claimed;
    if (tenure_is_barred(rank->settings->request.output, &rank->world, &claimed)) {
        rank_step_aside(rank);
    } else if (claimed > MAX(program->claimed_epoch, rank->term)) {
        program->claimed_epoch = claimed;
        return rank->settings->rank_timeout;
    } else {
        claim_and_lead(program, claimed + 1);
    }
    return 0;
}

static void stop(struct program *base, enum exit_status status, const char *cause)
{
    struct master *master = leader_find(base->rank->leadership, THE_JOB);
    if (master)
        master_end(master, status, cause);
}

struct program *job_program(void)
{
    static struct job_program program = {.base = {.lead = lead, .stop = stop}};
    return &program.base;
}
