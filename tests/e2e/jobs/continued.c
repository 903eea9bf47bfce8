/* Jobs for test_continuing.py. All read lines of KEY, a tab and a number. */
#include <faro.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static double number_of(faro_bytes line, faro_bytes *key)
{
    const char *tab = memchr(line.data, '\t', line.size);
    char text[64];
    *key = (faro_bytes){line.data, (size_t)(tab - line.data)};
    snprintf(text, sizeof text, "%.*s", (int)(line.size - key->size - 1), tab + 1);
    return strtod(text, NULL);
}

static int map_long(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    faro_bytes key;
    int64_t number = (int64_t)number_of(line, &key);
    return faro_emit_long(task, key, number);
}

static int map_double(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    faro_bytes key;
    double number = number_of(line, &key);
    return faro_emit_double(task, key, number);
}

static int64_t total_of(faro_values *values)
{
    int64_t total = 0;
    for (int64_t value; faro_next_long(values, &value);)
        total += value;
    return total;
}

#define SUMS .map = map_long, .value_type = FARO_LONG, .combine = faro_sum

/* ---- Jobs that can be continued ---- */

FARO_JOB(longs, SUMS, .reduce = faro_sum);
FARO_JOB(ranges, SUMS, .reduce = faro_sum, .total_order = true);
FARO_JOB(doubles, .map = map_double, .value_type = FARO_DOUBLE, .combine = faro_sum,
         .reduce = faro_sum);

static int halve(faro_task *task, faro_bytes key, faro_values *values)
{
    double total;
    faro_next_double(values, &total);
    return faro_emit_double(task, key, total / 2);
}

FARO_JOB(halves, .map = map_double, .value_type = FARO_DOUBLE, .combine = faro_sum,
         .reduce = halve);

static int map_by_number(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    faro_bytes key;
    int64_t number = (int64_t)number_of(line, &key);
    return faro_emit_long(task, faro_long(number), (int64_t)key.size);
}

static int by_size(faro_task *task, faro_bytes key, int reducers)
{
    (void)task;
    return (int)key.size % reducers;
}

FARO_JOB(numbers, .map = map_by_number, .key_type = FARO_LONG, .value_type = FARO_LONG,
         .combine = faro_max, .reduce = faro_max, .partition = by_size);

static int backwards_in_any_case(faro_bytes a, faro_bytes b)
{
    int order = strncasecmp(b.data, a.data, a.size < b.size ? a.size : b.size);
    return order ? order : (b.size > a.size) - (b.size < a.size);
}

FARO_JOB(ties, SUMS, .reduce = faro_sum, .compare = backwards_in_any_case);

/* No row, one or two, under keys that change with the total. */
static int write_moving_rows(faro_task *task, faro_bytes key, faro_values *values)
{
    int64_t total = total_of(values);
    char name[128];
    for (int i = 0; i < llabs(total) % 3; i++) {
        snprintf(name, sizeof name, "%d/%d/%.*s", (int)(total % 5), i, (int)key.size, key.data);
        faro_emit_long(task, faro_text(name), total);
    }
    return 0;
}

FARO_JOB(moving, SUMS, .reduce = write_moving_rows);

static int write_under_total(faro_task *task, faro_bytes key, faro_values *values)
{
    return faro_emit(task, faro_long(total_of(values)), key);
}

FARO_JOB(inverted, SUMS, .reduce = write_under_total, .output_key_type = FARO_LONG,
         .output_value_type = FARO_TEXT);

/* The first few values in the order of the input. Only the map's state knows how many. */
static int choose_count(faro_task *task)
{
    *(int *)faro_state(task) = 3;
    return faro_emit_long(task, faro_text("from setup"), 0);
}

static int keep_first(faro_task *task, faro_bytes key, faro_values *values)
{
    int64_t value;
    for (int left = *(int *)faro_state(task); left && faro_next_long(values, &value); left--)
        faro_emit_long(task, key, value);
    return 0;
}

static int weigh_first(faro_task *task, faro_bytes key, faro_values *values)
{
    int64_t value, total = 0;
    for (int left = 3; left && faro_next_long(values, &value); left--)
        total = 7 * total + value;
    return faro_emit_long(task, key, total);
}

FARO_JOB(firsts, .map_setup = choose_count, .map = map_long, .value_type = FARO_LONG,
         .state_size = sizeof(int), .combine = keep_first, .reduce = weigh_first);

static int wait_at_gate(faro_task *task)
{
    const char *gate = faro_param(task, "gate", NULL);
    FILE *sign = gate ? fopen(gate, "w") : NULL;
    if (sign)
        fclose(sign);
    while (gate && !access(gate, F_OK))
        usleep(5000);
    return 0;
}

FARO_JOB(gated, SUMS, .reduce = faro_sum, .reduce_cleanup = wait_at_gate);

/* ---- Jobs that cannot ---- */

static int emit_note(faro_task *task)
{
    return faro_emit_long(task, faro_text("note"), 0);
}

FARO_JOB(opens, SUMS, .reduce = faro_sum, .reduce_setup = emit_note);
FARO_JOB(closes, SUMS, .reduce = faro_sum, .reduce_cleanup = emit_note);
FARO_JOB(grouped, SUMS, .reduce = faro_sum, .group = faro_group_by_first);
FARO_JOB(unsorted, .unsorted = true);

static int number_rows(faro_task *task, faro_bytes key, faro_values *values)
{
    return ++*(int *)faro_state(task) <= 100000 ? faro_sum(task, key, values) : 0;
}

FARO_JOB(stateful, SUMS, .reduce = number_rows, .state_size = sizeof(int));

static int make_counter(faro_task *task)
{
    static int64_t counter;
    counter = 0;
    *(int64_t **)faro_state(task) = &counter;
    return 0;
}

static int keep_running_total(faro_task *task, faro_bytes key, faro_values *values)
{
    return faro_emit_long(task, key, **(int64_t **)faro_state(task) += total_of(values));
}

static int write_first_five(faro_task *task, faro_bytes key, faro_values *values)
{
    return ++**(int64_t **)faro_state(task) <= 5 ? faro_sum(task, key, values) : 0;
}

FARO_JOB(running, SUMS, .reduce_setup = make_counter, .reduce = keep_running_total,
         .state_size = sizeof(int64_t *));
FARO_JOB(head, SUMS, .reduce_setup = make_counter, .reduce = write_first_five,
         .state_size = sizeof(int64_t *));

static int map_megabyte(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset, (void)line;
    static char megabyte[1 << 20];
    return faro_emit(task, faro_text("all"), (faro_bytes){megabyte, sizeof megabyte});
}

static int pass_on(faro_task *task, faro_bytes key, faro_values *values)
{
    for (faro_bytes value; faro_next_value(values, &value);)
        faro_emit(task, key, value);
    return 0;
}

static int write_key(faro_task *task, faro_bytes key, faro_values *values)
{
    (void)values;
    return faro_emit(task, key, FARO_EMPTY);
}

FARO_JOB(hoarding, .map = map_megabyte, .combine = pass_on, .reduce = write_key);

static int in_turn(faro_task *task, faro_bytes key, int reducers)
{
    (void)key;
    return ++*(int *)faro_state(task) % reducers;
}

static int write_no_row(faro_task *task, faro_bytes key, faro_values *values)
{
    (void)task, (void)key, (void)values;
    return 0;
}

FARO_JOB(scattered, SUMS, .reduce = write_no_row, .partition = in_turn, .state_size = sizeof(int));

static int drive_by_size(faro_task *driver)
{
    faro_data *input = faro_input(driver, FARO_ALL_INPUTS);
    return faro_finish(driver, faro_data_size(input) > 100 ? "longs" : "doubles", input);
}

FARO_JOB(sizing, .drive = drive_by_size);
