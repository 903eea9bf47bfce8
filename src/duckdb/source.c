#include "duckdb/source.h"

#include <inttypes.h>

#define FUNCTION_NAME "faro_source"

/* DuckDB has no threads of its own here, so it calls back on the one that runs the query. */
static _Thread_local struct duck_source *offered;
static _Thread_local int64_t latest_number;

/* DuckDB ends a pass that was cut short only with the connection's next query, so a pass outlives
 * neither that nor its source. */
struct pass {
    struct duck_source *source; /* NULL once it is over */
    void *own;
    faro_bytes waiting; /* a batch for which the last chunk had no room */
    struct pass *earlier;
};

static _Thread_local struct pass *passes;

static void stop(struct pass *pass)
{
    if (pass->own)
        pass->source->end(pass->own);
    pass->own = NULL;
    pass->source = NULL;
}

int duck_source_offer(struct duck_source *source, struct duck *duck, struct error *error)
{
    source->number = ++latest_number;
    source->has_failed = false;
    source->earlier = offered;
    offered = source;
    return layout_of_columns(&source->layout, duck, source->columns, error);
}

void duck_source_withdraw(struct duck_source *source)
{
    for (struct pass *pass = passes; pass; pass = pass->earlier)
        if (pass->source == source)
            stop(pass);
    for (struct duck_source **link = &offered; *link; link = &(*link)->earlier) {
        if (*link == source) {
            *link = source->earlier;
            break;
        }
    }
    layout_free(&source->layout);
}

void duck_source_append_name(const struct duck_source *source, struct buffer *to)
{
    buffer_printf(to, FUNCTION_NAME "(%" PRId64 ")", source->number);
}

void duck_sources_explain(struct error *error)
{
    for (const struct duck_source *source = offered; source; source = source->earlier)
        if (source->has_failed)
            *error = source->failure;
}

/* ---- The table function ---- */

static void bind(duck_call call)
{
    duck_value argument = duckdb.bind_get_parameter(call, 0);
    int64_t number = duckdb.get_int64(argument);
    duckdb.destroy_value(&argument);
    struct duck_source *source = offered;
    while (source && source->number != number)
        source = source->earlier;
    if (!source) {
        duckdb.bind_set_error(call, FUNCTION_NAME " is for Faro's own use");
        return;
    }
    for (size_t i = 0; i < source->layout.child_count; i++)
        duckdb.bind_add_result_column(call, source->columns->list.items[i].name,
                                      source->layout.children[i].type);
    duckdb.bind_set_cardinality(call, MAX(source->rows, 1), false);
    duckdb.bind_set_bind_data(call, source, NULL);
}

static void free_pass(void *data)
{
    struct pass **link = &passes;
    while (*link != data)
        link = &(*link)->earlier;
    *link = (*link)->earlier;
    stop(data);
    free(data);
}

static void init(duck_call call)
{
    struct pass *pass = malloc(sizeof *pass);
    if (!pass) {
        duckdb.init_set_error(call, "out of memory");
        return;
    }
    *pass = (struct pass){duckdb.init_get_bind_data(call), .earlier = passes};
    passes = pass;
    duckdb.init_set_init_data(call, pass, free_pass);
}

/* A shuffle leaves small batches, and DuckDB is fast on full chunks. Returns the rows, or -1. */
static ptrdiff_t fill(struct pass *pass, duck_chunk chunk, struct error *error)
{
    struct duck_source *source = pass->source;
    size_t rows = 0;
    if (!pass->own && !(pass->own = source->begin(source, error)))
        return -1;
    for (size_t bytes = 0; rows < CHUNK_ROWS && bytes < MIB;) {
        int status = pass->waiting.size ? 1 : source->next(pass->own, &pass->waiting, error);
        if (status <= 0) {
            stop(pass);
            return status < 0 ? -1 : (ptrdiff_t)rows;
        }
        if (rows && rows + batch_rows(pass->waiting) > CHUNK_ROWS)
            break;
        if (batch_decode(pass->waiting, &source->layout, chunk, rows, error))
            return -1;
        rows += batch_rows(pass->waiting);
        bytes += rows ? pass->waiting.size : 0;
        pass->waiting.size = 0;
    }
    return (ptrdiff_t)rows;
}

static void scan(duck_call call, duck_chunk chunk)
{
    struct pass *pass = duckdb.function_get_init_data(call);
    struct duck_source *source = pass->source;
    ptrdiff_t rows = source ? fill(pass, chunk, &source->failure) : 0;
    duckdb.data_chunk_set_size(chunk, (uint64_t)MAX(rows, 0));
    if (rows >= 0)
        return;
    source->has_failed = true;
    duckdb.function_set_error(call, "the input cannot be read");
}

int source_function_register(duck_connection connection)
{
    duck_function function = duckdb.create_table_function();
    duck_type number = duckdb.create_logical_type(DUCK_BIGINT);
    duckdb.table_function_set_name(function, FUNCTION_NAME);
    duckdb.table_function_add_parameter(function, number);
    duckdb.table_function_set_bind(function, bind);
    duckdb.table_function_set_init(function, init);
    duckdb.table_function_set_function(function, scan);
    int status = duckdb.register_table_function(connection, function);
    duckdb.destroy_table_function(&function);
    duckdb.destroy_logical_type(&number);
    return status;
}
