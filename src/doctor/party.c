#include "doctor/party.h"

#include "base/clock.h"
#include "base/stop_signals.h"
#include "net/collective.h"

#include <limits.h>

/* Short, since a rank that waits may still be answering for a link that is being timed. */
#define SHORTEST_NAP 20
#define LONGEST_NAP MILLISECOND

static int fall_out_of_step(struct party *party)
{
    party->is_out_of_step = true;
    return -1;
}

int party_start(struct party *party, int64_t timeout, struct error *error)
{
    party->timeout = timeout;
    if (world_start(&party->world, timeout, error))
        return fall_out_of_step(party);
    party->links = links_create(&party->world, &party->now);
    if (party->links)
        return 0;
    error_no_memory(error);
    return fall_out_of_step(party);
}

void party_stop(struct party *party, int exit_status)
{
    if (party->links && !party->is_out_of_step)
        links_destroy(party->links);
    world_stop(&party->world, !party->is_out_of_step, exit_status);
}

int party_host_of(const struct party *party, int rank)
{
    const struct peer *peers = party->world.peers;
    int first = 0;
    while (peers[first].machine != peers[rank].machine)
        first++;
    return first;
}

void party_begin_wait(struct party *party)
{
    party->waits_since = party->now = clock_now();
}

int party_turn(struct party *party, struct error *error)
{
    party->now = clock_now();
    if (links_poll(party->links) < 0)
        error_no_memory(error);
    else if (stop_signals_seen())
        error_set(error, "stopped by a signal");
    else if (party->now - party->waits_since > party->timeout)
        error_set(error, "a rank was lost, or did not answer for %s",
                  format_duration(party->timeout).text);
    else
        return 0;
    return fall_out_of_step(party);
}

static int await(struct party *party, struct collective *collective, struct error *error)
{
    party_begin_wait(party);
    int status;
    while (!(status = collective_poll(collective))) {
        if (party_turn(party, error))
            return -1;
        clock_sleep(MIN(MAX((party->now - party->waits_since) / 256, SHORTEST_NAP), LONGEST_NAP));
    }
    if (status > 0)
        return 0;
    error_set(error, "a rank was lost");
    return fall_out_of_step(party);
}

int party_meet(struct party *party, struct error *error)
{
    struct collective barrier;
    if (party->world.size == 1)
        return 0;
    collective_begin_barrier(&barrier, &party->world);
    return await(party, &barrier, error);
}

int party_share(struct party *party, void *all, size_t size_each, struct error *error)
{
    struct collective gather;
    if (party->world.size == 1)
        return 0;
    collective_begin_allgather(&gather, &party->world, all, size_each);
    return await(party, &gather, error);
}

int party_collect(struct party *party, const struct buffer *text, struct buffer *all,
                  struct error *error)
{
    size_t ranks = (size_t)party->world.size;
    if (ranks == 1) {
        buffer_append(all, buffer_text(text), text->size + 1);
        return all->failed ? error_no_memory(error) : 0;
    }
    int *numbers = allocate_zeroed(4 * ranks * sizeof *numbers, error);
    if (!numbers)
        return fall_out_of_step(party);
    struct portions sent = {(char *)buffer_text(text), numbers, numbers + ranks};
    struct portions received = {NULL, numbers + 2 * ranks, numbers + 3 * ranks};
    sent.counts[0] = received.counts[party->world.rank] = (int)text->size + 1;
    if (party_share(party, received.counts, sizeof(int), error))
        return -1; /* NOLINT(clang-analyzer-unix.Malloc): they stay MPI's */
    size_t total = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        received.counts[rank] = party->world.rank == 0 ? received.counts[rank] : 0;
        received.offsets[rank] = (int)total;
        total += (size_t)received.counts[rank];
    }
    if (total > INT_MAX || !(received.data = buffer_extend(all, total + 1))) {
        free(numbers);
        error_no_memory(error);
        return fall_out_of_step(party);
    }
    struct collective gather;
    collective_begin_alltoallv(&gather, &party->world, &sent, &received);
    if (await(party, &gather, error))
        return -1; /* NOLINT(clang-analyzer-unix.Malloc) */
    buffer_truncate(all, all->size - 1);
    free(numbers);
    return 0;
}
