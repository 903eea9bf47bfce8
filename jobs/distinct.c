#include <faro.h>

struct distinct {
    const faro_columns *columns;
    const char *count; /* the name of the added column, or NULL */
};

static int setup(faro_task *task)
{
    struct distinct *distinct = faro_state(task);
    const char *list = faro_get(task, "columns");
    if (list && !*list)
        return faro_reject(task, "-D columns names no column");
    distinct->columns = faro_find_keys(task, FARO_ALL_INPUTS, list);
    distinct->count = faro_get(task, "count");
    faro_header_key(task, distinct->columns->names);
    faro_put_names(task, distinct->columns);
    if (distinct->count)
        faro_put_name(task, distinct->count, FARO_LONG);
    return faro_header(task, faro_take(task));
}

static int map(faro_task *task, faro_bytes offset, faro_bytes row)
{
    (void)offset, (void)row;
    const struct distinct *distinct = faro_state(task);
    return faro_emit_long(task, faro_fields(task, distinct->columns), 1);
}

static int reduce(faro_task *task, faro_bytes fields, faro_values *counts)
{
    const struct distinct *distinct = faro_state(task);
    int64_t total = 0;
    faro_put(task, fields);
    for (int64_t count; faro_next_long(counts, &count);)
        total += count;
    if (distinct->count)
        faro_put_long(task, total);
    return faro_emit(task, faro_take(task), FARO_EMPTY);
}

FARO_JOB(distinct, .input_format = "csv", .output_format = "csv", .reads_columns_only = true,
         .state_size = sizeof(struct distinct), .check = setup, .map_setup = setup,
         .reduce_setup = setup, .map = map, .value_type = FARO_LONG, .combine = faro_sum,
         .reduce = reduce, .output_value_type = FARO_NONE,
         .help = "each different row of a table, once\n"
                 "  faro run distinct -D columns=region,city -D count=rows sales.csv places",
         .parameters = FARO_PARAMETERS(
             {"columns", "COLUMNS", NULL, "look at these only; default: all"},
             {"count", "NAME", NULL, "add a column that says how often each occurs"}));
