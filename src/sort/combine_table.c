#include "sort/combine_table.h"

#include "base/number.h"
#include "base/pages.h"

#define LONG_KEY_TAG ((uint64_t)0xff << 56)
#define FIRST_CAPACITY 1024
/* Fewer slots cost more probes, and more cost more misses of the cache and the TLB. */
#define SLOTS_PER_ENTRY 2
#define ENTRY_BITS 23
#define ENTRY_MASK ((1u << ENTRY_BITS) - 1)
#define TRIAL_KEYS 100000ul
/* A list stops growing here, unless the combiner cannot shrink what it holds. */
#define USUAL_LIST_MAX 256

/* Values not yet combined, each a varint size and its bytes. */
struct value_list {
    uint32_t used, capacity, count;
    char values[];
};

/* One slot more, so that each has a neighbour to look at. */
static size_t slots_size(size_t capacity)
{
    return (capacity + 1) * sizeof(uint32_t);
}

static size_t entries_size(const struct combine_table *table)
{
    return (table->max_count + 1) * sizeof *table->entries;
}

static inline uint32_t tag_of(uint64_t hash)
{
    return (uint32_t)hash & ~ENTRY_MASK;
}

static inline size_t next_slot(const struct combine_table *table, size_t at)
{
    return (at + 1) & (table->capacity - 1);
}

static bool has_long_key(const struct table_entry *entry)
{
    return entry->key.high >= LONG_KEY_TAG;
}

static faro_bytes long_key_of(const struct combine_table *table, const struct table_entry *entry)
{
    return record_at(table->heap + (entry->key.high - LONG_KEY_TAG)).key;
}

static uint64_t hash_of(const struct table_entry *entry)
{
    return has_long_key(entry) ? entry->key.low : hash_words(entry->key.low, entry->key.high);
}

static void resize(struct combine_table *table, size_t capacity)
{
    memset(table->slots, 0, slots_size(capacity));
    table->capacity = capacity;
    table->shift = 64 - __builtin_ctzll(capacity);
    for (size_t number = 1; number <= table->count; number++) {
        uint64_t later = hash_of(&table->entries[MIN(number + 16, table->count)]);
        __builtin_prefetch(&table->slots[later >> table->shift]);
        uint64_t hash = hash_of(&table->entries[number]);
        size_t at = hash >> table->shift;
        while (table->slots[at])
            at = next_slot(table, at);
        table->slots[at] = tag_of(hash) | (uint32_t)number;
    }
}

int combine_table_init(struct combine_table *table, size_t memory)
{
    size_t slot_cost = sizeof(uint32_t) + sizeof(struct table_entry) / SLOTS_PER_ENTRY;
    table->max_capacity = FIRST_CAPACITY;
    while (2 * table->max_capacity * slot_cost <= memory * 2 / 3 &&
           table->max_capacity < ENTRY_MASK)
        table->max_capacity *= 2;
    table->max_count = table->max_capacity / SLOTS_PER_ENTRY;
    table->heap_size = MAX(memory - MIN(memory, table->max_capacity * slot_cost), 4 * KIB);
    table->slots = pages_allocate(slots_size(table->max_capacity));
    table->entries = pages_allocate(entries_size(table));
    table->heap = pages_allocate(table->heap_size + COPY_SLACK);
    if (!table->slots || !table->entries || !table->heap)
        return error_no_memory(table->error);
    table->on = true;
    resize(table, FIRST_CAPACITY);
    return 0;
}

void combine_table_free(struct combine_table *table)
{
    pages_free(table->slots, slots_size(table->max_capacity));
    pages_free(table->entries, entries_size(table));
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

static struct value_list *list_of(const struct combine_table *table,
                                  const struct table_entry *entry)
{
    return (struct value_list *)(table->heap + entry->payload);
}

struct listed_values {
    faro_values values;
    struct wire rest;
};

static bool next_listed_value(faro_values *values)
{
    struct wire *rest = &((struct listed_values *)values)->rest;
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

struct results_sink {
    struct record_sink sink;
    struct combine_table *table;
    uint32_t count;
};

static int put_result(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    (void)key;
    struct combine_table *table = ((struct results_sink *)sink)->table;
    ((struct results_sink *)sink)->count++;
    wire_put_bytes(&table->results, value);
    return table->results.failed ? error_no_memory(table->error) : 0;
}

/* Runs the combiner on a list's values, and empties the list. The results wait in the table, since
 * its sink may run the combiner too, which must not be entered twice. Returns their count, or -1.
 */
static int64_t combine_list(struct combine_table *table, faro_bytes key, struct value_list *list)
{
    struct listed_values values = {{next_listed_value, {key, FARO_EMPTY}},
                                   {{list->values, list->used}, false}};
    struct results_sink results = {{put_result}, table, 0};
    table->results.size = 0;
    if (!list->used)
        return 0;
    table->combiner->input_records += list->count;
    list->used = list->count = 0;
    return table->combiner->run(table->combiner, key, &values.values, &results.sink)
               ? -1
               : (int64_t)results.count;
}

static int drain_entry(struct combine_table *table, const struct table_entry *entry)
{
    char room[16];
    faro_bytes key =
        has_long_key(entry) ? long_key_of(table, entry) : unpack_short_key(room, entry->key);
    if (table->combiner->fold != FOLD_NONE) {
        table->combiner->output_records++;
        return put_long(table, key, entry->payload);
    }
    return combine_list(table, key, list_of(table, entry)) < 0
               ? -1
               : put_values(table, key, buffer_bytes(&table->results));
}

static int drain(struct combine_table *table)
{
    size_t count = table->count;
    for (size_t number = 1; number <= count; number++)
        if (drain_entry(table, &table->entries[number]))
            return -1;
    if (table->combiner->fold != FOLD_NONE)
        table->combiner->input_records += table->added;
    table->count = table->heap_used = table->added = 0;
    /* The next filling is likely to need as many slots, unless this one hardly used them. */
    resize(table, count < table->capacity / 64 ? FIRST_CAPACITY : table->capacity);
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
    /* Among n draws from k keys, about n * n / 2k are repeats. So few repeats mean more keys than
     * the table can hold. */
    bool hopeless =
        table->count >= TRIAL_KEYS && table->count < 2 * TRIAL_KEYS &&
        (table->added - table->count) * 2 * table->max_count < table->count * table->count;
    if (hopeless || table->count + count > table->max_count)
        return drain_full_table(table);
    if (table->count + count > table->capacity / SLOTS_PER_ENTRY)
        resize(table, 2 * table->capacity);
    return 0;
}

static bool heap_has_room(const struct combine_table *table, size_t size)
{
    return size + sizeof(uint32_t) <= table->heap_size - table->heap_used;
}

/* ---- Finding keys ---- */

static inline bool has_key(const struct table_entry *entry, struct padded16 key)
{
    return !((entry->key.low ^ key.low) | (entry->key.high ^ key.high));
}

/* The key's entry. A new one has no payload yet, and needs room that was reserved. A long key comes
 * with its bytes, and a short one packed. */
static inline struct table_entry *find_or_add(struct combine_table *table, uint64_t hash,
                                              struct padded16 packed, const faro_bytes *long_key,
                                              bool *is_new)
{
    size_t at = hash >> table->shift;
    *is_new = false;
    for (uint32_t slot; (slot = table->slots[at]); at = next_slot(table, at)) {
        struct table_entry *entry = &table->entries[slot & ENTRY_MASK];
        if (tag_of(slot) == tag_of(hash) &&
            (long_key ? has_long_key(entry) && bytes_equal(long_key_of(table, entry), *long_key)
                      : has_key(entry, packed)))
            return entry;
    }
    if (long_key) {
        packed = (struct padded16){hash, LONG_KEY_TAG + table->heap_used};
        char *end = record_put(table->heap + table->heap_used, *long_key, FARO_EMPTY);
        table->heap_used = (size_t)(end - table->heap);
    }
    *is_new = true;
    table->slots[at] = tag_of(hash) | (uint32_t)++table->count;
    table->entries[table->count].key = packed;
    return &table->entries[table->count];
}

static struct table_entry *find_or_add_key(struct combine_table *table, faro_bytes key,
                                           uint64_t hash, bool *is_new)
{
    if (key.size > SHORT_KEY_MAX)
        return find_or_add(table, hash, (struct padded16){0}, &key, is_new);
    return find_or_add(table, hash, pack_short_key(key), NULL, is_new);
}

/* Makes room for a key and `size` more bytes. Returns 1 if there is room, 0 if the record must pass
 * the table by, or -1. */
static int reserve(struct combine_table *table, faro_bytes key, size_t size)
{
    size += record_size_bound(key, FARO_EMPTY);
    if (reserve_slots(table, 1 + TABLE_QUEUE))
        return -1;
    if (table->on && !heap_has_room(table, size) && drain_full_table(table))
        return -1;
    return table->on && heap_has_room(table, size);
}

/* ---- Folding longs ---- */

/* A sum that overflows here may fit in the end, so the total so far moves on to the reducer. */
static int restart_total(struct combine_table *table, struct table_entry *entry, int64_t value)
{
    int status = drain_entry(table, entry);
    entry->payload = value;
    return status;
}

static inline int fold_into(struct combine_table *table, struct table_entry *entry, bool is_new,
                            int64_t value)
{
    if (is_new)
        entry->payload = value;
    else if (UNLIKELY(!fold_long(table->combiner->fold, &entry->payload, value)))
        return restart_total(table, entry, value);
    return 0;
}

/* The entry that is nearly always the key's, chosen without a branch: the right tag cancels out,
 * which leaves the smaller number. */
static inline uint32_t guess_entry(const struct combine_table *table, uint64_t hash)
{
    const uint32_t *home = &table->slots[hash >> table->shift];
    return MIN(home[0] ^ tag_of(hash), home[1] ^ tag_of(hash)) & ENTRY_MASK;
}

/* Wrong guesses are only listed, which keeps this loop short. */
ALWAYS_INLINE size_t fold_into_guesses(enum fold fold, const struct queued_record *queue,
                                       struct table_entry *const *guesses, size_t count,
                                       uint32_t *misses)
{
    size_t missed = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        struct table_entry *guess = guesses[i];
        if (UNLIKELY(guess->key.low != queue[i].key.low || guess->key.high != queue[i].key.high ||
                     !fold_long(fold, &guess->payload, queue[i].payload)))
            misses[missed++] = (uint32_t)i;
    }
    return missed;
}

int combine_table_fold_queue(struct combine_table *table)
{
    const struct queued_record *queue = table->queue;
    size_t count = table->queued;
    table->queued = 0;
    table->added += count;

    struct table_entry *guesses[TABLE_QUEUE];
    for (size_t i = 0; i < count; i++) {
        guesses[i] = &table->entries[guess_entry(table, queue[i].hash)];
        __builtin_prefetch(guesses[i], 1);
        __builtin_prefetch(&guesses[i]->payload, 1);
    }
    uint32_t misses[TABLE_QUEUE];
    enum fold fold = table->combiner->fold;
    size_t missed = fold == FOLD_SUM ? fold_into_guesses(FOLD_SUM, queue, guesses, count, misses)
                                     : fold_into_guesses(fold, queue, guesses, count, misses);
    for (size_t i = 0; i < missed; i++) {
        const struct queued_record *item = &queue[misses[i]];
        bool is_new;
        struct table_entry *entry = find_or_add(table, item->hash, item->key, NULL, &is_new);
        if (fold_into(table, entry, is_new, item->payload))
            return -1;
    }
    return reserve_slots(table, TABLE_QUEUE);
}

static int fold_record(struct combine_table *table, struct record record, uint64_t hash)
{
    int room = reserve(table, record.key, 0);
    if (room <= 0)
        return room < 0 ? -1 : table->sink->put(table->sink, record.key, record.value);
    table->added++;
    bool is_new;
    int64_t value;
    long_decode(record.value, &value);
    struct table_entry *entry = find_or_add_key(table, record.key, hash, &is_new);
    return fold_into(table, entry, is_new, value);
}

/* ---- Any other combiner ---- */

static struct value_list *new_list(struct combine_table *table, struct table_entry *entry,
                                   size_t capacity)
{
    entry->payload = (int64_t)roundup(table->heap_used, sizeof(uint32_t));
    table->heap_used = (size_t)entry->payload + sizeof(struct value_list) + capacity;
    struct value_list *list = list_of(table, entry);
    *list = (struct value_list){.capacity = (uint32_t)capacity};
    return list;
}

/* Combines a full list and adds a value. A busy key gets a larger list, so that the combiner is
 * called less often. */
static int refill_list(struct combine_table *table, struct table_entry *entry, faro_bytes key,
                       faro_bytes value)
{
    struct value_list *list = list_of(table, entry);
    int64_t count = combine_list(table, key, list);
    if (count < 0)
        return -1;
    wire_put_bytes(&table->results, value);
    if (table->results.failed)
        return error_no_memory(table->error);
    faro_bytes values = buffer_bytes(&table->results);
    size_t capacity = MAX(2 * values.size, MIN(4 * (size_t)list->capacity, USUAL_LIST_MAX));
    if (capacity > list->capacity && heap_has_room(table, sizeof *list + capacity))
        list = new_list(table, entry, capacity);
    if (2 * values.size > list->capacity)
        return put_values(table, key, values);
    memcpy(list->values, values.data, values.size);
    list->used = (uint32_t)values.size;
    list->count = (uint32_t)count + 1;
    return 0;
}

static int add_to_list(struct combine_table *table, struct record record, uint64_t hash)
{
    faro_bytes key = record.key, value = record.value;
    size_t size = value.size + (value.size < 128 ? 1 : VARINT_MAX_SIZE);
    size_t first_capacity = MAX(size, 16);
    int room = reserve(table, key, sizeof(struct value_list) + first_capacity);
    if (room <= 0)
        return room < 0 ? -1 : table->sink->put(table->sink, key, value);
    table->added++;
    bool is_new;
    struct table_entry *entry = find_or_add_key(table, key, hash, &is_new);
    if (is_new)
        new_list(table, entry, first_capacity);
    struct value_list *list = list_of(table, entry);
    if (size > list->capacity - list->used)
        return refill_list(table, entry, key, value);
    char *to = varint_put(list->values + list->used, value.size);
    if (value.size)
        memcpy(to, value.data, value.size);
    list->used = (uint32_t)(to + value.size - list->values);
    list->count++;
    return 0;
}

/* ---- The queue of copies ---- */

static inline int add_record(struct combine_table *table, struct record record, uint64_t hash)
{
    return table->combiner->fold != FOLD_NONE ? fold_record(table, record, hash)
                                              : add_to_list(table, record, hash);
}

/* A slot leads to an entry, and that to a long key and a list. Each level is fetched for the whole
 * queue. */
static int add_copies(struct combine_table *table)
{
    const struct table_entry *guesses[COPIED_QUEUE];
    size_t count = table->copy_count;
    size_t usual_size = count ? table->copied_bytes / count : 0;
    table->copy_count = table->copied_bytes = 0;
    for (size_t i = 0; i < count; i++)
        guesses[i] = &table->entries[guess_entry(table, table->copy_hashes[i])];
    size_t long_keys = 0;
    uint64_t places[COPIED_QUEUE];
    for (size_t i = 0; i < count; i++) {
        places[long_keys] = guesses[i]->key.high - LONG_KEY_TAG;
        long_keys += has_long_key(guesses[i]);
        __builtin_prefetch(&guesses[i]->payload, 1);
    }
    for (size_t i = 0; i < long_keys; i++)
        touch(table->heap + places[i]);
    for (size_t i = 0; i < long_keys; i++)
        prefetch_bytes(table->heap + places[i], usual_size);
    for (size_t i = 0; table->combiner->fold == FOLD_NONE && i < count; i++) {
        const struct value_list *list = list_of(table, guesses[i]);
        prefetch_bytes(list->values + list->used, COPY_SLACK);
    }
    const char *next = table->copies;
    for (size_t i = 0; i < count; i++) {
        struct record record = record_at(next);
        if (add_record(table, record, table->copy_hashes[i]))
            return -1;
        next = record_end(record);
    }
    return 0;
}

int combine_table_add(struct combine_table *table, faro_bytes key, uint64_t hash, faro_bytes value)
{
    size_t size = record_size_bound(key, value);
    if (UNLIKELY(table->copy_count == COPIED_QUEUE ||
                 table->copied_bytes + size > COPIED_QUEUE_BYTES)) {
        if (add_copies(table))
            return -1;
        if (!table->on || size > COPIED_QUEUE_BYTES)
            return add_record(table, (struct record){key, value}, hash);
    }
    __builtin_prefetch(&table->slots[hash >> table->shift]);
    table->copy_hashes[table->copy_count++] = hash;
    table->copied_bytes =
        (size_t)(record_put(table->copies + table->copied_bytes, key, value) - table->copies);
    return 0;
}

int combine_table_finish(struct combine_table *table)
{
    if ((table->queued && combine_table_fold_queue(table)) || add_copies(table) || drain(table))
        return -1;
    table->on = true;
    return 0;
}
