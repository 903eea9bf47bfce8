/* Writes this folder's files. Each dataset is written in its own type, so the library converts
 * nothing. */
#include <hdf5.h>
#include <stdint.h>

static hid_t file;

static void save_as(const char *name, hid_t type, int axes, const hsize_t *shape, hid_t creation,
                    const void *data)
{
    hid_t space = H5Screate_simple(axes, shape, NULL);
    hid_t set = H5Dcreate2(file, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
    H5Dclose(set);
}

static void save(const char *name, hid_t type, hsize_t rows, const void *data)
{
    save_as(name, type, 1, &rows, H5P_DEFAULT, data);
}

static void create(const char *path, H5F_libver_t oldest)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, oldest, H5F_LIBVER_LATEST);
    file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
}

static hid_t deflated(hsize_t chunk)
{
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1, &chunk);
    H5Pset_shuffle(creation);
    H5Pset_deflate(creation, 9);
    return creation;
}

static void write_complex(void)
{
    const double doubles[] = {1.5, -2, 0.25, 3};
    const float floats[] = {1.5, -2, 0.25, 3};
    const uint16_t halves[] = {0x3e00, 0xc000, 0x3400, 0x4200};
    const uint8_t big[] = {0x3f, 0xc0, 0, 0, 0xc0, 0, 0, 0, 0x3e, 0x80, 0, 0, 0x40, 0x40, 0, 0};
    const long double longs[] = {1.5, -2};
    create("complex.h5", H5F_LIBVER_V18);
    save("c128", H5T_COMPLEX_IEEE_F64LE, 2, doubles);
    save("c64", H5T_COMPLEX_IEEE_F32LE, 2, floats);
    save("c32", H5T_COMPLEX_IEEE_F16LE, 2, halves);
    save("big", H5T_COMPLEX_IEEE_F32BE, 2, big);
    save("long", H5T_NATIVE_LDOUBLE_COMPLEX, 1, longs);
    save_as("grid", H5T_COMPLEX_IEEE_F64LE, 2, (hsize_t[]){1, 2}, H5P_DEFAULT, doubles);

    const struct __attribute__((packed)) {
        int8_t id;
        uint16_t z[2];
        float pair[4];
        uint8_t tiny;
    } records[] = {{7, {0x3e00, 0xc000}, {1, 2, 3, 4}, 0x7e}, {8, {0x3400, 0x4200}, {5, 6, 7, 8}, 0xf8}};
    hid_t record = H5Tcreate(H5T_COMPOUND, sizeof *records);
    H5Tinsert(record, "id", 0, H5T_STD_I8LE);
    H5Tinsert(record, "z", 1, H5T_COMPLEX_IEEE_F16LE);
    H5Tinsert(record, "pair", 5, H5Tarray_create2(H5T_COMPLEX_IEEE_F32LE, 1, (hsize_t[]){2}));
    H5Tinsert(record, "tiny", 21, H5T_FLOAT_F8E4M3);
    save("records", record, 2, records);

    static float many[2 * 50000];
    for (int row = 0; row < 50000; row++)
        many[2 * row] = row / 100, many[2 * row + 1] = -(row % 7);
    save_as("many", H5T_COMPLEX_IEEE_F32LE, 1, (hsize_t[]){50000}, deflated(25000), many);
    H5Fclose(file);

    create("mixed.h5", H5F_LIBVER_V18);
    save("plain", H5T_IEEE_F64LE, 4, doubles);
    save("wave", H5T_COMPLEX_IEEE_F64LE, 2, doubles);
    H5Fclose(file);

    create("latest.h5", H5F_LIBVER_LATEST);
    save_as("deflated", H5T_IEEE_F64LE, 1, (hsize_t[]){4}, deflated(2), doubles);
    H5Fclose(file);
}

static void write_floats(void)
{
    uint8_t bytes[256];
    for (int i = 0; i < 256; i++)
        bytes[i] = (uint8_t)i;
    create("floats.h5", H5F_LIBVER_V18);
    save("f16", H5T_IEEE_F16LE, 4, (uint16_t[]){0x3e00, 0xfbff, 0x0001, 0x7c00});
    save("bf16", H5T_FLOAT_BFLOAT16LE, 4, (uint16_t[]){0x3fc0, 0xc780, 0x3d80, 0x7f80});
    save("e5m2", H5T_FLOAT_F8E5M2, 256, bytes);
    save("e4m3", H5T_FLOAT_F8E4M3, 256, bytes);
    save("e3m2", H5T_FLOAT_F6E3M2, 64, bytes);
    save("e2m3", H5T_FLOAT_F6E2M3, 64, bytes);
    save("e2m1", H5T_FLOAT_F4E2M1, 16, bytes);
    H5Fclose(file);
}

int main(void)
{
    write_complex();
    write_floats();
    return 0;
}
