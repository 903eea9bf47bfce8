/* The arguments of `faro run`, and the Hadoop properties that stand for its options. */
#ifndef FARO_CLI_OPTIONS_H
#define FARO_CLI_OPTIONS_H

#include "rank/settings.h"

/* Starts zeroed. It borrows from the arguments; its holder frees it, also after an error. */
struct run_options {
    struct settings settings;
    bool json, quiet, help;
    struct buffer warnings; /* whole lines */

    struct params flags, defines;
    char *output, *checkpoint;
};

/* `job` is NULL if the first operand names it. An error is one of usage. */
int run_options_parse(struct run_options *options, const char *job, char *const *arguments,
                      struct error *error);
void run_options_free(struct run_options *options);

#endif
