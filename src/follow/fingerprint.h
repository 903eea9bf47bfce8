/* Knowing a file's consumed bytes again, in that file or in a copy, without reading them all.
 *
 * A fingerprint has a hash of the stretch before each power of two, and of the one before its end.
 * Together they cover the first 64 KiB. So it also tells whether a shorter file is an earlier copy.
 */
#ifndef FARO_FOLLOW_FINGERPRINT_H
#define FARO_FOLLOW_FINGERPRINT_H

#include "base/params.h"

#define FULLY_FINGERPRINTED (64 * KIB)
#define MOST_STRETCHES 51

struct fingerprint_of_file {
    uint64_t size;
    bool is_of_packed; /* the stretches are of a compressed file's own bytes */
    /* The opening is the first two lines, or 0 bytes if it has fewer. It is always of plain data.
     */
    uint32_t opening_size, opening_hash;
    uint32_t hashes[MOST_STRETCHES];
};

size_t count_stretches(uint64_t size);

/* How a file compares with the bytes of a fingerprint. */
struct likeness {
    bool has_all;     /* it starts with them */
    bool is_part;     /* they start with it, and go on */
    bool shares_some; /* more than two files would by chance, or by a header */
    bool is_hollow;   /* it is compressed and has no data, like any number of others */
};

/* These take the job's parameters, which say what is compressed. A file that has gone, or has
 * become shorter while it was read, is an error that is not permanent. */
int fingerprint_take(struct fingerprint_of_file *print, const char *path, uint64_t size,
                     const struct params *params, struct error *error);
/* What cannot be decoded is like nothing. */
int fingerprint_compare(const struct fingerprint_of_file *print, const char *path,
                        const struct params *params, struct likeness *likeness,
                        struct error *error);
/* 1 if the original starts with all of the copy's data, or with all that can be seen quickly of a
 * compressed one; 0 if not; or -1. */
int is_copy_of(const char *copy, const char *original, const struct params *params,
               struct error *error);

bool is_compressed(const char *path, const struct params *params);

#endif
