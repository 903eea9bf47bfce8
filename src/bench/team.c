#include "bench/team.h"

#include "base/clock.h"
#include "base/stop_signals.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>

#define CHECK_INTERVAL (100 * MILLISECOND)
#define CAUSE_SIZE 400

static int prepare(struct team *team, struct error *error)
{
    const struct plan *plan = team->plan;
    struct budget *budget = &team->budget;
    struct settings settings = {.slots = 1, .scratch = plan->scratch};
    if (budget_plan(budget, &settings, &team->world, error))
        return -1;
    team->machine_memory = budget->memory;
    settings.memory = plan->memory;
    team->sites = topology_find(&team->world, plan->topology, error);
    if (!team->sites || budget_plan(budget, &settings, &team->world, error) ||
        run_store_create(&team->store, budget->arena, budget->scratch, budget->scratch_files,
                         error) ||
        run_space_init(&team->space, &team->store, error))
        return -1;
    team->space.reserved = budget->landing;
    return 0;
}

int team_start(struct team *team, struct error *error)
{
    /* Past a limit on file size, a write should fail like any other. */
    signal(SIGXFSZ, SIG_IGN);
    stop_signals_catch();
    if (world_start(&team->world, team->plan->timeout, error) ||
        helper_thread_start(&team->helper, error))
        return team_break(team);
    naps_init(&team->naps, &team->world);
    team->links = links_create(&team->world, &team->now);
    if (!team->links) {
        error_no_memory(error);
        return team_break(team);
    }
    return team_agree(team, prepare(team, error), error);
}

void team_stop(struct team *team, int exit_status)
{
    helper_thread_stop(&team->helper);
    if (!team->broken) {
        links_destroy(team->links);
        run_space_free(&team->space);
        run_store_close(&team->store);
    }
    free(team->sites);
    world_stop(&team->world, !team->broken, exit_status);
}

int team_break(struct team *team)
{
    team->broken = true;
    return -1;
}

/* From here, the ranks have the plan's timeout to get further. */
static void begin_step(struct team *team)
{
    team->step_began = team->now = clock_now();
    team->active = true;
}

static int check_on_others(struct team *team, struct error *error)
{
    team->checked_at = team->now;
    if (team->world.rank == 0)
        team->observer->progress(team->observer, NULL);
    for (int peer = 0; peer < team->world.size; peer++)
        if (world_saw_rank_exit(&team->world, peer) || links_is_broken(team->links, peer))
            return error_set(error, "rank %d was lost", peer);
    if (team->now - team->step_began > team->plan->timeout)
        return error_set(error, "a rank was lost, or a step took longer than --timeout");
    return 0;
}

int team_turn(struct team *team, struct exchange *exchange, struct error *error)
{
    struct turn last = {team->active, exchange && exchange_is_busy(exchange), .idle_slot = true};
    struct timespec nap = clock_span(naps_next(&team->naps, team->now, last));
    bool heard = ppoll(&(struct pollfd){team->helper.fd, POLLIN, 0}, 1, &nap, NULL) > 0;
    team->now = clock_now();
    if (heard)
        helper_thread_collect(&team->helper);
    int polled = links_poll(team->links);
    team->active = (exchange && exchange_advance(exchange)) || heard || polled;

    int status = 0;
    if (polled < 0 || (exchange && exchange->out_of_memory))
        status = error_no_memory(error);
    else if (exchange && exchange->left_collective)
        status = error_set(error, "a rank was lost");
    else if (team->now - team->checked_at > CHECK_INTERVAL)
        status = check_on_others(team, error);
    return status ? team_break(team) : 0;
}

static int lose_collective(struct team *team, struct error *error)
{
    error_set(error, "a rank was lost");
    return team_break(team);
}

int team_await(struct team *team, struct collective *collective, struct exchange *exchange,
               struct error *error)
{
    begin_step(team);
    int status;
    while (!(status = collective_poll(collective)))
        if (team_turn(team, exchange, error))
            return -1;
    return status < 0 ? lose_collective(team, error) : 0;
}

int team_barrier(struct team *team, struct exchange *exchange, struct error *error)
{
    struct collective barrier;
    if (team->world.size == 1)
        return 0;
    collective_begin_barrier(&barrier, &team->world);
    return team_await(team, &barrier, exchange, error);
}

/* The links are left alone, so that no question is answered before the start. */
int team_start_together(struct team *team, struct error *error)
{
    struct collective barrier;
    int status = 0;
    if (team_barrier(team, NULL, error))
        return -1;
    if (team->world.size > 1)
        collective_begin_barrier(&barrier, &team->world);
    while (team->world.size > 1 && !(status = collective_poll(&barrier))) {
        if (!team->naps.has_core)
            sched_yield();
        team->now = clock_now();
        if (team->now - team->checked_at > CHECK_INTERVAL && check_on_others(team, error))
            return team_break(team);
    }
    begin_step(team);
    return status < 0 ? lose_collective(team, error) : 0;
}

int team_gather(struct team *team, void *all, size_t size_each, struct error *error)
{
    struct collective gather;
    if (team->world.size == 1)
        return 0;
    collective_begin_allgather(&gather, &team->world, all, size_each);
    return team_await(team, &gather, NULL, error);
}

int team_agree(struct team *team, int status, struct error *error)
{
    if (!status && stop_signals_seen())
        status = error_set(error, "stopped by a signal");
    if (team->broken || team->world.size == 1)
        return status;
    char(*causes)[CAUSE_SIZE] = calloc((size_t)team->world.size, sizeof *causes);
    if (!causes) {
        error_no_memory(error);
        return team_break(team);
    }
    if (status)
        snprintf(causes[team->world.rank], CAUSE_SIZE, "%.*s", CAUSE_SIZE - 1, error->message);
    if (team_gather(team, causes, sizeof *causes, error))
        return -1; /* NOLINT(clang-analyzer-unix.Malloc): they stay MPI's */
    status = 0;
    for (int rank = 0; !status && rank < team->world.size; rank++)
        if (*causes[rank])
            status = error_set(error, "on rank %d: %s", rank, causes[rank]);
    free(causes);
    return status;
}
