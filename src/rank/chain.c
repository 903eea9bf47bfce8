#include "rank/chain.h"

#include "base/hash.h"
#include "base/units.h"
#include "commit/checkpoint.h"
#include "history/events.h"
#include "history/json_text.h"
#include "plan/driver.h"
#include "rank/master_state.h"
#include "vfs/vfs.h"

/* Small output is always saved. Larger output is saved when losing it would cost this much time. */
#define SMALL_PART (64 * KIB)
#define SAVE_INTERVAL (30 * SECOND)
#define MAX_REWINDS 8

struct step {
    struct buffer plan;
    uint64_t fingerprint;
    uint32_t input; /* a step, or 0 for files */
    uint32_t parts;
    uint64_t share; /* the number under which the ranks hold its output, or 0 */
    int *holders;   /* of each part, while they do */
    bool released, save_is_bad;
    bool was_read; /* by the driver, which would want it again after a restart */
};

struct chain {
    struct master *root;
    ARRAY(struct step) steps; /* the first is step 1 */
    uint32_t length;          /* how far the driver has come */
    uint32_t rewinds;

    enum { ASKS_NOTHING, ASKS_TO_RUN, ASKS_TO_FETCH } question;
    uint32_t asked_step, asked_part;

    struct master *running;
    bool restoring, saving;
    int64_t saved_at;
    struct buffer saves, directory; /* of all saves, and of the running step's */
};

static struct step *step_at(const struct chain *chain, uint32_t step)
{
    return &chain->steps.items[step - 1];
}

static json_t *logged(const struct chain *chain, uint32_t step)
{
    return json_array_get(master_job(chain->root)->steps, step - 1);
}

static bool is_held(const struct chain *chain, uint32_t step)
{
    return !step ||
           (step_at(chain, step)->share && !(chain->running && chain->running->spec.step == step));
}

uint32_t chain_length(const struct chain *chain)
{
    return chain ? chain->length : 0;
}

static void send_to_driver(struct chain *chain, struct buffer *order)
{
    chain->question = ASKS_NOTHING;
    message_send(chain->root->rank, chain->root->rank->world.rank, order);
}

/* ---- Output in memory, and on disk ---- */

static void drop(struct chain *chain, struct step *step)
{
    if (!step->share)
        return;
    struct buffer order =
        job_message_begin(chain->root->rank, ORDER_CLOSE, (struct job_tag){step->share, 0});
    message_broadcast(chain->root->rank, &order);
    free(step->holders);
    step->holders = NULL;
    step->share = 0;
}

static void abort_running(struct chain *chain)
{
    struct master *running = chain->running;
    chain->running = NULL;
    if (!running)
        return;
    drop(chain, step_at(chain, running->spec.step));
    master_end(running, STATUS_STOPPED, "");
}

/* Large saves have a directory each, so that they can be removed. */
static const char *choose_directory(struct chain *chain, uint32_t step, bool is_large)
{
    buffer_truncate(&chain->directory, 0);
    buffer_printf(&chain->directory, is_large ? "%s/step-%u" : "%s/small",
                  buffer_text(&chain->saves), step);
    return buffer_text(&chain->directory);
}

static bool was_saved_large(const struct chain *chain, uint32_t step)
{
    return json_is_true(json_object_get(logged(chain, step), "large"));
}

static void remove_old_saves(struct chain *chain, uint32_t latest)
{
    struct error ignored;
    for (uint32_t step = 1; step < latest; step++) {
        struct step *old = step_at(chain, step);
        if (old->released && !old->was_read && !old->save_is_bad && was_saved_large(chain, step)) {
            old->save_is_bad = true;
            vfs_remove_tree(choose_directory(chain, step, true), &ignored);
        }
    }
}

static bool can_restore(const struct chain *chain, uint32_t step)
{
    return !step_at(chain, step)->save_is_bad && json_object_get(logged(chain, step), "saved");
}

/* ---- Running a step ---- */

const int *chain_holders(const struct chain *chain, uint32_t step)
{
    return step ? step_at(chain, step)->holders : NULL;
}

void chain_note_part(struct chain *chain, uint32_t part, int rank)
{
    step_at(chain, chain->running->spec.step)->holders[part] = rank;
}

void chain_complete_task(const struct chain *chain, const struct master *master,
                         struct task_spec *spec)
{
    uint32_t input = master->spec.input.step, task = spec->id.task;
    if (input && spec->id.kind == TASK_MAP) {
        spec->source = step_at(chain, input)->share;
        spec->holder = step_at(chain, input)->holders[task];
    }
    if (master == chain->root || spec->id.kind != final_kind(master->spec.reducers))
        return;
    spec->checkpoints = buffer_text(&chain->directory);
    spec->saves_up_to = chain->saving ? UINT64_MAX : SMALL_PART;
    /* A sync would cost a quick step more than making its output again. */
    spec->syncs &= chain->saving;
    if (chain->restoring)
        spec->restore = step_saved_place(logged(chain, master->spec.step), task);
}

/* Later steps in the log came from other data, so the driver must take its way from here anew. */
static void rewind_after_change(struct chain *chain, uint32_t changed)
{
    struct master *root = chain->root;
    if (++chain->rewinds > MAX_REWINDS) {
        master_decide(root, STATUS_FAILED, "step %u gives other output each time that it runs",
                      changed);
        return;
    }
    master_notice(root, "the output of step %u is not what it was, so the later steps run again",
                  changed);
    for (; chain->steps.count > changed; chain->steps.count--) {
        struct step *later = step_at(chain, (uint32_t)chain->steps.count);
        drop(chain, later);
        buffer_free(&later->plan);
    }
    master_plan_again(root);
}

static void log_step(struct chain *chain, const struct master *master)
{
    uint32_t step = master->spec.step;
    uint64_t digest = job_state_output_digest(master_job(master));
    json_t *earlier = logged(chain, step);
    bool same = earlier && json_hash_value(json_object_get(earlier, "digest")) == digest;
    bool changed = earlier && !same;
    if (!master_log(chain->root,
                    event_step(step, master_job(master), step_at(chain, step)->fingerprint,
                               chain->saving, same)))
        return;
    step_at(chain, step)->save_is_bad = false;
    if (json_object_get(logged(chain, step), "saved")) {
        chain->saved_at = chain->root->rank->now;
        remove_old_saves(chain, step);
    }
    if (changed)
        rewind_after_change(chain, step);
}

/* A step that is stopped is merely run again. */
static void on_step_end(void *context, enum exit_status status)
{
    struct chain *chain = context;
    const struct master *master = chain->running;
    chain->running = NULL;
    if (!master)
        return;
    struct step *step = step_at(chain, master->spec.step);
    if (status != STATUS_SUCCEEDED)
        drop(chain, step);
    else if (step->input && step_at(chain, step->input)->released)
        drop(chain, step_at(chain, step->input));

    if (chain->restoring)
        step->save_is_bad = status == STATUS_FAILED;
    else if (status == STATUS_SUCCEEDED)
        log_step(chain, master);
    else if (status != STATUS_STOPPED)
        master_decide(chain->root, status, "in step %u (%s), %s", master->spec.step,
                      master->spec.name, buffer_text(&master->cause));
    master_carry_on(chain->root);
}

/* The same step as a map-only job with no input, whose every task restores one part. */
static void plan_restoring(const struct step *step, struct buffer *to)
{
    struct job_plan plan = {0};
    struct job_spec spec = {0};
    struct input_plan input = {0};
    struct buffer encoded = {0};
    struct error error;
    bool failed = job_plan_decode(&plan, buffer_bytes(&step->plan), &error) ||
                  job_spec_decode(&spec, plan.spec, &error);
    while (!failed && input.splits.count < step->parts)
        failed = !ARRAY_PUSH(&input.splits, (struct input_split){0});
    if (!failed) {
        job_spec_encode(&(struct job_spec){.name = COPYING_JOB,
                                           .output = spec.output,
                                           .driver = spec.driver,
                                           .maps = step->parts,
                                           .layout = spec.layout,
                                           .step = spec.step},
                        &encoded);
        job_plan_encode(buffer_bytes(&encoded), plan.fingerprint, FARO_EMPTY, &input, to);
    }
    to->failed |= failed || encoded.failed;
    buffer_free(&encoded);
    input_plan_free(&input);
    job_spec_free(&spec);
    job_plan_free(&plan);
}

static void start_step(struct chain *chain, uint32_t number)
{
    struct master *root = chain->root;
    struct rank *rank = root->rank;
    struct step *step = step_at(chain, number);
    struct error error;
    chain->restoring = can_restore(chain, number);
    chain->saving = root->job.settings->checkpoint || rank->now - chain->saved_at >= SAVE_INTERVAL;
    const char *directory = choose_directory(
        chain, number, chain->restoring ? was_saved_large(chain, number) : chain->saving);
    if (!chain->restoring && checkpoint_directory_make(directory, &error)) {
        master_fail(root, &error);
        return;
    }
    struct buffer restoring = {0};
    if (chain->restoring)
        plan_restoring(step, &restoring);
    struct assignment job = root->job;
    job.number = leader_number_step(rank->leadership);
    job.on_end = on_step_end;
    job.context = chain;
    step->holders = malloc((step->parts + 1) * sizeof *step->holders);
    faro_bytes plan = buffer_bytes(chain->restoring ? &restoring : &step->plan);
    chain->running =
        step->holders && !restoring.failed ? master_create_step(root, &job, plan) : NULL;
    buffer_free(&restoring);
    if (!chain->running) {
        master_decide(root, STATUS_FAILED, "the master is out of memory");
        return;
    }
    for (uint32_t part = 0; part < step->parts; part++)
        step->holders[part] = SCHED_NO_HOLDER;
    step->share = KEPT_SHARE(job.number);
    struct buffer order = job_message_begin(rank, ORDER_KEEP, (struct job_tag){step->share, 0});
    wire_put(&order, step->parts);
    message_broadcast(rank, &order);
    chain->running->is_unlogged = chain->restoring;
    leader_add(rank->leadership, chain->running);
}

/* True if the step's output is held. Otherwise the first step on the way there is started. */
static bool obtain(struct chain *chain, uint32_t step)
{
    if (is_held(chain, step))
        return true;
    while (!can_restore(chain, step) && !is_held(chain, step_at(chain, step)->input))
        step = step_at(chain, step)->input;
    if (!chain->running)
        start_step(chain, step);
    return false;
}

/* ---- The driver ---- */

static void answer_run(struct chain *chain, json_t *step)
{
    struct buffer order = master_order(chain->root, ORDER_ANSWER);
    struct counters counters = {0};
    struct error error;
    json_t *sizes = json_object_get(step, "sizes");
    order.failed |= counters_from_json(&counters, json_object_get(step, "counters"), &error) != 0;
    wire_put(&order, json_hash_value(json_object_get(step, "digest")));
    counters_encode(&counters, &order);
    for (size_t part = 0; part < json_array_size(sizes); part++)
        wire_put(&order, (uint64_t)json_integer_value(json_array_get(sizes, part)));
    counters_free(&counters);
    send_to_driver(chain, &order);
}

bool chain_carry_on(struct chain *chain)
{
    struct master *root = chain->root;
    uint32_t step = chain->asked_step;
    if (root->plan_message.size)
        return obtain(chain, root->spec.input.step);
    if (chain->question == ASKS_TO_RUN && logged(chain, step)) {
        answer_run(chain, logged(chain, step));
    } else if (chain->question != ASKS_NOTHING && obtain(chain, step)) {
        struct buffer order = master_order(root, ORDER_FETCH);
        wire_put(&order, step_at(chain, step)->share);
        wire_put(&order, chain->asked_part);
        wire_put(&order, (uint64_t)step_at(chain, step)->holders[chain->asked_part]);
        send_to_driver(chain, &order);
    }
    return false;
}

static int check_against_log(const struct chain *chain, const struct job_plan *plan,
                             struct error *error)
{
    if (tenure_match_sources(&chain->root->tenure, plan, error))
        return -1;
    uint32_t step = chain->length;
    const struct job_state *state = master_job(chain->root);
    json_t *earlier = logged(chain, step);
    if (earlier ? json_hash_value(json_object_get(earlier, "fingerprint")) ==
                      step_at(chain, step)->fingerprint
                : !state->name)
        return 0;
    return error_permanent(
        error,
        "cannot resume %s: the code, the input or the parameters of step %u have "
        "changed since it began; remove it to start afresh",
        chain->root->job.settings->output_as_typed, step);
}

static int take_step(struct chain *chain, faro_bytes encoded, const struct job_plan *plan,
                     struct error *error)
{
    struct job_spec spec = {0};
    bool failed = job_spec_decode(&spec, plan->spec, error) ||
                  (chain->length == chain->steps.count &&
                   !ARRAY_PUSH(&chain->steps, (struct step){0}) && error_no_memory(error));
    if (!failed) {
        struct step *step = step_at(chain, ++chain->length);
        buffer_truncate(&step->plan, 0);
        buffer_append(&step->plan, encoded.data, encoded.size);
        step->fingerprint = hash_chain(hash_chain(plan->fingerprint.code, plan->fingerprint.input),
                                       plan->fingerprint.params);
        step->input = spec.input.step;
        step->parts = spec.reducers ? spec.reducers : spec.maps;
        step->released = false;
    }
    job_spec_free(&spec);
    return failed ? -1 : 0;
}

/* The log is checked before earlier masters are shut out, and again once it is complete. */
static void on_run(struct chain *chain, faro_bytes encoded)
{
    struct master *root = chain->root;
    struct job_plan plan = {0};
    struct error error;
    if (job_plan_decode(&plan, encoded, &error) || take_step(chain, encoded, &plan, &error) ||
        check_against_log(chain, &plan, &error) ||
        (!root->tenure.begun &&
         (tenure_open(&root->tenure, &error) || check_against_log(chain, &plan, &error))) ||
        tenure_log_sources(&root->tenure, &plan, &error))
        master_fail(root, &error);
    else if (root->tenure.finished)
        master_decide(root, STATUS_SUCCEEDED, "it was finished already");
    chain->question = ASKS_TO_RUN;
    chain->asked_step = chain->length;
    job_plan_free(&plan);
}

static struct chain *create(struct master *root)
{
    const struct settings *settings = root->job.settings;
    struct chain *chain = calloc(1, sizeof *chain);
    if (!chain)
        return NULL;
    *chain = (struct chain){.root = root, .saved_at = root->rank->now};
    root->started_at = root->rank->now;
    if (settings->checkpoint)
        checkpoint_directory(&chain->saves, settings->checkpoint, settings->request.output);
    else
        buffer_printf(&chain->saves, "%s/" LOG_DIRECTORY "/saved", settings->request.output);
    buffer_printf(&chain->saves, "-steps");
    return chain;
}

void chain_on_question(struct master *root, struct wire question)
{
    struct chain *chain = root->chain = root->chain ? root->chain : create(root);
    uint64_t type = wire_get(&question);
    if (!chain || chain->saves.failed) {
        master_decide(root, STATUS_FAILED, "the master is out of memory");
    } else if (type == DRIVER_RUN) {
        on_run(chain, question.rest);
    } else if (type == DRIVER_FETCH) {
        chain->question = ASKS_TO_FETCH;
        chain->asked_step = (uint32_t)wire_get(&question);
        chain->asked_part = (uint32_t)wire_get(&question);
        step_at(chain, chain->asked_step)->was_read = true;
    } else {
        struct step *step = step_at(chain, (uint32_t)wire_get(&question));
        step->released = true;
        drop(chain, step);
    }
}

/* ---- Losses and endings ---- */

void chain_rewind(struct chain *chain)
{
    if (!chain)
        return;
    abort_running(chain);
    chain->length = 0;
    chain->question = ASKS_NOTHING;
}

static bool has_part_on(const struct step *step, int rank)
{
    for (uint32_t part = 0; step->share && part < step->parts; part++)
        if (step->holders[part] == rank)
            return true;
    return false;
}

void chain_on_rank_lost(struct chain *chain, int peer)
{
    for (uint32_t step = 1; chain && step <= chain->steps.count; step++) {
        const struct master *running = chain->running;
        if (!has_part_on(step_at(chain, step), peer))
            continue;
        if (running && (running->spec.step == step || running->spec.input.step == step))
            abort_running(chain);
        if (chain->root->phase == MASTER_RUNNING && chain->root->spec.input.step == step)
            master_begin_again(chain->root);
        drop(chain, step_at(chain, step));
    }
}

void chain_close(struct chain *chain, bool succeeded)
{
    struct error ignored;
    if (!chain)
        return;
    abort_running(chain);
    for (size_t i = 0; i < chain->steps.count; i++)
        drop(chain, &chain->steps.items[i]);
    if (succeeded)
        vfs_remove_tree(buffer_text(&chain->saves), &ignored);
}

void chain_destroy(struct chain *chain)
{
    if (!chain)
        return;
    for (size_t i = 0; i < chain->steps.count; i++) {
        buffer_free(&chain->steps.items[i].plan);
        free(chain->steps.items[i].holders);
    }
    ARRAY_FREE(&chain->steps);
    buffer_free(&chain->saves);
    buffer_free(&chain->directory);
    free(chain);
}
