#include <faro.h>

#include <math.h>
#include <string.h>

struct sorting {
    const faro_columns *group, *by, *all;
    bool descends, by_text;
    const char *rank; /* the name of the added column, or NULL */
};

static int setup(faro_task *task)
{
    struct sorting *sorting = faro_state(task);
    sorting->group = faro_find_keys(task, FARO_ALL_INPUTS, faro_get(task, "group"));
    sorting->by = faro_find_columns(task, FARO_ALL_INPUTS, faro_get(task, "by"));
    sorting->all = faro_find_columns(task, FARO_ALL_INPUTS, NULL);
    sorting->descends = !strcmp(faro_get(task, "order"), "descending");
    sorting->by_text = !strcmp(faro_get(task, "as"), "text");
    sorting->rank = faro_get(task, "rank");
    if (sorting->by->count != 1)
        return faro_reject(task, "name the one column to sort by with -D by=COLUMN");
    faro_put(task, sorting->all->names);
    if (sorting->rank)
        faro_put_text(task, sorting->rank);
    return faro_header(task, faro_take(task));
}

/* The shuffle sorts keys and not values, so what orders the rows goes into the key, after the
 * group. */
static int map(faro_task *task, faro_bytes offset, faro_bytes row)
{
    (void)offset, (void)row;
    const struct sorting *sorting = faro_state(task);
    faro_exact number = {0};
    char room[FARO_EXACT_SIZE];
    if (!sorting->by_text && !faro_exact_numbers(task, sorting->by, &number))
        return 0;
    if (isnan(number.rounded))
        number.rounded = -INFINITY;
    faro_bytes order =
        sorting->by_text ? faro_fields(task, sorting->by) : faro_encode_exact(room, &number);
    if (sorting->descends) {
        for (size_t i = 0; i < order.size; i++)
            faro_put(task, (faro_bytes){&(char){(char)~order.data[i]}, 1});
        order = faro_take(task);
    }
    return faro_emit(task, faro_pair(task, faro_fields(task, sorting->group), order),
                     faro_fields(task, sorting->all));
}

/* One call gets a whole group, already in order, so no group needs to fit in memory. */
static int reduce(faro_task *task, faro_bytes key, faro_values *rows)
{
    (void)key;
    const struct sorting *sorting = faro_state(task);
    int64_t rank = 0;
    for (faro_bytes row; faro_next_value(rows, &row);) {
        if (sorting->rank)
            faro_put_long(task, ++rank);
        faro_emit(task, row, faro_take(task));
    }
    return 0;
}

static bool is_one_group(faro_task *task)
{
    return !*faro_get(task, "group");
}

FARO_JOB(secondarysort, .needs_one_reducer = is_one_group, .input_format = "csv",
         .output_format = "csv", .state_size = sizeof(struct sorting), .check = setup,
         .map_setup = setup, .reduce_setup = setup, .map = map,
         .partition = faro_partition_by_first, .group = faro_group_by_first, .reduce = reduce,
         .hot_key_advice = "More columns in `-D group` make smaller groups.",
         .help = "gather a table's rows by group, and sort each group\n"
                 "Ties keep the order of the input.\n"
                 "  faro run secondarysort -D group=station -D by=time -D as=text log.csv series",
         .parameters = FARO_PARAMETERS(
             {"by", "COLUMN", "", "what to sort by; an empty cell is the least"},
             {"group", "COLUMNS", "", "default: the whole table is one group"},
             {"as", "number|text", "number", "text compares bytes, as for names or ISO dates"},
             {"order", "ascending|descending", "ascending", "of each group"},
             {"rank", "NAME", NULL, "add a column that numbers each group's rows from 1"}));
