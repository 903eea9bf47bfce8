/* A hash table of keys, each with eight bytes for its user, in memory of a fixed size.
 *
 * Entries lie in the order of arrival, which keeps frequent keys together in the cache. Only the
 * small slots that point to them are scattered. */
#ifndef FARO_SORT_KEY_TABLE_H
#define FARO_SORT_KEY_TABLE_H

#include "base/hash.h"
#include "sort/runs/record.h"

#define LONG_KEY_TAG ((uint64_t)0xff << 56)
#define ENTRY_BITS 23
#define ENTRY_MASK ((1u << ENTRY_BITS) - 1)

struct table_entry {
    /* A short key is packed in place. A long one is its hash, and its place in the heap under
     * LONG_KEY_TAG. */
    struct padded16 key;
    union {
        int64_t total;
        struct {
            uint32_t next, end; /* the free part of a list, as places in the heap */
        };
    };
};

struct key_table {
    uint32_t *slots; /* 0, or a few bits of a hash above an entry's number */
    int shift;       /* a hash's top bits are its slot */
    size_t capacity, max_capacity;
    struct table_entry *entries; /* numbered from 1; entry 0 matches no key */
    size_t count, max_count;
    char *heap; /* for long keys, and whatever the user puts there; COPY_SLACK bytes follow it */
    size_t heap_size, heap_used;
};

/* The memory is under 4 GiB. The caller frees the table, also after an error. */
int key_table_init(struct key_table *table, size_t memory, struct error *error);
void key_table_free(struct key_table *table);
void key_table_clear(struct key_table *table);

/* Makes room for so many more keys, or returns false. Entries do not move. */
bool key_table_reserve(struct key_table *table, size_t count);

static inline bool heap_has_room(const struct key_table *table, size_t size)
{
    return size <= table->heap_size - table->heap_used;
}

static inline bool has_long_key(const struct table_entry *entry)
{
    return entry->key.high >= LONG_KEY_TAG;
}

static inline uint64_t place_of_long_key(const struct table_entry *entry)
{
    return entry->key.high - LONG_KEY_TAG;
}

static inline faro_bytes key_of_entry(const struct key_table *table,
                                      const struct table_entry *entry, char room[16])
{
    if (has_long_key(entry))
        return record_at(table->heap + place_of_long_key(entry)).key;
    store64(room, entry->key.low);
    store64(room + 8, entry->key.high);
    return bytes_of(room, (entry->key.high >> 56) - 1);
}

static inline bool has_packed_key(const struct table_entry *entry, struct padded16 key)
{
    return !((entry->key.low ^ key.low) | (entry->key.high ^ key.high));
}

static inline bool has_key(const struct key_table *table, const struct table_entry *entry,
                           faro_bytes key)
{
    if (key.size <= SHORT_KEY_MAX)
        return has_packed_key(entry, pack_short_key(key));
    return has_long_key(entry) &&
           bytes_equal(record_at(table->heap + place_of_long_key(entry)).key, key);
}

static inline uint32_t tag_of(uint64_t hash)
{
    return (uint32_t)hash & ~ENTRY_MASK;
}

/* The entry that is nearly always the key's, chosen without a branch: the right tag cancels out,
 * which leaves the smaller number. */
static inline struct table_entry *guess_entry(const struct key_table *table, uint64_t hash)
{
    const uint32_t *home = &table->slots[hash >> table->shift];
    return &table->entries[MIN(home[0] ^ tag_of(hash), home[1] ^ tag_of(hash)) & ENTRY_MASK];
}

/* The key's entry; the hash is hash_bytes(key). A new one has only its key, and needs room that was
 * reserved: if the key is long, also its record_size_bound in the heap. */
struct table_entry *key_table_find_or_add(struct key_table *table, faro_bytes key, uint64_t hash,
                                          bool *is_new);
struct table_entry *key_table_find_or_add_packed(struct key_table *table, struct padded16 key,
                                                 uint64_t hash, bool *is_new);

#endif
