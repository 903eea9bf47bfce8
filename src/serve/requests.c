/* The server's clients: their requests, and the replies. */
#include "base/clock.h"
#include "base/json_text.h"
#include "config.h"
#include "report/summary.h"
#include "serve/server_state.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>

/* How long a client may take to ask, or to read its last reply. */
#define CLIENT_PATIENCE (30 * SECOND)
/* A client that has this much to read gets no more progress. */
#define MAX_BACKLOG MIB

static const char *const stage_names[] = {"queued", "running", "succeeded",
                                          "failed", "killed",  "stopped"};

static int64_t now_of(const struct server *server)
{
    return server->base.rank->now;
}

/* ---- Replies ---- */

/* Frees the body. */
static void reply(struct client *client, enum serve_message type, struct buffer *body)
{
    if (client->channel.fd >= 0 && channel_send(&client->channel, type, body))
        channel_close(&client->channel);
    buffer_free(body);
}

static void reply_text(struct client *client, FILE *stream, const char *text)
{
    struct buffer body = {0};
    wire_put_string(&body, text);
    reply(client, stream == stdout ? REPLY_STDOUT : REPLY_STDERR, &body);
}

static void reply_number(struct client *client, enum serve_message type, uint64_t number)
{
    struct buffer body = {0};
    wire_put(&body, number);
    reply(client, type, &body);
}

static void finish(struct server *server, struct client *client, enum exit_status status)
{
    reply_number(client, REPLY_STATUS, status);
    client->state = CLIENT_ANSWERED;
    client->heard_at = now_of(server);
}

static void refuse(struct server *server, struct client *client, enum exit_status status,
                   const struct error *error)
{
    struct buffer text = {0};
    append_lines(&text, "faro: ", "  ", error->message);
    reply_text(client, stderr, buffer_text(&text));
    buffer_free(&text);
    finish(server, client, status);
}

void clients_tell(struct server *server, const struct entry *entry, FILE *stream, const char *text)
{
    for (struct client *client = server->clients; client < server->clients + server->client_count;
         client++)
        if (client->state == CLIENT_FOLLOWING && client->job == entry->number &&
            client->channel.outgoing.size < MAX_BACKLOG)
            reply_text(client, stream, text);
}

static json_t *describe(const struct server *server, const struct entry *entry, bool in_detail)
{
    const struct master *master = control_find_master(&server->base.rank->control, entry->number);
    uint64_t slots = master ? master_count_slots(master) : 0;
    const double *done = entry->done;
    bool waits = entry->stage == JOB_RUNNING && !slots && done[TASK_MAP] == 0 &&
                 !(master && master_state(master) > MASTER_RUNNING);
    int64_t until = entry_has_ended(entry) ? entry->ended_at : clock_read(CLOCK_REALTIME);
    struct buffer cause = {0};
    buffer_append(&cause, buffer_text(&entry->cause),
                  in_detail ? entry->cause.size : entry_brief_cause_size(entry));
    json_t *job = json_pack("{sI so ss ss ss sI sf sf sf so so* so* so* so*}", "id",
                            (json_int_t)entry->number, "name", json_text(buffer_text(&entry->name)),
                            "status", stage_names[waits ? JOB_QUEUED : entry->stage], "queue",
                            server->base.queues->items[entry->terms.queue].name, "priority",
                            pool_priority_name(entry->terms.priority), "slots", (json_int_t)slots,
                            "map", done[TASK_MAP], "reduce", done[TASK_REDUCE], "seconds",
                            (double)(until - entry->submitted_at) / SECOND, "output",
                            json_text(buffer_text(&entry->output)), "error",
                            cause.size ? json_text(cause.data) : NULL, "launch",
                            in_detail ? json_hash(entry->token) : NULL, "places",
                            in_detail ? json_pack("[oo]", json_path(buffer_text(&entry->directory)),
                                                  json_path(buffer_text(&entry->output)))
                                      : NULL,
                            "wrote_log", in_detail ? json_boolean(entry->wrote_log) : NULL);
    buffer_free(&cause);
    return job;
}

json_t *describe_jobs(const struct server *server, const struct entry *only, bool in_detail)
{
    json_t *jobs = json_array();
    for (size_t i = 0; i < server->ledger.entries.count; i++)
        if (!only || only == server->ledger.entries.items[i])
            json_array_append_new(jobs,
                                  describe(server, server->ledger.entries.items[i], in_detail));
    return jobs;
}

json_t *describe_followers(const struct server *server)
{
    json_t *followers = json_array();
    for (const struct follower_note *note = server->followers;
         note < server->followers + MAX_FOLLOWERS && note->news; note++) {
        json_object_set_new(note->news, "silent",
                            json_real((double)(now_of(server) - note->heard_at) / SECOND));
        json_array_append(followers, note->news);
    }
    return followers;
}

/* Takes the list. */
static void reply_with_list(struct server *server, struct client *client, json_t *list)
{
    char *text = json_dumps(list, 0);
    reply_text(client, stdout, text ? text : "");
    finish(server, client, text ? STATUS_SUCCEEDED : STATUS_FAILED);
    free(text);
    json_decref(list);
}

static void reply_with_jobs(struct server *server, struct client *client, const struct entry *only)
{
    reply_with_list(server, client, describe_jobs(server, only, client->wants_details));
}

static void reply_with_ending(struct server *server, struct client *client,
                              const struct entry *entry)
{
    reply_text(client, stderr, buffer_text(&entry->said));
    reply_text(client, stdout, buffer_text(&entry->result));
    finish(server, client, entry->status);
}

static void answer_if_due(struct server *server, struct client *client)
{
    const struct entry *entry = ledger_find(&server->ledger, client->job);
    const struct master *master = control_find_master(&server->base.rank->control, client->job);
    bool failed = entry && entry_has_ended(entry) && entry->stage != JOB_SUCCEEDED;
    if (client->state == CLIENT_KILLING && entry && entry_has_ended(entry) && !client->change)
        client->change = server_publish(server, entry, true);
    if (!entry)
        channel_close(&client->channel);
    else if (client->state == CLIENT_FOLLOWING ? entry_has_ended(entry)
                                               : client->state == CLIENT_DETACHING && failed)
        reply_with_ending(server, client, entry);
    else if (client->state != CLIENT_FOLLOWING &&
             (!master || entry_has_ended(entry) ||
              (client->state == CLIENT_DETACHING && master_has_begun(master))) &&
             (server->stopping || server_is_confirmed(server, client->change)))
        reply_with_jobs(server, client, entry);
}

void clients_answer(struct server *server)
{
    int64_t now = now_of(server), timeout = server->base.settings->rank_timeout;
    for (struct client *client = server->clients; client < server->clients + server->client_count;
         client++) {
        bool waits = client->state != CLIENT_ASKING && client->state != CLIENT_ANSWERED;
        if (client->channel.fd >= 0 && waits)
            answer_if_due(server, client);
        if (waits && client->state != CLIENT_ANSWERED && now - client->told_at >= SECOND) {
            client->told_at = now;
            reply_number(client, REPLY_ALIVE, (uint64_t)timeout);
        }
        if ((client->state == CLIENT_ANSWERED && !client->channel.outgoing.size) ||
            (!waits && now - client->heard_at > CLIENT_PATIENCE))
            channel_close(&client->channel);
    }
    while (server->client_count && server->clients[server->client_count - 1].channel.fd < 0)
        server->client_count--;
}

void clients_close(struct server *server)
{
    clients_answer(server);
    while (server->client_count)
        channel_close(&server->clients[--server->client_count].channel);
}

/* ---- Requests ---- */

/* A session's ranks are its own. */
static int check_faults(const struct server *server, const struct settings *settings,
                        struct error *error)
{
    for (size_t i = 0; !server->session && i < settings->faults.count; i++)
        if (settings->faults.items[i].action != FAULT_CRASH)
            return error_permanent(
                error,
                "--inject %s would strike other jobs too; on a server, only crash can be injected",
                settings->faults.items[i].spec);
    return 0;
}

static struct entry *enter(struct server *server, const struct submission *submission,
                           faro_bytes encoded, struct error *error)
{
    struct pool_terms terms = {0, submission->priority,
                               .arrival = server->ledger.latest_number + 1};
    const char *job = submission->settings.request.job;
    if (check_faults(server, &submission->settings, error) ||
        queues_find(server->base.queues, submission->queue, &terms.queue, error))
        return NULL;
    if (ledger_count_open(&server->ledger) >= MAX_OPEN_JOBS) {
        error_set(error, "the server has %d unfinished jobs, and takes no more", MAX_OPEN_JOBS);
        return NULL;
    }
    struct entry *entry = ledger_open(&server->ledger, terms.arrival);
    if (!entry) {
        error_no_memory(error);
        return NULL;
    }
    entry->token = submission->token;
    entry->terms = terms;
    entry->submitted_at = clock_read(CLOCK_REALTIME);
    buffer_printf(&entry->name, "%s", basename(job));
    const struct job_request *request = &submission->settings.request;
    buffer_printf(&entry->output, "%s", job_request_result(request));
    buffer_printf(&entry->directory, "%s", request->output);
    buffer_append(&entry->request, encoded.data, encoded.size);
    server->has_news = true;
    return entry;
}

static void take_submission(struct server *server, struct client *client, struct wire request)
{
    bool is_repeat = wire_get(&request), detaches = wire_get(&request);
    struct submission submission = {0};
    struct entry *entry = NULL;
    struct error error;
    if (!submission_decode(&submission, request.rest, &error) &&
        !(entry = ledger_find_token(&server->ledger, submission.token)))
        entry = enter(server, &submission, request.rest, &error);
    submission_free(&submission);
    if (!entry) {
        refuse(server, client, error.permanent ? STATUS_USAGE : STATUS_FAILED, &error);
        return;
    }
    entry->recovering |= is_repeat;
    client->job = entry->number;
    client->change = server_publish(server, entry, detaches);
    client->state = detaches ? CLIENT_DETACHING : CLIENT_FOLLOWING;
}

static void take_question(struct server *server, struct client *client, unsigned type,
                          uint64_t number)
{
    struct entry *entry = ledger_find(&server->ledger, number);
    struct error error;
    if (!entry && (number || type == REQUEST_KILL)) {
        error_set(&error, "the server %s job %" PRIu64,
                  number && number < server->ledger.latest_number ? "no longer remembers"
                                                                  : "has no",
                  number);
        refuse(server, client, STATUS_FAILED, &error);
    } else if (type != REQUEST_KILL) {
        client->wants_details = type == REQUEST_DETAILS;
        reply_with_jobs(server, client, entry);
    } else {
        server_end_job(server, entry, JOB_KILLED);
        client->job = number;
        client->change = 0;
        client->state = CLIENT_KILLING;
    }
}

/* Under cron, one follower after another has the same output. */
static void note_follower(struct server *server, struct client *client, struct wire request)
{
    json_t *news = json_loadb(request.rest.data, request.rest.size, 0, NULL);
    struct follower_note *place = server->followers;
    for (struct follower_note *note = place; note < server->followers + MAX_FOLLOWERS; note++) {
        bool fits = !note->news || json_equal(json_object_get(note->news, "output"),
                                              json_object_get(news, "output"));
        if (fits || note->heard_at < place->heard_at)
            place = note;
        if (fits)
            break;
    }
    if (news) {
        json_decref(place->news);
        *place = (struct follower_note){now_of(server), news};
    }
    finish(server, client, news ? STATUS_SUCCEEDED : STATUS_USAGE);
}

static void take_request(struct server *server, struct client *client, unsigned type,
                         struct wire request)
{
    struct error error;
    const char *protocol = wire_get_string(&request);
    if (request.failed || (type != REQUEST_SUBMIT && type != REQUEST_LIST && type != REQUEST_KILL &&
                           (type < REQUEST_DETAILS || type > REQUEST_FOLLOWERS))) {
        error_set(&error, "the request is malformed");
        refuse(server, client, STATUS_USAGE, &error);
    } else if (strcmp(protocol, SERVE_PROTOCOL) != 0) {
        error_set(&error, "the server is " SERVE_PROTOCOL ", and its clients must be too");
        refuse(server, client, STATUS_FAILED, &error);
    } else if (type == REQUEST_SUBMIT) {
        take_submission(server, client, request);
    } else if (type == REQUEST_NOTE_FOLLOWER) {
        note_follower(server, client, request);
    } else if (type == REQUEST_FOLLOWERS) {
        reply_with_list(server, client, describe_followers(server));
    } else {
        take_question(server, client, type, wire_get(&request));
    }
}

/* A client that goes away leaves its job running. */
static void listen_to(struct server *server, struct client *client)
{
    unsigned type;
    struct wire request;
    struct error error;
    errno = 0;
    int status =
        channel_flush(&client->channel) ? -1 : channel_receive(&client->channel, &type, &request);
    struct entry *entry = ledger_find(&server->ledger, client->job);
    if (status > 0 && client->state == CLIENT_ASKING) {
        take_request(server, client, type, request);
    } else if (status > 0 && type == REQUEST_INTERRUPT && entry) {
        server_end_job(server, entry, JOB_STOPPED);
    } else if (status) {
        error_set(&error, "the request is larger than %s", format_size(MAX_REQUEST_SIZE).text);
        if (errno == EMSGSIZE)
            refuse(server, client, STATUS_USAGE, &error);
        channel_close(&client->channel);
    }
}

static struct client *free_place(const struct server *server)
{
    size_t i = 0;
    while (i < server->client_count && server->clients[i].channel.fd >= 0)
        i++;
    return i < MAX_CLIENTS ? (struct client *)&server->clients[i] : NULL;
}

static void accept_client(struct server *server)
{
    struct client *client = free_place(server);
    struct error error;
    int fd = client ? accept4(server->socket.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;
    if (fd < 0)
        return;
    server->client_count = MAX(server->client_count, (size_t)(client - server->clients) + 1);
    *client = (struct client){.channel = {.fd = fd, .limit = MAX_REQUEST_SIZE},
                              .heard_at = now_of(server),
                              .told_at = now_of(server)};
    if (socket_peer_is_same_user(fd)) {
        reply_number(client, REPLY_ALIVE, (uint64_t)server->base.settings->rank_timeout);
    } else {
        error_set(&error, "this server takes requests from its own user only");
        refuse(server, client, STATUS_FAILED, &error);
    }
}

size_t clients_watch(const struct server *server, struct pollfd *fds)
{
    bool accepts = !server->stopping && free_place(server);
    fds[0] = (struct pollfd){accepts ? server->socket.fd : -1, POLLIN, 0};
    for (size_t i = 0; i < server->client_count; i++) {
        const struct channel *channel = &server->clients[i].channel;
        fds[1 + i] =
            (struct pollfd){channel->fd, channel->outgoing.size ? POLLIN | POLLOUT : POLLIN, 0};
    }
    return 1 + server->client_count;
}

bool clients_listen(struct server *server, const struct pollfd *fds)
{
    bool heard = fds[0].revents;
    for (size_t i = 0; i < server->client_count; i++) {
        struct client *client = &server->clients[i];
        if (client->channel.fd < 0 || !fds[1 + i].revents)
            continue;
        listen_to(server, client);
        heard = true;
    }
    if (fds[0].revents)
        accept_client(server);
    return heard;
}
