/* Many hosts in few words, as Slurm writes them. */
#ifndef FARO_DOCTOR_HOST_NAMES_H
#define FARO_DOCTOR_HOST_NAMES_H

#include "base/buffer.h"

/* Appends such as "gpu7,n[01-12,15]". What would go far past `room` bytes is only counted, as in
 * "n[1,3,5] and 20 more". */
void host_names_fold(const char *const *names, size_t count, size_t room, struct buffer *to);

#endif
