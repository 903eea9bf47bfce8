/* The command line of faro sweep. */
#ifndef FARO_CLI_OPTIONS_SWEEP_OPTIONS_H
#define FARO_CLI_OPTIONS_SWEEP_OPTIONS_H

#include "cli/options/run_options.h"

extern const struct syntax sweep_syntax;

/* The arguments were scanned from `words`, or from some of them. An error is one of usage. */
int sweep_options_read(struct run_options *options, const struct arguments *arguments,
                       char *const *words, struct error *error);

#endif
