/* The jobs of 'faro kv'. Both need the "kv" output format. */
#ifndef FARO_KV_JOBS_H
#define FARO_KV_JOBS_H

/* Their tasks are no smaller than this, since each makes a range. */
#define KV_LEAST_NEW_RANGE ((uint64_t)32 << 20)

/* Sorts tables by PARAM_KV_KEY, so that its parts are the ranges. */
#define KV_LOAD_JOB "load"
#define KV_LOAD_MARK "faro.kv.loads"
/* Rewrites one version as ranges alone. It needs the "kv" input format, and stored records. */
#define KV_COMPACT_JOB "compact"

#endif
