/* The MPI library in use, in words, for the record of a measurement. */
#ifndef FARO_NET_LIBRARY_H
#define FARO_NET_LIBRARY_H

#include "base/buffer.h"

void library_describe_version(struct buffer *to);

#endif
