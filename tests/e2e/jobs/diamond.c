/* A graph of steps over lines of "KEY NUMBER". INPUTs 0 and 1 are summed by key side by side, the
 * second's sums are doubled, and both are joined with the lines of INPUT 2, while a broadcast of
 * the first's grand total is added to every number.
 *
 * With -D meet=DIR, each of the two sums waits until the other runs. With -D gate=DIR, the driver
 * makes DIR/reached before the join, and waits for DIR/open; if there is a DIR/hold, the join's
 * maps wait for DIR/release. -D padding makes the steps' output too large to be saved. */
#include <faro.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_driver; /* whose process samples the join's keys */

static const char *path_in(faro_task *task, const char *directory, const char *name)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", faro_param(task, directory, "/nowhere"), name);
    return path;
}

static void touch_and_await(faro_task *task, const char *directory, const char *mine,
                            const char *other)
{
    FILE *file = fopen(path_in(task, directory, mine), "w");
    if (!file)
        return;
    fclose(file);
    while (access(path_in(task, directory, other), F_OK))
        usleep(2000);
}

static int parse(faro_task *task, faro_bytes offset, faro_bytes line)
{
    faro_bytes key, number;
    (void)offset;
    if (!faro_next_word(&line, &key) || !faro_next_word(&line, &number))
        return faro_reject(task, "a line lacks a number");
    return faro_emit_long(task, key, strtol(number.data, NULL, 10));
}

static int meet(faro_task *task)
{
    bool is_left = !strcmp(faro_param(task, "side", ""), "left");
    touch_and_await(task, "meet", is_left ? "left" : "right", is_left ? "right" : "left");
    return 0;
}

/* Three of the first sum's reducers run at once, so each of three slots is sure to make a part. */
static int spread(faro_task *task)
{
    static const char *const seats[] = {"seat0", "seat1", "seat2"};
    bool is_left = !strcmp(faro_param(task, "side", ""), "left");
    for (size_t i = 0; is_left && i < 3; i++) {
        if (!symlink("/", path_in(task, "gate", seats[i]))) {
            touch_and_await(task, "gate", "seated", seats[2]);
            break;
        }
    }
    return 0;
}

static int emit_padded(faro_task *task, faro_bytes key, int64_t number)
{
    static char text[1 << 16];
    int padding = (int)faro_param_long(task, "padding", 0);
    int size = snprintf(text, sizeof text, "%lld%*s ", (long long)number, padding, "");
    return faro_emit(task, key, (faro_bytes){text, (size_t)size});
}

static int sum(faro_task *task, faro_bytes key, faro_values *values)
{
    int64_t total = 0;
    for (int64_t number; faro_next_long(values, &number);)
        total += number;
    return emit_padded(task, key, total);
}

FARO_JOB(sum, .map = parse, .map_setup = meet, .reduce_setup = spread, .reduce = sum,
         .value_type = FARO_LONG, .output_value_type = FARO_TEXT, .reducers = 6);

static int twice(faro_task *task, faro_bytes key, faro_bytes number)
{
    return emit_padded(task, key, 2 * strtol(number.data, NULL, 10));
}

FARO_JOB(twice, .map = twice, .reducers = FARO_MAP_ONLY);

static int to_total(faro_task *task, faro_bytes key, faro_bytes number)
{
    (void)key;
    return faro_emit_long(task, faro_text("total"), strtol(number.data, NULL, 10));
}

FARO_JOB(total, .map = to_total, .value_type = FARO_LONG, .reduce = faro_sum, .reducers = 2);

static int add_up_broadcast(faro_task *task)
{
    faro_values *totals = faro_broadcast_records(task);
    for (int64_t total; faro_next_long(totals, &total);)
        *(int64_t *)faro_state(task) += total;
    if (!is_driver && !access(path_in(task, "gate", "hold"), F_OK))
        touch_and_await(task, "gate", "held", "release");
    return 0;
}

static int tag(faro_task *task, faro_bytes key, faro_bytes value)
{
    char text[64];
    int member = faro_union_index(task);
    if (member == 1)
        faro_next_word(&value, &key);
    snprintf(text, sizeof text, "%.*s", (int)(value.size < 32 ? value.size : 32), value.data);
    long long number = strtoll(text, NULL, 10) + *(int64_t *)faro_state(task);
    snprintf(text, sizeof text, "%d:%lld", member, number);
    return faro_emit(task, key, faro_text(text));
}

static int join(faro_task *task, faro_bytes key, faro_values *values)
{
    for (faro_bytes value; faro_next_value(values, &value);) {
        faro_put(task, value);
        faro_put(task, faro_text(","));
    }
    return faro_emit(task, key, faro_take(task));
}

FARO_JOB(join, .map_setup = add_up_broadcast, .map = tag, .reduce = join, .total_order = true,
         .state_size = sizeof(int64_t), .reducers = 3);

static int drive(faro_task *driver)
{
    is_driver = true;
    faro_set_param(driver, "side", "left");
    faro_data *left = faro_start(driver, "sum", faro_input(driver, 0));
    faro_set_param(driver, "side", "right");
    faro_data *right = faro_start(driver, "sum", faro_input(driver, 1));
    faro_data *doubled = faro_start(driver, "twice", right);
    faro_data *total = faro_start(driver, "total", left);
    faro_data_size(faro_union(driver, doubled, total));
    touch_and_await(driver, "gate", "reached", "open");
    faro_broadcast(driver, total);
    return faro_finish(
        driver, "join",
        faro_union(driver, faro_union(driver, left, faro_input(driver, 2)), doubled));
}

FARO_JOB(diamond, .drive = drive);
