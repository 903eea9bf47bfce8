/* The libraries and compilers of this host, tried as jobs use them. */
#ifndef FARO_DOCTOR_TOOLS_H
#define FARO_DOCTOR_TOOLS_H

#include "doctor/child.h"

#include <jansson.h>

/* Before MPI starts. The child is ended by the caller. */
int tools_prepare(struct child *child, struct error *error);
/* Sets the host's "libraries" and "compilers": lists of a "name", its "use", and an "error" if it
 * does not work. A library that the build lacks has "built" false. Or it sets "tools_error". */
void tools_examine(struct child *child, int64_t patience, json_t *host);

#endif
