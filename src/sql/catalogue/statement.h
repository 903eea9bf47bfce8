/* Statements, as far as Faro reads them itself. The queries in them are left to DuckDB. */
#ifndef FARO_SQL_CATALOGUE_STATEMENT_H
#define FARO_SQL_CATALOGUE_STATEMENT_H

#include "base/params.h"
#include "duckdb/columns.h"

/* A job's request must hold it. */
#define LONGEST_STATEMENT (2 * MIB)

enum statement_kind {
    STATEMENT_QUERY, /* also DESCRIBE */
    STATEMENT_EXPLAIN,
    STATEMENT_SHOW_TABLES,
    STATEMENT_COPY,
    STATEMENT_SET,
    STATEMENT_CREATE,
    STATEMENT_INSERT,
    STATEMENT_DROP,
};

/* It borrows its text. Its holder frees it, also after an error. */
struct statement {
    enum statement_kind kind;
    faro_bytes text;
    faro_bytes query;    /* within that; empty if it has none */
    const char *mistake; /* within that too: the place of a syntax error, or NULL */
    size_t line;         /* its holder's */
    struct buffer name;  /* of a table, a view or a parameter; or COPY's path */
    /* Those that it lists. A type that it does not give is "". */
    struct column_list columns, partitioning;
    struct params options; /* COPY's, by their names in lower case; SET's value is under "" */
    bool is_view, is_temporary, is_by_name;
    bool replaces;    /* OR REPLACE, or OVERWRITE */
    bool is_optional; /* IF EXISTS, or IF NOT EXISTS */
    bool shows_all, analyzes;
    bool copies_table; /* its query is only that one's name */
};

enum statement_cut { NO_STATEMENT, OPEN_STATEMENT, CLOSED_STATEMENT };

/* Cuts off the next one that is not empty, from its first token to its last. One that is open lacks
 * its semicolon. */
enum statement_cut cut_statement(faro_bytes *rest, faro_bytes *text);

/* Fills a zeroed one. */
int statement_parse(struct statement *statement, faro_bytes text, struct error *error);
void statement_free(struct statement *statement);

/* Appends its query as a job takes it. */
void append_query_of(const struct statement *statement, struct buffer *to);
/* For a CREATE TABLE without a query: appends one with its columns to an empty buffer. */
void append_row_of_nulls(const struct statement *statement, struct buffer *to);

static inline bool statement_has_result(const struct statement *statement)
{
    return statement->kind <= STATEMENT_SHOW_TABLES;
}

/* For the name in a statement that would change a table's rows. The second says what to write in
 * its place, and returns -1. */
bool may_be_keyed_table(const char *name);
int refuse_change_of_keyed_table(const char *verb, const char *path, struct error *error);

/* Appends the names in a list such as: day, "Sales Region". */
int parse_column_names(const char *list, struct column_list *columns, struct error *error);

#endif
