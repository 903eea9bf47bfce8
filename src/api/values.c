/* The job API's keys and values: making them, reading them, and the ready-made reducers. */
#include "api/context.h"
#include "base/hash.h"
#include "base/numbers/decimal.h"
#include "base/numbers/exact_sum.h"
#include "format/writable.h"

faro_bytes faro_encode_long(char room[FARO_NUMBER_SIZE], int64_t number)
{
    return long_encode(room, number);
}

faro_bytes faro_encode_double(char room[FARO_NUMBER_SIZE], double number)
{
    return double_encode(room, number);
}

bool faro_parse_exact(const char *text, faro_exact *number)
{
    *number = (faro_exact){0};
    return parse_decimal(faro_text(text), '.', &number->rounded) &&
           (!is_wide(number->rounded) || find_rest(faro_text(text), '.', number));
}

/* Adding zero makes -0 the same number as 0. */
faro_bytes faro_encode_exact(char room[FARO_EXACT_SIZE], const faro_exact *number)
{
    if (LIKELY(!is_wide(number->rounded)))
        return double_encode(room, number->rounded + 0.0);
    double_encode(room, number->rounded);
    double_encode(room + FARO_NUMBER_SIZE, number->rest + 0.0);
    return bytes_of(room, FARO_EXACT_SIZE);
}

__attribute__((cold)) static bool refuse_decoding(faro_type type)
{
    if (task_current())
        faro_reject(
            task_current(),
            "read a key or value as a %s, which it is not; check the types in FARO_JOB, and "
            "parse text with strtoll or strtod",
            type_name(type));
    return false;
}

int64_t faro_as_long(faro_bytes encoded)
{
    int64_t number;
    return long_decode(encoded, &number) || refuse_decoding(FARO_LONG) ? number : 0;
}

double faro_as_double(faro_bytes encoded)
{
    double number;
    return double_decode(encoded, &number) || refuse_decoding(FARO_DOUBLE) ? number : 0;
}

static const struct writable *find_simple_writable(const char *class_name)
{
    const struct writable *writable = writable_find(faro_text(class_name));
    if (!writable_is_opaque(writable))
        return writable;
    if (task_current())
        faro_reject(task_current(), "%s is none of Hadoop's simple Writables", class_name);
    return NULL;
}

bool faro_next_writable(faro_bytes *from, const char *class_name, char room[FARO_NUMBER_SIZE],
                        faro_bytes *value)
{
    const struct writable *writable = find_simple_writable(class_name);
    faro_bytes rest = *from;
    if (!writable || !writable_take(writable, &rest, room, value))
        return false;
    *from = rest;
    return true;
}

char *faro_encode_writable(char *to, const char *class_name, faro_bytes value)
{
    const struct writable *writable = find_simple_writable(class_name);
    char *end =
        writable && is_of_type(value, writable->type) ? writable_put(writable, to, value) : NULL;
    if (!end && task_current())
        faro_reject(task_current(),
                    "faro_encode_writable got a value that does not fit the class %s", class_name);
    return end ? end : to;
}

static bool next_of_none(faro_values *values)
{
    (void)values;
    return false;
}

faro_values *no_values(void)
{
    static const faro_values none = {.next = next_of_none}; /* which never sets `current` */
    return (faro_values *)&none;
}

bool faro_next_value(faro_values *values, faro_bytes *value)
{
    if (!values->next(values))
        return false;
    *value = values->current.value;
    return true;
}

ALWAYS_INLINE bool next_long(faro_values *values, int64_t *value)
{
    return values->next(values) &&
           (long_decode(values->current.value, value) || refuse_decoding(FARO_LONG));
}

bool faro_next_long(faro_values *values, int64_t *value)
{
    return next_long(values, value);
}

bool faro_next_double(faro_values *values, double *value)
{
    return values->next(values) &&
           (double_decode(values->current.value, value) || refuse_decoding(FARO_DOUBLE));
}

faro_bytes faro_value_key(const faro_values *values)
{
    return values->current.key;
}

/* Only the final total must fit, so that the answer does not depend on how values were grouped. */
static int sum_longs(faro_task *task, faro_bytes key, faro_values *values)
{
    int128 total = 0;
    for (int64_t value; next_long(values, &value);)
        total += value;
    while (UNLIKELY(total != (int64_t)total)) {
        if (task->out.target != EMIT_COMBINED)
            return faro_reject(
                task, "a key's sum does not fit in 64 bits; faro_put_summary can print it");
        int64_t part = total < 0 ? INT64_MIN : INT64_MAX;
        faro_emit_long(task, key, part);
        total -= part;
    }
    return faro_emit_long(task, key, (int64_t)total);
}

/* A combiner passes on pieces that add up exactly, so that only the final total is rounded. */
static int sum_doubles(faro_task *task, faro_bytes key, faro_values *values)
{
    struct double_sum sum;
    double number;
    double_sum_init(&sum);
    while (faro_next_double(values, &number))
        double_sum_add(&sum, number);
    if (task->out.target != EMIT_COMBINED)
        return faro_emit_double(task, key, double_sum_round(&sum));
    while (double_sum_take(&sum, &number))
        faro_emit_double(task, key, number);
    return faro_emit_double(task, key, number);
}

static int refuse_values(faro_task *task, const char *function)
{
    return faro_reject(task, "%s needs .value_type = FARO_LONG or FARO_DOUBLE in FARO_JOB",
                       function);
}

int faro_sum(faro_task *task, faro_bytes key, faro_values *values)
{
    if (task->job->value_type == FARO_LONG)
        return sum_longs(task, key, values);
    if (task->job->value_type != FARO_DOUBLE)
        return refuse_values(task, "faro_sum");
    return sum_doubles(task, key, values);
}

/* Encoded numbers compare as bytes, whichever their type. */
static int emit_extreme(faro_task *task, faro_bytes key, faro_values *values, int direction)
{
    if (task->job->value_type != FARO_LONG && task->job->value_type != FARO_DOUBLE)
        return refuse_values(task, direction < 0 ? "faro_min" : "faro_max");
    char room[COPY_SLACK];
    faro_bytes best = {room, 0};
    for (faro_bytes value; faro_next_value(values, &value);) {
        int order = bytes_compare(value, best);
        if (value.size <= sizeof room && (!best.size || (direction < 0 ? order < 0 : order > 0))) {
            memcpy(room, value.data, value.size);
            best.size = value.size;
        }
    }
    return faro_emit(task, key, best);
}

int faro_min(faro_task *task, faro_bytes key, faro_values *values)
{
    return emit_extreme(task, key, values, -1);
}

int faro_max(faro_task *task, faro_bytes key, faro_values *values)
{
    return emit_extreme(task, key, values, 1);
}
