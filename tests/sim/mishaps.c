/* When mishaps strike, and what they do. Those of files only lie in wait here; disk.c has the rest.
 */
#include "parts.h"

void rank_crash(struct rank *rank)
{
    trace(rank, "crashes");
    rank->state = RANK_CRASHED;
}

void rank_pause(struct rank *rank, int64_t duration)
{
    if (rank->paused_until > rank->sim->now)
        return;
    trace(rank, "is paused for %s", format_duration(duration).text);
    rank->paused_until = rank->sim->now + duration;
    rank->time_paused += duration;
}

static void cut(struct rank *rank, int peer, int64_t duration)
{
    if (peer == rank->index)
        return;
    trace(rank, "cannot reach rank %d for %s", peer, format_duration(duration).text);
    rank->links[peer].cut_until = MAX(rank->links[peer].cut_until, rank->sim->now + duration);
    rank->sim->was_cut = true;
}

static void strike(struct sim *sim, struct mishap *mishap)
{
    struct rank *rank =
        &sim->ranks[mishap->rank == WHOEVER_LEADS ? sim->latest_leader : mishap->rank];
    if (rank->state >= RANK_EXITED)
        return;
    switch (mishap->type) {
    case MISHAP_CRASH:
        rank_crash(rank);
        break;
    case MISHAP_PAUSE:
        rank_pause(rank, mishap->duration);
        break;
    case MISHAP_CUT_OFF:
        for (int peer = 0; peer < sim->scenario->ranks; peer++) {
            cut(rank, peer, mishap->duration);
            cut(&sim->ranks[peer], rank->index, mishap->duration);
        }
        break;
    case MISHAP_CUT_ONE_WAY:
        cut(rank, mishap->peer, mishap->duration);
        break;
    case MISHAP_SIGNAL:
        rank->is_signalled = sim->was_signalled = true;
        break;
    default:
        rank->file_mishap = mishap;
    }
}

void mishaps_see_state(struct sim *sim, enum master_state state)
{
    sim->outcome.states[state] = true;
    for (int i = 0; i < sim->scenario->mishap_count; i++)
        if (sim->progress[i] == MISHAP_AWAITED && state && sim->mishaps[i].state == state)
            sim->progress[i] = MISHAP_CUED;
}

void mishaps_see_words(struct sim *sim, const char *text)
{
    for (int i = 0; i < sim->scenario->mishap_count; i++) {
        const struct mishap *mishap = &sim->mishaps[i];
        if (sim->progress[i] == MISHAP_AWAITED && mishap->words &&
            sim->now >= sim->launched_at + mishap->at && strstr(text, mishap->words))
            sim->progress[i] = MISHAP_CUED;
    }
}

void mishaps_see_time(struct sim *sim)
{
    for (int i = 0; i < sim->scenario->mishap_count; i++) {
        struct mishap *mishap = &sim->mishaps[i];
        if (sim->progress[i] != MISHAP_AWAITED || mishap->state || mishap->words ||
            sim->now < sim->launched_at + mishap->at)
            continue;
        sim->progress[i] = mishap->actions ? MISHAP_CUED : MISHAP_PAST;
        if (!mishap->actions)
            strike(sim, mishap);
    }
}

void mishaps_see_action(struct sim *sim)
{
    for (int i = 0; i < sim->scenario->mishap_count; i++) {
        if (sim->progress[i] == MISHAP_CUED && !sim->mishaps[i].actions--) {
            sim->progress[i] = MISHAP_PAST;
            strike(sim, &sim->mishaps[i]);
        }
    }
}
