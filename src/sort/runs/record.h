/* The intermediate format. A record is its key's size and its value's size as varints, then the key
 * and the value. A segment is records of one partition, sorted or as they came; a run is the
 * segments of one spill. */
#ifndef FARO_SORT_RUNS_RECORD_H
#define FARO_SORT_RUNS_RECORD_H

#include "sort/runs/run_store.h"

#define RECORD_HEADER_MAX 10

/* For what runs once a record, where the compiler would rather make a call. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct record {
    faro_bytes key, value;
};

/* Takes records one by one. Whoever makes a sink says where its errors go. */
struct record_sink {
    int (*put)(struct record_sink *sink, faro_bytes key, faro_bytes value);
};

/* A key's values. `next` sets `current`, or returns false at their end and ever after. */
struct faro_values {
    bool (*next)(faro_values *values);
    struct record current;
};

typedef int key_comparator(faro_bytes a, faro_bytes b);

#define NO_MAP UINT32_MAX

/* Among equal keys, the order of (map, sequence) is the order of the input. */
struct segment {
    uint32_t map, sequence, partition;
    bool sorted;     /* if not, whoever needs an order sorts it */
    uint32_t origin; /* the rank that ran the map, which sets this */
    struct extent extent;
    uint64_t checksum; /* XXH3 */
};

typedef ARRAY(struct segment) segment_list;

void segments_encode(const segment_list *segments, struct buffer *to);
/* Appends to the list; a lack of memory fails the wire. */
void segments_decode(segment_list *segments, struct wire *from);
/* By partition, then in the order of the input. */
void segments_sort(segment_list *segments);
/* In a sorted list, the index of the first segment of this partition or a later one. */
size_t segments_find_partition(const segment_list *segments, uint32_t partition);

static inline size_t record_size_bound(faro_bytes key, faro_bytes value)
{
    return RECORD_HEADER_MAX + key.size + value.size;
}

/* `to` needs record_size_bound + COPY_SLACK bytes. Returns the record's end. */
static inline char *record_put(char *to, faro_bytes key, faro_bytes value)
{
    if (LIKELY((key.size | value.size) < 128)) {
        *to++ = (char)key.size;
        *to++ = (char)value.size;
    } else {
        to = varint_put(varint_put(to, key.size), value.size);
    }
    return copy_with_slack(copy_with_slack(to, key), value);
}

static inline const char *read_size(const char *from, uint64_t *size)
{
    *size = 0;
    for (int shift = 0;; shift += 7) {
        *size |= (uint64_t)(*from & 127) << shift;
        if (!(*from++ & 128))
            return from;
    }
}

/* Reads a record that this process wrote, and so checks nothing. */
static inline struct record record_at(const char *from)
{
    uint64_t key_size = (unsigned char)from[0], value_size = (unsigned char)from[1];
    const char *key = from + 2;
    if (UNLIKELY((key_size | value_size) >= 128))
        key = read_size(read_size(from, &key_size), &value_size);
    return (struct record){{key, key_size}, {key + key_size, value_size}};
}

/* All of a record that lies as record_put wrote it, its sizes included. */
static inline faro_bytes record_bytes(struct record record)
{
    size_t header = 2;
    for (size_t size = record.key.size; UNLIKELY(size >= 128); size >>= 7)
        header++;
    for (size_t size = record.value.size; UNLIKELY(size >= 128); size >>= 7)
        header++;
    return bytes_of(record.key.data - header, header + record.key.size + record.value.size);
}

static inline const char *record_end(struct record record)
{
    return record.value.data + record.value.size;
}

#endif
