#include "sql/tables/text/guess.h"

#include "sql/tables/text/moments.h"

/* A double holds every integer that is so short. */
#define MOST_SAFE_DIGITS 15

enum sighting {
    SEEN_VALUE = 1 << 0,
    SEEN_YES = 1 << 1,
    SEEN_NO = 1 << 2,
    SEEN_COMMA = 1 << 3,
    SEEN_TIME = 1 << 4,
    SEEN_ZONE = 1 << 5,
    SEEN_NO_ZONE = 1 << 6,
    SEEN_NANOSECONDS = 1 << 7,
};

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
    if (text.size <= MOST_SAFE_DIGITS && read_plain_integer(text, &value.integer))
        return notation->point ? PLAIN_NUMBERS : ALL_NUMBERS;
    unsigned fitting = 0;
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        struct notation tried = *notation;
        if (!may_be(*guess, trials[i].candidate) || (trials[i].point && notation->point))
            continue;
        if (trials[i].point)
            tried.point = trials[i].point;
        fitting |= read_value(text, trials[i].type, &tried, &value) ? 0 : trials[i].candidate;
    }
    guess->seen |= memchr(text.data, ',', text.size) ? SEEN_COMMA : 0;
    return fitting;
}

static unsigned try_moments(struct guess *guess, faro_bytes text, const struct notation *notation)
{
    struct moment moment;
    if (!read_moment(text, notation, &moment))
        return 0;
    guess->seen |= (moment.has_time ? SEEN_TIME : 0) |
                   (moment.has_zone ? SEEN_ZONE : SEEN_NO_ZONE) |
                   (moment.nanoseconds % 1000 ? SEEN_NANOSECONDS : 0);
    unsigned fitting = moment.has_date ? 0 : MAY_BE_TIME;
    for (enum date_order order = ORDER_UNKNOWN; order <= MONTH_FIRST; order++)
        fitting |= moment.is_date_in[order] ? (unsigned)MAY_BE_ISO_DATE << order : 0;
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
    if (may_be(*guess, ALL_MOMENTS))
        fitting |= try_moments(guess, text, &strict);
    if (may_be(*guess, MAY_BE_UUID) &&
        !read_value(text, (struct value_type){DUCK_UUID, .size = 16}, &strict, &ignored))
        fitting |= MAY_BE_UUID;
    guess->ruled_out |= ~fitting;
}

static bool has_seen(struct guess guess, unsigned all)
{
    return (guess.seen & all) == all;
}

const char *guessed_type(struct guess guess)
{
    if (!guess.seen)
        return "VARCHAR";
    if (may_be(guess, MAY_BE_BOOLEAN) && has_seen(guess, SEEN_YES | SEEN_NO))
        return "BOOLEAN";
    if (may_be(guess, MAY_BE_BIGINT | MAY_BE_HUGEINT))
        return may_be(guess, MAY_BE_BIGINT) ? "BIGINT" : "HUGEINT";
    if (may_be(guess, has_seen(guess, SEEN_COMMA) ? ALL_NUMBERS : MAY_BE_DOUBLE))
        return "DOUBLE";
    if (may_be(guess, MAY_BE_TIME))
        return has_seen(guess, SEEN_NANOSECONDS) ? "VARCHAR" : "TIME";
    if (!may_be(guess, ALL_MOMENTS) || has_seen(guess, SEEN_ZONE | SEEN_NO_ZONE))
        return may_be(guess, MAY_BE_UUID) ? "UUID" : "VARCHAR";
    return has_seen(guess, SEEN_NANOSECONDS) ? "TIMESTAMP_NS"
           : has_seen(guess, SEEN_ZONE)      ? "TIMESTAMP WITH TIME ZONE"
           : has_seen(guess, SEEN_TIME)      ? "TIMESTAMP"
                                             : "DATE";
}

enum date_order guessed_order(struct guess guess)
{
    bool day_first = may_be(guess, MAY_BE_DAY_FIRST);
    return day_first == may_be(guess, MAY_BE_MONTH_FIRST) ? ORDER_UNKNOWN
           : day_first                                    ? DAY_FIRST
                                                          : MONTH_FIRST;
}
