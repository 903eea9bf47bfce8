/* A rank as the scheduler expects it: it runs attempts, serves accepted outputs and fetches. */
#include "world.h"

#define STUCK_TIME (30 * SECOND)

static struct attempt_id current_task(const struct slot *slot)
{
    struct attempt_id id = slot->attempt;
    id.task += span_read(&slot->span).begun - 1;
    return id;
}

static void start_work(struct world *world, int index, struct slot *slot)
{
    const struct scenario *scenario = world->scenario;
    struct attempt_id id = current_task(slot);
    int64_t time = scenario->task_time[id.kind];
    time += id.kind == TASK_MAP && id.task == slot->attempt.task ? scenario->span_cost : 0;
    time += random_between(&world->random, 0, time * scenario->noise_percent / 100);
    time += time * scenario->ranks[index].extra_time_percent / 100;
    slot->has_input = true;
    slot->progress_while_stuck = 0;
    slot->start = world->now;
    slot->end = slot->work_end = world->now + time;

    enum task_nature nature = scenario->natures[id.kind][id.task];
    bool sticks = nature == TASK_STICKS_AT_START || nature == TASK_STICKS_AT_COMMIT;
    if (sticks && !world->has_run[id.kind][id.task]) {
        slot->end += STUCK_TIME;
        if (nature == TASK_STICKS_AT_START)
            slot->work_end = slot->start;
        else
            slot->progress_while_stuck = 1;
    }
    world->has_run[id.kind][id.task] = true;
    post(world, slot->end, (struct happening){.type = HAPPENING_ATTEMPT_DUE, .rank = index});
}

static bool is_awake(const struct world *world, const struct model_rank *rank)
{
    return !rank->crashed && rank->paused_until <= world->now;
}

static bool can_fetch_from(const struct world *world, const struct model_rank *rank,
                           const struct model_rank *peer)
{
    return is_awake(world, peer) && peer->epoch == rank->epoch &&
           peer->refetches == rank->refetches;
}

/* An output is taken whole, and only if none of its maps is here. */
static void take_output(const struct world *world, const struct kept_output *output,
                        struct map_output *copies)
{
    for (uint32_t i = 0; i < output->splits; i++)
        if (copies[i].digest)
            return;
    for (uint32_t i = 0; i < output->splits; i++)
        copies[i] =
            (struct map_output){world->digests.items[output->digests + i], output->damaged && !i};
}

/* Returns how many maps' output the rank now has for the reducer. */
static uint32_t fetch(struct world *world, struct model_rank *rank, uint32_t reducer)
{
    const struct sched_config *config = &world->scenario->config;
    uint32_t held = 0;
    for (uint32_t map = 0; map < config->maps; map++) {
        struct map_output *copy = &rank->fetched[reducer][map];
        for (int i = 0; i < config->ranks && !copy->digest; i++)
            if (world->ranks[i].kept[map].served && can_fetch_from(world, rank, &world->ranks[i]))
                take_output(world, &world->ranks[i].kept[map], copy);
        held += copy->digest != 0;
    }
    return held;
}

static void gather(struct world *world, int index, struct slot *slot)
{
    if (fetch(world, &world->ranks[index], slot->attempt.task) >= slot->inputs)
        start_work(world, index, slot);
}

static double progress_in_split(const struct world *world, const struct slot *slot)
{
    enum progress_style style = world->scenario->progress_style;
    if (!slot->has_input || style == PROGRESS_NONE)
        return 0;
    if (world->now >= slot->work_end)
        return slot->progress_while_stuck;
    double share = (double)(world->now - slot->start) / (double)(slot->work_end - slot->start);
    return style == PROGRESS_IN_QUARTERS ? (int)(share * 4) / 4.0 : share;
}

static double progress_of(const struct world *world, const struct slot *slot)
{
    struct span_state span = span_read(&slot->span);
    return span.begun - 1 +
           MIN(progress_in_split(world, slot), span.begun < span.splits ? 0.999 : 1);
}

static void fetch_and_report(struct world *world, int index)
{
    const struct sched_config *config = &world->scenario->config;
    struct model_rank *rank = &world->ranks[index];
    for (uint32_t reducer = first_home_reducer(index, config->ranks, config->reducers);
         reducer < first_home_reducer(index + 1, config->ranks, config->reducers); reducer++)
        fetch(world, rank, reducer);

    for (struct slot *slot = rank->slots; slot < rank->slots + MAX_SLOTS; slot++) {
        if (!slot->busy)
            continue;
        if (!slot->has_input)
            gather(world, index, slot);
        send_to_scheduler(world, index,
                          (struct sched_event){.type = SCHED_PROGRESS,
                                               .attempt = slot->attempt,
                                               .progress = progress_of(world, slot),
                                               .has_input = slot->has_input},
                          0);
    }
    post(world, world->now + REPORT_INTERVAL,
         (struct happening){.type = HAPPENING_REPORT_DUE, .rank = index});
}

static void add_digest(struct world *world, uint64_t digest)
{
    if (!ARRAY_PUSH(&world->digests, digest))
        abort();
}

static void write_map_output(struct world *world, int index, const struct sched_event *result)
{
    struct attempt_id id = result->attempt;
    struct kept_output *kept = &world->ranks[index].kept[id.task];
    *kept = (struct kept_output){world->digests.count, result->splits, .attempt_number = id.number};
    for (uint32_t map = id.task; map < id.task + result->splits; map++) {
        bool is_random = world->scenario->natures[TASK_MAP][map] == TASK_RANDOM;
        struct random of_input = {map};
        add_digest(world, random_next(is_random ? &world->random : &of_input) | 1);
    }
    kept->damaged = random_chance(&world->random, world->scenario->damage_percent);
}

static void read_reducer_input(struct world *world, int index, struct sched_event *result)
{
    const struct map_output *input = world->ranks[index].fetched[result->attempt.task];
    uint64_t records = 0;
    for (uint32_t map = 0; map < world->scenario->config.maps; map++) {
        records += input[map].digest;
        if (input[map].damaged) {
            result->type = SCHED_INPUT_DAMAGED;
            result->damaged_map = map;
        }
    }
    add_digest(world, records);
}

static void finish(struct world *world, int index, struct slot *slot)
{
    struct attempt_id id = current_task(slot);
    enum task_nature nature = world->scenario->natures[id.kind][id.task];
    bool *has_succeeded = world->has_succeeded[id.kind];
    struct sched_event result = {SCHED_DONE, .attempt = slot->attempt,
                                 .splits = span_read(&slot->span).begun};
    size_t digests = world->digests.count + 1;
    if (nature == TASK_BAD || nature == TASK_HOPELESS ||
        (nature == TASK_WORKS_ONCE && has_succeeded[id.task]) ||
        random_chance(&world->random, world->scenario->ranks[index].failure_percent)) {
        result.type = SCHED_FAILED;
        result.permanent = nature == TASK_HOPELESS;
        digests = 0;
    } else if (span_claim(&slot->span, result.splits + 1)) {
        start_work(world, index, slot);
        return;
    } else if (id.kind == TASK_MAP) {
        write_map_output(world, index, &result);
    } else {
        read_reducer_input(world, index, &result);
    }
    for (uint32_t task = slot->attempt.task; task <= id.task; task++)
        has_succeeded[task] |= result.type == SCHED_DONE;
    slot->busy = false;
    send_to_scheduler(world, index, result, digests);
}

static void finish_due_attempts(struct world *world, int index)
{
    struct slot *slots = world->ranks[index].slots;
    for (struct slot *slot = slots; slot < slots + MAX_SLOTS; slot++)
        if (slot->busy && slot->has_input && slot->end <= world->now)
            finish(world, index, slot);
}

static void launch(struct world *world, int index, const struct sched_action *action)
{
    for (uint32_t i = 0; i < world->scenario->ranks[index].slots; i++) {
        struct slot *slot = &world->ranks[index].slots[i];
        if (slot->busy)
            continue;
        *slot = (struct slot){.busy = true, .attempt = action->attempt, .inputs = action->inputs};
        span_start(&slot->span, action->splits);
        if (action->attempt.kind == TASK_MAP)
            start_work(world, index, slot);
        else
            gather(world, index, slot);
        return;
    }
    require(world, false, "a rank has no slot for a launch");
}

static void cut(struct world *world, int index, const struct sched_action *action)
{
    struct slot *slots = world->ranks[index].slots;
    for (struct slot *slot = slots; slot < slots + MAX_SLOTS; slot++) {
        if (!slot->busy || !attempt_equal(slot->attempt, action->attempt))
            continue;
        struct span_state span = span_cut(&slot->span, progress_of(world, slot), action->kept);
        struct sched_event answer = {SCHED_WAS_CUT, .attempt = slot->attempt, .splits = span.splits,
                                     .begun = span.begun};
        send_to_scheduler(world, index, answer, 0);
    }
}

static void kill_attempt(struct model_rank *rank, struct attempt_id id)
{
    for (struct slot *slot = rank->slots; slot < rank->slots + MAX_SLOTS; slot++)
        if (attempt_equal(slot->attempt, id))
            slot->busy = false;
    struct kept_output *kept = &rank->kept[id.task];
    if (id.kind == TASK_MAP && !kept->inherited && kept->attempt_number == id.number)
        *kept = (struct kept_output){0};
}

static void wake_gatherers(struct world *world)
{
    for (int index = 0; index < world->scenario->config.ranks; index++) {
        struct model_rank *rank = &world->ranks[index];
        for (struct slot *slot = rank->slots; slot < rank->slots + MAX_SLOTS; slot++)
            if (slot->busy && !slot->has_input && is_awake(world, rank))
                gather(world, index, slot);
    }
}

static void obey(struct world *world, int index, const struct sched_action *action)
{
    struct model_rank *rank = &world->ranks[index];
    struct kept_output *kept = &rank->kept[action->attempt.task];
    if (action->type == SCHED_LAUNCH) {
        launch(world, index, action);
    } else if (action->type == SCHED_CUT) {
        cut(world, index, action);
    } else if (action->type == SCHED_KILL) {
        kill_attempt(rank, action->attempt);
    } else if (action->type == SCHED_ACCEPT_MAP) {
        require(world, kept->splits == action->splits, "a rank must serve an output that it lacks");
        kept->served = true;
        wake_gatherers(world);
    } else if (action->type == SCHED_FORGET_MAP) {
        *kept = (struct kept_output){0};
    } else if (action->type == SCHED_REFETCH) {
        rank->refetches++;
        memset(rank->fetched, 0, sizeof rank->fetched);
    }
}

static void join(struct world *world, int index, uint32_t epoch)
{
    struct model_rank *rank = &world->ranks[index];
    rank->epoch = epoch;
    rank->refetches = 0;
    memset(rank->slots, 0, sizeof rank->slots);
    memset(rank->fetched, 0, sizeof rank->fetched);
    for (uint32_t map = 0; map < world->scenario->config.maps; map++) {
        struct kept_output *kept = &rank->kept[map];
        kept->served = false;
        kept->inherited = true;
        if (kept->splits)
            send_to_scheduler(world, index,
                              (struct sched_event){.type = SCHED_MAP_OFFERED,
                                                   .attempt = {TASK_MAP, map, 0},
                                                   .splits = kept->splits},
                              kept->digests + 1);
    }
    send_to_scheduler(world, index,
                      (struct sched_event){.type = SCHED_RANK_JOINED,
                                           .slots = world->scenario->ranks[index].slots},
                      0);
}

void rank_handle(struct world *world, const struct happening *happening)
{
    if (happening->type == HAPPENING_NEW_SCHEDULER)
        join(world, happening->rank, happening->epoch);
    else if (happening->type == HAPPENING_ACTION)
        obey(world, happening->rank, &happening->action);
    else if (happening->type == HAPPENING_REPORT_DUE)
        fetch_and_report(world, happening->rank);
    else
        finish_due_attempts(world, happening->rank);
}

void rank_pause(struct world *world, int index, int64_t duration)
{
    struct model_rank *rank = &world->ranks[index];
    int64_t delay = world->now + duration - MAX(rank->paused_until, world->now);
    if (delay <= 0)
        return;
    rank->paused_until = world->now + duration;
    for (struct slot *slot = rank->slots; slot < rank->slots + MAX_SLOTS; slot++) {
        if (!slot->busy || !slot->has_input)
            continue;
        slot->start += delay;
        slot->work_end += delay;
        slot->end += delay;
        post(world, slot->end, (struct happening){.type = HAPPENING_ATTEMPT_DUE, .rank = index});
    }
}
