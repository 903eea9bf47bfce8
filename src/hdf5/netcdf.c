#include "hdf5/netcdf.h"

#include "hdf5/attribute.h"
#include "hdf5/file.h"

#define BARE_DIMENSION_NAME "This is a netCDF dimension but not a netCDF variable."
#define DIMENSION_NUMBER "_Netcdf4Dimid"
#define DIMENSION_NUMBERS "_Netcdf4Coordinates"
#define DIMENSION_REFERENCES "DIMENSION_LIST"
#define UNKNOWN_DIMENSION (-1)

static bool has_text(hid_t set, const char *name, const char *start)
{
    struct attribute attribute;
    struct error ignored;
    bool has = !attribute_read(&attribute, set, name, &ignored) &&
               starts_with(buffer_text(&attribute.text), start);
    attribute_free(&attribute);
    return has;
}

bool netcdf_is_dimension(hid_t set)
{
    return has_text(set, "CLASS", "DIMENSION_SCALE");
}

bool netcdf_is_bare_dimension(hid_t set)
{
    return has_text(set, "NAME", BARE_DIMENSION_NAME);
}

/* ---- A variable's dimensions ---- */

/* False if the axis refers to none. */
static bool find_dimension(hid_t set, int axis, hobj_ref_t *dimension)
{
    if (!attribute_exists(set, DIMENSION_REFERENCES))
        return !axis && netcdf_is_dimension(set) &&
               h5.Rcreate(dimension, set, ".", H5R_OBJECT, -1) >= 0;
    hvl_t lists[H5S_MAX_RANK] = {0};
    hid_t attribute = h5.Aopen(set, DIMENSION_REFERENCES, H5P_DEFAULT);
    hid_t space = h5.Aget_space(attribute), type = h5.Tvlen_create(h5.T_STD_REF_OBJ);
    bool is_found = h5.Sget_simple_extent_npoints(space) <= H5S_MAX_RANK &&
                    h5.Aread(attribute, type, lists) >= 0 && lists[axis].len;
    if (is_found)
        memcpy(dimension, lists[axis].p, sizeof *dimension);
    for (size_t i = 0; i < H5S_MAX_RANK; i++)
        h5.free_memory(lists[i].p);
    hdf5_close(type);
    hdf5_close(space);
    hdf5_close(attribute);
    return is_found;
}

static int64_t read_number(hid_t set, const char *name, int index)
{
    struct attribute attribute;
    struct error ignored;
    bool is_there = !attribute_read(&attribute, set, name, &ignored) && attribute.is_integer &&
                    (size_t)index < attribute.count && attribute.numbers[index] <= INT32_MAX;
    int64_t number = is_there ? (int64_t)attribute.numbers[index] : UNKNOWN_DIMENSION;
    attribute_free(&attribute);
    return number;
}

/* NetCDF's number for the axis's dimension or, in old files that have none, one made from its
 * address. A coordinate variable can name its further dimensions only by their numbers. */
static int64_t identify_dimension(hid_t set, int axis)
{
    hobj_ref_t reference;
    if (!find_dimension(set, axis, &reference))
        return read_number(set, DIMENSION_NUMBERS, axis);
    hid_t dimension = h5.Rdereference2(set, H5P_DEFAULT, H5R_OBJECT, &reference);
    int64_t number =
        dimension < 0 ? UNKNOWN_DIMENSION : read_number(dimension, DIMENSION_NUMBER, 0);
    hdf5_close(dimension);
    return number == UNKNOWN_DIMENSION ? (int64_t)(reference | (uint64_t)1 << 62) : number;
}

int64_t netcdf_first_dimension(hid_t set)
{
    return identify_dimension(set, 0);
}

/* ---- All the datasets of a file ---- */

struct survey {
    bool (*visit)(hid_t set, void *context); /* true ends the survey */
    void *context;
};

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    const struct survey *survey = context;
    if (link->type != H5L_TYPE_HARD)
        return 0;
    hid_t object = hdf5_open_object(root, name);
    if (object < 0)
        return -1;
    bool ends = h5.Iget_type(object) == H5I_DATASET && survey->visit(object, survey->context);
    hdf5_close(object);
    return ends;
}

/* Positive if a visit ended it, and negative after an error. */
static int survey_file(hid_t member, struct survey survey)
{
    return h5.Lvisit_by_name(member, "/", H5_INDEX_NAME, H5_ITER_NATIVE, visit_link, &survey,
                             H5P_DEFAULT);
}

/* ---- Telling NetCDF from plain HDF5 ---- */

static bool is_marked(hid_t set, void *context)
{
    (void)context;
    return attribute_exists(set, DIMENSION_NUMBER) || attribute_exists(set, DIMENSION_NUMBERS) ||
           netcdf_is_bare_dimension(set);
}

bool netcdf_is_variable(hid_t set, bool has_default_fill)
{
    if (h5.Aexists_by_name(set, "/", "_NCProperties", H5P_DEFAULT) > 0 ||
        h5.Aexists_by_name(set, "/", "_nc3_strict", H5P_DEFAULT) > 0 || is_marked(set, NULL))
        return true;
    hobj_ref_t reference;
    bool has_dimensions = find_dimension(set, 0, &reference);
    if (has_default_fill)
        return has_dimensions || survey_file(set, (struct survey){is_marked, NULL}) > 0;
    hid_t first = has_dimensions ? h5.Rdereference2(set, H5P_DEFAULT, H5R_OBJECT, &reference) : -1;
    bool is_variable = first >= 0 && is_marked(first, NULL);
    hdf5_close(first);
    return is_variable;
}

/* ---- Unlimited dimensions ---- */

struct axes {
    int count;
    hsize_t lengths[H5S_MAX_RANK];
    bool is_unlimited[H5S_MAX_RANK];
    int64_t dimensions[H5S_MAX_RANK];
};

static void measure_axes(hid_t set, struct axes *axes)
{
    hsize_t most[H5S_MAX_RANK];
    hid_t space = h5.Dget_space(set);
    axes->count = h5.Sget_simple_extent_dims(space, axes->lengths, most);
    hdf5_close(space);
    for (int i = 0; i < axes->count; i++)
        axes->is_unlimited[i] = most[i] == H5S_UNLIMITED;
}

/* Lengths are compared first, since they are seldom greater, and cost less to find. */
static bool extend_to_match(hid_t set, void *context)
{
    struct axes *own = context, other;
    measure_axes(set, &other);
    for (int i = 0; i < own->count; i++)
        for (int j = 0; own->dimensions[i] != UNKNOWN_DIMENSION && j < other.count; j++)
            if (other.is_unlimited[j] && other.lengths[j] > own->lengths[i] &&
                identify_dimension(set, j) == own->dimensions[i] && !netcdf_is_bare_dimension(set))
                own->lengths[i] = other.lengths[j];
    return false;
}

int netcdf_extend_shape(hid_t set, hsize_t *shape, struct error *error)
{
    struct axes own;
    bool may_be_short = false;
    measure_axes(set, &own);
    for (int i = 0; i < own.count; i++) {
        own.dimensions[i] = own.is_unlimited[i] ? identify_dimension(set, i) : UNKNOWN_DIMENSION;
        may_be_short |= own.dimensions[i] != UNKNOWN_DIMENSION;
    }
    if (may_be_short && survey_file(set, (struct survey){extend_to_match, &own}) < 0)
        return hdf5_fail(error, "cannot find the length of its unlimited dimension");
    for (int i = 0; i < own.count; i++)
        shape[i] = own.lengths[i];
    return 0;
}
