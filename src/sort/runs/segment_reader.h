/* Reads a segment's records: in place from the arena, or through a buffer from scratch or if it
 * is compressed. The checksum is complete only at the end, so nothing read is to be trusted before
 * then. */
#ifndef FARO_SORT_RUNS_SEGMENT_READER_H
#define FARO_SORT_RUNS_SEGMENT_READER_H

#include "base/hash.h"
#include "sort/runs/packed_block.h"
#include "sort/runs/record.h"

struct segment_reader {
    struct record record;   /* valid until the next one is read */
    const char *next, *end; /* the window: bytes summed and not yet returned */

    const struct run_store *store;
    struct segment segment;
    uint64_t loaded;
    XXH3_state_t *checksum;
    char *buffer;
    size_t capacity, usual_capacity;
    struct unpacker *unpacker;
    struct packed_header block; /* the latest; its sizes are 0 unless the segment is compressed */
    bool damaged;               /* the error was the segment's fault */
};

/* The caller closes the reader, also after an error. The unpacker must outlive it. */
int segment_reader_open(struct segment_reader *reader, const struct run_store *store,
                        const struct segment *segment, size_t buffer_size,
                        struct unpacker *unpacker, struct error *error);
void segment_reader_close(struct segment_reader *reader);

int segment_reader_next_slowly(struct segment_reader *reader, struct error *error);
/* Skips the rest, and fails if the segment is damaged. */
int segment_reader_verify(struct segment_reader *reader, struct error *error);

/* The stored bytes that have been read. */
uint64_t segment_reader_consumed(const struct segment_reader *reader);
/* Adds the size of all the segment's records. The reader must have read one. */
int segment_reader_measure(struct segment_reader *reader, uint64_t *total, struct error *error);

/* Whether the latest record lies in the arena, and so stays where it is. */
static inline bool segment_reader_is_in_place(const struct segment_reader *reader)
{
    return !reader->buffer;
}

/* Takes the next record if it is short and lies whole in the window, which keeps the earlier ones
 * valid. */
static inline bool segment_reader_take_short(struct segment_reader *reader, faro_bytes *key,
                                             faro_bytes *value)
{
    const char *next = reader->next;
    size_t available = (size_t)(reader->end - next);
    if (UNLIKELY(available < 2))
        return false;
    size_t key_size = (unsigned char)next[0], value_size = (unsigned char)next[1];
    if (UNLIKELY((key_size | value_size) >= 128 || 2 + key_size + value_size > available))
        return false;
    *key = bytes_of(next + 2, key_size);
    *value = bytes_of(next + 2 + key_size, value_size);
    reader->next = next + 2 + key_size + value_size;
    return true;
}

/* 1 with a record, 0 at the end, or -1. */
static inline int segment_reader_next(struct segment_reader *reader, struct error *error)
{
    return LIKELY(segment_reader_take_short(reader, &reader->record.key, &reader->record.value))
               ? 1
               : segment_reader_next_slowly(reader, error);
}

#endif
