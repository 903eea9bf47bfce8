/* A connection to a database of either kind, and the SQL that is written for it. */
#ifndef FARO_DATABASE_CONNECTION_H
#define FARO_DATABASE_CONNECTION_H

#include "base/system/library_function.h"
#include "database/job.h"
#include "duckdb/connection.h"

/* Its maker sets the first two, which are borrowed, and closes it, also if it was never opened. It
 * owns all the text and the rows that the functions below give. Where memory runs out, those give
 * something empty, and no further statement runs. */
struct database {
    const struct params *params;
    volatile uint64_t *activity; /* rises while it waits, so that this is not taken for a hang */

    void *handle;
    void (*disconnect)(void *handle);
    ARRAY(void *) owned;
    bool lacks_memory;
};

void database_close(struct database *db);
/* NULL if it is not set. */
const char *database_param(const struct database *db, const char *name);
bool database_is_postgres(const struct database *db);
void database_note_activity(const struct database *db);

/* Takes memory from malloc, or NULL, and gives it back. */
void *database_own(struct database *db, void *memory);
const char *db_text(struct database *db, const char *format, ...) PRINTF_LIKE(2, 3);
/* Takes what the buffer holds. */
const char *db_take(struct database *db, struct buffer *text);
/* "name" and 'text'. */
const char *db_name(struct database *db, const char *name);
const char *db_literal(struct database *db, const char *text);

/* A small result, as text. */
struct answer {
    size_t count, width;
    const char **cells;
};

/* Empty for a NULL, and for a row that is not there. */
static inline const char *answer_cell(struct answer answer, size_t row, size_t column)
{
    const char *cell =
        answer.cells && row < answer.count ? answer.cells[row * answer.width + column] : NULL;
    return cell ? cell : "";
}

static inline bool answer_has(struct answer answer, size_t row, size_t column)
{
    return answer.cells && row < answer.count && answer.cells[row * answer.width + column];
}

static inline int64_t answer_number(struct answer answer, size_t row, size_t column)
{
    return strtoll(answer_cell(answer, row, column), NULL, 10);
}

/* For the libraries of databases, which are loaded when they are first needed. */
struct library {
    const char *variable, *file; /* the first may name another file than the second */
    const char *need;            /* for a message, with how to get it */
    const struct library_function *functions;
    size_t count;
    bool is_loaded;
};

int library_load(struct library *library, struct error *error);

#endif
