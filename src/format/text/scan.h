/* Finding line ends and words in borrowed text.
 * This also holds faro_next_word and faro_next_line. */
#ifndef FARO_FORMAT_TEXT_SCAN_H
#define FARO_FORMAT_TEXT_SCAN_H

#include "base/bytes.h"

/* The same functions, once for each kind of processor. */
struct scanner {
    /* The index of the first CR or LF, or the size. */
    size_t (*find_line_end)(faro_bytes text);
    /* CRLF counts once. */
    uint64_t (*count_line_ends)(faro_bytes text);
    bool (*next_word)(faro_bytes *text, faro_bytes *word);
    size_t (*next_words)(faro_bytes *text, faro_bytes *words, size_t room);
};

extern const struct scanner portable_scanner;
/* NULL if this processor has no vector code. */
const struct scanner *vector_scanner(void);
/* The fastest that this processor can run, chosen at start-up. */
extern struct scanner scanner;

static inline bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

static inline bool is_word_separator(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\f' || is_line_end(byte);
}

/* The index after the line end that starts at `at`, which may be the text's size. */
static inline size_t skip_line_end(faro_bytes text, size_t at)
{
    if (at == text.size)
        return at;
    return at + 1 + (text.data[at] == '\r' && at + 1 < text.size && text.data[at + 1] == '\n');
}

/* faro_next_line, for the engine's own loops. */
static inline bool cut_line(faro_bytes *text, faro_bytes *line)
{
    faro_bytes all = *text;
    if (!all.size)
        return false;
    size_t size = scanner.find_line_end(all);
    *text = bytes_after(all, skip_line_end(all, size));
    *line = bytes_of(all.data, size);
    return true;
}

/* Counts a last line that has no end, too. */
uint64_t count_lines(faro_bytes text);
/* The index after the last CR or LF, or 0. */
size_t find_last_line_start(faro_bytes text);

#endif
