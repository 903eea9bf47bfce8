#include "report/findings/uneven_work.h"

#include "report/findings/idle.h"
#include "report/findings/skew.h"

#define MAX_NAMED_RANKS 4
/* An executor's first task of a query may be this much longer, since it loads DuckDB. */
#define LOADING_TIME (300 * MILLISECOND)
#define DOUBTFUL_RANK "That rank did no task at the usual pace, so it may be the rank that is slow."
#define BACKUP_REMEDY "`--speculation on` runs a second copy of a slow task."
#define CASE_REMEDY "The column `seconds` of the output's `cases.csv` has each case's time."

static const char *const task_nouns[] = {[TASK_MAP] = "map", [TASK_REDUCE] = "reducer"};

static int64_t time_for_each_task(const struct profile *profile,
                                  const struct profile_attempt *attempt)
{
    return attempt_duration(profile, attempt) / attempt->splits;
}

static void name_attempt(const struct profile *profile, const struct profile_attempt *attempt,
                         struct buffer *to)
{
    uint32_t first = attempt->id.task;
    const char *input = profile_text(profile, attempt->input);
    if (is_sweep(profile) && attempt->splits > 1)
        buffer_printf(to, "%s, with the %u after it in its slot,", input, attempt->splits - 1);
    else if (is_sweep(profile))
        buffer_printf(to, "%s", input);
    else if (attempt->splits > 1)
        buffer_printf(to, "the span of maps %u-%u", first, first + attempt->splits - 1);
    else
        buffer_printf(to, "%s %u", task_nouns[attempt->id.kind], first);
}

static bool speculates(const struct profile *profile)
{
    return !json_is_false(json_object_get(profile->options, "speculation"));
}

/* ---- Skew ---- */

static struct skew skew_of(const struct study *study, const struct profile_step *step)
{
    return skew_find(&study->partitions[step - study->profile->steps.items], (uint32_t)study->slots,
                     study->outlines[step - study->profile->steps.items]);
}

void find_skew(const struct study *study, struct finding *finding)
{
    const struct profile *profile = study->profile;
    double worst = -1;
    for (size_t i = 0; i < profile->steps.count; i++) {
        const struct profile_step *step = &profile->steps.items[i];
        struct skew skew = skew_of(study, step);
        if (!skew.partition)
            continue;
        double time = (double)attempt_duration(
            profile, finisher(profile, step, TASK_REDUCE, skew.partition->reducer));
        double width = skew.key.records ? study->slots : MIN(skew.sizes->count, study->slots);
        double cost = MAX((double)skew.partition->sizes[BY_TIME] -
                              (double)skew.sizes->total.sizes[BY_TIME] / width,
                          0);
        finding->cost += cost;
        if (cost <= worst)
            continue;
        worst = cost;
        name_step(profile, step, &finding->text);
        skew_describe(&skew, &finding->text);
        if (skew.key.records || skew.by != BY_TIME)
            buffer_printf(&finding->text, ". %s ran for %s",
                          !skew.key.records       ? "It"
                          : skew.sizes->count > 1 ? "That reducer"
                                                  : "The reducer",
                          DURATION(time));
        buffer_truncate(&finding->own_remedy, 0);
        skew_advise(&skew, &finding->own_remedy);
        finding->always_told = true;
        json_decref(finding->partition);
        finding->partition = json_pack("{sI si ss* sI}", "step", (json_int_t)i, "reducer",
                                       (int)skew.partition->reducer, "key", skew.key.name,
                                       "records", (json_int_t)skew.key.records);
    }
}

/* ---- Slow ranks ---- */

static void describe_slow_rank(const struct profile *profile, const struct slow_rank *slow,
                               struct buffer *to)
{
    const char *host = profile_text(profile, profile->ranks.items[slow->rank].host);
    if (slow->expected <= 0) {
        buffer_printf(to, "rank %u (%s) was slowed on purpose", slow->rank, host);
        return;
    }
    const char *tasks = is_sweep(profile)        ? "cases"
                        : !slow->in[TASK_REDUCE] ? "maps"
                        : !slow->in[TASK_MAP]    ? "reducers"
                                                 : "tasks";
    buffer_printf(to, "%s on rank %u (%s) took %s%.1f times as long as elsewhere", tasks,
                  slow->rank, host, slow->is_lower_bound ? "at least " : "",
                  slow->time / slow->expected);
}

static void name_further_ranks(const struct slow_ranks *slow, struct buffer *to)
{
    size_t count = slow->list.count, named = MIN(count, 1 + MAX_NAMED_RANKS);
    if (count < 2)
        return;
    buffer_printf(to, "; rank%s", plural(count - 1));
    for (size_t i = 1; i < named; i++)
        buffer_printf(to, "%s %u",
                      i == 1           ? ""
                      : i + 1 == count ? " and"
                                       : ",",
                      slow->list.items[i].rank);
    if (count > named)
        buffer_printf(to, " and %zu more", count - named);
    buffer_printf(to, " %s slow too", count > 2 ? "were" : "was");
}

static bool has_quick_neighbour(const struct study *study, uint32_t rank)
{
    const struct profile *profile = study->profile;
    uint32_t host = profile->ranks.items[rank].host;
    size_t neighbours = 0;
    for (size_t i = 0; i < profile->ranks.count; i++)
        neighbours += profile->ranks.items[i].host == host;
    for (size_t i = 0; i < study->slow.list.count; i++)
        neighbours -= profile->ranks.items[study->slow.list.items[i].rank].host == host;
    return neighbours;
}

void find_slow_rank(const struct study *study, struct finding *finding)
{
    const struct profile *profile = study->profile;
    const struct slow_rank *worst = study->slow.list.items;
    if (!study->slow.list.count)
        return;
    describe_slow_rank(profile, worst, &finding->text);
    name_further_ranks(&study->slow, &finding->text);
    for (size_t i = 0; i < study->slow.list.count; i++)
        finding->cost += (worst[i].time - worst[i].expected) / study->slots;
    finding->cost = MAX(finding->cost, worst->awaited);
    /* Backups may have kept the cost low, but the next job meets the same rank. */
    finding->always_told =
        worst->fault || worst->time - worst->expected >= LEAST_FRACTION * (double)profile->now;

    struct buffer *remedy = &finding->own_remedy;
    if (worst->fault)
        buffer_printf(remedy, "That is the work of `--inject %s`.",
                      profile_text(profile, worst->fault));
    else if (has_quick_neighbour(study, worst->rank))
        buffer_printf(remedy, "Other ranks of that host kept pace, so see what shares its cores.");
    else
        buffer_printf(remedy, "See what else runs on that host, or leave it out of `--hosts`.");
    if (!speculates(profile) && !is_sweep(profile) && profile->world_size > study->slow.list.count)
        buffer_printf(remedy, " With `--speculation on`, other ranks take over its tasks.");
}

/* ---- Stragglers ---- */

/* Another rule tells why this one is long. */
static bool is_explained(const struct study *study, const struct profile_attempt *attempt)
{
    const struct profile *profile = study->profile;
    if (study->slow.is_slowed[attempt - profile->attempts.items])
        return true;
    if (attempt->id.kind != TASK_REDUCE)
        return false;
    struct skew skew = skew_of(study, &profile->steps.items[attempt->step]);
    return skew.partition && skew.partition->reducer == attempt->id.task;
}

static bool is_long(const struct profile_step *step, double time, double usual)
{
    return time >= 3 * usual && (!step->outline || time - usual > LOADING_TIME);
}

/* A long task matters if its phase went on after an even one would have ended. */
static void find_long_task(const struct study *study, const struct profile_step *step,
                           struct task_group group, struct finding *finding)
{
    const struct profile *profile = study->profile;
    enum task_kind kind = group.kind;
    const struct profile_attempt *longest = NULL;
    int64_t began = INT64_MAX;
    struct work work = {0};
    for (uint32_t task = group.first; task < group.past; task++) {
        const struct profile_attempt *attempt = finisher(profile, step, kind, task);
        if (!attempt)
            continue;
        work_add(&work, attempt);
        began = MIN(began, attempt->start);
        if ((!longest ||
             time_for_each_task(profile, attempt) > time_for_each_task(profile, longest)) &&
            !is_explained(study, attempt))
            longest = attempt;
    }
    if (!longest || work.count < 2)
        return;
    double time = (double)attempt_duration(profile, longest), bytes = (double)longest->bytes;
    double others = (work.tasks - longest->splits) / longest->splits;
    double usual = (work.time - time) / others;
    double overrun = (double)(longest->end - began) - work.time / MIN(work.count, study->slots);
    double cost = MIN(overrun, time - usual);
    bool had_more = bytes > 3 * (work.bytes - bytes) / others;
    /* A reducer that had more to do is a case of skew. */
    if (!is_long(step, time, usual) || cost <= finding->cost || (had_more && kind == TASK_REDUCE))
        return;
    finding->cost = cost;
    name_step(profile, step, &finding->text);
    name_attempt(profile, longest, &finding->text);
    buffer_printf(&finding->text, " ran for %s on rank %u; the others averaged %s%s",
                  DURATION(time), longest->rank, DURATION(usual),
                  longest->splits > 1 ? " for as many" : "");
    if (is_sweep(profile))
        finding->remedy = CASE_REMEDY;
    else if (had_more && json_object_get(group.outline, "stage"))
        finding->remedy = "It had more input, since the earlier stage left parts of unequal size.";
    else if (had_more && strstr(profile_text(profile, longest->input), ".gz"))
        finding->remedy =
            "It had more input, and a file from `gzip` cannot be split. One from `bgzip` can.";
    else if (had_more)
        finding->remedy = "It had more input. Try a smaller `--split-size`.";
    else if (!study->slow.has_kept_pace[longest->rank])
        finding->remedy = speculates(profile) ? DOUBTFUL_RANK : DOUBTFUL_RANK " " BACKUP_REMEDY;
    else if (!speculates(profile))
        finding->remedy = BACKUP_REMEDY;
    else if (kind == TASK_MAP)
        finding->remedy = "A smaller `--split-size` leaves less to wait for at the end.";
    else
        finding->remedy = "More `--reducers` leave less to wait for at the end.";
}

/* The oldest attempt that still runs, once it leaves other slots with nothing to do. */
static void find_late_task(const struct study *study, struct finding *finding)
{
    const struct profile *profile = study->profile;
    uint32_t running = study->outcomes[OUTCOME_RUNNING].count;
    if (!running || running >= study->slots || strcmp(profile_status(profile), "running") != 0)
        return;
    const struct profile_attempt *late = profile->attempts.items;
    while (late->outcome != OUTCOME_RUNNING)
        late++;
    const struct profile_step *step = &profile->steps.items[late->step];
    struct work work = {0};
    struct task_group group = group_of_task(step, late->id.kind, late->id.task);
    for (uint32_t task = group.first; task < group.past; task++) {
        const struct profile_attempt *attempt = finisher(profile, step, late->id.kind, task);
        if (attempt)
            work_add(&work, attempt);
    }
    if (work.count <= 0 || is_explained(study, late))
        return;
    double time = (double)attempt_duration(profile, late),
           usual = work.time / work.tasks * late->splits;
    if (!is_long(step, time, usual) || time - usual <= finding->cost)
        return;
    finding->cost = time - usual;
    name_step(profile, step, &finding->text);
    name_attempt(profile, late, &finding->text);
    buffer_printf(&finding->text, " has run for %s on rank %u; those that finished averaged %s%s",
                  DURATION(time), late->rank, DURATION(usual),
                  late->splits > 1 ? " for as many" : "");
    finding->remedy = speculates(profile) || is_sweep(profile) ? "" : BACKUP_REMEDY;
}

void find_straggler(const struct study *study, struct finding *finding)
{
    for (size_t i = 0; i < study->profile->steps.count; i++) {
        const struct profile_step *step = &study->profile->steps.items[i];
        for (struct task_group group = {0};
             outline_next_group(step->outline, step->task_counts, &group);)
            find_long_task(study, step, group, finding);
    }
    find_late_task(study, finding);
}

void find_backups(const struct study *study, struct finding *finding)
{
    if (!study->backups)
        return;
    buffer_printf(&finding->text, "slow tasks got %s backup%s, of which %s finished first",
                  COUNT(study->backups), plural(study->backups), COUNT(study->winning_backups));
    finding->always_told = study->winning_backups;
}

/* ---- Narrow stages ---- */

static void find_few_tasks(const struct study *study, enum task_kind kind, struct finding *finding)
{
    const struct profile *profile = study->profile;
    double worst = 0;
    /* Its slots were idle because of that. */
    if (!strcmp(profile_status(profile), "failed") && !is_sweep(profile))
        return;
    for (size_t i = 0; i < profile->steps.count; i++) {
        const struct profile_step *step = &profile->steps.items[i];
        struct skew skew = skew_of(study, step);
        if (kind == TASK_REDUCE && skew_defeats_reducers(&skew))
            continue;
        struct narrow_stage stage =
            narrow_stage_of(step->widths, kind, step->task_counts[kind], (uint32_t)study->slots,
                            step->alone[kind], step->outline);
        double cost = narrow_stage_cost(&stage);
        finding->cost += cost;
        if (cost <= worst)
            continue;
        worst = cost;
        name_step(profile, step, &finding->text);
        narrow_stage_describe(&stage, &finding->text);
        bool may_read_steps = kind == TASK_MAP && !step->widths && profile->steps.count > 1;
        finding->remedy = may_read_steps ? "More `--reducers` make more maps of a step's output, "
                                           "and a smaller `--split-size` more of files."
                                         : narrow_stage_remedy(&stage);
    }
}

void find_few_maps(const struct study *study, struct finding *finding)
{
    find_few_tasks(study, TASK_MAP, finding);
}

void find_few_reducers(const struct study *study, struct finding *finding)
{
    find_few_tasks(study, TASK_REDUCE, finding);
}
