/* What -fs does to a Streaming job's paths. */
#ifndef FARO_CLI_OPTIONS_STREAMING_PATHS_H
#define FARO_CLI_OPTIONS_STREAMING_PATHS_H

#include "base/system/word_list.h"
#include "graph/job_spec.h"

/* If `default_fs` names the store, leads the inputs and the output that have no scheme into it, as
 * `faro fs` does. They then borrow from `kept`, which the caller frees, also after an error. */
int resolve_bare_paths(const char *default_fs, struct job_request *request, const char **output,
                       struct word_list *kept, struct error *error);

#endif
