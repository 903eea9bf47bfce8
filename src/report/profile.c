#include "report/profile.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "history/events.h"
#include "history/hot_key.h"
#include "history/transport_record.h"

#include <ctype.h>

#define MAX_RANKS 1000000
#define MAX_NAMED_PARTITIONS 8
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

static bool is_event(json_t *event, const char *name)
{
    return !strcmp(text_field(event, "event"), name);
}

bool profile_awaits_slot(const struct profile *profile)
{
    const struct job_state *state = &profile->state;
    enum task_kind last = final_kind(state->task_counts[TASK_REDUCE]);
    bool has_run_all = state->name && state->finished[last] == state->task_counts[last];
    return profile->is_served && profile->open_steps && !profile->busy_steps.count && !has_run_all;
}

static void advance_clock(struct profile *profile, int64_t logged_at)
{
    /* A new master's clock may be behind the old one's. */
    profile->origin = MIN(profile->origin, logged_at - profile->now);
    int64_t elapsed = logged_at - profile->origin - profile->now;
    profile->now += elapsed;
    uint32_t maps = profile->running[TASK_MAP], reducers = profile->running[TASK_REDUCE];
    if (!maps && !reducers) {
        profile->spent[profile_awaits_slot(profile) ? SPENT_QUEUED
                       : profile->attempts.count    ? SPENT_IDLE
                                                    : SPENT_STARTING] += elapsed;
        return;
    }
    int64_t of_maps = (int64_t)((double)maps / (maps + reducers) * (double)elapsed);
    profile->spent[TASK_MAP] += of_maps;
    profile->spent[TASK_REDUCE] += elapsed - of_maps;
    struct profile_step *step = &profile->steps.items[profile->busy_steps.items[0]];
    if (profile->busy_steps.count == 1 && !(maps && reducers) && !step->remade)
        step->alone[maps ? TASK_MAP : TASK_REDUCE] += elapsed;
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

static bool is_busy(const struct profile_step *step)
{
    return step->running[TASK_MAP] || step->running[TASK_REDUCE];
}

static void end_attempt(struct profile *profile, struct profile_attempt *attempt,
                        enum outcome outcome, uint32_t cause)
{
    attempt->outcome = outcome;
    attempt->cause = cause;
    attempt->end = profile->now;
    profile->ranks.items[attempt->rank].running.items[attempt->slot] = 0;
    profile->running[attempt->id.kind]--;

    struct profile_step *step = &profile->steps.items[attempt->step];
    step->running[attempt->id.kind]--;
    if (!attempt->remakes)
        step->end = profile->now;
    uint32_t *busy = profile->busy_steps.items;
    for (size_t i = 0; !is_busy(step) && i < profile->busy_steps.count; i++)
        if (busy[i] == attempt->step)
            busy[i] = busy[--profile->busy_steps.count];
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
static struct profile_step *step_of(const struct profile *profile, json_t *event)
{
    int64_t number = number_field(event, "step");
    for (size_t i = number > profile->furthest_step ? 0 : profile->steps.count; i-- > 0;)
        if (profile->steps.items[i].number == number)
            return &profile->steps.items[i];
    return NULL;
}

static void set_finisher(struct profile *profile, const struct profile_attempt *attempt,
                         uint32_t finisher)
{
    uint32_t *finishers = profile->steps.items[attempt->step].finishers[attempt->id.kind];
    for (uint32_t i = 0; i < attempt->splits; i++)
        finishers[attempt->id.task + i] = finisher;
}

static void disown_finisher(struct profile *profile, uint32_t finisher)
{
    if (!finisher)
        return;
    profile->attempts.items[finisher - 1].outcome = OUTCOME_REPEATED;
    set_finisher(profile, &profile->attempts.items[finisher - 1], 0);
}

static int take_start(struct profile *profile, json_t *event, struct error *error)
{
    struct profile_rank *rank = rank_of(profile, event, error);
    if (!rank)
        return -1;
    struct attempt_id id = attempt_id_of(event);
    struct profile_step *step = step_of(profile, event);
    uint32_t splits = splits_field(event);
    if (!step || (uint64_t)id.task + splits > step->task_counts[id.kind])
        return error_permanent(error, "the job has no %s %u", task_kind_name(id.kind), id.task);
    for (uint32_t i = 0; i < splits; i++)
        disown_finisher(profile, step->finishers[id.kind][id.task + i]);

    /* A step's wait for a server's slots is not its own time. */
    if (profile->is_served && step->start == step->end && !is_busy(step))
        step->start = step->end = profile->now;

    /* The log does not name slots, which are all alike, so it is the first that is free. */
    uint32_t slot = 0;
    while (slot < rank->running.count && rank->running.items[slot])
        slot++;
    struct profile_attempt attempt = {.id = id,
                                      .splits = splits,
                                      .step = (uint32_t)(step - profile->steps.items),
                                      .rank = (uint32_t)(rank - profile->ranks.items),
                                      .slot = slot,
                                      .group =
                                          group_number(step, group_of_task(step, id.kind, id.task)),
                                      .nearness = nearness_of(event),
                                      .backup = json_is_true(json_object_get(event, "backup")),
                                      .remakes = step->remade > 0,
                                      .start = profile->now,
                                      .input = keep_field(profile, event, "input")};
    if ((slot == rank->running.count && !ARRAY_PUSH(&rank->running, 0)) ||
        (!is_busy(step) && !ARRAY_PUSH(&profile->busy_steps, attempt.step)) ||
        !ARRAY_PUSH(&profile->attempts, attempt))
        return error_no_memory(error);
    rank->running.items[slot] = (uint32_t)profile->attempts.count;
    profile->running[id.kind]++;
    step->running[id.kind]++;
    profile->has_had_slot = true;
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
            profile->steps.items[attempt->step].number == number_field(event, "step"))
            return attempt;
    }
    return NULL;
}

static int take_cut(struct profile *profile, json_t *event, struct error *error)
{
    struct profile_rank *rank = rank_of(profile, event, error);
    struct profile_attempt *attempt = rank ? find_running(profile, rank, event) : NULL;
    if (attempt)
        attempt->splits = MIN(attempt->splits, splits_field(event));
    return rank ? 0 : -1;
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
    attempt->written = (uint64_t)number_field(event, "part_size");
    attempt->counts = row_counts_of(attempt->id.kind, attempt->splits, &counters, attempt->written);
    attempt->hot_key = json_incref(hot_key_field(event));
    counters_free(&counters);
    set_finisher(profile, attempt, (uint32_t)(attempt - profile->attempts.items) + 1);
    uint32_t to = attempt->rank / ranks_per_group(profile->world_size);
    for (uint32_t from = 0; from < facts->group_count && to < MAX_RANK_GROUPS; from++) {
        if (is_map) /* it read what an earlier step had kept */
            attempt->bytes += facts->sources[from];
        else
            profile->traffic[from][to] += facts->sources[from];
    }
    return status;
}

static int take_ending(struct profile *profile, json_t *event, struct error *error)
{
    enum outcome outcome = is_event(event, "done")   ? OUTCOME_DONE
                           : is_event(event, "fail") ? OUTCOME_FAILED
                                                     : OUTCOME_KILLED;
    struct profile_rank *rank = rank_of(profile, event, error);
    struct profile_attempt *attempt = rank ? find_running(profile, rank, event) : NULL;
    if (!attempt)
        return rank ? 0 : -1;
    struct attempt_facts facts;
    attempt_facts_from_event(&facts, event);
    attempt->cpu = facts.cpu;
    attempt->waited = MIN(facts.waited, profile->now - attempt->start);
    attempt->scratch = facts.scratch;
    /* One that failed has no counters, but its rank knows what it was given. */
    for (uint32_t from = 0; outcome == OUTCOME_FAILED && from < facts.group_count; from++)
        attempt->bytes += facts.sources[from];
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

/* ---- Jobs, masters and ranks ---- */

static void free_step(struct profile_step *step)
{
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
        free(step->finishers[kind]);
    json_decref(step->inputs);
    json_decref(step->widths);
    json_decref(step->outline);
}

static int take_job(struct profile *profile, json_t *event, struct error *error)
{
    /* Before inputs were listed, one step ran at a time, and a new one ended the last unsaid. */
    json_t *inputs = json_object_get(event, "inputs");
    if (!inputs)
        end_all_attempts(profile, "an earlier step had to run again");
    struct profile_step *earlier = step_of(profile, event);
    for (enum task_kind kind = 0; earlier && kind < STAGE_KINDS; kind++) {
        earlier->repeated = true;
        for (uint32_t task = 0; task < earlier->task_counts[kind]; task++)
            disown_finisher(profile, earlier->finishers[kind][task]);
    }
    struct profile_step step = {.number = (uint32_t)number_field(event, "step"),
                                .name = keep_field(profile, event, "name"),
                                .inputs = json_incref(inputs),
                                .outline = json_incref(outline_field(event)),
                                .first_group = profile->group_count,
                                .unsorted = !strcmp(text_field(event, "shuffle"), "unsorted"),
                                .task_counts = {(uint32_t)number_field(event, "maps"),
                                                (uint32_t)number_field(event, "reducers")},
                                .input_bytes = (uint64_t)number_field(event, "input_bytes"),
                                .start = profile->now,
                                .end = profile->now};
    profile->group_count = group_number(&step, group_of_task(&step, TASK_REDUCE, 0)) + 1;
    profile->chain = keep_field(profile, event, "chain");
    profile->furthest_step = MAX(profile->furthest_step, step.number);
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
        step.finishers[kind] = calloc((size_t)step.task_counts[kind] + 1, sizeof(uint32_t));
    if (step.finishers[TASK_MAP] && step.finishers[TASK_REDUCE] &&
        ARRAY_PUSH(&profile->steps, step))
        return 0;
    free_step(&step);
    return error_no_memory(error);
}

static int take_widths(struct profile *profile, json_t *event, struct error *error)
{
    (void)error;
    struct profile_step *step = step_of(profile, event);
    if (step && !step->widths)
        step->widths = json_incref(event);
    return 0;
}

static int mark_partitions(struct profile *profile, json_t *event, struct error *error)
{
    enum mark_type type = is_event(event, "remake") ? MARK_REMAKE : MARK_RESTORE;
    struct profile_step *step = step_of(profile, event);
    if (!step)
        return error_permanent(error, "the job has no step %lld",
                               (long long)number_field(event, "step"));
    json_t *parts = json_object_get(event, "parts");
    size_t count = json_array_size(parts);
    *(type == MARK_REMAKE ? &step->remade : &step->restored) += (uint32_t)count;

    struct buffer text = {0};
    buffer_printf(&text, "partition%s", plural(count));
    for (size_t i = 0; i < MIN(count, MAX_NAMED_PARTITIONS); i++)
        buffer_printf(&text, "%s %lld", i ? "," : "",
                      (long long)json_integer_value(json_array_get(parts, i)));
    if (count > MAX_NAMED_PARTITIONS)
        buffer_printf(&text, " and %zu more", count - MAX_NAMED_PARTITIONS);
    buffer_printf(&text, " of %s %u", step->outline ? "stage" : "step", step->number);
    struct profile_mark mark = {type, .text = keep_text(profile, buffer_text(&text))};
    buffer_free(&text);
    return add_mark(profile, mark, error);
}

static int take_sources(struct profile *profile, json_t *event, struct error *error)
{
    const char *number;
    json_t *files;
    json_object_foreach (json_object_get(event, "inputs"), number, files) {
        json_int_t bytes = 0;
        for (size_t i = 0; i < json_array_size(files); i++)
            bytes += number_field(json_array_get(files, i), "size");
        /* The other lists are of files that the input refers to. */
        if (isdigit((unsigned char)*number) &&
            json_object_set_new(profile->arguments, number,
                                json_pack("{ss sI sI}", "path",
                                          text_field(json_array_get(files, 0), "path"), "files",
                                          (json_int_t)json_array_size(files), "bytes", bytes)))
            return error_no_memory(error);
    }
    return 0;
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

static void take_transport(struct profile *profile, json_t *epoch)
{
    struct buffer words = {0};
    transport_record_describe(json_object_get(epoch, "transport"), &words);
    profile->transports = profile->transports ? profile->transports : json_array();
    const char *latest = json_string_value(
        json_array_get(profile->transports, json_array_size(profile->transports) - 1));
    if (words.size && (!latest || strcmp(latest, buffer_text(&words)) != 0))
        json_array_append_new(profile->transports, json_text(buffer_text(&words)));
    buffer_free(&words);
}

/* A server's job may wait for a master, before it waits for slots. */
static void begin_launch(struct profile *profile, json_t *epoch)
{
    int64_t started = number_field(epoch, "started"), admitted = number_field(epoch, "admitted");
    int64_t waited = MAX(admitted - started, 0);
    profile->origin = started - profile->now;
    profile->is_served = admitted;
    profile->has_had_slot = false;
    profile->spent[SPENT_QUEUED] += waited;
    profile->now += waited;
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
    profile->has_logged_ending = false;
    take_transport(profile, event);
    if (is_first)
        profile->started = started;
    profile->open_steps = 0;
    if (resumes)
        begin_launch(profile, event);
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

static int mark_rank(struct profile *profile, json_t *event, struct error *error)
{
    enum mark_type type = is_event(event, "rank_lost") ? MARK_LOST : MARK_BANNED;
    const struct profile_rank *rank = rank_of(profile, event, error);
    if (!rank || json_is_true(json_object_get(event, "earlier")))
        return rank ? 0 : -1;
    struct profile_mark mark = {type, .silence = profile->now - rank->heard_at,
                                .rank = (uint32_t)(rank - profile->ranks.items),
                                .text = keep_field(profile, event, "cause")};
    return add_mark(profile, mark, error);
}

static int take_inject(struct profile *profile, json_t *event, struct error *error)
{
    struct profile_mark mark = {MARK_INJECT, .rank = (uint32_t)profile->state.launch.master,
                                .text = keep_field(profile, event, "spec")};
    return add_mark(profile, mark, error);
}

static int take_options(struct profile *profile, json_t *event, struct error *error)
{
    (void)error;
    json_decref(profile->options);
    profile->options = json_incref(event);
    profile->open_steps++;
    return 0;
}

static int take_step(struct profile *profile, json_t *event, struct error *error)
{
    (void)event, (void)error;
    profile->open_steps -= profile->open_steps > 0;
    return 0;
}

static void end_job(struct profile *profile, json_t *ending)
{
    end_all_attempts(profile, "the job ended");
    json_decref(profile->ending);
    profile->ending = json_incref(ending);
}

static int take_end(struct profile *profile, json_t *event, struct error *error)
{
    (void)error;
    end_job(profile, event);
    profile->has_logged_ending = true;
    return 0;
}

static int take_event(void *context, json_t *event, struct error *error)
{
    static const struct {
        const char *name;
        int (*take)(struct profile *, json_t *, struct error *);
    } kinds[] = {
        {"cut", take_cut},         {"start", take_start},       {"done", take_ending},
        {"fail", take_ending},     {"kill", take_ending},       {"job", take_job},
        {"widths", take_widths},   {"remake", mark_partitions}, {"restore", mark_partitions},
        {"sources", take_sources}, {"epoch", take_epoch},       {"options", take_options},
        {"end", take_end},         {"inject", take_inject},     {"rank_joined", take_rank_joined},
        {"rank_lost", mark_rank},  {"rank_banned", mark_rank},  {"step", take_step},
    };
    struct profile *profile = context;
    const char *name = text_field(event, "event");
    profile->is_past_last_launch |= profile->last_launch && !strcmp(name, "epoch") &&
                                    profile->state.launch.id == profile->last_launch &&
                                    hash_field(event, "launch") != profile->last_launch;
    if (profile->is_past_last_launch)
        return 0;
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
    for (uint64_t last_launch = profile->last_launch;; profile_free(profile)) {
        profile->last_launch = last_launch;
        if (!profile->texts) {
            profile->texts = json_pack("[s]", "");
            profile->text_numbers = json_object();
            profile->arguments = json_object();
        }
        if (!profile->texts || !profile->text_numbers || !profile->arguments)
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
    for (size_t i = 0; i < profile->attempts.count; i++)
        json_decref(profile->attempts.items[i].hot_key);
    for (size_t i = 0; i < profile->steps.count; i++)
        free_step(&profile->steps.items[i]);
    for (size_t i = 0; i < profile->ranks.count; i++)
        ARRAY_FREE(&profile->ranks.items[i].running);
    ARRAY_FREE(&profile->attempts);
    ARRAY_FREE(&profile->steps);
    ARRAY_FREE(&profile->busy_steps);
    ARRAY_FREE(&profile->ranks);
    ARRAY_FREE(&profile->marks);
    json_decref(profile->texts);
    json_decref(profile->text_numbers);
    json_decref(profile->arguments);
    json_decref(profile->options);
    json_decref(profile->transports);
    json_decref(profile->ending);
    job_state_free(&profile->state);
    *profile = (struct profile){0};
}

void profile_conclude(struct profile *profile, const char *status, const char *cause)
{
    json_t *ending = json_pack("{ss ss sO*}", "status", status, "cause", cause, "counters",
                               json_object_get(profile->ending, "counters"));
    end_job(profile, ending);
    json_decref(ending);
}

const char *profile_status(const struct profile *profile)
{
    if (profile->ending)
        return strcmp(text_field(profile->ending, "cause"), KILLED_CAUSE) != 0
                   ? text_field(profile->ending, "status")
                   : "killed";
    /* A standby may be about to take over. */
    int64_t patience = 3 * ALIVE_INTERVAL + 2 * number_field(profile->options, "rank_timeout");
    bool silent = clock_read(CLOCK_REALTIME) - profile->logged_at > patience;
    if (profile_has_begun(profile) && silent)
        return "interrupted";
    return profile_awaits_slot(profile) && !profile->has_had_slot ? "queued" : "running";
}

const char *profile_name(const struct profile *profile)
{
    return profile->state.name    ? profile->state.name
           : profile->chain       ? profile_text(profile, profile->chain)
           : profile->steps.count ? profile_text(profile, profile->steps.items[0].name)
                                  : "job";
}
