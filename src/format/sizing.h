/* How many splits and reducers an input gets if the user does not say. Both follow from the input
 * alone, so that the output does not change with the cluster. They grow with its square root: small
 * input then keeps many slots busy, and large input does not drown in tasks and parts. */
#ifndef FARO_FORMAT_SIZING_H
#define FARO_FORMAT_SIZING_H

#include "base/units.h"

#define MAX_DEFAULT_SPLIT (128 * MIB)
/* A costly setup makes splits longer only while there are more than these. */
#define FEWEST_SPLITS 16
/* Compressed data is taken to hold this many times its size. A measured figure could differ between
 * decoders, and the number of parts with it. */
#define ASSUMED_EXPANSION 6

/* A job keeps for life the rules that it began with, since its finished work was cut by them. */
enum sizing {
    SIZING_BY_ROOT,
    SIZING_OF_FIRST_RELEASE, /* sixteen splits, and a reducer for each 64 MiB */
};

/* These take the bytes of data, after any expansion. */
uint64_t default_split_size(enum sizing sizing, uint64_t bytes);
/* For a job whose setup reads so many bytes for each split. */
uint64_t split_size_beside_setup(enum sizing sizing, uint64_t bytes, uint64_t setup_bytes);
/* For code that is slow for each byte, as an interpreter's is: these take the usual choice. */
uint64_t split_size_for_slow_code(uint64_t usual, uint64_t bytes);
uint64_t reducers_for_slow_code(uint64_t usual, uint64_t maps);
/* A power of two, which divides evenly among the usual numbers of cores. */
uint64_t default_reducers(enum sizing sizing, uint64_t bytes, bool is_step);
/* So many that each sorts its share in the cache. Short records take more memory to sort than to
 * hold, so their bytes would ask for too few. */
uint64_t reducers_for_records(uint64_t records);

/* For a job whose combiner most likely leaves little, where each reducer costs several synced
 * files. */
uint64_t reducers_for_costly_parts(uint64_t usual, uint64_t bytes);

#endif
