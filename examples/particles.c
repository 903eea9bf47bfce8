/* A simulation that bins its particles at each step.
 *
 * A drop of ink spreads along a tube. Each rank moves its own particles, wherever they drift. Then
 * a job counts the particles in each cell, and rank 0 draws the counts as one line.
 *
 *     mpicc particles.c -o particles $(pkg-config --cflags --libs faro)
 *     mpirun -np 4 ./particles [PARTICLES [STEPS]] */
#include <faro/mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CELLS 60

struct particle {
    double place; /* from 0 to 1 */
    unsigned short random[3];
};

FARO_JOB(bin, .key_type = FARO_LONG, .value_type = FARO_LONG, .combine = faro_sum,
         .reduce = faro_sum);

/* A particle's path follows from its number, so any number of ranks draws the same. */
static struct particle make_particle(long number)
{
    uint64_t seed = (uint64_t)(number + 1) * 0x9e3779b97f4a7c15;
    struct particle particle = {0.3, {0}};
    for (int i = 0; i < 3; i++)
        particle.random[i] = (unsigned short)(seed >> 16 * (i + 1));
    return particle;
}

static void move(struct particle *particle)
{
    double kick = erand48(particle->random) - erand48(particle->random);
    particle->place += 1.03 + 0.1 * kick;
    particle->place -= (int)particle->place; /* the tube is a ring */
}

/* Each cell's count ends on one rank. There are few cells, so rank 0 can have them all. */
static int count_cells(faro_task *driver, const struct particle *particles, long count,
                       long cells[CELLS])
{
    for (long i = 0; i < count; i++)
        faro_emit_long(driver, faro_long((int64_t)(particles[i].place * CELLS)), 1);
    faro_data *sums = faro_run(driver, "bin", faro_emitted(driver));
    if (!sums)
        return -1;

    long own[CELLS] = {0};
    faro_values *mine = faro_data_records(sums);
    for (int64_t sum; faro_next_long(mine, &sum);)
        own[faro_as_long(faro_value_key(mine))] = sum;
    faro_release(sums);
    return MPI_Reduce(own, cells, CELLS, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
}

static void draw(long step, const long cells[CELLS])
{
    long total = 0, fullest = 1;
    for (int cell = 0; cell < CELLS; cell++) {
        total += cells[cell];
        fullest = cells[cell] > fullest ? cells[cell] : fullest;
    }
    printf("step %2ld |", step);
    for (int cell = 0; cell < CELLS; cell++)
        putchar(" .:-=+*#%@"[cells[cell] * 9 / fullest]);
    printf("| %ld particles\n", total);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long total = argc > 1 ? labs(strtol(argv[1], NULL, 10)) : 1000000;
    long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 10;

    long first = total * rank / ranks, count = total * (rank + 1) / ranks - first;
    struct particle *particles = (struct particle *)calloc((size_t)count + 1, sizeof *particles);
    if (!particles)
        return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    for (long i = 0; i < count; i++)
        particles[i] = make_particle(first + i);

    faro_task *driver = faro_open(MPI_COMM_WORLD);
    for (long step = 1, cells[CELLS]; step <= steps; step++) {
        for (long i = 0; i < count; i++)
            move(&particles[i]);
        if (count_cells(driver, particles, count, cells))
            break;
        if (rank == 0)
            draw(step, cells);
    }
    int failed = faro_close(driver); /* which prints the cause */

    free(particles);
    MPI_Finalize();
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
