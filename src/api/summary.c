/* The job API's statistics, which no order of adding can change. */
#include "api/context.h"
#include "base/numbers/moments.h"
#include "base/numbers/number.h"

#include <math.h>

/* Of any of the three encodings. */
static bool decode_number(faro_bytes value, faro_exact *number)
{
    int64_t whole;
    *number = (faro_exact){0};
    if (long_decode(value, &whole)) {
        *number = exact_of_bits((uint64_t)whole, (double)whole);
        return true;
    }
    if (value.size != FARO_EXACT_SIZE)
        return double_decode(value, &number->rounded);
    if (!double_decode(bytes_of(value.data, FARO_NUMBER_SIZE), &number->rounded) ||
        !double_decode(bytes_after(value, FARO_NUMBER_SIZE), &number->rest))
        return false;
    number->is_written_out = fabs(number->rounded) <= WIDEST_EXACT;
    return fabs(number->rest) < 0x1p53;
}

static faro_bytes encode_number(char room[FARO_EXACT_SIZE], faro_exact number)
{
    return number.is_written_out || number.rest != 0 ? faro_encode_exact(room, &number)
                                                     : double_encode(room, number.rounded);
}

static int add_other_value(faro_task *task, faro_bytes value, struct moments *moments)
{
    faro_exact number;
    if (moments_add_encoded(moments, value))
        return 0;
    if (!decode_number(value, &number))
        return faro_reject(task, "a summary takes only values made by faro_double, faro_long or "
                                 "faro_encode_exact");
    if (isinf(number.rounded))
        return faro_reject(task, "a summary takes no infinite value");
    if (!isnan(number.rounded))
        moments_add_exact(moments, number);
    return 0;
}

static int add_values(faro_task *task, faro_values *values, struct moments *moments)
{
    moments_init(moments);
    while (values->next(values)) {
        double number;
        if (LIKELY(double_decode(values->current.value, &number) && fabs(number) < 0x1p53))
            moments_add(moments, number);
        else if (add_other_value(task, values->current.value, moments))
            return -1;
        task->status->activity++;
    }
    return 0;
}

int faro_combine_summary(faro_task *task, faro_bytes key, faro_values *values)
{
    struct moments moments;
    char room[MOMENTS_ROOM];
    if (task->job->value_type != FARO_TEXT)
        return faro_reject(task, "faro_combine_summary needs the default .value_type");
    if (add_values(task, values, &moments))
        return -1;
    /* Few numbers are shorter as they are. But as the extremes, 1e18 and the same in full would
     * both be the latter. */
    if (moments.count > 2 || (moments.count == 2 && moments.has_floats))
        return faro_emit(task, key, moments_encode(&moments, room));
    if (moments.count == 2)
        faro_emit(task, key, encode_number(room, moments_most(&moments)));
    return faro_emit(task, key,
                     moments.count ? encode_number(room, moments_least(&moments))
                                   : double_encode(room, NAN));
}

faro_summary faro_summarize(faro_task *task, faro_values *values)
{
    struct moments moments;
    if (add_values(task, values, &moments))
        moments_init(&moments);
    return moments_summarize(&moments);
}

static void put_in_full(faro_task *task, const struct exact *sum, int64_t divisor, bool is_negated)
{
    char text[1 + EXACT_TEXT_ROOM] = "-";
    *exact_print(text + is_negated, sum, (uint64_t)divisor) = '\0';
    faro_put_text(task, text);
}

static void put_extreme(faro_task *task, faro_exact number)
{
    if (!number.is_written_out) {
        faro_put_number(task, number.rounded);
        return;
    }
    struct exact sum;
    exact_init(&sum);
    exact_add(&sum, number.rounded);
    exact_add(&sum, number.rest);
    put_in_full(task, &sum, 1, false);
}

static void put_quotient(faro_task *task, const struct moments *moments, int64_t divisor,
                         double rounded)
{
    if (is_wide(rounded) && !moments->has_floats)
        put_in_full(task, &moments->sum, divisor, rounded < 0);
    else
        faro_put_number(task, rounded);
}

void faro_put_summary(faro_task *task, faro_values *values)
{
    const faro_exact none = {.rounded = NAN};
    struct moments moments;
    if (add_values(task, values, &moments))
        return;
    faro_summary summary = moments_summarize(&moments);
    faro_put_long(task, summary.count);
    put_extreme(task, summary.count ? moments_least(&moments) : none);
    put_extreme(task, summary.count ? moments_most(&moments) : none);
    put_quotient(task, &moments, 1, summary.sum);
    put_quotient(task, &moments, summary.count, summary.mean);
    faro_put_number(task, summary.deviation);
}
