/* Pieces: what tasks leave of a job whose output is a single file. A piece holds one task's records
 * as they were emitted, and the *place* of each, which is the key that it is to be ordered by.
 * docs/formats.md has the bytes. */
#ifndef FARO_FORMAT_PIECE_H
#define FARO_FORMAT_PIECE_H

#include "format/output.h"

typedef int place_comparator(faro_bytes a, faro_bytes b);

/* Records lie before all keys until they are given a place. */
struct place {
    enum { PLACE_BEFORE_KEYS, PLACE_AT_KEY, PLACE_AFTER_KEYS } kind;
    faro_bytes key;
};

/* A NULL comparator is byte order. */
static inline int places_compare(struct place a, struct place b, place_comparator *compare)
{
    if (a.kind != PLACE_AT_KEY || b.kind != PLACE_AT_KEY)
        return (int)a.kind - (int)b.kind;
    return compare ? compare(a.key, b.key) : bytes_compare(a.key, b.key);
}

/* It has no name, since no user chooses it. */
extern const struct output_format piece_format;

/* For the records that follow. */
void piece_set_place(struct record_writer *writer, struct place place, place_comparator *compare);

/* Its holder closes it, also after an error. It keeps no file open between calls, so there can be
 * any number. */
struct piece_reader {
    /* From the piece's start. Its types mean nothing if it has no record. */
    faro_type key_type, value_type;
    bool has_header, is_in_order;
    struct buffer header, header_types;

    /* Valid until the next call. */
    bool has_record;
    faro_bytes key, value;
    struct place place;

    char *path;
    uint64_t offset, size; /* of what has yet to be read, and of the file */
    size_t read_size;
    struct buffer bytes, place_key;
    faro_bytes items, blocks; /* what is left of the block, and of the bytes after it */
};

/* Reads up to the first record, and at least `read_size` bytes at a time. */
int piece_open(struct piece_reader *reader, const char *path, size_t read_size,
               struct error *error);
int piece_next(struct piece_reader *reader, struct error *error);
void piece_close(struct piece_reader *reader);

#endif
