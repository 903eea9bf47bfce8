/* What a job's input format and SQL share for reading a keyed table. */
#ifndef FARO_KV_READING_H
#define FARO_KV_READING_H

#include "format/input.h"
#include "keyed/table.h"

/* Fills a zeroed span with the keys that the parameters choose. */
int kv_span_asked(struct kv_span *span, const struct kv_table *table, const struct params *params,
                  struct error *error);
/* Adds the one file that stands for a version, which is its manifest, with the size of its rows. */
int kv_add_version_to_plan(struct input_plan *plan, const struct kv_table *table, uint32_t argument,
                           uint64_t size, struct error *error);
/* Puts the table and a row's key before the message, and returns -1. */
int kv_locate_error(const struct kv_table *table, faro_bytes stored_key, struct error *error);

#endif
