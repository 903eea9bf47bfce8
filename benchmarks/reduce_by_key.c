/* A reduce by key inside an MPI program: by Faro, or by hand with MPI_Alltoallv and qsort.
 *
 *     reduce_by_key faro|by-hand PAIRS KEYS
 *
 * Both start from an array of pairs on each rank, and end with an array of that rank's sums. It
 * prints the slowest rank's seconds, the number of keys, and a checksum of the sums. */
#include <faro/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pair {
    int64_t key, value;
};

struct pairs {
    struct pair *items;
    size_t count;
};

static int rank, ranks;

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        exit(MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE));
    return memory;
}

static uint64_t mix(uint64_t number)
{
    number = (number ^ number >> 31) * 0x9e3779b97f4a7c15;
    number = (number ^ number >> 29) * 0xd6e8feb86659fd93;
    return number ^ number >> 32;
}

/* ---- By hand ---- */

static int compare_keys(const void *first, const void *second)
{
    int64_t a = ((const struct pair *)first)->key, b = ((const struct pair *)second)->key;
    return (a > b) - (a < b);
}

static size_t add_up_offsets(const int *counts, int *offsets)
{
    size_t total = 0;
    for (int peer = 0; peer < ranks; total += (size_t)counts[peer++])
        offsets[peer] = (int)total;
    return total;
}

static struct pairs exchange(struct pairs own)
{
    int *counts = allocate(5 * (size_t)ranks, sizeof *counts), *offsets = counts + ranks;
    int *ends = offsets + ranks, *counts_in = ends + ranks, *offsets_in = counts_in + ranks;
    struct pair *sent = allocate(own.count, sizeof *sent);
    for (size_t i = 0; i < own.count; i++)
        counts[own.items[i].key % ranks]++;
    add_up_offsets(counts, offsets);
    add_up_offsets(counts, ends);
    for (size_t i = 0; i < own.count; i++)
        sent[ends[own.items[i].key % ranks]++] = own.items[i];

    MPI_Alltoall(counts, 1, MPI_INT, counts_in, 1, MPI_INT, MPI_COMM_WORLD);
    struct pairs received = {.count = add_up_offsets(counts_in, offsets_in)};
    received.items = allocate(received.count, sizeof *received.items);
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT64_T, &pair);
    MPI_Type_commit(&pair);
    MPI_Alltoallv(sent, counts, offsets, pair, received.items, counts_in, offsets_in, pair,
                  MPI_COMM_WORLD);
    MPI_Type_free(&pair);
    free(sent);
    free(counts);
    return received;
}

static struct pairs reduce_by_hand(struct pairs own)
{
    struct pairs all = exchange(own), sums = {all.items, 0};
    qsort(all.items, all.count, sizeof *all.items, compare_keys);
    for (size_t i = 0; i < all.count; i++) {
        if (sums.count && sums.items[sums.count - 1].key == all.items[i].key)
            sums.items[sums.count - 1].value += all.items[i].value;
        else
            sums.items[sums.count++] = all.items[i];
    }
    return sums;
}

/* ---- By Faro ---- */

FARO_JOB(total, .key_type = FARO_LONG, .value_type = FARO_LONG, .combine = faro_sum,
         .reduce = faro_sum);

static struct pairs reduce_by_faro(struct pairs own)
{
    faro_task *driver = faro_open(MPI_COMM_WORLD);
    for (size_t i = 0; i < own.count; i++)
        faro_emit_long(driver, faro_long(own.items[i].key), own.items[i].value);
    faro_data *totals = faro_run(driver, "total", faro_emitted(driver));
    int64_t keys = faro_data_counter(totals, "Map-Reduce Framework", "REDUCE_OUTPUT_RECORDS");
    struct pairs sums = {allocate((size_t)keys, sizeof *sums.items), 0};
    faro_values *mine = faro_data_records(totals);
    for (int64_t sum; faro_next_long(mine, &sum);)
        sums.items[sums.count++] = (struct pair){faro_as_long(faro_value_key(mine)), sum};
    if (faro_close(driver))
        exit(MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE));
    return sums;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    uint64_t count = strtoull(argv[2], NULL, 10) / (uint64_t)ranks;
    uint64_t keys = strtoull(argv[3], NULL, 10);
    struct pairs own = {allocate(count, sizeof *own.items), count};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t random = mix((uint64_t)rank * count + i + 1);
        own.items[i] = (struct pair){(int64_t)(random % keys), (int64_t)(mix(random) % 1000)};
    }

    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    struct pairs sums = strcmp(argv[1], "faro") ? reduce_by_hand(own) : reduce_by_faro(own);
    double seconds = MPI_Wtime() - began;

    uint64_t found[2] = {sums.count, 0};
    for (size_t i = 0; i < sums.count; i++)
        found[1] += mix(mix((uint64_t)sums.items[i].key) + (uint64_t)sums.items[i].value);
    MPI_Allreduce(MPI_IN_PLACE, found, 2, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.4f %llu %llu\n", seconds, (unsigned long long)found[0],
               (unsigned long long)found[1]);
    free(sums.items);
    free(own.items);
    return MPI_Finalize();
}
