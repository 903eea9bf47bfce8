/* The rules that every action must keep. */
#include "world.h"

static unsigned bit(int rank)
{
    return 1U << rank;
}

static void reach(struct world *world, enum path path, bool reached)
{
    world->outcome.paths[path] += reached;
}

static uint32_t count_set(const bool flags[MAX_TASKS])
{
    uint32_t count = 0;
    for (int i = 0; i < MAX_TASKS; i++)
        count += flags[i];
    return count;
}

static unsigned usable_ranks(const struct referee *referee)
{
    return referee->joined & ~referee->lost & ~referee->banned;
}

static struct refereed_task *task_of(struct world *world, struct attempt_id id)
{
    return &world->referee.tasks[id.kind][id.task];
}

static bool any_running(const struct world *world, enum task_kind kind)
{
    for (int i = 0; i < MAX_TASKS; i++)
        if (world->referee.tasks[kind][i].running)
            return true;
    return false;
}

static struct refereed_attempt *find_running(struct world *world, struct attempt_id id)
{
    struct refereed_attempt *attempts = task_of(world, id)->attempts;
    for (int i = 0; i < 2; i++)
        if (attempts[i].running && attempts[i].number == id.number)
            return &attempts[i];
    return NULL;
}

static bool all_maps_are_served(const struct world *world)
{
    for (uint32_t map = 0; map < world->scenario->config.maps; map++)
        if (!world->referee.tasks[TASK_MAP][map].accepted && !world->log.skipped[map])
            return false;
    return true;
}

static bool some_reducer_needs_input(const struct world *world)
{
    for (uint32_t reducer = 0; reducer < world->scenario->config.reducers; reducer++) {
        const struct refereed_attempt *pair = world->referee.tasks[TASK_REDUCE][reducer].attempts;
        if (!world->log.committed[reducer] && !pair[0].has_input && !pair[1].has_input)
            return true;
    }
    return false;
}

void referee_see_event(struct world *world, const struct sched_event *event)
{
    struct referee *referee = &world->referee;
    struct refereed_attempt *attempt = find_running(world, event->attempt);
    uint64_t logged = world->log.digests[event->attempt.task];
    referee->event = *event;
    referee->failed = referee->redone = referee->refetched = false;
    if (event->type == SCHED_RANK_JOINED)
        referee->joined |= bit(event->rank);
    if (event->type == SCHED_RANK_LOST)
        referee->lost |= bit(event->rank);
    if (event->type == SCHED_PROGRESS && attempt)
        attempt->has_input = event->has_input;
    if (event->type == SCHED_WAS_CUT && attempt) {
        reach(world, PATH_CUT_TOO_LATE, event->splits == attempt->splits);
        attempt->awaits_cut = false;
    }
    if (referee->banned && !usable_ranks(referee)) {
        referee->banned = 0;
        reach(world, PATH_BANS_LIFTED, true);
    }
    reach(world, PATH_LATE_DONE, event->type == SCHED_DONE && !attempt);
    reach(world, PATH_INPUT_DAMAGED, event->type == SCHED_INPUT_DAMAGED && attempt);
    reach(world, PATH_COMMIT_RECALLED, event->type == SCHED_RECALL_COMMIT);
    reach(world, PATH_OFFER_REFUSED,
          event->type == SCHED_MAP_OFFERED && logged && logged != *event->digests);
}

static void check_task_is_due(struct world *world, const struct sched_action *launch)
{
    const struct sched_config *config = &world->scenario->config;
    const struct job_log *log = &world->log;
    struct attempt_id id = launch->attempt;
    if (id.kind == TASK_REDUCE) {
        require(world, all_maps_are_served(world), "a reducer starts before the maps are done");
        require(world, launch->inputs == config->maps - count_set(log->skipped),
                "a reducer waits for the wrong number of maps");
        reach(world, PATH_REDUCER_STOLEN,
              launch->rank != home_rank(id.task, config->ranks, config->reducers));
    } else {
        require(world, !task_of(world, id)->accepted && !log->skipped[id.task],
                "a finished map runs again");
        require(world, !config->reducers || some_reducer_needs_input(world),
                "a map runs that nobody needs");
        reach(world, PATH_MAP_RERUN, log->digests[id.task]);
    }
    if (id.kind == TASK_REDUCE || !config->reducers)
        require(world, !log->committed[id.task], "a committed task runs again");
}

static void check_locality(struct world *world, const struct sched_action *launch)
{
    const struct scenario *scenario = world->scenario;
    bool is_map = launch->attempt.kind == TASK_MAP;
    struct sched_site here = scenario->sites[launch->rank];
    enum sched_locality nearest = SCHED_UNLOCATED;
    for (uint32_t i = 0; is_map && i < scenario->config.holders_per_map; i++) {
        int holder = scenario->holders[launch->attempt.task * REPLICAS + i];
        if (holder == SCHED_NO_HOLDER || world->referee.lost & bit(holder))
            continue;
        enum sched_locality distance = holder == launch->rank                      ? SCHED_SAME_RANK
                                       : scenario->sites[holder].node == here.node ? SCHED_SAME_NODE
                                       : scenario->sites[holder].rack == here.rack
                                           ? SCHED_SAME_RACK
                                           : SCHED_OTHER_RACK;
        if (nearest == SCHED_UNLOCATED || distance < nearest)
            nearest = distance;
    }
    require(world, launch->locality == nearest, "a launch misstates its locality");
    world->outcome.maps_launched[nearest] += is_map;
}

static void see_task_launched(struct world *world, const struct sched_action *launch, bool is_first)
{
    const struct sched_config *config = &world->scenario->config;
    struct attempt_id id = launch->attempt;
    struct refereed_task *task = task_of(world, id);
    check_task_is_due(world, launch);
    /* A saved span is restored whole, wherever its input lies. */
    if (is_first || !config->saves_spans)
        check_locality(world, launch);
    require(world, id.number >= task->launches, "attempts are misnumbered");
    require(world, task->running == launch->backup, "a task has too many attempts at once");
    require(world, task->failures < config->max_attempts[id.kind] || task->spared,
            "a task runs after its last attempt");
    require(world, !task->failed_on || launch->splits == 1, "a map that has failed is in a span");
    require(world, is_first || !task->follows_bound, "a span crosses the end of an accepted one");
    reach(world, PATH_SPAN_RECUT, is_first && task->output_splits > launch->splits);

    bool failed_here = task->failed_on & bit(launch->rank);
    require(world, !failed_here || !(usable_ranks(&world->referee) & ~task->failed_on),
            "a task is retried where it failed, though another rank exists");
    reach(world, PATH_RETRY_ON_SAME_RANK, failed_here);
    require(world, !launch->backup || task->original_rank != launch->rank,
            "a backup runs beside its original");
    task->original_rank = launch->backup ? task->original_rank : launch->rank;
    task->launches = id.number + 1;
    task->running++;
}

static void see_launch(struct world *world, const struct sched_action *launch)
{
    const struct sched_config *config = &world->scenario->config;
    struct referee *referee = &world->referee;
    struct attempt_id id = launch->attempt;
    struct refereed_task *task = task_of(world, id);
    require(world, (referee->joined | referee->lost) == bit(config->ranks) - 1,
            "a task starts before all ranks have joined");
    require(world, usable_ranks(referee) & bit(launch->rank), "a lost or banned rank gets a task");
    require(world, ++referee->busy[launch->rank] <= world->scenario->ranks[launch->rank].slots,
            "a slot is overbooked");
    require(world, !launch->backup || config->speculate[id.kind], "a backup despite the setting");
    require(world,
            launch->splits == 1 || (id.kind == TASK_MAP && config->span_time && !launch->backup),
            "a task that must run alone is in a span");
    require(world, launch->splits > 1 || id.number == task->launches, "attempts are misnumbered");
    reach(world, PATH_BACKUP, launch->backup);
    for (struct sched_action each = *launch; each.attempt.task < id.task + launch->splits;
         each.attempt.task++)
        see_task_launched(world, &each, each.attempt.task == id.task);
    task->attempts[task->attempts[0].running] = (struct refereed_attempt){.running = true,
                                                                          .backup = launch->backup,
                                                                          .rank = launch->rank,
                                                                          .number = id.number,
                                                                          .splits = launch->splits,
                                                                          .started = world->now};
}

static void see_cut(struct world *world, const struct sched_action *cut)
{
    struct refereed_attempt *attempt = find_running(world, cut->attempt);
    require(world,
            attempt && attempt->rank == cut->rank && attempt->splits > 1 && !attempt->awaits_cut,
            "a cut is asked for in vain");
    if (attempt)
        attempt->awaits_cut = true;
}

/* A backup that outlives its original counts as the original. */
static void leave_task(struct refereed_task *task, const struct refereed_attempt *leaving)
{
    task->running--;
    for (int i = 0; i < 2; i++)
        if (task->attempts[i].running && &task->attempts[i] != leaving && task->attempts[i].backup)
            task->original_rank = task->attempts[i].rank;
}

static void see_shortened(struct world *world, const struct sched_action *action)
{
    const struct sched_event *event = &world->referee.event;
    struct refereed_attempt *attempt = find_running(world, action->attempt);
    require(world,
            attempt && attempt_equal(event->attempt, action->attempt) &&
                event->splits == action->splits &&
                attempt->splits == action->splits + action->freed,
            "maps are taken from a span without its rank's word");
    if (world->outcome.violation)
        return;
    for (; attempt->splits > action->splits; attempt->splits--) {
        struct refereed_task *freed = task_of(world, action->attempt) + attempt->splits - 1;
        leave_task(freed, attempt);
        freed->launches -= freed->launches == attempt->number + 1;
    }
    reach(world, PATH_TAIL_FREED, event->type == SCHED_WAS_CUT);
}

/* Returns whether it was a backup. */
static bool end_attempt(struct world *world, const struct sched_action *action)
{
    struct refereed_attempt *attempt = find_running(world, action->attempt);
    require(world, attempt && attempt->rank == action->rank, "an attempt ends twice");
    if (!attempt)
        return false;
    require(world, attempt->splits == action->splits, "a span's length is misstated");
    world->referee.busy[attempt->rank]--;
    for (uint32_t i = 0; i < attempt->splits; i++)
        leave_task(task_of(world, action->attempt) + i, attempt);
    attempt->running = attempt->has_input = false;
    return attempt->backup;
}

static void see_kill(struct world *world, const struct sched_action *kill)
{
    const struct refereed_attempt *attempt = find_running(world, kill->attempt);
    require(world, kill->reason != KILL_YIELD || !attempt || !attempt->has_input,
            "a reducer yields though it has its input");
    bool backup = end_attempt(world, kill);
    reach(world, PATH_BACKUP_LOST, backup && kill->reason == KILL_OUTRUN);
    reach(world, PATH_SPAN_OUTRUN, kill->splits > 1 && kill->reason == KILL_OUTRUN);
    world->outcome.kills[kill->reason]++;
}

static void see_win(struct world *world, const struct sched_action *action)
{
    const struct sched_event *event = &world->referee.event;
    require(world, event->type == SCHED_DONE && attempt_equal(event->attempt, action->attempt),
            "an attempt wins without finishing");
    reach(world, PATH_BACKUP_WON, end_attempt(world, action));
    for (uint32_t i = 0; i < action->splits; i++)
        require(world, !task_of(world, action->attempt)[i].running, "a losing attempt runs on");
}

static void check_change(struct world *world, uint32_t first, const uint64_t *digests,
                         uint32_t splits)
{
    const uint64_t *logged = &world->log.digests[first];
    bool changed = false;
    for (uint32_t i = 0; i < splits; i++)
        changed |= logged[i] && logged[i] != digests[i];
    require(world, changed == (world->referee.redone && world->referee.refetched),
            changed ? "a map's output changes unnoticed" : "reducers are redone for nothing");
}

static void time_span(struct world *world, const struct sched_action *accept)
{
    const struct refereed_attempt *attempt = find_running(world, accept->attempt);
    struct outcome *outcome = &world->outcome;
    outcome->longest_span = MAX(outcome->longest_span, attempt ? world->now - attempt->started : 0);
    outcome->last_on_rank[accept->rank] = world->now;
}

static void see_accept(struct world *world, const struct sched_action *accept)
{
    struct refereed_task *maps = task_of(world, accept->attempt);
    uint32_t first = accept->attempt.task;
    time_span(world, accept);
    if (accept->offered)
        require(world, !world->referee.redone, "an offer of another output is accepted");
    else
        see_win(world, accept);
    require(world, !(world->referee.lost & bit(accept->rank)), "a lost rank must serve a map");
    require(world, accept->splits == world->referee.event.splits, "a span's length is misstated");
    check_change(world, first, world->referee.event.digests, accept->splits);
    reach(world, PATH_OFFER_ACCEPTED, accept->offered);
    reach(world, PATH_SPAN_OFFERED, accept->offered && accept->splits > 1);
    for (uint32_t i = 0; i < accept->splits; i++) {
        require(world, !maps[i].accepted && !world->log.skipped[first + i],
                "a map's counters count twice");
        maps[i].accepted = true;
    }
    maps->holder = accept->rank;
    maps->output_splits = accept->splits;
    maps->follows_bound = true;
    if (first + accept->splits < MAX_TASKS)
        maps[accept->splits].follows_bound = true;
}

static void see_forget(struct world *world, const struct sched_action *forget)
{
    struct refereed_task *maps = task_of(world, forget->attempt);
    require(world,
            maps->accepted && maps->holder == forget->rank && maps->output_splits == forget->splits,
            "an unknown output is forgotten");
    for (uint32_t i = 0; i < forget->splits; i++)
        maps[i].accepted = false;
}

static void see_failure(struct world *world, const struct sched_action *failure)
{
    struct referee *referee = &world->referee;
    struct refereed_task *task = task_of(world, failure->attempt) + failure->splits - 1;
    require(world,
            referee->event.type == SCHED_FAILED || referee->event.type == SCHED_INPUT_DAMAGED,
            "a failure is counted where none happened");
    end_attempt(world, failure);
    referee->failed = true;
    referee->failures[failure->rank]++;
    task->failed_on |= bit(failure->rank);
    bool counts = true;
    if (referee->event.type == SCHED_INPUT_DAMAGED) {
        struct refereed_task *map = &referee->tasks[TASK_MAP][referee->event.damaged_map];
        counts = map->was_damaged;
        map->was_damaged = true;
    }
    task->failures += counts;
    task->spared = task->failures >= world->scenario->config.max_attempts[failure->attempt.kind] &&
                   (task->running || failure->splits > 1);
    reach(world, PATH_FAILURE_IN_SPAN, failure->splits > 1);
    reach(world, PATH_FAILURE_SPARED, task->spared);
}

static void see_giving_up(struct world *world, const struct sched_action *action)
{
    const struct sched_config *config = &world->scenario->config;
    const struct refereed_task *task = task_of(world, action->attempt);
    bool exhausted = task->failures >= config->max_attempts[action->attempt.kind] &&
                     (!task->spared || action->splits > 1);
    bool may_skip = action->attempt.kind == TASK_MAP &&
                    count_set(world->log.skipped) < config->max_skipped_maps;
    require(world, exhausted || world->referee.event.permanent, "a task is given up too soon");
    require(world, may_skip == (action->type == SCHED_SKIP_MAP), "the skip limit is not kept");
    require(world, !task->running, "a task that was given up runs on");
    if (action->type == SCHED_SKIP_MAP) {
        require(world, action->splits == 1, "a map is skipped for what another may have caused");
        check_change(world, action->attempt.task, &(uint64_t){0}, 1);
        reach(world, PATH_SKIP_AFTER_OUTPUT, world->log.digests[action->attempt.task]);
    }
}

static void see_ban(struct world *world, int rank)
{
    struct referee *referee = &world->referee;
    require(world, referee->failures[rank] >= 3, "a rank is banned for too little");
    referee->banned |= bit(rank);
    require(world, usable_ranks(referee), "the last usable rank is banned");
}

static void check_answer(struct world *world)
{
    const struct sched_config *config = &world->scenario->config;
    const struct job_log *log = &world->log;
    uint64_t records_written = 0;
    for (uint32_t map = 0; map < config->maps; map++) {
        bool done = config->reducers ? log->digests[map] != 0 : log->committed[map];
        require(world, done != log->skipped[map], "a map is missing from the answer");
        records_written += log->digests[map];
    }
    for (uint32_t reducer = 0; reducer < config->reducers; reducer++) {
        require(world, log->committed[reducer], "a part file is missing");
        require(world, log->records_read[reducer] == records_written,
                "reducers used different outputs of a map");
    }
    reach(world, PATH_LOST_MAP_UNNEEDED, config->reducers && !all_maps_are_served(world));
}

void referee_see_action(struct world *world, const struct sched_action *action)
{
    require(world, !world->ended, "an action follows the last one");
    switch (action->type) {
    case SCHED_LAUNCH:
        see_launch(world, action);
        break;
    case SCHED_CUT:
        see_cut(world, action);
        break;
    case SCHED_SHORTENED:
        see_shortened(world, action);
        break;
    case SCHED_KILL:
        see_kill(world, action);
        break;
    case SCHED_ACCEPT_MAP:
        see_accept(world, action);
        break;
    case SCHED_FORGET_MAP:
        see_forget(world, action);
        break;
    case SCHED_COMMIT:
        see_win(world, action);
        require(world, !world->log.committed[action->attempt.task], "a task commits twice");
        break;
    case SCHED_ATTEMPT_FAILED:
        see_failure(world, action);
        break;
    case SCHED_SKIP_MAP:
        see_giving_up(world, action);
        break;
    case SCHED_MAP_BLOCKED:
        require(world, false, "a map is blocked, though its input is in files");
        break;
    case SCHED_RANK_BANNED:
        see_ban(world, action->rank);
        break;
    case SCHED_REFETCH:
        require(world, !any_running(world, TASK_REDUCE), "a running reducer loses its input");
        world->referee.refetched = true;
        break;
    case SCHED_REDO_REDUCERS:
        reach(world, PATH_COMMIT_UNDONE, count_set(world->log.committed));
        world->referee.redone = true;
        break;
    case SCHED_JOB_SUCCEEDED:
    case SCHED_JOB_FAILED:
        require(world, !any_running(world, TASK_MAP) && !any_running(world, TASK_REDUCE),
                "an attempt outlives the job");
        if (action->type == SCHED_JOB_FAILED)
            see_giving_up(world, action);
        else
            check_answer(world);
        break;
    }
}

void referee_see_event_handled(struct world *world)
{
    const struct referee *referee = &world->referee;
    const struct sched_event *event = &referee->event;
    if (event->type == SCHED_INPUT_DAMAGED && referee->failed)
        require(world, referee->refetched && !referee->tasks[TASK_MAP][event->damaged_map].accepted,
                "damaged output stays in use");
}
