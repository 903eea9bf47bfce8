/* Jobs inside a running MPI program, on its own communicator. docs/embedding.md is the guide.
 *
 * faro_open gives each rank a driver, to which it emits its records. The calls of faro/chains.h
 * then work on it. faro_run, faro_start and those marked here are collective: all ranks make them,
 * in the same order and with the same options, parameters and shared bytes. Callbacks run in the
 * calling thread, so a crash or a lost rank ends the program.
 *
 * A failure on any rank fails the driver on all, at their next collective call. From then on its
 * calls do nothing, and give NULL or nonzero. A driver is for the thread that opened it. */
#ifndef FARO_MPI_H
#define FARO_MPI_H

#include <faro.h>
#include <mpi.h>

#ifndef OPEN_MPI
#error "Faro runs on Open MPI: compile with the mpicc of the one that it was built with"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Inside an MPI program ---- */

/* Collective. Faro talks on duplicates of the communicator. If it fails, so has the driver, which
 * is NULL only for want of memory. */
FARO_API faro_task *faro_open(MPI_Comm comm);
/* Collective. Frees the driver with all its data, and returns nonzero if anything has failed. */
FARO_API int faro_close(faro_task *driver);
/* Why the driver has failed, or NULL if it has not. Without a driver, the same for the one that
 * this thread closed last. A failure that nobody asks about is printed on stderr. */
FARO_API const char *faro_error(faro_task *driver);

/* An option of faro run, such as "--memory" and "2G", for the jobs that follow. NULL is the
 * default. */
FARO_API int faro_set_option(faro_task *driver, const char *name, const char *value);

/* Collective. All that the ranks have emitted to the driver since the last call, one partition for
 * each. Once a job has read it, the next call releases it. */
FARO_API faro_data *faro_emitted(faro_task *driver);
/* A file, a directory or a pattern, as an INPUT argument of faro run. */
FARO_API faro_data *faro_files(faro_task *driver, const char *path);
/* Collective. As faro_run, but the job writes a new directory, as with faro run. With NULL for the
 * job, a job's output is written as it is. */
FARO_API int faro_save(faro_task *driver, const char *job, faro_data *input, const char *directory);

#ifdef __cplusplus
}
#endif

#endif
