// Embedding from C++: a callback throws on the last rank, and the program goes on.
#include <faro/mpi.h>

#include <iostream>
#include <memory>
#include <stdexcept>

static bool throws;

FARO_JOB(
    total, .reduce = faro_sum, .key_type = FARO_LONG, .value_type = FARO_LONG,
    .map = [](faro_task *task, faro_bytes key, faro_bytes value) {
        if (throws)
            throw std::runtime_error("no such cell");
        return faro_emit(task, key, value);
    });

using Driver = std::unique_ptr<faro_task, decltype(&faro_close)>;

static void count(faro_task *driver)
{
    for (int i = 0; i < 10; i++)
        faro_emit_long(driver, faro_long(0), i);
    faro_values *mine = faro_data_records(faro_run(driver, "total", faro_emitted(driver)));
    for (int64_t sum; faro_next_long(mine, &sum);)
        std::cout << std::to_string(sum) + "\n" << std::flush;
    if (faro_error(driver))
        std::cout << std::string(faro_error(driver)) + "\n" << std::flush;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    throws = rank == 1;
    count(Driver(faro_open(MPI_COMM_WORLD), faro_close).get());
    throws = false;
    Driver closed_after_finalize(faro_open(MPI_COMM_WORLD), faro_close);
    count(closed_after_finalize.get());
    return MPI_Finalize();
}
