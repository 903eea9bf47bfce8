#include "report/findings/finding.h"

#include "base/json_text.h"

#include <stdio.h>

struct short_text format_time(double micros)
{
    struct short_text time = format_duration((int64_t)micros);
    if (micros < 100 * MILLISECOND)
        snprintf(time.text, sizeof time.text, "%.3g ms", micros / MILLISECOND);
    return time;
}

void name_step(const struct profile *profile, const struct profile_step *step, struct buffer *to)
{
    buffer_truncate(to, 0);
    if (step->outline) {
        buffer_printf(to, "In ");
        append_stage_name(to, step->number, text_field(step->outline, "label"));
        buffer_printf(to, ", ");
    } else if (step->number) {
        buffer_printf(to, "In step %u (%s), ", step->number, profile_text(profile, step->name));
    } else if (profile->steps.count > 1) {
        buffer_printf(to, "In the last job, ");
    }
}
