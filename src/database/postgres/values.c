#include "database/postgres/values.h"

#include "base/hash.h"

/* From 1970 to 2000, where PostgreSQL starts to count. */
#define EPOCH_DAYS 10957
#define EPOCH_MICROS (EPOCH_DAYS * INT64_C(86400000000))
#define NULL_SIZE UINT32_MAX
#define NUMERIC_NEGATIVE 0x4000
#define DIGIT_PLACES 4 /* a digit of a numeric has so many decimal ones */

struct pg_decoder pg_decoder_for(const struct layout *column)
{
    unsigned depth = 0;
    for (; column->form == LAYOUT_LIST; column = column->children)
        depth++;
    return (struct pg_decoder){column->id, column->size,
                               column->id == DUCK_DECIMAL ? duckdb.decimal_scale(column->type) : 0,
                               depth};
}

static inline uint16_t big16(const char *from)
{
    uint16_t number;
    memcpy(&number, from, sizeof number);
    return be16toh(number);
}

static inline uint32_t big32(const char *from)
{
    uint32_t number;
    memcpy(&number, from, sizeof number);
    return be32toh(number);
}

static inline uint64_t big64(const char *from)
{
    return __builtin_bswap64(load64(from));
}

/* As column_add_fixed, but with a constant size it is a few instructions. */
static inline const char *add(struct column_builder *column, const void *value, size_t size)
{
    struct buffer *values = &column->values;
    if (UNLIKELY(size >= values->capacity - values->size)) {
        column_add_fixed(column, value, size);
        return NULL;
    }
    memcpy(values->data + values->size, value, size);
    values->size += size;
    column->rows++;
    return NULL;
}

#define ADD(column, type, value) add(column, &(type){(type)(value)}, sizeof(type))

/* ---- Values without parts ---- */

/* Its count of digits, the first one's power, its sign, the places that it shows, and the digits.
 * The column's precision bounds it. */
static const char *add_decimal(struct column_builder *column, const struct pg_decoder *decoder,
                               faro_bytes value)
{
    static const unsigned tens[] = {1, 10, 100, 1000, 10000};
    if (value.size < 8 || value.size != 8 + 2 * (size_t)big16(value.data))
        return PG_DAMAGED;
    size_t count = big16(value.data);
    unsigned sign = big16(value.data + 4);
    if (sign & ~(unsigned)NUMERIC_NEGATIVE)
        return "NaN";
    uint128 number = 0;
    int places = ((int16_t)big16(value.data + 2) + 1) * DIGIT_PLACES + (int)decoder->scale;
    for (size_t i = 0; places > 0; i++, places -= DIGIT_PLACES) {
        unsigned digit = i < count ? big16(value.data + 8 + 2 * i) : 0;
        number = places >= DIGIT_PLACES
                     ? number * tens[DIGIT_PLACES] + digit
                     : number * tens[places] + digit / tens[DIGIT_PLACES - places];
    }
    number = sign ? -number : number;
    if (decoder->size == sizeof(uint64_t))
        return ADD(column, uint64_t, number);
    if (decoder->size == sizeof(uint32_t))
        return ADD(column, uint32_t, number);
    if (decoder->size == sizeof(uint16_t))
        return ADD(column, uint16_t, number);
    return add(column, &(struct duck_hugeint){(uint64_t)number, (int64_t)(number >> 64)},
               sizeof(struct duck_hugeint));
}

/* DuckDB's -infinity is the negative of its infinity. */
static inline const char *add_date(struct column_builder *column, int32_t days)
{
    return ADD(column, int32_t,
               days == INT32_MAX   ? days
               : days == INT32_MIN ? -INT32_MAX
                                   : days + EPOCH_DAYS);
}

static inline const char *add_timestamp(struct column_builder *column, int64_t micros)
{
    if (LIKELY(micros > INT64_MIN && micros < INT64_MAX - EPOCH_MICROS))
        return ADD(column, int64_t, micros + EPOCH_MICROS);
    if (micros > INT64_MIN && micros < INT64_MAX)
        return "a time after the year 294246";
    return ADD(column, int64_t, micros > 0 ? INT64_MAX : -INT64_MAX);
}

static const char *add_interval(struct column_builder *column, const char *from)
{
    struct duck_interval span = {(int32_t)big32(from + 12), (int32_t)big32(from + 8),
                                 (int64_t)big64(from)};
    if ((span.micros == INT64_MAX && span.months == INT32_MAX) ||
        (span.micros == INT64_MIN && span.months == INT32_MIN))
        return "an infinite interval";
    return add(column, &span, sizeof span);
}

/* DuckDB flips the first bit, so that they sort as signed numbers. */
static const char *add_uuid(struct column_builder *column, const char *from)
{
    struct duck_hugeint number = {big64(from + 8), (int64_t)(big64(from) ^ (uint64_t)1 << 63)};
    return add(column, &number, sizeof number);
}

static inline __attribute__((always_inline)) const char *
add_plain(struct column_builder *column, const struct pg_decoder *decoder, faro_bytes value)
{
    if (decoder->id == DUCK_VARCHAR || decoder->id == DUCK_BLOB) {
        buffer_append_quickly(&column->strings, value);
        return ADD(column, uint32_t, value.size);
    }
    if (decoder->id == DUCK_DECIMAL)
        return add_decimal(column, decoder, value);
    if (UNLIKELY(value.size != decoder->size))
        return PG_DAMAGED;
    switch (decoder->id) {
    case DUCK_BOOLEAN:
        return ADD(column, bool, *value.data);
    case DUCK_SMALLINT:
        return ADD(column, uint16_t, big16(value.data));
    case DUCK_INTEGER:
    case DUCK_UINTEGER:
    case DUCK_FLOAT:
        return ADD(column, uint32_t, big32(value.data));
    case DUCK_BIGINT:
    case DUCK_DOUBLE:
    case DUCK_TIME:
        return ADD(column, uint64_t, big64(value.data));
    case DUCK_DATE:
        return add_date(column, (int32_t)big32(value.data));
    case DUCK_TIMESTAMP:
    case DUCK_TIMESTAMP_TZ:
        return add_timestamp(column, (int64_t)big64(value.data));
    case DUCK_INTERVAL:
        return add_interval(column, value.data);
    case DUCK_UUID:
        return add_uuid(column, value.data);
    default:
        return PG_DAMAGED;
    }
}

/* ---- Arrays and rows ---- */

/* Each comes after its size. The data of a NULL is NULL. */
static inline bool cut_value(faro_bytes *rest, faro_bytes *value)
{
    if (UNLIKELY(rest->size < sizeof(uint32_t)))
        return false;
    uint32_t size = big32(rest->data);
    *rest = bytes_after(*rest, sizeof size);
    *value = size == NULL_SIZE ? (faro_bytes){0} : bytes_of(rest->data, size);
    if (UNLIKELY(value->size > rest->size))
        return false;
    *rest = bytes_after(*rest, value->size);
    return true;
}

/* `dimensions` has the length and the first index of each that is left. */
/* NOLINTNEXTLINE(misc-no-recursion): an array has at most six dimensions */
static const char *add_elements(struct column_builder *column, const struct pg_decoder *decoder,
                                faro_bytes dimensions, faro_bytes *rest)
{
    faro_bytes value;
    if (!dimensions.size) {
        if (!cut_value(rest, &value))
            return PG_DAMAGED;
        if (!value.data)
            column_add_null(column);
        return value.data ? add_plain(column, decoder, value) : NULL;
    }
    uint32_t length = big32(dimensions.data);
    const char *obstacle = big32(dimensions.data + 4) == 1 ? ADD(column, uint32_t, length)
                                                           : "an array whose first index is not 1";
    for (uint32_t i = 0; !obstacle && i < length; i++)
        obstacle = add_elements(column->children, decoder, bytes_after(dimensions, 8), rest);
    return obstacle;
}

/* Its count of dimensions, flags and the elements' type come first. */
static const char *add_array(struct column_builder *column, const struct pg_decoder *decoder,
                             faro_bytes value)
{
    size_t heading = 12, size = 8 * (size_t)decoder->depth;
    if (value.size < heading)
        return PG_DAMAGED;
    if (!big32(value.data))
        return ADD(column, uint32_t, 0);
    if (big32(value.data) != decoder->depth)
        return "an array with other dimensions than are declared";
    if (value.size < heading + size)
        return PG_DAMAGED;
    faro_bytes rest = bytes_after(value, heading + size);
    return add_elements(column, decoder, bytes_of(value.data + heading, size), &rest);
}

const char *pg_decode_row(faro_bytes fields, const struct pg_decoder *decoders,
                          struct batch_builder *builder, size_t *column)
{
    size_t count = builder->layout->child_count;
    for (size_t i = 0; i < count; i++) {
        faro_bytes value;
        const char *obstacle = NULL;
        if (!cut_value(&fields, &value))
            obstacle = PG_DAMAGED;
        else if (!value.data)
            column_add_null(&builder->columns[i]);
        else if (decoders[i].depth)
            obstacle = add_array(&builder->columns[i], &decoders[i], value);
        else
            obstacle = add_plain(&builder->columns[i], &decoders[i], value);
        if (UNLIKELY(obstacle)) {
            *column = i;
            return obstacle;
        }
    }
    builder->rows++;
    return NULL;
}
