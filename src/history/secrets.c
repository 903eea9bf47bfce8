#include "history/secrets.h"

#include "base/escape.h"
#include "base/hash.h"

static struct secret_piece piece_at(const char *text, size_t size)
{
    struct secret_piece piece = {.size = (uint8_t)size};
    memcpy(piece.bytes, text, size);
    return piece;
}

static int compare_pieces(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct secret_piece));
}

static size_t start_bit(const struct secrets *secrets, const char *text)
{
    uint32_t start;
    memcpy(&start, text, SHORT_PIECE);
    return hash_words(start, 0) % (8 * sizeof secrets->starts);
}

static void add_pieces(struct secrets *secrets, faro_bytes secret, size_t piece_size)
{
    size_t size = MIN(piece_size, secret.size);
    for (size_t at = 0; size >= SHORT_PIECE && at + size <= secret.size; at++) {
        size_t bit = start_bit(secrets, secret.data + at);
        secrets->starts[bit / 8] |= (uint8_t)(1 << bit % 8);
        secrets->failed |= !ARRAY_PUSH(&secrets->pieces, piece_at(secret.data + at, size));
    }
}

static void append_escaping_high_bytes(struct buffer *to, faro_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        buffer_printf(to, byte < 128 ? "%c" : "\\x%02x", byte);
    }
}

bool is_name_of_password(const char *name)
{
    static const char *const signs[] = {"pass",       "pw",      "secret", "token",
                                        "credential", "api_key", "apikey"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(name, signs[i]))
            return true;
    return false;
}

void secrets_add(struct secrets *secrets, faro_bytes secret, size_t piece_size)
{
    /* An event escapes the secret's stray bytes, and those of any character that was cut. */
    static void (*const escapes[])(struct buffer *, faro_bytes) = {append_as_utf8,
                                                                   append_escaping_high_bytes};
    add_pieces(secrets, secret, piece_size);
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        struct buffer escaped = {0};
        escapes[i](&escaped, secret);
        if (escaped.size > secret.size)
            add_pieces(secrets, buffer_bytes(&escaped), piece_size);
        secrets->failed |= escaped.failed;
        buffer_free(&escaped);
    }
}

int secrets_finish(struct secrets *secrets, struct error *error)
{
    if (secrets->pieces.count)
        qsort(secrets->pieces.items, secrets->pieces.count, sizeof *secrets->pieces.items,
              compare_pieces);
    return word_list_finish(&secrets->phrases) && !secrets->failed ? 0 : error_no_memory(error);
}

void secrets_free(struct secrets *secrets)
{
    ARRAY_FREE(&secrets->pieces);
    word_list_free(&secrets->phrases);
    *secrets = (struct secrets){0};
}

/* The size of the longest piece that the text starts with, or 0. */
static size_t piece_size_at(const struct secrets *secrets, faro_bytes text)
{
    if (text.size < SHORT_PIECE)
        return 0;
    size_t bit = start_bit(secrets, text.data);
    if (!(secrets->starts[bit / 8] >> bit % 8 & 1))
        return 0;
    for (size_t size = MIN(LONG_PIECE, text.size); size >= SHORT_PIECE; size--) {
        struct secret_piece piece = piece_at(text.data, size);
        if (bsearch(&piece, secrets->pieces.items, secrets->pieces.count, sizeof piece,
                    compare_pieces))
            return size;
    }
    return 0;
}

void secrets_hide(const struct secrets *secrets, faro_bytes text, struct buffer *to)
{
    size_t done = 0; /* all before it is copied or hidden */
    for (size_t at = 0; at < text.size; at++) {
        size_t start = at, end = at + piece_size_at(secrets, bytes_after(text, at));
        while (start < end && text.data[start] == ' ')
            start++;
        while (start < end && text.data[end - 1] == ' ')
            end--;
        if (end == start || end <= done)
            continue;
        /* Half a character would spoil the rest as UTF-8. */
        while (start > done && continues_character(text.data[start]))
            start--;
        while (end < text.size && continues_character(text.data[end]))
            end++;
        if (start > done || !done)
            buffer_printf(to, "%.*s***", (int)(start - done), text.data + done);
        done = end;
    }
    buffer_append(to, text.data + done, text.size - done);
}

/* From the first quote to the last, since quoted text may hold quotes. */
static void hide_in_quotes(const struct secrets *secrets, faro_bytes text, struct buffer *to)
{
    const char *first = memchr(text.data, '\'', text.size);
    size_t start = first ? (size_t)(first - text.data) + 1 : text.size;
    const char *last = memrchr(text.data + start, '\'', text.size - start);
    size_t end = last ? (size_t)(last - text.data) : text.size;
    buffer_append(to, text.data, start);
    secrets_hide(secrets, bytes_of(text.data + start, end - start), to);
    buffer_append(to, text.data + end, text.size - end);
}

void secrets_hide_in_cause(const struct secrets *secrets, const char *cause, struct buffer *to)
{
    if (secrets->are_anywhere) {
        secrets_hide(secrets, faro_text(cause), to);
        return;
    }
    const char *label = strstr(cause, PRINTED_LABEL);
    faro_bytes own = label ? bytes_of(cause, (size_t)(label - cause)) : faro_text(cause);
    for (char **phrase = secrets->phrases.words.items; phrase && *phrase; phrase++) {
        const char *found = memmem(own.data, own.size, *phrase, strlen(*phrase));
        if (!found)
            continue;
        size_t before = (size_t)(found - own.data);
        hide_in_quotes(secrets, bytes_of(own.data, before), to);
        buffer_printf(to, "%s", *phrase);
        own = bytes_after(own, before + strlen(*phrase));
    }
    hide_in_quotes(secrets, own, to);
    if (label) {
        buffer_printf(to, PRINTED_LABEL);
        secrets_hide(secrets, faro_text(label + strlen(PRINTED_LABEL)), to);
    }
}
