/* The pieces of a command or a script that may name files. The text is neither parsed nor run. */
#ifndef FARO_STREAMING_FILES_SHELL_NAMES_H
#define FARO_STREAMING_FILES_SHELL_NAMES_H

#include "base/buffer.h"
#include "base/params.h"

/* Starts with the first two set, which it borrows. */
struct shell_names {
    faro_bytes rest;
    const struct params *params;

    struct buffer name; /* the latest, with values for ~, $NAME and ${NAME} */
    bool is_written;    /* it follows > or tee */
    bool is_place;      /* it follows cd, or is in a list such as PYTHONPATH=a:b */
    bool follows_tee;
    const char *places_end; /* the bytes at which that is over */
};

/* False at the end. */
bool shell_names_next(struct shell_names *names);
/* Frees it. False if memory ran out. */
bool shell_names_end(struct shell_names *names);

/* As the job's commands get it, or NULL. */
const char *command_variable(const struct params *params, faro_bytes name);

#endif
