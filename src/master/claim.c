/* How a master takes the output directory. First it claims an epoch, which disturbs nobody. Only
 * once its plan has proved to be of the same job does it shut the earlier masters out. */
#include "commit/checkpoint.h"
#include "history/transport_record.h"
#include "master/state.h"

#define RESTARTS_BEFORE_CHECKPOINTS 2
#define REPLACE_ADVICE "--overwrite replaces it"
#define UNFINISHED_ADVICE "--resume carries on, and --overwrite starts afresh"

static bool may_carry_on(const struct master *master)
{
    return master_settings(master)->resume || master->job.recovering;
}

/* A run that starts afresh keeps nothing of the log, so then only its time tells. */
bool master_is_overtaken(const struct master *master, const struct job_state *logged)
{
    if (!logged->launch_ids.count || logged->launch.id == master->job.launch_id)
        return false;
    return job_state_knows_launch(logged, master->job.launch_id) || master->writes_log ||
           (master->job.recovering && logged->launch.started > master->job.launch_time);
}

static void refuse_existing(struct master *master, const char *advice)
{
    const struct settings *settings = master_settings(master);
    master_abort(master, master_status_for_bad_path(master), "output %s%s already exists; %s",
                 params_get(&settings->request.params, PARAM_SINGLE_FILE) ? "" : "directory ",
                 settings->output_as_typed, advice);
}

static void refuse_foreign(struct master *master, const char *reason)
{
    const struct settings *settings = master_settings(master);
    struct error advice;
    error_set(&advice, "%s, so %s", reason,
              settings->overwrites ? "--overwrite leaves it alone"
              : settings->resume   ? "it cannot be resumed"
                                   : "remove it, or choose another");
    refuse_existing(master, advice.message);
}

static void take_findings(struct master *master, struct file_action *action)
{
    replayed_log_free(&master->log);
    master->log = action->log;
    action->log = (struct replayed_log){0};
    master->found = action->found;
}

void master_inspect(struct master *master)
{
    master_enter(master, MASTER_INSPECTING);
    master_issue(master, (struct file_action){FILE_INSPECT, .replays = may_carry_on(master),
                                              .starts_afresh = job_adds_version(
                                                  &master_settings(master)->request.params)});
}

/* A rank that is cut off from the others takes them for lost. The log tells it better. */
static bool loses_election(struct master *master)
{
    const struct world *world = master_cluster(master)->world;
    if (job_state_lost_rank(master_history(master), world->id, world->rank)) {
        master_enter(master, MASTER_DISPLACED);
    } else if (master->log.latest_epoch > master->candidacy.known_epoch) {
        master->epoch = master->log.latest_epoch;
        master_enter(master, MASTER_DEFEATED);
    }
    return master->state != MASTER_INSPECTING;
}

/* Whether what an earlier launch left makes way for this one. A job that was stopped, or may still
 * be running, does so only on request. */
static bool makes_way(const struct master *master, const struct surroundings *around)
{
    const struct settings *settings = master_settings(master);
    if (job_adds_version(&settings->request.params))
        return !settings->resume &&
               (master->found == OUTPUT_FINISHED || master->found == OUTPUT_UNFINISHED);
    if (master->found == OUTPUT_FINISHED)
        return around->is_delivered &&
               destination_is_free(around->destination, settings->overwrites);
    /* A claim after the failure may be this launch's own. */
    bool has_failed = master->job.recovering ? master_history(master)->has_failed
                                             : log_ends_in_failure(&master->log);
    return master->found == OUTPUT_UNFINISHED && !settings->resume &&
           (has_failed || settings->overwrites);
}

/* True if it has refused. */
static bool refuses_destination(struct master *master, const struct surroundings *around,
                                bool carries_on)
{
    if ((carries_on && around->is_delivered &&
         (around->is_at_destination || around->destination == DESTINATION_FILE)) ||
        destination_is_free(around->destination, master_settings(master)->overwrites))
        return false;
    if (around->destination == DESTINATION_FOREIGN)
        refuse_foreign(master, buffer_text(&around->objection));
    else if (master->found == OUTPUT_UNFINISHED && master_settings(master)->resume)
        refuse_existing(master,
                        "give --overwrite as well, to carry on the job that is to replace it");
    else
        refuse_existing(master, REPLACE_ADVICE);
    return true;
}

static void refuse_earlier_job(struct master *master)
{
    const struct settings *settings = master_settings(master);
    const char *work = settings->request.output;
    if (master->found == OUTPUT_FOREIGN && settings->request.destination)
        master_abort(master, STATUS_FAILED, "cannot work in %s, which is not a Faro job's", work);
    else if (master->found == OUTPUT_FOREIGN)
        refuse_foreign(master, NOT_A_JOBS);
    else if (master->found == OUTPUT_FINISHED && settings->request.destination)
        master_abort(
            master, STATUS_FAILED,
            "a finished job waits in %s to become %s; --resume moves it there, or remove it", work,
            settings->output_as_typed);
    else if (settings->request.destination)
        master_abort(master, master_status_for_bad_path(master),
                     "%s holds an unfinished job for %s: " UNFINISHED_ADVICE, work,
                     settings->output_as_typed);
    else
        refuse_existing(master, master->found == OUTPUT_UNFINISHED
                                    ? "it holds an unfinished job: " UNFINISHED_ADVICE
                                    : REPLACE_ADVICE);
}

static void claim(struct master *master)
{
    master_enter(master, MASTER_CLAIMING);
    bool is_exclusive = !may_carry_on(master) && !master->starts_afresh;
    master_issue(master, (struct file_action){FILE_CLAIM, .is_exclusive = is_exclusive,
                                              .umask = master->job.umask});
}

static void start_afresh(struct master *master)
{
    replayed_log_free(&master->log);
    master->starts_afresh = true;
    master->found = OUTPUT_UNFINISHED;
    claim(master);
}

static void take_output(struct master *master, const struct surroundings *around)
{
    const struct settings *settings = master_settings(master);
    const struct job_state *logged = master_history(master);
    bool is_own = master->succession == SAME_LAUNCH;
    bool is_replaced = !is_own && !around->is_at_destination && makes_way(master, around);
    /* Without --resume, a dead master's successor carries on only what this launch began. */
    bool carries_on =
        may_carry_on(master) && !is_replaced && master->found != OUTPUT_FOREIGN &&
        (settings->resume || is_own || around->is_at_destination || !logged->launch_ids.count);
    master->is_at_destination = around->is_at_destination;
    if (around->is_keyed_table) {
        refuse_existing(master, "it is a keyed table, to which a job adds a version with "
                                "--output-format kv, or in Python with write_kv");
        return;
    }
    if (settings->request.destination && refuses_destination(master, around, carries_on))
        return;
    if (around->replacement_is_pending && settings->resume && !master->job.recovering)
        master_abort(
            master, STATUS_FAILED,
            "cannot resume %s: its latest job was run with --overwrite or --single-file, and is "
            "unfinished; give that option again, or remove the hidden directory beside it",
            settings->output_as_typed);
    else if (is_replaced && around->objection.size)
        refuse_foreign(master, buffer_text(&around->objection));
    else if (is_replaced)
        start_afresh(master);
    else if (master->found != OUTPUT_ABSENT && !carries_on)
        refuse_earlier_job(master);
    else if (master->found == OUTPUT_FINISHED)
        master_enter(master, MASTER_CLAIMED);
    else
        claim(master);
}

void master_on_inspected(struct master *master, struct file_action *action)
{
    const struct settings *settings = master_settings(master);
    const struct job_state *logged = master_history(master);
    take_findings(master, action);
    master->epoch = master->log.latest_epoch + 1;
    if (master->candidacy.takes_over && loses_election(master))
        return;
    master->succession = logged->launch.id == master->job.launch_id ? SAME_LAUNCH
                         : settings->resumes_by_force               ? RESUMED_BY_FORCE
                                                                    : RESUMED;
    if (action->outcome != FILE_DONE)
        master_abort(master, STATUS_FAILED, "%s", buffer_text(&action->cause));
    else if (master_is_overtaken(master, logged))
        master_abort(master, STATUS_FAILED, "another run has taken over %s",
                     settings->output_as_typed);
    else
        take_output(master, &action->surroundings);
}

void master_on_claimed(struct master *master, const struct file_action *action)
{
    if (action->outcome == FILE_DONE)
        master_enter(master, MASTER_CLAIMED);
    else if (action->outcome == FILE_EPOCH_TAKEN && master->candidacy.takes_over)
        master_enter(master, MASTER_DEFEATED);
    else if (action->outcome == FILE_OUTPUT_EXISTS &&
             job_adds_version(&master_settings(master)->request.params))
        master_abort(master, STATUS_FAILED, "the same command has just begun to write to %s",
                     master_settings(master)->output_as_typed);
    else if (action->outcome == FILE_OUTPUT_EXISTS)
        refuse_existing(master, "remove it, or choose another");
    else
        master_abort(master, STATUS_FAILED, "%s", buffer_text(&action->cause));
}

void master_log_loss(struct master *master, int peer)
{
    const struct cluster *cluster = master_cluster(master);
    if (!master->writes_log ||
        job_state_lost_rank(master_history(master), cluster->world->id, peer))
        return;
    const struct member *member = &cluster->members[peer];
    bool earlier = member->lost_after < master->earlier_losses && master->succession != SAME_LAUNCH;
    master_log(master, event_rank_lost(peer, member->lost_because, earlier));
    /* At once, since the log is what keeps a lost rank from taking over. */
    master_write_log(master, LOG_SHOWN);
}

static void log_members(struct master *master)
{
    const struct cluster *cluster = master_cluster(master);
    for (int peer = 0; peer < cluster->world->size; peer++) {
        const struct member *member = &cluster->members[peer];
        if (member->state == MEMBER_JOINED)
            master_log(master, event_rank_joined(peer, cluster->world->peers[peer].host,
                                                 member->slots, member->memory));
        else
            master_log_loss(master, peer);
    }
}

/* A finished output is left as it is, so its events go no further than the summary. */
static void begin_log(struct master *master)
{
    const struct world *world = master_cluster(master)->world;
    if (master->found == OUTPUT_FINISHED && !master_history(master)->name) {
        refuse_foreign(master, NOT_A_JOBS);
        return;
    }
    if (master->proposal.encoded.size && !master_check_proposal(master))
        return;
    master_enter(master, MASTER_RUNNING);
    master->started_at = master->fence_checked_at = master_now(master);
    master->writes_log = master->found != OUTPUT_FINISHED;
    json_t *header = event_epoch(master->job.launch_id, world->id, master->job.launch_time,
                                 world->rank, world->size);
    header = event_with_transport(header, transport_record(master->leader->transport));
    header = event_with_admission(header, master->job.admitted_at);
    master_log(master, event_as_header(header, master->epoch, &master->log));
    master_write_log(master, LOG_SHOWN);
    log_members(master);
    if (!master->writes_log && master->succession != SAME_LAUNCH)
        master_log(
            master,
            event_note("nothing ran: the output was finished already, and is left as it is"));
}

/* One restart may be bad luck. After more, the maps may never all get done between two. */
bool master_has_checkpoints(const struct master *master)
{
    const struct job_state *logged = master_history(master);
    bool logs_one_next = master->succession == SAME_LAUNCH &&
                         logged->launch.world != master_cluster(master)->world->id;
    return master_settings(master)->checkpoint ||
           logged->restarts + logs_one_next >= RESTARTS_BEFORE_CHECKPOINTS;
}

void master_name_checkpoints(const struct master *master, struct buffer *to)
{
    const struct settings *settings = master_settings(master);
    struct buffer own = {0};
    buffer_printf(&own, "%s/" LOG_DIRECTORY, settings->request.output);
    checkpoint_directory(to, settings->checkpoint ? settings->checkpoint : buffer_text(&own),
                         settings->request.output);
    to->failed |= own.failed;
    buffer_free(&own);
}

void master_fence(struct master *master)
{
    const struct job_spec *first = &master->proposal.spec;
    if (master_has_checkpoints(master) && (first->reducers || first->step != OUTPUT_STEP))
        master_name_checkpoints(master, &master->checkpoints);
    master_got_memory(master, !master->checkpoints.failed);
    if (master->found == OUTPUT_FINISHED) {
        begin_log(master);
        return;
    }
    /* What an earlier job left for this output is of no use to a new one. */
    struct file_action action = {FILE_FENCE, .clears = !master_history(master)->name,
                                 .starts_afresh = master->starts_afresh};
    if (master->checkpoints.size)
        buffer_append(&action.path, master->checkpoints.data, master->checkpoints.size);
    master_enter(master, MASTER_FENCING);
    master_issue(master, action);
}

void master_on_fenced(struct master *master, struct file_action *action)
{
    take_findings(master, action);
    begin_log(master);
}
