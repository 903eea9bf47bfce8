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
    while (size < text.size && (is_letter(text.data[size]) || (size && text.data[size] == '$')))
        size++;
    *kind = size ? TOKEN_WORD : TOKEN_SYMBOL;
    return MAX(size, 1);
}

bool next_token(faro_bytes *rest, struct token *token)
{
    while (rest->size) {
        bool is_comment = is_at(*rest, 0, "--") || is_at(*rest, 0, "/*");
        bool is_space = isspace((unsigned char)*rest->data);
        size_t size = is_space     ? 1
                      : is_comment ? comment_size(*rest)
                                   : token_size(*rest, &token->kind);
        if (size == UNCLOSED)
            token->kind = TOKEN_UNFINISHED;
        token->text = bytes_of(rest->data, MIN(size, rest->size));
        *rest = bytes_after(*rest, token->text.size);
        if (size == UNCLOSED || (!is_comment && !is_space))
            return true;
    }
    return false;
}

bool token_is(struct token token, const char *text)
{
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) &&
           token.text.size == strlen(text) && !strncasecmp(token.text.data, text, token.text.size);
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
