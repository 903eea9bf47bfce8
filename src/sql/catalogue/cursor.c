#include "sql/catalogue/cursor.h"

struct cursor cursor_at(faro_bytes text)
{
    struct cursor cursor = {.rest = text};
    cursor_advance(&cursor);
    return cursor;
}

void cursor_advance(struct cursor *cursor)
{
    if (!next_token(&cursor->rest, &cursor->token))
        cursor->token = (struct token){TOKEN_SYMBOL, cursor->rest};
}

bool cursor_accept(struct cursor *cursor, const char *word)
{
    return cursor_accept_all(cursor, WORDS(word));
}

bool cursor_accept_all(struct cursor *cursor, const char *const *words)
{
    struct cursor ahead = *cursor;
    for (; *words; words++, cursor_advance(&ahead))
        if (!token_is(ahead.token, *words))
            return false;
    *cursor = ahead;
    return true;
}

faro_bytes cursor_take_item(struct cursor *cursor)
{
    const char *start = cursor->token.text.data, *end = start;
    for (ptrdiff_t depth = 0; !cursor_has_ended(cursor); cursor_advance(cursor)) {
        depth += bracket_step(cursor->token);
        if (depth < 0 || (!depth && token_is(cursor->token, ",")))
            break;
        end = cursor->rest.data;
    }
    return bytes_of(start, (size_t)(end - start));
}

int bracket_step(struct token token)
{
    return token_is_among(token, WORDS("(", "[", "{")) -
           token_is_among(token, WORDS(")", "]", "}"));
}
