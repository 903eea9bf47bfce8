#include "sql/task/task.h"

#include "base/json_text.h"
#include "base/units.h"
#include "duckdb/source.h"
#include "sql/job.h"
#include "sql/task/inputs.h"
#include "sql/task/output.h"
#include "sql/task/sender.h"
#include "sql/task/stage.h"

#define LEAST_MEMORY (32 * MIB)

/* What an executor keeps for all its tasks of a step. */
struct stage {
    json_t *described;
    struct duck duck;
    struct stage_filters filters;
    uint64_t memory; /* that DuckDB was last given */
};

static void free_stage(void *made)
{
    struct stage *stage = made;
    stage_filters_free(&stage->filters);
    json_decref(stage->described);
    duck_close(&stage->duck);
    free(stage);
}

static int set_up(struct stage *stage, faro_task *task, struct error *error)
{
    if (!(stage->described = json_loads(faro_param(task, SQL_STAGE, ""), JSON_ALLOW_NUL, NULL)))
        return error_no_memory(error);
    if (faro_memory(task) < LEAST_MEMORY)
        return error_permanent(error,
                               "DuckDB needs %s in each slot, and has %s; raise --memory to 100M "
                               "for each slot and 32M more, or lower --slots",
                               format_size(LEAST_MEMORY).text, format_size(faro_memory(task)).text);
    if (duck_open(&stage->duck, error))
        return -1;
    /* Versions may hash a key differently, and its rows would not meet. */
    const char *planned_with = text_field(stage->described, "duckdb");
    if (strcmp(planned_with, duckdb.library_version()) != 0)
        return error_permanent(error,
                               "all ranks need the same DuckDB, but this one has %s, and the "
                               "leader %s",
                               duckdb.library_version(), planned_with);
    return duck_run(&stage->duck, text_field(stage->described, "setup"), error);
}

static void *make_stage(faro_task *task)
{
    struct stage *stage = allocate_zeroed(sizeof *stage, task_error(task));
    if (!stage || set_up(stage, task, task_error(task)))
        task_failed(task);
    return stage;
}

static int give_memory(struct stage *stage, faro_task *task, bool is_alone, struct error *error)
{
    uint64_t before = stage->memory;
    stage->memory = task_most_memory(task, is_alone);
    return stage->memory == before
               ? 0
               : duck_limit(&stage->duck, stage->memory, task_scratch(task), error);
}

/* Each task has random numbers of its own, and the same ones in each attempt. */
static void append_seeding(const struct stage *stage, faro_task *task, struct buffer *sql)
{
    struct attempt_id id = task_attempt(task)->id;
    uint32_t seed = (uint32_t)number_field(stage->described, "seed") + 2 * id.task + id.kind;
    if (json_object_get(stage->described, "seed"))
        buffer_printf(sql, "SELECT setseed(%u / 2147483648 - 1); ", seed);
}

/* DuckDB ends a failed cast with the column's name, to which the planner has added a number. */
static void restore_column_name(struct error *error)
{
    char *column = strstr(error->message, " from source column ");
    char *number = column ? column + strcspn(column, "#\n") : NULL;
    if (number && *number == '#') {
        const char *rest = number + 1 + strspn(number + 1, "0123456789");
        memmove(number, rest, strlen(rest) + 1);
    }
}

static int run_fragment(struct stage *stage, faro_task *task, json_t *fragment, struct error *error)
{
    struct task_tally *tally = faro_state(task);
    struct fragment_inputs inputs = {0};
    struct duck_query query = {0};
    struct buffer sql = {0};
    bool is_single = json_is_true(json_object_get(fragment, "single"));
    if (give_memory(stage, task, is_single, error))
        return -1;
    int status =
        inputs_open(&inputs, task, &stage->duck, &stage->filters, fragment, stage->memory, error);
    bool runs = inputs.has_rows || is_single;
    append_seeding(stage, task, &sql);
    buffer_printf(&sql, "%s", buffer_text(&inputs.sql));
    if (!status && runs)
        status =
            sql.failed ? error_no_memory(error) : duck_start(&stage->duck, sql.data, &query, error);
    if (!status && number_field(fragment, "route") >= ROUTE_AS_BATCHES)
        status = write_rows(task, runs ? &query : NULL, fragment, &tally->rows_out, error);
    else if (!status && runs)
        status = send_rows(task, &query, fragment, &tally->rows_out, error);
    if (status)
        duck_sources_explain(error);
    duck_end(&query);
    buffer_free(&sql);
    status = inputs_close(&inputs, status, error);
    tally->rows_in = inputs.rows;
    tally->bytes_read = inputs.bytes_read;
    return status;
}

int sql_run_task(faro_task *task)
{
    struct stage *stage = faro_cached(task, make_stage, free_stage);
    if (!stage)
        return -1;
    json_t *fragment = task_attempt(task)->id.kind == TASK_REDUCE
                           ? json_object_get(stage->described, "reduce")
                           : json_array_get(json_object_get(stage->described, "maps"),
                                            (size_t)faro_union_index(task));
    struct error error = {0};
    stage->duck.activity = task_activity(task);
    /* What the engine has found wrong is the cause of whatever followed. */
    if (!run_fragment(stage, task, fragment, &error) || task_has_failed(task))
        return 0;
    restore_column_name(&error);
    *task_error(task) = error;
    return task_failed(task);
}

void sql_count_rows(faro_task *task)
{
    const struct task_tally *tally = faro_state(task);
    bool is_map = task_attempt(task)->id.kind == TASK_MAP;
    task_set_counter(task, is_map ? MAP_INPUT_RECORDS : REDUCE_INPUT_RECORDS,
                     (int64_t)tally->rows_in);
    task_set_counter(task, is_map ? MAP_OUTPUT_RECORDS : REDUCE_OUTPUT_RECORDS,
                     (int64_t)tally->rows_out);
    task_set_counter(task, BYTES_READ, (int64_t)tally->bytes_read);
}
