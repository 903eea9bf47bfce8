/* The server's jobs: admitting them, following them, and keeping all ranks' ledgers alike. */
#include "serve/server.h"

#include "api/job_kind.h"
#include "api/registry.h"
#include "base/clock.h"
#include "base/hash.h"
#include "history/events.h"
#include "rank/restart.h"
#include "report/bulletin.h"
#include "report/event_console.h"
#include "serve/server_state.h"
#include "streaming/files/command_names.h"

#include <unistd.h>

/* Each job with a master holds its plan and an open log. The limit for each queue and priority
 * keeps a flood of jobs from shutting others out. */
#define MAX_RUNNING 256
#define MAX_RUNNING_ALIKE 32
#define PRIORITIES (POOL_VERY_HIGH - POOL_VERY_LOW + 1)
/* A job that is killed or stopped gets this long for its last writes, before it is said to have
 * ended. */
#define ENDING_PATIENCE (3 * SECOND)

/* ---- The ledger on all ranks ---- */

/* A restart takes every rank's copy with it. */
static void give_to_launcher(struct server *server, const struct entry *entry)
{
    struct console *console = (struct console *)server->base.observer;
    struct buffer encoded = {0};
    entry_encode(entry, &encoded);
    if (encoded.failed)
        rank_run_out_of_memory(server->base.rank);
    else
        console->keep_entry(console, buffer_bytes(&encoded));
    buffer_free(&encoded);
}

uint64_t server_publish(struct server *server, const struct entry *entry, bool confirm)
{
    struct rank *rank = server->base.rank;
    struct buffer order = message_begin(rank_cluster(rank)->term, ORDER_PROGRAM);
    if (rank->transport.recovery == RECOVERY_RESTART ||
        (server->session && server->base.observer->restart))
        give_to_launcher(server, entry);
    server->changes += confirm;
    wire_put(&order, confirm ? server->changes : 0);
    entry_encode(entry, &order);
    for (int peer = 0; peer < rank->world.size; peer++)
        links_post(rank->links, TOPIC_RANKS, peer, &order);
    buffer_free(&order);
    return server->changes;
}

static void hear(struct program *base, struct wire order)
{
    struct server *server = (struct server *)base;
    struct rank *rank = base->rank;
    uint64_t change = wire_get(&order);
    if (rank_cluster(rank)->leader != rank->world.rank) {
        if (!ledger_take_entry(&server->ledger, order))
            rank_run_out_of_memory(rank);
        ledger_trim(&server->ledger);
    }
    if (change) {
        struct buffer report = message_begin(rank_cluster(rank)->term, REPORT_PROGRAM);
        wire_put(&report, change);
        rank_send(rank, rank_cluster(rank)->leader, &report);
    }
}

static void hear_report(struct program *base, int peer, struct wire report)
{
    ((struct server *)base)->confirmed[peer] = wire_get(&report);
}

bool server_is_confirmed(const struct server *server, uint64_t change)
{
    const struct rank *rank = server->base.rank;
    for (int peer = 0; peer < rank->world.size; peer++)
        if (server->confirmed[peer] < change && !links_is_abandoned(rank->links, peer))
            return false;
    return true;
}

/* ---- Following a job ---- */

static void write_to_clients(struct console *console, FILE *stream, const char *text)
{
    struct running_job *job = (struct running_job *)console;
    if (entry_has_ended(job->entry))
        return;
    if (job->closing)
        buffer_printf(stream == stdout ? &job->entry->result : &job->entry->said, "%s", text);
    else
        clients_tell(job->server, job->entry, stream, text);
}

static void note_progress(struct observer *observer, const struct job_progress *progress)
{
    struct running_job *job = (struct running_job *)observer;
    if (progress->stages && !entry_has_ended(job->entry))
        memcpy(job->entry->done, progress->done, sizeof job->entry->done);
    job->console.plain.progress(observer, progress);
}

/* The list of jobs shows it, and so do the live pages: it is as in the job's log. */
static void note_cause(struct running_job *job, const char *cause)
{
    struct buffer *shown = &job->entry->cause;
    secrets_hide_in_cause(&job->secrets, cause, shown);
    buffer_truncate(shown, MIN(shown->size, MAX_CAUSE));
}

/* A chain that ends before its last job keeps the latest progress of the step that it was at. */
static void note_last_progress(struct entry *entry, const struct job_ending *ending)
{
    const struct job_state *state = ending->state;
    for (enum task_kind kind = 0; kind < STAGE_KINDS; kind++) {
        if (ending->status == STATUS_SUCCEEDED)
            entry->done[kind] = 1;
        else if (state->name)
            entry->done[kind] = (double)state->finished[kind] / MAX(state->task_counts[kind], 1);
    }
}

static void note_ending(struct running_job *job, const struct job_ending *ending)
{
    struct observer *observer = &job->console.observer;
    struct entry *entry = job->entry;
    const char *staleness =
        storage_staleness_since(&job->server->base.rank->storage, entry->submitted_at);
    job->closing = true;
    if (staleness)
        observer->warning(observer, staleness);
    observer->ended(observer, ending);
    entry->status = ending->status;
    entry->wrote_log = ending->wrote_log;
    note_last_progress(entry, ending);
    entry->ended_at = clock_read(CLOCK_REALTIME);
    entry->stage = ending->status == STATUS_SUCCEEDED ? JOB_SUCCEEDED
                   : ending->status == STATUS_STOPPED ? JOB_STOPPED
                   : job->killed                      ? JOB_KILLED
                                                      : JOB_FAILED;
    if (ending->status != STATUS_SUCCEEDED)
        note_cause(job, ending->cause);
}

static void free_running(struct entry *entry)
{
    if (entry->running) {
        submission_free(&entry->running->submission);
        secrets_free(&entry->running->secrets);
    }
    free(entry->running);
    entry->running = NULL;
}

static void on_end(void *context, const struct job_ending *ending)
{
    struct running_job *job = context;
    struct server *server = job->server;
    struct entry *entry = job->entry;
    if (!entry_has_ended(entry))
        note_ending(job, ending);
    free_running(entry);
    buffer_free(&entry->request);
    server_publish(server, entry, false);
    server->has_news = true;
}

/* NULL if the rank has had to give up. */
static struct running_job *prepare(struct server *server, struct entry *entry)
{
    struct running_job *job = entry->running = calloc(1, sizeof *job);
    struct error error;
    if (!job || submission_decode(&job->submission, buffer_bytes(&entry->request), &error) ||
        gather_command_secrets(&job->secrets, &job->submission.settings.request, &error)) {
        free_running(entry);
        rank_run_out_of_memory(server->base.rank);
        return NULL;
    }
    job->server = server;
    job->entry = entry;
    job->console = (struct console){.settings = &job->submission.settings,
                                    .quiet = job->submission.quiet,
                                    .json = job->submission.json,
                                    .replay_command = job->submission.replay_command,
                                    .columns = job->submission.columns};
    console_init(&job->console);
    if (job->submission.tells_events)
        console_tell_events(&job->console);
    job->console.plain = job->console.observer;
    job->console.write = write_to_clients;
    job->console.observer.progress = note_progress;
    return job;
}

void server_end_job(struct server *server, struct entry *entry, enum job_stage stage)
{
    enum exit_status status = stage == JOB_KILLED ? STATUS_FAILED : STATUS_STOPPED;
    const char *cause = stage == JOB_KILLED ? KILLED_CAUSE
                        : server->stopping  ? "stopped with its server"
                                            : "stopped by a signal";
    struct rank *rank = server->base.rank;
    if (entry_has_ended(entry) || (!entry->running && !prepare(server, entry)))
        return;
    entry->running->killed |= stage == JOB_KILLED;
    struct job_ending ending = bare_ending(status, cause);
    ending.elapsed = clock_read(CLOCK_REALTIME) - entry->submitted_at;
    if (!entry->running->told_at) {
        entry->running->told = ending;
        entry->running->told_at = server->latest_told_at = MAX(rank->now, 1);
    }
    if (control_find_master(&rank->control, entry->number))
        rank_control(rank, (struct control_event){CONTROL_END_JOB, .job = entry->number,
                                                  .status = status, .cause = cause});
    else
        on_end(entry->running, &ending);
}

/* Its files stand still. What it has on disk is sound at any moment, and a --resume shuts
 * it out. */
static void end_overdue_jobs(struct server *server)
{
    int64_t due = server->base.rank->now - ENDING_PATIENCE;
    for (size_t i = 0; server->latest_told_at && i < server->ledger.entries.count; i++) {
        struct entry *entry = server->ledger.entries.items[i];
        struct running_job *job = entry->running;
        if (job && job->told_at && job->told_at <= due && !entry_has_ended(entry) &&
            !master_has_begun(control_find_master(&server->base.rank->control, entry->number))) {
            note_ending(job, &job->told);
            server_publish(server, entry, false);
            server->has_news = true;
        }
    }
    if (server->latest_told_at <= due)
        server->latest_told_at = 0;
}

/* ---- Admitting jobs ---- */

/* A library or a script may leave anything behind in its executor; a built-in job does not. */
static uint64_t family_of(const struct submission *submission)
{
    const struct job_request *request = &submission->settings.request;
    const struct job_kind *kind = job_kind_find(request->job, &request->params);
    if (kind && kind->keeps_executors)
        return hash_bytes(faro_text(kind->name));
    if (registry_find(request->job, 0))
        return 0;
    return submission->settings.series ? submission->settings.series : submission->token;
}

static void admit(struct server *server, struct entry *entry)
{
    struct rank *rank = server->base.rank;
    struct running_job *job = prepare(server, entry);
    if (!job)
        return;
    struct assignment assignment = {.number = entry->number,
                                    .settings = &job->submission.settings,
                                    .secrets = &job->secrets,
                                    .observer = &job->console.observer,
                                    .launch_id = entry->token,
                                    .launch_time = entry->submitted_at,
                                    .admitted_at = clock_read(CLOCK_REALTIME),
                                    .recovering = entry->recovering,
                                    .terms = entry->terms,
                                    .directory = job->submission.directory,
                                    .family = family_of(&job->submission),
                                    .umask = job->submission.umask,
                                    .on_end = on_end,
                                    .context = job};
    entry->stage = JOB_RUNNING;
    rank_control(rank, (struct control_event){CONTROL_ADD_JOB, .assignment = &assignment});
}

static void admit_waiting(struct server *server)
{
    uint8_t alike[MAX_QUEUES][PRIORITIES] = {{0}};
    size_t running = 0;
    for (unsigned stage = JOB_RUNNING + 1; stage-- > JOB_QUEUED;) {
        for (size_t i = 0; i < server->ledger.entries.count; i++) {
            struct entry *entry = server->ledger.entries.items[i];
            uint8_t *count = &alike[entry->terms.queue][entry->terms.priority - POOL_VERY_LOW];
            if (entry->stage != stage || *count == MAX_RUNNING_ALIKE || running == MAX_RUNNING)
                continue;
            ++*count;
            running++;
            if (stage == JOB_QUEUED)
                admit(server, entry);
        }
    }
}

/* ---- The program ---- */

static void stop(struct program *base, enum exit_status status, const char *cause)
{
    struct server *server = (struct server *)base;
    if (server->stopping)
        return;
    server->stopping = true;
    socket_close(&server->socket);
    for (size_t i = 0; i < server->ledger.entries.count; i++)
        server_end_job(server, server->ledger.entries.items[i], JOB_STOPPED);
    bool is_of_command = server->session && server->session->is_of_command;
    server->status = status == STATUS_STOPPED && !is_of_command ? STATUS_SUCCEEDED : status;
    error_set(&server->cause, "%s", cause);
}

/* A rank that is cut off from the others takes them for lost. Their jobs' logs tell it better. */
static bool is_barred(struct program *base)
{
    const struct ledger *ledger = &((struct server *)base)->ledger;
    const struct world *world = &base->rank->world;
    bool barred = false;
    for (size_t i = 0; !barred && i < ledger->entries.count; i++) {
        struct replayed_log log = {0};
        struct error ignored; /* its master will meet the error again, and report it */
        if (!entry_has_ended(ledger->entries.items[i]))
            log_replay(&log, buffer_text(&ledger->entries.items[i]->directory), &ignored);
        barred = job_state_lost_rank(&log.state, world->id, world->rank);
        replayed_log_free(&log);
    }
    return barred;
}

/* The script reaches a leader only on its own host. New ranks have their first one there, or else
 * start the script anew beside it. */
static bool reaches_script(struct server *server, bool takes_over)
{
    struct program *base = &server->base;
    const struct session *session = server->session;
    server->script = session_watch_script(session);
    if (server->script >= 0 &&
        (!takes_over || !session->is_of_command || session_is_ready(session))) {
        if (base->settings->restarted)
            session_note_restart(session);
        return true;
    }
    if (takes_over && base->observer->restart)
        restart_ask(base->rank, "the script cannot reach the new master");
    else if (takes_over)
        stop(base, STATUS_FAILED,
             "the script was lost with its rank; the same command with --resume carries on");
    else
        stop(base, STATUS_FAILED,
             "the first rank must be on the script's own host. Name that first among the hosts, "
             "or run the script with 'faro -np N run'");
    return false;
}

static void end_with_script(struct server *server)
{
    if (server->stopping || !session_script_has_ended(server->script))
        return;
    int status = session_status(server->session);
    stop(&server->base, (enum exit_status)status,
         status == STATUS_STOPPED ? "the script was stopped" : "");
}

static void lead(struct program *base, bool takes_over)
{
    struct server *server = (struct server *)base;
    struct error error;
    server->confirmed = calloc((size_t)base->rank->world.size, sizeof *server->confirmed);
    if (!server->confirmed) {
        rank_run_out_of_memory(base->rank);
        return;
    }
    if (server->session && !reaches_script(server, takes_over))
        return;
    if (socket_listen(&server->socket, server->path, takes_over, &error)) {
        stop(base, STATUS_FAILED, error.message);
        return;
    }
    for (size_t i = 0; i < server->ledger.entries.count; i++) {
        server->ledger.entries.items[i]->recovering = true;
        server_publish(server, server->ledger.entries.items[i], false);
    }
    admit_waiting(server);
}

static void say_ready(struct server *server)
{
    const struct rank *rank = server->base.rank;
    const struct peer *peers = rank->world.peers;
    struct console *console = (struct console *)server->base.observer;
    struct buffer line = {0};
    int ranks = rank->world.size - rank_cluster(rank)->lost;
    int64_t slots = 0;
    bool spans_hosts = false;
    for (int peer = 0; peer < rank->world.size; peer++) {
        if (rank_cluster(rank)->members[peer].state == MEMBER_JOINED)
            slots += rank_cluster(rank)->members[peer].slots;
        spans_hosts |= peers[peer].machine != peers[0].machine;
    }
    if (!server->session)
        buffer_printf(&line, "faro: ready at %s on %s (ranks: %d, slots: %s)\n", server->path,
                      peers[rank->world.rank].host, ranks, format_count(slots).text);
    else if (server->session->is_of_command)
        session_note_ready(server->session);
    else
        buffer_printf(&line, "{\"ranks\": %d, \"slots\": %d, \"spans_hosts\": %s}\n", ranks,
                      (int)slots, spans_hosts ? "true" : "false");
    console->write(console, stdout, buffer_text(&line));
    buffer_free(&line);
    server->ready = true;
}

static size_t watch(struct program *base, struct pollfd *fds)
{
    struct server *server = (struct server *)base;
    if (server->stopping)
        return 0;
    *fds = (struct pollfd){server->script, POLLIN, 0};
    return 1 + clients_watch(server, fds + 1);
}

static bool advance(struct program *base, const struct pollfd *fds)
{
    struct server *server = (struct server *)base;
    end_overdue_jobs(server);
    end_with_script(server);
    if (server->stopping) {
        if (ledger_count_open(&server->ledger))
            return false;
        clients_close(server);
        struct console *console = (struct console *)base->observer;
        if (console->bulletin)
            bulletin_post(console, json_pack("{so so}", "jobs", describe_jobs(server, NULL, true),
                                             "followers", describe_followers(server)));
        rank_end_program(base->rank, bare_ending(server->status, server->cause.message));
        return true;
    }
    if (!server->ready && !rank_cluster(base->rank)->awaited &&
        !base->rank->storage.opening.is_under_way)
        say_ready(server);
    bool active = clients_listen(server, fds + 1) || server->has_news;
    while (server->has_news && !rank_is_leaving(base->rank)) {
        server->has_news = false;
        admit_waiting(server);
    }
    clients_answer(server);
    if (active)
        ledger_trim(&server->ledger);
    return active;
}

struct program *server_create(const char *socket_path, enum pool_policy policy,
                              const struct queues *queues)
{
    struct server *server = calloc(1, sizeof *server);
    if (!server)
        return NULL;
    server->path = socket_path;
    server->script = -1;
    server->base = (struct program){.lead = lead,
                                    .stop = stop,
                                    .is_barred = is_barred,
                                    .watch = watch,
                                    .advance = advance,
                                    .hear = hear,
                                    .hear_report = hear_report,
                                    .policy = policy,
                                    .queues = queues};
    return &server->base;
}

void server_devote(struct program *server, const struct session *session)
{
    ((struct server *)server)->session = session;
}

bool server_restore(struct program *base, faro_bytes ledger)
{
    struct ledger *own = &((struct server *)base)->ledger;
    bool is_whole = ledger_decode(own, ledger);
    /* The file of queues is read anew, and may have become shorter. */
    for (size_t i = 0; i < own->entries.count; i++)
        if (own->entries.items[i]->terms.queue >= base->queues->count)
            own->entries.items[i]->terms.queue = 0;
    return is_whole;
}

void server_destroy(struct program *base)
{
    struct server *server = (struct server *)base;
    if (!server)
        return;
    for (size_t i = 0; i < server->ledger.entries.count; i++)
        free_running(server->ledger.entries.items[i]);
    for (size_t i = 0; i < MAX_FOLLOWERS; i++)
        json_decref(server->followers[i].news);
    ledger_free(&server->ledger);
    if (server->script >= 0)
        close(server->script);
    free(server->confirmed);
    free(server);
}
