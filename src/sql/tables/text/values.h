/* From text to a typed value. Nothing is rounded or cut to fit, other than a number to the
 * nearest float: one that spells that float, or any if the user gave the type. */
#ifndef FARO_SQL_TABLES_TEXT_VALUES_H
#define FARO_SQL_TABLES_TEXT_VALUES_H

#include "base/hash.h"
#include "duckdb/batch.h"

/* A type that is read here, of which text is not one. */
struct value_type {
    enum duck_type_id id;
    uint8_t size;
    uint8_t width, scale; /* of a DECIMAL */
};

/* Where a date does not start with its year. */
enum date_order { ORDER_UNKNOWN, DAY_FIRST, MONTH_FIRST };

/* How a column's values are written. A zeroed one is for a type that was inferred. */
struct notation {
    enum {
        AS_INFERRED,
        AS_SAMPLED, /* so 1.0 is no integer */
        AS_DECLARED /* so 007 is a number, and a float may round */
    } strictness;
    char point;         /* or NUL if the user has not said */
    bool doubts_points; /* since 1.234 may be over a thousand */
    enum date_order order;
    const char *date_format, *timestamp_format; /* or NULL */
};

enum misfit {
    FITS,
    NOT_OF_TYPE,
    WOULD_CHANGE,
    OUT_OF_RANGE,
    NOT_UTF8,
    /* The value may well be right, so a row is never skipped for one of these. */
    NEEDS_DECIMAL_MARK,
    NEEDS_DATE_FORMAT,
    NEEDS_NULL_TEXT,
    NEEDS_SPELLING_OF_BYTES,
    NEEDS_SPELLING_OF_JSON,
    NEEDS_MORE_DIGITS, /* than a double has */
    NO_ROOM,
};

/* Its first bytes are as the value lies in a vector. */
union value {
    bool truth;
    int64_t integer;
    uint128 bits;
    float real32;
    double real;
};

/* The id is DUCK_VARCHAR for a type that is not read here. */
struct value_type value_type_named(faro_bytes type, const struct notation *notation);

/* The text is not empty. */
enum misfit read_value(faro_bytes text, struct value_type type, const struct notation *notation,
                       union value *value);

/* With that decimal mark, and perhaps the other between its thousands. */
bool is_number_with(faro_bytes text, char point);

/* Such as NA, by which some programs mean no value. */
bool is_usual_null_text(faro_bytes text);

/* Most integers are so: with up to 18 digits, and neither zeros nor a plus before them. */
static inline bool read_plain_integer(faro_bytes text, int64_t *number)
{
    size_t sign = *text.data == '-';
    uint64_t size = 0;
    if (text.size - sign - 1 >= 18 || (text.data[sign] == '0' && text.size > 1))
        return false;
    for (size_t i = sign; i < text.size; i++) {
        unsigned digit = (unsigned char)text.data[i] - (unsigned)'0';
        if (digit > 9)
            return false;
        size = size * 10 + digit;
    }
    *number = (int64_t)(sign ? -size : size);
    return true;
}

/* As read_value. It adds a value that fits to the column, unless that is NULL. */
static inline enum misfit add_value(struct column_builder *column, faro_bytes text,
                                    struct value_type type, const struct notation *notation)
{
    union value value;
    enum misfit misfit = type.id == DUCK_BIGINT && read_plain_integer(text, &value.integer)
                             ? FITS
                             : read_value(text, type, notation, &value);
    if (LIKELY(!misfit && column))
        column_add_fixed(column, &value, type.size);
    return misfit;
}

#endif
