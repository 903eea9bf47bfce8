/* The namenode's loop. Edits are logged in batches, and no reply leaves before the edits that it
 * could have seen are on disk. */
#include "store/namenode/namenode.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/system/helper_thread.h"
#include "store/namenode/namenode_state.h"

#include <assert.h>
#include <errno.h>
#include <unistd.h>

#define LARGEST_BATCH 256
#define TURN (100 * MILLISECOND)
/* A writer that lasts takes new block reports, and makes a checkpoint, this often. */
#define REVIEW_INTERVAL (3600 * SECOND)
/* A reader looks for another process's edits, but spends little of its time on that. */
#define SHORTEST_LOOK_INTERVAL SECOND
#define TIME_PER_LOOK 20
#define MAX_NOTICES 1000

static const struct {
    request_server *serve;
    enum { NEEDS_NOTHING, NEEDS_OPENING, NEEDS_READING, NEEDS_WRITING } need;
} requests[] = {
    [STORE_STAT] = {serve_stat, NEEDS_READING},
    [STORE_LIST] = {serve_list, NEEDS_READING},
    [STORE_LOCATE] = {serve_locate, NEEDS_READING},
    [STORE_RESERVE] = {serve_reserve, NEEDS_WRITING},
    [STORE_ALLOCATE] = {serve_allocate, NEEDS_WRITING},
    [STORE_UNRESERVE] = {serve_unreserve, NEEDS_NOTHING},
    [STORE_EDIT] = {serve_edit, NEEDS_WRITING},
    [STORE_REPORT_BAD] = {serve_report_bad, NEEDS_OPENING},
    [STORE_OVERVIEW] = {serve_overview, NEEDS_OPENING},
    [STORE_OPEN] = {serve_nothing, NEEDS_WRITING},
    [STORE_SETTLE] = {serve_settle, NEEDS_WRITING},
    [STORE_BALANCE] = {serve_balance, NEEDS_WRITING},
    [STORE_DECOMMISSION] = {serve_decommission, NEEDS_WRITING},
    [STORE_CHECKPOINT] = {serve_checkpoint, NEEDS_WRITING},
    [STORE_RECOVER] = {serve_recover, NEEDS_NOTHING},
    [STORE_CLOSE] = {serve_close, NEEDS_NOTHING},
    [STORE_CLIENT_GONE] = {serve_client_gone, NEEDS_NOTHING},
    [STORE_RANK_LOST] = {serve_rank_lost, NEEDS_NOTHING},
};

void namenode_tell(struct namenode *namenode, enum store_notice kind, const char *text)
{
    struct error ignored;
    struct buffer request = store_request(STORE_NOTICE);
    wire_put(&request, kind);
    wire_put_string(&request, text);
    store_call(&namenode->client, STORE_GATEWAY, &request, NULL, &ignored);
}

static PRINTF_LIKE(3, 0) void tell_once(struct namenode *namenode, enum store_notice kind,
                                        const char *format, va_list arguments)
{
    struct error text;
    error_format(&text, false, format, arguments);
    uint64_t hash = hash_bytes(faro_text(text.message));
    for (size_t i = 0; i < namenode->told.count; i++)
        if (namenode->told.items[i] == hash)
            return;
    if ((namenode->told.count < MAX_NOTICES && ARRAY_PUSH(&namenode->told, hash)) ||
        kind == STORE_TOLD_WARNING)
        namenode_tell(namenode, kind, text.message);
}

void namenode_notice(struct namenode *namenode, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell_once(namenode, STORE_TOLD_OF_EVENT, format, arguments);
    va_end(arguments);
}

void namenode_warn(struct namenode *namenode, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell_once(namenode, STORE_TOLD_WARNING, format, arguments);
    va_end(arguments);
}

int namenode_refuse(int code, struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_format(error, false, format, arguments);
    va_end(arguments);
    errno = code;
    return -1;
}

/* ---- Replies ---- */

static void free_request(struct client_request *request)
{
    store_frame_free(&request->frame);
    buffer_free(&request->reply);
    buffer_free(&request->data);
}

static void turn_into_failure(struct client_request *request, int code, const char *cause)
{
    buffer_free(&request->reply);
    buffer_free(&request->data);
    request->reply = store_failure(code ? code : EIO, cause);
    request->when_settled = NULL;
}

static void answer(struct namenode *namenode, struct client_request *request)
{
    assert(!namenode->journal.batch.size);
    if (request->reply.failed || request->data.failed)
        turn_into_failure(request, ENOMEM, "");
    store_answer(&namenode->client, &request->frame, &request->reply, buffer_bytes(&request->data));
    free_request(request);
}

/* The client asks again, as it does when a namenode is lost. */
static void send_back(struct client_request *request)
{
    turn_into_failure(request, STORE_RANK_IS_LOST, "the store is being opened again");
}

static void commit(struct namenode *namenode)
{
    struct error error;
    bool failed = namenode->journal.batch.size && journal_flush(namenode, &error);
    for (size_t i = 0; i < namenode->unlogged.count; i++) {
        if (failed)
            send_back(&namenode->unlogged.items[i]);
        answer(namenode, &namenode->unlogged.items[i]);
    }
    namenode->unlogged.count = 0;
}

static void pass_on(struct namenode *namenode, struct client_request *request)
{
    if (!request->when_settled && !namenode->journal.batch.size) {
        answer(namenode, request);
    } else if (request->when_settled ? !ARRAY_PUSH(&namenode->waiting, *request)
                                     : !ARRAY_PUSH(&namenode->unlogged, *request)) {
        free_request(request);
        namenode->out_of_memory = true;
    }
}

/* ---- Requests ---- */

static void reopen_if_needed(struct namenode *namenode)
{
    struct error error;
    if (!namenode->must_reopen || namenode->state == NAMENODE_CLOSED)
        return;
    commit(namenode);
    while (namenode->waiting.count) {
        struct client_request *request = &namenode->waiting.items[--namenode->waiting.count];
        send_back(request);
        answer(namenode, request);
    }
    if (namenode->state != NAMENODE_WRITING)
        namenode->state = NAMENODE_UNOPENED;
    else if (namenode_open(namenode, OPEN_TO_WRITE, &error) && namenode->client.channel.fd >= 0)
        namenode_notice(namenode, "%s", error.message);
    namenode->must_reopen = false;
}

/* A block that seems lost or bad may only have been replaced by that writer, so it is cause to look
 * at once, unless the last such alarm was false. */
static bool is_out_of_date(struct namenode *namenode, bool has_cause)
{
    int64_t interval = MAX(SHORTEST_LOOK_INTERVAL, TIME_PER_LOOK * namenode->opening_took);
    int64_t since = has_cause ? namenode->false_alarm_at : namenode->opened_at;
    namenode->has_met_lost_block = false;
    if (namenode->state != NAMENODE_READING || clock_now() - since < interval)
        return false;
    /* The volumes that a stale store lacks may be back. */
    if ((namenode->is_stale && !has_cause) || journal_has_changed(namenode) ||
        namenode->must_reopen)
        return true;
    namenode->opened_at = clock_now();
    if (has_cause)
        namenode->false_alarm_at = clock_now();
    return false;
}

static int serve_when_open(struct namenode *namenode, struct client_request *request,
                           struct error *error)
{
    if (request->operation >= COUNT_OF(requests))
        return namenode_refuse(ENOSYS, error, "the store does not know this request");
    unsigned need = requests[request->operation].need;
    if (namenode->state == NAMENODE_CLOSED)
        return request->operation == STORE_CLOSE
                   ? 0
                   : namenode_refuse(ESHUTDOWN, error, "the store has been closed");
    if (need == NEEDS_WRITING && namenode->state != NAMENODE_WRITING &&
        namenode_open(namenode, OPEN_TO_WRITE, error))
        return -1;
    bool has_cause = request->operation == STORE_REPORT_BAD || namenode->has_met_lost_block;
    if ((need == NEEDS_OPENING || need == NEEDS_READING) &&
        (namenode->state == NAMENODE_UNOPENED || is_out_of_date(namenode, has_cause)) &&
        namenode_open(namenode, OPEN_TO_READ, error))
        return -1;
    if (need == NEEDS_READING && recovery_admit_reader(namenode, request, error))
        return -1;
    assert(need != NEEDS_WRITING || namenode->state == NAMENODE_WRITING);
    return requests[request->operation].serve(namenode, request, error);
}

static void take_request(struct namenode *namenode, struct store_frame frame)
{
    struct client_request request = {.frame = frame};
    struct error error;
    request.operation = (enum store_operation)wire_get(&request.frame.rest);
    /* These may write the journal themselves. */
    if (request.operation >= STORE_SETTLE && request.operation <= STORE_CLOSE)
        commit(namenode);
    reopen_if_needed(namenode);
    wire_put(&request.reply, 0);
    if (serve_when_open(namenode, &request, &error)) {
        if (namenode->must_reopen && namenode->state == NAMENODE_WRITING)
            send_back(&request);
        else
            turn_into_failure(&request, errno, error.message);
    }
    pass_on(namenode, &request);
}

static bool end_a_wait(struct namenode *namenode)
{
    if (!namenode->waiting.count || namenode->must_reopen || !repair_is_settled(namenode))
        return false;
    struct client_request *waiting = namenode->waiting.items, request = *waiting;
    struct error error;
    memmove(waiting, waiting + 1, --namenode->waiting.count * sizeof *waiting);
    request_server *finish = request.when_settled;
    request.when_settled = NULL;
    if (finish(namenode, &request, &error))
        turn_into_failure(&request, errno, error.message);
    pass_on(namenode, &request);
    return true;
}

static void keep_house(struct namenode *namenode)
{
    struct error ignored; /* the store is opened again */
    if (namenode->state != NAMENODE_WRITING || namenode->must_reopen)
        return;
    bool is_review_due = clock_now() - namenode->opened_at > REVIEW_INTERVAL &&
                         repair_is_settled(namenode) && !namenode->waiting.count;
    if (is_review_due || journal_is_long(&namenode->journal))
        journal_checkpoint(namenode, &ignored);
    if (is_review_due) {
        namenode->must_reopen = true;
        namenode->failed.count = 0;
    }
    if (!namenode->must_reopen)
        repair_advance(namenode);
}

static void *run(void *context)
{
    struct namenode *namenode = context;
    while (!namenode->out_of_memory) {
        struct store_frame frame;
        int got = store_receive(&namenode->client, namenode->unlogged.count ? 0 : TURN, &frame);
        if (got < 0)
            break;
        if (got && frame.header.is_reply)
            repair_take_reply(namenode, &frame);
        else if (got)
            take_request(namenode, frame);
        if (got && namenode->unlogged.count && namenode->unlogged.count < LARGEST_BATCH)
            continue;
        commit(namenode);
        do {
            reopen_if_needed(namenode);
            keep_house(namenode);
        } while (end_a_wait(namenode));
    }
    store_client_close(&namenode->client);
    return NULL;
}

struct namenode *namenode_start(const struct store_setup *setup, int fd, struct error *error)
{
    struct namenode *namenode = calloc(1, sizeof *namenode);
    if (namenode) {
        namenode->setup = setup;
        namenode->client.channel.fd = fd;
        if (!(errno = start_quiet_thread(&namenode->thread, run, namenode)))
            return namenode;
    }
    error_system(error, "cannot start the store's namenode");
    free(namenode);
    close(fd);
    return NULL;
}

void namenode_stop(struct namenode *namenode)
{
    if (!namenode)
        return;
    pthread_join(namenode->thread, NULL);
    for (size_t i = 0; i < namenode->unlogged.count; i++)
        free_request(&namenode->unlogged.items[i]);
    for (size_t i = 0; i < namenode->waiting.count; i++)
        free_request(&namenode->waiting.items[i]);
    ARRAY_FREE(&namenode->unlogged);
    ARRAY_FREE(&namenode->waiting);
    reservations_free(namenode);
    repair_forget(namenode);
    mounts_free(namenode);
    namespace_free(&namenode->tree);
    buffer_free(&namenode->journal.batch);
    buffer_free(&namenode->journal.inherited);
    buffer_free(&namenode->read_only);
    ARRAY_FREE(&namenode->failed);
    ARRAY_FREE(&namenode->told);
    free(namenode);
}
