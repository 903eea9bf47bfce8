/* How a master takes the output directory. First it claims an epoch, which disturbs nobody. Only
 * once its plan has proved to be of the same job does it shut the earlier masters out. */
#include "commit/checkpoint.h"
#include "history/transport_record.h"
#include "master/state.h"

#define RESTARTS_BEFORE_CHECKPOINTS 2

static bool may_carry_on(const struct master *master)
{
    return master_settings(master)->resume || master->job.recovering;
}

bool master_is_overtaken(const struct master *master, const struct job_state *logged)
{
    return job_state_knows_launch(logged, master->job.launch_id) &&
           logged->launch.id != master->job.launch_id;
}

static void refuse_existing(struct master *master, enum output_state found)
{
    const struct settings *settings = master_settings(master);
    const char *advice = found == OUTPUT_UNFINISHED
                             ? "it holds an unfinished job: --resume carries on, or remove it"
                         : settings->resume ? "it is not a Faro job's, so it cannot be resumed"
                                            : "remove it, or choose another";
    master_abort(master, master_status_for_bad_path(master),
                 "output directory %s already exists; %s", settings->output_as_typed, advice);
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
    master_issue(master, (struct file_action){FILE_INSPECT, .replays = may_carry_on(master)});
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

void master_on_inspected(struct master *master, struct file_action *action)
{
    const struct settings *settings = master_settings(master);
    const struct job_state *logged = master_history(master);
    take_findings(master, action);
    master->epoch = master->log.latest_epoch + 1;
    if (master->candidacy.takes_over && loses_election(master))
        return;
    bool is_same_launch = logged->launch.id == master->job.launch_id;
    master->succession = is_same_launch               ? SAME_LAUNCH
                         : settings->resumes_by_force ? RESUMED_BY_FORCE
                                                      : RESUMED;
    /* Without --resume, a dead master's successor carries on only what this launch began. */
    bool is_in_the_way = master->found == OUTPUT_FOREIGN ||
                         (master->found != OUTPUT_ABSENT && !may_carry_on(master)) ||
                         (!settings->resume && logged->launch_ids.count && !is_same_launch);
    if (action->outcome != FILE_DONE) {
        master_abort(master, STATUS_FAILED, "%s", buffer_text(&action->cause));
    } else if (master_is_overtaken(master, logged)) {
        master_abort(master, STATUS_FAILED, "another run has taken over %s",
                     settings->output_as_typed);
    } else if (is_in_the_way) {
        refuse_existing(master, master->found);
    } else if (master->found == OUTPUT_FINISHED) {
        master_enter(master, MASTER_CLAIMED);
    } else {
        master_enter(master, MASTER_CLAIMING);
        master_issue(master, (struct file_action){FILE_CLAIM, .is_exclusive = !may_carry_on(master),
                                                  .umask = master->job.umask});
    }
}

void master_on_claimed(struct master *master, const struct file_action *action)
{
    if (action->outcome == FILE_DONE)
        master_enter(master, MASTER_CLAIMED);
    else if (action->outcome == FILE_EPOCH_TAKEN && master->candidacy.takes_over)
        master_enter(master, MASTER_DEFEATED);
    else if (action->outcome == FILE_OUTPUT_EXISTS)
        refuse_existing(master, OUTPUT_FOREIGN);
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
        refuse_existing(master, OUTPUT_FOREIGN);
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
    struct file_action action = {FILE_FENCE, .clears = !master_history(master)->name};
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
