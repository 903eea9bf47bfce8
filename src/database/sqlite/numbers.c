#include "database/sqlite/numbers.h"

#include "base/ascii.h"
#include "base/numbers/decimal.h"
#include "base/numbers/digits.h"
#include "database/export.h"

#include <errno.h>
#include <stdlib.h>

#define LONGEST_WHOLE 60

/* Unlike parse_decimal, this also takes one that is too large for a double. */
static bool is_decimal_number(faro_bytes text)
{
    size_t digits = 0, points = 0;
    for (text = after_sign(text); text.size; text = bytes_after(text, 1)) {
        if (is_digit(*text.data))
            digits++;
        else if (*text.data != '.' || points++)
            break;
    }
    if (!text.size || (*text.data | ' ') != 'e')
        return digits && !text.size;
    text = after_sign(bytes_after(text, 1));
    return digits && text.size && is_all_digits(text);
}

static bool read_whole(faro_bytes text, int64_t *whole)
{
    char copy[LONGEST_WHOLE], *end;
    if (text.size >= sizeof copy)
        return false;
    *(char *)mempcpy(copy, text.data, text.size) = '\0';
    errno = 0;
    *whole = strtoll(copy, &end, 10);
    return !errno && !end[strspn(end, ".0")];
}

static struct lite_number read_word(faro_bytes text)
{
    if (bytes_spell(text, "true") || bytes_spell(text, "false"))
        return (struct lite_number){WHOLE_NUMBER, .whole = bytes_spell(text, "true")};
    struct lite_number number = {.kind = NO_NUMBER};
    if (parse_non_finite(text, &number.real))
        number.kind = REAL_NUMBER;
    return number;
}

struct lite_number lite_read_number(faro_bytes text, unsigned numbers)
{
    struct lite_number number = {.kind = NO_NUMBER};
    text = trim_white_space(text);
    if (!is_decimal_number(text))
        return numbers & NUMBERS_IN_WORDS ? read_word(text) : number;
    if (!(numbers & NUMBERS_ALL_REAL) && read_whole(text, &number.whole))
        number.kind = WHOLE_NUMBER;
    else if (parse_decimal(text, '.', &number.real) && double_keeps_digits(text, '.', number.real))
        number.kind = REAL_NUMBER;
    else
        number.kind = ROUNDED_NUMBER;
    return number;
}
