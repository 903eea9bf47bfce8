/* Counts, sizes and times as people write them. Parsers return false for anything else. */
#ifndef FARO_BASE_UNITS_H
#define FARO_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* Times are microseconds. */
#define MILLISECOND ((int64_t)1000)
#define SECOND (1000 * MILLISECOND)

bool parse_bool(const char *text, bool *value);         /* true, false, on, off, in any case */
bool parse_count(const char *text, uint64_t *value);    /* digits */
bool parse_size(const char *text, uint64_t *bytes);     /* 4096, 64M, 1.5G, 64MiB; always binary */
bool parse_duration(const char *text, int64_t *micros); /* 500ms, 2s, 10m, 1h, or 0 */

struct short_text {
    char text[32];
};

struct short_text format_size(uint64_t bytes);     /* "1.5 GiB" */
struct short_text format_duration(int64_t micros); /* "2.25 s" */
struct short_text format_count(int64_t count);     /* "1,234,567" */

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
