#include "follow/follower.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "base/system/stop_signals.h"
#include "follow/output.h"
#include "follow/selection.h"
#include "format/continuable.h"
#include "kv/parameters.h"

#include <inttypes.h>

/* A backlog goes in batches of about this time: long beside what a batch costs, and short beside a
 * time limit, which loses the one that is running. */
#define BATCH_TIME (30 * SECOND)
#define FIRST_BATCH GIB
#define FIRST_SLOW_BATCH (64 * MIB)
#define SMALLEST_BATCH MIB
#define LARGEST_BATCH (1024 * GIB)
#define MOST_GROWTH 16

/* Looking at the input takes at most one part in so many of the time. */
#define PARTS_OF_TIME 4
/* That goes by a running mean, so that one long search does not delay the next line. */
#define LOOKS_IN_MEAN 8
#define NAP (20 * MILLISECOND)
/* In a row: looks that met a changing file, and jobs that failed on one or beside one. */
#define MOST_FAILED_LOOKS 50
#define MOST_UNFIT_BATCHES 20
#define MOST_DOUBTFUL_BATCHES 2
#define MOST_LISTED_AS_HELD 10
#define MOST_NAMED_OF_BATCH 3

struct follower {
    const struct follow_request *request;
    struct follower_host *host;
    struct followed_job_code job;
    struct followed_output output;
    struct watcher watcher;
    struct error *error;

    uint64_t series, attempts, batch_size;
    struct buffer work, earlier_work; /* of this try, and of the one before */
    struct buffer given;              /* a directory with what this try's job is given */
    bool has_committed, has_reloaded;
    int64_t look_time; /* of those that find nothing */
    unsigned failed_looks, failed_batches;

    /* For --follow=once. */
    int64_t deadline; /* for brief waits */
    uint64_t arrived, consumed;
};

/* ---- The lag ---- */

static bool is_held(const struct ledger_entry *entry)
{
    return bytes_waiting(entry) && entry->watch.waits_since;
}

static uint64_t show_lag(struct follower *follower)
{
    const struct file_ledger *ledger = &follower->watcher.ledger;
    int64_t now = clock_read(CLOCK_REALTIME), oldest = now;
    uint64_t waiting = 0, files = 0;
    json_t *held = json_array();
    for (size_t i = 0; i < ledger->entries.count; i++) {
        const struct ledger_entry *entry = &ledger->entries.items[i];
        files += entry->watch.state != WATCH_GONE;
        waiting += bytes_waiting(entry);
        if (bytes_waiting(entry) && entry->watch.waiting_since)
            oldest = MIN(oldest, entry->watch.waiting_since);
        if (is_held(entry) && json_array_size(held) < MOST_LISTED_AS_HELD)
            json_array_append_new(held, json_pack("{so sI so}", "path", json_text(entry->path),
                                                  "bytes", (json_int_t)bytes_waiting(entry),
                                                  "reason", json_text(entry->watch.waits_since)));
    }
    json_t *lag =
        json_pack("{sI sI sI sI sf so}", "batches",
                  (json_int_t)followed_output_total(&follower->output, "batches"), "consumed_bytes",
                  (json_int_t)followed_output_total(&follower->output, "bytes"), "files",
                  (json_int_t)files, "waiting_bytes", (json_int_t)waiting, "waiting_seconds",
                  (double)(now - oldest) / SECOND, "held", held);
    if (lag)
        follower->host->show(follower->host, lag);
    json_decref(lag);
    return waiting;
}

/* Once for each file, when it has been left so for a while or the follower ends. */
static void tell_of_held_files(struct follower *follower, bool is_ending)
{
    struct watcher *watcher = &follower->watcher;
    int64_t finished_after = follower->request->finished_after;
    size_t count = 0;
    for (size_t i = 0; i < watcher->ledger.entries.count; i++) {
        struct ledger_entry *entry = &watcher->ledger.entries.items[i];
        if (!is_held(entry) || entry->watch.has_told_of_waiting ||
            (!is_ending &&
             watcher->now - entry->watch.changed_at < LONGEST_BRIEF_WAIT + MAX(finished_after, 0)))
            continue;
        entry->watch.has_told_of_waiting = true;
        if (count++ < MOST_LISTED_AS_HELD)
            watcher_warn(watcher, "%s of %s %s, since %s%s", format_size(bytes_waiting(entry)).text,
                         entry->path, bytes_waiting(entry) == 1 ? "waits" : "wait",
                         entry->watch.waits_since,
                         entry->watch.state == WATCH_READY && finished_after == NEVER_FINISHED
                             ? "\nif the file is finished, say --finished-after"
                             : "");
    }
    if (count > MOST_LISTED_AS_HELD)
        watcher_warn(watcher, "so do the ends of %zu more files", count - MOST_LISTED_AS_HELD);
}

/* ---- A batch's job ---- */

/* Writes a file for the job, and sets a parameter to its path. */
static int give(const char *directory, const char *name, faro_bytes content, struct params *params,
                const char *parameter, struct error *error)
{
    char *path = vfs_join(directory, name, error);
    bool failed =
        !path ||
        (!vfs_exists(path) &&
         vfs_write_file(path, content, &(struct vfs_creation){.skips_sync = true}, error)) ||
        params_set(params, parameter, path, error);
    free(path);
    return failed ? -1 : 0;
}

static int compose_params(const struct follower *follower, faro_bytes input,
                          const struct kv_batch *batch, struct params *params)
{
    const struct followed_job_code *job = &follower->job;
    const char *given = follower->given.data;
    struct error *error = follower->error;
    struct buffer encoded = {0};
    kv_batch_encode(batch, &encoded);
    bool failed = (encoded.failed && error_no_memory(error)) ||
                  params_copy(params, &job->of_batch, error) ||
                  (followed_output_is_mixed(&follower->output) &&
                   params_set(params, PARAM_MIXED_STATES, "true", error)) ||
                  vfs_make_directories(given, error) ||
                  give(given, "input", input, params, PARAM_GIVEN_INPUT, error) ||
                  (job->library.size &&
                   give(follower->output.own.data, "library", buffer_bytes(&job->library), params,
                        PARAM_GIVEN_LIBRARY, error)) ||
                  (job->result != RESULT_PARTS &&
                   (give(given, "batch", buffer_bytes(&encoded), params, PARAM_KV_BATCH, error) ||
                    (follower->output.starts_anew &&
                     params_set(params, PARAM_REPLACES_VERSION, "true", error))));
    buffer_free(&encoded);
    return failed ? -1 : 0;
}

static enum exit_status run_job(struct follower *follower, faro_bytes input, struct kv_batch *batch)
{
    struct settings settings = *follower->request->settings;
    settings.request.output = follower->work.data;
    settings.request.params = (struct params){0};
    settings.resume = settings.resumes_by_force = settings.overwrites = false;
    settings.series = follower->series;
    /* Each would strike again in every batch. */
    if (follower->consumed || follower->failed_batches || !input.size || settings.restarted)
        settings.faults.count = 0;
    bool has_job = input.size || follower->job.result == RESULT_TOTALS;
    enum exit_status status = STATUS_FAILED;
    if (followed_job_check_code(&follower->job, follower->error) ||
        compose_params(follower, input, batch, &settings.request.params))
        follower->error->permanent = true;
    else if (!has_job)
        status = STATUS_SUCCEEDED;
    else
        status = follower->host->run(follower->host, &settings, follower->error);
    params_free(&settings.request.params);
    if (!status && (follower->job.result == RESULT_PARTS || !has_job) &&
        followed_output_commit(&follower->output, batch, follower->error))
        status = STATUS_FAILED;
    return status;
}

/* ---- What comes of a batch ---- */

static void fit_batch_size(struct follower *follower, const struct selection *selection,
                           int64_t elapsed)
{
    double fitting = (double)selection->bytes * BATCH_TIME / (double)MAX(elapsed, 1);
    if (!follower->request->batch_size && (selection->is_full || elapsed > BATCH_TIME))
        follower->batch_size = (uint64_t)MAX(
            MIN(fitting, (double)MIN(MOST_GROWTH * follower->batch_size, LARGEST_BATCH)),
            (double)SMALLEST_BATCH);
}

static int take_success(struct follower *follower, const struct selection *selection,
                        const struct kv_batch *batch)
{
    selection_apply(&follower->watcher, selection);
    follower->consumed += selection->bytes;
    follower->failed_batches = 0;
    follower->host->count(follower->host);
    if (followed_output_advance(&follower->output, batch, follower->error))
        return -1;
    if (!follower->has_committed)
        followed_output_tidy(&follower->output);
    follower->has_committed = true;
    return 0;
}

static void tell_if_set_back(const struct follower *follower)
{
    if (follower->output.is_set_back)
        watcher_warn(&follower->watcher,
                     "%s has gone back to an earlier batch. The input of later ones is read again, "
                     "and any of it that has gone meanwhile is lost",
                     follower->request->settings->output_as_typed);
}

/* The job of a follower that has died may still have committed. Any other batch is a rival's. */
static int take_foreign_batch(struct follower *follower)
{
    if (follower->has_committed || follower->has_reloaded)
        return error_permanent(
            follower->error,
            "another run is writing %s, so this one ends; nothing is counted twice",
            follower->request->settings->output_as_typed);
    follower->has_reloaded = true;
    follower->watcher.has_surveyed = false;
    if (followed_output_reload(&follower->output, &follower->watcher.ledger, follower->error))
        return -1;
    tell_if_set_back(follower);
    return 0;
}

/* A job can fail, or be stopped, after its commit. */
static bool is_committed(const struct follower *follower, const struct kv_batch *batch)
{
    return followed_output_has_mark(&follower->output, hash_field(batch->record, "mark"),
                                    &(struct error){0}) > 0;
}

/* A reducer cannot tell where its input came from. */
static void name_files_of_batch(const struct follower *follower, const struct selection *selection)
{
    struct error *error = follower->error;
    size_t count = selection->files.count;
    for (size_t i = 0; i < count; i++)
        if (strstr(error->message, selection->files.items[i].file.path))
            return;
    for (size_t i = 0; i < MIN(count, MOST_NAMED_OF_BATCH); i++)
        error_append(error, "%s%s", i ? ", " : "\nthe new input is in ",
                     follower->watcher.ledger.entries.items[selection->files.items[i].entry].path);
    if (count > MOST_NAMED_OF_BATCH)
        error_append(error, " and %zu more", count - MOST_NAMED_OF_BATCH);
}

/* 0 if the follower can go on. */
static int take_failure(struct follower *follower, const struct selection *selection,
                        const struct kv_batch *batch)
{
    if (is_committed(follower, batch))
        return take_success(follower, selection, batch) || follower->error->permanent ? -1 : 0;
    if (!followed_output_has_mark(&follower->output, batch->earlier_mark, &(struct error){0}))
        return take_foreign_batch(follower);
    enum blame blame = follower->error->permanent ? FILES_ARE_SAME
                                                  : selection_blame(&follower->watcher, selection);
    /* A file that is replaced more often than a batch takes would never get through. */
    if (blame == FILES_WERE_UNFIT && follower->failed_batches && !follower->request->batch_size)
        follower->batch_size = MAX(selection->bytes / 2, SMALLEST_BATCH);
    if (blame && follower->failed_batches++ <
                     (blame == FILES_WERE_UNFIT ? MOST_UNFIT_BATCHES : MOST_DOUBTFUL_BATCHES))
        return 0;
    if (!follower->error->permanent)
        name_files_of_batch(follower, selection);
    return -1;
}

static enum exit_status run_batch(struct follower *follower, const struct selection *selection,
                                  faro_bytes input)
{
    struct kv_batch batch = {0};
    struct error ignored;
    int64_t began = clock_now();
    followed_output_name_work(&follower->output, follower->attempts++, &follower->work);
    if ((follower->work.failed && error_no_memory(follower->error)) ||
        followed_output_begin_batch(&follower->output, follower->work.data, selection->bytes,
                                    &batch, follower->error))
        return STATUS_FAILED;
    selection_put(&follower->watcher, selection, &batch);
    enum exit_status status = run_job(follower, input, &batch);
    if (!status) {
        fit_batch_size(follower, selection, clock_now() - began);
        status = take_success(follower, selection, &batch) ? STATUS_FAILED : STATUS_SUCCEEDED;
    } else if (status == STATUS_STOPPED || stop_signals_seen()) {
        if (is_committed(follower, &batch))
            take_success(follower, selection, &batch);
    } else if (!take_failure(follower, selection, &batch)) {
        status = STATUS_SUCCEEDED;
    }
    kv_batch_free(&batch);
    /* The latest log stays, for faro report. */
    if (follower->earlier_work.size && vfs_exists(follower->work.data))
        vfs_remove_tree(follower->earlier_work.data, &ignored);
    struct buffer spare = follower->earlier_work;
    follower->earlier_work = follower->work;
    follower->work = spare;
    return status;
}

/* ---- The loop ---- */

/* Without input, a batch still shows whether reducers can go on, and carries out --overwrite. It
 * also stores the files that have been seen, so that the next run knows their rotated copies. */
static bool needs_first_batch(const struct follower *follower)
{
    const struct followed_output *output = &follower->output;
    if (output->starts_anew)
        return follower->job.result != RESULT_ROWS;
    return output->is_set_back || (!output->record && (follower->job.result == RESULT_TOTALS ||
                                                       follower->watcher.ledger.entries.count));
}

static void rest(const struct follower *follower, int64_t since, int64_t look_time)
{
    int64_t until = since + MAX(follower->request->poll_interval, PARTS_OF_TIME * look_time);
    for (int64_t left; !stop_signals_seen() && (left = until - clock_now()) > 0;)
        clock_sleep(MIN(left, 5 * NAP));
}

static bool has_done_what_arrived(const struct follower *follower,
                                  const struct selection *selection, uint64_t consumed_before)
{
    bool has_failed = selection->files.count && follower->consumed == consumed_before;
    return follower->request->is_once && !has_failed && !needs_first_batch(follower) &&
           (!selection->is_full || follower->consumed >= follower->arrived) &&
           (!selection->waits_briefly || clock_now() > follower->deadline);
}

/* 1 with a selection, 0 if a file has changed meanwhile, or -1. */
static int look(struct follower *follower, struct selection *selection, struct buffer *input)
{
    struct watcher *watcher = &follower->watcher;
    buffer_truncate(&follower->given, 0);
    buffer_printf(&follower->given, "%s/%" PRIu64, follower->output.own.data, follower->attempts);
    *selection = (struct selection){follower->batch_size, .directory = follower->given.data};
    if (follower->given.failed)
        return error_no_memory(follower->error);
    if (!survey_input(watcher, follower->error) &&
        !select_batch(watcher, selection, follower->error) &&
        (!selection->files.count ||
         !selection_encode(watcher, selection, input, follower->error))) {
        follower->failed_looks = 0;
        return 1;
    }
    vfs_remove_tree(follower->given.data, &(struct error){0});
    return follower->error->permanent || ++follower->failed_looks > MOST_FAILED_LOOKS ? -1 : 0;
}

static enum exit_status take_turn(struct follower *follower, bool *is_done)
{
    struct selection selection;
    struct buffer input = {0};
    int64_t began = clock_now();
    uint64_t consumed_before = follower->consumed;
    int looked = look(follower, &selection, &input);
    if (!selection.files.count)
        follower->look_time += (clock_now() - began - follower->look_time) / LOOKS_IN_MEAN;
    enum exit_status status = looked < 0 ? STATUS_FAILED : STATUS_SUCCEEDED;
    if (looked > 0) {
        uint64_t waiting = show_lag(follower);
        follower->arrived = follower->arrived ? follower->arrived : waiting;
        tell_of_held_files(follower, false);
    }
    if (looked > 0 && (selection.files.count || needs_first_batch(follower))) {
        status = run_batch(follower, &selection, buffer_bytes(&input));
        vfs_remove_tree(follower->given.data, &(struct error){0});
        show_lag(follower);
    }
    *is_done = looked > 0 && has_done_what_arrived(follower, &selection, consumed_before);
    if (!looked)
        clock_sleep(NAP);
    else if (!status && !*is_done && !selection.is_full && !follower->failed_batches)
        rest(follower, began, selection.files.count ? 0 : follower->look_time);
    selection_free(&selection);
    buffer_free(&input);
    return status;
}

/* A last look finds why the rest waits. */
static void look_at_rest(struct follower *follower)
{
    struct selection selection = {0};
    struct buffer input = {0};
    if (show_lag(follower) && look(follower, &selection, &input) > 0) {
        show_lag(follower);
        tell_of_held_files(follower, true);
    }
    selection_free(&selection);
    buffer_free(&input);
}

static enum exit_status keep_following(struct follower *follower)
{
    const struct follow_request *request = follower->request;
    follower->watcher.params = &follower->job.reading;
    follower->watcher.format = follower->job.format;
    follower->batch_size = request->batch_size     ? request->batch_size
                           : follower->job.is_slow ? FIRST_SLOW_BATCH
                                                   : FIRST_BATCH;
    tell_if_set_back(follower);
    follower->deadline = clock_now() + LONGEST_BRIEF_WAIT + SECOND;
    enum exit_status status = STATUS_SUCCEEDED;
    bool is_done = false;
    while (!status && !is_done && !stop_signals_seen())
        status = take_turn(follower, &is_done);
    if (status || !is_done)
        return status ? status : STATUS_STOPPED;
    look_at_rest(follower);
    return STATUS_SUCCEEDED;
}

enum exit_status follow(const struct follow_request *request, struct follower_host *host,
                        struct error *error)
{
    const struct settings *settings = request->settings;
    struct follower follower = {request, host, .watcher = {request, .host = host}, .error = error,
                                .series = unique_number() | 1};
    follower.output = (struct followed_output){request, .job = &follower.job};
    enum exit_status status = STATUS_FAILED;
    if (!followed_job_load(&follower.job, &settings->request, error) &&
        !followed_output_open(&follower.output, &follower.watcher.ledger, error))
        status = keep_following(&follower);
    else if (error->bad_path && settings->status_for_bad_paths)
        status = settings->status_for_bad_paths;
    if (status == STATUS_STOPPED || (status && stop_signals_seen())) {
        status = STATUS_STOPPED;
        error_set(error, "stopped by a signal");
    }
    followed_output_close(&follower.output, status);
    followed_job_unload(&follower.job);
    file_ledger_free(&follower.watcher.ledger);
    buffer_free(&follower.work);
    buffer_free(&follower.earlier_work);
    buffer_free(&follower.given);
    return status;
}
