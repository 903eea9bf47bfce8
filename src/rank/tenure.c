#include "rank/tenure.h"

#include "commit/commit.h"
#include "history/events.h"
#include "streaming/command_names.h"
#include "vfs/vfs.h"

#include <errno.h>

static bool taken_by_stranger(const struct job_state *state, const struct tenure *tenure)
{
    return job_state_knows_launch(state, tenure->job->launch_id) &&
           state->launch.id != tenure->job->launch_id;
}

static int refuse_existing(const struct settings *settings, enum output_state state,
                           struct error *error)
{
    const char *advice = state == OUTPUT_UNFINISHED
                             ? "it holds an unfinished job: --resume carries on, or remove it"
                         : settings->resume ? "it is not a Faro job's, so it cannot be resumed"
                                            : "remove it, or choose another";
    error_permanent(error, "output directory %s already exists; %s", settings->output_as_typed,
                    advice);
    error->bad_path = true;
    errno = 0;
    return -1;
}

/* Notes the outermost directory on the way to the output that does not exist yet. */
static void note_missing_directories(struct tenure *tenure, const char *output)
{
    struct buffer path = {0};
    struct vfs_status status;
    struct error ignored;
    buffer_printf(&path, "%s", output);
    while (path.size && vfs_stat(path.data, &status, &ignored) && errno == ENOENT) {
        buffer_truncate(&tenure->first_made, 0);
        buffer_append(&tenure->first_made, path.data, path.size);
        buffer_truncate(&path, (size_t)(strrchr(path.data, '/') - path.data));
    }
    buffer_free(&path);
}

bool tenure_is_barred(const char *output, const struct world *world, uint32_t *claimed)
{
    struct event_log log = {0};
    struct error ignored; /* as master, it will meet the error again and report it */
    event_log_replay(&log, output, &ignored);
    bool given_up = job_state_lost_rank(&log.state, world->id, world->rank);
    *claimed = log.latest_epoch;
    event_log_close(&log);
    return given_up;
}

int tenure_claim(struct tenure *tenure, uint32_t epoch, struct error *error)
{
    const struct settings *settings = tenure->job->settings;
    const char *output = settings->request.output;
    const struct job_state *logged = &tenure->log.state;
    bool recovering = tenure->job->recovering;
    tenure->epoch = epoch;

    enum output_state state;
    if (output_inspect(output, &state, error))
        return error_prefix(error, "cannot use %s for output", settings->output_as_typed);
    if (state == OUTPUT_FOREIGN || (state != OUTPUT_ABSENT && !settings->resume && !recovering))
        return refuse_existing(settings, state, error);
    if (event_log_replay(&tenure->log, output, error))
        return -1;
    errno = 0;
    if (taken_by_stranger(logged, tenure))
        return error_permanent(error, "another run has taken over %s", settings->output_as_typed);
    /* A dead master's successor carries on only what this launch began. */
    if (!settings->resume && logged->launch_ids.count &&
        logged->launch.id != tenure->job->launch_id)
        return refuse_existing(settings, state, error);

    tenure->succession = logged->launch.id == tenure->job->launch_id ? SAME_LAUNCH
                         : settings->resumes_by_force                ? RESUMED_BY_FORCE
                                                                     : RESUMED;
    if (!epoch)
        tenure->epoch = tenure->log.latest_epoch + 1;
    tenure->finished = state == OUTPUT_FINISHED;
    if (tenure->finished)
        return 0;
    if (state == OUTPUT_ABSENT)
        note_missing_directories(tenure, output);
    if (output_create(output, !settings->resume && !recovering, error)) {
        buffer_free(&tenure->first_made);
        return errno == EEXIST
                   ? refuse_existing(settings, OUTPUT_FOREIGN, error)
                   : error_prefix(error, "cannot use %s for output", settings->output_as_typed);
    }
    tenure->made_log_directory = state != OUTPUT_UNFINISHED;
    if (output_claim_epoch(output, tenure->epoch, error))
        return errno == EEXIST
                   ? error_prefix(error, "another run is using %s", settings->output_as_typed)
                   : -1;
    tenure->claimed = true;
    return 0;
}

static int refuse_change(const struct tenure *tenure, enum source_change change, const char *what,
                         struct error *error)
{
    const char *output = tenure->job->settings->output_as_typed;
    const char *source = change == CODE_CHANGED ? "the job's code" : "the input";
    if (tenure->succession == SAME_LAUNCH)
        return error_permanent(error,
                               "%s has changed while the job ran: %s; remove %s and run it again",
                               source, what, output);
    return error_permanent(
        error, "cannot resume %s: %s has changed since it began: %s\nremove %s to start afresh%s",
        output, source, what, output,
        change == CODE_CHANGED ? ", or keep what the earlier code made with --resume=force" : "");
}

int tenure_match_sources(const struct tenure *tenure, const struct job_plan *plan,
                         struct error *error)
{
    struct buffer what = {0};
    enum source_change change =
        sources_compare(&tenure->log.state, plan->sources, tenure->succession, &what);
    int status = 0;
    if (what.failed)
        status = error_no_memory(error);
    else if (change == INPUT_CHANGED || (change && tenure->succession != RESUMED_BY_FORCE))
        status = refuse_change(tenure, change, buffer_text(&what), error);
    buffer_free(&what);
    return status;
}

/* A chain's later jobs may be of a higher revision than its first, so only a resume looks. */
static int redo_if_revised(struct tenure *tenure, const struct job_plan *plan, struct error *error)
{
    static const char note[] = "the job began under an earlier release, which read or wrote such "
                               "data differently, so all its work was done again";
    if (tenure->succession == SAME_LAUNCH || tenure->finished ||
        !sources_are_revised(&tenure->log.state, plan->sources))
        return 0;
    return event_log_append(&tenure->log, event_redo_all(), error)
               ? -1
               : event_log_append(&tenure->log, event_note(note), error);
}

int tenure_log_sources(struct tenure *tenure, const struct job_plan *plan, struct error *error)
{
    static const char forced[] = "the job was resumed by force after its code had changed, and "
                                 "kept what the earlier code made";
    if (redo_if_revised(tenure, plan, error))
        return -1;
    struct buffer what = {0};
    bool is_forced = tenure->succession == RESUMED_BY_FORCE &&
                     sources_compare(&tenure->log.state, plan->sources, RESUMED_BY_FORCE, &what);
    buffer_free(&what);
    tenure->succession = SAME_LAUNCH;
    json_t *event;
    if (sources_event(&tenure->log.state, plan->sources, is_forced, &event) &&
        event_log_append(&tenure->log, event, error))
        return -1;
    return is_forced ? event_log_append(&tenure->log, event_note(forced), error) : 0;
}

int tenure_match_job(const struct tenure *tenure, const struct job_spec *spec,
                     const struct job_plan *plan, struct error *error)
{
    const struct settings *settings = tenure->job->settings;
    const struct job_state *logged = &tenure->log.state;
    struct fingerprint now = plan->fingerprint;
    const struct fingerprint *then = &logged->fingerprint;
    const char *changed = NULL;
    if (!logged->name)
        return tenure_match_sources(tenure, plan, error);
    bool is_same_job = !strcmp(logged->name, *spec->driver ? spec->driver : spec->name);
    if (is_same_job && tenure_match_sources(tenure, plan, error))
        return -1;
    if (!is_same_job || now.code != then->code)
        changed = "the job's code has changed";
    else if (now.input != then->input)
        changed = "the input has changed (a file's name, size or time)";
    else if (now.params != then->params || spec->maps != logged->task_counts[TASK_MAP] ||
             spec->reducers != logged->task_counts[TASK_REDUCE])
        changed = "the parameters have changed (-D, --reducers, --split-size or a format)";
    return changed
               ? error_permanent(error,
                                 "cannot resume %s: %s since it began; remove it to start afresh",
                                 settings->output_as_typed, changed)
               : 0;
}

static int shut_out_earlier(struct tenure *tenure, struct error *error)
{
    const char *output = tenure->job->settings->request.output;
    enum output_state state = OUTPUT_FINISHED;
    if (!tenure->finished &&
        (output_fence(output, tenure->epoch, error) ||
         event_log_replay(&tenure->log, output, error) || output_inspect(output, &state, error)))
        return -1;
    tenure->finished = state == OUTPUT_FINISHED;
    return tenure->finished && !tenure->log.state.name
               ? refuse_existing(tenure->job->settings, OUTPUT_FOREIGN, error)
               : 0;
}

static int begin_segment(struct tenure *tenure, struct error *error)
{
    if (gather_command_secrets(&tenure->log.secrets, &tenure->job->settings->request, error))
        return -1;
    json_t *header =
        event_epoch(tenure->job->launch_id, tenure->world->id, tenure->job->launch_time,
                    tenure->world->rank, tenure->world->size);
    if (tenure->finished)
        return event_log_append(&tenure->log, header, error) ||
                       (tenure->succession != SAME_LAUNCH &&
                        event_log_append(&tenure->log,
                                         event_note("nothing ran: the output was finished already, "
                                                    "and is left as it is"),
                                         error))
                   ? -1
                   : 0;
    if (event_log_begin(&tenure->log, tenure->job->settings->request.output, tenure->epoch, header,
                        error))
        return -1;
    tenure->begun = true;
    return 0;
}

int tenure_open(struct tenure *tenure, struct error *error)
{
    return shut_out_earlier(tenure, error) || begin_segment(tenure, error) ? -1 : 0;
}

int tenure_begin(struct tenure *tenure, const struct job_spec *spec, const struct job_plan *plan,
                 struct error *error)
{
    if (!tenure->begun &&
        (shut_out_earlier(tenure, error) || tenure_match_job(tenure, spec, plan, error) ||
         begin_segment(tenure, error)))
        return -1;
    if (tenure_log_sources(tenure, plan, error))
        return -1;
    if (tenure->log.state.name)
        return 0;
    return event_log_append(&tenure->log,
                            event_job(*spec->driver ? spec->driver : spec->name, plan->fingerprint,
                                      spec->maps, spec->reducers, plan->input_bytes),
                            error);
}

enum tenure_loss tenure_check(const struct tenure *tenure)
{
    const char *output = tenure->job->settings->request.output;
    if (!tenure->claimed || (tenure->begun && !output_is_fenced_off(output, tenure->epoch)))
        return TENURE_HELD;
    struct event_log log = {0};
    struct error ignored;
    event_log_replay(&log, output, &ignored);
    enum tenure_loss loss = TENURE_HELD;
    if (log.latest_epoch > tenure->epoch)
        loss = taken_by_stranger(&log.state, tenure) || tenure->world->size == 1
                   ? TENURE_LOST_TO_STRANGER
                   : TENURE_LOST_TO_STANDBY;
    event_log_close(&log);
    return loss;
}

/* Each directory goes only if it is empty, so another master's claim is safe. */
static void undo_claim(const struct tenure *tenure, const char *output)
{
    struct buffer path = {0};
    struct error ignored;
    buffer_printf(&path, EPOCH_DIRECTORY_FORMAT, output, tenure->epoch);
    if (tenure->claimed && !path.failed)
        vfs_remove_tree(path.data, &ignored);
    size_t outermost = tenure->first_made.size ? tenure->first_made.size : strlen(output) + 1;
    while (tenure->made_log_directory && path.size > outermost) {
        buffer_truncate(&path, (size_t)(strrchr(path.data, '/') - path.data));
        if (path.size < outermost || vfs_remove(path.data, &ignored))
            break;
    }
    buffer_free(&path);
}

void tenure_tidy(struct tenure *tenure)
{
    if (tenure->begun)
        output_clear_staging(tenure->job->settings->request.output, tenure->epoch);
    else
        undo_claim(tenure, tenure->job->settings->request.output);
}

void tenure_close(struct tenure *tenure)
{
    event_log_close(&tenure->log);
    buffer_free(&tenure->first_made);
}
