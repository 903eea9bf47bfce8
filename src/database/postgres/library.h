/* libpq, which is loaded when it is first needed. Each function has its name without the prefix:
 * PQexec is pq.exec. */
#ifndef FARO_DATABASE_POSTGRES_LIBRARY_H
#define FARO_DATABASE_POSTGRES_LIBRARY_H

#include "base/error.h"

#include <stdint.h>

typedef struct pg_conn *pg_connection;
typedef struct pg_result *pg_result;

enum { PG_CONNECTED = 0 };
enum pg_status { PG_COMMAND_OK = 1, PG_ROWS_OK, PG_COPY_OUT, PG_COPY_IN };
enum pg_field {
    PG_STATE = 'C',
    PG_MESSAGE = 'M',
    PG_DETAIL = 'D',
    PG_HINT = 'H',
    PG_CONTEXT = 'W'
};

/* clang-format off */
#define PQ_FUNCTIONS(X) \
    X(pg_connection, connectdbParams, (const char *const *, const char *const *, int)) \
    X(int, status, (pg_connection)) \
    X(char *, errorMessage, (pg_connection)) \
    X(int, serverVersion, (pg_connection)) \
    X(int, socket, (pg_connection)) \
    X(void *, setNoticeProcessor, (pg_connection, void (*)(void *, const char *), void *)) \
    X(void, finish, (pg_connection)) \
    X(int, sendQuery, (pg_connection, const char *)) \
    X(int, sendQueryParams, (pg_connection, const char *, int, const uint32_t *, const char *const *, const int *, const int *, int)) \
    X(int, consumeInput, (pg_connection)) \
    X(int, isBusy, (pg_connection)) \
    X(pg_result, getResult, (pg_connection)) \
    X(enum pg_status, resultStatus, (pg_result)) \
    X(char *, resultErrorField, (pg_result, int)) \
    X(char *, cmdTuples, (pg_result)) \
    X(int, ntuples, (pg_result)) \
    X(int, nfields, (pg_result)) \
    X(char *, fname, (pg_result, int)) \
    X(uint32_t, ftype, (pg_result, int)) \
    X(int, fmod, (pg_result, int)) \
    X(uint32_t, ftable, (pg_result, int)) \
    X(int, ftablecol, (pg_result, int)) \
    X(char *, getvalue, (pg_result, int, int)) \
    X(int, getisnull, (pg_result, int, int)) \
    X(void, clear, (pg_result)) \
    X(int, getCopyData, (pg_connection, char **, int)) \
    X(int, putCopyData, (pg_connection, const char *, int)) \
    X(int, putCopyEnd, (pg_connection, const char *)) \
    X(void, freemem, (void *))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define PQ_POINTER(result, name, parameters) result(*name) parameters;
extern struct pq_library {
    PQ_FUNCTIONS(PQ_POINTER)
} pq;

/* Fills that in, unless it is already. Without the library, a permanent error says how to get it.
 */
int pq_load_library(struct error *error);

#endif
