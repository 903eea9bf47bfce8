/* All that one faro sql was asked to do: its options, checked, and its statements. */
#ifndef FARO_CLI_SQL_REQUEST_H
#define FARO_CLI_SQL_REQUEST_H

#include "cli/sql/options.h"

/* Starts zeroed, and stays put. It borrows the arguments; its holder frees it, also after an error.
 */
struct sql_request {
    const struct arguments *arguments;
    const char *output;    /* or NULL */
    const char *file;      /* of the statements, or "-"; NULL for an operand or the prompt */
    const char *warehouse; /* as typed */
    bool is_prompt;
    /* With the ranks' options. Under -o, it is the job that writes there, but for its query. */
    struct sql_job job;

    bool has_text;
    struct buffer text;
    ARRAY(struct statement) statements;
};

/* Reads the options. An error is one of usage. */
int sql_request_read(struct sql_request *request, const struct arguments *arguments,
                     struct error *error);
/* Gets the text, unless it has that, and then the statements. */
int sql_request_load(struct sql_request *request, struct error *error);
/* That the options suit the statements. An error is one of usage. */
int sql_request_check(const struct sql_request *request, struct error *error);
void sql_request_free(struct sql_request *request);

/* Whether it is one query for -o. */
bool sql_request_is_one_job(const struct sql_request *request);
/* By COPY, or as the last one under -o. */
bool statement_writes_keyed_table(const struct sql_request *request,
                                  const struct statement *statement);
bool request_writes_keyed_table(const struct sql_request *request);
/* Puts the statement's place before the message, where there are several. Returns -1. */
int sql_request_place_error(const struct sql_request *request, size_t line, struct error *error);
/* Adds the line that has that place in the text, with a mark under it. These return -1 too. */
int show_mistake(const struct buffer *text, const char *place, struct error *error);
/* The same, with the line's number. */
int sql_request_show_mistake(const struct sql_request *request, const char *place,
                             struct error *error);

/* Drops a byte order mark and the CR of each CRLF, makes spaces plain, and checks that it is UTF-8.
 * An error is at that line. */
int tidy_sql_text(struct buffer *text, size_t *line, struct error *error);
/* Fills a zeroed statement, and checks what it sets. */
int read_statement(struct statement *statement, faro_bytes text, struct error *error);
/* That which SET or RESET names. */
const char *parameter_of(const struct statement *statement);

#endif
