/* A program that uses HDF5 before, between and after Faro's jobs do. */
#include <faro/mpi.h>
#include <hdf5.h>

FARO_JOB(total, .value_type = FARO_LONG, .reduce = faro_sum);

static herr_t on_error(hid_t stack, void *words)
{
    (void)stack;
    return puts(words);
}

static void save(faro_task *driver, const char *directory)
{
    H5Eset_auto2(H5E_DEFAULT, on_error, "its own handler");
    faro_emit_long(driver, faro_text("key"), 1);
    faro_save(driver, "total", faro_emitted(driver), directory);
    H5Fopen("missing.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    faro_task *driver = faro_open(MPI_COMM_WORLD);
    faro_set_option(driver, "--output-format", "hdf5");
    save(driver, "first");
    H5close();
    save(driver, "second");
    /* The library writes this as the program exits. */
    H5Gcreate2(H5Fcreate("own.h5", H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT), "left_open",
               H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return faro_close(driver) | MPI_Finalize();
}
