/* How the launcher starts MPI, so that no fabric is traded away for the sake of outliving a rank.
 *
 * It guesses from Open MPI's settings and its own host's devices. The ranks know better, and may
 * have it start them again before they do anything. */
#ifndef FARO_LAUNCH_TRANSPORT_CHOICE_H
#define FARO_LAUNCH_TRANSPORT_CHOICE_H

#include "launch/mpirun.h"

struct transport_choice {
    enum mpi_mode mode;
    enum recovery offered;
    bool is_guess;     /* the ranks may correct it */
    bool is_asked_for; /* Open MPI's settings name a fabric */
};

struct transport_choice transport_choice_make(struct placement placement);
/* After the ranks have found that the other mode suits them. */
void transport_choice_correct(struct transport_choice *choice);
/* After starts that failed. True if it now does without a fabric, which some hosts may lack. */
bool transport_choice_fall_back(struct transport_choice *choice);

#endif
