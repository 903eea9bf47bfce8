#include "cluster/cluster.h"

#include <assert.h>

#define TIMEOUTS_TO_JOIN 3

bool cluster_init(struct cluster *cluster)
{
    cluster->awaited = cluster->world->size;
    cluster->members = calloc((size_t)cluster->world->size, sizeof *cluster->members);
    return cluster->members;
}

void cluster_free(struct cluster *cluster)
{
    free(cluster->members);
    buffer_free(&cluster->mail);
}

static void emit(struct cluster *cluster, struct cluster_action action)
{
    cluster->act(cluster->context, &action);
}

/* Frees the message. */
static void broadcast(struct cluster *cluster, struct buffer *message)
{
    for (int peer = 0; peer < cluster->world->size; peer++)
        emit(cluster, (struct cluster_action){CLUSTER_SEND, peer, .message = message});
    buffer_free(message);
}

PRINTF_LIKE(2, 3) static void notice(struct cluster *cluster, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    emit(cluster, (struct cluster_action){CLUSTER_NOTICE, .text = buffer_text(&text)});
    buffer_free(&text);
}

static int read_rank(const struct cluster *cluster, struct wire *from)
{
    return (int)(wire_get(from) % (uint64_t)cluster->world->size);
}

/* ---- Membership ---- */

/* Why a peer is to be given up, or NULL. Its silence counts only from `since`. */
static const char *suspect(const struct cluster *cluster, int peer, int64_t since)
{
    struct peer_status status = cluster->probe(cluster->context, peer);
    if (status.has_exited)
        return "its process is gone";
    if (status.is_unreachable)
        return "MPI cannot reach it";
    return cluster->now - MAX(status.heard_at, since) > cluster->timeout
               ? "it has been silent for --rank-timeout"
               : NULL;
}

/* It has missed a beat, which is not yet a reason to give it up. */
static bool is_overdue(const struct cluster *cluster, int peer)
{
    return peer != cluster->world->rank &&
           cluster->now - cluster->probe(cluster->context, peer).heard_at >
               2 * idle_beat(cluster->timeout);
}

bool cluster_misses_ranks(const struct cluster *cluster)
{
    for (int peer = 0; !cluster->lost && peer < cluster->world->size; peer++)
        if (is_overdue(cluster, peer))
            return true;
    return cluster->lost;
}

static void give_up(struct cluster *cluster, int peer, const char *cause)
{
    struct member *member = &cluster->members[peer];
    if (peer == cluster->world->rank || member->state == MEMBER_LOST)
        return;
    cluster->awaited -= member->state == MEMBER_AWAITED;
    member->lost_after = cluster->lost++;
    member->state = MEMBER_LOST;
    member->lost_because = cause ? cause : "it was lost with the master";
    if (cluster->role == ROLE_LEADER) {
        notice(cluster, "rank %d on %s is lost: %s", peer, cluster->world->peers[peer].host, cause);
        struct buffer order = message_begin(cluster->term, ORDER_RANK_LOST);
        wire_put(&order, (uint64_t)peer);
        broadcast(cluster, &order);
    }
    emit(cluster, (struct cluster_action){CLUSTER_LOST, .peer = peer});
}

static void admit(struct cluster *cluster, int peer, struct wire report)
{
    struct member *member = &cluster->members[peer];
    if (member->state != MEMBER_AWAITED)
        return;
    assert(cluster->awaited > 0);
    cluster->awaited--;
    member->state = MEMBER_JOINED;
    member->slots = (uint32_t)wire_get(&report);
    member->memory = wire_get(&report);
    const char *unready = wire_get_string(&report);
    emit(cluster, (struct cluster_action){CLUSTER_JOINED, peer, .fields = report, .text = unready});
}

static void watch_members(struct cluster *cluster)
{
    for (int peer = 0; peer < cluster->world->size; peer++) {
        if (peer == cluster->world->rank || cluster_has_lost(cluster, peer))
            continue;
        bool is_awaited = cluster->members[peer].state == MEMBER_AWAITED;
        const char *cause = suspect(cluster, peer, is_awaited ? cluster->since : 0);
        /* It may be in a term that this leader never heard of, and would wait for ever. */
        if (!cause && is_awaited &&
            cluster->now - cluster->since > TIMEOUTS_TO_JOIN * cluster->timeout)
            cause = "it answers, but does not join";
        if (cause)
            give_up(cluster, peer, cause);
        /* Ranks that follow a new leader say so only when spoken to. */
        else if (is_overdue(cluster, peer))
            emit(cluster, (struct cluster_action){CLUSTER_PING, .peer = peer});
    }
}

/* ---- Election ---- */

static void give_up_predecessors(struct cluster *cluster)
{
    give_up(cluster, cluster->leader, NULL);
    for (int peer = 0; peer < cluster->world->rank; peer++)
        give_up(cluster, peer, NULL);
}

/* No leader is there to say which of the store's ranks have gone. */
static void watch_store_as_candidate(struct cluster *cluster)
{
    give_up_predecessors(cluster);
    for (int peer = cluster->world->rank + 1; peer < cluster->world->size; peer++)
        if (suspect(cluster, peer,
                    cluster->now - cluster->probe(cluster->context, peer).unanswered_for))
            give_up(cluster, peer, NULL);
}

static void stand(struct cluster *cluster)
{
    cluster->role = ROLE_CANDIDATE;
    if (cluster->elects_in_store)
        give_up_predecessors(cluster);
    emit(cluster, (struct cluster_action){.type = CLUSTER_STAND});
}

static void look_to_next_successor(struct cluster *cluster)
{
    do
        cluster->successor++;
    while (cluster->successor == cluster->leader || cluster_has_lost(cluster, cluster->successor));
    assert(cluster->successor <= cluster->world->rank);
    cluster->since = cluster->now;
}

static void watch_leader(struct cluster *cluster)
{
    if (!cluster_has_lost(cluster, cluster->leader) && !suspect(cluster, cluster->leader, 0)) {
        cluster->role = ROLE_FOLLOWER;
        return;
    }
    if (cluster->role == ROLE_FOLLOWER) {
        cluster->role = ROLE_SUSPICIOUS;
        cluster->successor = -1;
        look_to_next_successor(cluster);
    }
    while (cluster->successor < cluster->world->rank &&
           suspect(cluster, cluster->successor, cluster->since))
        look_to_next_successor(cluster);
    if (cluster->successor != cluster->world->rank)
        emit(cluster, (struct cluster_action){CLUSTER_PING, .peer = cluster->successor});
    else if (cluster->now >= cluster->since)
        stand(cluster);
}

static void lead(struct cluster *cluster, uint32_t term)
{
    int self = cluster->world->rank;
    if (cluster->leader != self)
        notice(cluster, "rank %d, the master, is lost; rank %d takes over", cluster->leader, self);
    /* Of two ranks that take over at once, the higher has given the lower up, and must prevail. */
    cluster->term = term ? MAX(term, cluster->term + 1) : cluster->term + 1 + (uint32_t)self;
    /* In the new term, since the old leader may be in one that this rank never heard of. */
    give_up_predecessors(cluster);
    cluster->role = ROLE_LEADER;
    cluster->leader = self;
    cluster->since = cluster->now;
    struct buffer order = message_begin(cluster->term, ORDER_LEAD);
    for (int peer = 0; peer < cluster->world->size; peer++)
        if (cluster_has_lost(cluster, peer))
            wire_put(&order, (uint64_t)peer);
    broadcast(cluster, &order);
}

static void follow(struct cluster *cluster, int leader, uint32_t term, struct wire lost)
{
    cluster->role = ROLE_FOLLOWER;
    cluster->leader = leader;
    cluster->term = term;
    /* The new leader may have missed a loss, and this rank will never trade data with that one. */
    for (int peer = 0; peer < cluster->world->size; peer++) {
        if (!cluster_has_lost(cluster, peer))
            continue;
        struct buffer report = message_begin(term, REPORT_UNREACHABLE);
        wire_put(&report, (uint64_t)peer);
        emit(cluster, (struct cluster_action){CLUSTER_SEND, leader, .message = &report});
        buffer_free(&report);
    }
    while (lost.rest.size && !lost.failed)
        give_up(cluster, read_rank(cluster, &lost), NULL);
}

/* ---- Messages ---- */

static void take_order(struct cluster *cluster, enum message_type type, struct wire order)
{
    emit(cluster, (struct cluster_action){CLUSTER_DELIVER, cluster->leader, .message_type = type,
                                          .fields = order});
    if (type == ORDER_RANK_LOST) {
        give_up(cluster, read_rank(cluster, &order), NULL);
    } else if (type == ORDER_SHUTDOWN) {
        cluster->role = ROLE_LEAVING;
        cluster->departure.is_ordered = true;
        cluster->departure.status = (enum exit_status)wire_get(&order);
        cluster->departure.is_together = wire_get(&order);
    }
}

static void take_report(struct cluster *cluster, int peer, enum message_type type,
                        struct wire report)
{
    if (type == REPORT_JOIN)
        admit(cluster, peer, report);
    else if (type == REPORT_UNREACHABLE)
        give_up(cluster, read_rank(cluster, &report), "another rank cannot reach it");
    else
        emit(cluster, (struct cluster_action){CLUSTER_DELIVER, peer, .message_type = type,
                                              .fields = report});
}

static void take_message(struct cluster *cluster, int peer, faro_bytes bytes)
{
    struct wire message = {bytes, false};
    enum message_type type = (enum message_type)wire_get(&message);
    uint32_t term = (uint32_t)wire_get(&message);
    if (cluster->role == ROLE_LEAVING || type == MESSAGE_PING || cluster_has_lost(cluster, peer))
        return;
    if (cluster->role == ROLE_CANDIDATE) {
        wire_put(&cluster->mail, (uint64_t)peer);
        wire_put_bytes(&cluster->mail, bytes);
        return;
    }
    if (type == ORDER_LEAD && term > cluster->term) {
        if (cluster->role >= ROLE_LEADER) {
            cluster->role = ROLE_LEAVING;
            return;
        }
        follow(cluster, peer, term, message);
    }
    if (term != cluster->term)
        return;
    if (type < REPORT_JOIN && peer == cluster->leader)
        take_order(cluster, type, message);
    else if (type >= REPORT_JOIN && cluster->role == ROLE_LEADER)
        take_report(cluster, peer, type, message);
}

static void take_mail(struct cluster *cluster)
{
    for (struct wire mail = {buffer_bytes(&cluster->mail), false};
         mail.rest.size && !cluster->mail.failed;) {
        int peer = (int)wire_get(&mail);
        take_message(cluster, peer, wire_get_bytes(&mail));
    }
    buffer_truncate(&cluster->mail, 0);
}

static void shut_down(struct cluster *cluster, enum exit_status status)
{
    struct buffer order = message_begin(cluster->term, ORDER_SHUTDOWN);
    cluster->role = ROLE_SHUTTING_DOWN;
    wire_put(&order, status);
    wire_put(&order, !cluster->lost);
    broadcast(cluster, &order);
}

/* A leader that is lost takes the request with it, so each is asked. */
static void pass_on_signal(struct cluster *cluster)
{
    if (!cluster->is_signalled || cluster->stop_sent_in == cluster->term + 1)
        return;
    cluster->stop_sent_in = cluster->term + 1;
    struct buffer report = message_begin(cluster->term, REPORT_STOP);
    emit(cluster, (struct cluster_action){CLUSTER_SEND, cluster->leader, .message = &report});
    buffer_free(&report);
}

int cluster_step(struct cluster *cluster, const struct cluster_event *event)
{
    cluster->now = event->now;
    if (cluster->role == ROLE_LEAVING)
        return 0;
    switch (event->type) {
    case CLUSTER_START:
        if (cluster->world->rank == 0)
            stand(cluster);
        break;
    case CLUSTER_TICK:
        if (cluster->role <= ROLE_SUSPICIOUS)
            watch_leader(cluster);
        else if (cluster->role == ROLE_CANDIDATE && cluster->elects_in_store)
            watch_store_as_candidate(cluster);
        else if (cluster->role == ROLE_LEADER)
            watch_members(cluster);
        break;
    case CLUSTER_MESSAGE:
        take_message(cluster, event->peer, event->message);
        break;
    case CLUSTER_SHUNNED:
        /* A rank that is itself behind the times, or given up, has no say. */
        if (event->term > cluster->term ||
            (event->term == cluster->term && !cluster_has_lost(cluster, event->peer)))
            cluster->role = ROLE_LEAVING;
        break;
    case CLUSTER_SIGNAL:
        cluster->is_signalled = true;
        break;
    case CLUSTER_ELECTED:
        assert(cluster->role == ROLE_CANDIDATE);
        lead(cluster, event->term);
        take_mail(cluster);
        break;
    case CLUSTER_DEFEATED:
        assert(cluster->role == ROLE_CANDIDATE && cluster->world->rank != 0);
        cluster->role = ROLE_SUSPICIOUS;
        cluster->since = cluster->now + cluster->timeout;
        take_mail(cluster);
        break;
    case CLUSTER_STEP_ASIDE:
        cluster->role = ROLE_LEAVING;
        break;
    case CLUSTER_SHUT_DOWN:
        assert(cluster->role == ROLE_LEADER);
        shut_down(cluster, event->status);
        break;
    }
    pass_on_signal(cluster);
    return cluster->mail.failed ? -1 : 0;
}
