#include "base/units.h"

#include "base/bytes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"

struct unit {
    const char *name;
    uint64_t scale;
};

bool parse_bool(const char *text, bool *value)
{
    bool yes = !strcasecmp(text, "true") || !strcasecmp(text, "on");
    if (!yes && strcasecmp(text, "false") != 0 && strcasecmp(text, "off") != 0)
        return false;
    *value = yes;
    return true;
}

bool parse_count(const char *text, uint64_t *value)
{
    if (!*text || text[strspn(text, DIGITS)])
        return false;
    errno = 0;
    *value = strtoull(text, NULL, 10);
    return errno == 0 && *value <= INT64_MAX;
}

static bool parse_scaled(const char *text, const struct unit *units, size_t count, uint64_t *value)
{
    char *suffix;
    long double number = strtold(text, &suffix);
    if (suffix == text || suffix != text + strspn(text, DIGITS "."))
        return false;
    for (size_t i = 0; i < count; i++) {
        long double scaled = number * units[i].scale;
        if (!strcasecmp(suffix, units[i].name) && scaled < (long double)(INT64_MAX / 2)) {
            *value = (uint64_t)(scaled + 0.5L);
            return true;
        }
    }
    return false;
}

bool parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"B", 1},         {"K", KIB},        {"KB", KIB},       {"KiB", KIB}, {"M", MIB},
        {"MB", MIB},      {"MiB", MIB},      {"G", GIB},        {"GB", GIB},  {"GiB", GIB},
        {"T", GIB << 10}, {"TB", GIB << 10}, {"TiB", GIB << 10}};
    return parse_count(text, bytes) || parse_scaled(text, units, COUNT_OF(units), bytes);
}

bool parse_duration(const char *text, int64_t *micros)
{
    static const struct unit units[] = {
        {"ms", MILLISECOND}, {"s", SECOND}, {"m", 60 * SECOND}, {"h", 3600 * SECOND}};
    uint64_t value = 0;
    if (strcmp(text, "0") != 0 && !parse_scaled(text, units, COUNT_OF(units), &value))
        return false;
    *micros = (int64_t)value;
    return true;
}

struct short_text format_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct short_text out;
    double amount = (double)bytes;
    size_t unit = 0;
    for (; bytes >= 1024; bytes /= 1024, unit++)
        amount /= 1024;
    int decimals = amount == (double)bytes ? 0 : 1;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, amount, units[unit]);
    return out;
}

struct short_text format_duration(int64_t micros)
{
    struct short_text out;
    int64_t seconds = micros / SECOND;
    if (seconds < 60)
        snprintf(out.text, sizeof out.text, "%.2f s", (double)micros / SECOND);
    else
        snprintf(out.text, sizeof out.text, "%" PRId64 " min %d s", seconds / 60,
                 (int)(seconds % 60));
    return out;
}

struct short_text format_count(int64_t count)
{
    char plain[24];
    int size = snprintf(plain, sizeof plain, "%" PRId64, count);
    struct short_text out = {""};
    char *to = out.text;
    for (int i = 0; i < size; i++) {
        if (i > (count < 0) && (size - i) % 3 == 0)
            *to++ = ',';
        *to++ = plain[i];
    }
    return out;
}
