#include "report/findings/slow_ranks.h"

#include "base/units.h"
#include "graph/faults.h"

#include <math.h>

#define LATE_FACTOR 1.5 /* of an attempt */
#define SLOW_FACTOR 2   /* of a rank */
#define NOISE (20 * MILLISECOND)
/* A little under the median, so that one slow rank of two does not set the pace. */
#define USUAL_QUANTILE 0.4
#define LARGEST_CHANCE 0.1

/* Of a group of tasks that do the same work. */
struct stage {
    double splits, bytes, records; /* of its finished attempts */
    double pace;                   /* the usual time for an average split or partition */
    double weight, weighed;        /* of all its samples, and of those that are quicker than this */
};

struct tally {
    double time, expected, count, late;
    bool has_unfinished, has_outrun;
};

/* One rank's attempts of one kind. */
struct record_of_rank {
    struct tally all, timely;
    struct tally latest; /* those from `since` on, which is where they are the latest */
    size_t since;        /* among the profile's attempts */
};

struct inquiry {
    const struct profile *profile;
    struct stage *stages;
    int64_t (*last_ends)[STAGE_KINDS]; /* for each step: of an attempt that was not slowed */
    struct record_of_rank (*ranks)[STAGE_KINDS];
    struct record_of_rank everyone[STAGE_KINDS];
};

static struct stage *stage_of(const struct inquiry *inquiry, const struct profile_attempt *attempt)
{
    return &inquiry->stages[attempt->group];
}

static bool has_finished(const struct profile_attempt *attempt)
{
    return attempt->outcome == OUTCOME_DONE || attempt->outcome == OUTCOME_REPEATED;
}

/* ---- The usual pace ---- */

/* In average tasks of its stage. A small one counts as average, for what it takes to start. */
static double weight_of(const struct stage *stage, const struct profile_attempt *attempt)
{
    double share = MAX((double)attempt->bytes / MAX(stage->bytes, 1),
                       (double)attempt->records / MAX(stage->records, 1));
    return MAX(share * stage->splits, attempt->splits);
}

struct sample {
    double pace, weight;
    struct stage *stage;
};

static int compare_paces(const void *a, const void *b)
{
    double left = ((const struct sample *)a)->pace, right = ((const struct sample *)b)->pace;
    return (left > right) - (left < right);
}

static bool find_paces(const struct inquiry *inquiry)
{
    const struct profile *profile = inquiry->profile;
    const struct profile_attempt *attempts = profile->attempts.items;
    struct sample *samples = calloc(profile->attempts.count + 1, sizeof *samples);
    if (!samples)
        return false;
    for (size_t i = 0; i < profile->attempts.count; i++) {
        struct stage *stage = stage_of(inquiry, &attempts[i]);
        if (has_finished(&attempts[i])) {
            stage->splits += attempts[i].splits;
            stage->bytes += (double)attempts[i].bytes;
            stage->records += (double)attempts[i].records;
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < profile->attempts.count; i++) {
        struct stage *stage = stage_of(inquiry, &attempts[i]);
        if (has_finished(&attempts[i])) {
            double weight = weight_of(stage, &attempts[i]);
            double time = (double)attempt_working_time(profile, &attempts[i]);
            samples[count++] = (struct sample){time / weight, weight, stage};
            stage->weight += weight;
        }
    }
    qsort(samples, count, sizeof *samples, compare_paces);
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        if (sample->stage->weighed < USUAL_QUANTILE * sample->stage->weight) {
            sample->stage->pace = sample->pace;
            sample->stage->weighed += sample->weight;
        }
    }
    free(samples);
    return true;
}

/* ---- Attempts ---- */

/* The backup on another rank that finished one of its tasks first, or NULL. */
static const struct profile_attempt *outrunner(const struct profile *profile,
                                               const struct profile_attempt *attempt)
{
    const uint32_t *finishers = profile->steps.items[attempt->step].finishers[attempt->id.kind];
    for (uint32_t i = 0; attempt->outcome == OUTCOME_KILLED && i < attempt->splits; i++) {
        uint32_t number = finishers[attempt->id.task + i];
        const struct profile_attempt *winner = number ? &profile->attempts.items[number - 1] : NULL;
        if (winner && winner->backup && winner->rank != attempt->rank &&
            winner->start > attempt->start && winner->end <= attempt->end + NOISE)
            return winner;
    }
    return NULL;
}

/* Empty for an attempt that says nothing of its rank. */
static struct tally judge(const struct inquiry *inquiry, const struct profile_attempt *attempt)
{
    const struct profile *profile = inquiry->profile;
    const struct stage *stage = stage_of(inquiry, attempt);
    const struct profile_attempt *winner = outrunner(profile, attempt);
    double time = (double)attempt_working_time(profile, attempt);
    double expected = stage->pace * weight_of(stage, attempt);
    if (winner)
        expected = MAX(expected, (double)attempt_working_time(profile, winner) / winner->splits *
                                     attempt->splits);
    bool is_late = time > LATE_FACTOR * expected + NOISE;
    bool counts =
        has_finished(attempt) || (is_late && (winner || attempt->outcome == OUTCOME_RUNNING));
    return counts && expected > 0
               ? (struct tally){time, expected, 1, is_late, !has_finished(attempt), winner}
               : (struct tally){0};
}

static void tally_add(struct tally *sum, struct tally added)
{
    sum->time += added.time;
    sum->expected += added.expected;
    sum->count += added.count;
    sum->late += added.late;
    sum->has_unfinished |= added.has_unfinished;
    sum->has_outrun |= added.has_outrun;
}

static double lateness(struct tally tally)
{
    return tally.time - LATE_FACTOR * tally.expected;
}

/* Attempts come latest first. */
static void record_add(struct record_of_rank *record, struct tally tally, size_t index)
{
    tally_add(&record->all, tally);
    if (tally.late <= 0)
        tally_add(&record->timely, tally);
    if (lateness(record->all) > lateness(record->latest)) {
        record->latest = record->all;
        record->since = index;
    }
}

/* ---- Ranks ---- */

/* What its latest attempts would have taken on the other ranks, or 0 unless they were slow. */
static double expected_elsewhere(const struct record_of_rank *own,
                                 const struct record_of_rank *everyone)
{
    const struct tally *latest = &own->latest;
    if (everyone->timely.count <= own->timely.count || 3 * latest->late < 2 * latest->count ||
        2 * latest->time < own->all.time)
        return 0;
    double expected = latest->expected * (everyone->timely.time - own->timely.time) /
                      (everyone->timely.expected - own->timely.expected);
    return latest->time >= SLOW_FACTOR * expected ? expected : 0;
}

static uint32_t slowing_fault(const struct profile *profile, uint32_t rank)
{
    for (size_t i = 0; i < profile->marks.count; i++) {
        const struct profile_mark *mark = &profile->marks.items[i];
        struct fault fault;
        struct error ignored;
        if (mark->type == MARK_INJECT &&
            !fault_parse(&fault, profile_text(profile, mark->text), &ignored) &&
            fault.action == FAULT_SLOW &&
            (fault.rank == WHOEVER_LEADS ? mark->rank : (uint32_t)fault.rank) == rank)
            return mark->text;
    }
    return 0;
}

/* One late attempt may be a long task, unless another rank did the same task sooner. */
static bool judge_rank(const struct inquiry *inquiry, struct slow_rank *slow)
{
    struct tally shown = {0};
    double others = 0, late_elsewhere = 0;
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++) {
        const struct record_of_rank *own = &inquiry->ranks[slow->rank][kind];
        const struct record_of_rank *everyone = &inquiry->everyone[kind];
        double expected = expected_elsewhere(own, everyone);
        if (expected <= 0)
            continue;
        slow->in[kind] = true;
        slow->expected += expected;
        tally_add(&shown, own->latest);
        others += everyone->all.count - own->all.count;
        late_elsewhere += everyone->all.late - own->all.late;
    }
    slow->time = shown.time;
    slow->is_lower_bound = shown.has_unfinished;
    slow->fault = slowing_fault(inquiry->profile, slow->rank);
    if (slow->fault || shown.late < 1)
        return slow->fault;
    bool recovered = !slow->in[TASK_REDUCE] && inquiry->ranks[slow->rank][TASK_REDUCE].timely.count;
    double chance = pow(late_elsewhere / others, shown.late) * inquiry->profile->world_size;
    return (shown.has_outrun && !recovered) || (shown.late >= 2 && chance <= LARGEST_CHANCE);
}

/* Marks the slow ranks' attempts, and adds up how long they went on after all others. */
static void blame_attempts(const struct inquiry *inquiry, struct slow_rank *const *by_rank,
                           bool *is_slowed)
{
    const struct profile *profile = inquiry->profile;
    for (size_t i = 0; i < profile->attempts.count; i++) {
        const struct profile_attempt *attempt = &profile->attempts.items[i];
        const struct slow_rank *slow = by_rank[attempt->rank];
        int64_t *last_end = &inquiry->last_ends[attempt->step][attempt->id.kind];
        is_slowed[i] = slow && (slow->in[attempt->id.kind]
                                    ? i >= inquiry->ranks[attempt->rank][attempt->id.kind].since
                                    : slow->fault != 0);
        if (!is_slowed[i] && !attempt->remakes)
            *last_end = MAX(*last_end, attempt->end);
    }
    for (size_t i = 0; i < profile->attempts.count; i++) {
        const struct profile_attempt *attempt = &profile->attempts.items[i];
        int64_t *last_end = &inquiry->last_ends[attempt->step][attempt->id.kind];
        int64_t end = attempt->start + attempt_duration(profile, attempt);
        if (is_slowed[i] && *last_end && end > *last_end) {
            by_rank[attempt->rank]->awaited += (double)(end - MAX(*last_end, attempt->start));
            *last_end = end;
        }
    }
}

static int compare_losses(const void *a, const void *b)
{
    const struct slow_rank *left = a, *right = b;
    double difference = (right->time - right->expected) - (left->time - left->expected);
    return difference > 0 ? 1 : difference < 0 ? -1 : (int)left->rank - (int)right->rank;
}

static bool inquire(struct inquiry *inquiry, struct slow_rank **by_rank, struct slow_ranks *slow)
{
    const struct profile *profile = inquiry->profile;
    if (!find_paces(inquiry))
        return false;
    for (size_t i = profile->attempts.count; i-- > 0;) {
        const struct profile_attempt *attempt = &profile->attempts.items[i];
        struct tally tally = judge(inquiry, attempt);
        record_add(&inquiry->ranks[attempt->rank][attempt->id.kind], tally, i);
        record_add(&inquiry->everyone[attempt->id.kind], tally, i);
    }
    for (uint32_t rank = 0; rank < profile->ranks.count; rank++) {
        struct slow_rank candidate = {.rank = rank};
        for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
            slow->has_kept_pace[rank] |= inquiry->ranks[rank][kind].timely.count > 0;
        if (judge_rank(inquiry, &candidate) && !ARRAY_PUSH(&slow->list, candidate))
            return false;
    }
    if (!slow->list.count)
        return true;
    qsort(slow->list.items, slow->list.count, sizeof *slow->list.items, compare_losses);
    for (size_t i = 0; i < slow->list.count; i++)
        by_rank[slow->list.items[i].rank] = &slow->list.items[i];
    blame_attempts(inquiry, by_rank, slow->is_slowed);
    return true;
}

bool slow_ranks_find(struct slow_ranks *slow, const struct profile *profile)
{
    struct inquiry inquiry = {.profile = profile,
                              .stages = calloc(profile->group_count + 1, sizeof *inquiry.stages),
                              .last_ends =
                                  calloc(profile->steps.count + 1, sizeof *inquiry.last_ends),
                              .ranks = calloc(profile->ranks.count + 1, sizeof *inquiry.ranks)};
    struct slow_rank **by_rank = calloc(profile->ranks.count + 1, sizeof(struct slow_rank *));
    slow->is_slowed = calloc(profile->attempts.count + 1, sizeof(bool));
    slow->has_kept_pace = calloc(profile->ranks.count + 1, sizeof(bool));
    bool whole = slow->has_kept_pace && inquiry.stages && inquiry.last_ends && inquiry.ranks &&
                 by_rank && slow->is_slowed && inquire(&inquiry, by_rank, slow);
    free(inquiry.stages);
    free(inquiry.last_ends);
    free(inquiry.ranks);
    free(by_rank);
    return whole;
}

void slow_ranks_free(struct slow_ranks *slow)
{
    ARRAY_FREE(&slow->list);
    free(slow->is_slowed);
    free(slow->has_kept_pace);
}
