/* Time, the trace, and the launches of a job. */
#include "parts.h"

#include <stdio.h>

#define LONGEST_LAUNCH (3000 * SECOND)
#define MAX_LAUNCHES 8

const char *const paths[] = {
    "\"event\":\"remake\"",
    "\"event\":\"restore\"",
    "\"event\":\"undo\"",
    "\"event\":\"skip\"",
    "\"event\":\"redo_reducers\"",
    "\"event\":\"inject\"",
    "\"event\":\"rank_banned\"",
    "\"backup\":true",
    "\"restored\":true",
    "\"same\":true",
    "\"large\":true",
    "\"status\":\"stopped\"",
    "\"status\":\"failed\"",
    "another attempt finished first",
    "its rank was lost",
    "its slot was needed for a map",
    "its input changed",
    "its input was lost",
    "the job ended",
    "another rank cannot reach it",
    "takes over",
    "began under an earlier release",
    "so the later steps run again",
    "came out differently",
    "serves a partition that it offered",
    "serves a map that it offered",
    "serves a span that it offered",
    "restores a span",
    "fails in the middle of a span",
    "\"event\":\"cut\"",
    "finds a bad save",
    "the driver crashes",
    "the driver asks again",
    "is shunned",
    "crashes between two actions",
    "tears a line of the log",
    "is refused a rename after a later fence",
    "finds its epoch taken",
    "removes an old save",
    "replaces the earlier output",
    "ends a job that was finished already",
    NULL,
};

_Static_assert(COUNT_OF(paths) <= MAX_PATHS, "an outcome has a place for each path");

bool outcome_has_path(struct outcome outcome, const char *words)
{
    for (size_t i = 0; paths[i]; i++)
        if (strstr(paths[i], words))
            return outcome.paths[i];
    return false;
}

void require(struct sim *sim, bool holds, const char *violation, ...)
{
    if (holds || *sim->outcome.violation)
        return;
    va_list arguments;
    va_start(arguments, violation);
    vsnprintf(sim->outcome.violation, sizeof sim->outcome.violation, violation, arguments);
    va_end(arguments);
    sim->outcome.time = sim->now;
    if (sim->traces)
        fprintf(stderr, "VIOLATION: %s\n", sim->outcome.violation);
}

void note_paths(struct sim *sim, const char *text)
{
    mishaps_see_words(sim, text);
    for (size_t i = 0; *text && paths[i]; i++)
        sim->outcome.paths[i] = sim->outcome.paths[i] || strstr(text, paths[i]);
}

void trace(const struct rank *rank, const char *format, ...)
{
    if (!rank->sim->traces)
        return;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%9.3f s  rank %d  ", (double)rank->sim->now / SECOND, rank->index);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

void remark(const struct rank *rank, const char *format, ...)
{
    char text[600];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    note_paths(rank->sim, text);
    trace(rank, "%s", text);
}

/* ---- Time ---- */

void post(struct sim *sim, int64_t delay, struct happening happening)
{
    agenda_post(&sim->agenda, sim->now + delay, sim->happenings.count);
    must(ARRAY_PUSH(&sim->happenings, happening));
}

int64_t random_delay(struct sim *sim, int64_t longest)
{
    longest /= random_chance(&sim->random, 15) ? 1 : 20;
    return random_between(&sim->random, 0, longest);
}

static void happen(struct sim *sim, struct appointment appointment)
{
    struct happening happening = sim->happenings.items[appointment.subject];
    struct rank *rank = &sim->ranks[happening.rank];
    int64_t earliest = rank->paused_until;
    if (happening.type >= HAPPENING_REQUEST && happening.type <= HAPPENING_SHUN)
        earliest = MAX(earliest, sim->ranks[happening.peer].links[happening.rank].cut_until);
    if (rank->state >= RANK_EXITED)
        return;
    if (happening.type == HAPPENING_FILE_TURN) {
        file_thread_take_turn(rank, happening.job);
    } else if (earliest > sim->now) {
        agenda_postpone(&sim->agenda, appointment, earliest);
    } else {
        if (happening.type == HAPPENING_TICK)
            agenda_post(&sim->agenda, sim->now + TICK, appointment.subject);
        rank_handle(rank, &happening);
    }
}

static bool is_over(const struct sim *sim)
{
    bool any_rank = false;
    for (int rank = 0; rank < sim->scenario->ranks; rank++)
        any_rank |= sim->ranks[rank].state < RANK_EXITED;
    return !any_rank || *sim->outcome.violation;
}

void run_until(struct sim *sim, int64_t time)
{
    while (!is_over(sim) && agenda_next_time(&sim->agenda) <= time) {
        struct appointment next = agenda_take(&sim->agenda);
        sim->now = next.at;
        mishaps_see_time(sim);
        happen(sim, next);
    }
}

/* ---- Launches ---- */

static void launch(struct sim *sim)
{
    const struct scenario *scenario = sim->scenario;
    sim->launched_at = sim->now += SECOND;
    sim->was_cut = sim->was_signalled = sim->had_file_failure = sim->had_rival_servers = false;
    sim->latest_leader = 0;
    for (int i = 0; i < scenario->mishap_count; i++) {
        sim->mishaps[i] = scenario->mishaps[i];
        sim->progress[i] =
            sim->mishaps[i].launch == sim->outcome.launches ? MISHAP_AWAITED : MISHAP_PAST;
    }
    sim->outcome.launches++;
    must((sim->ranks = calloc((size_t)scenario->ranks, sizeof *sim->ranks)));
    for (int rank = 0; rank < scenario->ranks; rank++)
        rank_init(&sim->ranks[rank], sim, rank);
    trace(sim->ranks, "==== launch %d of %d ranks%s", sim->outcome.launches, scenario->ranks,
          sim->jobs->settings.resume ? ", with --resume" : "");
    for (int rank = 0; rank < scenario->ranks; rank++)
        rank_control(&sim->ranks[rank], (struct control_event){.type = CONTROL_START});

    run_until(sim, sim->now + LONGEST_LAUNCH);
    require(sim, is_over(sim), "the job never ends");
    referee_see_launch_end(sim);

    for (int rank = 0; rank < scenario->ranks; rank++)
        rank_free(&sim->ranks[rank]);
    free(sim->ranks);
    for (size_t i = 0; i < sim->happenings.count; i++)
        buffer_free(&sim->happenings.items[i].messages);
    ARRAY_FREE(&sim->happenings);
    agenda_free(&sim->agenda);
    sim->agenda = (struct agenda){0};
}

/* As the launcher and the user would. False if there is nothing left to do. */
static bool prepare_next_launch(struct sim *sim)
{
    const struct scenario *scenario = sim->scenario;
    bool any_ended = false, any_left = false;
    for (struct sim_job *job = sim->jobs; job < sim->jobs + scenario->job_count; job++) {
        any_ended |= job->has_ended;
        any_left |= !job->has_succeeded && !job->is_doomed;
    }
    sim->launch_id += any_ended;
    for (struct sim_job *job = sim->jobs; job < sim->jobs + scenario->job_count; job++) {
        job->has_ended = false;
        job->settings.resume |= any_ended;
        job->settings.restarted = !any_ended;
        job->settings.faults.count *= !any_ended;
        /* Another command with --overwrite would be another job. */
        if (any_ended && is_delivered(job)) {
            job->settings.request.output = job->destination;
            job->settings.request.destination = NULL;
            job->settings.overwrites = false;
        }
        if (any_left && scenario->removes_part && !job->has_success_mark)
            remove_first_part(job);
    }
    return any_left || (scenario->resumes_when_finished && sim->outcome.launches == 1);
}

static void set_up_job(struct sim *sim, int index)
{
    const struct scenario *scenario = sim->scenario;
    const struct model_job *model = &scenario->jobs[index];
    struct sim_job *job = &sim->jobs[index];
    snprintf(job->work, sizeof job->work, "%s/%d", sim->directory, index + 1);
    memcpy(job->output, job->work, sizeof job->work);
    job->model = model;
    job->settings = (struct settings){
        .request = {.job = "model", .output = job->work, .skips_sync = true},
        .output_as_typed = "OUT",
        .shuffle = scenario->uses_collectives ? "alltoall" : "pull",
        .speculate = {scenario->speculates, scenario->speculates},
        .max_attempts = {MAX_ATTEMPTS, MAX_ATTEMPTS},
        .max_skipped_percent = model->may_skip ? 50 : 0,
        .span_time = scenario->span_time,
        .rank_timeout = scenario->timeout,
        .checkpoint = model->checkpoints ? sim->directory : NULL,
        .faults = {(struct fault *)&scenario->injected, .count = scenario->injected.spec != NULL},
    };
    if (!scenario->overwrites)
        return;
    snprintf(job->destination, sizeof job->destination, "%s/earlier-%d", sim->directory, index + 1);
    job->settings.request.destination = job->destination;
    job->settings.overwrites = true;
    make_earlier_output(job);
}

struct outcome simulate(const struct scenario *scenario, bool traces)
{
    struct sim sim = {scenario, traces, .random = {~scenario->seed}, .launch_id = 1};
    disk_create(&sim);
    for (int job = 0; job < scenario->job_count; job++)
        set_up_job(&sim, job);
    do {
        require(&sim, sim.outcome.launches < MAX_LAUNCHES, "no launch brings the job to its end");
        launch(&sim);
    } while (!*sim.outcome.violation && prepare_next_launch(&sim));
    for (int job = 0; job < scenario->job_count; job++)
        sim.outcome.jobs_succeeded += sim.jobs[job].has_succeeded;
    if (!*sim.outcome.violation)
        sim.outcome.time = sim.now;
    disk_destroy(&sim);
    ARRAY_FREE(&sim.values);
    ARRAY_FREE(&sim.spans);
    return sim.outcome;
}
