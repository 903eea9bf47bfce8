#include "sql/tables/text/datetime.h"

#include <stdio.h>
#include <strings.h>
#include <time.h>

#define BILLION 1000000000
#define SECONDS_IN_DAY 86400
#define LONGEST_FORMATTED 128

/* ---- Pieces, which are cut off the front of a text ---- */

static inline bool take(faro_bytes *text, char byte)
{
    bool is_there = text->size && *text->data == byte;
    *text = bytes_after(*text, is_there);
    return is_there;
}

static bool take_word(faro_bytes *text, const char *word)
{
    bool is_there = text->size >= strlen(word) && !strncasecmp(text->data, word, strlen(word));
    *text = bytes_after(*text, is_there ? strlen(word) : 0);
    return is_there;
}

/* Gives how many it has taken. */
static inline size_t take_digits(faro_bytes *text, size_t most, int *number)
{
    size_t count = 0;
    for (*number = 0; count < MIN(most, text->size) && (unsigned)(text->data[count] - '0') < 10;)
        *number = *number * 10 + (text->data[count++] - '0');
    *text = bytes_after(*text, count);
    return count;
}

static bool take_fraction(faro_bytes *text, int *nanoseconds)
{
    size_t count = take_digits(text, 9, nanoseconds);
    for (size_t i = count; i < 9; i++)
        *nanoseconds *= 10;
    return count;
}

static void set_date(struct datetime *datetime, enum date_order order, int year, int month, int day)
{
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    bool is_leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
    if (year < 1 || month < 1 || month > 12 || day < 1 ||
        day > before[month] - before[month - 1] + (is_leap && month == 2))
        return;
    int past = year - 1, days_to_1970 = 719162;
    datetime->days[order] = past * 365 + past / 4 - past / 100 + past / 400 + before[month - 1] +
                            (is_leap && month > 2) + day - 1 - days_to_1970;
    datetime->has_date = datetime->is_date_in[order] = true;
}

static bool set_certain_date(struct datetime *datetime, int year, int month, int day)
{
    set_date(datetime, ORDER_UNKNOWN, year, month, day);
    datetime->days[DAY_FIRST] = datetime->days[MONTH_FIRST] = datetime->days[ORDER_UNKNOWN];
    datetime->is_date_in[DAY_FIRST] = datetime->is_date_in[MONTH_FIRST] = datetime->has_date;
    return datetime->has_date;
}

/* Versions such as 2026.1.2 and 1.2.10 are no dates. */
static bool take_date(faro_bytes *text, bool needs_year_first, struct datetime *datetime)
{
    int numbers[3];
    size_t first = take_digits(text, 4, &numbers[0]), second, third;
    char mark = (char)(text->size ? *text->data : '\0');
    if (!first || (mark != '-' && mark != '/' && mark != '.') || !take(text, mark) ||
        !(second = take_digits(text, 2, &numbers[1])) || !take(text, mark) ||
        !(third = take_digits(text, 4, &numbers[2])))
        return false;
    if (first == 4)
        return third <= 2 && (mark != '.' || second + third == 4) &&
               set_certain_date(datetime, numbers[0], numbers[1], numbers[2]);
    datetime->has_short_year = third == 2 && mark == '/';
    if (needs_year_first || first > 2 || (third != 4 && !datetime->has_short_year))
        return false;
    int year = numbers[2] + (datetime->has_short_year ? 2000 : 0);
    set_date(datetime, DAY_FIRST, year, numbers[1], numbers[0]);
    set_date(datetime, MONTH_FIRST, year, numbers[0], numbers[1]);
    return datetime->has_date;
}

static bool take_time(faro_bytes *text, struct datetime *datetime)
{
    int hour, minute, second = 0, fraction = 0;
    if (!take_digits(text, 2, &hour) || !take(text, ':') || take_digits(text, 2, &minute) != 2 ||
        (take(text, ':') && (take_digits(text, 2, &second) != 2 ||
                             (take(text, '.') && !take_fraction(text, &fraction)))))
        return false;
    bool is_morning = text->size && take_word(text, " AM");
    if (is_morning || (text->size && take_word(text, " PM")))
        hour = hour < 1 || hour > 12 ? 99 : hour % 12 + (is_morning ? 0 : 12);
    datetime->has_time = true;
    datetime->nanoseconds = (int64_t)((hour * 60 + minute) * 60 + second) * BILLION + fraction;
    return minute < 60 && second < 60 && datetime->nanoseconds <= (int64_t)SECONDS_IN_DAY * BILLION;
}

static bool take_zone(faro_bytes *text, struct datetime *datetime)
{
    datetime->has_zone = true;
    take(text, ' ');
    if (take(text, 'Z') || take_word(text, "UTC"))
        return true;
    int sign = take(text, '-') ? -1 : take(text, '+'), part;
    for (int unit = 3600; sign && unit && (text->size || unit == 3600); unit /= 60) {
        if ((unit < 3600 && take(text, ':') && !text->size) || take_digits(text, 2, &part) != 2 ||
            part >= (unit < 3600 ? 60 : 24))
            return false;
        datetime->zone += sign * unit * part;
    }
    return sign;
}

/* ---- A user's format ---- */

static const char *find_fraction(const char *format)
{
    for (; (format = strchr(format, '%')) && format[1]; format += 2)
        if (strchr("fgn", format[1]))
            return format;
    return NULL;
}

/* strptime knows no fractions of a second, so one is cut out of both the text and the format. */
static bool take_formatted(faro_bytes *text, const char *format, struct datetime *datetime)
{
    char copy[LONGEST_FORMATTED], plain[LONGEST_FORMATTED];
    if (text->size >= sizeof copy || strlen(format) >= sizeof plain)
        return false;
    *(char *)mempcpy(copy, text->data, text->size) = '\0';
    struct tm parts = {.tm_year = 0, .tm_mday = 1};
    const char *fraction = find_fraction(format);
    int nanoseconds = 0;
    if (fraction) {
        snprintf(plain, sizeof plain, "%.*s", (int)(fraction - format), format);
        char *digits = strptime(copy, plain, &parts);
        faro_bytes rest = faro_text(digits ? digits : "");
        if (!digits || !take_fraction(&rest, &nanoseconds))
            return false;
        memmove(digits, rest.data, rest.size + 1);
        snprintf(plain, sizeof plain, "%.*s%s", (int)(fraction - format), format, fraction + 2);
    }
    const char *end = strptime(copy, fraction ? plain : format, &parts);
    if (!end || parts.tm_sec > 59)
        return false;
    *text = bytes_after(*text, text->size - strlen(end));
    *datetime =
        (struct datetime){.has_zone = strstr(format, "%z"), .zone = (int32_t)parts.tm_gmtoff};
    datetime->nanoseconds =
        (int64_t)((parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec) * BILLION + nanoseconds;
    return set_certain_date(datetime, parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday);
}

/* ---- The whole ---- */

static bool read_after_date(faro_bytes text, struct datetime *datetime)
{
    return !text.size || ((take(&text, ' ') || take(&text, 'T')) && take_time(&text, datetime) &&
                          (!text.size || take_zone(&text, datetime)) && !text.size);
}

bool read_datetime(faro_bytes text, const struct notation *notation, struct datetime *datetime)
{
    faro_bytes rest = text;
    if (notation->timestamp_format && take_formatted(&rest, notation->timestamp_format, datetime) &&
        !rest.size)
        return datetime->has_time = true;
    rest = text;
    if (notation->date_format && take_formatted(&rest, notation->date_format, datetime) &&
        read_after_date(rest, datetime))
        return true;
    rest = text;
    *datetime = (struct datetime){0};
    /* Beside a format, any other order would be a second one in the same column. */
    if (take_date(&rest, notation->date_format || notation->timestamp_format, datetime))
        return read_after_date(rest, datetime);
    *datetime = (struct datetime){0};
    return take_time(&text, datetime) && !text.size;
}

enum misfit read_datetime_as(faro_bytes text, enum duck_type_id type,
                             const struct notation *notation, int64_t *value)
{
    struct datetime datetime;
    if (!read_datetime(text, notation, &datetime) || datetime.has_date == (type == DUCK_TIME))
        return NOT_OF_TYPE;
    if (datetime.has_date && (!datetime.is_date_in[notation->order] || datetime.has_short_year))
        return NEEDS_DATE_FORMAT;
    /* No type has both nanoseconds and a zone, so those are kept in UTC. */
    if (type == DUCK_TIMESTAMP_TZ
            ? !datetime.has_zone
            : datetime.has_zone && type != DUCK_TIMESTAMP_NS && notation->strictness != AS_DECLARED)
        return NOT_OF_TYPE;
    int64_t days = datetime.days[notation->order];
    if (type == DUCK_DATE) {
        *value = days;
        return datetime.nanoseconds || datetime.zone ? WOULD_CHANGE : FITS;
    }
    int64_t seconds = days * SECONDS_IN_DAY - datetime.zone;
    if (type == DUCK_TIMESTAMP_NS)
        return __builtin_mul_overflow(seconds, BILLION, value) ||
                       __builtin_add_overflow(*value, datetime.nanoseconds, value)
                   ? OUT_OF_RANGE
                   : FITS;
    int64_t unit = type == DUCK_TIMESTAMP_S ? BILLION : type == DUCK_TIMESTAMP_MS ? 1000000 : 1000;
    *value = seconds * (BILLION / unit) + datetime.nanoseconds / unit;
    return datetime.nanoseconds % unit ? WOULD_CHANGE : FITS;
}
