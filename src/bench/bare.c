#include "bench/bare.h"

#include "base/clock.h"
#include "base/system/pages.h"

#include <limits.h>

struct sizes {
    uint64_t listing, data;
};

/* What is needed only while preparing. */
struct packing {
    struct bench_rank *bench_rank;
    const struct workload *workload;
    int ranks;
    struct sizes *out, *in;
    uint64_t *largest; /* for each rank, the larger of what it sends and what it receives */
    segment_list listing;
    struct buffer encoded, arrived;
};

static int measure(struct bare *bare, struct packing *packing, struct error *error)
{
    size_t ranks = (size_t)packing->ranks;
    int *numbers = calloc(4 * ranks, sizeof *numbers);
    bare->sent.counts = numbers;
    packing->out = calloc(ranks, sizeof *packing->out);
    packing->in = calloc(ranks, sizeof *packing->in);
    packing->largest = calloc(ranks, sizeof *packing->largest);
    if (!numbers || !packing->out || !packing->in || !packing->largest)
        return error_no_memory(error);
    bare->sent.offsets = numbers + ranks;
    bare->received.counts = numbers + 2 * ranks;
    bare->received.offsets = numbers + 3 * ranks;
    for (int peer = 0; peer < packing->ranks; peer++) {
        bool is_self = peer == packing->bench_rank->team.world.rank;
        if (workload_list(packing->workload, peer, is_self ? &bare->own : &packing->listing, error))
            return -1;
        if (is_self)
            continue;
        size_t before = packing->encoded.size;
        segments_encode(&packing->listing, &packing->encoded);
        packing->out[peer] =
            (struct sizes){packing->encoded.size - before, segments_size(&packing->listing)};
    }
    return packing->encoded.failed ? error_no_memory(error) : 0;
}

/* Returns the bytes that the listings or the data then take. */
static uint64_t lay_out(const struct packing *packing, struct portions *portions,
                        const struct sizes *sizes, bool data, int unit)
{
    uint64_t at = 0;
    for (int peer = 0; peer < packing->ranks; peer++) {
        uint64_t count = divide_up(data ? sizes[peer].data : sizes[peer].listing, (uint64_t)unit);
        portions->offsets[peer] = (int)at;
        portions->counts[peer] = (int)count;
        at += count;
    }
    return at * (uint64_t)unit;
}

static int call_mpi(struct bare *bare, struct bench_rank *self, struct error *error)
{
    if (self->team.world.size == 1 ||
        !collective_bare_alltoallv(&self->team.world, &bare->sent, &bare->received, bare->unit))
        return 0;
    error_set(error, "MPI_Alltoallv failed");
    return team_fall_out_of_step(&self->team);
}

static int trade_listings(struct bare *bare, struct packing *packing, struct error *error)
{
    struct bench_rank *self = packing->bench_rank;
    struct collective trade;
    collective_begin_alltoall(&trade, &self->team.world, packing->out, packing->in,
                              sizeof *packing->in);
    if (team_await(&self->team, &trade, error))
        return -1;
    uint64_t size = MAX(lay_out(packing, &bare->sent, packing->out, false, 1),
                        lay_out(packing, &bare->received, packing->in, false, 1));
    bare->sent.data = packing->encoded.data;
    bare->received.data = size <= INT_MAX ? buffer_extend(&packing->arrived, size) : NULL;
    if (team_agree(&self->team, bare->received.data ? 0 : error_no_memory(error), error))
        return -1;
    collective_begin_alltoallv(&trade, &self->team.world, &bare->sent, &bare->received);
    return team_await(&self->team, &trade, error);
}

/* MPI counts in ints, so past a gibibyte the unit is more than a byte. */
static int choose_unit(struct bare *bare, struct packing *packing, struct error *error)
{
    packing->largest[packing->bench_rank->team.world.rank] =
        MAX(lay_out(packing, &bare->sent, packing->out, true, 1),
            lay_out(packing, &bare->received, packing->in, true, 1));
    if (team_share(&packing->bench_rank->team, packing->largest, sizeof *packing->largest, error))
        return -1;
    for (int rank = 0; rank < packing->ranks; rank++)
        while (packing->largest[rank] / (uint64_t)bare->unit > GIB)
            bare->unit *= 2;
    return 0;
}

static int allocate(struct bare *bare, struct packing *packing, struct error *error)
{
    const struct bench_rank *self = packing->bench_rank;
    uint64_t sent = lay_out(packing, &bare->sent, packing->out, true, bare->unit);
    uint64_t received = lay_out(packing, &bare->received, packing->in, true, bare->unit);
    uint64_t runs = MIN(self->budget.arena, packing->workload->written.run_bytes + received);
    if (runs + sent + received > self->machine_memory)
        return error_set(error,
                         "mpi needs %s for its buffers, which this rank's share of memory has no "
                         "room for; lower --bytes, or leave mpi out of --shuffle",
                         format_size(sent + received).text);
    /* An arena's first step has small pages, and so has a last one that is not whole. */
    struct extent out = {MEDIUM_ARENA, HUGE_PAGE, roundup(sent, HUGE_PAGE)};
    struct extent in = extent_slice(out, out.size, received);
    if (run_store_create(&bare->buffers, roundup(in.offset + in.size, HUGE_PAGE),
                         self->budget.scratch, 0, error))
        return -1;
    bare->sent.data = run_store_writable(&bare->buffers, out);
    bare->received.data = memset(run_store_writable(&bare->buffers, in), 0, received);
    return 0;
}

static char *portion_of(const struct bare *bare, const struct portions *portions, int peer)
{
    return portions->data + (size_t)portions->offsets[peer] * (size_t)bare->unit;
}

static int pack(struct bare *bare, struct packing *packing, struct error *error)
{
    struct wire listings = {buffer_bytes(&packing->arrived), false};
    for (int peer = 0; peer < packing->ranks; peer++) {
        if (peer == packing->bench_rank->team.world.rank)
            continue;
        if (workload_list(packing->workload, peer, &packing->listing, error))
            return -1;
        char *to = portion_of(bare, &bare->sent, peer);
        for (size_t i = 0; i < packing->listing.count; i++) {
            struct extent extent = packing->listing.items[i].extent;
            if (run_store_read(&packing->bench_rank->store, extent, to, error))
                return -1;
            to += extent.size;
        }
        size_t first = bare->arriving.count;
        segments_decode(&bare->arriving, &listings);
        uint64_t at = (uint64_t)(portion_of(bare, &bare->received, peer) - bare->buffers.arena);
        for (size_t i = first; i < bare->arriving.count; i++) {
            struct extent *extent = &bare->arriving.items[i].extent;
            *extent = (struct extent){MEDIUM_ARENA, at, extent->size};
            at += extent->size;
        }
    }
    return listings.failed ? error_no_memory(error) : 0;
}

int bare_prepare(struct bare *bare, struct bench_rank *self, const struct workload *workload,
                 struct error *error)
{
    struct packing packing = {
        .bench_rank = self, .workload = workload, .ranks = self->team.world.size};
    bare->unit = 1;
    bool failed = team_agree(&self->team, measure(bare, &packing, error), error);
    if (!failed && packing.ranks > 1)
        failed = trade_listings(bare, &packing, error) || choose_unit(bare, &packing, error) ||
                 team_agree(&self->team,
                            allocate(bare, &packing, error) || pack(bare, &packing, error), error);
    free(packing.out);
    free(packing.in);
    free(packing.largest);
    ARRAY_FREE(&packing.listing);
    buffer_free(&packing.encoded);
    buffer_free(&packing.arrived);
    return failed ? -1 : 0;
}

int bare_run(struct bare *bare, struct bench_rank *self, const struct workload *workload,
             struct sample *sample, struct error *error)
{
    if (bench_rank_start_together(self, error) || call_mpi(bare, self, error))
        return -1;
    sample->micros[PHASE_MOVE] = clock_now() - self->team.waits_since;
    /* Checking must not take the memory's bandwidth from a rank that is still being timed. */
    if (team_meet(&self->team, error))
        return -1;
    int64_t began = clock_now();
    sample->damaged =
        workload_check(workload, &self->store, &bare->own, &sample->read, error) ||
        workload_check(workload, &bare->buffers, &bare->arriving, &sample->read, error);
    sample->micros[PHASE_VERIFY] = clock_now() - began;
    return 0;
}

void bare_free(struct bare *bare)
{
    run_store_close(&bare->buffers);
    free(bare->sent.counts);
    ARRAY_FREE(&bare->own);
    ARRAY_FREE(&bare->arriving);
}
