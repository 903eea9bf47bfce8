#include "format/sizing.h"

#include "base/bytes.h"

/* A split is the geometric mean of this and the input. */
#define SPLIT_SCALE (16 * KIB)
#define MIN_DEFAULT_SPLIT MIB
#define MIN_SPLIT_OF_SLOW_CODE (4 * KIB)
#define SPLIT_PER_SETUP_BYTE 8
#define SPLITS_PER_REDUCER 2
#define MIN_BYTES_PER_REDUCER (4 * MIB)
#define RECORDS_SORTED_IN_CACHE (128 << 10)
#define MAX_DEFAULT_REDUCERS 4096

uint64_t default_split_size(enum sizing sizing, uint64_t bytes)
{
    bool is_first = sizing == SIZING_OF_FIRST_RELEASE;
    uint64_t size = is_first ? 4 * MIB : MIN_DEFAULT_SPLIT;
    while (size < MAX_DEFAULT_SPLIT && size * (is_first ? 16 : size / SPLIT_SCALE) < bytes)
        size *= 2;
    return size;
}

uint64_t split_size_beside_setup(enum sizing sizing, uint64_t bytes, uint64_t setup_bytes)
{
    uint64_t size = default_split_size(sizing, bytes);
    while (size < MAX_DEFAULT_SPLIT && size * FEWEST_SPLITS < bytes &&
           size / SPLIT_PER_SETUP_BYTE < setup_bytes)
        size *= 2;
    return size;
}

static uint64_t reducers_for(uint64_t bytes, uint64_t bytes_for_each)
{
    uint64_t reducers = 1;
    while (reducers < MAX_DEFAULT_REDUCERS && reducers * bytes_for_each < bytes)
        reducers *= 2;
    return reducers;
}

uint64_t default_reducers(enum sizing sizing, uint64_t bytes, bool is_step)
{
    if (sizing == SIZING_OF_FIRST_RELEASE)
        return MAX(reducers_for(bytes, 64 * MIB),
                   is_step ? MIN(reducers_for(bytes, 4 * MIB), 16) : 1);
    return reducers_for(
        bytes, MAX(SPLITS_PER_REDUCER * default_split_size(sizing, bytes), MIN_BYTES_PER_REDUCER));
}

uint64_t reducers_for_records(uint64_t records)
{
    return reducers_for(records, RECORDS_SORTED_IN_CACHE);
}

uint64_t split_size_for_slow_code(uint64_t usual, uint64_t bytes)
{
    return MIN(usual, MAX(divide_up(bytes, FEWEST_SPLITS), MIN_SPLIT_OF_SLOW_CODE));
}

uint64_t reducers_for_costly_parts(uint64_t usual, uint64_t bytes)
{
    return MIN(usual, MAX(reducers_for(bytes, 128 * MIB), 4));
}

uint64_t reducers_for_slow_code(uint64_t usual, uint64_t maps)
{
    return MAX(usual, reducers_for(MIN(maps, FEWEST_SPLITS), SPLITS_PER_REDUCER));
}
