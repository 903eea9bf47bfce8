#include "hdf5/dataset.h"

#include "hdf5/attribute.h"
#include "hdf5/file.h"
#include "hdf5/netcdf.h"

#include <math.h>

#define MOST_IDLE_SOURCES 3
#define MAX_CACHE_SLOTS 1000003

int dataset_blame(const struct hdf5_dataset *dataset, struct error *error)
{
    return dataset->attribute ? error_prefix(error, "%s, attribute %s of %s", dataset->path,
                                             dataset->attribute, dataset->name)
                              : error_prefix(error, "%s, dataset %s", dataset->path, dataset->name);
}

hid_t dataset_stored_type(const struct hdf5_dataset *dataset)
{
    return dataset->attribute ? h5.Aget_type(dataset->set) : h5.Dget_type(dataset->set);
}

/* ---- Its type and shape ---- */

/* What is known while a dataset is opened. */
struct opening {
    hid_t stored, creation;
    size_t stored_size; /* of an element */
    bool has_numbers;   /* plain ones, to which NetCDF's conventions can apply */
    bool is_filled;     /* with a value that its writer chose */
    bool is_netcdf;
};

static bool has_default_fill(const struct hdf5_dataset *dataset, const struct opening *opening)
{
    const struct element *element = &dataset->element;
    uint64_t fill = 0, usual = 0;
    struct error ignored;
    return opening->has_numbers && opening->is_filled &&
           h5.Pget_fill_value(opening->creation, element->type, &fill) >= 0 &&
           !packing_store_fill(-1, element->runs.items->kind, &usual, &ignored) && fill == usual;
}

static int describe_type(struct hdf5_dataset *dataset, struct opening *opening,
                         struct dataset_choice choice, struct error *error)
{
    H5T_class_t class = h5.Tget_class(opening->stored);
    bool takes_all = choice.may_lack_fields && class != H5T_COMPOUND;
    if (element_describe(&dataset->element, opening->stored, takes_all ? NULL : choice.fields,
                         error))
        return -1;
    H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
    h5.Pfill_value_defined(opening->creation, &fill);
    dataset->cell_size = dataset->element.size;
    opening->stored_size = h5.Tget_size(opening->stored);
    opening->has_numbers = class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_ENUM;
    opening->is_filled = fill == H5D_FILL_VALUE_USER_DEFINED;
    opening->is_netcdf = netcdf_is_variable(dataset->set, has_default_fill(dataset, opening));
    return 0;
}

/* Zeros, unless the dataset has a way to say that a value was never written. */
static int choose_blank(struct hdf5_dataset *dataset, const struct opening *opening,
                        bool is_declared, struct error *error)
{
    const struct element *element = &dataset->element;
    char *blank = buffer_extend(&dataset->blank, dataset->cell_size);
    if (!blank)
        return error_no_memory(error);
    memset(blank, 0, dataset->cell_size);
    if (opening->has_numbers && (opening->is_netcdf || is_declared))
        return packing_store_fill(dataset->set, element->runs.items->kind, blank, error);
    if (!opening->is_netcdf || !opening->is_filled)
        return 0;
    if (!element->has_pointers)
        return h5.Pget_fill_value(opening->creation, element->type, blank) < 0
                   ? hdf5_fail(error, "cannot read its fill value")
                   : 0;
    if (h5.Tget_class(opening->stored) != H5T_STRING)
        return 0;
    struct attribute fill;
    int status = attribute_read(&fill, dataset->set, "_FillValue", error);
    buffer_printf(&dataset->blank_text, "%s", buffer_text(&fill.text));
    memcpy(blank, (const void *)&dataset->blank_text.data, sizeof(char *));
    attribute_free(&fill);
    return status;
}

static int describe_packing(struct hdf5_dataset *dataset, const struct opening *opening,
                            const struct params *params, struct error *error)
{
    struct packing *packing = &dataset->packing;
    struct element *element = &dataset->element;
    bool is_declared = opening->has_numbers && packing_is_declared(dataset->set);
    bool unpacks = opening->is_netcdf || is_declared;
    if (params_get_bool(params, PARAM_HDF5_UNPACK, &unpacks, error) ||
        choose_blank(dataset, opening, is_declared, error))
        return -1;
    dataset->heeds_conventions =
        opening->has_numbers && (unpacks || !params_get(params, PARAM_HDF5_UNPACK));
    if (!unpacks || !opening->has_numbers)
        return 0;
    if (packing_read(packing, dataset->set, element->runs.items->kind, opening->is_filled, error))
        return -1;
    if (h5.Tget_class(opening->stored) == H5T_ENUM)
        packing->scaling = SCALING_NONE;
    if (packing->scaling == SCALING_NONE)
        element_recast(element, packing->kind, element->size);
    else
        element_recast(element, packing->scaling == SCALING_TO_LONGS ? RUN_INT64 : RUN_DOUBLE,
                       sizeof(double));
    return 0;
}

/* NetCDF's classic strings are arrays of characters, and _Encoding says that they are meant so. */
static void join_characters(struct hdf5_dataset *dataset, struct opening *opening)
{
    if (!opening->is_netcdf || h5.Tget_class(opening->stored) != H5T_STRING ||
        dataset->cell_size != 1 || !dataset->axes || !dataset->shape[dataset->axes - 1] ||
        !attribute_exists(dataset->set, "_Encoding"))
        return;
    opening->stored_size = dataset->shape[--dataset->dimensions];
    element_recast(&dataset->element, RUN_FIXED_STRING, opening->stored_size);
}

static int describe_shape(struct hdf5_dataset *dataset, struct opening *opening,
                          struct error *error)
{
    dataset->space = dataset->attribute ? h5.Aget_space(dataset->set) : h5.Dget_space(dataset->set);
    dataset->axes = h5.Sget_simple_extent_dims(dataset->space, dataset->extent, NULL);
    if (dataset->axes < 0)
        return hdf5_fail(error, "cannot read its shape");
    dataset->dimensions = dataset->axes;
    memcpy(dataset->shape, dataset->extent, sizeof dataset->shape);
    if (opening->is_netcdf && netcdf_extend_shape(dataset->set, dataset->shape, error))
        return -1;
    dataset->is_short = memcmp(dataset->shape, dataset->extent, sizeof dataset->shape) != 0;
    join_characters(dataset, opening);
    dataset->rows = dataset->dimensions
                        ? dataset->shape[0]
                        : dataset->axes || h5.Sget_simple_extent_npoints(dataset->space);
    dataset->row_elements = 1;
    bool overflows = false;
    uint64_t total;
    for (int i = 1; i < dataset->dimensions; i++)
        overflows |= __builtin_mul_overflow(dataset->row_elements, dataset->shape[i],
                                            &dataset->row_elements);
    if (overflows ||
        __builtin_mul_overflow(dataset->row_elements, opening->stored_size,
                               &dataset->stored_row_size) ||
        __builtin_mul_overflow(dataset->stored_row_size, dataset->rows, &total) ||
        total > INT64_MAX / sizeof(double))
        return error_permanent(error, "it is larger than 1 EiB");
    if (!total)
        dataset->rows = 0, dataset->stored_row_size = 1;
    return 0;
}

/* ---- Its layout ---- */

/* Slabs go down the rows, so each chunk is decoded once if the cache holds one band of them. */
static void size_chunk_cache(struct hdf5_dataset *dataset, hid_t creation, size_t stored_size,
                             hid_t access)
{
    hsize_t chunk[H5S_MAX_RANK];
    if (h5.Pget_chunk(creation, H5S_MAX_RANK, chunk) != dataset->axes)
        return;
    double chunk_size = (double)stored_size * (double)chunk[0], across = 1;
    bool holds_whole_rows = true;
    for (int i = 1; i < dataset->axes; i++) {
        chunk_size *= (double)chunk[i];
        across *= ceil((double)dataset->extent[i] / (double)chunk[i]);
        holds_whole_rows &= chunk[i] == dataset->extent[i] && chunk[i] == dataset->shape[i];
    }
    dataset->chunk_rows = MAX(chunk[0], 1);
    dataset->chunks_fit = across <= 1 || across * chunk_size <= (double)HDF5_READ_MEMORY;
    /* Plain chunks of whole rows are read straight into the slab. */
    double cached = holds_whole_rows && !h5.Pget_nfilters(creation) ? 0
                    : dataset->chunks_fit                           ? across
                                                                    : 1;
    /* A filter has both its input and its output. */
    dataset->chunk_memory =
        (uint64_t)((cached + (h5.Pget_nfilters(creation) ? 2 : 0)) * chunk_size);
    h5.Pset_chunk_cache(access, (size_t)fmin(16 * cached + 521, MAX_CACHE_SLOTS),
                        (size_t)(cached * chunk_size), 1);
}

static int reopen(struct hdf5_dataset *dataset, struct error *error)
{
    hdf5_close(dataset->set);
    dataset->files_needed = 0;
    dataset->set = h5.Dopen2(dataset->file, dataset->link, dataset->access);
    return dataset->set < 0 ? hdf5_fail(error, "cannot open it") : 0;
}

int dataset_shed_sources(struct hdf5_dataset *dataset, struct error *error)
{
    size_t held = hdf5_files_held();
    if (!dataset->is_virtual)
        return 0;
    if (!dataset->files_needed)
        dataset->files_needed = held;
    return held >= dataset->files_needed + MOST_IDLE_SOURCES ? reopen(dataset, error) : 0;
}

/* How it is best read is known only once it is open, and can be set only as it is opened. */
static int reopen_for_its_layout(struct hdf5_dataset *dataset, const struct opening *opening,
                                 struct error *error)
{
    hid_t creation = opening->creation;
    /* In a chunk, the place of a string takes twice the room of a pointer. */
    size_t stored_size = h5.Tget_size(opening->stored) * (dataset->element.has_pointers ? 2 : 1);
    hid_t access = dataset->access = h5.Pcreate(h5.P_CLS_DATASET_ACCESS_ID);
    H5D_layout_t layout = h5.Pget_layout(creation);
    dataset->is_virtual = layout == H5D_VIRTUAL;
    H5D_fill_time_t fill_time = H5D_FILL_TIME_NEVER;
    H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
    h5.Pget_fill_time(creation, &fill_time);
    h5.Pfill_value_defined(creation, &fill);
    dataset->may_have_gaps = fill_time == H5D_FILL_TIME_NEVER || fill == H5D_FILL_VALUE_UNDEFINED ||
                             layout == H5D_VIRTUAL || dataset->element.has_pointers ||
                             dataset->is_short;
    if (layout == H5D_CHUNKED)
        size_chunk_cache(dataset, creation, stored_size, access);
    else if (layout == H5D_VIRTUAL)
        h5.Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, HDF5_READ_MEMORY / 4, 1);
    /* While it is open with a prefix, the library opens it again only with the same. */
    if (h5.Pget_external_count(creation) > 0)
        h5.Pset_efile_prefix(access, RAW_DATA_PREFIX);
    return reopen(dataset, error);
}

static int open_attribute(struct hdf5_dataset *dataset, struct dataset_choice choice,
                          struct error *error)
{
    if (dataset_find_attribute(dataset, choice, error))
        return -1;
    struct opening opening = {.stored = dataset_stored_type(dataset)};
    opening.stored_size = h5.Tget_size(opening.stored);
    bool failed = element_describe(&dataset->element, opening.stored, NULL, error) ||
                  describe_shape(dataset, &opening, error) || hdf5_check_io(error);
    dataset->cell_size = dataset->element.size;
    hdf5_close(opening.stored);
    return failed ? dataset_blame(dataset, error) : 0;
}

int dataset_open(struct hdf5_dataset *dataset, const char *path, struct dataset_choice choice,
                 const struct params *params, struct error *error)
{
    *dataset = (struct hdf5_dataset){
        .path = path, .file = hdf5_open(path, error), .chunk_rows = 1, .chunks_fit = true};
    if (dataset->file >= 0 && choice.attribute)
        return open_attribute(dataset, choice, error);
    if (dataset->file < 0 || dataset_find(dataset, choice.name, error))
        return -1;
    struct opening opening = {.stored = h5.Dget_type(dataset->set),
                              .creation = h5.Dget_create_plist(dataset->set)};
    bool failed = describe_type(dataset, &opening, choice, error) ||
                  describe_packing(dataset, &opening, params, error) ||
                  describe_shape(dataset, &opening, error) ||
                  reopen_for_its_layout(dataset, &opening, error) || hdf5_check_io(error);
    hdf5_close(opening.creation);
    hdf5_close(opening.stored);
    return failed ? dataset_blame(dataset, error) : 0;
}

void dataset_close(struct hdf5_dataset *dataset)
{
    element_free(&dataset->element);
    packing_free(&dataset->packing);
    buffer_free(&dataset->blank);
    buffer_free(&dataset->blank_text);
    hdf5_close(dataset->access);
    hdf5_close(dataset->space);
    hdf5_close(dataset->set);
    hdf5_close(dataset->file);
    free(dataset->name);
    free(dataset->link);
    free(dataset->attribute);
    /* What failed in this file must not be blamed on the next. */
    struct error ignored;
    hdf5_check_io(&ignored);
    *dataset = (struct hdf5_dataset){0};
}
