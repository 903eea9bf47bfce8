/* Finding the type of some texts: the first of a few usual ones that keeps them all. */
#ifndef FARO_SQL_TABLES_TEXT_GUESS_H
#define FARO_SQL_TABLES_TEXT_GUESS_H

#include "base/units.h"
#include "sql/tables/text/values.h"

enum candidate {
    MAY_BE_BOOLEAN = 1 << 0,
    MAY_BE_BIGINT = 1 << 1,
    MAY_BE_HUGEINT = 1 << 2,
    MAY_BE_DOUBLE = 1 << 3,
    MAY_BE_NUMBER_WITH_POINT = 1 << 4, /* if the user were to name that decimal mark */
    MAY_BE_NUMBER_WITH_COMMA = 1 << 5,
    MAY_BE_UUID = 1 << 6,
    MAY_BE_TIME = 1 << 7,
    MAY_BE_ISO_DATE = 1 << 8, /* these three are in the order of enum date_order */
    MAY_BE_DAY_FIRST = 1 << 9,
    MAY_BE_MONTH_FIRST = 1 << 10,

    PLAIN_NUMBERS = MAY_BE_BIGINT | MAY_BE_HUGEINT | MAY_BE_DOUBLE,
    ALL_NUMBERS = PLAIN_NUMBERS | MAY_BE_NUMBER_WITH_POINT | MAY_BE_NUMBER_WITH_COMMA,
    ALL_DATETIMES = MAY_BE_TIME | MAY_BE_ISO_DATE | MAY_BE_DAY_FIRST | MAY_BE_MONTH_FIRST,
};

/* A zeroed one has seen nothing. */
struct guess {
    unsigned ruled_out, seen;
    /* The most digits that a number has had: before its point, after it, and there without its last
     * zeros. */
    long whole, places, needed_places;
};

/* The text can be only of those candidates. */
void guess_from(struct guess *guess, faro_bytes text, unsigned candidates,
                const struct notation *notation);

static inline void guess_merge(struct guess *guess, struct guess other)
{
    guess->ruled_out |= other.ruled_out;
    guess->seen |= other.seen;
    guess->whole = MAX(guess->whole, other.whole);
    guess->places = MAX(guess->places, other.places);
    guess->needed_places = MAX(guess->needed_places, other.needed_places);
}

static inline bool may_be(struct guess guess, unsigned candidates)
{
    return candidates & ~guess.ruled_out;
}

/* Numbers and dates that can be read in two ways get their type too, so that reading them stops
 * and says what would settle it. So do fractions that no type holds. */
struct short_text guessed_type(struct guess guess);
/* The DECIMAL that holds its numbers, or the empty text. */
struct short_text guessed_decimal(struct guess guess);
enum date_order guessed_order(struct guess guess);

#endif
