/* SQL as a row of words, for the little that DuckDB's parser does not tell: where a statement ends,
 * which kind it is, and which names it may hold. */
#ifndef FARO_SQL_TOKENS_H
#define FARO_SQL_TOKENS_H

#include "base/buffer.h"

enum token_kind {
    TOKEN_WORD,      /* a keyword, a bare name or a number */
    TOKEN_NAME,      /* in double quotes */
    TOKEN_STRING,    /* in single quotes, or between dollar signs */
    TOKEN_SYMBOL,    /* any other one character */
    TOKEN_UNFINISHED /* a quote or a comment that the text does not close */
};

struct token {
    enum token_kind kind;
    faro_bytes text; /* as it is written */
};

/* Cuts the next one off, passing over spaces and comments. False at the end. */
bool next_token(faro_bytes *rest, struct token *token);
/* Outside quotes, a no-break space and the like become plain ones. DuckDB does that too, but takes
 * an apostrophe in a comment for a quote. */
void make_spaces_plain(struct buffer *sql);
size_t count_line_ends(const char *from, const char *to);

/* Whether it is that word, in any letter case, or that symbol. */
bool token_is(struct token token, const char *text);
/* The list ends with NULL. */
bool token_is_among(struct token token, const char *const *texts);
/* The same for a name, in any letter case. */
bool is_among(const char *name, const char *const *names);
/* Such a list. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* Appends what it stands for, without its quotes. Escapes with a backslash stay as they are. */
void token_append_value(struct token token, struct buffer *to);

/* Appends the SQL with a query, in parentheses, wherever it has that name in quotes. A WITH would
 * do the same, but DuckDB refuses some correlated subqueries once they read one. */
void append_with_query_for(struct buffer *to, const char *sql, const char *name, const char *query);

#endif
