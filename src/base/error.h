/* A failure and its cause. Functions that take a struct error return 0, or -1 after filling it. */
#ifndef FARO_BASE_ERROR_H
#define FARO_BASE_ERROR_H

#include <stdarg.h>
#include <stdbool.h>

#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))

struct error {
    bool permanent;      /* the input or the request is wrong, so trying again cannot help */
    bool bad_path;       /* an input is missing, or the output exists */
    bool source_changed; /* the job's input or code, while it ran, so no result can be trusted */
    char message[2048];
};

void error_format(struct error *error, bool permanent, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

/* All of these return -1. */
int error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
int error_permanent(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends errno's text, and leaves errno as it was. */
int error_system(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts the place before the message already there. */
int error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
int error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int error_no_memory(struct error *error)
{
    error_set(error, "out of memory");
    return -1;
}

#endif
