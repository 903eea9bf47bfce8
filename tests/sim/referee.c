/* The rules that are not about the answer. The referee goes by orders, files and endings alone, and
 * never looks into a master. */
#include "parts.h"

/* Whether something has happened that may rightly get it given up. */
static bool is_troubled(const struct rank *rank)
{
    return rank->state == RANK_CRASHED || rank->lacked_memory || rank->sim->was_cut ||
           rank->time_paused > rank->sim->scenario->timeout / 3;
}

/* ---- Orders ---- */

static bool is_served(const struct rank *leader, struct step_tag tag, uint32_t partition)
{
    int holder = leader->jobs[tag.job - 1].holders[tag.step][partition];
    return holder && !cluster_has_lost(rank_cluster(leader), holder - 1);
}

static void check_places(struct rank *rank, uint64_t job, faro_bytes places)
{
    for (struct wire rest = {places, false}; rest.rest.size;) {
        struct partition_place place = partition_place_decode(&rest);
        /* While a fault is being injected, orders go out later than they were made. */
        require(rank->sim,
                rank->jobs[job - 1].holders[place.step][place.partition] == place.holder + 1 &&
                    (rank->sim->scenario->injected.spec ||
                     is_served(rank, (struct step_tag){job, place.step}, place.partition)),
                "a map is launched without part %u of step %u", place.partition, place.step);
    }
}

static void see_launch(struct rank *rank, int peer, struct step_tag tag, struct wire order)
{
    const struct model_step *step = &job_of(rank->sim, tag)->model->steps[tag.step];
    struct task_spec spec;
    task_spec_decode(&spec, &order);
    trace(rank, "job %d, step %u: launches %s %u.%u, of %u splits, on rank %d", (int)tag.job,
          tag.step, task_kind_name(spec.id.kind), spec.id.task, spec.id.number, spec.splits, peer);
    require(rank->sim,
            spec.splits <= 1 || (spec.id.kind == TASK_MAP && step->reducers &&
                                 !spec.partitions.size && !spec.broadcast.size),
            "a task that must run alone is in a span");
    check_places(rank, tag.job, spec.partitions);
    check_places(rank, tag.job, spec.broadcast);
    if (spec.id.kind == final_kind(step->reducers) || spec.id.kind == TASK_RESTORE)
        require(rank->sim, !is_served(rank, tag, spec.id.task),
                "part %u of step %u is made again though it is there", spec.id.task, tag.step);
}

/* Only a dataset that does not fit together, or that nobody wants, may go as a whole. */
static void see_drop(struct rank *rank, struct step_tag tag)
{
    const struct sim_job *job = job_of(rank->sim, tag);
    struct rank_job *account = &rank->jobs[tag.job - 1];
    bool may_go = account->is_released[tag.step] || job->model->random_count ||
                  job->driver_crashes || rank->sim->scenario->may_lack_memory;
    for (uint32_t part = 0; part < MAX_TASKS; part++) {
        require(rank->sim, may_go || !is_served(rank, tag, part),
                "step %u is dropped though part %u is there and wanted", tag.step, part);
        account->holders[tag.step][part] = 0;
    }
}

void referee_see_order(struct rank *rank, int peer, faro_bytes message)
{
    struct wire order = {message, false};
    enum message_type type = (enum message_type)wire_get(&order);
    if (type < ORDER_BEGIN_STEP || type >= REPORT_JOIN)
        return;
    wire_get(&order);
    struct step_tag tag = step_tag_decode(&order);
    static const char *const for_all[REPORT_JOIN] = {
        [ORDER_BEGIN_STEP] = "begin", [ORDER_REFETCH] = "refetch", [ORDER_END_STEP] = "end",
        [ORDER_HOLD] = "hold",        [ORDER_DROP] = "drop",       [ORDER_CLOSE] = "close"};
    if (for_all[type] && peer == rank->index)
        trace(rank, "job %d, step %u: orders all to %s", (int)tag.job, tag.step, for_all[type]);
    if (type == ORDER_LAUNCH)
        see_launch(rank, peer, tag, order);
    else if (type == ORDER_DROP)
        see_drop(rank, tag);
    else if (type == ORDER_SERVE && wire_get(&order) == HOLDING_DATASET)
        rank->jobs[tag.job - 1].holders[tag.step][attempt_id_decode(&order).task] = peer + 1;
}

void referee_see_loss(struct rank *rank, int peer)
{
    const struct rank *lost = &rank->sim->ranks[peer];
    trace(rank, "gives up rank %d", peer);
    rank->sim->had_rival_servers |=
        rank->sim->scenario->is_server && lost->state == RANK_RUNNING && peer < rank->index;
    rank->sim->outcome.ranks_lost += rank_cluster(rank)->role == ROLE_LEADER;
    require(rank->sim, lost->state != RANK_RUNNING || is_troubled(lost) || is_troubled(rank),
            "rank %d gives up rank %d, which is sound", rank->index, peer);
}

/* ---- The log ---- */

void referee_see_lines(struct rank *rank, const struct file_action *action)
{
    static const char key[] = "{\"event\":\"";
    int *open = &rank->jobs[action->job - 1].open_attempts;
    require(rank->sim, !action->lines.failed, "lines go to the log that are not whole");
    for (const char *name = buffer_text(&action->lines); (name = strstr(name, key));) {
        name += strlen(key);
        *open += starts_with(name, "start\"");
        *open -= starts_with(name, "done\"") || starts_with(name, "fail\"") ||
                 starts_with(name, "kill\"");
    }
    require(rank->sim, *open >= 0 && (action->type != FILE_COMMIT || !*open),
            "the log's attempts do not add up");
}

static bool replay(struct sim *sim, const struct sim_job *job, struct replayed_log *log)
{
    struct error error = {0};
    bool failed = log_replay(log, job->output, &error);
    require(sim, !failed, "the log does not replay: %s", error.message);
    return !failed;
}

void referee_check_log(struct sim *sim, struct sim_job *job)
{
    struct replayed_log log = {0};
    const struct job_state *state = &log.state;
    enum task_kind kind = final_kind(job->model->steps[OUTPUT_STEP].reducers);
    uint32_t parts = replay(sim, job, &log) ? state->task_counts[kind] : 0;
    for (uint32_t part = job->lacks_removed_part; part < parts; part++) {
        const struct task_state *task = &state->tasks[kind][part];
        require(sim,
                task->state != TASK_DONE || !task->part_size ||
                    read_part(job, part) == task->digest,
                "the log promises a part %u that is not there", part);
    }
    require(sim, !state->name || json_object_get(state->code, CODE_OF_JOB),
            "the log does not tell of the job's code");
    if (job->has_success_mark) {
        struct counters counters = {0};
        struct error error;
        require(sim, state->name && state->finished[kind] == parts,
                "_SUCCESS is there, but the log has unfinished tasks");
        must(!job_state_counters(state, &counters, &error));
        struct counters of_driver = {0};
        must(!counters_from_json(&of_driver, state->driver_counters, &error) &&
             !counters_add_all(&counters, &of_driver, &error));
        check_answer(sim, job, &counters);
        counters_free(&counters);
        counters_free(&of_driver);
    }
    replayed_log_free(&log);
}

/* ---- Endings ---- */

static bool is_doom(const struct model_job *model, const char *cause)
{
    return (job_must_fail(model) && strstr(cause, "is a bad task")) ||
           (model->random_count &&
            (strstr(cause, "came out differently") ||
             strstr(cause, "gives other output each time") || strstr(cause, "cannot resume")));
}

void referee_see_ending(struct rank *rank, struct sim_job *job, const struct job_ending *ending)
{
    struct sim *sim = rank->sim;
    remark(rank, "job %d ends with status %d: %s", (int)(job - sim->jobs) + 1, ending->status,
           ending->cause);
    job->has_ended = true;
    if (ending->status == STATUS_SUCCEEDED) {
        if (job->has_succeeded)
            remark(rank, "ends a job that was finished already");
        job->has_succeeded = true;
        require(sim, job->has_success_mark, "the job succeeds without _SUCCESS");
        require(sim, !*job->destination || is_delivered(job), "the earlier output is still there");
        require(sim, !job_must_fail(job->model), "the job succeeds in spite of a bad task");
        check_answer(sim, job, ending->counters);
    } else if (ending->status == STATUS_STOPPED) {
        require(sim, sim->was_signalled, "the job is stopped without a signal");
    } else if (is_doom(job->model, ending->cause)) {
        job->is_doomed = true;
    } else if (!rank->index && is_troubled(rank) &&
               (strstr(ending->cause, "already exists") ||
                strstr(ending->cause, "another run is using"))) {
        remark(rank, "was taken for lost before it had claimed the output");
    } else {
        require(sim,
                sim->had_file_failure || sim->had_rival_servers ||
                    (sim->scenario->may_lack_memory && strstr(ending->cause, "out of memory")),
                "the job fails: %s", ending->cause);
    }
}

void referee_see_launch_end(struct sim *sim)
{
    bool any_sound = false;
    for (int rank = 0; rank < sim->scenario->ranks; rank++)
        any_sound |= !is_troubled(&sim->ranks[rank]);
    for (struct sim_job *job = sim->jobs; job < sim->jobs + sim->scenario->job_count; job++) {
        require(sim, job->has_ended || !any_sound || sim->had_rival_servers,
                "a sound rank leaves a job that has not ended");
        referee_check_log(sim, job);
    }
}
