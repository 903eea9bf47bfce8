/* Sends each row under each of `-D keys=` keys, in a value of `-D size=` bytes. A reducer checks
 * the order of the rows, and writes their count. */
#include <faro.h>

#include <string.h>

static int map(faro_task *task, faro_bytes row, faro_bytes nothing)
{
    (void)nothing;
    static int64_t value[1024];
    size_t size = (size_t)faro_param_long(task, "size", sizeof *value);
    value[0] = faro_as_long(row);
    for (int64_t reducer = faro_param_long(task, "keys", 1); reducer-- > 0;)
        if (faro_emit(task, faro_long(reducer), (faro_bytes){(char *)value, size}))
            return -1;
    return 0;
}

static int by_number(faro_task *task, faro_bytes key, int reducers)
{
    (void)task;
    return (int)(faro_as_long(key) % reducers);
}

static int reduce(faro_task *task, faro_bytes key, faro_values *values)
{
    int64_t count = 0, row;
    for (faro_bytes value; faro_next_value(values, &value);) {
        memcpy(&row, value.data, sizeof row);
        if (row != count++)
            return faro_reject(task, "row %lld is out of place", (long long)row);
    }
    return faro_emit(task, key, faro_long(count));
}

FARO_JOB(all_pairs, .map = map, .partition = by_number, .reduce = reduce, .input_format = "rows",
         .record_size = 1, .key_type = FARO_LONG, .output_key_type = FARO_LONG,
         .output_value_type = FARO_LONG);
