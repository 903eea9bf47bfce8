#include "report/profile.h"

#include "base/clock.h"
#include "history/events.h"
#include "history/json_text.h"

#define MAX_RANKS 1000000
/* Of what failed attempts printed, so that a job with many still gives a small page. */
#define MAX_PRINTED_BYTES MIB

const char *profile_text(const struct profile *profile, uint32_t number)
{
    return number ? json_string_value(json_array_get(profile->texts, number)) : "";
}

/* If memory runs out, the text is left out. */
static uint32_t keep_text(struct profile *profile, const char *text)
{
    json_t *known = json_object_get(profile->text_numbers, text);
    if (known || !*text)
        return (uint32_t)json_integer_value(known);
    uint32_t number = (uint32_t)json_array_size(profile->texts);
    if (json_array_append_new(profile->texts, json_string(text)))
        return 0;
    json_object_set_new(profile->text_numbers, text, json_integer(number));
    return number;
}

static uint32_t keep_field(struct profile *profile, json_t *event, const char *name)
{
    return keep_text(profile, text_field(event, name));
}

static void advance_clock(struct profile *profile, int64_t logged_at)
{
    /* A new master's clock may be behind the old one's. */
    profile->origin = MIN(profile->origin, logged_at - profile->now);
    int64_t elapsed = logged_at - profile->origin - profile->now;
    int activity = profile->running[TASK_MAP]      ? TASK_MAP
                   : profile->running[TASK_REDUCE] ? TASK_REDUCE
                   : profile->attempts.count       ? SPENT_IDLE
                                                   : SPENT_STARTING;
    profile->spent[activity] += elapsed;
    if (activity < STAGE_KINDS) {
        uint32_t stage = profile->attempts.items[profile->attempts.count - 1].stage;
        profile->stages.items[stage].spent[activity] += elapsed;
    }
    profile->now += elapsed;
}

static struct profile_rank *rank_of(struct profile *profile, json_t *event, struct error *error)
{
    int64_t rank = number_field(event, "rank");
    if (rank >= 0 && (size_t)rank < profile->ranks.count)
        return &profile->ranks.items[rank];
    error_permanent(error, "the job has no rank %lld", (long long)rank);
    return NULL;
}

static int add_mark(struct profile *profile, struct profile_mark mark, struct error *error)
{
    mark.time = profile->now;
    return ARRAY_PUSH(&profile->marks, mark) ? 0 : error_no_memory(error);
}

/* ---- Attempts ---- */

static void end_attempt(struct profile *profile, struct profile_attempt *attempt,
                        enum outcome outcome, uint32_t cause)
{
    attempt->outcome = outcome;
    attempt->cause = cause;
    attempt->end = profile->stages.items[attempt->stage].end = profile->now;
    profile->ranks.items[attempt->rank].running.items[attempt->slot] = 0;
    profile->running[attempt->id.kind]--;
}

static void end_all_attempts(struct profile *profile, const char *cause)
{
    for (size_t rank = 0; rank < profile->ranks.count; rank++) {
        for (size_t slot = 0; slot < profile->ranks.items[rank].running.count; slot++) {
            uint32_t running = profile->ranks.items[rank].running.items[slot];
            if (running)
                end_attempt(profile, &profile->attempts.items[running - 1], OUTCOME_KILLED,
                            keep_text(profile, cause));
        }
    }
}

static struct attempt_id attempt_id_of(json_t *event)
{
    return (struct attempt_id){kind_field(event), (uint32_t)number_field(event, "task"),
                               (uint32_t)number_field(event, "attempt")};
}

static enum nearness nearness_of(json_t *event)
{
    static const char *const names[NEARNESSES] = {"", "rank", "node", "rack", "remote"};
    enum nearness nearness = NEAR_REMOTE;
    while (nearness && strcmp(text_field(event, "locality"), names[nearness]) != 0)
        nearness--;
    return nearness;
}

/* The latest run of the event's step, or NULL. */
static struct profile_stage *stage_of(const struct profile *profile, json_t *event)
{
    int64_t step = number_field(event, "step");
    for (size_t i = step > profile->furthest_step ? 0 : profile->stages.count; i-- > 0;)
        if (profile->stages.items[i].step == step)
            return &profile->stages.items[i];
    return NULL;
}

static void disown_finisher(struct profile *profile, uint32_t *finisher)
{
    if (*finisher)
        profile->attempts.items[*finisher - 1].outcome = OUTCOME_REPEATED;
    *finisher = 0;
}

static int take_start(struct profile *profile, json_t *event, struct error *error)
{
    struct profile_rank *rank = rank_of(profile, event, error);
    if (!rank)
        return -1;
    struct attempt_id id = attempt_id_of(event);
    struct profile_stage *stage = stage_of(profile, event);
    if (!stage || id.task >= stage->task_counts[id.kind])
        return error_permanent(error, "the job has no %s %u", task_kind_name(id.kind), id.task);
    disown_finisher(profile, &stage->finishers[id.kind][id.task]);

    /* The log does not name slots, which are all alike, so it is the first that is free. */
    uint32_t slot = 0;
    while (slot < rank->running.count && rank->running.items[slot])
        slot++;
    struct profile_attempt attempt = {.id = id,
                                      .stage = (uint32_t)(stage - profile->stages.items),
                                      .rank = (uint32_t)(rank - profile->ranks.items),
                                      .slot = slot,
                                      .nearness = nearness_of(event),
                                      .backup = json_is_true(json_object_get(event, "backup")),
                                      .start = profile->now,
                                      .input = keep_field(profile, event, "input")};
    if ((slot == rank->running.count && !ARRAY_PUSH(&rank->running, 0)) ||
        !ARRAY_PUSH(&profile->attempts, attempt))
        return error_no_memory(error);
    rank->running.items[slot] = (uint32_t)profile->attempts.count;
    profile->running[id.kind]++;
    return 0;
}

static struct profile_attempt *find_running(struct profile *profile,
                                            const struct profile_rank *rank, json_t *event)
{
    for (size_t slot = 0; slot < rank->running.count; slot++) {
        if (!rank->running.items[slot])
            continue;
        struct profile_attempt *attempt = &profile->attempts.items[rank->running.items[slot] - 1];
        if (attempt_equal(attempt->id, attempt_id_of(event)) &&
            profile->stages.items[attempt->stage].step == number_field(event, "step"))
            return attempt;
    }
    return NULL;
}

static int note_success(struct profile *profile, struct profile_attempt *attempt, json_t *event,
                        const struct attempt_facts *facts, struct error *error)
{
    struct counters counters = {0};
    int status = counters_from_json(&counters, json_object_get(event, "counters"), error);
    bool is_map = attempt->id.kind == TASK_MAP;
    attempt->bytes = (uint64_t)counters.values[is_map ? BYTES_READ : REDUCE_SHUFFLE_BYTES];
    attempt->records = (uint64_t)counters.values[is_map ? MAP_INPUT_RECORDS : REDUCE_INPUT_RECORDS];
    attempt->keys = (uint64_t)counters.values[REDUCE_INPUT_GROUPS];
    counters_free(&counters);
    profile->stages.items[attempt->stage].finishers[attempt->id.kind][attempt->id.task] =
        (uint32_t)(attempt - profile->attempts.items) + 1;
    uint32_t to = attempt->rank / ranks_per_group(profile->world_size);
    for (uint32_t from = 0; from < facts->group_count && to < MAX_RANK_GROUPS; from++) {
        if (is_map) /* it read what the step before had kept */
            attempt->bytes += facts->sources[from];
        else
            profile->traffic[from][to] += facts->sources[from];
    }
    return status;
}

static int take_ending(struct profile *profile, json_t *event, enum outcome outcome,
                       struct error *error)
{
    struct profile_rank *rank = rank_of(profile, event, error);
    struct profile_attempt *attempt = rank ? find_running(profile, rank, event) : NULL;
    if (!attempt)
        return rank ? 0 : -1;
    struct attempt_facts facts;
    attempt_facts_from_event(&facts, event);
    attempt->cpu = facts.cpu;
    attempt->waited = MIN(facts.waited, profile->now - attempt->start);
    attempt->scratch = facts.scratch;
    end_attempt(profile, attempt, outcome,
                keep_field(profile, event, outcome == OUTCOME_KILLED ? "reason" : "cause"));
    if (outcome != OUTCOME_KILLED)
        rank->heard_at = profile->now;
    if (outcome == OUTCOME_FAILED && profile->printed_bytes < MAX_PRINTED_BYTES) {
        profile->printed_bytes += strlen(text_field(event, "printed"));
        attempt->printed = keep_field(profile, event, "printed");
    }
    return outcome == OUTCOME_DONE ? note_success(profile, attempt, event, &facts, error) : 0;
}

static int take_done(struct profile *profile, json_t *event, struct error *error)
{
    return take_ending(profile, event, OUTCOME_DONE, error);
}

static int take_fail(struct profile *profile, json_t *event, struct error *error)
{
    return take_ending(profile, event, OUTCOME_FAILED, error);
}

static int take_kill(struct profile *profile, json_t *event, struct error *error)
{
    return take_ending(profile, event, OUTCOME_KILLED, error);
}

/* ---- Jobs, masters and ranks ---- */

static int take_job(struct profile *profile, json_t *event, struct error *error)
{
    end_all_attempts(profile, "an earlier step had to run again");
    struct profile_stage *earlier = stage_of(profile, event);
    for (enum task_kind kind = 0; earlier && kind < STAGE_KINDS; kind++) {
        earlier->repeated = true;
        for (uint32_t task = 0; task < earlier->task_counts[kind]; task++)
            disown_finisher(profile, &earlier->finishers[kind][task]);
    }
    struct profile_stage stage = {.step = (uint32_t)number_field(event, "step"),
                                  .name = keep_field(profile, event, "name"),
                                  .task_counts = {(uint32_t)number_field(event, "maps"),
                                                  (uint32_t)number_field(event, "reducers")},
                                  .input_bytes = (uint64_t)number_field(event, "input_bytes"),
                                  .start = profile->now,
                                  .end = profile->now};
    profile->furthest_step = MAX(profile->furthest_step, stage.step);
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
        stage.finishers[kind] = calloc((size_t)stage.task_counts[kind] + 1, sizeof(uint32_t));
    if (stage.finishers[TASK_MAP] && stage.finishers[TASK_REDUCE] &&
        ARRAY_PUSH(&profile->stages, stage))
        return 0;
    free(stage.finishers[TASK_MAP]);
    free(stage.finishers[TASK_REDUCE]);
    return error_no_memory(error);
}

static int size_world(struct profile *profile, int64_t ranks, struct error *error)
{
    if (ranks < 1 || ranks > MAX_RANKS)
        return error_permanent(error, "a job cannot have %lld ranks", (long long)ranks);
    if (ranks != profile->world_size)
        memset(profile->traffic, 0, sizeof profile->traffic);
    profile->world_size = (uint32_t)ranks;
    while (profile->ranks.count < profile->world_size)
        if (!ARRAY_PUSH(&profile->ranks, (struct profile_rank){0}))
            return error_no_memory(error);
    return 0;
}

/* The job's state is still that of the epoch before. */
static int take_epoch(struct profile *profile, json_t *event, struct error *error)
{
    const struct launch_state *before = &profile->state.launch;
    int64_t started = number_field(event, "started"), time = number_field(event, "time");
    bool is_first = !profile_has_begun(profile);
    bool resumes = is_first || hash_field(event, "launch") != before->id;
    bool restarts = hash_field(event, "world") != before->world;
    struct profile_mark mark = {resumes    ? MARK_RESUME
                                : restarts ? MARK_RESTART
                                           : MARK_MASTER,
                                .silence = MAX((resumes ? started : time) - profile->logged_at, 0),
                                .rank = (uint32_t)number_field(event, "master")};
    bool same_master = mark.type == MARK_MASTER && (int)mark.rank == before->master;
    end_all_attempts(profile,
                     same_master ? "an earlier step had to run again" : "its master was lost");
    json_decref(profile->ending);
    profile->ending = NULL;
    if (is_first)
        profile->started = started;
    if (resumes)
        profile->origin = started - profile->now;
    else
        advance_clock(profile, time);
    if (!is_first && !same_master && add_mark(profile, mark, error))
        return -1;
    advance_clock(profile, time);
    return size_world(profile, number_field(event, "ranks"), error);
}

static int take_rank_joined(struct profile *profile, json_t *event, struct error *error)
{
    struct profile_rank *rank = rank_of(profile, event, error);
    if (!rank)
        return -1;
    rank->host = keep_field(profile, event, "host");
    rank->slots = (uint32_t)number_field(event, "slots");
    rank->memory = (uint64_t)number_field(event, "memory");
    rank->heard_at = profile->now;
    return 0;
}

static int mark_rank(struct profile *profile, json_t *event, enum mark_type type,
                     struct error *error)
{
    const struct profile_rank *rank = rank_of(profile, event, error);
    if (!rank)
        return -1;
    struct profile_mark mark = {type, .silence = profile->now - rank->heard_at,
                                .rank = (uint32_t)(rank - profile->ranks.items),
                                .text = keep_field(profile, event, "cause")};
    return add_mark(profile, mark, error);
}

static int take_rank_lost(struct profile *profile, json_t *event, struct error *error)
{
    return mark_rank(profile, event, MARK_LOST, error);
}

static int take_rank_banned(struct profile *profile, json_t *event, struct error *error)
{
    return mark_rank(profile, event, MARK_BANNED, error);
}

static int take_inject(struct profile *profile, json_t *event, struct error *error)
{
    struct profile_mark mark = {MARK_INJECT, .text = keep_field(profile, event, "spec")};
    return add_mark(profile, mark, error);
}

static int take_options(struct profile *profile, json_t *event, struct error *error)
{
    (void)error;
    json_decref(profile->options);
    profile->options = json_incref(event);
    return 0;
}

static int take_end(struct profile *profile, json_t *event, struct error *error)
{
    (void)error;
    end_all_attempts(profile, "the job ended");
    json_decref(profile->ending);
    profile->ending = json_incref(event);
    return 0;
}

static int take_event(void *context, json_t *event, struct error *error)
{
    static const struct {
        const char *name;
        int (*take)(struct profile *, json_t *, struct error *);
    } kinds[] = {
        {"start", take_start},
        {"done", take_done},
        {"fail", take_fail},
        {"kill", take_kill},
        {"job", take_job},
        {"epoch", take_epoch},
        {"options", take_options},
        {"end", take_end},
        {"inject", take_inject},
        {"rank_joined", take_rank_joined},
        {"rank_lost", take_rank_lost},
        {"rank_banned", take_rank_banned},
    };
    struct profile *profile = context;
    const char *name = text_field(event, "event");
    if (strcmp(name, "epoch") != 0)
        advance_clock(profile, number_field(event, "time"));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!strcmp(name, kinds[i].name) && kinds[i].take(profile, event, error))
            return -1;
    profile->logged_at = number_field(event, "time");
    return job_state_apply(&profile->state, event, error);
}

int profile_update(struct profile *profile, const char *output, struct error *error)
{
    for (;; profile_free(profile)) {
        if (!profile->texts) {
            profile->texts = json_pack("[s]", "");
            profile->text_numbers = json_object();
        }
        if (!profile->texts || !profile->text_numbers)
            return error_no_memory(error);
        profile->reader.take = take_event;
        profile->reader.context = profile;
        int status = log_read_on(&profile->reader, output, error);
        if (status != LOG_HAS_NEW_MASTER)
            return status;
    }
}

void profile_free(struct profile *profile)
{
    for (size_t i = 0; i < profile->stages.count; i++)
        for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
            free(profile->stages.items[i].finishers[kind]);
    for (size_t i = 0; i < profile->ranks.count; i++)
        ARRAY_FREE(&profile->ranks.items[i].running);
    ARRAY_FREE(&profile->attempts);
    ARRAY_FREE(&profile->stages);
    ARRAY_FREE(&profile->ranks);
    ARRAY_FREE(&profile->marks);
    json_decref(profile->texts);
    json_decref(profile->text_numbers);
    json_decref(profile->options);
    json_decref(profile->ending);
    job_state_free(&profile->state);
    *profile = (struct profile){0};
}

const char *profile_status(const struct profile *profile)
{
    if (profile->ending)
        return text_field(profile->ending, "status");
    /* A standby may be about to take over. */
    int64_t patience = 3 * ALIVE_INTERVAL + 2 * number_field(profile->options, "rank_timeout");
    bool silent = clock_read(CLOCK_REALTIME) - profile->logged_at > patience;
    return profile_has_begun(profile) && silent ? "interrupted" : "running";
}

const char *profile_name(const struct profile *profile)
{
    return profile->state.name     ? profile->state.name
           : profile->stages.count ? profile_text(profile, profile->stages.items[0].name)
                                   : "job";
}
