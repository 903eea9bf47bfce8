/* Maps' output on its way from a writer, through indexes, checkpoints and listings, to an inbox. */
#include "commit/checkpoint.h"
#include "shuffle/inbox.h"
#include "sort/runs/segment_reader.h"

#include "support.h"

enum { REDUCERS = 300, SPLITS = 8, RANKS = 3, PEER = 1 };

static struct error error;

/* One store stands for both ranks'. */
static struct rig {
    struct run_host host;
    struct run_store store;
    struct run_space space;
    extent_list granted;
    uint64_t activity;
    struct outputs outputs;
    struct buffer expected[REDUCERS]; /* each one's keys, in the order of the input */
} rig;

static int grant(struct run_host *host, uint64_t size, struct extent *granted, struct error *cause)
{
    (void)host;
    int status = run_space_grant(&rig.space, size, granted, cause);
    assert_true(ARRAY_PUSH(&rig.granted, *granted));
    return status;
}

static void trim(struct run_host *host, uint64_t unused)
{
    (void)host;
    struct extent *latest = &rig.granted.items[rig.granted.count - 1];
    latest->size -= unused;
    run_space_release(&rig.space, extent_slice(*latest, latest->size, unused));
}

static void open_rig(uint64_t arena_size)
{
    rig = (struct rig){.host = {&rig.store, grant, trim, &rig.activity, NULL}};
    assert_succeeds(run_store_create(&rig.store, arena_size, ".", 2, &error));
    assert_succeeds(run_space_init(&rig.space, &rig.store, &error));
}

static void close_rig(void)
{
    outputs_free(&rig.outputs, &rig.space);
    run_space_release_all(&rig.space, &rig.granted);
    assert_int_equal(rig.space.arena_free, rig.store.arena_size);
    for (size_t i = 0; i < REDUCERS; i++)
        buffer_free(&rig.expected[i]);
    run_space_free(&rig.space);
    run_store_close(&rig.store);
}

/* A run has a segment for one in `sparseness` of the reducers. Those of odd runs are sorted. */
static void write_runs(struct run_writer *writer, uint32_t map, int runs, uint64_t sparseness)
{
    assert_succeeds(run_writer_init(writer, &rig.host, map, &error));
    writer->indexes_early = true;
    for (int run = 0; run < runs; run++) {
        run_writer_expect(writer, 4 * KIB);
        for (uint32_t reducer = 0; reducer < REDUCERS; reducer++) {
            if (random_below(sparseness))
                continue;
            struct buffer key = {0};
            buffer_printf(&key, "%u.%d.%u ", map, run, reducer);
            assert_succeeds(run_writer_begin_segment(writer, reducer, run % 2));
            assert_succeeds(run_writer_put(writer, buffer_bytes(&key), FARO_EMPTY));
            buffer_printf(&rig.expected[reducer], "%d:%s", run % 2, key.data);
            buffer_free(&key);
        }
        assert_succeeds(run_writer_end_run(writer));
    }
}

static void serve(struct run_writer *writer, uint32_t splits)
{
    assert_succeeds(run_writer_index(writer));
    struct map_output output = {
        .attempt = {TASK_MAP, writer->open.map, 0}, .splits = splits, .indexes = writer->indexes};
    writer->indexes = (index_list){0};
    run_writer_free(writer);
    assert_true(outputs_hold(&rig.outputs, &rig.space, output));
    assert_true(outputs_serve(&rig.outputs, output.attempt, false));
}

static void run_map(uint32_t first, uint32_t splits, int runs, uint64_t sparseness)
{
    struct run_writer writer;
    write_runs(&writer, first, runs, sparseness);
    serve(&writer, splits);
}

static void land(struct listing *listing, struct delivery *delivery)
{
    struct extent landing;
    assert_succeeds(run_space_grant(&rig.space, landing_size(listing), &landing, &error));
    char *bytes = malloc(landing.size), *end = bytes;
    for (size_t i = 0; i < listing->segments.count; i++) {
        assert_succeeds(run_store_read(&rig.store, listing->segments.items[i].extent, end, &error));
        end += listing->segments.items[i].extent.size;
    }
    assert_true(delivery_index(delivery, listing, landing, end));
    assert_succeeds(run_store_write(&rig.store, landing, bytes, &error));
    assert_true(delivery_keep(delivery, &rig.space, landing));
    free(bytes);
}

static void receive_listing(const struct inbox *inbox, struct listing_cursor from,
                            size_t max_segments, struct listing *listing)
{
    struct excerpt excerpt = {0};
    struct listing made = {0};
    struct buffer encoded = {0};
    assert_true(excerpt_take(&excerpt, &rig.outputs, from.index, 1 + random_below(5)));
    struct listing_request request = {inbox->reducers, from, max_segments, random_below(MIB / 16)};
    assert_true(listing_make(&made, &rig.store, &excerpt, request));
    assert_in_range(made.segments.count, 0, max_segments);
    assert_true(made.segments.count == 1 || segments_size(&made.segments) <= request.max_bytes);
    listing_encode(&made, &encoded);
    struct wire wire = {buffer_bytes(&encoded), false};
    listing_decode(listing, &wire);
    assert_false(wire.failed || listing->is_damaged);
    inbox_filter(inbox, listing);
    ARRAY_FREE(&excerpt.indexes);
    listing_free(&made);
    buffer_free(&encoded);
}

static void pull(struct inbox *inbox, int peer, size_t max_segments)
{
    struct listing listing = {.next.index = inbox->listed[peer]};
    struct delivery delivery = {0};
    while (inbox->listed[peer] < rig.outputs.catalogue.count) {
        receive_listing(inbox, listing.next, max_segments, &listing);
        if (listing.segments.count)
            land(&listing, &delivery);
        if (!listing.is_partial)
            inbox_take(inbox, &rig.space, peer, &listing, &delivery);
    }
    listing_free(&listing);
}

static void read_keys(const struct segment *segment, struct buffer *keys)
{
    struct segment_reader reader;
    struct unpacker unpacker = {0};
    assert_succeeds(segment_reader_open(&reader, &rig.store, segment, KIB, &unpacker, &error));
    assert_int_equal(segment_reader_next(&reader, &error), 1);
    buffer_printf(keys, "%d:%.*s", segment->sorted, (int)reader.record.key.size,
                  reader.record.key.data);
    assert_int_equal(segment_reader_next(&reader, &error), 0);
    segment_reader_close(&reader);
}

/* It destroys the inbox. */
static void check_inbox(struct inbox *inbox)
{
    assert_true(inbox_is_complete(inbox));
    for (uint32_t reducer = inbox->reducers.first; reducer < inbox->reducers.past; reducer++) {
        segment_list segments = {0};
        struct buffer keys = {0};
        uint32_t damaged_map;
        for (size_t i = 0; i < inbox->contents.indexes.count; i++)
            assert_succeeds(index_find(&rig.store, &inbox->contents.indexes.items[i],
                                       (struct reducer_range){reducer, reducer + 1}, &segments,
                                       &damaged_map, &error));
        segments_sort(&segments);
        for (size_t i = 0; i < segments.count; i++)
            read_keys(&segments.items[i], &keys);
        assert_string_equal(buffer_text(&keys), buffer_text(&rig.expected[reducer]));
        ARRAY_FREE(&segments);
        buffer_free(&keys);
    }
    inbox_destroy(inbox, &rig.space);
}

static struct inbox *new_inbox(uint32_t first, uint32_t past)
{
    return inbox_create(INBOX_BATCH, (struct reducer_range){first, past}, SPLITS, RANKS, NULL);
}

static void every_reducer_gets_its_segments_once_and_in_order(void **state)
{
    (void)state;
    for (int round = 0; round < 20; round++) {
        open_rig(1 + random_below(2 * MIB));
        for (uint32_t first = 0, splits; first < SPLITS; first += splits) {
            splits = 1 + (uint32_t)random_below(SPLITS - first);
            run_map(first, splits, (int)random_below(40), 1u << random_below(3) * 3);
        }
        uint32_t first = (uint32_t)random_below(REDUCERS);
        uint32_t past = first + 1 + (uint32_t)random_below(REDUCERS - first);
        struct inbox *own = new_inbox(first, past), *remote = new_inbox(first, past);
        inbox_take_own(own, &rig.outputs, 0);
        pull(remote, PEER, 1 + random_below(2000));
        /* A second copy of everything changes nothing. */
        pull(own, PEER, 1 + random_below(2000));
        inbox_take_own(remote, &rig.outputs, 0);
        check_inbox(own);
        check_inbox(remote);
        close_rig();
    }
}

static void a_span_is_taken_only_if_all_of_it_is_new(void **state)
{
    (void)state;
    open_rig(MIB);
    struct inbox *inbox = new_inbox(0, REDUCERS);
    run_map(0, 6, 2, 1);
    pull(inbox, PEER, 100);
    outputs_withdraw(&rig.outputs, 0);
    run_map(0, 2, 0, 1);
    run_map(2, 4, 0, 1);
    pull(inbox, PEER, 100);
    assert_int_equal(inbox->splits_held, 6);

    /* One that comes later sees only the second run. */
    struct inbox *later = new_inbox(0, REDUCERS);
    pull(later, PEER, 100);
    assert_int_equal(later->splits_held, 6);
    assert_int_equal(later->contents.indexes.count, 0);
    inbox_destroy(later, &rig.space);

    run_map(6, 2, 1, 1);
    assert_false(inbox_is_complete(inbox));
    pull(inbox, PEER, 100);
    check_inbox(inbox);
    close_rig();
}

static void what_two_peers_deliver_at_once_is_taken_once(void **state)
{
    (void)state;
    open_rig(MIB);
    run_map(0, SPLITS, 1, 1);
    struct inbox *inbox = new_inbox(0, REDUCERS);
    struct listing listing = {0};
    struct delivery delivery = {0};
    assert_succeeds(
        listing_make_whole(&listing, &rig.store, &rig.outputs, inbox->reducers, &error));
    land(&listing, &delivery);
    pull(inbox, PEER + 1, 100);
    inbox_take(inbox, &rig.space, PEER, &listing, &delivery);
    assert_int_equal(inbox->listed[PEER], 0);
    listing_free(&listing);
    check_inbox(inbox);
    close_rig();
}

static void damage_to_any_byte_of_an_index_names_its_map(void **state)
{
    (void)state;
    open_rig(1);
    run_map(3, 1, 1, 16);
    struct extent entries = rig.outputs.catalogue.items->index.entries;
    struct listing listing = {0};
    for (uint64_t at = 0; at < entries.size; at++) {
        char byte, damaged;
        assert_succeeds(run_store_read(&rig.store, extent_slice(entries, at, 1), &byte, &error));
        damaged = (char)(byte ^ 1 << random_below(8));
        assert_succeeds(
            run_store_write(&rig.store, extent_slice(entries, at, 1), &damaged, &error));
        assert_int_equal(listing_make_whole(&listing, &rig.store, &rig.outputs,
                                            (struct reducer_range){0, REDUCERS}, &error),
                         -1);
        assert_contains(error.message, "map 3 is damaged");
        assert_int_equal(listing.segments.count + listing.complete.count, 0);
        assert_succeeds(run_store_write(&rig.store, extent_slice(entries, at, 1), &byte, &error));
    }
    listing_free(&listing);
    close_rig();
}

static void a_checkpoint_of_many_runs_keeps_order_span_and_sorting(void **state)
{
    (void)state;
    open_rig(MIB / 4);
    struct run_writer writer;
    write_runs(&writer, 0, 40, 1);
    assert_true(writer.indexes.count > 1);
    struct checkpoint_entry saved = {".", {1, 0, 0, 0}, .layout = 7, .digest = 9, .splits = SPLITS};
    assert_succeeds(checkpoint_save(&saved, &writer, false));
    run_writer_free(&writer);

    struct checkpoint_entry entry = {".", saved.place, .layout = 7, .splits = 1};
    assert_succeeds(run_writer_init(&writer, &rig.host, 0, &error));
    assert_int_equal(checkpoint_restore(&entry, &writer), -1);
    entry.splits = 0;
    assert_succeeds(checkpoint_restore(&entry, &writer));
    assert_int_equal(entry.digest, 9);
    serve(&writer, entry.splits);
    struct inbox *inbox = new_inbox(0, REDUCERS);
    inbox_take_own(inbox, &rig.outputs, 0);
    check_inbox(inbox);
    close_rig();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_temp_directory(every_reducer_gets_its_segments_once_and_in_order),
        test_in_temp_directory(a_span_is_taken_only_if_all_of_it_is_new),
        test_in_temp_directory(what_two_peers_deliver_at_once_is_taken_once),
        test_in_temp_directory(damage_to_any_byte_of_an_index_names_its_map),
        test_in_temp_directory(a_checkpoint_of_many_runs_keeps_order_span_and_sorting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
