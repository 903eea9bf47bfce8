#include "sql/tables/text/guess.h"

#include "base/numbers/digits.h"
#include "sql/tables/text/datetime.h"

#include <stdio.h>

/* A double holds every integer that is so short. */
#define MOST_SAFE_DIGITS 15
#define WIDEST_DECIMAL 38

enum sighting {
    SEEN_VALUE = 1 << 0,
    SEEN_YES = 1 << 1,
    SEEN_NO = 1 << 2,
    SEEN_COMMA = 1 << 3,
    SEEN_TIME = 1 << 4,
    SEEN_ZONE = 1 << 5,
    SEEN_NO_ZONE = 1 << 6,
    SEEN_NANOSECONDS = 1 << 7,
    SEEN_LONG_NUMBER = 1 << 8, /* which a double would round */
    SEEN_NON_INTEGER = 1 << 9,
    SEEN_NON_FINITE = 1 << 10,
};

static void measure_number(struct guess *guess, faro_bytes text, char point)
{
    struct digits digits = digits_of(text, point);
    struct guess number = {.whole = digits.whole,
                           .places = digits.places,
                           .needed_places = digits.count - digits.whole};
    for (size_t i = *text.data == '-'; i < text.size; i++)
        if (text.data[i] < '0' || text.data[i] > '9')
            number.seen |= SEEN_NON_INTEGER | ((text.data[i] | ' ') == 'n' ? SEEN_NON_FINITE : 0);
    guess_merge(guess, number);
}

/* These give the candidates that the text can be. */

static unsigned try_truth(struct guess *guess, faro_bytes text, const struct notation *notation)
{
    union value value;
    if (read_value(text, (struct value_type){DUCK_BOOLEAN, .size = 1}, notation, &value))
        return 0;
    /* A column of only F, or only NO, is more likely a sex or a country. */
    guess->seen |= text.size > 2 ? SEEN_YES | SEEN_NO : value.truth ? SEEN_YES : SEEN_NO;
    return MAY_BE_BOOLEAN;
}

static unsigned try_numbers(struct guess *guess, faro_bytes text, const struct notation *notation)
{
    static const struct {
        struct value_type type;
        enum candidate candidate;
        char point;
    } trials[] = {{{DUCK_BIGINT, .size = 8}, .candidate = MAY_BE_BIGINT},
                  {{DUCK_HUGEINT, .size = 16}, .candidate = MAY_BE_HUGEINT},
                  {{DUCK_DOUBLE, .size = 8}, .candidate = MAY_BE_DOUBLE},
                  {{DUCK_DOUBLE, .size = 8}, MAY_BE_NUMBER_WITH_POINT, '.'},
                  {{DUCK_DOUBLE, .size = 8}, MAY_BE_NUMBER_WITH_COMMA, ','}};
    union value value;
    if (text.size <= MOST_SAFE_DIGITS && read_plain_integer(text, &value.integer)) {
        guess->whole = MAX(guess->whole, (long)text.size - (*text.data == '-'));
        return notation->point ? PLAIN_NUMBERS : ALL_NUMBERS;
    }
    unsigned fitting = 0;
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        struct notation tried = *notation;
        if (!may_be(*guess, trials[i].candidate) || (trials[i].point && notation->point))
            continue;
        if (trials[i].point)
            tried.point = trials[i].point;
        enum misfit misfit = read_value(text, trials[i].type, &tried, &value);
        fitting |= misfit && misfit != NEEDS_MORE_DIGITS ? 0 : trials[i].candidate;
        guess->seen |= misfit == NEEDS_MORE_DIGITS ? SEEN_LONG_NUMBER : 0;
    }
    if (fitting)
        measure_number(guess, text, (char)(notation->point ? notation->point : '.'));
    guess->seen |= memchr(text.data, ',', text.size) ? SEEN_COMMA : 0;
    return fitting;
}

static unsigned try_datetimes(struct guess *guess, faro_bytes text, const struct notation *notation)
{
    struct datetime datetime;
    if (!read_datetime(text, notation, &datetime))
        return 0;
    guess->seen |= (datetime.has_time ? SEEN_TIME : 0) |
                   (datetime.has_zone ? SEEN_ZONE : SEEN_NO_ZONE) |
                   (datetime.nanoseconds % 1000 ? SEEN_NANOSECONDS : 0);
    unsigned fitting = datetime.has_date ? 0 : MAY_BE_TIME;
    for (enum date_order order = ORDER_UNKNOWN; order <= MONTH_FIRST; order++)
        fitting |= datetime.is_date_in[order] ? (unsigned)MAY_BE_ISO_DATE << order : 0;
    return fitting;
}

void guess_from(struct guess *guess, faro_bytes text, unsigned candidates,
                const struct notation *notation)
{
    struct notation strict = *notation;
    union value ignored;
    unsigned fitting = 0;
    strict.strictness = AS_SAMPLED;
    guess->ruled_out |= text.size ? ~candidates : ~0U;
    guess->seen |= SEEN_VALUE;
    if (may_be(*guess, MAY_BE_BOOLEAN))
        fitting |= try_truth(guess, text, &strict);
    if (may_be(*guess, ALL_NUMBERS))
        fitting |= try_numbers(guess, text, &strict);
    if (may_be(*guess, ALL_DATETIMES))
        fitting |= try_datetimes(guess, text, &strict);
    if (may_be(*guess, MAY_BE_UUID) &&
        !read_value(text, (struct value_type){DUCK_UUID, .size = 16}, &strict, &ignored))
        fitting |= MAY_BE_UUID;
    guess->ruled_out |= ~fitting;
}

static bool has_seen(struct guess guess, unsigned all)
{
    return (guess.seen & all) == all;
}

struct short_text guessed_decimal(struct guess guess)
{
    struct short_text type = {""};
    if (may_be(guess, MAY_BE_DOUBLE) && !has_seen(guess, SEEN_NON_FINITE) &&
        guess.whole + guess.needed_places <= WIDEST_DECIMAL)
        snprintf(type.text, sizeof type.text, "DECIMAL(%d,%d)", WIDEST_DECIMAL,
                 (int)MIN(guess.places, WIDEST_DECIMAL - guess.whole));
    return type;
}

static const char *type_other_than_decimal(struct guess guess)
{
    if (!guess.seen)
        return "VARCHAR";
    if (may_be(guess, MAY_BE_BOOLEAN) && has_seen(guess, SEEN_YES | SEEN_NO))
        return "BOOLEAN";
    if (may_be(guess, MAY_BE_BIGINT | MAY_BE_HUGEINT))
        return may_be(guess, MAY_BE_BIGINT) ? "BIGINT" : "HUGEINT";
    /* Integers that are too long for any type are most likely names of things. */
    if (may_be(guess, has_seen(guess, SEEN_COMMA) ? ALL_NUMBERS : MAY_BE_DOUBLE))
        return has_seen(guess, SEEN_LONG_NUMBER) && !has_seen(guess, SEEN_NON_INTEGER) ? "VARCHAR"
                                                                                       : "DOUBLE";
    if (may_be(guess, MAY_BE_TIME))
        return has_seen(guess, SEEN_NANOSECONDS) ? "VARCHAR" : "TIME";
    if (!may_be(guess, ALL_DATETIMES) || has_seen(guess, SEEN_ZONE | SEEN_NO_ZONE))
        return may_be(guess, MAY_BE_UUID) ? "UUID" : "VARCHAR";
    return has_seen(guess, SEEN_NANOSECONDS) ? "TIMESTAMP_NS"
           : has_seen(guess, SEEN_ZONE)      ? "TIMESTAMP WITH TIME ZONE"
           : has_seen(guess, SEEN_TIME)      ? "TIMESTAMP"
                                             : "DATE";
}

struct short_text guessed_type(struct guess guess)
{
    struct short_text type = guessed_decimal(guess);
    if (!*type.text || !has_seen(guess, SEEN_LONG_NUMBER) ||
        may_be(guess, MAY_BE_BIGINT | MAY_BE_HUGEINT))
        snprintf(type.text, sizeof type.text, "%s", type_other_than_decimal(guess));
    return type;
}

enum date_order guessed_order(struct guess guess)
{
    bool day_first = may_be(guess, MAY_BE_DAY_FIRST);
    return day_first == may_be(guess, MAY_BE_MONTH_FIRST) ? ORDER_UNKNOWN
           : day_first                                    ? DAY_FIRST
                                                          : MONTH_FIRST;
}
