/* SQLite's library, which is loaded when it is first needed. Each function has its name without the
 * prefix: sqlite3_step is sqlite.step. */
#ifndef FARO_DATABASE_SQLITE_LIBRARY_H
#define FARO_DATABASE_SQLITE_LIBRARY_H

#include "base/error.h"

#include <stdint.h>

typedef struct sqlite3 *lite_connection;
typedef struct sqlite3_stmt *lite_statement;
typedef struct sqlite3_context *lite_call;
typedef struct sqlite3_value *lite_value;

enum { LITE_OK, LITE_BUSY = 5, LITE_NO_MEMORY = 7, LITE_IO_ERROR = 10, LITE_ROW = 100, LITE_DONE };
enum lite_mode { LITE_READ = 1, LITE_WRITE = 2, LITE_CREATE = 6 };
enum { LITE_URI = 0x40, LITE_NO_MUTEX = 0x8000 };
enum { LITE_UTF8 = 1, LITE_COPY_IT = -1 };
enum lite_class { LITE_INTEGER = 1, LITE_REAL, LITE_TEXT, LITE_BLOB, LITE_NULL };

/* clang-format off */
#define SQLITE_FUNCTIONS(X) \
    X(int, open_v2, (const char *, lite_connection *, int, const char *)) \
    X(int, close_v2, (lite_connection)) \
    X(int, errcode, (lite_connection)) \
    X(const char *, errmsg, (lite_connection)) \
    X(int, busy_timeout, (lite_connection, int)) \
    X(void, progress_handler, (lite_connection, int, int (*)(void *), void *)) \
    X(int, create_function, (lite_connection, const char *, int, int, void *, void (*)(lite_call, int, lite_value *), void *, void *)) \
    X(double, value_double, (lite_value)) \
    X(void, result_text, (lite_call, const char *, int, intptr_t)) \
    X(int, exec, (lite_connection, const char *, void *, void *, char **)) \
    X(int, prepare_v2, (lite_connection, const char *, int, lite_statement *, const char **)) \
    X(int, step, (lite_statement)) \
    X(int, changes, (lite_connection)) \
    X(int, total_changes, (lite_connection)) \
    X(int, reset, (lite_statement)) \
    X(int, finalize, (lite_statement)) \
    X(int, column_count, (lite_statement)) \
    X(const char *, column_name, (lite_statement, int)) \
    X(const char *, column_decltype, (lite_statement, int)) \
    X(enum lite_class, column_type, (lite_statement, int)) \
    X(int64_t, column_int64, (lite_statement, int)) \
    X(double, column_double, (lite_statement, int)) \
    X(const char *, column_text, (lite_statement, int)) \
    X(const void *, column_blob, (lite_statement, int)) \
    X(int, column_bytes, (lite_statement, int)) \
    X(int, bind_null, (lite_statement, int)) \
    X(int, bind_int64, (lite_statement, int, int64_t)) \
    X(int, bind_double, (lite_statement, int, double)) \
    X(int, bind_text, (lite_statement, int, const char *, int, void (*)(void *))) \
    X(int, bind_blob, (lite_statement, int, const void *, int, void (*)(void *)))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define SQLITE_POINTER(result, name, parameters) result(*name) parameters;
extern struct sqlite_library {
    SQLITE_FUNCTIONS(SQLITE_POINTER)
} sqlite;

/* Fills that in, unless it is already. Without the library, a permanent error says how to get it.
 */
int sqlite_load_library(struct error *error);

#endif
