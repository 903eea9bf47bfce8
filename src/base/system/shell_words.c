#include "base/system/shell_words.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=%@:,./"

bool is_plain_word(const char *word)
{
    return *word && !word[strspn(word, PLAIN_CHARACTERS)];
}

/* sbatch refuses a script that holds a CR before a LF, so control characters go as escapes. */
void append_shell_word(struct buffer *to, const char *word)
{
    bool escapes = false;
    for (const char *next = word; *next; next++)
        escapes |= (unsigned char)*next < ' ';
    const char *quote = is_plain_word(word) ? "" : "'";
    buffer_printf(to, "%s%s", escapes ? "$" : "", quote);
    for (const char *next = word; *next; next++) {
        if (escapes && ((unsigned char)*next < ' ' || strchr("'\\", *next)))
            buffer_printf(to, "\\%03o", (unsigned)*next);
        else if (*next == '\'')
            buffer_printf(to, "'\\''");
        else
            buffer_append(to, next, 1);
    }
    buffer_printf(to, "%s", quote);
}
