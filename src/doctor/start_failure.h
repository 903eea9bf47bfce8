/* What the words of mpirun, ssh, Slurm and the loader mean when ranks do not start. */
#ifndef FARO_DOCTOR_START_FAILURE_H
#define FARO_DOCTOR_START_FAILURE_H

struct start_failure {
    const char *signs[5]; /* any of which shows it */
    const char *text, *cure;
};

/* NULL if nothing in the words is known to be fatal. */
const struct start_failure *start_failure_find(const char *said);

extern const struct start_failure failure_of_other_build;
/* It follows from many causes, and is found only if none of them is. */
extern const struct start_failure failure_of_mpi;

#endif
