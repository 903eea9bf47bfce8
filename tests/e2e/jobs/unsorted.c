/* Jobs with an unsorted shuffle. An input line is a key, a tab, and a value. */
#include <faro.h>

static int by_size(faro_task *task, faro_bytes key, int reducers)
{
    (void)task;
    return (int)(key.size % (size_t)reducers);
}

/* Writes the key that it was called with, and then at most -D most records. */
static int list(faro_task *task, faro_bytes first_key, faro_values *values)
{
    int64_t left = faro_param_long(task, "most", INT64_MAX);
    faro_emit(task, faro_text("called with"), first_key);
    for (faro_bytes value; left-- > 0 && faro_next_value(values, &value);)
        faro_emit(task, faro_value_key(values), value);
    return 0;
}

static int drive(faro_task *driver)
{
    faro_data *dealt = faro_run(driver, "copy", faro_input(driver, FARO_ALL_INPUTS));
    return faro_finish(driver, "listed", dealt);
}

FARO_JOB(copy, .unsorted = true);
FARO_JOB(listed, .unsorted = true, .partition = by_size, .reduce = list);
FARO_JOB(chained, .drive = drive);
