/* Tasks that wait rather than compute, so that many ranks fit on few cores. Line N counts towards
 * key N % keys; each line waits -D map.wait microseconds, and each key -D reduce.wait. */
#include <faro.h>

#include <unistd.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes text)
{
    (void)text;
    usleep((useconds_t)faro_param_long(task, "map.wait", 0));
    int64_t line = faro_as_long(offset) / faro_param_long(task, "line.size", 1);
    return faro_emit_long(task, faro_long(line % faro_param_long(task, "keys", 1)), line);
}

static int reduce(faro_task *task, faro_bytes key, faro_values *values)
{
    usleep((useconds_t)faro_param_long(task, "reduce.wait", 0));
    return faro_sum(task, key, values);
}

FARO_JOB(waiting, .map = map, .reduce = reduce, .key_type = FARO_LONG, .value_type = FARO_LONG);
