#include "format/formats.h"

static const struct input_format *const input_formats[] = {&text_input_format, &fixed_input_format,
                                                           &rows_input_format};
static const struct output_format *const output_formats[] = {&text_output_format,
                                                             &raw_output_format};

const struct input_format *input_format_find(const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(input_formats); i++)
        if (!strcmp(name, input_formats[i]->name))
            return input_formats[i];
    error_permanent(error, "unknown input format '%s'; choose text, fixed or rows", name);
    return NULL;
}

const struct output_format *output_format_find(const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(output_formats); i++)
        if (!strcmp(name, output_formats[i]->name))
            return output_formats[i];
    error_permanent(error, "unknown output format '%s'; choose text or raw", name);
    return NULL;
}
