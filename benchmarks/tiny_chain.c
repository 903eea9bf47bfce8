/* Passes a few counts through -D rounds=N jobs, each with a shuffle. */
#include <faro.h>

static int split(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    for (faro_bytes word; faro_next_word(&line, &word);)
        faro_emit_long(task, word, 1);
    return 0;
}

FARO_JOB(count, .map = split, .value_type = FARO_LONG, .reduce = faro_sum, .reducers = 2);
FARO_JOB(again, .value_type = FARO_LONG, .reduce = faro_sum, .reducers = 2);

static int drive(faro_task *driver)
{
    faro_data *counts = faro_run(driver, "count", faro_input(driver, FARO_ALL_INPUTS));
    for (int64_t round = 0; round < faro_param_long(driver, "rounds", 0); round++) {
        faro_data *next = faro_run(driver, "again", counts);
        faro_release(counts);
        counts = next;
    }
    return faro_finish(driver, NULL, counts);
}

FARO_JOB(tiny_chain, .drive = drive);
