/* Takes the user's environment to the ranks that `faro -np` starts, on whichever host.
 *
 * mpirun's -x will not do, since Open MPI 4 refuses it wherever mca_base_env_list is set. But
 * mpirun always passes on variables that begin with OMPI_, over its own connections. So each of the
 * user's travels as the value of one of those, a *carrier*, and is on no command line. */
#ifndef FARO_NET_FORWARDING_H
#define FARO_NET_FORWARDING_H

#include "base/system/word_list.h"

/* In the process that is to become mpirun: sets the carriers. With `unpacker`, it also adds the
 * words that go before the ranks' program, so that this is loaded with the user's variables in
 * place. */
int forwarding_pack(struct word_list *unpacker, const char *program, struct error *error);
/* Whether a variable means the same on any host and in any launch, so that a job may take it along
 * to ranks that are up already. */
bool forwarding_suits_any_rank(const char *entry);
/* In a rank: makes the carried variables its own. */
void forwarding_unpack(void);
/* In a rank's child: leaves the user's variables, and none of a launcher's. */
void forwarding_restore_for_jobs(void);

#endif
