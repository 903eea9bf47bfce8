#include "sort/key_table.h"

#include "base/system/pages.h"

#define FIRST_CAPACITY 1024
/* Fewer slots cost more probes, and more cost more misses of the cache and the TLB. */
#define SLOTS_PER_ENTRY 2

/* One slot more, so that each has a neighbour to look at. */
static size_t slots_size(size_t capacity)
{
    return (capacity + 1) * sizeof(uint32_t);
}

static size_t entries_size(const struct key_table *table)
{
    return (table->max_count + 1) * sizeof *table->entries;
}

static inline size_t next_slot(const struct key_table *table, size_t at)
{
    return (at + 1) & (table->capacity - 1);
}

static uint64_t hash_of(const struct table_entry *entry)
{
    return has_long_key(entry) ? entry->key.low : hash_words(entry->key.low, entry->key.high);
}

static void resize(struct key_table *table, size_t capacity)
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

int key_table_init(struct key_table *table, size_t memory, struct error *error)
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
        return error_no_memory(error);
    resize(table, FIRST_CAPACITY);
    return 0;
}

void key_table_free(struct key_table *table)
{
    pages_free(table->slots, slots_size(table->max_capacity));
    pages_free(table->entries, entries_size(table));
    pages_free(table->heap, table->heap_size + COPY_SLACK);
    *table = (struct key_table){0};
}

void key_table_clear(struct key_table *table)
{
    /* The next filling is likely to need as many slots, unless this one hardly used them. */
    size_t capacity = table->count < table->capacity / 64 ? FIRST_CAPACITY : table->capacity;
    table->count = table->heap_used = 0;
    resize(table, capacity);
}

bool key_table_reserve(struct key_table *table, size_t count)
{
    if (table->count + count > table->max_count)
        return false;
    if (table->count + count > table->capacity / SLOTS_PER_ENTRY)
        resize(table, 2 * table->capacity);
    return true;
}

/* A long key comes with its bytes, and a short one packed. */
ALWAYS_INLINE struct table_entry *find_or_add(struct key_table *table, uint64_t hash,
                                              struct padded16 packed, const faro_bytes *long_key,
                                              bool *is_new)
{
    size_t at = hash >> table->shift;
    *is_new = false;
    for (uint32_t slot; (slot = table->slots[at]); at = next_slot(table, at)) {
        struct table_entry *entry = &table->entries[slot & ENTRY_MASK];
        if (tag_of(slot) == tag_of(hash) &&
            (long_key ? has_key(table, entry, *long_key) : has_packed_key(entry, packed)))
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

struct table_entry *key_table_find_or_add(struct key_table *table, faro_bytes key, uint64_t hash,
                                          bool *is_new)
{
    if (key.size > SHORT_KEY_MAX)
        return find_or_add(table, hash, (struct padded16){0}, &key, is_new);
    return find_or_add(table, hash, pack_short_key(key), NULL, is_new);
}

struct table_entry *key_table_find_or_add_packed(struct key_table *table, struct padded16 key,
                                                 uint64_t hash, bool *is_new)
{
    return find_or_add(table, hash, key, NULL, is_new);
}
