/* Counts words, then how many words have each count, and then writes that with a broadcast's help.
 * It crashes where -Din says. */
#include <faro.h>
#include <stdio.h>
#include <string.h>

static int *volatile nowhere;

__attribute__((noinline)) static void visit(faro_task *task, const char *place)
{
    if (!strcmp(faro_param(task, "in", ""), place))
        *nowhere = 1; /* null */
}

static int map_words(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    printf("a word\n");
    return faro_emit_long(task, line, 1);
}

FARO_JOB(words, .map = map_words, .reduce = faro_sum, .value_type = FARO_LONG, .reducers = 3);

static int map_counts(faro_task *task, faro_bytes word, faro_bytes count)
{
    (void)word;
    return faro_emit_long(task, count, 1);
}

static int reduce_counts(faro_task *task, faro_bytes count, faro_values *values)
{
    if (faro_as_long(count) == 2)
        visit(task, "counts"); /* in counts */
    return faro_sum(task, count, values);
}

FARO_JOB(counts, .map = map_counts, .reduce = reduce_counts, .key_type = FARO_LONG,
         .value_type = FARO_LONG, .reducers = 2);

static int map_last(faro_task *task, faro_bytes count, faro_bytes words)
{
    int64_t broadcast = 0;
    faro_values *records = faro_broadcast_records(task);
    for (faro_bytes value; faro_next_value(records, &value);)
        broadcast += faro_as_long(value);
    if (faro_as_long(count) == 2) {
        printf("%lld twice, of %lld\n", (long long)faro_as_long(words), (long long)broadcast);
        visit(task, "last"); /* in last */
    }
    return faro_emit(task, count, words);
}

FARO_JOB(last, .map = map_last, .key_type = FARO_LONG, .value_type = FARO_LONG,
         .reducers = FARO_MAP_ONLY);

static int drive(faro_task *driver)
{
    faro_data *words = faro_run(driver, "words", faro_input(driver, FARO_ALL_INPUTS));
    faro_data *counts = faro_start(driver, "counts", words);
    faro_values *records = faro_data_records(words);
    int different = 0;
    for (faro_bytes value; faro_next_value(records, &value);)
        different++;
    printf("%d different words\n", different);
    visit(driver, "driver"); /* in driver */
    faro_broadcast(driver, words);
    return faro_finish(driver, "last", counts);
}

FARO_JOB(crashing_chain, .drive = drive);
