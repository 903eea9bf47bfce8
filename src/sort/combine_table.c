#include "sort/combine_table.h"

#include "base/numbers/number.h"

#define TRIAL_KEYS 100000ul
#define FIRST_LIST_SIZE 24
/* A list stops growing here, unless the combiner cannot shrink what it holds. */
#define USUAL_LIST_MAX 256

int combine_table_init(struct combine_table *table, size_t memory)
{
    table->on = true;
    return key_table_init(&table->keys, memory, table->error);
}

void combine_table_free(struct combine_table *table)
{
    key_table_free(&table->keys);
    buffer_free(&table->results);
    *table = (struct combine_table){0};
}

/* ---- Lists of values ---- */

/* A list is values not yet combined, each a varint size and its bytes, then free room, and then its
 * own start. So adding a value touches nothing but the entry and the value's place. */
#define LIST_TRAILER sizeof(uint32_t)

static void new_list(struct key_table *keys, struct table_entry *entry, size_t capacity)
{
    entry->next = (uint32_t)keys->heap_used;
    entry->end = (uint32_t)(keys->heap_used + capacity);
    memcpy(keys->heap + entry->end, &entry->next, LIST_TRAILER);
    keys->heap_used = entry->end + LIST_TRAILER;
}

struct listed_values {
    faro_values values;
    const char *next, *end;
    uint64_t count; /* of those that were read */
};

static bool next_listed_value(faro_values *values)
{
    struct listed_values *listed = (struct listed_values *)values;
    if (listed->next == listed->end)
        return false;
    uint64_t size;
    const char *value = read_size(listed->next, &size);
    values->current.value = bytes_of(value, size);
    listed->next = value + size;
    listed->count++;
    return true;
}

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

/* Runs the combiner on a list's values, and empties the list. The results wait in the table, since
 * its sink may run the combiner too, which must not be entered twice. */
static int combine_list(struct combine_table *table, faro_bytes key, struct table_entry *entry)
{
    key.size -= table->tag_size;
    const char *heap = table->keys.heap, *end = heap + entry->next;
    memcpy(&entry->next, heap + entry->end, LIST_TRAILER);
    struct listed_values listed = {
        {next_listed_value, {key, FARO_EMPTY}}, heap + entry->next, end, 0};
    struct results_sink results = {{put_result}, table};
    table->results.size = 0;
    if (listed.next == end)
        return 0;
    prefetch_bytes(listed.next, (size_t)(end - listed.next));
    int status = table->combiner->run(table->combiner, key, &listed.values, &results.sink);
    while (next_listed_value(&listed.values))
        continue;
    table->combiner->input_records += listed.count;
    return status;
}

static int pass_results_on(struct combine_table *table, faro_bytes key)
{
    for (struct wire rest = {buffer_bytes(&table->results), false}; rest.rest.size;)
        if (table->sink->put(table->sink, key, wire_get_bytes(&rest)))
            return -1;
    return 0;
}

/* Combines a full list and adds a value. A busy key gets a larger list, so that the combiner is
 * called less often. */
static int refill_list(struct combine_table *table, struct table_entry *entry, struct record record)
{
    if (combine_list(table, record.key, entry))
        return -1;
    wire_put_bytes(&table->results, record.value);
    if (table->results.failed)
        return error_no_memory(table->error);
    size_t size = table->results.size, capacity = entry->end - entry->next;
    size_t wanted = MAX(2 * size, MIN(4 * capacity, USUAL_LIST_MAX));
    if (wanted > capacity && heap_has_room(&table->keys, wanted + LIST_TRAILER))
        new_list(&table->keys, entry, capacity = wanted);
    if (2 * size > capacity)
        return pass_results_on(table, record.key);
    memcpy(table->keys.heap + entry->next, table->results.data, size);
    entry->next += (uint32_t)size;
    return 0;
}

static inline size_t listed_size(faro_bytes value)
{
    return value.size + (value.size < 128 ? 1 : VARINT_MAX_SIZE);
}

static inline int add_to_list(struct combine_table *table, struct table_entry *entry,
                              struct record record)
{
    size_t room = entry->end - entry->next;
    if (UNLIKELY(listed_size(record.value) > room))
        return refill_list(table, entry, record);
    char *heap = table->keys.heap, *to = varint_put(heap + entry->next, record.value.size);
    if (room > COPY_SLACK)
        copy_with_slack(to, record.value);
    else if (record.value.size)
        memcpy(to, record.value.data, record.value.size);
    entry->next = (uint32_t)(to + record.value.size - heap);
    return 0;
}

/* ---- Draining ---- */

static inline bool folds(const struct combine_table *table)
{
    return table->combiner->fold != FOLD_NONE;
}

static int drain_entry(struct combine_table *table, struct table_entry *entry)
{
    char key_room[16], room[COPY_SLACK];
    faro_bytes key = key_of_entry(&table->keys, entry, key_room);
    if (!folds(table))
        return combine_list(table, key, entry) ? -1 : pass_results_on(table, key);
    table->combiner->output_records++;
    return table->sink->put(table->sink, key, long_encode(room, entry->total));
}

static int drain(struct combine_table *table)
{
    for (size_t number = 1; number <= table->keys.count; number++)
        if (drain_entry(table, &table->keys.entries[number]))
            return -1;
    if (folds(table))
        table->combiner->input_records += table->added;
    table->added = 0;
    key_table_clear(&table->keys);
    return 0;
}

static int drain_full_table(struct combine_table *table)
{
    table->on = table->added >= 2 * table->keys.count;
    return drain(table);
}

/* Makes room for the queue of short keys, and one more. Afterwards the table may be off. */
static int reserve_keys(struct combine_table *table)
{
    /* Among n draws from k keys, about n * n / 2k are repeats. So few repeats mean more keys than
     * the table can hold. */
    size_t count = table->keys.count;
    bool hopeless = count >= TRIAL_KEYS && count < 2 * TRIAL_KEYS &&
                    (table->added - count) * 2 * table->keys.max_count < count * count;
    return hopeless || !key_table_reserve(&table->keys, TABLE_QUEUE + 1) ? drain_full_table(table)
                                                                         : 0;
}

/* ---- Folding longs ---- */

static inline int fold_into(struct combine_table *table, struct table_entry *entry, int64_t value)
{
    if (LIKELY(fold_long(table->combiner->fold, &entry->total, value)))
        return 0;
    /* A sum that overflows here may fit in the end, so the total so far moves on to the reducer. */
    int status = drain_entry(table, entry);
    entry->total = value;
    return status;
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
                     !fold_long(fold, &guess->total, queue[i].value)))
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
        guesses[i] = guess_entry(&table->keys, queue[i].hash);
        __builtin_prefetch(guesses[i], 1);
        __builtin_prefetch(&guesses[i]->total, 1);
    }
    uint32_t misses[TABLE_QUEUE];
    enum fold fold = table->combiner->fold;
    size_t missed = fold == FOLD_SUM ? fold_into_guesses(FOLD_SUM, queue, guesses, count, misses)
                                     : fold_into_guesses(fold, queue, guesses, count, misses);
    for (size_t i = 0; i < missed; i++) {
        const struct queued_record *item = &queue[misses[i]];
        bool is_new;
        struct table_entry *entry =
            key_table_find_or_add_packed(&table->keys, item->key, item->hash, &is_new);
        if (is_new)
            entry->total = item->value;
        else if (fold_into(table, entry, item->value))
            return -1;
    }
    return reserve_keys(table);
}

/* ---- Any other record ---- */

static inline int add_to_entry(struct combine_table *table, struct table_entry *entry,
                               struct record record)
{
    int64_t value;
    table->added++;
    if (!folds(table))
        return add_to_list(table, entry, record);
    long_decode(record.value, &value);
    return fold_into(table, entry, value);
}

/* Where there is no room, the record passes the table by. */
static int add_record(struct combine_table *table, struct record record, uint64_t hash)
{
    struct key_table *keys = &table->keys;
    size_t capacity = MAX(listed_size(record.value), FIRST_LIST_SIZE);
    size_t size = record_size_bound(record.key, FARO_EMPTY) + capacity + LIST_TRAILER;
    if (reserve_keys(table) || (table->on && !heap_has_room(keys, size) && drain_full_table(table)))
        return -1;
    if (!table->on || !heap_has_room(keys, size))
        return table->sink->put(table->sink, record.key, record.value);
    bool is_new;
    struct table_entry *entry = key_table_find_or_add(keys, record.key, hash, &is_new);
    if (is_new && folds(table)) {
        table->added++;
        long_decode(record.value, &entry->total);
        return 0;
    }
    if (is_new)
        new_list(keys, entry, capacity);
    return add_to_entry(table, entry, record);
}

/* A slot leads to an entry, and that to a long key and a list. Each level is fetched for the whole
 * queue. */
static void fetch_guesses(const struct combine_table *table, struct table_entry **guesses)
{
    const struct key_table *keys = &table->keys;
    size_t count = table->copy_count, long_keys = 0;
    uint64_t places[COPIED_QUEUE];
    for (size_t i = 0; i < count; i++)
        guesses[i] = guess_entry(keys, table->copy_hashes[i]);
    for (size_t i = 0; i < count; i++) {
        places[long_keys] = place_of_long_key(guesses[i]);
        long_keys += has_long_key(guesses[i]);
        __builtin_prefetch(&guesses[i]->total, 1);
    }
    for (size_t i = 0; i < long_keys; i++)
        touch(keys->heap + places[i]);
    for (size_t i = 0; i < long_keys; i++) {
        faro_bytes key = record_at(keys->heap + places[i]).key;
        prefetch_bytes(key.data, key.size);
    }
    for (size_t i = 0; !folds(table) && i < count; i++)
        touch(keys->heap + guesses[i]->next);
}

static int add_copies(struct combine_table *table)
{
    const struct key_table *keys = &table->keys;
    struct table_entry *guesses[COPIED_QUEUE];
    size_t count = table->copy_count;
    fetch_guesses(table, guesses);
    table->copy_count = table->copied_bytes = 0;
    const char *next = table->copies;
    for (size_t i = 0; i < count; i++) {
        struct record record = record_at(next);
        /* The table may have drained since the guess. */
        bool is_right =
            guesses[i] <= keys->entries + keys->count && has_key(keys, guesses[i], record.key);
        if (LIKELY(is_right) ? add_to_entry(table, guesses[i], record)
                             : add_record(table, record, table->copy_hashes[i]))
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
    __builtin_prefetch(&table->keys.slots[hash >> table->keys.shift]);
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
