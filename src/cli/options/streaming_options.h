/* The arguments of `faro streaming`: Hadoop Streaming's options in any order,
 * and those of a job. */
#ifndef FARO_CLI_OPTIONS_STREAMING_OPTIONS_H
#define FARO_CLI_OPTIONS_STREAMING_OPTIONS_H

#include "base/system/word_list.h"
#include "cli/options/run_options.h"

extern const struct syntax streaming_syntax;

/* As run_options_read. The options also borrow from `paths`, which the caller frees. */
int streaming_options_read(struct run_options *options, const struct arguments *arguments,
                           struct word_list *paths, struct error *error);

#endif
