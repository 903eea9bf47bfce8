#include "duckdb/connection.h"

#include "duckdb/average.h"
#include "duckdb/key_filter.h"
#include "duckdb/quoting.h"
#include "duckdb/source.h"
#include "vfs/private_directory.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

#define OUT_OF_MEMORY "Out of Memory"
#define UNCOUNTED_MEMORY (24 * MIB)

static const char *const settings[][2] = {
    {"threads", "1"},
    /* Nothing is ever downloaded. */
    {"autoinstall_known_extensions", "false"},
    /* By default it spills into the working directory. */
    {"temp_directory", ""},
    /* The page cache has those bytes already. */
    {"enable_external_file_cache", "false"},
};

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static duck_database database;
/* After a fault of its own it refuses all queries, so the next connection gets a new one. */
static _Atomic bool is_spoiled;
/* Its limit is their sum. */
static _Atomic uint64_t memory_for_queries, memory_reserved;
static _Atomic uint64_t memory_limit; /* as it was last set */

/* What follows the message quotes the statement, which is not the one that the user wrote. */
static int refuse(const char *message, struct error *error)
{
    message = message ? message : "DuckDB failed without a message";
    const char *quotation = strstr(message, "\n\nLINE ");
    if (starts_with(message, "INTERNAL") || starts_with(message, "FATAL")) {
        is_spoiled = true;
        return error_permanent(error, "DuckDB %s has a fault, which another version may lack: %.*s",
                               duckdb.library_version(), (int)strcspn(message, "\n"), message);
    }
    if (starts_with(message, OUT_OF_MEMORY))
        return error_permanent(error,
                               "%.*s\nRaise --memory, or lower --slots, to give each task more",
                               (int)strcspn(message, "\n"), message);
    error_permanent(error, "%.*s",
                    (int)(quotation ? (size_t)(quotation - message) : strlen(message)), message);
    error->permanent = !starts_with(message, "IO Error");
    return -1;
}

bool duck_ran_out_of_memory(const struct error *error)
{
    return starts_with(error->message, OUT_OF_MEMORY);
}

/* ---- Opening ---- */

static int open_database(struct error *error)
{
    duck_config config = NULL;
    char *message = NULL;
    bool failed = duckdb.create_config(&config);
    for (size_t i = 0; !failed && i < COUNT_OF(settings); i++)
        failed = duckdb.set_config(config, settings[i][0], settings[i][1]);
    if ((failed = failed || duckdb.open_ext(NULL, &database, config, &message)))
        error_set(error, "DuckDB does not start: %s", message ? message : "it refuses a setting");
    duckdb.free(message);
    duckdb.destroy_config(&config);
    return failed ? -1 : 0;
}

static int connect_to_database(struct duck *duck, struct error *error)
{
    if (atomic_exchange(&is_spoiled, false))
        duckdb.close(&database);
    bool is_first = !database;
    if (is_first && (duck_load_library(error) || open_database(error)))
        return -1;
    if (duckdb.connect(database, &duck->connection))
        return error_set(error, "cannot connect to DuckDB");
    if (is_first && (source_function_register(duck->connection) ||
                     average_function_register(duck->connection) ||
                     key_filter_function_register(duck->connection)))
        return error_set(error, "DuckDB does not take Faro's functions");
    /* Each split of a file would otherwise decode its footer again. */
    return duck_run(duck, "SET parquet_metadata_cache = true", error);
}

int duck_open(struct duck *duck, struct error *error)
{
    *duck = (struct duck){0};
    pthread_mutex_lock(&opening);
    int status = connect_to_database(duck, error);
    pthread_mutex_unlock(&opening);
    return status;
}

void duck_close(struct duck *duck)
{
    if (duck->connection)
        duckdb.disconnect(&duck->connection);
    memory_reserved -= duck->reserved;
    duck->reserved = 0;
}

static void append_limit(struct buffer *sql)
{
    memory_limit = memory_for_queries + memory_reserved;
    buffer_printf(sql, "SET memory_limit = '%llu B'", (unsigned long long)memory_limit);
}

int duck_reserve(struct duck *duck, uint64_t memory, struct error *error)
{
    struct buffer sql = {0};
    memory_reserved += memory - duck->reserved;
    duck->reserved = memory;
    /* Setting it frees all that DuckDB keeps for reuse, and each part would fault that in again. */
    if (memory_limit == memory_for_queries + memory_reserved)
        return 0;
    append_limit(&sql);
    int status = sql.failed ? error_no_memory(error) : duck_run(duck, sql.data, error);
    if (status)
        memory_limit = 0;
    buffer_free(&sql);
    return status;
}

int duck_limit(struct duck *duck, uint64_t memory, const char *scratch, struct error *error)
{
    const char *directory = private_directory_get(scratch, error);
    struct buffer sql = {0};
    struct text_rows current = {0};
    int status = directory
                     ? duck_ask(duck, "SELECT current_setting('temp_directory')", &current, error)
                     : -1;
    duck->scratch = scratch;
    /* Its limit is only for its buffers, and not for its readers, plans and results. */
    memory_for_queries = memory - MIN(memory / 2, UNCOUNTED_MEMORY + memory / 8);
    append_limit(&sql);
    /* Once it has spilled, it refuses even the same directory. */
    if (!status && strcmp(text_cell(&current, 0, 0), directory) != 0) {
        buffer_printf(&sql, "; SET temp_directory = ");
        append_sql_text(&sql, directory);
    }
    if (!status)
        status = sql.failed ? error_no_memory(error) : duck_run(duck, sql.data, error);
    text_rows_free(&current);
    buffer_free(&sql);
    return status;
}

/* ---- Queries ---- */

static void note_activity(const struct duck *duck)
{
    if (duck->activity)
        ++*duck->activity;
}

static int execute(struct duck_query *query, bool streams, struct error *error)
{
    duck_pending pending = NULL;
    enum duck_pending_state state = DUCK_NOT_READY;
    if ((streams ? duckdb.pending_prepared_streaming : duckdb.pending_prepared)(query->statement,
                                                                                &pending))
        state = DUCK_FAILED;
    for (; state == DUCK_NOT_READY; note_activity(query->duck))
        state = duckdb.pending_execute_task(pending);
    int status = state == DUCK_FAILED ? refuse(duckdb.pending_error(pending), error) : 0;
    query->has_result = !status;
    if (!status && duckdb.execute_pending(pending, &query->result))
        status = refuse(duckdb.result_error(&query->result), error);
    duckdb.destroy_pending(&pending);
    return status;
}

static int run_statements(struct duck *duck, const char *sql, bool streams_last,
                          struct duck_query *query, struct error *error)
{
    *query = (struct duck_query){.duck = duck};
    duck_statements statements = NULL;
    uint64_t count = duckdb.extract_statements(duck->connection, sql, &statements);
    int status = count ? 0 : refuse(duckdb.extract_statements_error(statements), error);
    for (uint64_t i = 0; !status && i < count; i++) {
        duck_end(query);
        status =
            duckdb.prepare_extracted_statement(duck->connection, statements, i, &query->statement)
                ? refuse(duckdb.prepare_error(query->statement), error)
                : execute(query, streams_last && i + 1 == count, error);
    }
    duckdb.destroy_extracted(&statements);
    return status;
}

int duck_start(struct duck *duck, const char *sql, struct duck_query *query, struct error *error)
{
    return run_statements(duck, sql, true, query, error);
}

int duck_next(struct duck_query *query, struct error *error)
{
    duckdb.destroy_data_chunk(&query->chunk);
    query->chunk = duckdb.fetch_chunk(query->result);
    query->rows = query->chunk ? duckdb.data_chunk_get_size(query->chunk) : 0;
    note_activity(query->duck);
    if (query->chunk)
        return 1;
    const char *message = duckdb.result_error(&query->result);
    return message ? refuse(message, error) : 0;
}

void duck_end(struct duck_query *query)
{
    if (query->chunk)
        duckdb.destroy_data_chunk(&query->chunk);
    if (query->has_result)
        duckdb.destroy_result(&query->result);
    if (query->statement)
        duckdb.destroy_prepare(&query->statement);
    *query = (struct duck_query){.duck = query->duck};
}

int duck_run(struct duck *duck, const char *sql, struct error *error)
{
    struct duck_query query;
    int status = run_statements(duck, sql, false, &query, error);
    duck_end(&query);
    return status;
}

/* ---- Small results ---- */

static bool add_cell(struct text_rows *rows, duck_vector vector, size_t row)
{
    const struct duck_string *string = (struct duck_string *)duckdb.vector_get_data(vector) + row;
    if (!duck_is_valid(duckdb.vector_get_validity(vector), row))
        return ARRAY_PUSH(&rows->cells, (faro_bytes){0});
    char *copy = calloc((size_t)string->size + 1, 1);
    if (copy &&
        ARRAY_PUSH(&rows->cells,
                   bytes_of(memcpy(copy, duck_string_data(string), string->size), string->size)))
        return true;
    free(copy);
    return false;
}

int duck_ask(struct duck *duck, const char *sql, struct text_rows *rows, struct error *error)
{
    struct duck_query query;
    int status = run_statements(duck, sql, false, &query, error) ? -1 : 1;
    rows->width = status > 0 ? duckdb.column_count(&query.result) : 0;
    for (size_t i = 0; i < rows->width; i++) {
        duck_type type = duckdb.column_logical_type(&query.result, i);
        assert(duckdb.get_type_id(type) == DUCK_VARCHAR || duckdb.get_type_id(type) == DUCK_BLOB);
        duckdb.destroy_logical_type(&type);
    }
    while (status > 0 && (status = duck_next(&query, error)) > 0) {
        for (size_t i = 0; status > 0 && i < query.rows * rows->width; i++)
            if (!add_cell(rows, duckdb.data_chunk_get_vector(query.chunk, i % rows->width),
                          i / rows->width))
                status = error_no_memory(error);
        rows->count += query.rows;
    }
    duck_end(&query);
    return status;
}

void text_rows_free(struct text_rows *rows)
{
    for (size_t i = 0; i < rows->cells.count; i++)
        free((char *)rows->cells.items[i].data);
    ARRAY_FREE(&rows->cells);
    rows->count = 0;
}

int duck_describe(struct duck *duck, const char *query, struct column_list *columns,
                  struct error *error)
{
    struct buffer sql = {0};
    struct text_rows rows = {0};
    /* DuckDB prints these so, and takes them after a DESCRIBE only as subqueries. */
    bool is_nested = starts_with(query, "DESCRIBE") || starts_with(query, "SUMMARIZE");
    buffer_printf(&sql, is_nested ? "DESCRIBE FROM (%s\n)" : "DESCRIBE %s", query);
    int status = sql.failed ? error_no_memory(error) : duck_ask(duck, sql.data, &rows, error);
    for (size_t i = 0; !status && rows.cells.items && i < rows.count; i++)
        status = column_list_add(columns, text_cell(&rows, i, 0), text_cell(&rows, i, 1), error);
    text_rows_free(&rows);
    buffer_free(&sql);
    return status;
}
