/* The arguments of `faro streaming`: Hadoop Streaming's options in any order,
 * and those of a job. */
#ifndef FARO_CLI_STREAMING_OPTIONS_H
#define FARO_CLI_STREAMING_OPTIONS_H

#include "base/word_list.h"
#include "cli/options.h"

/* As run_options_parse. The options also borrow from `paths`, which the caller frees. */
int streaming_options_parse(struct run_options *options, char *const *arguments,
                            struct word_list *paths, struct error *error);

#endif
