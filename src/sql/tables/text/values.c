#include "sql/tables/text/values.h"

#include "base/ascii.h"
#include "base/numbers/decimal.h"
#include "base/numbers/digits.h"
#include "format/csv/clues.h"
#include "format/csv/grouping.h"
#include "sql/tables/text/datetime.h"

#define UUID_SIZE 36

struct value_type value_type_named(faro_bytes type, const struct notation *notation)
{
    static const struct {
        const char *name;
        enum duck_type_id id;
        uint8_t size;
    } types[] = {{"BIGINT", DUCK_BIGINT, 8},
                 {"DOUBLE", DUCK_DOUBLE, 8},
                 {"BOOLEAN", DUCK_BOOLEAN, 1},
                 {"TINYINT", DUCK_TINYINT, 1},
                 {"SMALLINT", DUCK_SMALLINT, 2},
                 {"INTEGER", DUCK_INTEGER, 4},
                 {"HUGEINT", DUCK_HUGEINT, 16},
                 {"UTINYINT", DUCK_UTINYINT, 1},
                 {"USMALLINT", DUCK_USMALLINT, 2},
                 {"UINTEGER", DUCK_UINTEGER, 4},
                 {"UBIGINT", DUCK_UBIGINT, 8},
                 {"UHUGEINT", DUCK_UHUGEINT, 16},
                 {"FLOAT", DUCK_FLOAT, 4},
                 {"UUID", DUCK_UUID, 16},
                 {"DATE", DUCK_DATE, 4},
                 {"TIME", DUCK_TIME, 8},
                 {"TIMESTAMP", DUCK_TIMESTAMP, 8},
                 {"TIMESTAMP_S", DUCK_TIMESTAMP_S, 8},
                 {"TIMESTAMP_MS", DUCK_TIMESTAMP_MS, 8},
                 {"TIMESTAMP_NS", DUCK_TIMESTAMP_NS, 8},
                 {"TIMESTAMP WITH TIME ZONE", DUCK_TIMESTAMP_TZ, 8}};
    /* A user's TIMESTAMPTZ may have local times, and only DuckDB knows the rules of zones. */
    bool may_be_local = notation->strictness == AS_DECLARED && !notation->timestamp_format;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (bytes_equal(type, faro_text(types[i].name)) &&
            !(types[i].id == DUCK_TIMESTAMP_TZ && may_be_local))
            return (struct value_type){types[i].id, .size = types[i].size};
    if (type.size < strlen("DECIMAL(1,0)") || !starts_with(type.data, "DECIMAL(") ||
        type.data[type.size - 1] != ')')
        return (struct value_type){.id = DUCK_VARCHAR};
    char *comma;
    uint8_t width = (uint8_t)strtoul(type.data + strlen("DECIMAL("), &comma, 10);
    uint8_t size = width <= 4 ? 2 : width <= 9 ? 4 : width <= 18 ? 8 : 16;
    return (struct value_type){DUCK_DECIMAL, size, width, (uint8_t)strtoul(comma + 1, NULL, 10)};
}

bool is_usual_null_text(faro_bytes text)
{
    static const char *const texts[] = {"NA", "N/A", "#N/A", "NULL", "None", "\\N", "-", "?", "."};
    return text.size <= 4 && is_one_of(text, texts, COUNT_OF(texts));
}

/* ---- Numbers ---- */

/* As 007 and +4712345678 are, whose first characters mean something. */
static bool is_code(faro_bytes text)
{
    faro_bytes digits = after_sign(text);
    return (digits.size > 1 && *digits.data == '0' && is_digit(digits.data[1])) ||
           (*text.data == '+' && is_all_digits(digits));
}

static enum misfit read_exact(faro_bytes text, struct value_type type, char point,
                              union value *value)
{
    bool is_negative = *text.data == '-';
    bool is_unsigned =
        (type.id >= DUCK_UTINYINT && type.id <= DUCK_UBIGINT) || type.id == DUCK_UHUGEINT;
    uint128 size, most = ~(uint128)0 >> (128 - 8 * type.size + !is_unsigned);
    most = is_unsigned && is_negative ? 0 : most + is_negative;
    if (type.id == DUCK_DECIMAL) {
        most = 0;
        for (int i = 0; i < type.width; i++)
            most = most * 10 + 9;
    }
    enum scaling scaling = scale_digits(text, point, type.scale, &size);
    value->bits = is_negative ? -size : size;
    if (scaling == SCALED_NOT_WHOLE)
        return WOULD_CHANGE;
    return scaling == SCALED_TOO_LARGE || size > most ? OUT_OF_RANGE : FITS;
}

bool is_number_with(faro_bytes text, char point)
{
    char room[LONGEST_GROUPED];
    double ignored;
    return parse_decimal(text, point, &ignored) ||
           (ungroup_number(&text, point, room) && parse_decimal(text, point, &ignored));
}

static enum misfit read_number(faro_bytes text, struct value_type type,
                               const struct notation *notation, union value *value)
{
    char point = (char)(notation->point ? notation->point : '.'), room[LONGEST_GROUPED];
    bool is_real = type.id == DUCK_DOUBLE || type.id == DUCK_FLOAT;
    bool is_strict = notation->strictness != AS_DECLARED;
    double number;
    if (UNLIKELY(!parse_decimal(text, point, &number)) &&
        !(is_real && parse_non_finite(text, &number))) {
        if (!notation->point)
            return is_number_with(text, '.') || is_number_with(text, ',') ? NEEDS_DECIMAL_MARK
                                                                          : NOT_OF_TYPE;
        if (!ungroup_number(&text, point, room) || !parse_decimal(text, point, &number))
            return NOT_OF_TYPE;
    }
    if (UNLIKELY(notation->doubts_points) && may_group_thousands(text))
        return NEEDS_DECIMAL_MARK;
    if (is_strict && is_code(text))
        return WOULD_CHANGE;
    if (!is_real)
        return notation->strictness == AS_SAMPLED && !is_all_digits(after_sign(text))
                   ? NOT_OF_TYPE
                   : read_exact(text, type, point, value);
    if (is_strict && UNLIKELY(!double_keeps_digits(text, point, number)))
        return NEEDS_MORE_DIGITS;
    value->real = number == 0 && *text.data == '-' ? -0.0 : number;
    if (type.id == DUCK_DOUBLE)
        return FITS;
    value->real32 = (float)value->real;
    return isinf(value->real32) && !isinf(number) ? OUT_OF_RANGE : FITS;
}

/* ---- The others ---- */

static enum misfit read_truth(faro_bytes text, const struct notation *notation, bool *truth)
{
    static const char *const yes[] = {"true", "t", "yes", "y", "1"};
    static const char *const no[] = {"false", "f", "no", "n", "0"};
    size_t count = notation->strictness == AS_DECLARED ? COUNT_OF(yes) : 3;
    *truth = is_one_of(text, yes, count);
    return *truth || is_one_of(text, no, count) ? FITS : NOT_OF_TYPE;
}

static enum misfit read_uuid(faro_bytes text, const struct notation *notation, uint128 *bits)
{
    bool has_dashes = text.size == UUID_SIZE;
    if (!has_dashes && (text.size != UUID_SIZE - 4 || notation->strictness != AS_DECLARED))
        return NOT_OF_TYPE;
    *bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        bool is_gap = has_dashes && (i == 8 || i == 13 || i == 18 || i == 23);
        if (is_gap ? byte != '-' : hex_value(byte) < 0)
            return NOT_OF_TYPE;
        if (!is_gap)
            *bits = *bits << 4 | (unsigned)hex_value(byte);
    }
    /* DuckDB turns the first bit over, so that they sort as signed integers. */
    *bits ^= (uint128)1 << 127;
    return FITS;
}

enum misfit read_value(faro_bytes text, struct value_type type, const struct notation *notation,
                       union value *value)
{
    switch (type.id) {
    case DUCK_BOOLEAN:
        return read_truth(text, notation, &value->truth);
    case DUCK_UUID:
        return read_uuid(text, notation, &value->bits);
    case DUCK_DATE:
    case DUCK_TIME:
    case DUCK_TIMESTAMP:
    case DUCK_TIMESTAMP_S:
    case DUCK_TIMESTAMP_MS:
    case DUCK_TIMESTAMP_NS:
    case DUCK_TIMESTAMP_TZ:
        return read_datetime_as(text, type.id, notation, &value->integer);
    default:
        return read_number(text, type, notation, value);
    }
}
