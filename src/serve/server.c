/* The server's jobs: admitting them, following them, and keeping all ranks' ledgers alike. */
#include "serve/server.h"

#include "api/registry.h"
#include "base/clock.h"
#include "rank/storage.h"
#include "rank/tenure.h"
#include "serve/server_state.h"
#include "streaming/command_names.h"

#include <sys/stat.h>

/* Each job with a master holds its plan and an open log. The limit for each queue and priority
 * keeps a flood of jobs from shutting others out. */
#define MAX_RUNNING 256
#define MAX_RUNNING_ALIKE 32
#define PRIORITIES (POOL_VERY_HIGH - POOL_VERY_LOW + 1)
#define MAX_CAUSE 300

/* ---- The ledger on all ranks ---- */

uint64_t server_publish(struct server *server, const struct entry *entry, bool confirm)
{
    struct rank *rank = server->base.rank;
    struct buffer order = message_begin(rank, ORDER_PROGRAM);
    server->changes += confirm;
    wire_put(&order, confirm ? server->changes : 0);
    entry_encode(entry, &order);
    message_broadcast(rank, &order);
    return server->changes;
}

static void hear(struct program *base, struct wire order)
{
    struct server *server = (struct server *)base;
    struct rank *rank = base->rank;
    uint64_t change = wire_get(&order);
    if (!rank->leadership) {
        if (!ledger_take_entry(&server->ledger, order))
            rank_run_out_of_memory(rank);
        ledger_trim(&server->ledger);
    }
    if (change) {
        struct buffer report = message_begin(rank, REPORT_PROGRAM);
        wire_put(&report, change);
        message_send(rank, rank->leader, &report);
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
    if (job->closing)
        buffer_printf(stream == stdout ? &job->entry->result : &job->entry->said, "%s", text);
    else
        clients_tell(job->server, job->entry, stream, text);
}

static void note_progress(struct observer *observer, const struct job_progress *progress)
{
    struct running_job *job = (struct running_job *)observer;
    memcpy(job->done, progress->done, sizeof job->done);
    job->plain.progress(observer, progress);
}

/* The list of jobs shows it, and so do the live pages: it is as in the job's log. */
static void note_cause(struct running_job *job, const char *cause)
{
    struct buffer *shown = &job->entry->cause;
    struct secrets secrets = {0};
    struct error ignored;
    if (!gather_command_secrets(&secrets, &job->submission.settings.request, &ignored))
        secrets_hide_in_cause(&secrets, cause, shown);
    buffer_truncate(shown, MIN(strcspn(buffer_text(shown), "\n"), MAX_CAUSE));
    secrets_free(&secrets);
}

static void note_ending(struct observer *observer, const struct job_ending *ending)
{
    struct running_job *job = (struct running_job *)observer;
    struct entry *entry = job->entry;
    const char *staleness = storage_staleness_since(entry->submitted_at);
    job->closing = true;
    if (staleness)
        observer->warning(observer, staleness);
    job->plain.ended(observer, ending);
    entry->status = ending->status;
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
    if (entry->running)
        submission_free(&entry->running->submission);
    free(entry->running);
    entry->running = NULL;
}

static void on_end(void *context, enum exit_status status)
{
    struct running_job *job = context;
    struct server *server = job->server;
    struct entry *entry = job->entry;
    (void)status;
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
    if (!job || submission_decode(&job->submission, buffer_bytes(&entry->request), &error)) {
        free_running(entry);
        rank_run_out_of_memory(server->base.rank);
        return NULL;
    }
    job->server = server;
    job->entry = entry;
    job->console = (struct console){.settings = &job->submission.settings,
                                    .quiet = job->submission.quiet,
                                    .json = job->submission.json,
                                    .columns = job->submission.columns};
    console_init(&job->console);
    job->plain = job->console.observer;
    job->console.write = write_to_clients;
    job->console.observer.progress = note_progress;
    job->console.observer.ended = note_ending;
    return job;
}

void server_end_job(struct server *server, struct entry *entry, enum job_stage stage)
{
    enum exit_status status = stage == JOB_KILLED ? STATUS_FAILED : STATUS_STOPPED;
    const char *cause = stage == JOB_KILLED ? "the job was killed by 'faro job -kill'"
                        : server->stopping  ? "stopped with its server"
                                            : "stopped by a signal";
    struct master *master = leader_find(server->base.rank->leadership, entry->number);
    if (entry_has_ended(entry) || (!entry->running && !prepare(server, entry)))
        return;
    entry->running->killed = stage == JOB_KILLED;
    if (master) {
        master_end(master, status, cause);
    } else {
        observer_end_without_master(&entry->running->console.observer, status, cause,
                                    entry->submitted_at);
        on_end(entry->running, status);
    }
}

/* ---- Admitting jobs ---- */

/* A library or a script may leave anything behind in its executor; a built-in job does not. */
static uint64_t family_of(const struct submission *submission)
{
    return registry_find(submission->settings.request.job, 0) ? 0 : submission->token;
}

static void admit(struct server *server, struct entry *entry)
{
    struct rank *rank = server->base.rank;
    struct running_job *job = prepare(server, entry);
    if (!job)
        return;
    struct assignment assignment = {.number = entry->number,
                                    .settings = &job->submission.settings,
                                    .observer = &job->console.observer,
                                    .launch_id = entry->token,
                                    .launch_time = entry->submitted_at,
                                    .recovering = entry->recovering,
                                    .terms = entry->terms,
                                    .directory = job->submission.directory,
                                    .family = family_of(&job->submission),
                                    .on_end = on_end,
                                    .context = job};
    entry->stage = JOB_RUNNING;
    /* This makes the output directory, which must shut out all whom the client's umask does. */
    mode_t own = umask(S_IRWXG | S_IRWXO);
    umask(own | job->submission.umask);
    struct master *master = master_create(rank, &assignment, 0);
    umask(own);
    if (master)
        leader_add(rank->leadership, master);
    else
        rank_run_out_of_memory(rank);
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
    clients_close(server);
    if (base->rank->leaving)
        return;

    static const struct job_state no_job;
    static const struct counters no_counters;
    struct job_ending ending = {.status = status == STATUS_STOPPED ? STATUS_SUCCEEDED : status,
                                .cause = cause,
                                .state = &no_job,
                                .counters = &no_counters,
                                .lost_ranks = leader_misses_ranks(base->rank->leadership)};
    base->observer->ended(base->observer, &ending);
    leader_shut_down(base->rank->leadership, ending.status);
}

/* A rank that is cut off from the others takes them for lost. Their jobs' logs tell it better. */
static bool is_barred(struct server *server)
{
    bool barred = false;
    for (size_t i = 0; !barred && i < server->ledger.entries.count; i++) {
        const struct entry *entry = server->ledger.entries.items[i];
        uint32_t claimed;
        barred = !entry_has_ended(entry) &&
                 tenure_is_barred(buffer_text(&entry->output), &server->base.rank->world, &claimed);
    }
    return barred;
}

static int64_t lead(struct program *base, bool takes_over)
{
    struct server *server = (struct server *)base;
    struct rank *rank = base->rank;
    struct error error;
    if (takes_over && is_barred(server)) {
        rank_step_aside(rank);
        return 0;
    }
    server->confirmed = calloc((size_t)rank->world.size, sizeof *server->confirmed);
    if (!server->confirmed)
        rank_run_out_of_memory(rank);
    /* Of two ranks that take over at once, the higher has given the lower up, and must prevail. */
    if (!server->confirmed || !leader_begin(rank, rank->term + 1 + (uint32_t)rank->world.rank))
        return 0;
    if (socket_listen(&server->socket, server->path, takes_over, &error)) {
        stop(base, STATUS_FAILED, error.message);
        return 0;
    }
    for (size_t i = 0; i < server->ledger.entries.count; i++) {
        server->ledger.entries.items[i]->recovering = true;
        server_publish(server, server->ledger.entries.items[i], false);
    }
    admit_waiting(server);
    return 0;
}

static void say_ready(struct server *server)
{
    const struct rank *rank = server->base.rank;
    struct console *console = (struct console *)server->base.observer;
    struct buffer line = {0};
    uint64_t slots = 0;
    for (int peer = 0; peer < rank->world.size; peer++)
        if (rank->leadership->members[peer].state == MEMBER_JOINED)
            slots += rank->leadership->members[peer].slots;
    buffer_printf(&line, "faro: ready at %s on %s (ranks: %d, slots: %s)\n", server->path,
                  rank->world.peers[rank->world.rank].host, rank->world.size - rank->lost_ranks,
                  format_count((int64_t)slots).text);
    console->write(console, stdout, buffer_text(&line));
    buffer_free(&line);
    server->ready = true;
}

static size_t watch(struct program *base, struct pollfd *fds)
{
    return clients_watch((struct server *)base, fds);
}

static bool advance(struct program *base, const struct pollfd *fds)
{
    struct server *server = (struct server *)base;
    if (server->stopping)
        return false;
    if (!server->ready && !base->rank->leadership->awaited)
        say_ready(server);
    bool active = clients_listen(server, fds) || server->has_news;
    while (server->has_news && !base->rank->leaving) {
        server->has_news = false;
        admit_waiting(server);
        leader_carry_on(base->rank->leadership);
    }
    clients_answer(server);
    if (active)
        ledger_trim(&server->ledger);
    return active;
}

struct program *server_program(const char *socket_path, enum pool_policy policy,
                               const struct queues *queues)
{
    static struct server server;
    server.path = socket_path;
    server.base = (struct program){.lead = lead,
                                   .stop = stop,
                                   .watch = watch,
                                   .advance = advance,
                                   .hear = hear,
                                   .hear_report = hear_report,
                                   .policy = policy,
                                   .queues = queues};
    return &server.base;
}
