/* A transport as the log and --json have it, and in words. */
#ifndef FARO_HISTORY_TRANSPORT_RECORD_H
#define FARO_HISTORY_TRANSPORT_RECORD_H

#include "base/buffer.h"
#include "net/transport.h"

#include <jansson.h>

/* The caller owns it; NULL if memory ran out. */
json_t *transport_record(const struct transport *transport);
/* Appends one line, without its end; or nothing for NULL and for a single rank. */
void transport_record_describe(const json_t *record, struct buffer *to);

#endif
