/* The end of a job that writes a keyed table: its parts become one new version, exactly once.
 *
 * The manifest notes the job along with its rows, so a finishing task that runs again, under
 * another master or after --resume, finds that there is nothing left to do. Only the task of the
 * master that holds the job's latest epoch can take the parts. */
#ifndef FARO_KV_FINISH_H
#define FARO_KV_FINISH_H

#include "format/output.h"

/* The name under which a compaction's tasks agree on the version that they read. */
#define KV_COMPACTED_VERSION "compacted-version"

/* The start of the note that tells of the new version. */
#define KV_VERSION_REMARK "this is version "

/* An output format's .join. */
int kv_finish_job(const char *output, const struct output_request *request, bool may_merge,
                  struct error *error);

#endif
