#include "bench/show.h"

#include "hdf5/library.h"

#include <math.h>

#define GROWTH (64 * KIB)

/* Values of one type, as one value, a list or a matrix. */
struct column {
    json_t *values;
    int dimensions;
    hsize_t shape[2];
};

union cell {
    int64_t integer;
    double real;
    const char *text;
};

_Static_assert(sizeof(union cell) == sizeof(const char *), "cells are passed as plain arrays");

static union cell cell_of(const json_t *value)
{
    if (json_is_string(value))
        return (union cell){.text = json_string_value(value)};
    if (json_is_real(value) || json_is_null(value))
        return (union cell){.real = json_is_null(value) ? NAN : json_real_value(value)};
    return (union cell){.integer = json_is_true(value) + json_integer_value(value)};
}

static hid_t type_of(const json_t *value)
{
    if (json_is_real(value) || json_is_null(value))
        return h5.Tcopy(h5.T_NATIVE_DOUBLE);
    if (!json_is_string(value))
        return h5.Tcopy(h5.T_NATIVE_INT64);
    hid_t type = h5.Tcopy(h5.T_C_S1);
    h5.Tset_size(type, H5T_VARIABLE);
    h5.Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

/* One value becomes an attribute, and more a dataset. It takes the column's values. */
static bool put_column(hid_t group, const char *name, struct column column)
{
    size_t count = json_array_size(column.values);
    union cell *cells = count ? calloc(count, sizeof *cells) : NULL;
    for (size_t i = 0; cells && i < count; i++)
        cells[i] = cell_of(json_array_get(column.values, i));
    hid_t type = type_of(json_array_get(column.values, 0));
    hid_t space = h5.Screate_simple(column.dimensions, column.shape, NULL);
    bool written = cells && (hssize_t)count == h5.Sget_simple_extent_npoints(space);
    if (written && column.dimensions) {
        hid_t set = h5.Dcreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        written =
            (h5.Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells) | h5.Dclose(set)) >= 0;
    } else if (written) {
        hid_t attribute = h5.Acreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
        written = (h5.Awrite(attribute, type, cells) | h5.Aclose(attribute)) >= 0;
    }
    h5.Sclose(space);
    h5.Tclose(type);
    free(cells);
    json_decref(column.values);
    return written;
}

/* The members of the column's lists, which are all as long, with a dimension more. */
static struct column spread(struct column lists)
{
    struct column members = lists;
    members.values = json_array();
    members.shape[members.dimensions++] = json_array_size(json_array_get(lists.values, 0));
    for (size_t i = 0; i < json_array_size(lists.values); i++)
        json_array_extend(members.values, json_array_get(lists.values, i));
    json_decref(lists.values);
    return members;
}

static struct column field_of(struct column objects, const char *name)
{
    struct column field = objects;
    field.values = json_array();
    for (size_t i = 0; i < json_array_size(objects.values); i++)
        json_array_append(field.values, json_object_get(json_array_get(objects.values, i), name));
    return field;
}

/* Objects become a group, with a column for each field. It takes the column's values. */
/* NOLINTNEXTLINE(misc-no-recursion): the document is three levels deep */
static bool put_fields(hid_t group, struct column objects)
{
    json_t *first = json_array_get(objects.values, 0);
    bool written = first;
    for (void *at = json_object_iter(first); at && written; at = json_object_iter_next(first, at)) {
        const char *name = json_object_iter_key(at);
        struct column field = field_of(objects, name);
        if (json_is_array(json_object_iter_value(at)))
            field = spread(field);
        if (is_scalar(json_array_get(field.values, 0))) {
            written = put_column(group, name, field);
            continue;
        }
        hid_t inner = h5.Gcreate2(group, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        written = put_fields(inner, field);
        h5.Gclose(inner);
    }
    json_decref(objects.values);
    return written;
}

/* The file is made in memory, so that it is written, and fails, like any other. */
int show_as_hdf5(const json_t *document, struct buffer *to, struct error *error)
{
    if (hdf5_load(error))
        return -1;
    hid_t access = h5.Pcreate(h5.P_CLS_FILE_ACCESS_ID);
    h5.Pset_fapl_core(access, GROWTH, false);
    hid_t file = h5.Fcreate("results in memory", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    bool made = put_fields(file, (struct column){.values = json_pack("[O]", document)}) &&
                h5.Fflush(file, H5F_SCOPE_GLOBAL) >= 0;
    ssize_t size = made ? h5.Fget_file_image(file, NULL, 0) : -1;
    char *image = size > 0 ? buffer_extend(to, (size_t)size) : NULL;
    made = image && h5.Fget_file_image(file, image, (size_t)size) == size;
    h5.Fclose(file);
    h5.Pclose(access);
    return made ? 0 : error_set(error, "the HDF5 library could not hold the results");
}
