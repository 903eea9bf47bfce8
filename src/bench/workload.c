#include "bench/workload.h"

#include "shuffle/output_maker.h"
#include "sort/collector.h"
#include "sort/runs/segment_reader.h"

#define MAP_SIZE (32 * MIB)
#define ZIPF_KEYS 100000
#define READ_BUFFER (256 * KIB)

struct generator {
    struct output_maker maker;
    struct workload *workload;

    struct hash_partitioner partitioner;
    struct run_writer writer;
    struct collector collector;
    uint64_t random;
    double *zipf; /* the sum of the weights up to each key */
    char *value;
};

static uint64_t scatter(uint64_t number)
{
    return hash_words(hash_words(number, 0), number);
}

static uint64_t next_random(struct generator *generator)
{
    return scatter(generator->random++);
}

static uint64_t next_key(struct generator *generator)
{
    uint64_t keys = generator->workload->point.on[AXIS_KEYS];
    if (keys != KEYS_ZIPF)
        return keys == KEYS_ONE ? scatter(0) : next_random(generator);
    double drawn = (double)next_random(generator) * 0x1p-64 * generator->zipf[ZIPF_KEYS - 1];
    size_t low = 0;
    for (size_t high = ZIPF_KEYS - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (generator->zipf[middle] < drawn)
            low = middle + 1;
        else
            high = middle;
    }
    return scatter(low);
}

/* Words of eight letters from a vocabulary of 256, so that a codec has something to find. */
static faro_bytes next_value(struct generator *generator)
{
    size_t size = generator->workload->point.on[AXIS_RECORD_SIZE] - KEY_SIZE;
    uint64_t choices = 0;
    for (size_t word = 0; word * 8 < size; word++, choices >>= 8) {
        if (word % 8 == 0)
            choices = next_random(generator);
        store64(generator->value + word * 8,
                (scatter(choices & 255) & 0x0f0f0f0f0f0f0f0f) + 0x6161616161616161);
    }
    return bytes_of(generator->value, size);
}

static void tally_record(struct tally *tally, uint32_t partition, struct record record)
{
    tally->records++;
    tally->checksum +=
        hash_words(hash_chain(hash_bytes(record.key), hash_bytes(record.value)), partition);
}

static int collect(struct generator *generator, uint64_t records)
{
    const struct partitioner *partitioner = &generator->partitioner.base;
    for (uint64_t i = 0; i < records; i++) {
        char key[COPY_SLACK];
        store64(key, next_key(generator));
        struct record record = {{key, KEY_SIZE}, next_value(generator)};
        tally_record(&generator->workload->written,
                     (uint32_t)partitioner->choose(partitioner, record.key), record);
        if (collector_add(&generator->collector, record.key, record.value))
            return -1;
    }
    return collector_finish(&generator->collector);
}

static int write_map(struct generator *generator, uint32_t map, uint64_t records,
                     struct error *error)
{
    struct workload *workload = generator->workload;
    struct run_writer *writer = &generator->writer;
    generator->random = ((uint64_t)map + 1) << 32;
    bool failed = run_writer_init(writer, &generator->maker.host, map, error) ||
                  collect(generator, records) || run_writer_index(writer);
    workload->written.run_bytes += writer->bytes;
    failed |= output_maker_serve(&generator->maker, &workload->outputs,
                                 (struct attempt_id){TASK_MAP, map, 0}, 1, &writer->indexes, error);
    run_writer_free(writer);
    return failed ? -1 : 0;
}

static int prepare(struct generator *generator, size_t memory, struct error *error)
{
    const struct workload *workload = generator->workload;
    const uint64_t *on = workload->point.on;
    output_maker_init(&generator->maker, workload->store, workload->space, workload->rank);
    generator->maker.host.codec = codec_by_id((unsigned)on[AXIS_CODEC]);
    hash_partitioner_init(&generator->partitioner, (uint32_t)on[AXIS_PARTITIONS], FARO_TEXT);
    generator->value = malloc(on[AXIS_RECORD_SIZE] + COPY_SLACK);
    generator->zipf = malloc(ZIPF_KEYS * sizeof *generator->zipf);
    if (!generator->value || !generator->zipf)
        return error_no_memory(error);
    for (int key = 0; on[AXIS_KEYS] == KEYS_ZIPF && key < ZIPF_KEYS; key++)
        generator->zipf[key] = (key ? generator->zipf[key - 1] : 0) + 1.0 / (key + 1);
    struct collector_config config = {.memory = memory,
                                      .partitioner = &generator->partitioner.base,
                                      .writer = &generator->writer,
                                      .error = error};
    return collector_init(&generator->collector, &config);
}

int workload_write(struct workload *workload, size_t memory, struct error *error)
{
    const uint64_t *on = workload->point.on;
    uint64_t records = divide_up(on[AXIS_BYTES], on[AXIS_RECORD_SIZE]);
    uint32_t maps = workload->maps_each = (uint32_t)divide_up(on[AXIS_BYTES], MAP_SIZE);
    struct generator generator = {.workload = workload};
    int status = prepare(&generator, memory, error);
    for (uint32_t i = 0; !status && i < maps; i++)
        status = write_map(&generator, (uint32_t)workload->rank * maps + i,
                           records / maps + (i < records % maps), error);
    collector_free(&generator.collector);
    free(generator.value);
    free(generator.zipf);
    return status;
}

void workload_free(struct workload *workload)
{
    outputs_free(&workload->outputs, workload->space);
}

static struct reducer_range workload_reducers(const struct workload *workload, int rank)
{
    return reducers_at_home(rank, workload->ranks, (uint32_t)workload->point.on[AXIS_PARTITIONS]);
}

int workload_list(const struct workload *workload, int rank, segment_list *segments,
                  struct error *error)
{
    struct listing listing = {0};
    int status = listing_make_whole(&listing, workload->store, &workload->outputs,
                                    workload_reducers(workload, rank), error);
    ARRAY_FREE(segments);
    *segments = listing.segments;
    ARRAY_FREE(&listing.complete);
    return status;
}

static int read_segment(const struct run_store *store, const struct segment *segment,
                        struct unpacker *unpacker, struct tally *read, struct error *error)
{
    struct segment_reader reader;
    int status = segment_reader_open(&reader, store, segment, READ_BUFFER, unpacker, error);
    while (status >= 0 && (status = segment_reader_next(&reader, error)) > 0)
        tally_record(read, segment->partition, reader.record);
    segment_reader_close(&reader);
    read->run_bytes += segment->extent.size;
    return status;
}

static int erase(struct run_store *store, struct extent extent, struct error *error)
{
    static const char zeros[64 * KIB];
    for (uint64_t done = 0; done < extent.size; done += sizeof zeros)
        if (run_store_write(store,
                            extent_slice(extent, done, MIN(extent.size - done, sizeof zeros)),
                            zeros, error))
            return -1;
    return 0;
}

int workload_check(const struct workload *workload, struct run_store *store,
                   const segment_list *segments, struct tally *read, struct error *error)
{
    struct reducer_range home = workload_reducers(workload, workload->rank);
    struct unpacker unpacker = {0};
    int status = 0;
    for (size_t i = 0; !status && i < segments->count; i++) {
        const struct segment *segment = &segments->items[i];
        if (segment->partition < home.first || segment->partition >= home.past)
            status = error_set(error, "partition %u came to the wrong rank", segment->partition);
        else
            status = read_segment(store, segment, &unpacker, read, error);
        if (!status && segment->map / workload->maps_each != (uint32_t)workload->rank)
            status = erase(store, segment->extent, error);
    }
    unpacker_free(&unpacker);
    return status;
}
