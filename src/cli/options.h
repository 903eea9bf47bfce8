/* The arguments of `faro run`, and the Hadoop properties that stand for its options. */
#ifndef FARO_CLI_OPTIONS_H
#define FARO_CLI_OPTIONS_H

#include "graph/settings.h"

/* Starts zeroed. It borrows from the arguments; its holder frees it, also after an error. */
struct run_options {
    struct settings settings;
    bool json, quiet, help;
    bool is_streaming, has_web;
    uint16_t web_port;
    struct buffer warnings; /* whole lines */

    struct params flags, defines;
    char *output, *checkpoint;
};

/* `job` is NULL if the first operand names it. An error is one of usage. */
int run_options_parse(struct run_options *options, const char *job, char *const *arguments,
                      struct error *error);
void run_options_free(struct run_options *options);

/* The steps of parsing, for a command with further options of its own. The first takes the option
 * that `next` points to, and moves on to its last argument. */
int run_options_take(struct run_options *options, char *const **next, struct error *error);
/* `as_typed` is the flag's name in messages. */
int run_options_set_flag(struct run_options *options, const char *flag, const char *as_typed,
                         const char *value, struct error *error);
int run_options_define(struct run_options *options, const char *name, const char *value,
                       struct error *error);
/* Does nothing if the property is set already, by -D or by its flag. */
int run_options_define_default(struct run_options *options, const char *name, const char *value,
                               struct error *error);
int run_options_finish(struct run_options *options, const char *output, struct error *error);

#endif
