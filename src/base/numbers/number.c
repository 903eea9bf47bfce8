#include "base/numbers/number.h"

#define SIGN_BIT ((uint64_t)1 << 63)
#define CANONICAL_NAN ((uint64_t)0x7ff8 << 48)

faro_bytes double_encode(char room[FARO_NUMBER_SIZE], double number)
{
    uint64_t bits = CANONICAL_NAN;
    if (!isnan(number))
        memcpy(&bits, &number, sizeof bits);
    room[0] = TAG_DOUBLE;
    store64(room + 1, __builtin_bswap64(bits & SIGN_BIT ? ~bits : bits | SIGN_BIT));
    return bytes_of(room, FARO_NUMBER_SIZE);
}

bool double_decode(faro_bytes bytes, double *number)
{
    *number = 0;
    if (!is_of_type(bytes, FARO_DOUBLE))
        return false;
    uint64_t bits = __builtin_bswap64(load64(bytes.data + 1));
    bits = bits & SIGN_BIT ? bits ^ SIGN_BIT : ~bits;
    memcpy(number, &bits, sizeof bits);
    return true;
}

const char *type_name(faro_type type)
{
    static const char *const names[] = {"FARO_DEFAULT", "FARO_TEXT", "FARO_LONG", "FARO_DOUBLE",
                                        "FARO_NONE"};
    return (size_t)type < COUNT_OF(names) ? names[type] : "an unknown type";
}
