/* The built-in formats. Each defines its own struct record_reader or struct record_writer. */
#ifndef FARO_FORMAT_FORMATS_H
#define FARO_FORMAT_FORMATS_H

#include "format/input.h"
#include "format/output.h"

extern const struct input_format text_input_format, fixed_input_format, rows_input_format;
extern const struct output_format text_output_format, raw_output_format;

#endif
