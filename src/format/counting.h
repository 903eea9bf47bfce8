/* The first records of a range, in any format: counting them, and giving a map no more. */
#ifndef FARO_FORMAT_COUNTING_H
#define FARO_FORMAT_COUNTING_H

#include "base/units.h"
#include "format/input.h"

struct record_count {
    uint64_t records, bytes;
    /* To read just those: a shorter range, or so many of what its reader gives, if that is not 0.
     */
    uint64_t length, given;
};

/* Reads until it has seen `wanted` records, or the range ends. After an error, `count` says how far
 * it came. */
int count_records(const struct input_format *format, const struct input_range *range,
                  const struct params *params, uint64_t wanted, struct record_count *count,
                  struct error *error);

static inline uint64_t records_to_take(const struct input_file *file,
                                       const struct input_range *range)
{
    struct sample_end end = file->sample_end;
    return end.records && end.start == range->start ? end.records : ALL_RECORDS;
}

/* Cuts a batch to the records that are left to take, and counts it off them. Not for slabs. */
void limit_batch(const struct reader *reader, struct batch *batch, uint64_t *left);

/* The parameter that is set if an INPUT argument is only the start of a stream. */
struct short_text cut_stream_parameter(uint32_t argument);

#endif
