/* The three kinds of record in a shuffle. Each has a canonical key.
 *
 *   pairs   The value is a byte of flags, the key's spelling if it has one, and the user's value.
 *   counts  The value is a FARO_LONG, which the engine adds up. A spelling is as in python/job.h.
 *   sorted  The key ends in a NUL, and is inverted for a reverse order. The value is the record. */
#ifndef FARO_PYTHON_SHUFFLE_H
#define FARO_PYTHON_SHUFFLE_H

enum pair_flags { PAIR_IS_RIGHT = 1 /* in a join */, PAIR_IS_SPELLED = 2 };

#endif
