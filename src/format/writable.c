#include "format/writable.h"

#include "base/numbers/decimal.h"
#include "base/numbers/number.h"
#include "format/typed_bytes.h"

#define MAX_MAP_DEPTH 64
/* A first byte from here on is the number itself. Lower ones give its sign and size. */
#define VLONG_SMALLEST (-112)
#define VLONG_NEGATIVE (-120)

static const struct writable writables[] = {
    {WRITABLE_TEXT, "Text", FARO_TEXT, 0, -116},
    {WRITABLE_BYTES, "BytesWritable", FARO_TEXT, 0, -125},
    {WRITABLE_TYPED_BYTES, "org.apache.hadoop.typedbytes.TypedBytesWritable", FARO_TEXT, 0, 0},
    {WRITABLE_NULL, "NullWritable", FARO_NONE, 0, -119},
    {WRITABLE_BOOLEAN, "BooleanWritable", FARO_LONG, 1, -126},
    {WRITABLE_BYTE, "ByteWritable", FARO_LONG, 1, 0},
    {WRITABLE_SHORT, "ShortWritable", FARO_LONG, 2, 0},
    {WRITABLE_INT, "IntWritable", FARO_LONG, 4, -123},
    {WRITABLE_LONG, "LongWritable", FARO_LONG, 8, -122},
    {WRITABLE_VINT, "VIntWritable", FARO_LONG, 4, -114},
    {WRITABLE_VLONG, "VLongWritable", FARO_LONG, 8, -113},
    {WRITABLE_FLOAT, "FloatWritable", FARO_DOUBLE, 4, -124},
    {WRITABLE_DOUBLE, "DoubleWritable", FARO_DOUBLE, 8, 0},
    {WRITABLE_ARRAY, "ArrayWritable", FARO_TEXT, 0, -127},
    {WRITABLE_MAP, "MapWritable", FARO_TEXT, 0, -121},
    {WRITABLE_UNKNOWN, "", FARO_TEXT, 0, 0},
};

const struct writable *writable_find(faro_bytes class_name)
{
    size_t package = strlen(WRITABLE_PACKAGE);
    if (class_name.size > package && !memcmp(class_name.data, WRITABLE_PACKAGE, package))
        class_name = bytes_after(class_name, package);
    const struct writable *writable = writables;
    while (writable->kind != WRITABLE_UNKNOWN &&
           !bytes_equal(class_name, faro_text(writable->name)))
        writable++;
    return writable;
}

const struct writable *writable_of_kind(enum writable_kind kind)
{
    return &writables[kind];
}

const struct writable *writable_for_type(faro_type type)
{
    return &writables[type == FARO_LONG     ? WRITABLE_LONG
                      : type == FARO_DOUBLE ? WRITABLE_DOUBLE
                      : type == FARO_NONE   ? WRITABLE_NULL
                                            : WRITABLE_TEXT];
}

/* ---- Integers ---- */

bool take_bytes(faro_bytes *from, uint64_t size, faro_bytes *taken)
{
    if (size > from->size)
        return false;
    *taken = bytes_of(from->data, size);
    *from = bytes_after(*from, size);
    return true;
}

static bool take_unsigned(faro_bytes *from, unsigned width, uint64_t *bits)
{
    faro_bytes taken;
    *bits = 0;
    if (!take_bytes(from, width, &taken))
        return false;
    for (size_t i = 0; i < width; i++)
        *bits = *bits << 8 | (unsigned char)taken.data[i];
    return true;
}

static int64_t extend_sign(uint64_t bits, unsigned width)
{
    unsigned unused = (64 - 8 * width) % 64;
    return (int64_t)(bits << unused) >> unused;
}

static bool fits(int64_t number, unsigned width)
{
    return extend_sign((uint64_t)number, width) == number;
}

bool take_integer(faro_bytes *from, unsigned width, int64_t *number)
{
    uint64_t bits;
    bool taken = take_unsigned(from, width, &bits);
    *number = extend_sign(bits, width);
    return taken;
}

bool take_vlong(faro_bytes *from, int64_t *number)
{
    if (!take_integer(from, 1, number))
        return false;
    if (LIKELY(*number >= VLONG_SMALLEST))
        return true;
    bool negative = *number < VLONG_NEGATIVE;
    uint64_t bits;
    bool taken = take_unsigned(
        from, (unsigned)((negative ? VLONG_NEGATIVE : VLONG_SMALLEST) - *number), &bits);
    *number = (int64_t)(negative ? ~bits : bits);
    return taken;
}

char *put_integer(char *to, unsigned width, int64_t number)
{
    while (width-- > 0)
        *to++ = (char)((uint64_t)number >> 8 * width);
    return to;
}

char *put_vlong(char *to, int64_t number)
{
    if (LIKELY(number >= VLONG_SMALLEST && number <= INT8_MAX))
        return put_integer(to, 1, number);
    int64_t magnitude = number < 0 ? ~number : number;
    int width = 8 - __builtin_clzll((uint64_t)magnitude) / 8;
    *to++ = (char)((number < 0 ? VLONG_NEGATIVE : VLONG_SMALLEST) - width);
    return put_integer(to, (unsigned)width, magnitude);
}

void append_int32(struct buffer *to, size_t number)
{
    char room[4];
    put_integer(room, sizeof room, (int64_t)number);
    buffer_append(to, room, sizeof room);
}

/* ---- Reading and writing ---- */

union real {
    float single;
    int32_t single_bits;
    double number;
    int64_t bits;
};

bool writable_take(const struct writable *writable, faro_bytes *from, char room[FARO_NUMBER_SIZE],
                   faro_bytes *value)
{
    int64_t number;
    switch (writable->kind) {
    case WRITABLE_TEXT:
        return take_vlong(from, &number) && take_bytes(from, (uint64_t)number, value);
    case WRITABLE_BYTES:
    case WRITABLE_TYPED_BYTES:
        return take_integer(from, 4, &number) && take_bytes(from, (uint64_t)number, value);
    case WRITABLE_NULL:
        return take_bytes(from, 0, value);
    case WRITABLE_VINT:
    case WRITABLE_VLONG:
        if (!take_vlong(from, &number) || !fits(number, writable->width))
            return false;
        break;
    default:
        if (writable_is_opaque(writable))
            return take_bytes(from, from->size, value);
        if (!take_integer(from, writable->width, &number))
            return false;
    }
    if (writable->kind == WRITABLE_FLOAT)
        *value = double_encode(room, (union real){.single_bits = (int32_t)number}.single);
    else if (writable->kind == WRITABLE_DOUBLE)
        *value = double_encode(room, (union real){.bits = number}.number);
    else
        *value = long_encode(room, writable->kind == WRITABLE_BOOLEAN ? number != 0 : number);
    return true;
}

char *writable_put(const struct writable *writable, char *to, faro_bytes value)
{
    if (writable->type == FARO_DOUBLE) {
        union real real;
        double_decode(value, &real.number);
        return writable->kind == WRITABLE_DOUBLE
                   ? put_integer(to, 8, real.bits)
                   : put_integer(to, 4, (union real){.single = (float)real.number}.single_bits);
    }
    if (writable->type == FARO_LONG) {
        int64_t number;
        long_decode(value, &number);
        if (writable->kind == WRITABLE_BOOLEAN ? (uint64_t)number > 1
                                               : !fits(number, writable->width))
            return NULL;
        return writable->kind == WRITABLE_VINT || writable->kind == WRITABLE_VLONG
                   ? put_vlong(to, number)
                   : put_integer(to, writable->width, number);
    }
    if (writable->kind == WRITABLE_TEXT)
        to = put_vlong(to, (int64_t)value.size);
    else if (writable->kind == WRITABLE_BYTES || writable->kind == WRITABLE_TYPED_BYTES)
        to = put_integer(to, 4, (int64_t)value.size);
    return value.size ? mempcpy(to, value.data, value.size) : to;
}

bool writable_append(const struct writable *writable, faro_bytes value, struct buffer *to)
{
    char *start = buffer_extend(to, value.size + VLONG_MAX_SIZE);
    char *end = start ? writable_put(writable, start, value) : NULL;
    if (start)
        buffer_truncate(to, (size_t)((end ? end : start) - to->data));
    return end != NULL;
}

/* ---- Printing ---- */

void print_hex(faro_bytes bytes, bool spaced, struct buffer *to)
{
    static const char digits[] = "0123456789abcdef";
    char *text = bytes.size ? buffer_extend(to, (2 + spaced) * bytes.size - spaced) : NULL;
    for (size_t i = 0; text && i < bytes.size; i++) {
        if (i && spaced)
            *text++ = ' ';
        *text++ = digits[(unsigned char)bytes.data[i] >> 4];
        *text++ = digits[bytes.data[i] & 15];
    }
}

static bool print_simple(const struct writable *writable, faro_bytes value, struct buffer *to)
{
    char digits[DECIMAL_ROOM];
    int64_t whole;
    double real;
    if (writable->kind == WRITABLE_TYPED_BYTES)
        return typed_bytes_pass(&value, to) == TYPED_WHOLE && !value.size;
    if (writable->kind == WRITABLE_BYTES) {
        print_hex(value, true, to);
        return true;
    }
    if (writable->type == FARO_NONE) {
        value = faro_text("(null)");
    } else if (writable->type == FARO_LONG && long_decode(value, &whole)) {
        value = writable->kind == WRITABLE_BOOLEAN
                    ? faro_text(whole ? "true" : "false")
                    : bytes_of(digits, (size_t)(print_long(digits, whole) - digits));
    } else if (writable->type == FARO_DOUBLE && double_decode(value, &real)) {
        char *end = writable->kind == WRITABLE_FLOAT ? print_float(digits, (float)real)
                                                     : print_double(digits, real);
        value = bytes_of(digits, (size_t)(end - digits));
    }
    buffer_append(to, value.data, value.size);
    return true;
}

static bool print_next(const struct writable *writable, faro_bytes *from, int depth,
                       struct buffer *to);

static bool print_array(faro_bytes *from, struct buffer *to)
{
    int64_t count;
    bool sound = take_integer(from, 4, &count) && count >= 0;
    buffer_printf(to, "ArrayWritable [valueClass=class " WRITABLE_PACKAGE "Text, values=[");
    for (int64_t i = 0; sound && i < count; i++) {
        buffer_append(to, ", ", i ? 2 : 0);
        sound = print_next(&writables[WRITABLE_TEXT], from, 0, to);
    }
    buffer_printf(to, "]]");
    return sound;
}

/* The classes that a MapWritable names itself have the ids from 1 on. */
struct map_classes {
    unsigned char kinds[INT8_MAX + 1];
};

static bool take_map_classes(faro_bytes *from, struct map_classes *classes)
{
    memset(classes, WRITABLE_UNKNOWN, sizeof *classes);
    int64_t count, id;
    uint64_t size;
    bool sound = take_integer(from, 1, &count);
    for (faro_bytes name; sound && count > 0; count--)
        if ((sound = take_integer(from, 1, &id) && id > 0 && take_unsigned(from, 2, &size) &&
                     take_bytes(from, size, &name)))
            classes->kinds[id] = (unsigned char)writable_find(name)->kind;
    return sound;
}

static bool print_map_item(faro_bytes *from, const struct map_classes *classes, int depth,
                           struct buffer *to)
{
    int64_t id;
    if (!take_integer(from, 1, &id))
        return false;
    const struct writable *item = id >= 0 ? &writables[classes->kinds[id]] : writables;
    while (id < 0 && item->kind != WRITABLE_UNKNOWN && item->map_id != id)
        item++;
    return print_next(item, from, depth, to);
}

static bool print_map(faro_bytes *from, int depth, struct buffer *to)
{
    struct map_classes classes;
    int64_t count;
    if (depth == MAX_MAP_DEPTH || !take_map_classes(from, &classes) ||
        !take_integer(from, 4, &count) || count < 0)
        return false;
    buffer_append(to, "{", 1);
    for (int64_t i = 0; i < 2 * count; i++) {
        if (i)
            buffer_printf(to, i % 2 ? "=" : ", ");
        if (!print_map_item(from, &classes, depth + 1, to))
            return false;
    }
    buffer_append(to, "}", 1);
    return true;
}

static bool print_next(const struct writable *writable, faro_bytes *from, int depth,
                       struct buffer *to)
{
    char room[FARO_NUMBER_SIZE];
    faro_bytes value;
    if (writable->kind == WRITABLE_ARRAY)
        return print_array(from, to);
    if (writable->kind == WRITABLE_MAP)
        return print_map(from, depth, to);
    return writable->kind != WRITABLE_UNKNOWN && writable_take(writable, from, room, &value) &&
           print_simple(writable, value, to);
}

int writable_print(const struct writable *writable, faro_bytes value, struct buffer *to,
                   struct error *error)
{
    if (writable_is_opaque(writable) ? print_next(writable, &value, 0, to) && !value.size
                                     : print_simple(writable, value, to))
        return to->failed ? error_no_memory(error) : 0;
    switch (writable->kind) {
    case WRITABLE_UNKNOWN:
        return error_permanent(error, "Faro runs no Java, so it can make text only of Hadoop's own "
                                      "Writables; a job in C gets the bytes of other classes");
    case WRITABLE_ARRAY:
        return error_permanent(error, "an ArrayWritable is damaged, or does not hold Text");
    case WRITABLE_MAP:
        return error_permanent(error,
                               "a MapWritable is damaged, holds a class that is not Hadoop's own, "
                               "or is nested more than %d deep",
                               MAX_MAP_DEPTH);
    default:
        return error_permanent(error, "typed bytes are damaged, or nested too deep");
    }
}
