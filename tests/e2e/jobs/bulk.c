/* Sends each row, as 64 KiB of consecutive numbers, under one key to the last reducer. That checks
 * their order, and writes their count and sum. */
#include <faro.h>

#include <string.h>

enum { WORDS = 8192 };

static int map(faro_task *task, faro_bytes row, faro_bytes nothing)
{
    (void)nothing;
    static int64_t words[WORDS];
    int64_t first = faro_as_long(row) * WORDS;
    for (int i = 0; i < WORDS; i++)
        words[i] = first + i;
    return faro_emit(task, faro_text("hot"), (faro_bytes){(char *)words, sizeof words});
}

static int last_reducer(faro_task *task, faro_bytes key, int reducers)
{
    (void)task, (void)key;
    return reducers - 1;
}

static int reduce(faro_task *task, faro_bytes key, faro_values *values)
{
    (void)key;
    int64_t count = 0, sum = 0;
    for (faro_bytes value; faro_next_value(values, &value);) {
        for (size_t at = 0; at < value.size; at += sizeof count) {
            int64_t word;
            memcpy(&word, value.data + at, sizeof word);
            if (word != count++)
                return faro_reject(task, "number %lld is out of place", (long long)word);
            sum += word;
        }
    }
    return faro_emit(task, faro_long(count), faro_long(sum));
}

FARO_JOB(bulk, .map = map, .partition = last_reducer, .reduce = reduce, .input_format = "rows",
         .record_size = WORDS * sizeof(int64_t), .output_key_type = FARO_LONG,
         .output_value_type = FARO_LONG);
