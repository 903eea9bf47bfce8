#include "history/job_state.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "base/units.h"
#include "history/chain_counters.h"
#include "history/hot_key.h"
#include "history/outline.h"

#include <stdio.h>

static void reset_task(struct job_state *state, enum task_kind kind, struct task_state *task)
{
    state->finished[kind] -= task->state != TASK_UNFINISHED;
    counters_free(&task->counters);
    json_decref(task->hot_key);
    free(task->skipped_input);
    free(task->skip_cause);
    *task = (struct task_state){0};
}

static void reset_tasks(struct job_state *state, enum task_kind kind)
{
    for (uint32_t i = 0; state->tasks[kind] && i < state->task_counts[kind]; i++)
        reset_task(state, kind, &state->tasks[kind][i]);
}

static void forget_plan(struct job_state *state)
{
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++) {
        reset_tasks(state, kind);
        free(state->tasks[kind]);
        state->tasks[kind] = NULL;
        state->task_counts[kind] = 0;
    }
    free(state->name);
    state->name = NULL;
}

void job_state_free(struct job_state *state)
{
    forget_plan(state);
    free(state->moment);
    json_decref(state->outline);
    json_decref(state->transport);
    json_decref(state->steps);
    json_decref(state->driver_counters);
    json_decref(state->transcripts);
    json_decref(state->notes);
    json_decref(state->code);
    json_decref(state->inputs);
    json_decref(state->side_inputs);
    ARRAY_FREE(&state->launch_ids);
    ARRAY_FREE(&state->launch.lost_ranks);
    *state = (struct job_state){0};
}

/* A span's counters cannot be divided, so none of its maps stays done if one does not. */
static void dissolve_span(struct job_state *state, enum task_kind kind, struct task_state *member)
{
    struct task_state *first = member;
    while (!first->splits)
        first--;
    for (struct task_state *task = first, *past = first + first->splits; task < past; task++) {
        uint64_t digest = task->digest;
        reset_task(state, kind, task);
        task->digest = digest;
    }
}

/* So many tasks from the event's on, made blank. */
static struct task_state *renew_tasks(struct job_state *state, json_t *event, uint32_t count,
                                      struct error *error)
{
    enum task_kind kind = kind_field(event);
    int64_t first = number_field(event, "task");
    if (first < 0 || first > (int64_t)state->task_counts[kind] - count) {
        error_permanent(error, "the job has no %s %lld", task_kind_name(kind),
                        (long long)(first < 0 ? first : MAX(first, state->task_counts[kind])));
        return NULL;
    }
    struct task_state *tasks = &state->tasks[kind][first];
    for (struct task_state *task = tasks; task < tasks + count; task++) {
        if (task->state == TASK_DONE)
            dissolve_span(state, kind, task);
        reset_task(state, kind, task);
    }
    return tasks;
}

static int apply_epoch(struct job_state *state, json_t *event, struct error *error)
{
    struct launch_state *launch = &state->launch;
    if (hash_field(event, "launch") == launch->id) {
        bool restarts = hash_field(event, "world") != launch->world;
        state->restarts += restarts;
        launch->restarts += restarts;
        launch->takeovers += !restarts && number_field(event, "master") != launch->master;
    } else {
        ARRAY_FREE(&launch->lost_ranks);
        *launch = (struct launch_state){.id = hash_field(event, "launch"),
                                        .started = number_field(event, "started")};
        state->first_launch = state->launch_ids.count ? state->first_launch : launch->started;
        enum task_kind kind = final_kind(state->task_counts[TASK_REDUCE]);
        launch->kept[kind] = state->records_itself ? 0 : state->finished[kind];
        if (!ARRAY_PUSH(&state->launch_ids, launch->id))
            return error_no_memory(error);
    }
    if (hash_field(event, "world") != launch->world)
        launch->lost_ranks.count = 0;
    if (state->records_itself)
        json_object_clear(state->notes);
    launch->world = hash_field(event, "world");
    launch->master = (int)number_field(event, "master");
    state->epoch = (uint32_t)number_field(event, "epoch");
    state->has_failed = false;
    json_decref(state->transport);
    state->transport = json_incref(json_object_get(event, "transport"));
    return 0;
}

static int apply_job(struct job_state *state, json_t *event, struct error *error)
{
    if (state->records_itself)
        forget_plan(state);
    state->records_itself = json_is_true(json_object_get(event, "self_recording"));
    if (state->name && !state->is_redone)
        return error_permanent(error, "the job is planned twice");
    state->unsorted = !strcmp(text_field(event, "shuffle"), "unsorted");
    state->fingerprint = (struct fingerprint){hash_field(event, "code"), hash_field(event, "input"),
                                              hash_field(event, "parameters")};
    json_decref(state->outline);
    state->outline = json_incref(outline_field(event));
    state->is_redone = false;
    if (state->name)
        return 0;
    state->name = strdup(text_field(event, "name"));
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++) {
        uint32_t count = (uint32_t)number_field(event, kind == TASK_MAP ? "maps" : "reducers");
        state->tasks[kind] = calloc((size_t)count + 1, sizeof(struct task_state));
        if (!state->tasks[kind] || !state->name)
            return error_no_memory(error);
        state->task_counts[kind] = count;
    }
    return 0;
}

static int apply_sources(struct job_state *state, json_t *event, struct error *error)
{
    json_t *code = json_object_get(event, "code");
    if (code) {
        json_decref(state->code);
        state->code = json_incref(code);
        json_object_clear(state->side_inputs);
    }
    state->revision = MAX(state->revision, number_field(event, "revision"));
    state->sizing = MAX(state->sizing, number_field(event, "sizing"));
    if (!state->library)
        state->library = hash_field(json_object_get(code, CODE_OF_JOB), "hash");
    state->inputs = state->inputs ? state->inputs : json_object();
    return json_object_update(state->inputs, json_object_get(event, "inputs"))
               ? error_no_memory(error)
               : 0;
}

static int apply_side_input(struct job_state *state, json_t *event, struct error *error)
{
    state->side_inputs = state->side_inputs ? state->side_inputs : json_object();
    return json_object_set(state->side_inputs, text_field(event, "key"), event)
               ? error_no_memory(error)
               : 0;
}

static int apply_note(struct job_state *state, json_t *event, struct error *error)
{
    state->notes = state->notes ? state->notes : json_object();
    json_t *is_remark = json_boolean(json_is_true(json_object_get(event, "remark")));
    return json_object_set_new(state->notes, text_field(event, "text"), is_remark)
               ? error_no_memory(error)
               : 0;
}

/* The notes so far were of the earlier one. */
static int apply_moment(struct job_state *state, json_t *event, struct error *error)
{
    json_object_clear(state->notes);
    free(state->moment);
    return (state->moment = strdup(text_field(event, "text"))) ? 0 : error_no_memory(error);
}

static void count_launched(struct job_state *state, json_t *event, int64_t tasks)
{
    state->launch.counters.values[TOTAL_LAUNCHED_MAPS + kind_field(event)] += tasks;
    const char *locality = text_field(event, "locality");
    if (*locality)
        state->launch.counters.values[!strcmp(locality, "remote") ? OTHER_LOCAL_MAPS
                                      : !strcmp(locality, "rack") ? RACK_LOCAL_MAPS
                                                                  : DATA_LOCAL_MAPS] += tasks;
}

static int apply_start(struct job_state *state, json_t *event, struct error *error)
{
    (void)error;
    count_launched(state, event, splits_field(event));
    state->launch.backups += json_is_true(json_object_get(event, "backup"));
    return 0;
}

static int apply_cut(struct job_state *state, json_t *event, struct error *error)
{
    (void)error;
    count_launched(state, event, -(int64_t)(uint32_t)number_field(event, "freed"));
    return 0;
}

static struct checkpoint_place place_from_json(json_t *place)
{
    return (struct checkpoint_place){
        (uint32_t)number_field(place, "epoch"), (uint32_t)number_field(place, "rank"),
        (uint32_t)number_field(place, "slot"), (uint64_t)number_field(place, "offset")};
}

static struct short_text transcript_name(enum task_kind kind, uint32_t task)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "%s %u", task_kind_name(kind), task);
    return name;
}

const char *job_state_transcript(const struct job_state *state, enum task_kind kind, uint32_t task)
{
    return json_string_value(json_object_get(state->transcripts, transcript_name(kind, task).text));
}

/* It outlasts an "undo", since reducers may have read that map's output. */
static int keep_transcript(struct job_state *state, json_t *event)
{
    json_t *transcript = json_object_get(event, "transcript");
    if (!transcript)
        return 0;
    if (!state->transcripts)
        state->transcripts = json_object();
    uint32_t task = (uint32_t)number_field(event, "task");
    return json_object_set(state->transcripts, transcript_name(kind_field(event), task).text,
                           transcript);
}

static int apply_done(struct job_state *state, json_t *event, struct error *error)
{
    uint32_t splits = splits_field(event);
    json_t *digests = json_object_get(event, "digests");
    if (splits > 1 && json_array_size(digests) != splits)
        return error_permanent(error, "a span of %u maps has %zu digests", splits,
                               json_array_size(digests));
    struct task_state *task = renew_tasks(state, event, splits, error);
    if (!task)
        return -1;
    if (keep_transcript(state, event))
        return error_no_memory(error);
    for (uint32_t i = 0; i < splits; i++) {
        task[i].state = TASK_DONE;
        task[i].digest =
            splits > 1 ? json_hash_value(json_array_get(digests, i)) : hash_field(event, "digest");
    }
    state->is_redone = false;
    state->finished[kind_field(event)] += splits;
    task->splits = splits;
    task->hot_key = json_incref(hot_key_field(event));
    task->part_size = (uint64_t)number_field(event, "part_size");
    task->has_header = json_is_true(json_object_get(event, "header"));
    task->checkpoint = place_from_json(json_object_get(event, "checkpoint"));
    if (json_is_true(json_object_get(event, "restored"))) {
        state->launch.counters.values[TOTAL_LAUNCHED_MAPS] -= splits;
        state->launch.kept[TASK_MAP] += splits;
    }
    return counters_from_json(&task->counters, json_object_get(event, "counters"), error);
}

static int apply_fail(struct job_state *state, json_t *event, struct error *error)
{
    (void)error;
    state->launch.counters.values[NUM_FAILED_MAPS + kind_field(event)]++;
    state->launch.counters.values[NUM_KILLED_MAPS] += splits_field(event) - 1;
    return 0;
}

static int apply_kill(struct job_state *state, json_t *event, struct error *error)
{
    (void)error;
    state->launch.counters.values[NUM_KILLED_MAPS + kind_field(event)] += splits_field(event);
    return 0;
}

static int apply_skip(struct job_state *state, json_t *event, struct error *error)
{
    struct task_state *task = renew_tasks(state, event, 1, error);
    if (!task)
        return -1;
    task->state = TASK_SKIPPED;
    state->finished[kind_field(event)]++;
    task->skipped_input = strdup(text_field(event, "input"));
    task->skip_cause = strdup(text_field(event, "cause"));
    return task->skipped_input && task->skip_cause ? 0 : error_no_memory(error);
}

static int apply_undo(struct job_state *state, json_t *event, struct error *error)
{
    uint32_t *kept = &state->launch.kept[kind_field(event)];
    *kept -= *kept > 0;
    return renew_tasks(state, event, 1, error) ? 0 : -1;
}

static int apply_redo_reducers(struct job_state *state, json_t *event, struct error *error)
{
    (void)event, (void)error;
    reset_tasks(state, TASK_REDUCE);
    state->launch.kept[TASK_REDUCE] = 0;
    return 0;
}

static int apply_redo_all(struct job_state *state, json_t *event, struct error *error)
{
    reset_tasks(state, TASK_MAP);
    state->launch.kept[TASK_MAP] = 0;
    json_array_clear(state->steps);
    state->is_redone = true;
    return apply_redo_reducers(state, event, error);
}

static int apply_rank_lost(struct job_state *state, json_t *event, struct error *error)
{
    if (json_is_true(json_object_get(event, "earlier")))
        state->launch.ranks_absent++;
    else
        state->launch.ranks_lost++;
    return ARRAY_PUSH(&state->launch.lost_ranks, (int)number_field(event, "rank"))
               ? 0
               : error_no_memory(error);
}

static int apply_inject(struct job_state *state, json_t *event, struct error *error)
{
    (void)error;
    state->launch.fired_faults |= (uint64_t)1 << (number_field(event, "fault") & 63);
    return 0;
}

/* Steps finish in any order. If one finishes again, those that followed came from its old output,
 * unless the new is the same. */
static int apply_step(struct job_state *state, json_t *event, struct error *error)
{
    int64_t step = number_field(event, "step");
    if (step < 1 || step > MAX_STEPS)
        return error_permanent(error, "a chain has no step %lld", (long long)step);
    bool has_changed =
        job_state_step(state, (uint32_t)step) && !json_is_true(json_object_get(event, "same"));
    state->steps = state->steps ? state->steps : json_array();
    while (has_changed && json_array_size(state->steps) > (size_t)step)
        json_array_remove(state->steps, json_array_size(state->steps) - 1);
    while (json_array_size(state->steps) < (size_t)step)
        if (json_array_append_new(state->steps, json_null()))
            return error_no_memory(error);
    return json_array_set(state->steps, (size_t)step - 1, event) ? error_no_memory(error) : 0;
}

json_t *job_state_step(const struct job_state *state, uint32_t step)
{
    json_t *event = json_array_get(state->steps, (size_t)step - 1);
    return json_is_object(event) ? event : NULL;
}

static int apply_end(struct job_state *state, json_t *event, struct error *error)
{
    (void)error;
    /* The results of a self-recording job stand although it fails, so it is only unfinished. */
    state->has_failed = !state->records_itself && !strcmp(text_field(event, "status"), "failed");
    json_decref(state->driver_counters);
    state->driver_counters = json_incref(json_object_get(event, "driver_counters"));
    return 0;
}

int job_state_apply(struct job_state *state, json_t *event, struct error *error)
{
    static const struct {
        const char *name;
        int (*apply)(struct job_state *, json_t *, struct error *);
        bool of_steps_too;
    } kinds[] = {
        {"start", apply_start, true},
        {"cut", apply_cut, true},
        {"done", apply_done, false},
        {"fail", apply_fail, true},
        {"kill", apply_kill, true},
        {"skip", apply_skip, false},
        {"undo", apply_undo, false},
        {"epoch", apply_epoch, false},
        {"job", apply_job, false},
        {"sources", apply_sources, false},
        {"side_input", apply_side_input, false},
        {"note", apply_note, false},
        {"moment", apply_moment, false},
        {"inject", apply_inject, true},
        {"redo_reducers", apply_redo_reducers, false},
        {"redo_all", apply_redo_all, false},
        {"rank_lost", apply_rank_lost, true},
        {"step", apply_step, true},
        {"end", apply_end, false},
    };
    const char *name = text_field(event, "event");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!strcmp(name, kinds[i].name) &&
            (kinds[i].of_steps_too || !json_object_get(event, "step")))
            return kinds[i].apply(state, event, error);
    return 0;
}

uint64_t job_state_output_digest(const struct job_state *state)
{
    enum task_kind kind = final_kind(state->task_counts[TASK_REDUCE]);
    uint64_t digest = 1;
    for (uint32_t part = 0; part < state->task_counts[kind]; part++)
        digest = hash_chain(digest, state->tasks[kind][part].digest);
    return digest;
}

struct checkpoint_place step_saved_place(json_t *step, uint32_t part)
{
    return place_from_json(json_array_get(json_object_get(step, "saved"), part));
}

bool job_state_knows_launch(const struct job_state *state, uint64_t launch)
{
    for (size_t i = 0; i < state->launch_ids.count; i++)
        if (state->launch_ids.items[i] == launch)
            return true;
    return false;
}

bool job_state_lost_rank(const struct job_state *state, uint64_t world, int rank)
{
    for (size_t i = 0; world == state->launch.world && i < state->launch.lost_ranks.count; i++)
        if (state->launch.lost_ranks.items[i] == rank)
            return true;
    return false;
}

int job_state_counters(const struct job_state *state, struct counters *total, struct error *error)
{
    if (counters_add_all(total, &state->launch.counters, error))
        return -1;
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++)
        for (uint32_t i = 0; i < state->task_counts[kind]; i++)
            if (counters_add_all(total, &state->tasks[kind][i].counters, error))
                return -1;
    return chain_counters_add(state, total, error);
}
