/* A command's arguments and environment may hold passwords, and a job's messages go into its log.
 * So they name a command without its arguments, as in "the mapper 'python3 map.py ...'", and only
 * the user's console puts those back. */
#ifndef FARO_STREAMING_FILES_COMMAND_NAMES_H
#define FARO_STREAMING_FILES_COMMAND_NAMES_H

#include "graph/job_spec.h"
#include "history/secrets.h"

/* Unlike PASSWORD=x, or a program and its arguments in one pair of quotes. */
bool looks_like_a_path(const char *word);
/* By its extension. */
bool looks_like_a_script(const char *word);

void append_command_name(struct buffer *to, const char *role, const char *command);
/* Appends a message with the whole command in place of each name. */
void append_with_whole_commands(struct buffer *to, const char *message,
                                const struct job_request *request);

/* Fills and finishes a zeroed set, which stays empty unless the job is a Streaming one. The caller
 * frees it, also after an error. */
int gather_command_secrets(struct secrets *secrets, const struct job_request *request,
                           struct error *error);

#endif
