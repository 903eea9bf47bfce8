#include "sched/spans.h"

#include "sched/locality.h"
#include "sched/pace.h"

/* With less than this left, a span ends before another slot has warmed a table for its tail. */
#define WORTH_SHARING (30 * MILLISECOND)

/* ---- Choosing ---- */

/* All slots should finish together, and none that is idle go without. A small remainder is not
 * left for a busy slot, which would build a table for it. */
static uint64_t even_share(const struct sched *sched)
{
    const struct phase *maps = &sched->phases[TASK_MAP];
    uint64_t pending = maps->in_state[TASK_PENDING], given_out = maps->count - pending;
    if (sched->milestone > given_out)
        pending = MIN(pending, sched->milestone - given_out);
    uint64_t unread = (uint64_t)MAX(maps->in_state[TASK_RUNNING] - maps->progress, 0);
    uint64_t of_all = divide_up(pending + unread, sched->usable_slots);
    uint64_t of_idle = divide_up(pending, MAX(count_idle_slots(sched), 1));
    return of_idle < 2 * of_all ? of_idle : of_all;
}

/* A share that takes too long is done in equal spans, which leaves no short one at the end. */
static uint32_t wanted_length(const struct sched *sched)
{
    uint64_t share = even_share(sched), limit = (uint64_t)sched->config.span_time;
    uint64_t time = share * (uint64_t)durations_median(&sched->phases[TASK_MAP].durations);
    uint64_t spans = MAX((time + limit / 2) / limit, divide_up(share, MAX_SPAN));
    return (uint32_t)divide_up(share, spans);
}

static bool may_join(const struct sched *sched, const struct task *neighbour,
                     const struct task *map, const struct rank *rank)
{
    return neighbour->link.list == &sched->pending_maps &&
           (map->is_fixed || locality_of(sched, neighbour, rank) == locality_of(sched, map, rank));
}

/* Grows a span around the map: forwards, and then backwards. */
static struct task_span widen(const struct sched *sched, struct task *map, const struct rank *rank,
                              uint32_t length)
{
    const struct phase *maps = &sched->phases[TASK_MAP];
    struct task *first = map, *past = map + 1;
    while (past - first < length && past < maps->tasks + maps->count && !past->follows_bound &&
           may_join(sched, past, map, rank))
        past++;
    while (past - first < length && first > maps->tasks && !first->follows_bound &&
           may_join(sched, first - 1, map, rank))
        first--;
    return (struct task_span){first, (uint32_t)(past - first)};
}

struct task_span sched_choose_span(const struct sched *sched, struct task *map,
                                   const struct rank *rank)
{
    if (map->failures || !(map->is_fixed || sched->config.span_time))
        return (struct task_span){map, 1};
    if (map->is_fixed)
        return widen(sched, map, rank, MAX_SPAN);
    /* A few maps that would be left between two spans go along, unless an idle slot wants them. */
    uint32_t length = wanted_length(sched), too_long = MIN(length + length / 4, MAX_SPAN) + 1;
    struct task_span all = widen(sched, map, rank, too_long);
    bool takes_all = all.splits < too_long && !sched->milestone && count_idle_slots(sched) <= 1;
    return takes_all ? all : widen(sched, map, rank, length);
}

void sched_bound_span(struct sched *sched, struct task_span span)
{
    span.first->follows_bound = true;
    if (span.first->index + span.splits < sched->phases[TASK_MAP].count)
        span.first[span.splits].follows_bound = true;
}

void sched_fix_span(struct sched *sched, struct task_span span)
{
    sched_bound_span(sched, span);
    for (uint32_t i = 0; i < span.splits; i++)
        span.first[i].is_fixed = true;
}

/* ---- Cutting ---- */

static bool may_cut(const struct attempt *attempt)
{
    return attempt->begun < attempt->splits && !attempt->awaits_cut;
}

static void ask_for_cut(struct sched *sched, struct attempt *attempt, double kept)
{
    struct sched_action action = action_on(SCHED_CUT, attempt);
    action.kept = kept;
    attempt->awaits_cut = true;
    sched_emit(sched, action);
}

void sched_note_cut(struct sched *sched, struct attempt *attempt, uint32_t splits, uint32_t begun)
{
    attempt->awaits_cut = false;
    attempt->helpers = 0;
    sched_shorten(sched, attempt, splits);
    attempt->begun = MIN(MAX(attempt->begun, begun), attempt->splits);
}

static int64_t age_of(const struct sched *sched, const struct attempt *attempt)
{
    return sched->now - attempt->started;
}

/* Until a span shows a pace of its own, it is taken to have the usual one. */
static int64_t span_time_left(const struct sched *sched, const struct attempt *attempt,
                              int64_t split_time)
{
    int64_t left = sched_time_left(sched, attempt);
    return sched_has_pace(attempt)
               ? left
               : MAX(left, split_time * attempt->splits - age_of(sched, attempt));
}

/* Lists the spans that are worth sharing, and takes from `idle` the slots that earlier cuts are
 * about to feed. Returns the time that the listed ones have left. */
static int64_t find_long_spans(struct sched *sched, int64_t split_time, uint64_t *idle)
{
    int64_t total = 0;
    sched->stragglers.count = 0;
    for (struct link *link = sched->phases[TASK_MAP].running.first; link; link = link->next) {
        struct attempt *attempt = running_at(link);
        if (sched_is_silent(sched, attempt))
            continue;
        *idle -= MIN(attempt->helpers, *idle);
        /* A fixed span is being restored, which is quicker than mapping any part of it. */
        if (!may_cut(attempt) || attempt->task->is_fixed)
            continue;
        int64_t left = span_time_left(sched, attempt, split_time);
        if (left < WORTH_SHARING)
            continue;
        total += left;
        sched->out_of_memory |= !ARRAY_PUSH(&sched->stragglers, (struct straggler){attempt, left});
    }
    sched_sort_stragglers(sched);
    return total;
}

/* The part of what is left that the span does while its helpers, at the usual pace, do the rest. */
static double part_to_keep(struct straggler span, int64_t split_time)
{
    const struct attempt *attempt = span.attempt;
    double unread = attempt->splits - attempt->last_advance.progress;
    double slowness = split_time ? (double)span.time_left / unread / (double)split_time : 1;
    return 1 / (1 + attempt->helpers * MAX(slowness, 1));
}

void sched_share_spans(struct sched *sched, uint64_t most_slots)
{
    const struct phase *maps = &sched->phases[TASK_MAP];
    bool is_due = sched->may_share;
    sched->may_share = false;
    if (!is_due || !sched->config.span_time || !maps->running.count ||
        maps->in_state[TASK_PENDING] || !sched->healthy_vacancies.count ||
        sched->now < sched->next_sharing)
        return;
    sched->next_sharing = sched->now + scan_pause(sched);
    uint64_t idle = MIN(MAX(count_idle_slots(sched), 1), most_slots);
    int64_t split_time = durations_median(&maps->durations);
    int64_t total = find_long_spans(sched, split_time, &idle);
    double time_for_each = (double)total / (double)MAX(sched->stragglers.count + idle, 1);
    for (size_t i = 0; idle && i < sched->stragglers.count; i++) {
        struct straggler span = sched->stragglers.items[i];
        uint64_t slots = (uint64_t)((double)span.time_left / time_for_each + 0.5);
        uint64_t unbegun = span.attempt->splits - span.attempt->begun;
        span.attempt->helpers = (uint32_t)MIN(MAX(slots, 2) - 1, MIN(idle, unbegun));
        idle -= span.attempt->helpers;
        ask_for_cut(sched, span.attempt, part_to_keep(span, split_time));
    }
}

/* One that is near its end may run over by half, which saves a table for the last few splits. */
void sched_end_old_spans(struct sched *sched)
{
    int64_t limit = sched->config.span_time;
    for (struct link *link = sched->phases[TASK_MAP].running.first; limit && link;
         link = link->next) {
        struct attempt *attempt = running_at(link);
        if (age_of(sched, attempt) < limit)
            return;
        if (may_cut(attempt) &&
            age_of(sched, attempt) + sched_time_left(sched, attempt) > limit + limit / 2)
            ask_for_cut(sched, attempt, 0);
    }
}

uint64_t sched_yield_spans(struct sched *sched, uint64_t count, int64_t age)
{
    uint64_t ending = 0;
    for (struct link *link = sched->phases[TASK_MAP].running.first; link && ending < count;
         link = link->next) {
        struct attempt *attempt = running_at(link);
        if (may_cut(attempt) && !attempt->task->is_fixed && age_of(sched, attempt) >= age) {
            attempt->yields = true;
            ask_for_cut(sched, attempt, 0);
        }
        ending += attempt->yields && !sched_is_silent(sched, attempt);
    }
    return ending;
}
