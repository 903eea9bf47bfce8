#include "sql/driver.h"

#include "base/escape.h"
#include "base/hash.h"
#include "sql/bind/bind.h"
#include "sql/catalogue/statement.h"
#include "sql/distribute/distribute.h"
#include "sql/distribute/result.h"
#include "sql/distribute/stages.h"
#include "sql/job.h"
#include "sql/plan/syntax.h"
#include "sql/plan/table_types.h"
#include "sql/tables/kv/version.h"
#include "sql/tokens.h"

#include <inttypes.h>

/* For describing and sampling. */
#define DRIVER_MEMORY (128 * MIB)

struct request {
    const char *query;
    enum { RUN, EXPLAIN, EXPLAIN_ANALYZE } mode;
    bool has_checked_types;
};

static struct request read_statement(struct planner *planner, const char *text)
{
    struct buffer as_utf8 = {0};
    append_as_utf8(&as_utf8, faro_text(text));
    if (strcmp(own_text(planner, &as_utf8), text) != 0) {
        error_permanent(planner_error(planner), "the query is not UTF-8; save it in that encoding");
        stop_planning(planner);
    }
    faro_bytes rest = faro_text(text);
    struct token token;
    if (!next_token(&rest, &token) || !token_is(token, "explain"))
        return (struct request){text, .mode = RUN};
    const char *query = rest.data;
    bool analyzes =
        next_token(&rest, &token) && (token_is(token, "analyze") || token_is(token, "analyse"));
    return analyzes ? (struct request){rest.data, .mode = EXPLAIN_ANALYZE}
                    : (struct request){query, .mode = EXPLAIN};
}

/* ---- Syntax errors ---- */

/* A query for the result that SQL_ONLY_PARSES promises. */
static const char *list_syntax_error(struct planner *planner, const char *queries)
{
    size_t offset;
    for (faro_bytes rest = faro_text(queries), query; cut_statement(&rest, &query);) {
        const char *message = syntax_error_in(
            planner, text_of(planner, "%.*s", (int)query.size, query.data), &offset);
        if (message)
            return text_of(planner, "SELECT %zu, %s", (size_t)(query.data - queries) + offset,
                           sql_text(planner, message));
    }
    return "SELECT 0, '' WHERE false";
}

/* The error goes into the log, so it quotes no line. */
static void refuse_syntax_error(struct planner *planner, const char *query, size_t line)
{
    size_t offset;
    const char *message = syntax_error_in(planner, query, &offset);
    if (message)
        must(planner, error_permanent(planner_error(planner), "line %zu: %s",
                                      line + count_line_ends(query, query + offset), message));
}

/* ---- What all tasks must agree on ---- */

static void add_setup(struct planner *planner, const char *sql)
{
    must(planner, duck_run(&planner->duck, sql, planner_error(planner)));
    planner->stages->setup = text_of(planner, "%s%s; ", planner->stages->setup, sql);
}

static void set_time_zone(struct planner *planner)
{
    const char *own = text_cell(ask(planner, "SELECT current_setting('TimeZone')"), 0, 0);
    add_setup(planner, text_of(planner, "SET TimeZone = %s",
                               sql_text(planner, faro_param(planner->driver, SQL_TIME_ZONE, own))));
}

/* Macros hide DuckDB's own functions, so the time is the job's start in every task and attempt. */
static void stop_the_clock(struct planner *planner)
{
    static const char *const functions[][2] = {{"now", "TIMESTAMPTZ"},
                                               {"get_current_timestamp", "TIMESTAMPTZ"},
                                               {"current_date", "DATE"},
                                               {"transaction_timestamp", "TIMESTAMPTZ"},
                                               {"today", "DATE"},
                                               {"current_localtimestamp", "TIMESTAMP"},
                                               {"get_current_time", "TIMETZ"},
                                               {"current_localtime", "TIMESTAMP::TIME"}};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        add_setup(planner,
                  text_of(planner,
                          "CREATE OR REPLACE TEMP MACRO \"%s\"() AS make_timestamptz(%" PRId64
                          ")::%s",
                          functions[i][0], driver_first_launch(planner->driver), functions[i][1]));
}

static void set_up_functions(struct planner *planner)
{
    static const char *const clocks[] = {"now",
                                         "today",
                                         "ago",
                                         "current_date",
                                         "current_time",
                                         "localtime",
                                         "localtimestamp",
                                         "current_timestamp",
                                         "transaction_timestamp",
                                         "get_current_time",
                                         "get_current_timestamp",
                                         "current_localtime",
                                         "current_localtimestamp",
                                         NULL};
    static const char *const identifiers[] = {"uuid", "uuidv4", "uuidv7", "gen_random_uuid", NULL};
    if (binder_has_met(planner, clocks))
        stop_the_clock(planner);
    /* A seed has only 32 bits, which is too few for identifiers that are never to come again. */
    planner->stages->is_seeded =
        binder_has_met(planner, WORDS("random", "sample", "tablesample")) &&
        !binder_has_met(planner, identifiers);
}

/* ---- Running ---- */

/* A PIVOT has a column for each value in its rows, so those are read once just for that. */
static struct result find_unknown_columns(struct planner *planner, struct result result)
{
    struct node describing = *result.node;
    describing.sql = text_of(planner, "SELECT column_name, column_type FROM (DESCRIBE FROM (%s\n))",
                             describing.sql);
    describing.columns = (id_list){0};
    APPEND(planner, &describing.columns, new_column(planner, "name", "VARCHAR"));
    APPEND(planner, &describing.columns, new_column(planner, "type", "VARCHAR"));
    const struct text_rows *rows = fetch_rows(
        planner, distribute(planner, &describing, describing.columns, (condition_list){0}), "");
    if (!rows->count)
        return result;
    struct column_list *named = allocate(planner, sizeof *named);
    result.columns = (id_list){0};
    for (size_t i = 0; i < rows->count; i++) {
        APPEND(planner, &named->list,
               (struct typed_column){(char *)text_cell(rows, i, 0), (char *)text_cell(rows, i, 1)});
        APPEND(planner, &result.columns,
               new_column(planner, text_cell(rows, i, 0), text_cell(rows, i, 1)));
    }
    result.named = named;
    result.node->columns = result.columns;
    return result;
}

static void write_explanation(struct planner *planner)
{
    text_list lines = {0};
    EACH (line, planner->stages->explanation)
        APPEND(planner, &lines, sql_text(planner, *line));
    const char *sql = text_of(planner, "SELECT unnest([%s]) AS plan", joined(planner, lines, ", "));
    planner->stages->only_explains = false;
    struct result result = bind_text(planner, sql);
    write_result(planner, distribute(planner, result.node, result.columns, (condition_list){0}),
                 result);
}

/* A statement may be described by one job and run by another, and a keyed table may gain a column
 * or change a type between the two. */
static void check_described(struct planner *planner, struct result result)
{
    json_t *described =
        own_json(planner, json_loads(faro_param(planner->driver, SQL_DESCRIBED, "[]"), 0, NULL));
    struct column_list *columns = new_column_list(planner);
    must(planner, column_list_from_json(columns, described, planner_error(planner)));
    bool is_same = columns->list.count == result.named->list.count;
    for (size_t i = 0; is_same && i < columns->list.count; i++) {
        const char *type = result.named->list.items[i].type;
        is_same = !strcmp(columns->list.items[i].type, type) || strstr(type, "\"NULL\"");
    }
    if (columns->list.count && !is_same)
        must(planner, error_permanent(planner_error(planner),
                                      "a keyed table's columns have changed meanwhile, so this "
                                      "statement has done nothing; run it again"));
}

static void settle_moment(struct planner *planner)
{
    const char *zone = text_cell(ask(planner, "SELECT current_setting('TimeZone')"), 0, 0);
    uint64_t engine = hash_chain_text(hash_chain_text(0, duckdb.library_version()), zone);
    must(planner, add_engine_to_moment(planner->driver, engine, planner_error(planner)));
}

static void run_statement(struct planner *planner, void *context)
{
    struct request *statement = context;
    struct stages *stages = planner->stages;
    stages->only_explains = statement->mode == EXPLAIN;
    stages->steps = stages->only_explains ? 0 : stages->steps;
    stages->explanation = stages->only_explains ? (text_list){0} : stages->explanation;
    struct result result = bind_text(planner, statement->query);
    if (!statement->has_checked_types)
        check_given_types(planner);
    statement->has_checked_types = true;
    set_up_functions(planner);
    bool reads_keyed = query_reads_keyed_tables(planner->driver);
    if (reads_keyed)
        settle_moment(planner);
    if (result.node->has_unknown_columns)
        result = find_unknown_columns(planner, result);
    if (reads_keyed)
        check_described(planner, result);
    check_result(planner, result);
    struct relation relation =
        distribute(planner, result.node, result.columns, (condition_list){0});
    if (statement->mode == EXPLAIN_ANALYZE)
        run_stage(planner, relation);
    else
        write_result(planner, relation, result);
    if (statement->mode != RUN)
        write_explanation(planner);
}

static void drive(struct planner *planner, void *unused)
{
    (void)unused;
    faro_task *driver = planner->driver;
    const struct params *params = &task_job_spec(driver)->params;
    const char *text = text_of(planner, "%s", faro_param(driver, SQL_QUERY, ""));
    struct request statement = read_statement(planner, text);
    uint64_t reducers = 0, line = 0;
    must(planner, params_get_count(params, PARAM_REDUCERS, &reducers, planner_error(planner)) ||
                      params_get_count(params, SQL_FIRST_LINE, &line, planner_error(planner)) ||
                      duck_open(&planner->duck, planner_error(planner)) ||
                      duck_limit(&planner->duck, DRIVER_MEMORY, task_scratch(driver),
                                 planner_error(planner)));
    planner->duck.activity = task_activity(driver);
    planner->stages =
        NEW(planner, struct stages, .setup = "", .asked_reducers = (uint32_t)reducers);
    if (params_is_on(params, SQL_ONLY_PARSES))
        statement.query = list_syntax_error(planner, text);
    else if (line)
        refuse_syntax_error(planner, statement.query,
                            line + count_line_ends(text, statement.query));
    set_time_zone(planner);
    binder_init(planner);
    /* Neither steps nor tables need these, and each would carry a copy. */
    faro_set_param(driver, SQL_QUERY, "");
    faro_set_param(driver, SQL_CATALOGUE, NULL);
    if (attempt(planner, run_statement, &statement))
        return;
    binder_keep_all_whole(planner, planner->reason);
    run_statement(planner, &statement);
}

int sql_drive(faro_task *driver)
{
    struct planner planner = {.driver = driver};
    if (!attempt(&planner, drive, NULL) && !task_has_failed(driver))
        faro_reject(driver, "the query cannot run, since %s", planner.reason);
    planner_free(&planner);
    return 0;
}
