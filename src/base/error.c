#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void error_format(struct error *error, bool permanent, const char *format, va_list arguments)
{
    error->permanent = permanent;
    error->bad_path = error->source_changed = false;
    vsnprintf(error->message, sizeof error->message, format, arguments);
}

int error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_format(error, false, format, arguments);
    va_end(arguments);
    return -1;
}

int error_permanent(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_format(error, true, format, arguments);
    va_end(arguments);
    return -1;
}

int error_append(struct error *error, const char *format, ...)
{
    size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
    return -1;
}

int error_system(struct error *error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    error_format(error, false, format, arguments);
    va_end(arguments);
    error_append(error, ": %s", strerror(cause));
    errno = cause;
    return -1;
}

int error_prefix(struct error *error, const char *format, ...)
{
    struct error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    error_format(error, inner.permanent, format, arguments);
    va_end(arguments);
    error->bad_path = inner.bad_path;
    error->source_changed = inner.source_changed;
    error_append(error, ": %s", inner.message);
    return -1;
}
