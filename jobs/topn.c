#include <faro.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct topn {
    const faro_columns *group, *by, *all;
    int64_t n;
    double sign;      /* makes the best rows sort first */
    const char *rank; /* the name of the added column, or NULL */
};

static int setup(faro_task *task)
{
    struct topn *top = faro_state(task);
    top->group = faro_find_keys(task, FARO_ALL_INPUTS, faro_get(task, "group"));
    top->by = faro_find_columns(task, FARO_ALL_INPUTS, faro_get(task, "by"));
    top->all = faro_find_columns(task, FARO_ALL_INPUTS, NULL);
    top->n = faro_get_long(task, "n");
    top->sign = strcmp(faro_get(task, "order"), "ascending") ? -1 : 1;
    top->rank = faro_get(task, "rank");
    if (top->by->count != 1)
        return faro_reject(task, "name one column of numbers with -D by=COLUMN");
    if (top->n < 1)
        return faro_reject(task, "-D n must be at least 1");
    faro_put(task, (top->rank ? top->group : top->all)->names);
    if (top->rank)
        faro_put_text(task, top->rank);
    faro_header_key(task, faro_take(task));
    faro_put_names(task, top->all);
    if (top->rank)
        faro_put_name(task, top->rank, FARO_LONG);
    return faro_header(task, faro_take(task));
}

/* A value is the number and then the row, so the best values are the first in byte order. */
static int map(faro_task *task, faro_bytes offset, faro_bytes row)
{
    (void)offset, (void)row;
    const struct topn *top = faro_state(task);
    faro_exact number;
    char room[FARO_EXACT_SIZE];
    if (!faro_exact_numbers(task, top->by, &number))
        return 0;
    if (isnan(number.rounded)) {
        faro_count(task, FARO_PASSED_OVER, "Rows without a number", 1);
        return 0;
    }
    number.rounded *= top->sign;
    number.rest *= top->sign;
    faro_put(task, faro_encode_exact(room, &number));
    faro_put(task, faro_fields(task, top->all));
    return faro_emit(task, faro_fields(task, top->group), faro_take(task));
}

/* A group's best values so far, as keys, and where the first n of them go when there are 2n. */
struct best {
    faro_index *kept, *spare;
};

static void free_best(void *made)
{
    struct best *best = made;
    faro_index_free(best->kept);
    faro_index_free(best->spare);
    free(best);
}

static void *make_best(faro_task *task)
{
    struct best *best = malloc(sizeof *best);
    size_t half = faro_memory(task) / 2;
    if (best)
        *best = (struct best){faro_index_new(task, half), faro_index_new(task, half)};
    return best;
}

/* Returns the last that it keeps, which is valid until faro_put is next called. */
static faro_bytes keep_first(faro_task *task, struct best *best, int64_t n)
{
    faro_values *sorted = faro_index_records(task, best->kept);
    for (faro_bytes none; n > 0 && faro_next_value(sorted, &none); n--)
        faro_index_add(task, best->spare, faro_value_key(sorted), FARO_EMPTY);
    faro_put(task, faro_value_key(sorted));
    faro_index_clear(best->kept);
    *best = (struct best){best->spare, best->kept};
    return faro_take(task);
}

/* Gives at least the best n, in order. */
static faro_values *find_best(faro_task *task, faro_values *values, struct best *best, int64_t n)
{
    faro_bytes bar = FARO_EMPTY; /* once the nth best is known, only better values matter */
    int64_t count = 0;
    faro_index_clear(best->kept);
    for (faro_bytes value; faro_next_value(values, &value);) {
        if (bar.size && faro_compare(value, bar) >= 0)
            continue;
        if (faro_index_add(task, best->kept, value, FARO_EMPTY))
            break;
        if (++count - n == n) {
            bar = keep_first(task, best, n);
            count = n;
        }
    }
    return faro_index_records(task, best->kept);
}

static faro_bytes row_of(faro_bytes value)
{
    double rounded = faro_as_double((faro_bytes){value.data, FARO_NUMBER_SIZE});
    size_t skipped = fabs(rounded) < 0x1p53 ? FARO_NUMBER_SIZE : FARO_EXACT_SIZE;
    return (faro_bytes){value.data + skipped, value.size - skipped};
}

static int emit_best(faro_task *task, faro_bytes key, faro_values *values, bool as_rows)
{
    const struct topn *top = faro_state(task);
    struct best *best = faro_cached(task, make_best, free_best);
    if (!best)
        return 1;
    faro_values *sorted = find_best(task, values, best, top->n);
    faro_bytes none;
    for (int64_t rank = 1; rank <= top->n && faro_next_value(sorted, &none); rank++) {
        if (as_rows && top->rank)
            faro_put_long(task, rank);
        if (as_rows)
            faro_emit(task, row_of(faro_value_key(sorted)), faro_take(task));
        else
            faro_emit(task, key, faro_value_key(sorted));
    }
    return 0;
}

static int combine(faro_task *task, faro_bytes group, faro_values *values)
{
    return emit_best(task, group, values, false);
}

static int reduce(faro_task *task, faro_bytes group, faro_values *values)
{
    return emit_best(task, group, values, true);
}

static bool is_one_group(faro_task *task)
{
    return !*faro_get(task, "group");
}

FARO_JOB(topn, .needs_one_reducer = is_one_group, .input_format = "csv", .output_format = "csv",
         .reads_columns_only = true, .state_size = sizeof(struct topn), .check = setup,
         .map_setup = setup, .reduce_setup = setup, .map = map, .combine = combine,
         .reduce = reduce, .memory_percent = 25,
         .hot_key_advice = "Each map sends a group's best rows, so a smaller `-D n` sends fewer.",
         .help = "the rows of a table with the largest numbers, in all or in each group\n"
                 "Ties go by the rows' text. In a keyed table, equal rows need -D rank.\n"
                 "  faro run topn -D by=price -D n=3 -D group=region sales.csv dearest",
         .parameters = FARO_PARAMETERS(
             {"by", "COLUMN", "", "the numbers; rows without one are left out, and counted"},
             {"n", "INTEGER", "10", "how many rows"},
             {"group", "COLUMNS", "", "default: the whole table is one group"},
             {"order", "descending|ascending", "descending", "ascending takes the smallest"},
             {"rank", "NAME", NULL, "add a column that numbers each group's rows from 1"}));
