#include "hdf5/conversions.h"

#include "hdf5/file.h"

#include <math.h>
#include <stdlib.h>

/* The library offers each function every pair of types of its classes, and it declines with -1.
 * Values are converted in place, and lie `stride` apart, or side by side if that is 0. */

/* ---- Floats of one byte ---- */

/* FP8 E4M3, FP6 and FP4 have no infinities, but the library takes their largest numbers for such.
 */
static bool list_tiny_floats(hid_t type, double values[256])
{
    size_t sign_at, exponent_at, exponent_bits, mantissa_at, mantissa_bits;
    if (h5.Tget_size(type) != 1 || h5.Tget_fields(type, &sign_at, &exponent_at, &exponent_bits,
                                                  &mantissa_at, &mantissa_bits) < 0)
        return false;
    if (sign_at > 7 || exponent_at > 7 || exponent_bits > 7 || mantissa_at > 7 || mantissa_bits > 7)
        return false;
    bool is_e4m3 = exponent_bits == 4 && mantissa_bits == 3;
    size_t bits = 1 + exponent_bits + mantissa_bits;
    if (!is_e4m3 && bits != 6 && bits != 4)
        return false;
    int unit = -(int)h5.Tget_ebias(type) - (int)mantissa_bits;
    for (int byte = 0; byte < 256; byte++) {
        int exponent = byte >> exponent_at & ((1 << exponent_bits) - 1);
        int mantissa = byte >> mantissa_at & ((1 << mantissa_bits) - 1);
        double size =
            ldexp(mantissa + (exponent ? 1 << mantissa_bits : 0), MAX(exponent, 1) + unit);
        values[byte] = is_e4m3 && exponent == 15 && mantissa == 7 ? NAN
                       : byte >> sign_at & 1                      ? -size
                                                                  : size;
    }
    return true;
}

static herr_t convert_tiny_floats(hid_t from, hid_t to, H5T_cdata_t *call, size_t count,
                                  size_t stride, size_t background_stride, void *data,
                                  void *background, hid_t transfer)
{
    (void)background_stride, (void)background, (void)transfer;
    double values[256];
    if (call->command == H5T_CONV_FREE)
        return 0;
    if (!list_tiny_floats(from, values))
        return -1;
    bool is_long = h5.Tequal(to, h5.T_NATIVE_LDOUBLE) > 0;
    if (call->command == H5T_CONV_INIT)
        return is_long || h5.Tequal(to, h5.T_NATIVE_DOUBLE) > 0 ? 0 : -1;
    size_t size = is_long ? sizeof(long double) : sizeof(double);
    unsigned char *bytes = data;
    while (count--) {
        const double *value = &values[bytes[count * MAX(stride, 1)]];
        long double wide = *value;
        memcpy(bytes + count * MAX(stride, size), is_long ? (const void *)&wide : value, size);
    }
    return 0;
}

/* ---- Complex numbers ---- */

#if H5_VERSION_GE(2, 0, 0)

hid_t hdf5_plain_type(hid_t stored)
{
    if (h5.Tget_class(stored) != H5T_COMPLEX)
        return h5.Tcopy(stored);
    hid_t part = h5.Tget_super(stored), pair = h5.Tcreate(H5T_COMPOUND, h5.Tget_size(stored));
    h5.Tinsert(pair, "r", 0, part);
    h5.Tinsert(pair, "i", h5.Tget_size(part), part);
    hdf5_close(part);
    return pair;
}

static bool has_only_r_and_i(hid_t compound)
{
    bool has_other = false;
    for (int i = 0; i < h5.Tget_nmembers(compound); i++) {
        char *name = h5.Tget_member_name(compound, (unsigned)i);
        has_other |= !name || (strcmp(name, "r") != 0 && strcmp(name, "i") != 0);
        h5.free_memory(name);
    }
    return !has_other;
}

/* The library's own way to a compound can neither change the parts' type nor choose among them. */
static herr_t convert_complex(hid_t from, hid_t to, H5T_cdata_t *call, size_t count, size_t stride,
                              size_t background_stride, void *data, void *background,
                              hid_t transfer)
{
    (void)background_stride, (void)background, (void)transfer;
    /* A program that shares the library may have other names for them. */
    if (call->command == H5T_CONV_INIT)
        return has_only_r_and_i(to) ? 0 : -1;
    if (call->command == H5T_CONV_FREE || !count)
        return 0;
    size_t from_size = h5.Tget_size(from), to_size = h5.Tget_size(to);
    size_t room = count * MAX(from_size, to_size);
    char *packed = calloc(2, room), *bytes = data;
    if (!packed)
        return -1;
    for (size_t i = 0; i < count; i++)
        memcpy(packed + i * from_size, bytes + i * MAX(stride, from_size), from_size);
    hid_t pair = hdf5_plain_type(from);
    herr_t status = h5.Tconvert(pair, to, count, packed, packed + room, H5P_DEFAULT);
    for (size_t i = 0; i < count; i++)
        memcpy(bytes + i * MAX(stride, to_size), packed + i * to_size, to_size);
    hdf5_close(pair);
    free(packed);
    return status;
}

static bool add_complex_conversion(void)
{
    hid_t number = h5.Tcomplex_create(h5.T_NATIVE_DOUBLE), pair = hdf5_plain_type(number);
    herr_t status = h5.Tregister(H5T_PERS_SOFT, "faro_complex", number, pair, convert_complex);
    hdf5_close(pair);
    hdf5_close(number);
    return status >= 0;
}

#else

hid_t hdf5_plain_type(hid_t stored)
{
    return h5.Tcopy(stored);
}

static bool add_complex_conversion(void)
{
    return true;
}

#endif

bool hdf5_add_conversions(void)
{
    return h5.Tregister(H5T_PERS_SOFT, "faro_tiny_floats", h5.T_NATIVE_FLOAT, h5.T_NATIVE_DOUBLE,
                        convert_tiny_floats) >= 0 &&
           add_complex_conversion();
}
