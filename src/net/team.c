#include "net/team.h"

#include "base/clock.h"
#include "base/system/stop_signals.h"

#include <limits.h>
#include <stdio.h>

/* Short, since a rank that waits may still be answering for a link that is being timed. */
#define SHORTEST_NAP 20
#define LONGEST_NAP MILLISECOND
#define CAUSE_SIZE 400

int team_fall_out_of_step(struct team *team)
{
    team->is_out_of_step = true;
    return -1;
}

int team_start(struct team *team, int64_t timeout, struct error *error)
{
    team->timeout = timeout;
    if (world_start(&team->world, timeout, error))
        return team_fall_out_of_step(team);
    team->links = links_create(&team->world, &team->now);
    if (team->links)
        return 0;
    error_no_memory(error);
    return team_fall_out_of_step(team);
}

void team_stop(struct team *team, int exit_status)
{
    if (team->links && !team->is_out_of_step)
        links_destroy(team->links);
    world_stop(&team->world, !team->is_out_of_step, exit_status);
}

int team_host_of(const struct team *team, int rank)
{
    const struct peer *peers = team->world.peers;
    int first = 0;
    while (peers[first].machine != peers[rank].machine)
        first++;
    return first;
}

void team_begin_wait(struct team *team)
{
    team->waits_since = team->now = clock_now();
}

int team_turn(struct team *team, struct error *error)
{
    team->now = clock_now();
    if (links_poll(team->links) < 0)
        error_no_memory(error);
    else if (stop_signals_seen())
        error_set(error, "stopped by a signal");
    else if (team->now - team->waits_since > team->timeout)
        error_set(error, "a rank was lost, or did not answer for %s",
                  format_duration(team->timeout).text);
    else
        return 0;
    return team_fall_out_of_step(team);
}

static int turn_and_nap(struct team *team, struct error *error)
{
    if (team_turn(team, error))
        return -1;
    clock_sleep(MIN(MAX((team->now - team->waits_since) / 256, SHORTEST_NAP), LONGEST_NAP));
    return 0;
}

int team_await(struct team *team, struct collective *collective, struct error *error)
{
    team_begin_wait(team);
    int status;
    while (!(status = collective_poll(collective)))
        if (team->while_waiting ? team->while_waiting(team, error) : turn_and_nap(team, error))
            return -1;
    if (status > 0)
        return 0;
    error_set(error, "a rank was lost");
    return team_fall_out_of_step(team);
}

int team_meet(struct team *team, struct error *error)
{
    struct collective barrier;
    if (team->world.size == 1)
        return 0;
    collective_begin_barrier(&barrier, &team->world);
    return team_await(team, &barrier, error);
}

int team_share(struct team *team, void *all, size_t size_each, struct error *error)
{
    struct collective gather;
    if (team->world.size == 1)
        return 0;
    collective_begin_allgather(&gather, &team->world, all, size_each);
    return team_await(team, &gather, error);
}

int team_collect(struct team *team, const struct buffer *text, struct buffer *all,
                 struct error *error)
{
    size_t ranks = (size_t)team->world.size;
    if (ranks == 1) {
        buffer_append(all, buffer_text(text), text->size + 1);
        return all->failed ? error_no_memory(error) : 0;
    }
    int *numbers = allocate_zeroed(4 * ranks * sizeof *numbers, error);
    if (!numbers)
        return team_fall_out_of_step(team);
    struct portions sent = {(char *)buffer_text(text), numbers, numbers + ranks};
    struct portions received = {NULL, numbers + 2 * ranks, numbers + 3 * ranks};
    sent.counts[0] = received.counts[team->world.rank] = (int)text->size + 1;
    if (team_share(team, received.counts, sizeof(int), error))
        return -1; /* NOLINT(clang-analyzer-unix.Malloc): they stay MPI's */
    size_t total = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        received.counts[rank] = team->world.rank == 0 ? received.counts[rank] : 0;
        received.offsets[rank] = (int)total;
        total += (size_t)received.counts[rank];
    }
    if (total > INT_MAX || !(received.data = buffer_extend(all, total + 1))) {
        free(numbers);
        error_no_memory(error);
        return team_fall_out_of_step(team);
    }
    struct collective gather;
    collective_begin_alltoallv(&gather, &team->world, &sent, &received);
    if (team_await(team, &gather, error))
        return -1; /* NOLINT(clang-analyzer-unix.Malloc) */
    buffer_truncate(all, all->size - 1);
    free(numbers);
    return 0;
}

int team_agree(struct team *team, int status, struct error *error)
{
    if (!status && stop_signals_seen())
        status = error_set(error, "stopped by a signal");
    if (team->is_out_of_step || team->world.size == 1)
        return status;
    char(*causes)[CAUSE_SIZE] = calloc((size_t)team->world.size, sizeof *causes);
    if (!causes) {
        error_no_memory(error);
        return team_fall_out_of_step(team);
    }
    if (status)
        snprintf(causes[team->world.rank], CAUSE_SIZE, "%.*s", CAUSE_SIZE - 1, error->message);
    if (team_share(team, causes, sizeof *causes, error))
        return -1; /* NOLINT(clang-analyzer-unix.Malloc): they stay MPI's */
    status = 0;
    for (int rank = 0; !status && rank < team->world.size; rank++)
        if (*causes[rank])
            status = error_set(error, "on rank %d: %s", rank, causes[rank]);
    free(causes);
    return status;
}
