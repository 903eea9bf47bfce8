#include "embed/publishing.h"

#include "base/clock.h"
#include "embed/options.h"
#include "embed/outcome.h"
#include "embed/stages.h"
#include "history/events.h"
#include "vfs/vfs.h"

static int act(struct publisher *publisher, struct file_action action)
{
    struct error *error = publisher->step->error;
    action.output = publisher->output;
    action.output_as_typed = publisher->as_typed;
    action.epoch = EMBEDDED_EPOCH;
    action.syncs = embedding_option_number(publisher->step->embedding, "--sync");
    int status = action.lines.failed || action.path.failed ? error_no_memory(error) : 0;
    if (!status)
        file_action_run(&action, &publisher->files);
    if (action.outcome == FILE_OUTPUT_EXISTS)
        status =
            error_set(error, "output directory %s already exists; remove it, or choose another",
                      publisher->as_typed);
    else if (action.outcome != FILE_DONE)
        status = error_set(error, "%s", buffer_text(&action.cause));
    file_action_clear(&action);
    return status;
}

int publisher_claim(struct publisher *publisher)
{
    publisher->began = clock_read(CLOCK_REALTIME);
    publisher->output = vfs_absolute(publisher->as_typed, publisher->step->error);
    publisher->step->job->request.output = publisher->output;
    return !publisher->output ||
                   act(publisher, (struct file_action){FILE_CLAIM, .found = OUTPUT_ABSENT,
                                                       .is_exclusive = true}) ||
                   act(publisher, (struct file_action){.type = FILE_FENCE})
               ? -1
               : 0;
}

/* ---- The log ---- */

static void add_line(struct buffer *lines, json_t *event, int64_t time)
{
    event_append_line(event, time, &(struct secrets){0}, lines);
    json_decref(event);
}

static int log_plan(struct publisher *publisher)
{
    const struct embedding *embedding = publisher->step->embedding;
    const struct world *world = &embedding->ranks.world;
    const struct job_spec *spec = &embedding->runner.spec;
    const struct job_plan *plan = &publisher->step->plan;
    const char *shuffle =
        edge_kind_name(spec->unsorted ? EDGE_UNSORTED_SHUFFLE : EDGE_SORTED_SHUFFLE);
    struct file_action action = {.type = FILE_APPEND};
    struct buffer *lines = &action.lines;
    int64_t time = publisher->began;
    json_t *epoch = event_epoch(world->id, world->id, time, 0, world->size);
    add_line(lines, event_as_header(epoch, EMBEDDED_EPOCH, &(struct replayed_log){0}), time);
    for (int rank = 0; rank < world->size; rank++)
        add_line(lines,
                 event_rank_joined(rank, world->peers[rank].host, 1, embedding->budget.memory),
                 time);
    json_t *job =
        event_job(spec->name, plan->fingerprint, spec->maps, spec->reducers, plan->input_bytes);
    add_line(lines, event_with_edges(job, json_array(), spec->reducers ? shuffle : NULL), time);
    add_line(lines, event_options(embedding_option(embedding, "--shuffle"), false, 0), time);
    for (faro_bytes notes = plan->notes; notes.size;
         notes = bytes_after(notes, strlen(notes.data) + 1))
        add_line(lines, event_note(notes.data), time);
    return act(publisher, action);
}

/* The start or the end of an attempt. */
struct moment {
    int64_t time;
    const char *attempt; /* encoded */
    enum task_kind kind;
    bool is_end;
};

/* Hosts' clocks differ, but no reducer began before the last map had ended. */
static int compare_moments(const void *first, const void *second)
{
    const struct moment *a = first, *b = second;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->attempt != b->attempt ? (a->attempt < b->attempt ? -1 : 1) : a->is_end - b->is_end;
}

static json_t *end_event(const struct finished_attempt *attempt)
{
    const struct task_result *result = &attempt->result;
    uint64_t digests[MAX_SPAN];
    json_t *event = event_done(attempt->id, attempt->rank, &result->outcome, false, "");
    for (uint32_t i = 0; result->splits > 1 && i < result->splits; i++)
        digests[i] = load64(result->digests.data + i * sizeof *digests);
    return result->splits > 1 ? event_with_digests(event, digests, result->splits) : event;
}

static int log_moment(struct publisher *publisher, struct moment moment, int64_t time)
{
    const struct job_spec *spec = &publisher->step->embedding->runner.spec;
    const struct buffer *all = &publisher->step->attempts;
    struct wire from = {bytes_after(buffer_bytes(all), (size_t)(moment.attempt - all->data)),
                        false};
    struct file_action action = {.type = FILE_APPEND};
    struct finished_attempt attempt;
    if (!finished_attempt_decode(&attempt, &from) || attempt.result.failed)
        return error_no_memory(publisher->step->error);
    add_line(&action.lines,
             moment.is_end ? end_event(&attempt)
                           : event_with_splits(event_start(attempt.id, attempt.rank, false),
                                               attempt.result.splits),
             time);
    if (moment.is_end && attempt.id.kind == final_kind(spec->reducers)) {
        action.type = FILE_PUBLISH;
        action.attempt = attempt.id;
        action.has_part = job_keeps_part(spec, &attempt.result.outcome.counters);
        buffer_printf(&action.path, "%s", job_part_name(spec, attempt.id.task).text);
    }
    counters_free(&attempt.result.outcome.counters);
    return act(publisher, action);
}

static int log_and_publish_attempts(struct publisher *publisher)
{
    ARRAY(struct moment) moments = {0};
    struct wire rest = {buffer_bytes(&publisher->step->attempts), false};
    struct finished_attempt attempt;
    int status = 0;
    for (const char *at = rest.rest.data; !status && finished_attempt_decode(&attempt, &rest);
         at = rest.rest.data) {
        enum task_kind kind = attempt.id.kind;
        counters_free(&attempt.result.outcome.counters);
        if (!ARRAY_PUSH(&moments, (struct moment){attempt.began, at, kind, false}) ||
            !ARRAY_PUSH(&moments,
                        (struct moment){MAX(attempt.began, attempt.ended), at, kind, true}))
            status = error_no_memory(publisher->step->error);
    }
    if (moments.count)
        qsort(moments.items, moments.count, sizeof *moments.items, compare_moments);
    int64_t time = publisher->began, now = clock_read(CLOCK_REALTIME);
    for (size_t i = 0; !status && i < moments.count; i++) {
        time = MAX(time, MIN(moments.items[i].time, now));
        status = log_moment(publisher, moments.items[i], time);
    }
    ARRAY_FREE(&moments);
    return status;
}

/* ---- The end ---- */

static int finish(struct publisher *publisher, const struct counters *totals)
{
    const struct job_spec *spec = &publisher->step->embedding->runner.spec;
    struct buffer encoded = {0}, notes = {0};
    struct file_action action = {FILE_PUBLISH, .attempt = {TASK_FINISH, 0, 0}, .has_part = true};
    counters_encode(totals, &encoded);
    int status =
        encoded.failed
            ? error_no_memory(publisher->step->error)
            : stages_run_task(publisher->step,
                              (struct task_spec){action.attempt, .input = buffer_bytes(&encoded)},
                              &(segment_list){0}, &notes);
    buffer_free(&encoded);
    buffer_free(&notes);
    if (status || !*spec->joined_name)
        return status;
    buffer_printf(&action.path, "%s", spec->joined_name);
    return act(publisher, action);
}

int publisher_commit(struct publisher *publisher)
{
    struct embedded_step *step = publisher->step;
    struct counters totals = {0};
    bool failed = outcome_add_counters(buffer_bytes(&step->attempts), &totals, step->error) ||
                  log_plan(publisher) || log_and_publish_attempts(publisher) ||
                  (step->embedding->runner.spec.needs_finishing && finish(publisher, &totals));
    if (!failed) {
        struct file_action action = {FILE_COMMIT, .found = OUTPUT_UNFINISHED,
                                     .clears =
                                         job_makes_single_file(&step->embedding->runner.spec)};
        add_line(&action.lines, event_end("succeeded", "", &totals), clock_read(CLOCK_REALTIME));
        failed = act(publisher, action);
    }
    counters_free(&totals);
    return failed ? -1 : 0;
}

void publisher_close(struct publisher *publisher, bool failed)
{
    struct error ignored;
    bool is_ours = publisher->files.has_claimed;
    if (is_ours)
        act(publisher, (struct file_action){FILE_CLOSE, .clears = true});
    job_files_close(&publisher->files);
    if (is_ours && failed)
        vfs_remove_tree(publisher->output, &ignored);
    free(publisher->output);
}
