/* The checksummed records that images and edit logs are made of. Pure. */
#ifndef FARO_STORE_NAMESPACE_RECORD_H
#define FARO_STORE_NAMESPACE_RECORD_H

#include "base/wire.h"

/* The body's size, its CRC32C, and the CRC32C of those two. */
#define RECORD_HEADER_SIZE 12

/* What is appended between these two is the body. The second takes the first's result. */
size_t checked_record_begin(struct buffer *to);
void checked_record_end(struct buffer *to, size_t start);

enum record_state { RECORD_WHOLE, RECORD_CUT_SHORT, RECORD_DAMAGED };

/* Takes a whole record off the bytes, or leaves them as they are. */
enum record_state checked_record_take(faro_bytes *bytes, struct wire *body);

/* A file's first body starts with its kind and its format's version. */
void record_put_format(struct buffer *to, const char *kind, uint64_t version);
int record_check_format(struct wire *body, const char *kind, uint64_t version, struct error *error);

#endif
