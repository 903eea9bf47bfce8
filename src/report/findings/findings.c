/* Each rule estimates the time that its cause added to the job. That orders the findings, and keeps
 * quiet about what did not matter. */
#include "report/findings/findings.h"

#include "base/json_text.h"
#include "format/csv/table.h"
#include "report/findings/uneven_work.h"
#include "sweep/config.h"

#define MAX_FINDINGS 5
#define LEAST_COST (10 * MILLISECOND)
#define LEAST_QUEUEING (100 * MILLISECOND)
#define SHORT_MAP (10 * MILLISECOND)

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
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
        /* A rank with long tasks is long out of the log, even if its death is seen at once. */
        if (mark->silence >= timeout / 2 && strstr(profile_text(profile, mark->text), "silent"))
            waited = MIN(mark->silence, timeout);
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
    else if (repeated && !profile->state.launch.kept[TASK_MAP] && !is_sweep(profile))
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
        buffer_printf(&finding->text, "%s %ss", COUNT(steps), last->outline ? "stage" : "step");
    else if (last->outline)
        append_stage_name(&finding->text, last->number, text_field(last->outline, "label"));
    else
        buffer_printf(&finding->text, "step %u (%s)", last->number,
                      profile_text(profile, last->name));
    buffer_printf(&finding->text, " had to be made again, which took %s of work",
                  DURATION(study->remaking));
    if (restored)
        buffer_printf(&finding->text, "; %s more came back from saves", COUNT(restored));
    finding->always_told = true;
    finding->cost = study->remaking / study->slots;
    buffer_printf(&finding->own_remedy,
                  "With `--checkpoint DIR`, every %s's output is saved, and is read back instead.",
                  last->outline ? "stage" : "step");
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
    if (!is_sweep(profile))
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

/* ---- What the output lacks ---- */

static void describe_skipped_maps(const struct job_state *job, struct buffer *to)
{
    const struct task_state *maps = job->tasks[TASK_MAP], *first = NULL;
    uint32_t skipped = 0;
    for (uint32_t map = 0; map < job->task_counts[TASK_MAP]; map++)
        if (maps[map].state == TASK_SKIPPED && !skipped++)
            first = &maps[map];
    if (!first)
        return;
    buffer_printf(to, "%s of %s map%s failed and %s skipped, so the output lacks %s",
                  COUNT(skipped), COUNT(job->task_counts[TASK_MAP]),
                  plural(job->task_counts[TASK_MAP]), skipped > 1 ? "were" : "was",
                  first->skipped_input);
    if (skipped > 1)
        buffer_printf(to, " and the input of %s more", COUNT(skipped - 1));
}

static void describe_count(const char *name, json_t *count, struct buffer *to)
{
    if (json_integer_value(count))
        buffer_printf(to, "%s%s: %s", to->size ? ". " : "", name, COUNT(json_integer_value(count)));
}

static void describe_passed_over(const struct profile *profile, struct buffer *to)
{
    json_t *counters = json_object_get(profile->ending, "counters"), *count;
    const char *name = table_tally_names[SKIPPED_BAD_ROWS];
    describe_count(name, json_object_get(json_object_get(counters, "Tables"), name), to);
    json_object_foreach (json_object_get(counters, FARO_PASSED_OVER), name, count) {
        struct buffer label = {0};
        buffer_printf(&label, "%s left out", name);
        describe_count(buffer_text(&label), count, to);
        buffer_free(&label);
    }
}

static void find_skipped_input(const struct study *study, struct finding *finding)
{
    describe_skipped_maps(&study->profile->state, &finding->text);
    if (finding->text.size)
        finding->remedy = "Mend the input or the code, and run the job again.";
    describe_passed_over(study->profile, &finding->text);
    finding->always_told = finding->comes_first = finding->text.size;
}

static void find_failed_cases(const struct study *study, struct finding *finding)
{
    json_t *cases =
        json_object_get(json_object_get(study->profile->ending, "counters"), CASES_GROUP);
    int64_t failed = number_field(cases, CASES_FAILED);
    int64_t all = failed + number_field(cases, CASES_SUCCEEDED);
    if (!is_sweep(study->profile) || !failed)
        return;
    buffer_printf(&finding->text, "%s of %s case%s failed", COUNT(failed), COUNT(all),
                  plural((uint64_t)all));
    finding->remedy = "The output's `" RECORDS_SUMMARY "` says which and how, `faro case --stderr "
                      "OUTPUT NUMBER` shows what one printed, and `--resume` runs them again.";
    finding->always_told = finding->comes_first = true;
}

/* ---- Overheads ---- */

static void find_short_maps(const struct study *study, struct finding *finding)
{
    const struct work *maps = &study->kinds[TASK_MAP];
    double steps = (double)study->profile->steps.count;
    if (is_sweep(study->profile) || maps->count < 50 * study->slots * steps ||
        maps->time > maps->count * SHORT_MAP)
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
    finding->remedy = profile_is_query(study->profile)
                          ? "Fewer columns, an earlier filter, or `-D "
                            "mapreduce.map.output.compress=true` send less."
                          : "A combiner, or `-D mapreduce.map.output.compress=true`, sends less.";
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
    const struct work *all = &study->all, *slowed = &study->slowed;
    double time = all->time - all->waited - (slowed->time - slowed->waited);
    double cpu = all->cpu - slowed->cpu;
    if (cpu <= 0 || cpu > 0.6 * time || all->time < all->count * SHORT_MAP)
        return;
    buffer_printf(&finding->text,
                  "tasks were on a CPU for only %.0f%% of their time: they waited for files, or "
                  "for a core",
                  percent(cpu, time));
    /* Halved, since this is a symptom, and a finding that names a cause should come first. */
    finding->cost = (time - cpu) / study->slots / 2;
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
    if (profile_is_query(profile)) {
        buffer_printf(&finding->text, "no task ran for %s, mostly while the %s stages were planned",
                      DURATION(finding->cost), COUNT(profile->steps.count));
        finding->topic = "Planning";
        return;
    }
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
                  is_sweep(study->profile) ? "cases"
                  : kind == TASK_MAP       ? "maps"
                                           : "reducers",
                  percent((double)spent[kind], (double)study->profile->now), MIN(busy, 100));
    finding->remedy =
        busy < 75 && is_sweep(study->profile) ? "More and shorter cases share the work more evenly."
        : busy < 75 ? "A smaller `--split-size` and more `--reducers` share the work more evenly."
        : profile_is_query(study->profile)
            ? "Nothing else stands out, so more cores (`-np`) would help."
            : "Nothing else stands out, so more cores (`-np`) or quicker code would help.";
}

/* ---- Choosing ---- */

static int compare_costs(const void *a, const void *b)
{
    const struct finding *left = a, *right = b;
    if (left->comes_first != right->comes_first)
        return right->comes_first - left->comes_first;
    return (left->cost < right->cost) - (left->cost > right->cost);
}

static bool tell(json_t *list, struct finding *finding)
{
    buffer_printf(&finding->text, ".");
    const char *remedy = finding->own_remedy.size ? finding->own_remedy.data : finding->remedy;
    if (finding->text.failed || finding->own_remedy.failed)
        return false;
    char *first = finding->text.data;
    *first = (char)(*first >= 'a' && *first <= 'z' ? *first - 'a' + 'A' : *first);
    return !json_array_append_new(list, json_pack("{ss so so sO*}", "topic", finding->topic, "text",
                                                  json_text(first), "remedy", json_text(remedy),
                                                  "partition", finding->partition));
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
        {"Skipped input", find_skipped_input},
        {"Failed cases", find_failed_cases},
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
        bool matters = finding->text.size &&
                       finding->cost >= MAX(LEAST_COST, LEAST_FRACTION * (double)profile->now);
        if (finding->always_told || (matters && json_array_size(list) < MAX_FINDINGS))
            whole &= tell(list, finding);
        explained |= matters;
        buffer_free(&finding->text);
        buffer_free(&finding->own_remedy);
        json_decref(finding->partition);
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
