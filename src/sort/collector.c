#include "sort/collector.h"

#include "sort/merger.h"

#include <assert.h>

#define TAG_SIZE 3
#define TABLE_MAX (256 * MIB)
/* With few reducers, the maps' sorting is what keeps the other cores busy. */
#define MOST_SORTED_FOR_EACH_REDUCER (32 * MIB)
/* A table that has turned itself off gets another trial after this many records. */
#define RECORDS_BETWEEN_TRIALS (8 << 20)

/* A split's share of what each reducer can sort, if it has as much memory as this map. */
static uint64_t allowance_per_split(const struct collector_config *config)
{
    if (config->unsorted)
        return UINT64_MAX / 2 / MAX(config->splits, 1);
    /* There is no table then, so the combiner runs only on what is sorted. */
    if (config->combiner && config->compare)
        return 0;
    uint64_t capacity = MIN(sorter_share(config->memory),
                            config->partitioner->partitions * MOST_SORTED_FOR_EACH_REDUCER);
    return capacity / MAX(config->splits, 1);
}

static int put_untagged(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct collector *collector =
        (struct collector *)((char *)sink - offsetof(struct collector, untagging));
    char tag[8] = {0};
    key.size -= TAG_SIZE;
    memcpy(tag, key.data + key.size, TAG_SIZE);
    return scatter_buffer_put(&collector->buffer, (uint32_t)load64(tag), key, value);
}

__attribute__((noinline)) static int add_tagged(struct collector *collector, faro_bytes key,
                                                faro_bytes value)
{
    int partition = scatter_buffer_choose(&collector->buffer, key);
    if (partition < 0)
        return -1;
    struct buffer *tagged = &collector->tagged_key;
    char tag[COPY_SLACK] = {0};
    store64(tag, (uint64_t)partition);
    tagged->size = 0;
    buffer_append_quickly(tagged, key);
    buffer_append_quickly(tagged, bytes_of(tag, TAG_SIZE));
    if (tagged->failed)
        return error_no_memory(collector->config.error);
    key = buffer_bytes(tagged);
    return combine_table_add(&collector->table, key, hash_bytes(key), value);
}

int collector_init(struct collector *collector, const struct collector_config *config)
{
    assert(!config->unsorted || (!config->combiner && !config->compare));
    assert(config->partitioner->partitions <= 1 << 8 * TAG_SIZE);
    bool tags = config->partitioner->has_state;
    *collector = (struct collector){
        .config = *config,
        .table = {.combiner = config->combiner,
                  .tag_size = tags ? TAG_SIZE : 0,
                  .sink = tags ? &collector->untagging : &collector->buffer.sink,
                  .error = config->error},
        .buffer = {.allowance = allowance_per_split(config),
                   .partitioner = config->partitioner,
                   .compare = config->compare,
                   .combiner = config->combiner,
                   .writer = config->writer},
        .untagging = {put_untagged},
        .allowance_per_split = allowance_per_split(config),
    };
    /* A comparator may tie keys whose bytes differ. The table would lose their values' order. */
    size_t table_memory =
        config->combiner && !config->compare ? MIN(config->memory / 3 * 2, TABLE_MAX) : 0;
    if (table_memory) {
        collector->folds = config->combiner->fold != FOLD_NONE && !tags;
        if (combine_table_init(&collector->table, table_memory))
            return -1;
    }
    return scatter_buffer_init(&collector->buffer, config->memory - table_memory, config->error);
}

void collector_free(struct collector *collector)
{
    combine_table_free(&collector->table);
    scatter_buffer_free(&collector->buffer);
    buffer_free(&collector->tagged_key);
}

ALWAYS_INLINE int add_to_table(struct collector *collector, faro_bytes key, uint64_t hash,
                               faro_bytes value)
{
    return collector->table.tag_size ? add_tagged(collector, key, value)
                                     : combine_table_add(&collector->table, key, hash, value);
}

int collector_add_long_slowly(struct collector *collector, faro_bytes key, int64_t value)
{
    uint64_t hash = hash_bytes(key);
    collector->digest = collector->folds ? collector->digest + fold_digest(hash, value)
                                         : hash_chain(collector->digest, hash + (uint64_t)value);
    char room[COPY_SLACK];
    if (collector->table.on)
        return add_to_table(collector, key, hash, long_encode(room, value));
    collector->passed_by++;
    return scatter_buffer_add_long(&collector->buffer, key, value);
}

ptrdiff_t collector_add_short_keys(struct collector *collector, const faro_bytes *keys,
                                   size_t count, int64_t value, uint64_t *key_bytes)
{
    struct combine_table *table = &collector->table;
    if (!collector->folds || !table->on)
        return 0;
    struct queued_record *queue = table->queue + table->queued;
    const uint32_t *slots = table->keys.slots;
    int shift = table->keys.shift;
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
    if (collector->table.on)
        return add_to_table(collector, key, hash, value);
    collector->passed_by++;
    return scatter_buffer_add(&collector->buffer, key, value);
}

static int empty_table(struct collector *collector)
{
    collector->passed_by = 0;
    return collector->table.keys.slots ? combine_table_finish(&collector->table) : 0;
}

int collector_end_split(struct collector *collector, uint64_t *digest)
{
    struct scatter_buffer *buffer = &collector->buffer;
    /* A partitioner may deal records at random. One that goes by the key, though, is asked only as
     * the table drains. */
    bool asked_for_each = !buffer->combiner || buffer->partitioner->has_state;
    *digest = hash_chain(collector->digest, asked_for_each ? buffer->partition_digest : 0);
    collector->digest = buffer->partition_digest = 0;
    buffer->allowance += collector->allowance_per_split;
    if (buffer->combiner && buffer->combiner->rounds)
        return collector_finish(collector);
    return collector->passed_by >= RECORDS_BETWEEN_TRIALS ? empty_table(collector) : 0;
}

int collector_finish(struct collector *collector)
{
    /* No split follows the last one. */
    collector->buffer.allowance -= collector->allowance_per_split;
    if (empty_table(collector) || scatter_buffer_finish(&collector->buffer))
        return -1;
    collector->buffer.allowance = collector->allowance_per_split;
    return 0;
}

int collector_shrink(struct collector *collector, size_t memory)
{
    struct collector_config config = collector->config;
    config.memory = memory;
    if (empty_table(collector) || scatter_buffer_finish(&collector->buffer))
        return -1;
    uint64_t digest = collector->digest, partition_digest = collector->buffer.partition_digest;
    collector_free(collector);
    int status = collector_init(collector, &config);
    collector->digest = digest;
    collector->buffer.partition_digest = partition_digest;
    return status;
}
