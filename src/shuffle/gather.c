#include "shuffle/gather.h"

#include "shuffle/pull.h"

#include <assert.h>

/* A larger batch comes in larger pieces, and a smaller one touches fewer pages. */
#define MAX_BATCH_BYTES (32 * MIB)
#define MIN_BATCH_BYTES (256 * KIB)
/* One that is ending, one that has begun, the next, and room for their sizes to differ. */
#define BATCHES_IN_ROOM 4

/* The input of one attempt of a reducer, or one partition of a dataset. */
struct gathering {
    struct work_item lookup;
    const struct run_store *store;
    struct attempt_id attempt; /* a partition has only a `task` */
    enum { AWAITING_INBOX, LOOKING_UP, LOOKED_UP } state;
    bool is_dropped; /* while the helper thread had it */

    index_list indexes;
    segment_list segments;
    int status;
    uint32_t damaged_map;
    struct error error;
};

/* ---- Inboxes ---- */

static struct inbox *add_inbox(struct exchange *exchange, enum inbox_kind kind,
                               struct reducer_range reducers, const struct inbox *base)
{
    struct inbox *inbox = inbox_create(kind, reducers, exchange->maps, exchange->world->size, base);
    if (!inbox || ARRAY_PUSH(&exchange->inboxes, inbox)) /* NOLINT(bugprone-sizeof-expression) */
        return inbox;
    inbox_destroy(inbox, exchange->space);
    return NULL;
}

static void drop_inbox(struct exchange *exchange, struct inbox *inbox)
{
    size_t kept = 0;
    for (size_t i = 0; i < exchange->inboxes.count; i++) {
        struct inbox *other = exchange->inboxes.items[i];
        other->cramped &= other->kind == INBOX_HOME;
        if (other != inbox)
            exchange->inboxes.items[kept++] = other;
    }
    exchange->inboxes.count = kept;
    pull_client_cancel(exchange->client, inbox);
    inbox_destroy(inbox, exchange->space);
}

/* Any but the home inbox, which is the only one to overlap with others. */
static struct inbox *find_inbox(const struct exchange *exchange, uint32_t reducer)
{
    for (size_t i = 0; i < exchange->inboxes.count; i++) {
        struct inbox *inbox = exchange->inboxes.items[i];
        if (inbox != exchange->home && range_contains(inbox->reducers, reducer))
            return inbox;
    }
    return NULL;
}

static bool is_at_home(const struct exchange *exchange, uint32_t reducer)
{
    return exchange->home && range_contains(exchange->home->reducers, reducer);
}

static bool is_on_one_node(const struct exchange *exchange)
{
    for (int rank = 0; exchange->sites && rank < exchange->world->size; rank++)
        if (exchange->sites[rank].node)
            return false;
    return exchange->sites != NULL;
}

static void update_home(struct exchange *exchange)
{
    struct inbox *home = exchange->home;
    inbox_take_own(home, &exchange->outputs, exchange->world->rank);
    home->cramped |= exchange->on_one_node && !exchange->strategy->is_in_charge(exchange);
}

bool gather_grant_landing(struct exchange *exchange, struct inbox *inbox, uint64_t size,
                          struct extent *landing)
{
    uint64_t left_free = inbox->kind == INBOX_HOME ? exchange->store->arena_size / 2 : 0;
    if (inbox->kind != INBOX_PARTITION &&
        run_space_grant_memory(exchange->space, size, left_free, landing))
        return true;
    struct error error;
    if (inbox->kind != INBOX_PARTITION && !inbox->may_spill)
        inbox->cramped = true;
    else if (run_space_grant(exchange->space, size, landing, &error))
        inbox_fail(inbox, &error, NO_MAP);
    else
        return true;
    return false;
}

/* ---- Batches ---- */

static uint64_t batch_bytes(const struct exchange *exchange)
{
    return MIN(MAX(exchange->space->reserved / BATCHES_IN_ROOM, MIN_BATCH_BYTES), MAX_BATCH_BYTES);
}

/* A batch that is a little larger than was guessed still comes in one. */
uint64_t gather_listing_bytes(const struct exchange *exchange)
{
    return batch_bytes(exchange) * 3 / 2;
}

static uint32_t count_reducers(const struct inbox *inbox)
{
    return inbox->reducers.past - inbox->reducers.first;
}

/* It takes the splits that are yet to be fetched to be like this rank's own. */
static uint32_t guess_batch_size(const struct exchange *exchange)
{
    const struct inbox *home = exchange->home;
    double bytes = 0, splits = 0;
    for (size_t i = 0; i < exchange->outputs.catalogue.count; i++) {
        const struct served_index *served = &exchange->outputs.catalogue.items[i];
        bytes += (double)(served->index.bytes + served->index.entries.size);
        splits += served->is_last ? served->span.splits : 0;
    }
    double each = bytes / MAX(splits, 1) * (home->splits - home->splits_held) / exchange->reducers;
    double size = (double)batch_bytes(exchange) / MAX(each, 1);
    return (uint32_t)MAX(MIN(size, count_reducers(home)), 1);
}

/* A home's reducers are launched in order, so only the latest has others following it. */
static struct inbox *add_batch(struct exchange *exchange, uint32_t first)
{
    struct reducer_range reducers = {first, first + 1};
    struct inbox *home = exchange->home;
    if (!is_at_home(exchange, first))
        return add_inbox(exchange, INBOX_BATCH, reducers, NULL);
    if (!home->frozen) {
        home->frozen = true;
        pull_client_cancel(exchange->client, home);
        exchange->batch_size = guess_batch_size(exchange);
    }
    while (first + 1 >= exchange->launched_past && reducers.past - first < exchange->batch_size &&
           reducers.past < home->reducers.past && !find_inbox(exchange, reducers.past))
        reducers.past++;
    return add_inbox(exchange, INBOX_BATCH, reducers, home);
}

/* As many reducers as are running, and at least a batch, should be ready to follow them. */
static void look_ahead(struct exchange *exchange)
{
    const struct inbox *latest = find_inbox(exchange, exchange->launched_past - 1);
    uint32_t next = latest ? latest->reducers.past : exchange->launched_past;
    uint64_t past = MAX(exchange->launched_past + exchange->gatherings.count, next + 1);
    while (next < MIN(past, exchange->home->reducers.past)) {
        const struct inbox *batch = find_inbox(exchange, next);
        if (!batch && !(batch = add_batch(exchange, next)))
            return;
        next = batch->reducers.past;
    }
}

static struct inbox *find_unused_batch(const struct exchange *exchange)
{
    for (size_t i = exchange->inboxes.count; i-- > 0;) {
        struct inbox *inbox = exchange->inboxes.items[i];
        if (inbox->kind == INBOX_BATCH && !inbox->awaited && inbox->contents.extents.count)
            return inbox;
    }
    return NULL;
}

/* For a batch that is cramped, with a reducer waiting. The batch may be gone afterwards. */
static void make_room(struct exchange *exchange, struct inbox *batch)
{
    struct inbox *unused = find_unused_batch(exchange);
    if (unused) {
        drop_inbox(exchange, unused);
    } else if (count_reducers(batch) > 1) {
        exchange->batch_size = count_reducers(batch) / 2;
        drop_inbox(exchange, batch);
    } else {
        batch->may_spill = true;
        batch->cramped = false;
    }
}

static void finish_batch(struct exchange *exchange, struct inbox *batch)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < batch->contents.extents.count; i++)
        bytes += batch->contents.extents.items[i].size;
    if (bytes < batch_bytes(exchange) / 2 && count_reducers(batch) == exchange->batch_size)
        exchange->batch_size = MIN(2 * exchange->batch_size, count_reducers(exchange->home));
    drop_inbox(exchange, batch);
}

/* A reducer that runs again, or out of its turn, fetches anew. */
static void finish_passed_batches(struct exchange *exchange)
{
    for (size_t i = exchange->inboxes.count; i-- > 0;) {
        struct inbox *inbox = exchange->inboxes.items[i];
        if (inbox->kind == INBOX_BATCH && !inbox->awaited &&
            (!is_at_home(exchange, inbox->reducers.first) ||
             inbox->reducers.past <= exchange->launched_past))
            finish_batch(exchange, inbox);
    }
}

/* NULL if memory ran out. */
static struct inbox *inbox_of_reducer(struct exchange *exchange, uint32_t reducer, uint32_t inputs)
{
    struct inbox *home = exchange->home, *inbox = find_inbox(exchange, reducer);
    if (is_at_home(exchange, reducer)) {
        exchange->launched_past = MAX(exchange->launched_past, reducer + 1);
        home->inputs = inputs;
        update_home(exchange);
        if (!home->frozen && (home->failed || !home->cramped || inbox_is_complete(home)))
            return home;
    }
    if (inbox && inbox->cramped && !inbox_is_complete(inbox)) {
        inbox->awaited = true;
        make_room(exchange, inbox);
        inbox = find_inbox(exchange, reducer);
    }
    return inbox ? inbox : add_batch(exchange, reducer);
}

/* ---- Gatherings ---- */

static void look_up(struct work_item *item)
{
    struct gathering *gathering = (struct gathering *)item;
    struct reducer_range reducer = {gathering->attempt.task, gathering->attempt.task + 1};
    for (size_t i = 0; !gathering->status && i < gathering->indexes.count; i++)
        gathering->status =
            index_find(gathering->store, &gathering->indexes.items[i], reducer,
                       &gathering->segments, &gathering->damaged_map, &gathering->error);
    segments_sort(&gathering->segments);
}

static void on_looked_up(struct work_item *item)
{
    struct gathering *gathering = (struct gathering *)item;
    ARRAY_FREE(&gathering->indexes);
    gathering->state = LOOKED_UP;
}

/* Returns whether any of them is in scratch. */
static bool copy_indexes(struct gathering *gathering, const struct inbox *inbox)
{
    bool in_scratch = false;
    for (size_t i = 0; i < inbox->contents.indexes.count; i++) {
        const struct segment_index *index = &inbox->contents.indexes.items[i];
        if (!range_contains(index->reducers, gathering->attempt.task))
            continue;
        in_scratch |= index->entries.medium != MEDIUM_ARENA;
        if (!ARRAY_PUSH(&gathering->indexes, *index))
            gathering->status = error_no_memory(&gathering->error);
    }
    return in_scratch;
}

static void start_lookup(struct exchange *exchange, struct gathering *gathering,
                         const struct inbox *inbox)
{
    bool in_scratch = copy_indexes(gathering, inbox);
    if (inbox->kind == INBOX_BATCH && is_at_home(exchange, gathering->attempt.task))
        in_scratch |= copy_indexes(gathering, exchange->home);
    gathering->state = LOOKING_UP;
    if (in_scratch) {
        helper_thread_send(exchange->helper, &gathering->lookup);
    } else {
        look_up(&gathering->lookup);
        on_looked_up(&gathering->lookup);
    }
}

static void await_inbox(struct exchange *exchange, struct gathering *gathering, struct inbox *inbox)
{
    if (!inbox->awaited)
        inbox->resume_at = inbox->pause = 0;
    inbox->awaited = true;
    inbox_take_own(inbox, &exchange->outputs, exchange->world->rank);
    if (inbox->failed) {
        inbox->failed = false;
        gathering->error = inbox->error;
        gathering->damaged_map = inbox->damaged_map;
        gathering->status = error_prefix(&gathering->error, "while fetching its input");
        gathering->state = LOOKED_UP;
    } else if (inbox_is_complete(inbox)) {
        start_lookup(exchange, gathering, inbox);
    }
}

static struct gathering *find_gathering(const struct exchange *exchange, struct attempt_id attempt)
{
    for (size_t i = 0; i < exchange->gatherings.count; i++) {
        struct gathering *gathering = exchange->gatherings.items[i];
        if (!gathering->is_dropped && attempt_equal(gathering->attempt, attempt))
            return gathering;
    }
    return NULL;
}

/* NULL if memory ran out. */
static struct gathering *open_gathering(struct exchange *exchange, struct attempt_id attempt)
{
    struct gathering *gathering = find_gathering(exchange, attempt);
    if (gathering || !(gathering = malloc(sizeof *gathering)))
        return gathering;
    *gathering = (struct gathering){
        {.work = look_up, .finish = on_looked_up}, exchange->store, attempt, .damaged_map = NO_MAP};
    if (ARRAY_PUSH(&exchange->gatherings, gathering)) /* NOLINT(bugprone-sizeof-expression) */
        return gathering;
    free(gathering);
    return NULL;
}

static void free_gathering(struct gathering *gathering)
{
    ARRAY_FREE(&gathering->indexes);
    ARRAY_FREE(&gathering->segments);
    free(gathering);
}

static void free_dropped_gatherings(struct exchange *exchange)
{
    size_t kept = 0;
    for (size_t i = 0; i < exchange->gatherings.count; i++) {
        struct gathering *gathering = exchange->gatherings.items[i];
        if (gathering->is_dropped && gathering->state != LOOKING_UP)
            free_gathering(gathering);
        else
            exchange->gatherings.items[kept++] = gathering;
    }
    exchange->gatherings.count = kept;
}

/* Returns as exchange_gather. */
static int outcome_of(const struct gathering *gathering, struct error *error)
{
    if (gathering->state != LOOKED_UP)
        return 0;
    if (!gathering->status)
        return 1;
    *error = gathering->error;
    return -1;
}

int exchange_gather(struct exchange *exchange, struct attempt_id reducer, uint32_t inputs,
                    segment_list *segments, uint32_t *damaged_map, struct error *error)
{
    assert(!segments->items);
    struct gathering *gathering = open_gathering(exchange, reducer);
    if (!gathering)
        return error_no_memory(error);
    if (gathering->state == AWAITING_INBOX) {
        struct inbox *inbox = inbox_of_reducer(exchange, reducer.task, inputs);
        if (!inbox)
            return error_no_memory(error);
        inbox->inputs = inputs;
        await_inbox(exchange, gathering, inbox);
    }
    int status = outcome_of(gathering, error);
    if (status < 0)
        *damaged_map = gathering->damaged_map;
    if (status > 0) {
        *segments = gathering->segments;
        gathering->segments = (segment_list){0};
    }
    return status;
}

void exchange_release(struct exchange *exchange, struct attempt_id reducer)
{
    struct gathering *gathering = find_gathering(exchange, reducer);
    if (!gathering)
        return;
    gathering->is_dropped = true;
    free_dropped_gatherings(exchange);
    struct inbox *batch = find_inbox(exchange, reducer.task);
    if (!batch)
        return;
    batch->awaited = false;
    for (size_t i = 0; i < exchange->gatherings.count; i++) {
        const struct gathering *other = exchange->gatherings.items[i];
        batch->awaited |=
            !other->is_dropped && range_contains(batch->reducers, other->attempt.task);
    }
    finish_passed_batches(exchange);
}

int exchange_fetch(struct exchange *exchange, uint32_t part, int holder, segment_list *segments,
                   struct error *error)
{
    struct gathering *gathering = open_gathering(exchange, (struct attempt_id){.task = part});
    if (!gathering)
        return error_no_memory(error);
    if (gathering->state == AWAITING_INBOX) {
        struct inbox *inbox = find_inbox(exchange, part);
        struct reducer_range only = {part, part + 1};
        if (!inbox && !(inbox = add_inbox(exchange, INBOX_PARTITION, only, NULL)))
            return error_no_memory(error);
        inbox->only_peer = holder;
        await_inbox(exchange, gathering, inbox);
    }
    int status = outcome_of(gathering, error);
    for (size_t i = 0; status > 0 && i < gathering->segments.count; i++)
        if (!ARRAY_PUSH(segments, gathering->segments.items[i]))
            status = error_no_memory(error);
    /* The next attempt tries anew. */
    gathering->is_dropped = status < 0;
    return status;
}

/* ---- For the exchange ---- */

static void drop_inboxes(struct exchange *exchange)
{
    for (size_t i = 0; i < exchange->inboxes.count; i++)
        inbox_destroy(exchange->inboxes.items[i], exchange->space);
    ARRAY_FREE(&exchange->inboxes);
    exchange->home = NULL;
}

bool gather_begin(struct exchange *exchange)
{
    pull_client_cancel(exchange->client, NULL);
    drop_inboxes(exchange);
    for (size_t i = 0; i < exchange->gatherings.count; i++)
        exchange->gatherings.items[i]->is_dropped = true;
    exchange->launched_past = exchange->batch_size = 0;
    if (!exchange->reducers)
        return true;
    exchange->on_one_node = is_on_one_node(exchange);
    exchange->home =
        add_inbox(exchange, INBOX_HOME, home_reducers(exchange, exchange->world->rank), NULL);
    return exchange->home != NULL;
}

void gather_advance(struct exchange *exchange)
{
    free_dropped_gatherings(exchange);
    finish_passed_batches(exchange);
    if (!exchange->home)
        return;
    update_home(exchange);
    if (exchange->home->frozen && !exchange->closed)
        look_ahead(exchange);
    for (size_t i = 0; i < exchange->inboxes.count; i++)
        inbox_take_own(exchange->inboxes.items[i], &exchange->outputs, exchange->world->rank);
}

bool gather_is_idle(const struct exchange *exchange)
{
    for (size_t i = 0; i < exchange->gatherings.count; i++)
        if (exchange->gatherings.items[i]->state == LOOKING_UP)
            return false;
    return true;
}

void gather_free(struct exchange *exchange)
{
    drop_inboxes(exchange);
    for (size_t i = 0; i < exchange->gatherings.count; i++)
        free_gathering(exchange->gatherings.items[i]);
    ARRAY_FREE(&exchange->gatherings);
}
