#include "bench/bench_rank.h"

#include "base/clock.h"
#include "base/system/stop_signals.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>

#define CHECK_INTERVAL (100 * MILLISECOND)

static int prepare(struct bench_rank *self, struct error *error)
{
    const struct plan *plan = self->plan;
    const struct world *world = &self->team.world;
    struct budget *budget = &self->budget;
    struct settings settings = {.slots = 1, .scratch = plan->scratch};
    if (budget_plan(budget, &settings, world, error))
        return -1;
    self->machine_memory = budget->memory;
    settings.memory = plan->memory;
    self->sites = topology_find(world, plan->topology, error);
    if (!self->sites || budget_plan(budget, &settings, world, error) ||
        run_store_create(&self->store, budget->arena, budget->scratch, budget->scratch_files,
                         error) ||
        run_space_init(&self->space, &self->store, error))
        return -1;
    self->space.reserved = budget->landing;
    return 0;
}

static int turn_while_waiting(struct team *team, struct error *error)
{
    return bench_rank_turn((struct bench_rank *)team, error);
}

int bench_rank_start(struct bench_rank *self, struct error *error)
{
    struct team *team = &self->team;
    /* Past a limit on file size, a write should fail like any other. */
    signal(SIGXFSZ, SIG_IGN);
    stop_signals_catch();
    team->while_waiting = turn_while_waiting;
    if (team_start(team, self->plan->timeout, error) || helper_thread_start(&self->helper, error))
        return team_fall_out_of_step(team);
    naps_init(&self->naps, &team->world);
    return team_agree(team, prepare(self, error), error);
}

void bench_rank_stop(struct bench_rank *self, int exit_status)
{
    helper_thread_stop(&self->helper);
    if (!self->team.is_out_of_step) {
        run_space_free(&self->space);
        run_store_close(&self->store);
    }
    free(self->sites);
    team_stop(&self->team, exit_status);
}

static int check_on_others(struct bench_rank *self, struct error *error)
{
    struct team *team = &self->team;
    if (team->now - self->checked_at <= CHECK_INTERVAL)
        return 0;
    self->checked_at = team->now;
    if (team->world.rank == 0)
        self->observer->progress(self->observer, NULL);
    for (int peer = 0; peer < team->world.size; peer++)
        if (world_saw_rank_exit(&team->world, peer) || links_is_broken(team->links, peer))
            return error_set(error, "rank %d was lost", peer);
    if (team->now - team->waits_since > team->timeout)
        return error_set(error, "a rank was lost, or a step took longer than --timeout");
    return 0;
}

int bench_rank_turn(struct bench_rank *self, struct error *error)
{
    struct team *team = &self->team;
    struct exchange *exchange = self->is_exchanging ? &self->exchange : NULL;
    struct turn last = {self->active || team->now == team->waits_since,
                        exchange && exchange_is_busy(exchange), .idle_slot = true};
    struct timespec nap = clock_span(naps_next(&self->naps, team->now, last));
    bool heard = ppoll(&(struct pollfd){self->helper.fd, POLLIN, 0}, 1, &nap, NULL) > 0;
    team->now = clock_now();
    if (heard)
        helper_thread_collect(&self->helper);
    int polled = links_poll(team->links);
    self->active = (exchange && exchange_advance(exchange)) || heard || polled;

    int status;
    if (polled < 0 || (exchange && exchange->out_of_memory))
        status = error_no_memory(error);
    else if (exchange && exchange->left_collective)
        status = error_set(error, "a rank was lost");
    else
        status = check_on_others(self, error);
    return status ? team_fall_out_of_step(team) : 0;
}

/* The links are left alone, so that no question is answered before the start. */
static int spin(struct team *team, struct error *error)
{
    struct bench_rank *self = (struct bench_rank *)team;
    if (!self->naps.has_core)
        sched_yield();
    team->now = clock_now();
    return check_on_others(self, error) ? team_fall_out_of_step(team) : 0;
}

int bench_rank_start_together(struct bench_rank *self, struct error *error)
{
    struct team *team = &self->team;
    if (team_meet(team, error))
        return -1;
    team->while_waiting = spin;
    int status = team_meet(team, error);
    team->while_waiting = turn_while_waiting;
    team_begin_wait(team);
    return status;
}
