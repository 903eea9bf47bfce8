/* The job API's statistics, which no order of adding can change. */
#include "base/exact_sum.h"
#include "task/context.h"

#include <math.h>

static int add_values(faro_task *task, faro_values *values, struct moments *moments)
{
    moments_init(moments);
    while (values->next(values)) {
        faro_bytes value = values->current.value;
        double number;
        if (!double_decode(value, &number)) {
            if (!moments_add_encoded(moments, value))
                return faro_reject(task, "a summary takes only values made by faro_double");
        } else if (LIKELY(isfinite(number))) {
            moments_add(moments, number);
        } else if (isinf(number)) {
            return faro_reject(task, "a summary takes no infinite value");
        }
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
    /* Few numbers are shorter as they are. */
    if (moments.count > 2)
        return faro_emit(task, key, moments_encode(&moments, room));
    if (moments.count == 2)
        faro_emit(task, key, double_encode(room, moments.max));
    return faro_emit(task, key, double_encode(room, moments.count ? moments.min : NAN));
}

faro_summary faro_summarize(faro_task *task, faro_values *values)
{
    struct moments moments;
    if (add_values(task, values, &moments))
        moments_init(&moments);
    return moments_summarize(&moments);
}
