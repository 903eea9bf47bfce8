#include "database/postgres/connection.h"

#include "base/ascii.h"
#include "base/clock.h"
#include "database/names.h"
#include "database/url.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define STATE_FORMAT "(SQLSTATE %s)"
#define PARTING_PATIENCE_MS 200
#define CHECKS_ITS_CLIENT 140000 /* from this version on */

/* Those of DBAs would end a long job, or change how values are spelled. */
static const char settings[] =
    "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0; "
    "SET LOCAL standard_conforming_strings = on; SET LOCAL DateStyle = ISO; "
    "SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3; "
    "SET LOCAL bytea_output = hex; SET LOCAL array_nulls = on";

/* ---- Errors ---- */

int pg_lost(struct database *db, struct error *error)
{
    const char *message = pq.errorMessage(db->handle);
    return error_set(error, "the connection to PostgreSQL is lost: %.*s",
                     (int)strcspn(message, "\n"), message);
}

static int refuse(struct database *db, pg_result result, struct error *error)
{
    static const char *const passing[] = {"08", "40", "53", "55P03", "57", "58"};
    static const enum pg_field further[] = {PG_DETAIL, PG_HINT, PG_CONTEXT};
    const char *state = pq.resultErrorField(result, PG_STATE);
    if (!state)
        return pg_lost(db, error);
    struct buffer text = {0};
    buffer_printf(&text, "PostgreSQL: %.500s " STATE_FORMAT,
                  pq.resultErrorField(result, PG_MESSAGE), state);
    for (size_t i = 0; i < COUNT_OF(further); i++)
        if (pq.resultErrorField(result, further[i]))
            buffer_printf(&text, "\n%.400s", pq.resultErrorField(result, further[i]));
    error_permanent(error, "%s", buffer_text(&text));
    buffer_free(&text);
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        error->permanent &= !starts_with(state, passing[i]);
    return -1;
}

bool pg_error_is(const struct error *error, const char *state)
{
    struct short_text mark;
    snprintf(mark.text, sizeof mark.text, STATE_FORMAT, state);
    return strstr(error->message, mark.text);
}

/* ---- Connecting ---- */

/* The server closes its end only once the connection no longer counts against its limits. */
static void disconnect(void *connection)
{
    int socket = fcntl(pq.socket(connection), F_DUPFD_CLOEXEC, 0);
    pq.finish(connection);
    if (socket < 0)
        return;
    poll(&(struct pollfd){socket, POLLRDHUP, 0}, 1, PARTING_PATIENCE_MS);
    close(socket);
}

static void ignore_notice(void *unused, const char *message)
{
    (void)unused, (void)message;
}

/* A server's executor has the variables of the server, and the job has those of its command. The
 * second call puts back what the first one found. */
static void swap_variables(struct database *db, const char **values)
{
    for (size_t i = 0; i < db->params->list.count; i++) {
        const char *name = db->params->list.items[i].name;
        if (!starts_with(name, PARAM_PRIVATE "PG"))
            continue;
        name += strlen(PARAM_PRIVATE);
        const char *was = getenv(name) ? db_text(db, "%s", getenv(name)) : NULL;
        db->lacks_memory |= (values[i] ? setenv(name, values[i], true) : unsetenv(name)) != 0;
        values[i] = was;
    }
}

/* The URL outranks what comes before it. */
static pg_connection open_connection(struct database *db)
{
    enum { FIXED = 6 };
    const char *keywords[FIXED + URL_SECRETS + 1] = {
        "fallback_application_name", "keepalives_idle", "keepalives_interval",
        "connect_timeout",           "dbname",          "client_encoding"};
    const char *values[FIXED + URL_SECRETS + 1] = {"faro",
                                                   "30",
                                                   "10",
                                                   getenv("PGCONNECT_TIMEOUT") ? NULL : "30",
                                                   database_param(db, DATABASE_URL),
                                                   "UTF8"};
    for (size_t i = 0; i < URL_SECRETS; i++) {
        keywords[FIXED + i] = url_secrets[i].keyword;
        values[FIXED + i] =
            database_param(db, db_text(db, PARAM_PRIVATE "%s", url_secrets[i].variable));
    }
    return db->lacks_memory ? NULL : pq.connectdbParams(keywords, values, true);
}

int pg_connect(struct database *db, enum pg_contact contact, struct error *error)
{
    if (pq_load_library(error))
        return -1;
    size_t count = db->params->list.count;
    const char **variables = (const char **)database_own(db, calloc(count + 1, sizeof *variables));
    if (!variables)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++)
        variables[i] = db->params->list.items[i].value;
    swap_variables(db, variables);
    db->handle = open_connection(db);
    db->disconnect = disconnect;
    swap_variables(db, variables);
    database_note_activity(db);
    if (!db->handle)
        return error_no_memory(error);
    pq.setNoticeProcessor(db->handle, ignore_notice, NULL);
    if (pq.status(db->handle) == PG_CONNECTED)
        return 0;
    const char *message = pq.errorMessage(db->handle);
    error_set(error, "cannot connect to PostgreSQL: %.*s%s",
              (int)strlen(message) - ends_with(message, "\n"), message,
              strstr(message, "too many") ? "\nLower --connections" : "");
    error->permanent = contact == PG_FIRST_CONTACT;
    if (!error->permanent)
        clock_sleep(SECOND);
    return -1;
}

/* By checking its client, the server stops work for an attempt that was killed. On Windows it
 * cannot. */
int pg_begin(struct database *db, const char *mode, const char *first, struct error *error)
{
    return pg_run(
        db,
        db_text(
            db, "BEGIN %s; %s; %s; %s", mode, first, settings,
            pq.serverVersion(db->handle) < CHECKS_ITS_CLIENT
                ? ""
                : "SELECT set_config(name, value, true) FROM (VALUES "
                  "('client_connection_check_interval', '1s'), ('transaction_timeout', '0')) "
                  "v(name, value) "
                  "WHERE current_setting(name, true) IS NOT NULL AND version() !~ 'Visual|mingw'"),
        error);
}

/* ---- Statements ---- */

int pg_await(struct database *db, struct error *error)
{
    poll(&(struct pollfd){pq.socket(db->handle), POLLIN, 0}, 1, SECOND / MILLISECOND);
    database_note_activity(db);
    return pq.consumeInput(db->handle) ? 0 : pg_lost(db, error);
}

int pg_hold(struct database *db, struct error *error)
{
    while (!pg_await(db, error))
        ;
    return -1;
}

/* The last one, or else the first error. */
static pg_result take_results(struct database *db, struct error *error)
{
    pg_result last = NULL;
    for (bool failed = false;;) {
        struct error loss;
        while (pq.isBusy(db->handle)) {
            if (pg_await(db, failed ? &loss : error)) {
                pq.clear(last);
                return NULL;
            }
        }
        pg_result next = pq.getResult(db->handle);
        if (!next && !last && !failed)
            pg_lost(db, error);
        if (!next)
            return last;
        enum pg_status status = pq.resultStatus(next);
        pq.clear(last);
        last = next;
        if (status == PG_COPY_OUT || status == PG_COPY_IN)
            return last;
        if (failed || (status > PG_COPY_IN && (failed = refuse(db, next, error)))) {
            pq.clear(last);
            last = NULL;
        }
    }
}

static pg_result send_statements(struct database *db, const char *sql, bool is_one,
                                 struct error *error)
{
    if (db->lacks_memory)
        error_no_memory(error);
    else if (is_one ? pq.sendQueryParams(db->handle, sql, 0, NULL, NULL, NULL, NULL, 0)
                    : pq.sendQuery(db->handle, sql))
        return take_results(db, error);
    else
        pg_lost(db, error);
    return NULL;
}

static int forget(pg_result result)
{
    pq.clear(result);
    return result ? 0 : -1;
}

int pg_run(struct database *db, const char *sql, struct error *error)
{
    return forget(send_statements(db, sql, false, error));
}

pg_result pg_query(struct database *db, const char *sql, struct error *error)
{
    return send_statements(db, sql, true, error);
}

int pg_end_copy(struct database *db, struct error *error)
{
    return forget(take_results(db, error));
}

int pg_ask(struct database *db, const char *sql, struct answer *answer, struct error *error)
{
    *answer = (struct answer){0};
    pg_result result = pg_query(db, sql, error);
    if (!result)
        return -1;
    size_t count = (size_t)pq.ntuples(result), width = (size_t)pq.nfields(result);
    const char **cells = (const char **)database_own(db, calloc(count * width + 1, sizeof *cells));
    for (size_t i = 0; cells && i < count * width; i++)
        if (!pq.getisnull(result, (int)(i / width), (int)(i % width)))
            cells[i] = db_text(db, "%s", pq.getvalue(result, (int)(i / width), (int)(i % width)));
    pq.clear(result);
    if (db->lacks_memory)
        return error_no_memory(error);
    *answer = (struct answer){count, width, cells};
    return 0;
}

/* ---- Tables ---- */

static const char *in_lower_case(struct database *db, const char *text)
{
    return make_lower_case((char *)db_text(db, "%s", text));
}

/* A name in the catalogue, as it is or in other letter case. The exact ones sort first. */
static int look_up(struct database *db, const char *schema, const char *name,
                   struct pg_table *table, struct error *error)
{
    struct answer found;
    const char *in_schema = schema ? db_text(db, "lower(nspname COLLATE \"C\") = %s",
                                             db_literal(db, in_lower_case(db, schema)))
                                   : "pg_table_is_visible(c.oid)";
    if (pg_ask(
            db,
            db_text(
                db,
                "SELECT c.oid, relkind, nspname, relname, (relname::text = %s)::int + "
                "(nspname::text = "
                "%s)::int AS fit FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE "
                "relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(relname COLLATE \"C\") = %s AND %s "
                "ORDER BY fit DESC",
                db_literal(db, name), db_literal(db, schema ? schema : ""),
                db_literal(db, in_lower_case(db, name)), in_schema),
            &found, error))
        return -1;
    if (found.count > 1 && answer_number(found, 0, 4) == answer_number(found, 1, 4))
        return error_permanent(error, "'%s' could mean %s.%s or %s.%s; spell it as one of them",
                               name, answer_cell(found, 0, 2), answer_cell(found, 0, 3),
                               answer_cell(found, 1, 2), answer_cell(found, 1, 3));
    if (found.count)
        *table = (struct pg_table){(uint32_t)answer_number(found, 0, 0), *answer_cell(found, 0, 1),
                                   answer_cell(found, 0, 2), .name = answer_cell(found, 0, 3)};
    return 0;
}

static int place_new_table(struct database *db, const char *schema, struct pg_table *table,
                           struct error *error)
{
    struct answer found;
    const char *sql =
        schema ? db_text(db,
                         "SELECT nspname FROM pg_namespace WHERE lower(nspname COLLATE \"C\") = %s "
                         "ORDER BY nspname::text = %s DESC",
                         db_literal(db, in_lower_case(db, schema)), db_literal(db, schema))
               : "SELECT current_schema()";
    if (pg_ask(db, sql, &found, error))
        return -1;
    table->schema = answer_cell(found, 0, 0);
    return 0;
}

int pg_find_table(struct database *db, struct pg_table *table, struct error *error)
{
    const char *typed = database_param(db, DATABASE_TABLE);
    struct name_list names = split_names(db, typed, '.');
    const char *schema = names.count == 2 ? names.items[0] : NULL;
    *table = (struct pg_table){.name = names.count == 1 || schema ? names.items[names.count - 1]
                                                                  : typed};
    if (look_up(db, schema, table->name, table, error) ||
        (!table->oid && schema && look_up(db, NULL, typed, table, error)) ||
        (!table->oid && place_new_table(db, schema, table, error)))
        return -1;
    table->sql = db_text(db, "%s.%s", db_name(db, table->schema), db_name(db, table->name));
    return 0;
}
