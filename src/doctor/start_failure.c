#include "doctor/start_failure.h"

#include "base/bytes.h"

#define CURE_FOR_PROGRAM                                                                           \
    "Install one build under the same path on every host, or run faro from a shared directory."

static const struct start_failure failure_of_missing_program = {
    {"/usr/bin/env: '", "/usr/bin/env: \u2018", "/usr/bin/nice: ", "could not access",
     "unable to find the specified executable"},
    "faro is missing, or cannot be run",
    CURE_FOR_PROGRAM};

const struct start_failure failure_of_other_build = {
    {"faro: unknown command 'doctor'", "faro: unknown option"},
    "faro is another build than the one that was started",
    CURE_FOR_PROGRAM};

const struct start_failure failure_of_mpi = {
    {"An error occurred in MPI_Init"},
    "MPI does not start in the ranks",
    "Try without the OMPI_MCA_ variables that are set, and with the Open MPI module that Faro was "
    "built with."};

/* A cause comes before its consequences. */
static const struct start_failure failures[] = {
    {{"error while loading shared libraries", "symbol lookup error", "' not found (required by"},
     "a program cannot start, since a library is missing or too old",
     "Install that library there, or load its module in the shell's start-up file. Or build Faro "
     "on the oldest host, with ./configure --without-NAME for an optional library."},
    {{"env: invalid option"},
     "/usr/bin/env is too old to pass the environment on",
     "Install coreutils 8.30 or later, or start Faro with srun --mpi=pmix or plain mpirun."},
    {{"faro: cannot run "},
     "the mpirun that Faro was built with cannot be run",
     "Install Open MPI there again, or build Faro with MPICC=PATH of the one that this site has."},
    {{"orted: not found", "orted: command not found", "orted: No such file", "prted: not found",
      "prted: command not found"},
     "Open MPI is not found there",
     "Install the same Open MPI on every host, and put it on the PATH of ssh HOST COMMAND."},
    {{"Permission denied (", "Host key verification failed"},
     "ssh does not let mpirun in",
     "Make ssh HOST true work without a question: ssh-copy-id HOST sets that up."},
    {{"unable to change to the working directory", "could not change to the",
      "could not\nchange to the"},
     "the current directory is missing",
     "Start faro in a directory that every host mounts under the same path."},
    {{"not included in the current allocation", "not present in the current\nallocation",
      "no allocated resources"},
     "--hosts names a host outside the allocation",
     "Leave --hosts out, and the ranks are dealt over the allocation's nodes."},
    {{"A requested component was not found", "No components were able to be opened"},
     "Open MPI is told to use a component that it lacks or cannot open",
     "Unset the OMPI_MCA_ variable that names it, or mend ~/.openmpi/mca-params.conf."},
    {{"*** Process received signal ***"},
     "a rank crashed",
     "Try without the OMPI_MCA_ and UCX_ variables that are set. If OMPI_MCA_pml=ob1 helps, the "
     "fault "
     "is in Open MPI's support of the fabric."},
};

static bool shows(const struct start_failure *failure, const char *said)
{
    for (size_t i = 0; i < COUNT_OF(failure->signs) && failure->signs[i]; i++)
        if (strstr(said, failure->signs[i]))
            return true;
    return false;
}

const struct start_failure *start_failure_find(const char *said)
{
    if (shows(&failure_of_missing_program, said))
        return &failure_of_missing_program;
    if (shows(&failure_of_other_build, said))
        return &failure_of_other_build;
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        if (shows(&failures[i], said))
            return &failures[i];
    return shows(&failure_of_mpi, said) ? &failure_of_mpi : NULL;
}
