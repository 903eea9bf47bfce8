/* Between the control and all that has an effect: the links, the worker, the files, the program. */
#ifndef FARO_RANK_WIRING_H
#define FARO_RANK_WIRING_H

#include "rank/state.h"

/* Makes the rank's control. False if memory ran out. */
bool wire_control(struct rank *rank, uint64_t launch_id);
/* Does for the program what the control has asked since the last call. True if there
 * was anything. */
bool serve_program(struct rank *rank);

#endif
