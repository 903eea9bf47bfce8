/* Each rule estimates the time that its cause added to the job. That orders the findings, and keeps
 * quiet about what did not matter. */
#include "report/findings.h"

#include "base/units.h"
#include "history/json_text.h"
#include "report/idle.h"
#include "report/skew.h"
#include "report/study.h"

#include <stdio.h>

#define MAX_FINDINGS 5
#define LEAST_FRACTION 0.1
#define LEAST_QUEUEING (100 * MILLISECOND)
#define SHORT_MAP (10 * MILLISECOND)
#define BACKUP_REMEDY "`--speculation on` runs a second copy of a slow task."

struct finding {
    struct buffer text; /* empty if the rule does not apply */
    double cost;
    bool always_told;
    const char *topic, *remedy;
};

static struct short_text format_time(double micros)
{
    struct short_text time = format_duration((int64_t)micros);
    if (micros < 100 * MILLISECOND)
        snprintf(time.text, sizeof time.text, "%.3g ms", micros / MILLISECOND);
    return time;
}

#define DURATION(micros) format_time((double)(micros)).text
#define SIZE(bytes) format_size((uint64_t)(bytes)).text
#define COUNT(count) format_count((int64_t)(count)).text

static const char *const task_nouns[] = {[TASK_MAP] = "map", [TASK_REDUCE] = "reducer"};

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

/* Of a span, only the first map has one. */
static const struct profile_attempt *finisher(const struct profile *profile,
                                              const struct profile_step *step, enum task_kind kind,
                                              uint32_t task)
{
    uint32_t number = step->finishers[kind][task];
    const struct profile_attempt *attempt = number ? &profile->attempts.items[number - 1] : NULL;
    return attempt && attempt->id.task == task ? attempt : NULL;
}

static int64_t time_for_each_task(const struct profile *profile,
                                  const struct profile_attempt *attempt)
{
    return attempt_duration(profile, attempt) / attempt->splits;
}

static void name_attempt(const struct profile_attempt *attempt, struct buffer *to)
{
    uint32_t first = attempt->id.task;
    if (attempt->splits > 1)
        buffer_printf(to, "the span of maps %u-%u", first, first + attempt->splits - 1);
    else
        buffer_printf(to, "%s %u", task_nouns[attempt->id.kind], first);
}

/* Begins a sentence whose next word is in lower case. */
static void name_step(const struct profile *profile, const struct profile_step *step,
                      struct buffer *to)
{
    buffer_truncate(to, 0);
    if (step->number)
        buffer_printf(to, "In step %u (%s), ", step->number, profile_text(profile, step->name));
    else if (profile->steps.count > 1)
        buffer_printf(to, "In the last job, ");
}

/* ---- Faults ---- */

static void find_lost_ranks(const struct study *study, struct finding *finding)
{
    const struct profile *profile = study->profile;
    const struct profile_mark *first = NULL;
    int64_t timeout = number_field(profile->options, "rank_timeout"), waited = 0;
    uint32_t lost = 0, repeated = study->outcomes[OUTCOME_REPEATED].count;
    for (size_t i = 0; i < profile->marks.count; i++) {
        const struct profile_mark *mark = &profile->marks.items[i];
        if (mark->type != MARK_LOST)
            continue;
        first = lost++ ? first : mark;
        waited = mark->silence >= timeout / 2 ? MIN(mark->silence, timeout) : waited;
    }
    if (!first)
        return;
    buffer_printf(&finding->text, "rank %u was lost at %s", first->rank, DURATION(first->time));
    if (lost > 1)
        buffer_printf(&finding->text, ", and %u more after it", lost - 1);
    if (repeated)
        buffer_printf(&finding->text, "; %s finished task%s (%s of work) had to run again",
                      COUNT(repeated), plural(repeated),
                      DURATION(study->outcomes[OUTCOME_REPEATED].time));
    double rework = study->outcomes[OUTCOME_REPEATED].time / study->slots;
    finding->always_told = true;
    finding->cost = rework + (double)waited;
    if ((double)waited > rework)
        finding->remedy = "A shorter `--rank-timeout` gives up a silent rank sooner.";
    else if (repeated && !profile->state.launch.kept[TASK_MAP])
        finding->remedy = "With `--checkpoint DIR`, finished maps outlive their rank.";
}

static void find_remade_partitions(const struct study *study, struct finding *finding)
{
    const struct profile *profile = study->profile;
    const struct profile_step *last = NULL;
    uint32_t remade = 0, restored = 0, steps = 0;
    for (size_t i = 0; i < profile->steps.count; i++) {
        const struct profile_step *step = &profile->steps.items[i];
        restored += step->restored;
        remade += step->remade;
        steps += step->remade > 0;
        last = step->remade ? step : last;
    }
    if (!last)
        return;
    buffer_printf(&finding->text, "%s partition%s of ", COUNT(remade), plural(remade));
    if (steps > 1)
        buffer_printf(&finding->text, "%s steps", COUNT(steps));
    else
        buffer_printf(&finding->text, "step %u (%s)", last->number,
                      profile_text(profile, last->name));
    buffer_printf(&finding->text, " had to be made again, which took %s of work",
                  DURATION(study->remaking));
    if (restored)
        buffer_printf(&finding->text, "; %s more came back from saves", COUNT(restored));
    finding->always_told = true;
    finding->cost = study->remaking / study->slots;
    finding->remedy =
        "With `--checkpoint DIR`, every step's output is saved, and is read back instead.";
}

static void find_new_masters(const struct study *study, struct finding *finding)
{
    const struct profile *profile = study->profile;
    uint32_t changes = 0;
    for (size_t i = 0; i < profile->marks.count; i++) {
        const struct profile_mark *mark = &profile->marks.items[i];
        if (mark->type == MARK_MASTER) {
            changes++;
            finding->cost += (double)mark->silence;
        }
    }
    if (!changes)
        return;
    buffer_printf(&finding->text, "%u change%s of master left the job without one for up to %s",
                  changes, plural(changes), DURATION(finding->cost));
    finding->always_told = true;
    if (2 * finding->cost >= (double)number_field(profile->options, "rank_timeout"))
        finding->remedy = "A shorter `--rank-timeout` lets a standby take over sooner.";
}

static void find_restarts(const struct study *study, struct finding *finding)
{
    const struct profile *profile = study->profile;
    uint32_t restarts = 0;
    for (size_t i = 0; i < profile->marks.count; i++) {
        if (profile->marks.items[i].type == MARK_RESTART) {
            restarts++;
            finding->cost += (double)profile->marks.items[i].silence;
        }
    }
    if (!restarts)
        return;
    buffer_printf(&finding->text, "%u restart%s of all ranks held the job up for up to %s",
                  restarts, plural(restarts), DURATION(finding->cost));
    finding->always_told = true;
    finding->remedy = "With `--checkpoint DIR`, finished maps outlast a restart.";
}

static void find_failures(const struct study *study, struct finding *finding)
{
    uint32_t count = study->outcomes[OUTCOME_FAILED].count;
    double time = study->outcomes[OUTCOME_FAILED].time;
    if (!count)
        return;
    buffer_printf(&finding->text, "%s attempt%s failed, after %s of work", COUNT(count),
                  plural(count), DURATION(time));
    finding->always_told = true;
    finding->cost = time / study->slots;
}

/* ---- Uneven work ---- */

static void find_skew(const struct study *study, struct finding *finding)
{
    const struct profile *profile = study->profile;
    double worst = -1;
    for (size_t i = 0; i < profile->steps.count; i++) {
        const struct profile_step *step = &profile->steps.items[i];
        struct skew skew = {.slots = (uint32_t)study->slots};
        struct work work = {0};
        for (uint32_t task = 0; task < step->task_counts[TASK_REDUCE]; task++) {
            const struct profile_attempt *attempt = finisher(profile, step, TASK_REDUCE, task);
            if (attempt) {
                skew_add(&skew, (struct partition){
                                    task, {attempt->bytes, attempt->records}, attempt->keys});
                work_add(&work, attempt);
            }
        }
        const struct partition *largest = skew_find(&skew);
        if (!largest)
            continue;
        double time = (double)attempt_duration(
            profile, finisher(profile, step, TASK_REDUCE, largest->reducer));
        double cost = MAX(time - work.time / MIN(work.count, study->slots), 0);
        finding->cost += cost;
        if (cost <= worst)
            continue;
        worst = cost;
        name_step(profile, step, &finding->text);
        skew_describe(&skew, &finding->text);
        buffer_printf(&finding->text, ". It ran for %s", DURATION(time));
        finding->remedy = skew_remedy(&skew);
        finding->always_told = true;
    }
}

static void find_slow_rank(const struct study *study, struct finding *finding)
{
    const struct work *maps = &study->kinds[TASK_MAP];
    const struct work *worst_rank = NULL;
    double worst = 2;
    for (uint32_t rank = 0; rank < study->profile->ranks.count; rank++) {
        const struct work *own = &study->maps_by_rank[rank];
        if (own->tasks < 2 || own->bytes <= 0 || own->bytes >= maps->bytes ||
            own->time >= maps->time)
            continue;
        double expected = own->bytes * (maps->time - own->time) / (maps->bytes - own->bytes);
        if (own->time <= worst * expected)
            continue;
        worst = own->time / expected;
        worst_rank = own;
        buffer_truncate(&finding->text, 0);
        buffer_printf(&finding->text,
                      "maps on rank %u (%s) took %.1f times as long for each byte as elsewhere",
                      rank, profile_text(study->profile, study->profile->ranks.items[rank].host),
                      worst);
        finding->cost = (own->time - expected) / study->slots;
        finding->remedy = "See what else runs on that host, or leave it out of `--hosts`.";
    }
    /* It costs more if the others had to wait for it. */
    double ends = 0, others = 0;
    for (uint32_t rank = 0; rank < study->profile->ranks.count; rank++) {
        const struct work *other = &study->maps_by_rank[rank];
        ends += other != worst_rank ? (double)other->last_end : 0;
        others += other != worst_rank && other->count > 0;
    }
    if (worst_rank)
        finding->cost = MAX(finding->cost, (double)worst_rank->last_end - ends / others);
}

/* A long task matters if its phase went on after an even one would have ended. */
static void find_long_task(const struct study *study, const struct profile_step *step,
                           enum task_kind kind, struct finding *finding)
{
    const struct profile *profile = study->profile;
    const struct profile_attempt *longest = NULL;
    int64_t began = INT64_MAX;
    struct work work = {0};
    for (uint32_t task = 0; task < step->task_counts[kind]; task++) {
        const struct profile_attempt *attempt = finisher(profile, step, kind, task);
        if (!attempt)
            continue;
        work_add(&work, attempt);
        began = MIN(began, attempt->start);
        if (!longest || time_for_each_task(profile, attempt) > time_for_each_task(profile, longest))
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
    if (time < 3 * usual || cost <= finding->cost || (had_more && kind == TASK_REDUCE))
        return;
    finding->cost = cost;
    name_step(profile, step, &finding->text);
    name_attempt(longest, &finding->text);
    buffer_printf(&finding->text, " ran for %s on rank %u; the others averaged %s%s",
                  DURATION(time), longest->rank, DURATION(usual),
                  longest->splits > 1 ? " for as many" : "");
    if (had_more)
        finding->remedy = "It had more input. Try a smaller `--split-size`; a gzip file cannot be "
                          "split at all.";
    else if (json_is_false(json_object_get(profile->options, "speculation")))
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
    for (uint32_t task = 0; task < step->task_counts[late->id.kind]; task++) {
        const struct profile_attempt *attempt = finisher(profile, step, late->id.kind, task);
        if (attempt)
            work_add(&work, attempt);
    }
    if (work.count <= 0)
        return;
    double time = (double)attempt_duration(profile, late),
           usual = work.time / work.tasks * late->splits;
    if (time < 3 * usual || time - usual <= finding->cost)
        return;
    finding->cost = time - usual;
    name_step(profile, step, &finding->text);
    name_attempt(late, &finding->text);
    buffer_printf(&finding->text, " has run for %s on rank %u; those that finished averaged %s%s",
                  DURATION(time), late->rank, DURATION(usual),
                  late->splits > 1 ? " for as many" : "");
    finding->remedy =
        json_is_false(json_object_get(profile->options, "speculation")) ? BACKUP_REMEDY : "";
}

static void find_straggler(const struct study *study, struct finding *finding)
{
    for (size_t i = 0; i < study->profile->steps.count; i++)
        for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
            find_long_task(study, &study->profile->steps.items[i], kind, finding);
    find_late_task(study, finding);
}

static void find_backups(const struct study *study, struct finding *finding)
{
    if (!study->backups)
        return;
    buffer_printf(&finding->text, "slow tasks got %s backup%s, of which %s finished first",
                  COUNT(study->backups), plural(study->backups), COUNT(study->winning_backups));
    finding->always_told = study->winning_backups;
}

static void find_few_tasks(const struct study *study, enum task_kind kind, struct finding *finding)
{
    const struct profile *profile = study->profile;
    double worst = 0;
    for (size_t i = 0; i < profile->steps.count; i++) {
        const struct profile_step *step = &profile->steps.items[i];
        struct narrow_stage stage = narrow_stage_of(step->widths, kind, step->task_counts[kind],
                                                    (uint32_t)study->slots, step->alone[kind]);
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

static void find_few_maps(const struct study *study, struct finding *finding)
{
    find_few_tasks(study, TASK_MAP, finding);
}

static void find_few_reducers(const struct study *study, struct finding *finding)
{
    find_few_tasks(study, TASK_REDUCE, finding);
}

/* ---- Overheads ---- */

static void find_short_maps(const struct study *study, struct finding *finding)
{
    const struct work *maps = &study->kinds[TASK_MAP];
    double steps = (double)study->profile->steps.count;
    if (maps->count < 50 * study->slots * steps || maps->time > maps->count * SHORT_MAP)
        return;
    buffer_printf(&finding->text,
                  "the %s maps averaged only %s, so much of their time went on handing them out",
                  COUNT(maps->count), DURATION(maps->time / maps->count));
    finding->cost = (double)study->profile->spent[TASK_MAP];
    finding->remedy = "A larger `--split-size` makes fewer.";
}

static void find_exchange(const struct study *study, struct finding *finding)
{
    const struct work *reducers = &study->kinds[TASK_REDUCE];
    if (reducers->waited <= 0)
        return;
    buffer_printf(&finding->text,
                  "reducers spent %.0f%% of their time waiting for %s of map output",
                  percent(reducers->waited, reducers->time), SIZE(reducers->bytes));
    finding->cost = (double)study->profile->spent[TASK_REDUCE] * reducers->waited / reducers->time;
    finding->remedy = "A combiner, or `-D mapreduce.map.output.compress=true`, sends less.";
}

static void find_spills(const struct study *study, struct finding *finding)
{
    double shuffled = MAX(study->kinds[TASK_REDUCE].bytes, study->all.scratch / 2);
    if (study->all.scratch <= 0)
        return;
    buffer_printf(&finding->text,
                  "%s of the maps' output and %s of the reducers' input lay in scratch, for want "
                  "of memory",
                  SIZE(study->kinds[TASK_MAP].scratch), SIZE(study->kinds[TASK_REDUCE].scratch));
    /* The log does not time the disk. Spilling everything is taken to cost a third of the work. */
    finding->cost = study->all.time / study->slots / 3 * study->all.scratch / (2 * shuffled);
    finding->remedy = "Raise `--memory`, or put `--scratch` on a faster disk.";
}

static void find_remote_input(const struct study *study, struct finding *finding)
{
    const struct work *maps = &study->kinds[TASK_MAP], *remote = &study->remote;
    if (remote->bytes <= 0)
        return;
    double local_bytes = maps->bytes - remote->bytes;
    double expected =
        local_bytes > 0 ? remote->bytes * (maps->time - remote->time) / local_bytes : remote->cpu;
    buffer_printf(&finding->text, "%.0f%% of the maps read their input from another host",
                  percent(remote->tasks, maps->tasks));
    finding->cost = (remote->time - expected) / study->slots;
    finding->remedy = "More replicas (`faro fs -setrep`) put the input near more ranks.";
}

static void find_idle_cores(const struct study *study, struct finding *finding)
{
    double time = study->all.time - study->all.waited;
    if (study->all.cpu <= 0 || study->all.cpu > 0.6 * time ||
        study->all.time < study->all.count * SHORT_MAP)
        return;
    buffer_printf(&finding->text,
                  "tasks were on a CPU for only %.0f%% of their time: they waited for files, or "
                  "for a core",
                  percent(study->all.cpu, time));
    /* Halved, since this is a symptom, and a finding that names a cause should come first. */
    finding->cost = (time - study->all.cpu) / study->slots / 2;
    finding->remedy = "Lower `--slots` if cores are short; otherwise raise it.";
}

static void find_slow_start(const struct study *study, struct finding *finding)
{
    const struct profile *profile = study->profile;
    double time = (double)profile->spent[SPENT_STARTING];
    if (!profile->ending || time < 0.25 * (double)profile->now)
        return;
    buffer_printf(&finding->text, "%splanning took %s, %.0f%% of the time",
                  profile->is_served ? "" : "starting the ranks and ", DURATION(time),
                  percent(time, (double)profile->now));
    finding->cost = time;
    if (!profile->is_served)
        finding->remedy = "For many short jobs, `faro serve` keeps the ranks up.";
}

static void find_queueing(const struct study *study, struct finding *finding)
{
    double time = (double)study->profile->spent[SPENT_QUEUED];
    if (!study->profile->ending || time < LEAST_QUEUEING)
        return;
    buffer_printf(&finding->text, "it waited in the server's queue for %s, %.0f%% of the time",
                  DURATION(time), percent(time, (double)study->profile->now));
    finding->cost = time;
    finding->remedy = "A higher `--priority`, or `faro serve --scheduler fair`, gets slots sooner.";
}

static void find_slow_driver(const struct study *study, struct finding *finding)
{
    const struct profile *profile = study->profile;
    if (profile->steps.count < 2 || profile->marks.count)
        return;
    finding->cost = (double)profile->spent[SPENT_IDLE];
    buffer_printf(&finding->text, "no task ran for %s, mostly between the chain's %s jobs",
                  DURATION(finding->cost), COUNT(profile->steps.count));
    finding->remedy = "The driver runs alone: move its work into the jobs, or use fewer.";
}

static void find_plain_work(const struct study *study, struct finding *finding)
{
    const int64_t *spent = study->profile->spent;
    enum task_kind kind = spent[TASK_MAP] >= spent[TASK_REDUCE] ? TASK_MAP : TASK_REDUCE;
    double busy = percent(study->busy, study->slots * (double)(spent[0] + spent[1]));
    if (study->all.count <= 0)
        return;
    buffer_printf(&finding->text,
                  "the %s took %.0f%% of the time. While tasks ran, %.0f%% of the slots were busy",
                  kind == TASK_MAP ? "maps" : "reducers",
                  percent((double)spent[kind], (double)study->profile->now), MIN(busy, 100));
    finding->remedy =
        busy < 75 ? "A smaller `--split-size` and more `--reducers` share the work more evenly."
                  : "Nothing else stands out, so more cores (`-np`) or quicker code would help.";
}

/* ---- Choosing ---- */

static int compare_costs(const void *a, const void *b)
{
    double left = ((const struct finding *)a)->cost, right = ((const struct finding *)b)->cost;
    return (left < right) - (left > right);
}

static bool tell(json_t *list, struct finding *finding)
{
    buffer_printf(&finding->text, ".");
    if (finding->text.failed)
        return false;
    char *first = finding->text.data;
    *first = (char)(*first >= 'a' && *first <= 'z' ? *first - 'a' + 'A' : *first);
    return !json_array_append_new(list, json_pack("{ss so ss}", "topic", finding->topic, "text",
                                                  json_text(first), "remedy", finding->remedy));
}

json_t *profile_findings(const struct profile *profile)
{
    static const struct {
        const char *topic;
        void (*find)(const struct study *, struct finding *);
    } rules[] = {
        {"Lost rank", find_lost_ranks},
        {"New master", find_new_masters},
        {"Restart", find_restarts},
        {"Remade", find_remade_partitions},
        {"Failures", find_failures},
        {"Skew", find_skew},
        {"Slow rank", find_slow_rank},
        {"Straggler", find_straggler},
        {"Backups", find_backups},
        {"Few maps", find_few_maps},
        {"Few reducers", find_few_reducers},
        {"Short maps", find_short_maps},
        {"Exchange", find_exchange},
        {"Spills", find_spills},
        {"Locality", find_remote_input},
        {"Waiting", find_idle_cores},
        {"Start-up", find_slow_start},
        {"Driver", find_slow_driver},
        {"Queue", find_queueing},
    };
    struct study study;
    if (!study_make(&study, profile))
        return NULL;
    struct finding findings[COUNT_OF(rules)] = {0}, plain = {.topic = "Work"};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        findings[i] = (struct finding){.topic = rules[i].topic, .remedy = ""};
        rules[i].find(&study, &findings[i]);
    }
    qsort(findings, COUNT_OF(findings), sizeof *findings, compare_costs);

    json_t *list = json_array();
    bool whole = list, explained = profile->state.launch.ranks_lost;
    for (struct finding *finding = findings; finding < findings + COUNT_OF(findings); finding++) {
        bool matters = finding->text.size && finding->cost >= LEAST_FRACTION * (double)profile->now;
        if (finding->always_told || (matters && json_array_size(list) < MAX_FINDINGS))
            whole &= tell(list, finding);
        explained |= matters;
        buffer_free(&finding->text);
    }
    if (!explained && !strcmp(profile_status(profile), "succeeded"))
        find_plain_work(&study, &plain);
    if (plain.text.size)
        whole &= tell(list, &plain);
    buffer_free(&plain.text);
    study_free(&study);
    if (whole)
        return list;
    json_decref(list);
    return NULL;
}
