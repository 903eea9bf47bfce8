/* What -D can set for the "kv" formats, by which jobs read and write keyed tables. */
#ifndef FARO_KV_PARAMETERS_H
#define FARO_KV_PARAMETERS_H

#include "keyed/merge.h"
#include "options/option.h"

#define KV_FORMAT "kv"

#define PARAM_KV_KEY "kv.key"
#define PARAM_KV_KEY_TYPE "kv.key.type"
#define PARAM_KV_KEEP "kv.keep"
#define PARAM_KV_RANGE_SIZE "kv.range.size"
#define PARAM_KV_FROM "kv.from"
#define PARAM_KV_TO "kv.to"
#define PARAM_KV_PREFIX "kv.prefix"
#define PARAM_KV_VERSION "kv.version"
/* For Faro's own jobs: the records of the input, or of the output, are stored keys and rows. */
#define PARAM_KV_READS_STORED "faro.kv.reads.stored"
#define PARAM_KV_WRITES_STORED "faro.kv.writes.stored"
/* Whoever has started the job holds PARAM_KV_VERSION, which the table need no longer keep. */
#define PARAM_KV_IS_HELD "faro.kv.version.held"
/* The output's records bring their own columns, as kv/records.h has it. */
#define PARAM_KV_WRITES_DESCRIBED "faro.kv.writes.described"
/* From a follower: the path of a file with the kv_batch that is to be committed with the rows. */
#define PARAM_KV_BATCH "faro.kv.batch"
/* The name and the text of an entry of KV_BOOKMARKS, which is committed with the rows. */
#define PARAM_KV_BOOKMARK "faro.kv.bookmark"
#define PARAM_KV_BOOKMARK_TEXT "faro.kv.bookmark.text"

#define KV_MOST_KEPT 10000
#define KV_LEAST_RANGE_SIZE (4 * KIB)
#define KV_MOST_RANGE_SIZE GIB

extern const struct option kv_parameters[];

/* These take values that have been checked. */
enum kv_duplicates kv_duplicates_asked(const struct params *params);
/* 0 if it is not set. */
uint64_t kv_number_asked(const struct params *params, const char *name);

#endif
