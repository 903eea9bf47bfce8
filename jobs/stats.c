#include <faro.h>

#include <string.h>

#define MAX_VALUES 1000

struct stats {
    const faro_columns *group, *values;
};

static int setup(faro_task *task)
{
    struct stats *stats = faro_state(task);
    stats->group = faro_find_keys(task, FARO_ALL_INPUTS, faro_get(task, "group"));
    stats->values = faro_find_columns(task, FARO_ALL_INPUTS, faro_get(task, "value"));
    if (!stats->values->count || stats->values->count > MAX_VALUES)
        return faro_reject(task, "name 1 to %d columns of numbers with -D value=COLUMNS",
                           MAX_VALUES);
    faro_put(task, stats->group->names);
    if (stats->values->count > 1 || !stats->group->count)
        faro_put_text(task, "column");
    faro_header_key(task, faro_take(task));
    faro_put_names(task, stats->group);
    faro_put_name(task, "column", FARO_TEXT);
    faro_put_name(task, "count", FARO_LONG);
    const char *headings[] = {"min", "max", "sum", "mean", "deviation", NULL};
    for (const char **heading = headings; *heading; heading++)
        faro_put_name(task, *heading, FARO_DOUBLE);
    return faro_header(task, faro_take(task));
}

/* The key is the group's fields, and then which of the value columns the number is from. */
static int map(faro_task *task, faro_bytes offset, faro_bytes row)
{
    (void)offset, (void)row;
    const struct stats *stats = faro_state(task);
    faro_exact numbers[MAX_VALUES];
    char room[FARO_EXACT_SIZE];
    if (!faro_exact_numbers(task, stats->values, numbers))
        return 0;
    faro_bytes group = faro_fields(task, stats->group);
    for (int i = 0; i < stats->values->count; i++) {
        faro_put(task, group);
        faro_put(task, (faro_bytes){(char[]){(char)(i / 256), (char)(i % 256)}, 2});
        /* A number such as 1.989e30 stays a double, and so do the results that it goes into. */
        faro_emit(task, faro_take(task),
                  numbers[i].is_written_out ? faro_encode_exact(room, &numbers[i])
                                            : faro_encode_double(room, numbers[i].rounded));
    }
    return 0;
}

static int reduce(faro_task *task, faro_bytes key, faro_values *numbers)
{
    const struct stats *stats = faro_state(task);
    faro_bytes group = {key.data, key.size - 2};
    const unsigned char *column = (const unsigned char *)key.data + group.size;
    const char *name = stats->values->names.data;
    for (int i = column[0] * 256 + column[1]; i > 0; i--)
        name += strlen(name) + 1;

    faro_put(task, group);
    faro_put_text(task, name);
    faro_put_summary(task, numbers);
    return faro_emit(task, faro_take(task), FARO_EMPTY);
}

static bool is_one_group(faro_task *task)
{
    return !*faro_get(task, "group");
}

FARO_JOB(stats, .needs_one_reducer = is_one_group, .input_format = "csv", .output_format = "csv",
         .reads_columns_only = true, .state_size = sizeof(struct stats), .check = setup,
         .map_setup = setup, .reduce_setup = setup, .map = map, .combine = faro_combine_summary,
         .reduce = reduce,
         .help = "count, min, max, sum, mean and deviation of a table's columns, by group\n"
                 "The deviation is the sample's. Integers are exact; other sums are rounded once.\n"
                 "  faro run stats -D group=region,year -D value=price sales.csv totals",
         .parameters =
             FARO_PARAMETERS({"value", "COLUMNS", "", "the numbers; empty cells are left out"},
                             {"group", "COLUMNS", "", "default: the whole table is one group"}));
