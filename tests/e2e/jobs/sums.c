/* Sums of doubles in every way that a job can ask for them. A line is a key and a number. */
#include <faro.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    faro_bytes key, number;
    char text[64];
    faro_next_word(&line, &key);
    faro_next_word(&line, &number);
    snprintf(text, sizeof text, "%.*s", (int)number.size, number.data);
    return faro_emit_double(task, key, strtod(text, NULL));
}

static int write_each(faro_task *task, faro_bytes key, faro_values *values)
{
    (void)key;
    for (double total; faro_next_double(values, &total);)
        faro_emit_double(task, faro_value_key(values), total);
    return 0;
}

/* A key's family is its first three bytes. */
static int compare_families(faro_bytes a, faro_bytes b)
{
    return memcmp(a.data, b.data, 3);
}

static int by_family(faro_task *task, faro_bytes key, int reducers)
{
    (void)task;
    return key.data[2] % reducers;
}

static int sum_family(faro_task *task, faro_bytes key, faro_bytes total)
{
    return faro_emit(task, (faro_bytes){key.data, 3}, total);
}

#define SUMS .value_type = FARO_DOUBLE, .combine = faro_sum
#define FAMILIES .group = compare_families, .partition = by_family

FARO_JOB(plain, .map = map, SUMS, .reduce = faro_sum);
FARO_JOB(own, .map = map, SUMS, .reduce = write_each);
FARO_JOB(ordered, .map = map, SUMS, .reduce = write_each, .compare = faro_compare,
         .partition = by_family);
FARO_JOB(own_grouped, .map = map, SUMS, .reduce = write_each, FAMILIES);
FARO_JOB(grouped, .map = map, SUMS, .reduce = faro_sum, FAMILIES);
FARO_JOB(families, .map = sum_family, SUMS, .reduce = faro_sum);

static int drive(faro_task *driver)
{
    const char *way = faro_param(driver, "way", "");
    faro_data *input = faro_input(driver, FARO_ALL_INPUTS);
    return strcmp(way, "chained") ? faro_finish(driver, way, input)
                                  : faro_finish(driver, "families", faro_run(driver, "own", input));
}

FARO_JOB(sums, .drive = drive);
