#include "sort/collector.h"

#include <assert.h>

/* More memory than this makes a buffer slower, not faster. */
#define BUFFER_MAX (64 * MIB)
#define TABLE_MAX (256 * MIB)

int collector_init(struct collector *collector, const struct collector_config *config)
{
    *collector = (struct collector){
        .table = {.combiner = config->combiner,
                  .sink = &collector->buffer.sink,
                  .error = config->error},
        .buffer = {.partitioner = config->partitioner,
                   .compare = config->compare,
                   .combiner = config->combiner,
                   .writer = config->writer},
        .scatter = {.partitioner = config->partitioner, .writer = config->writer},
    };
    if (config->unsorted) {
        assert(!config->combiner && !config->compare);
        return scatter_buffer_init(&collector->scatter, MIN(config->memory, BUFFER_MAX),
                                   config->error);
    }
    /* A comparator may tie keys whose bytes differ. The table would lose their values' order. */
    size_t table_memory =
        config->combiner && !config->compare ? MIN(config->memory / 3 * 2, TABLE_MAX) : 0;
    if (table_memory) {
        collector->folds = config->combiner->fold != FOLD_NONE;
        if (combine_table_init(&collector->table, table_memory))
            return -1;
    }
    return sort_buffer_init(&collector->buffer, MIN(config->memory - table_memory, BUFFER_MAX),
                            config->error);
}

void collector_free(struct collector *collector)
{
    combine_table_free(&collector->table);
    sort_buffer_free(&collector->buffer);
    scatter_buffer_free(&collector->scatter);
}

static int add_hashed(struct collector *collector, faro_bytes key, uint64_t hash, faro_bytes value)
{
    if (collector->table.on)
        return combine_table_add(&collector->table, key, hash, value);
    if (collector->scatter.memory)
        return scatter_buffer_add(&collector->scatter, key, value);
    return sort_buffer_add(&collector->buffer, key, value);
}

int collector_add_long_slowly(struct collector *collector, faro_bytes key, int64_t value)
{
    uint64_t hash = hash_bytes(key);
    collector->digest = collector->folds ? collector->digest + fold_digest(hash, value)
                                         : hash_chain(collector->digest, hash + (uint64_t)value);
    if (collector->folds && collector->table.on)
        return combine_table_fold_long_key(&collector->table, key, hash, value);
    char room[COPY_SLACK];
    return add_hashed(collector, key, hash, long_encode(room, value));
}

ptrdiff_t collector_add_short_keys(struct collector *collector, const faro_bytes *keys,
                                   size_t count, int64_t value, uint64_t *key_bytes)
{
    struct combine_table *table = &collector->table;
    if (!collector->folds || !table->on)
        return 0;
    struct queued_record *queue = table->queue + table->queued;
    const uint32_t *slots = table->slots;
    int shift = table->shift;
    uint64_t hashes = 0;
    size_t most = MIN(count, TABLE_QUEUE - table->queued), taken = 0, bytes = 0;
    for (; taken < most && LIKELY(keys[taken].size <= SHORT_KEY_MAX); taken++) {
        bytes += keys[taken].size;
        hashes += queue_short_key(&queue[taken], slots, shift, keys[taken], value);
    }
    collector->digest += fold_digest(hashes, value);
    *key_bytes += bytes;
    table->queued += taken;
    return table->queued == TABLE_QUEUE && combine_table_fold_queue(table) ? -1 : (ptrdiff_t)taken;
}

int collector_add(struct collector *collector, faro_bytes key, faro_bytes value)
{
    uint64_t hash = hash_bytes(key);
    collector->digest = hash_chain(hash_chain(collector->digest, hash), hash_bytes(value));
    return add_hashed(collector, key, hash, value);
}

void collector_end_split(struct collector *collector, uint64_t *digest)
{
    /* A partitioner may deal records at random. Under a combiner, though, how often it is asked
     * depends on the memory. */
    uint64_t *partitions = collector->scatter.memory ? &collector->scatter.partition_digest
                                                     : &collector->buffer.partition_digest;
    *digest = hash_chain(collector->digest, collector->buffer.combiner ? 0 : *partitions);
    collector->digest = *partitions = 0;
}

int collector_finish(struct collector *collector)
{
    if (collector->table.slots && combine_table_finish(&collector->table))
        return -1;
    return sort_buffer_spill(&collector->buffer) || scatter_buffer_spill(&collector->scatter) ? -1
                                                                                              : 0;
}
