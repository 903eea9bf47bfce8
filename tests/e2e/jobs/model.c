/* Jobs for the property test. An input line is a key in hexadecimal, a tab, and a value. */
#include <faro.h>

#include <stdlib.h>
#include <string.h>

enum { MAX_KEY = 1 << 18, MAX_JOINED = 4096 };

static int digit(char hex)
{
    return hex <= '9' ? hex - '0' : hex - 'a' + 10;
}

/* Leaves the value in *line. */
static faro_bytes cut_key(faro_bytes *line)
{
    static char key[MAX_KEY];
    size_t size = 0;
    const char *next = line->data;
    for (; *next != '\t'; next += 2)
        key[size++] = (char)(digit(next[0]) * 16 + digit(next[1]));
    *line = (faro_bytes){next + 1, line->size - 2 * size - 1};
    return (faro_bytes){key, size};
}

static int emit_text(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    faro_bytes key = cut_key(&line);
    return faro_emit(task, key, line);
}

static int emit_number(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    faro_bytes key = cut_key(&line);
    char digits[24] = "";
    memcpy(digits, line.data, line.size);
    return faro_emit_long(task, key, strtoll(digits, NULL, 10));
}

/* Joining is associative but not commutative, so any change in the values' order shows. */
static int join_up_to(size_t limit, faro_task *task, faro_bytes key, faro_values *values)
{
    char *joined = malloc(1);
    size_t size = 0;
    for (faro_bytes value; faro_next_value(values, &value);) {
        if (size > limit) {
            faro_emit(task, key, (faro_bytes){joined, size});
            size = 0;
        }
        joined = realloc(joined, size + value.size + 1);
        memcpy(joined + size, value.data, value.size);
        size += value.size;
    }
    faro_emit(task, key, (faro_bytes){joined, size});
    free(joined);
    return 0;
}

static int join_some(faro_task *task, faro_bytes key, faro_values *values)
{
    return join_up_to(MAX_JOINED, task, key, values);
}

static int join_all(faro_task *task, faro_bytes key, faro_values *values)
{
    return join_up_to(SIZE_MAX, task, key, values);
}

static int backwards(faro_bytes a, faro_bytes b)
{
    return faro_compare(b, a);
}

FARO_JOB(list, .map = emit_text);
FARO_JOB(list_in_total_order, .map = emit_text, .total_order = true);
FARO_JOB(join, .map = emit_text, .reduce = join_all);
FARO_JOB(join_combined, .map = emit_text, .combine = join_some, .reduce = join_all);
FARO_JOB(join_backwards, .map = emit_text, .combine = join_some, .reduce = join_all,
         .compare = backwards, .total_order = true);
FARO_JOB(sum, .map = emit_number, .value_type = FARO_LONG, .reduce = faro_sum);
FARO_JOB(sum_combined, .map = emit_number, .value_type = FARO_LONG, .combine = faro_sum,
         .reduce = faro_sum);
FARO_JOB(max_combined, .map = emit_number, .value_type = FARO_LONG, .combine = faro_max,
         .reduce = faro_max);
