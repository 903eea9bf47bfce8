#include "database/sqlite/numbers.h"

#include "base/ascii.h"
#include "base/decimal.h"
#include "database/export.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

#define MOST_DIGITS 60

/* Without the zeros before and after them. Any past the most are only counted. */
struct digits {
    char text[MOST_DIGITS];
    size_t count;
};

/* False unless it is a decimal number. */
static bool find_digits(faro_bytes text, struct digits *digits)
{
    size_t seen = 0, points = 0, kept = 0;
    digits->count = 0;
    for (text = after_sign(text); text.size; text = bytes_after(text, 1)) {
        char byte = *text.data;
        if (byte == '.' && !points++)
            continue;
        if (!isdigit((unsigned char)byte))
            break;
        seen++;
        if (kept < MOST_DIGITS)
            digits->text[kept] = byte;
        kept += kept || byte != '0';
        digits->count = byte != '0' ? kept : digits->count;
    }
    if (!text.size || (*text.data | ' ') != 'e')
        return seen && !text.size;
    text = after_sign(bytes_after(text, 1));
    for (size_t i = 0; i < text.size; i++)
        if (!isdigit((unsigned char)text.data[i]))
            return false;
    return seen && text.size;
}

static bool has_digits(faro_bytes printed, const struct digits *digits)
{
    struct digits its;
    return find_digits(printed, &its) && its.count == digits->count &&
           !memcmp(its.text, digits->text, its.count);
}

/* Whether the real prints so, with the fewest digits or with as many. */
static bool keeps_digits(double real, const struct digits *digits)
{
    char printed[MOST_DIGITS + DECIMAL_ROOM];
    if (!digits->count || (digits->count <= DBL_DIG && isnormal(real)))
        return true;
    if (digits->count > MOST_DIGITS)
        return false;
    if (has_digits(bytes_of(printed, (size_t)(print_double(printed, real) - printed)), digits))
        return true;
    snprintf(printed, sizeof printed, "%.*e", (int)digits->count - 1, real);
    return has_digits(faro_text(printed), digits);
}

static bool read_whole(faro_bytes text, int64_t *whole)
{
    char copy[MOST_DIGITS], *end;
    if (text.size >= sizeof copy)
        return false;
    *(char *)mempcpy(copy, text.data, text.size) = '\0';
    errno = 0;
    *whole = strtoll(copy, &end, 10);
    return !errno && !end[strspn(end, ".0")];
}

static struct lite_number read_word(faro_bytes text)
{
    static const char *const truths[] = {"true", "false"}, *const infinities[] = {"inf",
                                                                                  "infinity"};
    if (is_one_of(text, truths, COUNT_OF(truths)))
        return (struct lite_number){WHOLE_NUMBER, .whole = is_one_of(text, truths, 1)};
    if (is_one_of(after_sign(text), infinities, COUNT_OF(infinities)))
        return (struct lite_number){REAL_NUMBER, .real = *text.data == '-' ? -INFINITY : INFINITY};
    return (struct lite_number){equal_but_for_case(after_sign(text), faro_text("nan")) ? REAL_NUMBER
                                                                                       : NO_NUMBER,
                                .real = NAN};
}

struct lite_number lite_read_number(faro_bytes text, unsigned numbers)
{
    struct lite_number number = {.kind = NO_NUMBER};
    struct digits digits;
    text = trim_white_space(text);
    if (!find_digits(text, &digits))
        return numbers & NUMBERS_IN_WORDS ? read_word(text) : number;
    if (!(numbers & NUMBERS_ALL_REAL) && read_whole(text, &number.whole))
        number.kind = WHOLE_NUMBER;
    else if (parse_decimal(text, '.', &number.real) && keeps_digits(number.real, &digits))
        number.kind = REAL_NUMBER;
    else
        number.kind = ROUNDED_NUMBER;
    return number;
}
