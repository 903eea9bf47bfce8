/* From a command as the user wrote it to a program that can be started. No shell reads it. */
#ifndef FARO_STREAMING_FILES_PROGRAM_H
#define FARO_STREAMING_FILES_PROGRAM_H

#include "base/params.h"
#include "base/system/word_list.h"

/* Adds a command's words. They split at spaces outside quotes, and at every quote, as in Hadoop. */
void split_command(const char *command, struct word_list *list);

/* The name under which the file that a word names was shipped, or NULL. */
const char *shipped_name(const char *word, const struct params *params);

/* Appends the path of the program that a command's first word names: a shipped file, one in the
 * working or the submit directory, or one on PATH.
 * It names what would keep a script from running. */
int find_program(const char *word, const char *directory, const struct params *params,
                 struct buffer *path, struct error *error);

#endif
