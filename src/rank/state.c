#include "rank/state.h"

#include "base/clock.h"

void rank_control(struct rank *rank, struct control_event event)
{
    event.now = rank->now;
    event.time = clock_read(CLOCK_REALTIME);
    if (rank->state != RANK_FAILED && control_step(&rank->control, &event))
        rank_run_out_of_memory(rank);
}

void rank_send(struct rank *rank, int peer, struct buffer *message)
{
    links_post(rank->links, TOPIC_RANKS, peer, message);
    buffer_free(message);
}

void rank_give_up(struct rank *rank, const struct error *cause)
{
    struct observer *observer = rank->program->observer;
    struct error told = *cause;
    if (rank_is_leaving(rank))
        return;
    rank->state = RANK_FAILED;
    if (rank->world.size - rank_cluster(rank)->lost > 1) {
        error_prefix(&told, "rank %d drops out", rank->world.rank);
        observer->notice(observer, told.message);
        return;
    }
    observer_end_without_master(observer, STATUS_FAILED, told.message, rank->launch_time);
}

void rank_run_out_of_memory(struct rank *rank)
{
    struct error error;
    error_no_memory(&error);
    rank_give_up(rank, &error);
}

void rank_end_program(struct rank *rank, struct job_ending ending)
{
    if (rank->state != RANK_RUNNING)
        return;
    rank->state = RANK_ENDING;
    rank->ending = ending;
    buffer_printf(&rank->cause, "%s", ending.cause);
    rank->ending.cause = buffer_text(&rank->cause);
    struct error error;
    if (storage_close(&rank->storage, ending.status != STATUS_STOPPED, &error))
        rank_give_up(rank, &error);
}
