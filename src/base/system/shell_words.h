/* Words for a command line that a shell will read. */
#ifndef FARO_BASE_SYSTEM_SHELL_WORDS_H
#define FARO_BASE_SYSTEM_SHELL_WORDS_H

#include "base/buffer.h"

/* Quoted where it must be. The result has no control character: bash's $'...' spells those. */
void append_shell_word(struct buffer *to, const char *word);
/* Whether it needs no quotes. */
bool is_plain_word(const char *word);

#endif
