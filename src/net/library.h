/* The MPI library in use, in words, for the record of a measurement. Both append. */
#ifndef FARO_NET_LIBRARY_H
#define FARO_NET_LIBRARY_H

#include "base/buffer.h"
#include "net/world.h"

void library_describe_version(struct buffer *to);
/* Such as "pml=ob1 btl=self,tcp". */
void library_describe_transport(const struct world *world, struct buffer *to);

#endif
