/* What -text prints. Private to this folder. */
#ifndef FARO_SHELL_TEXT_H
#define FARO_SHELL_TEXT_H

#include "base/params.h"

#include <stdio.h>

/* Decodes the file as a job would. */
int print_as_text(const char *path, const struct params *params, FILE *out, struct error *error);

#endif
