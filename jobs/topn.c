#include <faro.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A group's best rows are kept in memory. For more, there is secondarysort. */
#define MAX_N 100000

struct topn {
    const faro_columns *group, *by, *all;
    size_t n;
    double sign; /* makes the best rows sort first */
};

static int setup(faro_task *task)
{
    struct topn *top = faro_state(task);
    top->group = faro_find_keys(task, FARO_ALL_INPUTS, faro_get(task, "group"));
    top->by = faro_find_columns(task, FARO_ALL_INPUTS, faro_get(task, "by"));
    top->all = faro_find_columns(task, FARO_ALL_INPUTS, NULL);
    top->n = (size_t)faro_get_long(task, "n");
    top->sign = strcmp(faro_get(task, "order"), "ascending") ? -1 : 1;
    if (top->by->count != 1)
        return faro_reject(task, "name one column of numbers with -D by=COLUMN");
    if (top->n < 1 || top->n > MAX_N)
        return faro_reject(task, "-D n must be from 1 to %d; secondarysort orders all rows", MAX_N);
    return faro_header(task, top->all->names);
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

/* Copies of the best values so far, with room for as many again. */
struct best {
    faro_bytes *values;
    size_t count;
};

static int compare(const void *a, const void *b)
{
    return faro_compare(*(const faro_bytes *)a, *(const faro_bytes *)b);
}

static void keep_first(struct best *best, size_t n)
{
    if (n)
        qsort(best->values, best->count, sizeof *best->values, compare);
    while (best->count > n)
        free((char *)best->values[--best->count].data);
}

static int find_best(faro_task *task, faro_values *values, struct best *best)
{
    size_t n = ((const struct topn *)faro_state(task))->n;
    bool has_bar = false; /* the nth best is known, and only better values matter */
    if (!(best->values = malloc(2 * n * sizeof *best->values)))
        return faro_fail(task, "out of memory");
    for (faro_bytes value; faro_next_value(values, &value);) {
        if (has_bar && faro_compare(value, best->values[n - 1]) >= 0)
            continue;
        char *copy = malloc(value.size);
        if (!copy)
            return faro_fail(task, "out of memory");
        best->values[best->count++] =
            (faro_bytes){memcpy(copy, value.data, value.size), value.size};
        if (best->count == 2 * n) {
            keep_first(best, n);
            has_bar = true;
        }
    }
    keep_first(best, n);
    return 0;
}

static faro_bytes row_of(faro_bytes value)
{
    double rounded = faro_as_double((faro_bytes){value.data, FARO_NUMBER_SIZE});
    size_t skipped = fabs(rounded) < 0x1p53 ? FARO_NUMBER_SIZE : FARO_EXACT_SIZE;
    return (faro_bytes){value.data + skipped, value.size - skipped};
}

static int emit_best(faro_task *task, faro_bytes key, faro_values *values, bool as_rows)
{
    struct best best = {0};
    int status = find_best(task, values, &best);
    for (size_t i = 0; i < best.count; i++)
        faro_emit(task, key, as_rows ? row_of(best.values[i]) : best.values[i]);
    keep_first(&best, 0);
    free(best.values);
    return status;
}

static int combine(faro_task *task, faro_bytes group, faro_values *values)
{
    return emit_best(task, group, values, false);
}

static int reduce(faro_task *task, faro_bytes group, faro_values *values)
{
    (void)group;
    return emit_best(task, FARO_EMPTY, values, true);
}

FARO_JOB(topn, .input_format = "csv", .output_format = "csv", .state_size = sizeof(struct topn),
         .check = setup, .map_setup = setup, .reduce_setup = setup, .map = map, .combine = combine,
         .reduce = reduce,
         .help = "the rows of a table with the largest numbers, in all or in each group\n"
                 "Ties go by the rows' text.\n"
                 "  faro run topn -D by=price -D n=3 -D group=region sales.csv dearest",
         .parameters = FARO_PARAMETERS(
             {"by", "COLUMN", "", "the numbers; rows without one are left out, and counted"},
             {"n", "INTEGER", "10", "how many rows"},
             {"group", "COLUMNS", "", "default: the whole table is one group"},
             {"order", "descending|ascending", "descending", "ascending takes the smallest"}));
