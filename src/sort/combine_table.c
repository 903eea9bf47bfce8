#include "sort/combine_table.h"

#include "base/number.h"
#include "base/pages.h"

#define LONG_KEY_TAG ((uint64_t)0xff << 56)
#define FIRST_CAPACITY 1024
/* A bucket stops growing here, unless the combiner cannot shrink what it holds. */
#define USUAL_BUCKET_MAX 256

/* Values not yet combined, each a varint size and its bytes. */
struct bucket {
    uint32_t used, capacity;
    char values[];
};

static size_t slots_size(size_t capacity)
{
    /* One more, so that the address after the last slot's neighbour can be prefetched. */
    return (capacity + 1) * sizeof(struct table_slot);
}

static inline bool is_empty(const struct table_slot *slot)
{
    return !slot->key.high;
}

static bool has_long_key(const struct table_slot *slot)
{
    return slot->key.high >= LONG_KEY_TAG;
}

static faro_bytes long_key_of(const struct combine_table *table, const struct table_slot *slot)
{
    return record_at(table->heap + (slot->key.high - LONG_KEY_TAG)).key;
}

static int resize(struct combine_table *table, size_t capacity)
{
    struct table_slot *slots = pages_allocate(slots_size(capacity));
    if (!slots)
        return error_no_memory(table->error);
    int shift = 64 - __builtin_ctzll(capacity);
    for (size_t i = 0; table->count && i < table->capacity; i++) {
        const struct table_slot *slot = &table->slots[i];
        if (is_empty(slot))
            continue;
        uint64_t hash =
            has_long_key(slot) ? slot->key.low : hash_words(slot->key.low, slot->key.high);
        size_t at = hash >> shift;
        while (!is_empty(&slots[at]))
            at = (at + 1) & (capacity - 1);
        slots[at] = *slot;
    }
    pages_free(table->slots, slots_size(table->capacity));
    table->slots = slots;
    table->capacity = capacity;
    table->shift = shift;
    return 0;
}

int combine_table_init(struct combine_table *table, size_t memory)
{
    /* While the table doubles, the old slots are there too. */
    table->max_capacity = FIRST_CAPACITY;
    while (3 * slots_size(table->max_capacity) <= memory * 2 / 3)
        table->max_capacity *= 2;
    table->heap_size = MAX(memory - MIN(memory, slots_size(table->max_capacity) * 3 / 2), 4 * KIB);
    table->heap = pages_allocate(table->heap_size + COPY_SLACK);
    table->on = true;
    return table->heap ? resize(table, FIRST_CAPACITY) : error_no_memory(table->error);
}

void combine_table_free(struct combine_table *table)
{
    pages_free(table->slots, slots_size(table->capacity));
    pages_free(table->heap, table->heap_size + COPY_SLACK);
    buffer_free(&table->results);
    *table = (struct combine_table){0};
}

/* ---- Draining ---- */

static faro_bytes unpack_short_key(char room[16], struct padded16 key)
{
    store64(room, key.low);
    store64(room + 8, key.high);
    return bytes_of(room, (key.high >> 56) - 1);
}

static int put_long(struct combine_table *table, faro_bytes key, int64_t value)
{
    char room[COPY_SLACK];
    return table->sink->put(table->sink, key, long_encode(room, value));
}

static struct bucket *bucket_of(const struct combine_table *table, const struct table_slot *slot)
{
    return (struct bucket *)(table->heap + slot->payload);
}

struct bucket_values {
    faro_values values;
    struct wire rest;
};

static bool next_bucket_value(faro_values *values)
{
    struct wire *rest = &((struct bucket_values *)values)->rest;
    if (!rest->rest.size)
        return false;
    values->current.value = wire_get_bytes(rest);
    return true;
}

static int put_values(struct combine_table *table, faro_bytes key, faro_bytes values)
{
    for (struct wire rest = {values, false}; rest.rest.size;)
        if (table->sink->put(table->sink, key, wire_get_bytes(&rest)))
            return -1;
    return 0;
}

static int drain_slot(struct combine_table *table, const struct table_slot *slot)
{
    char room[16];
    faro_bytes key =
        has_long_key(slot) ? long_key_of(table, slot) : unpack_short_key(room, slot->key);
    if (table->combiner->fold != FOLD_NONE)
        return put_long(table, key, slot->payload);
    const struct bucket *bucket = bucket_of(table, slot);
    return put_values(table, key, bytes_of(bucket->values, bucket->used));
}

static int drain(struct combine_table *table)
{
    enum { STRIDE = 256 };
    for (size_t start = 0; table->count && start < table->capacity; start += STRIDE) {
        /* Whether a slot is in use is a coin toss, so the used ones are listed without a branch. */
        struct table_slot *used[STRIDE];
        size_t count = 0;
        for (struct table_slot *slot = table->slots + start; slot < table->slots + start + STRIDE;
             slot++) {
            used[count] = slot;
            count += !is_empty(slot);
        }
        for (size_t i = 0; i < count; i++) {
            if (drain_slot(table, used[i]))
                return -1;
            *used[i] = (struct table_slot){0};
        }
    }
    /* What leaves the table is counted again when the sort buffer combines it. */
    if (table->combiner->fold != FOLD_NONE)
        table->combiner->input_records += table->added - table->count;
    table->count = table->heap_used = table->added = 0;
    return 0;
}

static int drain_full_table(struct combine_table *table)
{
    table->on = table->added >= 2 * table->count;
    return drain(table);
}

/* Makes room for more keys. Afterwards the table may be off. */
static int reserve_slots(struct combine_table *table, size_t count)
{
    /* Probes past the first are mispredicted, so a table is kept sparse while it can grow. */
    if (table->capacity < table->max_capacity)
        return table->count + count > table->capacity / 4 ? resize(table, 2 * table->capacity) : 0;
    return table->count + count > table->capacity / 2 ? drain_full_table(table) : 0;
}

static bool heap_has_room(const struct combine_table *table, size_t size)
{
    return size + sizeof(uint32_t) <= table->heap_size - table->heap_used;
}

/* ---- Finding a key's slot, or the empty one where it belongs ---- */

static inline struct table_slot *find_short_key(const struct combine_table *table,
                                                struct padded16 key, uint64_t hash)
{
    for (size_t at = hash >> table->shift;; at = (at + 1) & (table->capacity - 1)) {
        struct table_slot *slot = &table->slots[at];
        if (LIKELY(!((slot->key.low ^ key.low) | (slot->key.high ^ key.high))) || is_empty(slot))
            return slot;
    }
}

static struct table_slot *find_key(const struct combine_table *table, faro_bytes key, uint64_t hash)
{
    if (key.size <= SHORT_KEY_MAX)
        return find_short_key(table, pack_short_key(key), hash);
    for (size_t at = hash >> table->shift;; at = (at + 1) & (table->capacity - 1)) {
        struct table_slot *slot = &table->slots[at];
        if (is_empty(slot) || (slot->key.low == hash && has_long_key(slot) &&
                               bytes_equal(long_key_of(table, slot), key)))
            return slot;
    }
}

static void occupy(struct combine_table *table, struct table_slot *slot, faro_bytes key,
                   uint64_t hash)
{
    table->count++;
    if (key.size <= SHORT_KEY_MAX) {
        slot->key = pack_short_key(key);
        return;
    }
    slot->key = (struct padded16){hash, LONG_KEY_TAG + table->heap_used};
    table->heap_used =
        (size_t)(record_put(table->heap + table->heap_used, key, FARO_EMPTY) - table->heap);
}

/* Makes room for a key and `size` more bytes. Returns 1 if there is room, 0 if the record must pass
 * the table by, or -1. */
static int reserve(struct combine_table *table, faro_bytes key, size_t size)
{
    size += record_size_bound(key, FARO_EMPTY);
    if (reserve_slots(table, 1 + table->queued))
        return -1;
    if (table->on && !heap_has_room(table, size) && drain_full_table(table))
        return -1;
    return table->on && heap_has_room(table, size);
}

/* ---- Folding longs ---- */

/* A sum that overflows here may fit in the end, so the total so far moves on to the reducer. */
static int restart_total(struct combine_table *table, struct table_slot *slot, int64_t value)
{
    table->added--;
    int status = drain_slot(table, slot);
    slot->payload = value;
    return status;
}

int combine_table_fold_queue(struct combine_table *table)
{
    size_t queued = table->queued;
    table->queued = 0;
    enum fold fold = table->combiner->fold;
    table->added += queued;
    for (const struct queued_long *item = table->queue; item < table->queue + queued; item++) {
        struct table_slot *slot = find_short_key(table, item->slot.key, item->hash);
        if (UNLIKELY(is_empty(slot))) {
            *slot = item->slot;
            table->count++;
        } else if (UNLIKELY(!fold_long(fold, &slot->payload, item->slot.payload)) &&
                   restart_total(table, slot, item->slot.payload)) {
            return -1;
        }
    }
    return reserve_slots(table, TABLE_QUEUE);
}

int combine_table_fold_long_key(struct combine_table *table, faro_bytes key, uint64_t hash,
                                int64_t value)
{
    int room = reserve(table, key, 0);
    if (room <= 0)
        return room < 0 ? -1 : put_long(table, key, value);
    table->added++;
    struct table_slot *slot = find_key(table, key, hash);
    if (!is_empty(slot))
        return fold_long(table->combiner->fold, &slot->payload, value)
                   ? 0
                   : restart_total(table, slot, value);
    occupy(table, slot, key, hash);
    slot->payload = value;
    return 0;
}

/* ---- Any other combiner ---- */

struct results_sink {
    struct record_sink sink;
    struct combine_table *table;
};

static int put_result(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    (void)key;
    struct combine_table *table = ((struct results_sink *)sink)->table;
    wire_put_bytes(&table->results, value);
    return table->results.failed ? error_no_memory(table->error) : 0;
}

/* Combines a bucket's values into table->results, and empties the bucket. */
static int combine_bucket(struct combine_table *table, faro_bytes key, struct bucket *bucket)
{
    struct wire counted = {{bucket->values, bucket->used}, false};
    struct bucket_values values = {{next_bucket_value, {key, FARO_EMPTY}}, counted};
    for (; counted.rest.size; wire_get_bytes(&counted))
        table->combiner->input_records++;
    struct results_sink results = {{put_result}, table};
    bucket->used = 0;
    return table->combiner->run(table->combiner, key, &values.values, &results.sink);
}

static struct bucket *new_bucket(struct combine_table *table, struct table_slot *slot,
                                 size_t capacity)
{
    slot->payload = (int64_t)roundup(table->heap_used, sizeof(uint32_t));
    table->heap_used = (size_t)slot->payload + sizeof(struct bucket) + capacity;
    struct bucket *bucket = bucket_of(table, slot);
    *bucket = (struct bucket){0, (uint32_t)capacity};
    return bucket;
}

/* Combines a full bucket and adds a value. A busy key gets a larger bucket, so that the combiner is
 * called less often. */
static int refill_bucket(struct combine_table *table, struct table_slot *slot, faro_bytes key,
                         faro_bytes value)
{
    struct bucket *bucket = bucket_of(table, slot);
    buffer_truncate(&table->results, 0);
    if (bucket->used && combine_bucket(table, key, bucket))
        return -1;
    wire_put_bytes(&table->results, value);
    if (table->results.failed)
        return error_no_memory(table->error);
    faro_bytes values = buffer_bytes(&table->results);
    size_t capacity = MAX(2 * values.size, MIN(4 * (size_t)bucket->capacity, USUAL_BUCKET_MAX));
    if (capacity > bucket->capacity && heap_has_room(table, sizeof *bucket + capacity))
        bucket = new_bucket(table, slot, capacity);
    if (2 * values.size > bucket->capacity)
        return put_values(table, key, values);
    memcpy(bucket->values, values.data, values.size);
    bucket->used = (uint32_t)values.size;
    return 0;
}

int combine_table_add(struct combine_table *table, faro_bytes key, uint64_t hash, faro_bytes value)
{
    size_t size = value.size + (value.size < 128 ? 1 : VARINT_MAX_SIZE);
    size_t first_capacity = MAX(size, 16);
    int room = reserve(table, key, sizeof(struct bucket) + first_capacity);
    if (room <= 0)
        return room < 0 ? -1 : table->sink->put(table->sink, key, value);
    table->added++;
    struct table_slot *slot = find_key(table, key, hash);
    if (is_empty(slot)) {
        occupy(table, slot, key, hash);
        new_bucket(table, slot, first_capacity);
    }
    struct bucket *bucket = bucket_of(table, slot);
    if (size > bucket->capacity - bucket->used)
        return refill_bucket(table, slot, key, value);
    char *to = varint_put(bucket->values + bucket->used, value.size);
    if (value.size)
        memcpy(to, value.data, value.size);
    bucket->used = (uint32_t)(to + value.size - bucket->values);
    return 0;
}

int combine_table_finish(struct combine_table *table)
{
    if (table->queued && combine_table_fold_queue(table))
        return -1;
    /* The next map is likely to need a table of this size, unless this one hardly used it. */
    bool oversized =
        table->on && table->count < table->capacity / 64 && table->capacity > FIRST_CAPACITY;
    if (drain(table))
        return -1;
    table->on = true;
    return oversized ? resize(table, FIRST_CAPACITY) : 0;
}
