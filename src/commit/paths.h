/* The names within an output's own directory. Private to this folder. */
#ifndef FARO_COMMIT_PATHS_H
#define FARO_COMMIT_PATHS_H

#include "history/log_reader.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#define STAGING "staging"
/* Ends the name of the directory in which an attempt stages a set. */
#define SET_SUFFIX ".files"

/* One byte over what the kernel takes, so that a path cut short here is refused there. */
struct path {
    char text[PATH_MAX + 1];
};

PRINTF_LIKE(1, 2) static inline struct path path_of(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

static inline struct path in_epoch(const char *output, uint32_t epoch, const char *name)
{
    return path_of(EPOCH_DIRECTORY_FORMAT "/%s", output, epoch, name);
}

#endif
