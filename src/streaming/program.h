/* From a command as the user wrote it to a program that can be started. No shell reads it. */
#ifndef FARO_STREAMING_PROGRAM_H
#define FARO_STREAMING_PROGRAM_H

#include "base/params.h"

/* Strings one after another, each with its NUL, and a list of them that ends in NULL. A zeroed one
 * is empty; its holder frees it. */
struct word_list {
    struct buffer text;
    ARRAY(char *) words;
};

void word_list_add(struct word_list *list, faro_bytes word);
/* Fills `words`; false if memory ran out at any point. */
bool word_list_finish(struct word_list *list);
void word_list_free(struct word_list *list);

/* Adds a command's words. They split at spaces outside quotes, and at every quote, as in Hadoop. */
void split_command(const char *command, struct word_list *list);

/* Appends the path of the program that a command's first word names: a shipped file, one in the
 * working or the submit directory, or one on PATH. It names what would keep a script from running.
 */
int find_program(const char *word, const char *directory, const struct params *params,
                 struct buffer *path, struct error *error);

#endif
