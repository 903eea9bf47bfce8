/* A line of map output as one key for the engine, so that plain byte order sorts by the comparator,
 * then by key, then by value. The engine's value is only how often the line occurred, which lets it
 * carry a repeated line once.
 *
 * In order: the partition, in 3 bytes, if a program chose it; the comparator's bytes, closed, if
 * there is a comparator; the line's key, closed; its value. */
#ifndef FARO_STREAMING_CONFIG_SORT_KEY_H
#define FARO_STREAMING_CONFIG_SORT_KEY_H

#include "base/buffer.h"

#define PARTITION_SIZE 3

struct line {
    faro_bytes key, value;
    bool separated; /* false for a line that had too few separators */
};

struct sort_key_layout {
    bool has_partition, has_order;
};

/* Appends bytes so that their end shows and their order is kept: a zero gains 0xff, and a zero with
 * the flag, 0 or 1, closes them. */
void append_closed(struct buffer *to, faro_bytes bytes, bool flag);

/* The partition is left at 0. */
void sort_key_append(struct buffer *to, struct sort_key_layout layout, faro_bytes order,
                     const struct line *line);
/* The line points into the sort key, or into `room` if its key holds zeros. Returns how many bytes
 * at the start are the same for all lines with this key, or 0 if the sort key is malformed. */
size_t sort_key_read(faro_bytes sort_key, struct sort_key_layout layout, struct buffer *room,
                     struct line *line);

/* A group is that start. The byte after it is its flag, and never the mark of an escaped zero. */
static inline bool sort_key_has_group(faro_bytes sort_key, faro_bytes group)
{
    return sort_key.size > group.size && (unsigned char)sort_key.data[group.size] <= 1 &&
           bytes_equal(bytes_of(sort_key.data, group.size), group);
}

static inline void sort_key_set_partition(char *sort_key, uint32_t partition)
{
    for (int i = PARTITION_SIZE; i-- > 0; partition >>= 8)
        sort_key[i] = (char)partition;
}

static inline uint32_t sort_key_partition(faro_bytes sort_key)
{
    const unsigned char *bytes = (const unsigned char *)sort_key.data;
    return (uint32_t)(bytes[0] << 16 | bytes[1] << 8 | bytes[2]);
}

#endif
