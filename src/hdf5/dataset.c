#include "hdf5/dataset.h"

#include "hdf5/file.h"

#include <math.h>

#define NAMES_LISTED 40
#define MOST_IDLE_SOURCES 3
#define MAX_CACHE_SLOTS 1000003
#define NETCDF_UNWRITTEN 9.969209968386869e36 /* its fill value for floats of both sizes */

int dataset_blame(const struct dataset *dataset, struct error *error)
{
    return error_prefix(error, "%s, dataset %s", dataset->path, dataset->name);
}

/* ---- Finding it ---- */

struct catalogue {
    struct buffer names;
    size_t count;
};

static herr_t list_if_dataset(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    (void)link;
    struct catalogue *catalogue = context;
    hid_t object = h5.Oopen(root, name, H5P_DEFAULT);
    if (object >= 0 && h5.Iget_type(object) == H5I_DATASET && catalogue->count++ < NAMES_LISTED)
        buffer_printf(&catalogue->names, "%s/%s", catalogue->names.size ? ", " : "", name);
    hdf5_close(object);
    return 0;
}

/* With no name asked for, a file's only dataset is taken. Otherwise this says what there is. */
static int choose_or_list(struct dataset *dataset, const char *wanted, struct error *error)
{
    struct catalogue found = {0};
    int status = -1;
    if (h5.Lvisit(dataset->file, H5_INDEX_NAME, H5_ITER_INC, list_if_dataset, &found) < 0) {
        hdf5_fail(error, "cannot list the datasets of %s", dataset->path);
    } else if (!wanted && found.count == 1) {
        dataset->name = strdup(buffer_text(&found.names));
        status = dataset->name ? 0 : error_no_memory(error);
    } else if (!found.count) {
        error_permanent(error, "%s has no datasets", dataset->path);
    } else {
        if (found.count > NAMES_LISTED)
            buffer_printf(&found.names, " and %zu more", found.count - NAMES_LISTED);
        if (wanted)
            error_permanent(error, "%s has no dataset '%s'; it has %s", dataset->path, wanted,
                            buffer_text(&found.names));
        else
            error_permanent(error,
                            "choose a dataset with -D " PARAM_HDF5_DATASET "=NAME; %s has %s",
                            dataset->path, buffer_text(&found.names));
    }
    buffer_free(&found.names);
    return status;
}

/* A link's value is a path or, for an external one, a zero and then a file's name. */
static int blame_link(const struct dataset *dataset, struct error *error)
{
    char link[PATH_MAX] = "";
    if (h5.Lget_val(dataset->file, dataset->name, link, sizeof link - 1, H5P_DEFAULT) < 0)
        return -1;
    return error_permanent(error, "in %s, %s is a link %s %s, which cannot be followed",
                           dataset->path, dataset->name, *link ? "to" : "into", link + !*link);
}

static int find(struct dataset *dataset, const char *wanted, struct error *error)
{
    if (wanted && !(dataset->name = strdup(wanted)))
        return error_no_memory(error);
    if (!wanted && choose_or_list(dataset, NULL, error))
        return -1;
    dataset->set = h5.Oopen(dataset->file, dataset->name, H5P_DEFAULT);
    if (dataset->set < 0) {
        hdf5_fail(error, "cannot open the dataset %s of %s", dataset->name, dataset->path);
        if (!error->permanent)
            return -1;
        if (h5.Lexists(dataset->file, dataset->name, H5P_DEFAULT) > 0)
            return blame_link(dataset, error);
    } else if (h5.Iget_type(dataset->set) == H5I_DATASET) {
        return 0;
    }
    return choose_or_list(dataset, dataset->name, error);
}

/* ---- Its shape and type ---- */

/* Reads up to `most` numbers, and adds how many there were to the count. */
static int read_attribute(hid_t set, const char *name, double *to, size_t most, size_t *count,
                          struct error *error)
{
    if (h5.Aexists(set, name) <= 0)
        return 0;
    hid_t attribute = h5.Aopen(set, name, H5P_DEFAULT), space = h5.Aget_space(attribute);
    hssize_t size = h5.Sget_simple_extent_npoints(space);
    bool failed =
        size < 0 || (size_t)size > most || h5.Aread(attribute, h5.T_NATIVE_DOUBLE, to) < 0;
    hdf5_close(space);
    hdf5_close(attribute);
    if (failed)
        return error_permanent(error, "its attribute %s is not a number", name);
    *count += (size_t)size;
    return 0;
}

static int read_packing(struct dataset *dataset, struct error *error)
{
    struct packing *packing = &dataset->packing;
    size_t ignored = 0;
    *packing =
        (struct packing){true, .scale = 1, .missing = {NETCDF_UNWRITTEN}, .missing_count = 1};
    return read_attribute(dataset->set, "scale_factor", &packing->scale, 1, &ignored, error) ||
                   read_attribute(dataset->set, "add_offset", &packing->offset, 1, &ignored,
                                  error) ||
                   read_attribute(dataset->set, "_FillValue", packing->missing, 1, &ignored,
                                  error) ||
                   read_attribute(dataset->set, "missing_value", packing->missing + 1,
                                  MAX_MISSING_VALUES, &packing->missing_count, error)
               ? -1
               : 0;
}

static int describe_type(struct dataset *dataset, hid_t stored, const struct params *params,
                         struct error *error)
{
    bool unpacks = false;
    if (params_get_bool(params, PARAM_HDF5_UNPACK, &unpacks, error))
        return -1;
    H5T_class_t class = h5.Tget_class(stored);
    if (unpacks && class != H5T_INTEGER && class != H5T_FLOAT)
        return error_permanent(error, PARAM_HDF5_UNPACK " is for a dataset of plain numbers");
    if (unpacks && read_packing(dataset, error))
        return -1;
    return element_describe(&dataset->element, unpacks ? h5.T_NATIVE_DOUBLE : stored,
                            params_get(params, PARAM_HDF5_FIELDS), error);
}

static int describe_shape(struct dataset *dataset, size_t stored_size, struct error *error)
{
    dataset->space = h5.Dget_space(dataset->set);
    dataset->dimensions = h5.Sget_simple_extent_dims(dataset->space, dataset->shape, NULL);
    if (dataset->dimensions < 0)
        return hdf5_fail(error, "cannot read its shape");
    dataset->rows = dataset->dimensions ? dataset->shape[0]
                                        : (uint64_t)h5.Sget_simple_extent_npoints(dataset->space);
    dataset->row_elements = 1;
    bool overflows = false;
    uint64_t total;
    for (int i = 1; i < dataset->dimensions; i++)
        overflows |= __builtin_mul_overflow(dataset->row_elements, dataset->shape[i],
                                            &dataset->row_elements);
    if (overflows ||
        __builtin_mul_overflow(dataset->row_elements, stored_size, &dataset->stored_row_size) ||
        __builtin_mul_overflow(dataset->stored_row_size, dataset->rows, &total) ||
        total > INT64_MAX / sizeof(double))
        return error_permanent(error, "it is larger than 1 EiB");
    if (!total)
        dataset->rows = 0, dataset->stored_row_size = 1;
    return 0;
}

/* ---- Its layout ---- */

/* Slabs go down the rows, so each chunk is decoded once if the cache holds one band of them. */
static void size_chunk_cache(struct dataset *dataset, hid_t creation, size_t stored_size,
                             hid_t access)
{
    hsize_t chunk[H5S_MAX_RANK];
    if (h5.Pget_chunk(creation, H5S_MAX_RANK, chunk) != dataset->dimensions)
        return;
    double chunk_size = (double)stored_size * (double)chunk[0], across = 1;
    bool holds_whole_rows = true;
    for (int i = 1; i < dataset->dimensions; i++) {
        chunk_size *= (double)chunk[i];
        across *= ceil((double)dataset->shape[i] / (double)chunk[i]);
        holds_whole_rows &= chunk[i] == dataset->shape[i];
    }
    dataset->chunk_rows = MAX(chunk[0], 1);
    dataset->chunks_fit = across <= 1 || across * chunk_size <= (double)HDF5_READ_MEMORY;
    /* Plain chunks of whole rows are read straight into the slab. */
    double cached = holds_whole_rows && !h5.Pget_nfilters(creation) ? 0
                    : dataset->chunks_fit                           ? across
                                                                    : 1;
    h5.Pset_chunk_cache(access, (size_t)fmin(16 * cached + 521, MAX_CACHE_SLOTS),
                        (size_t)(cached * chunk_size), 1);
}

static int reopen(struct dataset *dataset, struct error *error)
{
    hdf5_close(dataset->set);
    dataset->files_needed = 0;
    dataset->set = h5.Dopen2(dataset->file, dataset->name, dataset->access);
    return dataset->set < 0 ? hdf5_fail(error, "cannot open it") : 0;
}

int dataset_shed_sources(struct dataset *dataset, struct error *error)
{
    size_t held = hdf5_files_held();
    if (!dataset->files_needed)
        dataset->files_needed = held;
    return held >= dataset->files_needed + MOST_IDLE_SOURCES ? reopen(dataset, error) : 0;
}

/* How it is best read is known only once it is open, and can be set only as it is opened. */
static int reopen_for_its_layout(struct dataset *dataset, size_t stored_size, struct error *error)
{
    hid_t creation = h5.Dget_create_plist(dataset->set);
    hid_t access = dataset->access = h5.Pcreate(h5.P_CLS_DATASET_ACCESS_ID);
    H5D_layout_t layout = h5.Pget_layout(creation);
    H5D_fill_time_t fill_time = H5D_FILL_TIME_NEVER;
    H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
    h5.Pget_fill_time(creation, &fill_time);
    h5.Pfill_value_defined(creation, &fill);
    dataset->may_have_gaps = fill_time == H5D_FILL_TIME_NEVER || fill == H5D_FILL_VALUE_UNDEFINED ||
                             layout == H5D_VIRTUAL || dataset->element.has_pointers;
    if (layout == H5D_CHUNKED)
        size_chunk_cache(dataset, creation, stored_size, access);
    else if (layout == H5D_VIRTUAL)
        h5.Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, HDF5_READ_MEMORY / 4, 1);
    /* Raw data in files of its own lies beside the HDF5 file, wherever the job runs. */
    h5.Pset_efile_prefix(access, "${ORIGIN}");
    hdf5_close(creation);
    return reopen(dataset, error);
}

int dataset_open(struct dataset *dataset, const char *path, const struct params *params,
                 struct error *error)
{
    *dataset = (struct dataset){
        .path = path, .file = hdf5_open(path, error), .chunk_rows = 1, .chunks_fit = true};
    if (dataset->file < 0 || find(dataset, params_get(params, PARAM_HDF5_DATASET), error))
        return -1;
    hid_t stored = h5.Dget_type(dataset->set);
    size_t stored_size = h5.Tget_size(stored);
    bool failed = describe_type(dataset, stored, params, error) ||
                  describe_shape(dataset, stored_size, error);
    hdf5_close(stored);
    /* In a chunk, the place of a string takes twice the room of a pointer. */
    if (dataset->element.has_pointers)
        stored_size *= 2;
    if (failed || (dataset->rows && reopen_for_its_layout(dataset, stored_size, error)) ||
        hdf5_check_io(error))
        return dataset_blame(dataset, error);
    return 0;
}

void dataset_close(struct dataset *dataset)
{
    element_free(&dataset->element);
    hdf5_close(dataset->access);
    hdf5_close(dataset->space);
    hdf5_close(dataset->set);
    hdf5_close(dataset->file);
    free(dataset->name);
    /* What failed in this file must not be blamed on the next. */
    struct error ignored;
    hdf5_check_io(&ignored);
    *dataset = (struct dataset){0};
}
