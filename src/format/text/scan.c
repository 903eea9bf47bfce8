#include "format/text/scan.h"

static size_t find_line_end(faro_bytes text)
{
    size_t at = 0;
    while (at < text.size && !is_line_end(text.data[at]))
        at++;
    return at;
}

static uint64_t count_line_ends(faro_bytes text)
{
    uint64_t count = 0;
    for (size_t at = 0; at < text.size; at++)
        count += is_line_end(text.data[at]) && skip_line_end(text, at) == at + 1;
    return count;
}

static bool next_word(faro_bytes *text, faro_bytes *word)
{
    faro_bytes all = *text;
    if (!all.size)
        return false;
    size_t start = 0;
    while (start < all.size && is_word_separator(all.data[start]))
        start++;
    size_t end = start;
    while (end < all.size && !is_word_separator(all.data[end]))
        end++;
    *text = bytes_after(all, end);
    if (end == start)
        return false;
    *word = bytes_of(all.data + start, end - start);
    return true;
}

static size_t next_words(faro_bytes *text, faro_bytes *words, size_t room)
{
    size_t count = 0;
    while (count < room && next_word(text, &words[count]))
        count++;
    return count;
}

const struct scanner portable_scanner = {find_line_end, count_line_ends, next_word, next_words};
/* Starts out usable, because a job's constructor may run before the one below. */
struct scanner scanner = {find_line_end, count_line_ends, next_word, next_words};

__attribute__((constructor)) static void choose_scanner(void)
{
    const struct scanner *vector = vector_scanner();
    if (vector)
        scanner = *vector;
}

uint64_t count_lines(faro_bytes text)
{
    return text.size ? scanner.count_line_ends(text) + !is_line_end(text.data[text.size - 1]) : 0;
}

size_t find_last_line_start(faro_bytes text)
{
    const char *lf = memrchr(text.data, '\n', text.size);
    size_t start = lf ? (size_t)(lf + 1 - text.data) : 0;
    const char *cr = memrchr(text.data + start, '\r', text.size - start);
    return cr ? (size_t)(cr + 1 - text.data) : start;
}

bool faro_next_word(faro_bytes *text, faro_bytes *word)
{
    return scanner.next_word(text, word);
}

size_t faro_next_words(faro_bytes *text, faro_bytes *words, size_t room)
{
    return scanner.next_words(text, words, room);
}

bool faro_next_line(faro_bytes *text, faro_bytes *line)
{
    return cut_line(text, line);
}
