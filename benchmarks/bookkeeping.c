/* What one rank holds to keep track of a shuffle of 10 TB on 10,000 ranks. The structures and the
 * code are the engine's, but segments have no bytes, and every peer's outputs are like this rank's.
 */
#include "base/clock.h"
#include "base/units.h"
#include "net/links.h"
#include "net/topology.h"
#include "shuffle/inbox.h"
#include "sort/runs/run_writer.h"

#include <malloc.h>
#include <stdio.h>

enum { RANKS = 10000, SPLITS_EACH = 8, MAX_LISTED = 4096 };

#define SPLIT_SIZE (128 * MIB)

struct shape {
    uint32_t reducers;
    uint64_t run_size;
};

struct rank_model {
    struct run_host host;
    struct shape shape;
    struct run_store store;
    struct run_space space;
    extent_list granted;
    struct outputs outputs;
    struct inbox *inbox;
    struct error error;
};

static uint64_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static int grant(struct run_host *host, uint64_t size, struct extent *granted, struct error *error)
{
    struct rank_model *rank = (struct rank_model *)host;
    if (run_space_grant(&rank->space, size, granted, error))
        return -1;
    return ARRAY_PUSH(&rank->granted, *granted) ? 0 : error_no_memory(error);
}

static int write_run(struct rank_model *rank, struct run_writer *writer)
{
    uint64_t size = rank->shape.run_size / rank->shape.reducers;
    struct extent run;
    if (grant(&rank->host, rank->shape.run_size, &run, &rank->error))
        return -1;
    for (uint32_t reducer = 0; reducer < rank->shape.reducers; reducer++) {
        struct segment segment = {writer->open.map, writer->open.sequence++, reducer,
                                  .extent = extent_slice(run, reducer * size, size)};
        if (!ARRAY_PUSH(&writer->segments, segment))
            return error_no_memory(&rank->error);
    }
    return run_writer_end_run(writer);
}

/* Each split is a task of its own, which is the worst case. */
static int run_map(struct rank_model *rank, uint32_t split)
{
    struct run_writer writer;
    int status = run_writer_init(&writer, &rank->host, split, &rank->error);
    writer.indexes_early = true;
    for (uint64_t done = 0; !status && done < SPLIT_SIZE; done += rank->shape.run_size)
        status = write_run(rank, &writer);
    if (!status)
        status = run_writer_index(&writer);
    struct map_output output = {
        .attempt = {TASK_MAP, split, 0}, .indexes = writer.indexes, .extents = rank->granted};
    writer.indexes = (index_list){0};
    rank->granted = (extent_list){0};
    run_writer_free(&writer);
    if (!outputs_hold(&rank->outputs, &rank->space, output) ||
        !outputs_serve(&rank->outputs, output.attempt, false))
        return error_no_memory(&rank->error);
    return status;
}

static int land(struct rank_model *rank, struct listing *listing, struct delivery *delivery)
{
    static char entries[MAX_LISTED * INDEX_ENTRY_SIZE];
    struct extent landing;
    if (run_space_grant(&rank->space, landing_size(listing), &landing, &rank->error))
        return -1;
    if (!delivery_keep(delivery, &rank->space, landing) ||
        !delivery_index(delivery, listing, landing, entries))
        return error_no_memory(&rank->error);
    return run_store_write(&rank->store, landing_index(listing, landing), entries, &rank->error);
}

static int pull_from(struct rank_model *rank, int peer)
{
    struct excerpt all = {rank->outputs.catalogue, 0};
    struct listing listing = {0};
    struct delivery delivery = {0};
    int status = 0;
    while (!status && !excerpt_ends_at(&all, listing.next)) {
        struct listing_request request = {rank->inbox->reducers, listing.next, MAX_LISTED,
                                          48 * MIB};
        if (!listing_make(&listing, &rank->store, &all, request))
            status = error_no_memory(&rank->error);
        for (size_t i = 0; i < listing.segments.count; i++)
            listing.segments.items[i].map += (uint32_t)peer * SPLITS_EACH;
        for (size_t i = 0; i < listing.complete.count; i++)
            listing.complete.items[i].first += (uint32_t)peer * SPLITS_EACH;
        if (!status && !(status = land(rank, &listing, &delivery)) && !listing.is_partial)
            inbox_take(rank->inbox, &rank->space, peer, &listing, &delivery);
    }
    delivery_free(&delivery, &rank->space);
    listing_free(&listing);
    return status;
}

static int gather(struct rank_model *rank)
{
    rank->inbox = inbox_create(INBOX_HOME, reducers_at_home(0, RANKS, rank->shape.reducers),
                               RANKS * SPLITS_EACH, RANKS, NULL);
    if (!rank->inbox)
        return error_no_memory(&rank->error);
    inbox_take_own(rank->inbox, &rank->outputs, 0);
    for (int peer = 1; peer < RANKS; peer++)
        if (pull_from(rank, peer))
            return -1;
    return inbox_is_complete(rank->inbox) ? 0 : error_set(&rank->error, "some splits did not come");
}

static int list_first_reducer(struct rank_model *rank, segment_list *segments)
{
    const index_list *indexes = &rank->inbox->contents.indexes;
    uint32_t damaged_map;
    for (size_t i = 0; i < indexes->count; i++)
        if (index_find(&rank->store, &indexes->items[i], (struct reducer_range){0, 1}, segments,
                       &damaged_map, &rank->error))
            return -1;
    segments_sort(segments);
    return 0;
}

static uint64_t size_of_indexes(const index_list *indexes)
{
    uint64_t size = 0;
    for (size_t i = 0; i < indexes->count; i++)
        size += indexes->items[i].entries.size;
    return size;
}

static void print_size(const char *what, uint64_t size)
{
    printf("  %-48s %s\n", what, format_size(size).text);
}

static int measure(struct rank_model *rank)
{
    const char *scratch = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
    if (run_store_create(&rank->store, KIB, scratch, 1, &rank->error) ||
        run_space_init(&rank->space, &rank->store, &rank->error))
        return -1;
    uint64_t at_start = heap_in_use();
    for (uint32_t split = 0; split < SPLITS_EACH; split++)
        if (run_map(rank, split))
            return -1;
    uint64_t after_maps = heap_in_use(), stored = 0;
    if (gather(rank))
        return -1;
    for (size_t i = 0; i < rank->outputs.held.count; i++)
        stored += size_of_indexes(&rank->outputs.held.items[i].indexes);
    print_size("heap, for its own outputs", after_maps - at_start);
    print_size("heap, for all that it has fetched", heap_in_use() - after_maps);
    print_size("run store, for the indexes of its own outputs", stored);
    print_size("run store, for those of all that it has fetched",
               size_of_indexes(&rank->inbox->contents.indexes) - stored);

    segment_list segments = {0};
    int64_t began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    int status = list_first_reducer(rank, &segments);
    printf("  %-48s %s: %s segments, found in %s\n", "a reducer's list, made when it starts",
           format_size(segments.count * sizeof *segments.items).text,
           format_count((int64_t)segments.count).text,
           format_duration(clock_read(CLOCK_PROCESS_CPUTIME_ID) - began).text);
    ARRAY_FREE(&segments);
    return status;
}

static bool measure_shape(struct shape shape)
{
    struct rank_model rank = {{.store = &rank.store, .grant = grant}, .shape = shape};
    printf("%s reducers, runs of %s\n", format_count(shape.reducers).text,
           format_size(shape.run_size).text);
    int status = measure(&rank);
    if (status)
        fprintf(stderr, "%s\n", rank.error.message);
    if (rank.inbox)
        inbox_destroy(rank.inbox, &rank.space);
    outputs_free(&rank.outputs, &rank.space);
    run_space_free(&rank.space);
    run_store_close(&rank.store);
    return !status;
}

static bool measure_peers(void)
{
    const struct world world = {.size = RANKS};
    const int64_t now = 0;
    uint64_t before = heap_in_use();
    struct links *links = links_create(&world, &now);
    bool is_made = links != NULL;
    size_t each = sizeof(struct peer) + sizeof(struct traffic) + sizeof(struct rank_site);
    print_size("heap, for its peers and its links to them", heap_in_use() - before + RANKS * each);
    links_destroy(links);
    return is_made;
}

int main(void)
{
    printf("One of %s ranks, with %d of %s splits of %s\n", format_count(RANKS).text, SPLITS_EACH,
           format_count((int64_t)RANKS * SPLITS_EACH).text, format_size(SPLIT_SIZE).text);
    bool passed = measure_peers();
    passed &= measure_shape((struct shape){10000, 64 * MIB});
    passed &= measure_shape((struct shape){10000, 16 * MIB});
    passed &= measure_shape((struct shape){80000, 64 * MIB});
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
