#include "sql/tokens.h"

#include <ctype.h>
#include <strings.h>

#define UNCLOSED SIZE_MAX

static bool is_at(faro_bytes text, size_t at, const char *start)
{
    return at + strlen(start) <= text.size && !memcmp(text.data + at, start, strlen(start));
}

static bool is_letter(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

/* Of the space that is at that place, or 0. Beyond ASCII, they are those that DuckDB takes. */
static size_t space_size(faro_bytes text, size_t at)
{
    static const char *const wide[] = {"\u00a0", "\u2000", "\u2001", "\u2002", "\u2003", "\u2004",
                                       "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200a",
                                       "\u200b", "\u202f", "\u205f", "\u2060", "\u3000", "\ufeff"};
    if ((unsigned char)text.data[at] < 0x80)
        return isspace((unsigned char)text.data[at]) != 0;
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (is_at(text, at, wide[i]))
            return strlen(wide[i]);
    return 0;
}

/* Each of these gives the size of what the text starts with, or UNCLOSED. */

static size_t comment_size(faro_bytes text)
{
    size_t at = 2;
    if (*text.data == '-') {
        while (at < text.size && text.data[at] != '\n' && text.data[at] != '\r')
            at++;
        return at;
    }
    for (size_t depth = 1; depth;) {
        if (at >= text.size)
            return UNCLOSED;
        bool opens = is_at(text, at, "/*"), closes = is_at(text, at, "*/");
        depth += (size_t)opens - (size_t)closes;
        at += opens || closes ? 2 : 1;
    }
    return at;
}

static size_t quoted_size(faro_bytes text, bool has_escapes)
{
    char quote = text.data[has_escapes];
    for (size_t at = 1 + has_escapes; at < text.size; at++) {
        bool is_doubled = at + 1 < text.size && text.data[at + 1] == quote;
        if (text.data[at] == quote && !is_doubled)
            return at + 1;
        at += text.data[at] == quote || (has_escapes && text.data[at] == '\\');
    }
    return UNCLOSED;
}

/* Of $$ or $tag$; 0 if it starts with neither. */
static size_t dollar_tag_size(faro_bytes text)
{
    size_t at = 1;
    while (at < text.size && is_letter(text.data[at]) && !isdigit((unsigned char)text.data[1]))
        at++;
    return *text.data == '$' && is_at(text, at, "$") ? at + 1 : 0;
}

static size_t token_size(faro_bytes text, enum token_kind *kind)
{
    size_t tag = dollar_tag_size(text), size = 0;
    bool has_escapes = is_at(text, 0, "E'") || is_at(text, 0, "e'");
    *kind = *text.data == '"' ? TOKEN_NAME : TOKEN_STRING;
    if (*text.data == '"' || *text.data == '\'' || has_escapes)
        return quoted_size(text, has_escapes);
    if (tag) {
        const char *end = memmem(text.data + tag, text.size - tag, text.data, tag);
        return end ? (size_t)(end - text.data) + tag : UNCLOSED;
    }
    while (size < text.size && !space_size(text, size) &&
           (is_letter(text.data[size]) || (size && text.data[size] == '$')))
        size++;
    *kind = size ? TOKEN_WORD : TOKEN_SYMBOL;
    return MAX(size, 1);
}

bool next_token(faro_bytes *rest, struct token *token)
{
    while (rest->size) {
        bool is_comment = is_at(*rest, 0, "--") || is_at(*rest, 0, "/*");
        size_t space = space_size(*rest, 0);
        size_t size = space        ? space
                      : is_comment ? comment_size(*rest)
                                   : token_size(*rest, &token->kind);
        if (size == UNCLOSED)
            token->kind = TOKEN_UNFINISHED;
        token->text = bytes_of(rest->data, MIN(size, rest->size));
        *rest = bytes_after(*rest, token->text.size);
        if (size == UNCLOSED || (!is_comment && !space))
            return true;
    }
    return false;
}

void make_spaces_plain(struct buffer *sql)
{
    faro_bytes text = buffer_bytes(sql), rest = text;
    size_t kept = 0;
    for (size_t at = 0; at < text.size; at = text.size - rest.size) {
        struct token token;
        faro_bytes word = next_token(&rest, &token) ? token.text : rest;
        while (text.data + at < word.data) {
            size_t space = space_size(text, at);
            sql->data[kept++] = (char)(space > 1 ? ' ' : text.data[at]);
            at += MAX(space, 1);
        }
        memmove(sql->data + kept, word.data, word.size);
        kept += word.size;
    }
    buffer_truncate(sql, kept);
}

size_t count_line_ends(const char *from, const char *to)
{
    size_t count = 0;
    for (; from < to; from++)
        count += *from == '\n';
    return count;
}

bool token_is(struct token token, const char *text)
{
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) &&
           bytes_spell(token.text, text);
}

bool is_among(const char *name, const char *const *names)
{
    while (*names && strcasecmp(*names, name) != 0)
        names++;
    return *names;
}

bool token_is_among(struct token token, const char *const *texts)
{
    while (*texts && !token_is(token, *texts))
        texts++;
    return *texts;
}

void token_append_value(struct token token, struct buffer *to)
{
    faro_bytes text = token.text;
    bool is_quoted = token.kind == TOKEN_NAME || token.kind == TOKEN_STRING;
    size_t tag = is_quoted ? dollar_tag_size(text) : 0;
    if (!is_quoted || tag) {
        buffer_append(to, text.data + tag, text.size - 2 * tag);
        return;
    }
    char quote = text.data[text.size - 1];
    for (size_t at = *text.data == quote ? 1 : 2; at + 1 < text.size; at++) {
        buffer_append(to, text.data + at, 1);
        at += text.data[at] == quote;
    }
}

void append_with_query_for(struct buffer *to, const char *sql, const char *name, const char *query)
{
    faro_bytes rest = faro_text(sql);
    for (struct token token; next_token(&rest, &token);) {
        if (token.kind != TOKEN_NAME ||
            !bytes_equal(bytes_of(token.text.data + 1, token.text.size - 2), faro_text(name)))
            continue;
        buffer_append(to, sql, (size_t)(token.text.data - sql));
        buffer_printf(to, "(%s)", query);
        sql = rest.data;
    }
    buffer_append(to, sql, strlen(sql));
}
