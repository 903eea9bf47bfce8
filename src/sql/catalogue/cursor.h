/* A place in a statement, for reading it word by word. It borrows the text. */
#ifndef FARO_SQL_CATALOGUE_CURSOR_H
#define FARO_SQL_CATALOGUE_CURSOR_H

#include "sql/tokens.h"

struct cursor {
    struct token token; /* the one at hand; at the end, a symbol without text */
    faro_bytes rest;    /* after that */
};

struct cursor cursor_at(faro_bytes text);
void cursor_advance(struct cursor *cursor);
/* Passes the word or the symbol, if that is at hand. */
bool cursor_accept(struct cursor *cursor, const char *word);
/* The same for all of a list in a row, or none. */
bool cursor_accept_all(struct cursor *cursor, const char *const *words);
/* Passes all up to the next comma or closing bracket that is not inside brackets, and gives it. */
faro_bytes cursor_take_item(struct cursor *cursor);

static inline bool cursor_has_ended(const struct cursor *cursor)
{
    return !cursor->token.text.size;
}

/* From the token at hand on. */
static inline faro_bytes cursor_remainder(const struct cursor *cursor)
{
    return bytes_of(cursor->token.text.data, cursor->token.text.size + cursor->rest.size);
}

/* 1 for an opening bracket of any kind, -1 for a closing one, and otherwise 0. */
int bracket_step(struct token token);

#endif
