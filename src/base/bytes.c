/* The functions of faro.h that every layer may call. */
#include "base/bytes.h"

faro_bytes faro_text(const char *string)
{
    return bytes_of(string, strlen(string));
}

int faro_compare(faro_bytes a, faro_bytes b)
{
    return bytes_compare(a, b);
}
