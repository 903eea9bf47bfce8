#include "database/sqlite/connection.h"

#include "base/numbers/decimal.h"
#include "database/names.h"
#include "database/url.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

#define LOCK_PATIENCE_MS 15000
#define STEPS_PER_SIGN_OF_LIFE 100000

const char *lite_path(const struct database *db)
{
    return database_param(db, DATABASE_URL) + strlen(SQLITE_PREFIX);
}

int lite_refuse(struct database *db, struct error *error)
{
    int code = sqlite.errcode(db->handle);
    error_set(error, "SQLite, in %s: %s", lite_path(db), sqlite.errmsg(db->handle));
    error->permanent = code != LITE_BUSY && code != LITE_NO_MEMORY && code != LITE_IO_ERROR;
    return -1;
}

static void disconnect(void *connection)
{
    sqlite.close_v2(connection);
}

static int note_activity(void *db)
{
    database_note_activity(db);
    return 0;
}

static void spell_real(lite_call call, int count, lite_value *arguments)
{
    (void)count;
    double number = sqlite.value_double(*arguments);
    char text[DECIMAL_ROOM];
    int size, digits = isnormal(number) ? DBL_DIG : 1;
    do
        size = snprintf(text, sizeof text, "%.*g", digits, number);
    while (digits++ < DBL_DECIMAL_DIG && strtod(text, NULL) != number);
    if (!text[strspn(text, "-0123456789")])
        size += snprintf(text + size, sizeof text - (size_t)size, ".0");
    sqlite.result_text(call, text, size, LITE_COPY_IT);
}

int lite_open(struct database *db, enum lite_mode mode, bool is_frozen, struct error *error)
{
    if (sqlite_load_library(error))
        return -1;
    struct buffer uri = {0};
    buffer_printf(&uri, "file://");
    for (const unsigned char *byte = (const unsigned char *)lite_path(db); *byte; byte++)
        buffer_printf(&uri, *byte == '/' || isalnum(*byte) ? "%c" : "%%%02X", *byte);
    buffer_printf(&uri, "%s", is_frozen ? "?immutable=1" : "");
    const char *name = db_take(db, &uri);
    if (db->lacks_memory)
        return error_no_memory(error);
    lite_connection connection = NULL;
    int status = sqlite.open_v2(name, &connection, (int)mode | LITE_URI | LITE_NO_MUTEX, NULL);
    db->handle = connection;
    db->disconnect = disconnect;
    if (status || sqlite.create_function(connection, LITE_SPELL_REAL, 1, LITE_UTF8, NULL,
                                         spell_real, NULL, NULL))
        return lite_refuse(db, error);
    sqlite.busy_timeout(connection, LOCK_PATIENCE_MS);
    sqlite.progress_handler(connection, STEPS_PER_SIGN_OF_LIFE, note_activity, db);
    return 0;
}

/* ---- Statements ---- */

int lite_run(struct database *db, const char *sql, struct error *error)
{
    if (db->lacks_memory)
        return error_no_memory(error);
    return sqlite.exec(db->handle, sql, NULL, NULL, NULL) ? lite_refuse(db, error) : 0;
}

lite_statement lite_prepare(struct database *db, const char *sql, struct error *error)
{
    lite_statement statement = NULL;
    const char *rest = "";
    if (db->lacks_memory)
        error_no_memory(error);
    else if (sqlite.prepare_v2(db->handle, sql, -1, &statement, &rest))
        lite_refuse(db, error);
    else if (*rest)
        error_permanent(error, "a query or a condition cannot have several statements");
    else
        return statement;
    sqlite.finalize(statement);
    return NULL;
}

int lite_step(struct database *db, lite_statement statement, struct error *error)
{
    int status = sqlite.step(statement);
    return status == LITE_ROW ? 1 : status == LITE_DONE ? 0 : lite_refuse(db, error);
}

int lite_ask(struct database *db, const char *sql, struct answer *answer, struct error *error)
{
    *answer = (struct answer){0};
    lite_statement statement = lite_prepare(db, sql, error);
    if (!statement)
        return -1;
    ARRAY(const char *) cells = {0};
    int width = sqlite.column_count(statement), status;
    while ((status = lite_step(db, statement, error)) > 0) {
        for (int i = 0; i < width; i++) {
            const char *cell = sqlite.column_text(statement, i);
            db->lacks_memory |= !ARRAY_PUSH(&cells, cell ? db_text(db, "%s", cell) : NULL);
        }
    }
    sqlite.finalize(statement);
    const char **owned = cells.items ? (const char **)database_own(db, (void *)cells.items) : NULL;
    if (db->lacks_memory)
        return error_no_memory(error);
    *answer = (struct answer){cells.count / (size_t)MAX(width, 1), (size_t)width, owned};
    return status;
}

/* ---- Tables ---- */

/* A file has no schemas, so a dot is part of the name, unless it follows "main". */
int lite_find_table(struct database *db, struct lite_table *table, struct error *error)
{
    const char *typed = database_param(db, DATABASE_TABLE);
    struct name_list names = split_names(db, typed, '.');
    bool is_plain = names.count == 1 || (names.count == 2 && !strcmp(*names.items, "main"));
    const char *name = is_plain ? names.items[names.count - 1] : typed;
    struct answer found = {0};
    if (db->handle &&
        lite_ask(db,
                 db_text(db,
                         "SELECT name, rootpage FROM sqlite_master WHERE type IN ('table', 'view') "
                         "AND name COLLATE NOCASE IN (%s, %s) ORDER BY length(name) DESC",
                         db_literal(db, typed), db_literal(db, name)),
                 &found, error))
        return -1;
    name = found.count ? answer_cell(found, 0, 0) : name;
    *table = (struct lite_table){found.count, answer_number(found, 0, 1), name, db_name(db, name)};
    return 0;
}

enum lite_class lite_affinity(const char *declared)
{
    static const struct {
        const char *sign;
        enum lite_class class;
    } rules[] = {{"INT", LITE_INTEGER}, {"CHAR", LITE_TEXT}, {"CLOB", LITE_TEXT},
                 {"TEXT", LITE_TEXT},   {"BLOB", LITE_BLOB}, {"REAL", LITE_REAL},
                 {"FLOA", LITE_REAL},   {"DOUB", LITE_REAL}};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (strcasestr(declared, rules[i].sign))
            return rules[i].class;
    return *declared ? LITE_NULL : LITE_BLOB;
}
