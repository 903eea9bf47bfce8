/* Records go through the collector and the merger, and must come out as from a stable sort. */
#include "shuffle/listing.h"
#include "sort/collector.h"
#include "sort/merger.h"
#include "sort/runs/run_space.h"
#include "support.h"

enum { MAPS = 5, SPLITS_IN_MAP = 3, PARTITIONS = 3, TINY_MEMORY = 192 * 1024, PLENTY = 64 << 20 };

struct emitted {
    struct buffer key, value;
    size_t position;
    int partition;
};

static struct error error;
static const struct codec *codec; /* of the next rig */

static struct rig {
    struct run_store store;
    struct run_space space;
    struct run_host host;
    struct extent latest_grant;
    uint64_t activity;
    struct hash_partitioner by_hash;
    ARRAY(struct emitted) emitted;
    segment_list segments, merged;
    struct sorter sorter;
    size_t reducer_memory, dealt;
    bool unsorted;
} rig;

static int grant(struct run_host *host, uint64_t size, struct extent *granted, struct error *cause)
{
    (void)host;
    int status = run_space_grant(&rig.space, size, granted, cause);
    rig.latest_grant = *granted;
    return status;
}

static void trim(struct run_host *host, uint64_t unused)
{
    (void)host;
    rig.latest_grant.size -= unused;
    run_space_release(&rig.space, extent_slice(rig.latest_grant, rig.latest_grant.size, unused));
}

static void give_reducers(size_t memory)
{
    rig.reducer_memory = memory;
    sorter_free(&rig.sorter);
    assert_succeeds(sorter_init(&rig.sorter, sorter_share(memory), &error));
}

static void open_rig(uint64_t arena_size)
{
    rig = (struct rig){.host = {.store = &rig.store,
                                .grant = grant,
                                .trim = trim,
                                .activity = &rig.activity,
                                .codec = codec}};
    assert_succeeds(run_store_create(&rig.store, arena_size, ".", 2, &error));
    assert_succeeds(run_space_init(&rig.space, &rig.store, &error));
    hash_partitioner_init(&rig.by_hash, PARTITIONS, FARO_TEXT);
    give_reducers(TINY_MEMORY);
}

static void close_rig(void)
{
    for (size_t i = 0; i < rig.emitted.count; i++) {
        buffer_free(&rig.emitted.items[i].key);
        buffer_free(&rig.emitted.items[i].value);
    }
    ARRAY_FREE(&rig.emitted);
    ARRAY_FREE(&rig.segments);
    ARRAY_FREE(&rig.merged);
    sorter_free(&rig.sorter);
    run_space_free(&rig.space);
    run_store_close(&rig.store);
}

/* ---- Input ---- */

static void make_up_records(size_t count, bool longs)
{
    static const size_t shared_starts[] = {0, 0, 5, 11, 130};
    size_t tail = 2 + random_below(8);
    for (size_t i = 0; i < count; i++) {
        struct emitted record = {.position = i};
        size_t shared = shared_starts[random_below(COUNT_OF(shared_starts))];
        append_random(&record.key, i % 7001 == 7000 ? TINY_MEMORY : shared, LITERAL("k"));
        append_random(&record.key, random_below(tail), LITERAL("\0\x7f\x80\xff"));
        if (longs) {
            char room[COPY_SLACK];
            faro_bytes number = long_encode(room, (int64_t)random_below(1000) - 300);
            buffer_append(&record.value, number.data, number.size);
        } else if (random_below(10)) {
            buffer_printf(&record.value, "%*zu", i % 9001 == 9000 ? 2 * TINY_MEMORY : 0, i);
        }
        record.partition = rig.by_hash.base.choose(&rig.by_hash.base, buffer_bytes(&record.key));
        assert_true(ARRAY_PUSH(&rig.emitted, record));
    }
}

static int64_t as_long(faro_bytes bytes)
{
    int64_t number;
    assert_true(long_decode(bytes, &number));
    return number;
}

/* Adds longs if it folds, and else joins the values, which shows any change in their order. */
static void accumulate(enum fold fold, struct buffer *total, faro_bytes value)
{
    char room[COPY_SLACK];
    if (fold == FOLD_SUM && total->size) {
        value = long_encode(room, as_long(buffer_bytes(total)) + as_long(value));
        buffer_truncate(total, 0);
    }
    buffer_append(total, value.data, value.size);
}

static int combine(struct combiner *combiner, faro_bytes key, faro_values *values,
                   struct record_sink *sink)
{
    struct buffer total = {0};
    while (values->next(values))
        accumulate(combiner->fold, &total, values->current.value);
    int status = sink->put(sink, key, buffer_bytes(&total));
    buffer_free(&total);
    return status;
}

static void collect(struct collector *collector, const struct emitted *record)
{
    faro_bytes key = buffer_bytes(&record->key), value = buffer_bytes(&record->value);
    const struct combiner *combiner = collector->buffer.combiner;
    assert_succeeds(combiner && combiner->fold != FOLD_NONE
                        ? collector_add_long(collector, key, as_long(value))
                        : collector_add(collector, key, value));
}

/* Returns a digest of the splits' digests. */
static uint64_t run_maps(size_t memory, struct combiner *combiner, key_comparator *compare)
{
    struct run_writer writer;
    struct collector collector;
    struct collector_config config = {.memory = memory,
                                      .partitioner = &rig.by_hash.base,
                                      .compare = compare,
                                      .combiner = combiner,
                                      .writer = &writer,
                                      .error = &error,
                                      .splits = MAPS * SPLITS_IN_MAP,
                                      .unsorted = rig.unsorted};
    assert_succeeds(collector_init(&collector, &config));
    uint64_t digests = 0, digest;
    rig.segments.count = 0;
    for (size_t map = 0, next = 0; map < MAPS; map++) {
        assert_succeeds(run_writer_init(&writer, &rig.host, (uint32_t)map, &error));
        for (size_t split = map * SPLITS_IN_MAP; split < (map + 1) * SPLITS_IN_MAP; split++) {
            for (; next < rig.emitted.count * (split + 1) / config.splits; next++)
                collect(&collector, &rig.emitted.items[next]);
            assert_succeeds(collector_end_split(&collector, &digest));
            digests = hash_chain(digests, digest);
        }
        assert_succeeds(collector_finish(&collector));
        for (size_t i = 0; i < writer.segments.count; i++)
            assert_true(ARRAY_PUSH(&rig.segments, writer.segments.items[i]));
        run_writer_free(&writer);
    }
    collector_free(&collector);
    segments_sort(&rig.segments);
    return digests;
}

/* ---- The model ---- */

static int backwards(faro_bytes a, faro_bytes b)
{
    return bytes_compare(b, a);
}

static int compare_emitted(const void *left, const void *right, void *is_backwards)
{
    const struct emitted *a = left, *b = right;
    if (a->partition != b->partition)
        return a->partition - b->partition;
    int order = bytes_compare(buffer_bytes(&a->key), buffer_bytes(&b->key));
    if (order)
        return *(bool *)is_backwards ? -order : order;
    return a->position < b->position ? -1 : 1;
}

static void sort_the_model(bool is_backwards)
{
    qsort_r(rig.emitted.items, rig.emitted.count, sizeof(struct emitted), compare_emitted,
            &is_backwards);
}

/* Returns the first of the model's records after the group. */
static size_t check_group(faro_bytes key, faro_values *values, size_t next,
                          const struct combiner *combiner)
{
    struct buffer expected = {0}, merged = {0};
    enum fold fold = combiner ? combiner->fold : FOLD_NONE;
    size_t first = next, count = 0;
    for (; next < rig.emitted.count && bytes_equal(buffer_bytes(&rig.emitted.items[next].key), key);
         next++)
        accumulate(fold, &expected, buffer_bytes(&rig.emitted.items[next].value));
    for (; values->next(values); count++)
        accumulate(fold, &merged, values->current.value);
    assert_in_range(count, combiner ? 1 : next - first, next - first);
    assert_bytes_equal(buffer_bytes(&merged), buffer_bytes(&expected));
    buffer_free(&expected);
    buffer_free(&merged);
    return next;
}

static int open_merger(struct merger *merger, uint32_t partition, uint32_t fan_in,
                       key_comparator *compare)
{
    rig.merged.count = 0;
    for (size_t i = 0; i < rig.segments.count; i++)
        if (rig.segments.items[i].partition == partition)
            assert_true(ARRAY_PUSH(&rig.merged, rig.segments.items[i]));
    struct merge_config config = {.host = &rig.host,
                                  .compare = compare,
                                  .memory = rig.reducer_memory,
                                  .sorter = &rig.sorter,
                                  .fan_in = fan_in,
                                  .unsorted = rig.unsorted};
    return merger_open(merger, &config, &rig.merged, &error);
}

/* Returns how many records were rewritten. */
static uint64_t check_merge(uint32_t fan_in, const struct combiner *combiner,
                            key_comparator *compare)
{
    size_t next = 0;
    uint64_t rewritten = 0;
    for (uint32_t partition = 0; partition < PARTITIONS; partition++) {
        struct merger merger;
        assert_succeeds(open_merger(&merger, partition, fan_in, compare));
        for (faro_bytes key; merger_next_group(&merger, &key);)
            next = check_group(key, &merger.values, next, combiner);
        assert_false(merger.failed);
        assert_int_equal(merger_consumed(&merger), segments_size(&rig.merged));
        rewritten += merger.rewritten_records;
        merger_close(&merger);
    }
    assert_int_equal(next, rig.emitted.count);
    return rewritten;
}

static size_t count_sorted_segments(void)
{
    size_t sorted = 0;
    for (size_t i = 0; i < rig.segments.count; i++)
        sorted += rig.segments.items[i].sorted;
    return sorted;
}

static void check_against_the_model(struct combiner *combiner, key_comparator *compare)
{
    static const size_t counts[] = {0, 3, 30000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        open_rig(MIB);
        make_up_records(counts[i], combiner && combiner->fold != FOLD_NONE);
        uint64_t digest_in_plenty = run_maps(PLENTY, combiner, compare);
        segment_list from_plenty = rig.segments;
        if (!combiner || !compare)
            assert_int_equal(count_sorted_segments(), 0);
        rig.segments = (segment_list){0};
        assert_int_equal(run_maps(TINY_MEMORY, combiner, compare), digest_in_plenty);
        if (counts[i])
            sort_the_model(compare != NULL);
        bool is_large = counts[i] > 1000;
        assert_true(!is_large || combiner || count_sorted_segments() > (size_t)3 * PARTITIONS);
        for (uint32_t fan_in = 2; fan_in <= 3; fan_in++)
            assert_true(check_merge(fan_in, combiner, compare) > 0 ||
                        count_sorted_segments() <= (size_t)fan_in * PARTITIONS);
        /* The maps have sorted what such a reducer cannot. */
        assert_int_equal(check_merge(1000, combiner, compare), 0);

        ARRAY_FREE(&rig.segments);
        rig.segments = from_plenty;
        uint64_t rewritten = check_merge(1000, combiner, compare);
        if (!combiner)
            assert_int_equal(rewritten, is_large ? counts[i] : 0);
        give_reducers(PLENTY);
        assert_int_equal(check_merge(1000, combiner, compare), 0);
        close_rig();
    }
}

static void plain_records(void **state)
{
    (void)state;
    check_against_the_model(NULL, NULL);
    check_against_the_model(NULL, backwards);
}

static void input_that_is_in_order_or_nearly(void **state)
{
    (void)state;
    for (size_t variant = 0; variant < 8; variant++) {
        bool comes_backwards = variant & 1, goes_backwards = variant & 2;
        open_rig(MIB);
        make_up_records(30000, false);
        sort_the_model(comes_backwards);
        struct emitted *records = rig.emitted.items;
        for (int swaps = variant & 4 ? 20 : 0; swaps > 0; swaps--) {
            size_t a = random_below(rig.emitted.count), b = random_below(rig.emitted.count);
            struct emitted moved = records[a];
            records[a] = records[b];
            records[b] = moved;
        }
        for (size_t i = 0; i < rig.emitted.count; i++)
            records[i].position = i;
        run_maps(TINY_MEMORY, NULL, goes_backwards ? backwards : NULL);
        assert_true(count_sorted_segments() > MAPS);
        sort_the_model(goes_backwards);
        check_merge(1000, NULL, goes_backwards ? backwards : NULL);
        close_rig();
    }
}

static void records_under_a_combiner(void **state)
{
    (void)state;
    check_against_the_model(&(struct combiner){.run = combine}, NULL);
    check_against_the_model(&(struct combiner){.run = combine}, backwards);
}

static void folded_longs(void **state)
{
    (void)state;
    check_against_the_model(&(struct combiner){.run = combine, .fold = FOLD_SUM}, NULL);
    check_against_the_model(&(struct combiner){.run = combine, .fold = FOLD_SUM}, backwards);
}

/* Its results say how many values it got. */
static int count_values(struct combiner *combiner, faro_bytes key, faro_values *values,
                        struct record_sink *sink)
{
    (void)combiner;
    int64_t count = 0;
    char room[COPY_SLACK];
    while (values->next(values))
        count += as_long(values->current.value);
    return sink->put(sink, key, long_encode(room, count));
}

static void a_combiner_that_rounds_gets_one_split_at_a_time(void **state)
{
    (void)state;
    for (int rounds = 0; rounds < 2; rounds++) {
        open_rig(MIB);
        for (size_t i = 0; i < (size_t)100 * MAPS * SPLITS_IN_MAP; i++) {
            struct emitted record = {0};
            char room[COPY_SLACK];
            buffer_append(&record.value, room, long_encode(room, 1).size);
            assert_true(ARRAY_PUSH(&rig.emitted, record));
        }
        run_maps(PLENTY, &(struct combiner){.run = count_values, .rounds = rounds}, NULL);
        struct merger merger;
        assert_succeeds(open_merger(&merger, rig.segments.items[0].partition, 0, NULL));
        while (merger_next_record(&merger))
            assert_int_equal(as_long(merger.values.current.value),
                             rounds ? 100 : 100 * SPLITS_IN_MAP);
        assert_int_equal(merger.records, rounds ? MAPS * SPLITS_IN_MAP : MAPS);
        merger_close(&merger);
        close_rig();
    }
}

static int deal_in_turn(const struct partitioner *partitioner, faro_bytes key)
{
    (void)key;
    return (int)(rig.dealt++ % partitioner->partitions);
}

static void a_digest_shows_other_partitions_also_under_a_combiner(void **state)
{
    (void)state;
    open_rig(MIB);
    make_up_records(3000, true);
    rig.by_hash.base = (struct partitioner){deal_in_turn, PARTITIONS, .has_state = true};
    struct combiner combiner = {.run = combine, .fold = FOLD_SUM};
    uint64_t digest = run_maps(PLENTY, &combiner, NULL);
    rig.dealt = 0;
    assert_int_equal(run_maps(TINY_MEMORY, &combiner, NULL), digest);
    rig.dealt = 1;
    assert_int_not_equal(run_maps(PLENTY, &combiner, NULL), digest);
    close_rig();
}

static void compressed_records(void **state)
{
    (void)state;
    codec = codec_by_id(codec_by_id(CODEC_LZ4)->method ? CODEC_LZ4 : CODEC_DEFLATE);
    check_against_the_model(NULL, NULL);
    check_against_the_model(&(struct combiner){.run = combine}, backwards);
    codec = NULL;
}

static uint64_t stored_bytes(void)
{
    uint64_t total = 0;
    for (size_t i = 0; i < rig.segments.count; i++)
        total += rig.segments.items[i].extent.size;
    return total;
}

static void every_codec_shrinks_runs(void **state)
{
    (void)state;
    open_rig(64 * KIB);
    make_up_records(3000, false);
    uint64_t digest = run_maps(TINY_MEMORY, NULL, NULL), plain = stored_bytes();
    for (unsigned id = 1; (rig.host.codec = codec_by_id(id)); id++) {
        if (!rig.host.codec->method)
            continue;
        assert_int_equal(run_maps(TINY_MEMORY, NULL, NULL), digest);
        assert_true(stored_bytes() < plain * 2 / 3);
    }
    /* A merge needs no telling which codec it reads. */
    sort_the_model(false);
    check_merge(2, NULL, NULL);
    close_rig();
}

static void records_that_will_not_shrink_fit_their_room(void **state)
{
    (void)state;
    open_rig(MIB);
    rig.host.codec = codec_by_id(CODEC_DEFLATE);
    make_up_records(1500, false);
    for (size_t i = 0; i < rig.emitted.count; i++) {
        struct buffer *value = &rig.emitted.items[i].value;
        for (size_t words = i % 300 ? 100 : 10000 + random_below(20000); words > 0; words--)
            store64(buffer_extend(value, 8), random_bits());
    }
    run_maps(TINY_MEMORY, NULL, NULL);
    sort_the_model(false);
    check_merge(4, NULL, NULL);
    close_rig();
}

/* ---- Without sorting ---- */

static void check_partition_is_as_emitted(uint32_t partition)
{
    struct merger merger;
    faro_bytes first_key;
    assert_succeeds(open_merger(&merger, partition, 2, NULL));
    bool has_group = merger_next_group(&merger, &first_key);
    size_t count = 0;
    for (size_t i = 0; i < rig.emitted.count; i++) {
        const struct emitted *expected = &rig.emitted.items[i];
        if ((uint32_t)expected->partition != partition)
            continue;
        assert_true(merger.values.next(&merger.values));
        assert_bytes_equal(merger.values.current.key, buffer_bytes(&expected->key));
        assert_bytes_equal(merger.values.current.value, buffer_bytes(&expected->value));
        if (!count++)
            assert_bytes_equal(first_key, buffer_bytes(&expected->key));
    }
    assert_int_equal(has_group, count > 0);
    assert_false(merger_next_group(&merger, &first_key));
    assert_false(merger.failed);
    assert_int_equal(merger.records, count);
    assert_int_equal(merger.rewritten_records, 0);
    assert_int_equal(merger_consumed(&merger), segments_size(&rig.merged));
    merger_close(&merger);
}

static void unsorted_records_keep_their_order(void **state)
{
    (void)state;
    static const size_t counts[] = {0, 3, 20000}, memories[] = {16 * MIB, TINY_MEMORY, 4 * KIB};
    static const uint32_t widths[] = {1, PARTITIONS, 500};
    for (size_t i = 0; i < COUNT_OF(counts) * COUNT_OF(widths); i++) {
        uint32_t partitions = widths[i % COUNT_OF(widths)];
        open_rig(MIB);
        rig.unsorted = true;
        hash_partitioner_init(&rig.by_hash, partitions, FARO_TEXT);
        make_up_records(counts[i / COUNT_OF(widths)], false);
        uint64_t first_digest = 0;
        for (size_t m = 0; m < COUNT_OF(memories); m++) {
            rig.host.codec = (i + m) % 2 ? codec_by_id(CODEC_DEFLATE) : NULL;
            uint64_t digest = run_maps(memories[m], NULL, NULL);
            first_digest = m ? first_digest : digest;
            assert_int_equal(digest, first_digest);
            for (uint32_t partition = 0; partition < partitions; partition++)
                check_partition_is_as_emitted(partition);
        }
        close_rig();
    }
}

/* ---- Damage ---- */

static void flip(struct extent byte, unsigned char bits)
{
    unsigned char value;
    assert_succeeds(run_store_read(&rig.store, byte, &value, &error));
    value ^= bits;
    assert_succeeds(run_store_write(&rig.store, byte, &value, &error));
}

static void check_damage_is_traced(uint64_t arena_size, const char *place, bool unsorted)
{
    open_rig(arena_size);
    rig.unsorted = unsorted;
    make_up_records(3000, false);
    for (int trial = 0; trial < 300; trial++) {
        /* Mostly sorted by the maps; then by the reducer, in pieces; then all at once. */
        if (trial % 100 == 0) {
            run_maps(trial ? PLENTY : TINY_MEMORY, NULL, NULL);
            give_reducers(trial == 200 ? PLENTY : trial ? 16 * KIB : TINY_MEMORY);
        }
        struct segment victim = rig.segments.items[random_below(rig.segments.count)];
        struct extent byte = extent_slice(victim.extent, random_below(victim.extent.size), 1);
        unsigned char bits = (unsigned char)(1 << random_below(8));
        flip(byte, bits);
        struct merger merger;
        if (!open_merger(&merger, victim.partition, trial % 2 ? 2 : 1000, NULL)) {
            while (merger_next_record(&merger))
                continue;
            assert_true(merger.failed);
        }
        assert_int_equal(merger.damaged_map, victim.map);
        assert_contains(error.message, place);
        merger_close(&merger);
        flip(byte, bits);
    }
    close_rig();
}

static void a_flipped_bit_is_traced_to_its_map(void **state)
{
    (void)state;
    for (int unsorted = 0; unsorted < 2; unsorted++) {
        codec = NULL;
        check_damage_is_traced(16 * MIB, "damaged in memory", unsorted);
        check_damage_is_traced(1, "damaged in .", unsorted);
        codec = codec_by_id(codec_by_id(CODEC_LZ4)->method ? CODEC_LZ4 : CODEC_DEFLATE);
        check_damage_is_traced(16 * MIB, "damaged in memory", unsorted);
        check_damage_is_traced(1, "damaged in .", unsorted);
    }
    codec = NULL;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(plain_records),
        test_in_temp_directory(input_that_is_in_order_or_nearly),
        test_in_temp_directory(records_under_a_combiner),
        test_in_temp_directory(folded_longs),
        test_in_temp_directory(a_combiner_that_rounds_gets_one_split_at_a_time),
        test_in_temp_directory(a_digest_shows_other_partitions_also_under_a_combiner),
        test_in_temp_directory(compressed_records),
        test_in_temp_directory(every_codec_shrinks_runs),
        test_in_temp_directory(records_that_will_not_shrink_fit_their_room),
        test_in_temp_directory(unsorted_records_keep_their_order),
        test_in_temp_directory(a_flipped_bit_is_traced_to_its_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
