/* Planning HDF5 input: each file's datasets are checked, measured and cut between their chunks. */
#include "format/files/listing.h"
#include "format/files/output_names.h"
#include "format/hdf5/parts.h"
#include "format/hdf5/shape.h"
#include "format/parameters.h"
#include "format/splits.h"
#include "hdf5/aligned.h"
#include "hdf5/file.h"
#include "hdf5/sources.h"
#include "vfs/vfs.h"

struct extent_in_file {
    uint64_t size, band; /* a band is the rows of one chunk */
    uint64_t rows;
    bool has_datasets;
    uint64_t joined_rows; /* of a file that is passed over for its parts, and has their records */
};

static bool is_part_beside(const char *path, const char *joined)
{
    size_t directory = (size_t)(strrchr(joined, '/') + 1 - joined);
    return !strncmp(path, joined, directory) && starts_with(basename(path), PART_PREFIX);
}

static bool has_parts_beside(const struct input_plan *plan, const char *joined)
{
    for (size_t i = 0; i < plan->files.count; i++)
        if (is_part_beside(plan->files.items[i].path, joined))
            return true;
    return false;
}

bool hdf5_repeats_parts(const struct input_plan *plan, const char *path)
{
    if (strcmp(basename(path), HDF5_JOINED_NAME) != 0 || !has_parts_beside(plan, path))
        return false;
    struct error ignored;
    hid_t file = hdf5_open(path, &ignored);
    bool repeats = file >= 0 && h5.Aexists(file, HDF5_JOINED_MARK) > 0;
    hdf5_close(file);
    return repeats;
}

struct measuring {
    struct input_plan *plan;
    const struct params *params;
    struct vfs_names inputs; /* sorted */
    struct vfs_names needed; /* the files that inputs take data from */
    struct buffer name;      /* of the dataset in the files so far */
    size_t files_with_unused_attributes, files_without_datasets;
};

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool is_input(const struct measuring *at, const char *path)
{
    return bsearch((const void *)&path, (const void *)at->inputs.list.items, at->inputs.list.count,
                   sizeof path, compare_paths);
}

static int check_sources(const struct aligned *aligned, struct error *error)
{
    for (size_t i = 0; i < aligned->count; i++)
        if (sources_check_all(&aligned->slabs[i].dataset, error))
            return -1;
    return 0;
}

/* The joined file is passed over, but it knows how many rows the parts should have or, in its first
 * version, which parts there should be. It lacks the dataset where there are only named outputs. */
static int check_parts(struct measuring *at, const char *joined, struct extent_in_file *extent,
                       struct error *error)
{
    struct aligned aligned;
    struct error ignored;
    size_t first = at->needed.list.count;
    int status =
        aligned_open(&aligned, joined, at->params, &ignored) ? 0 : check_sources(&aligned, error);
    extent->joined_rows = aligned.band && !aligned.slabs->dataset.is_virtual ? aligned.rows : 0;
    aligned_close(&aligned);
    while (at->needed.list.count > first) {
        char *part = at->needed.list.items[--at->needed.list.count];
        if (!status && !is_input(at, part))
            status = error_permanent(error,
                                     "%s is input with some of its parts, but not with %s; name "
                                     "either it or the parts",
                                     joined, part);
        free(part);
    }
    return status;
}

/* Of the paths that were noted from `first` on. */
static void forget_path(struct vfs_names *needed, size_t first, const char *path)
{
    char **paths = needed->list.items;
    for (size_t i = needed->list.count; i-- > first;) {
        if (!strcmp(paths[i], path)) {
            free(paths[i]);
            paths[i] = paths[--needed->list.count];
        }
    }
}

static void note_unused_attributes(struct measuring *at, const struct aligned *aligned)
{
    bool has_unused = false;
    for (size_t i = 0; i < aligned->count; i++) {
        const struct hdf5_dataset *dataset = &aligned->slabs[i].dataset;
        has_unused |= dataset->packing.unused.size > 0;
        if (dataset->packing.unused.size && !at->files_with_unused_attributes)
            input_plan_note(at->plan,
                            "%s, dataset %s: not applied, since it does not fit the type: %s",
                            dataset->path, dataset->name, buffer_text(&dataset->packing.unused));
    }
    at->files_with_unused_attributes += has_unused;
}

/* A name that all files lack is mistyped. */
static int pass_over_file(struct measuring *at, struct error *error)
{
    size_t files = at->plan->files.count;
    if (params_is_on(at->params, PARAM_HDF5_OPTIONAL))
        return ++at->files_without_datasets < files ? 0 : -1;
    if (at->name.size)
        error_append(error, "\n-D " PARAM_HDF5_OPTIONAL "=true passes over such files");
    return -1;
}

static int measure_file(struct measuring *at, const char *path, struct extent_in_file *extent,
                        struct error *error)
{
    struct aligned aligned;
    struct buffer *name = &at->name;
    bool failed = aligned_open(&aligned, path, at->params, error) || check_sources(&aligned, error);
    const char *found = buffer_text(&aligned.names);
    if (failed && aligned_are_absent(path, at->params)) {
        aligned_close(&aligned);
        return pass_over_file(at, error);
    }
    if (!failed && !name->size)
        buffer_printf(name, "%s", found);
    if (!failed && strcmp(buffer_text(name), found) != 0)
        failed = error_permanent(error, "%s has the dataset %s, but the files before it have %s",
                                 path, found, buffer_text(name));
    if (!failed)
        note_unused_attributes(at, &aligned);
    *extent = (struct extent_in_file){aligned.rows * aligned.stored_row_size,
                                      MIN(aligned.band, aligned.rows) * aligned.stored_row_size,
                                      .rows = aligned.rows, .has_datasets = true};
    aligned_close(&aligned);
    return failed ? -1 : 0;
}

static int check_joined_rows(const struct input_plan *plan, const struct extent_in_file *extents,
                             size_t index, struct error *error)
{
    const char *joined = plan->files.items[index].path;
    size_t directory = strlen(joined) - strlen(HDF5_JOINED_NAME);
    uint64_t rows = 0;
    for (size_t i = 0; i < plan->files.count; i++) {
        const char *path = plan->files.items[i].path;
        if (is_part_beside(path, joined) && !strchr(path + directory, '/'))
            rows += extents[i].rows;
    }
    return rows == extents[index].joined_rows
               ? 0
               : error_permanent(error,
                                 "%s has %llu records, but those of its parts that are input have "
                                 "%llu; name either it or the parts",
                                 joined, (unsigned long long)extents[index].joined_rows,
                                 (unsigned long long)rows);
}

static int add_referred_file(struct input_plan *plan, const char *path, struct error *error)
{
    struct vfs_status status;
    if (vfs_stat(path, &status, error))
        return -1;
    struct input_file file = {
        .path = vfs_absolute(path, error), .size = status.size, .modified_ns = status.modified_ns};
    if (!file.path)
        return -1;
    if (ARRAY_PUSH(&plan->referred, file))
        return 0;
    free(file.path);
    return error_no_memory(error);
}

static int add_referred_files(struct measuring *at, struct error *error)
{
    vfs_names_sort(&at->needed);
    char **paths = at->needed.list.items;
    for (size_t i = 0; i < at->needed.list.count; i++)
        if ((!i || strcmp(paths[i - 1], paths[i]) != 0) &&
            add_referred_file(at->plan, paths[i], error))
            return -1;
    return 0;
}

static int measure_files(struct input_plan *plan, const struct params *params,
                         struct extent_in_file *extents, struct error *error)
{
    struct measuring at = {.plan = plan, .params = params};
    int status = 0;
    for (size_t i = 0; !status && i < plan->files.count; i++)
        if (!vfs_names_add(&at.inputs, plan->files.items[i].path))
            status = error_no_memory(error);
    vfs_names_sort(&at.inputs);
    hdf5_note_files(&at.needed);
    plan->total_bytes = 0;
    for (size_t i = 0; !status && i < plan->files.count; i++) {
        const char *path = plan->files.items[i].path;
        size_t first = at.needed.list.count;
        status = hdf5_repeats_parts(plan, path) ? check_parts(&at, path, &extents[i], error)
                                                : measure_file(&at, path, &extents[i], error);
        forget_path(&at.needed, first, path);
        if (!status && (plan->total_bytes += extents[i].size) > INT64_MAX)
            status = error_permanent(error, "the datasets hold more than 8 EiB together");
    }
    hdf5_note_files(NULL);
    for (size_t i = 0; !status && i < plan->files.count; i++)
        if (extents[i].joined_rows)
            status = check_joined_rows(plan, extents, i, error);
    if (at.files_without_datasets)
        input_plan_note(plan, "passed over %zu of the %zu files, for lack of the dataset",
                        at.files_without_datasets, plan->files.count);
    if (at.files_with_unused_attributes > 1)
        input_plan_note(plan, "%zu files in all have attributes that do not fit the dataset's type",
                        at.files_with_unused_attributes);
    if (!status)
        status = add_referred_files(&at, error);
    vfs_names_free(&at.inputs);
    vfs_names_free(&at.needed);
    buffer_free(&at.name);
    return status;
}

/* Small datasets share a split, as small files do. Others are cut between chunks. */
static int cut_datasets(struct input_plan *plan, const struct extent_in_file *extents,
                        const struct params *params, struct error *error)
{
    uint64_t split_size = 1;
    bool combines_files = true;
    if (params_get_bool(params, PARAM_COMBINE_INPUT, &combines_files, error) ||
        choose_split_size(params, plan, &split_size, error))
        return -1;
    struct packer packer = packer_for(plan, params, split_size, combines_files);
    for (size_t i = 0; i < plan->files.count; i++) {
        struct input_range whole = {plan->files.items[i].path, 0, extents[i].size};
        if (!whole.length)
            continue;
        if (extents[i].band > 2 * split_size)
            plan->files.items[i].cut = UNCUT_FOR_FORMAT;
        if (packer_add(&packer, whole.length)) {
            if (!ARRAY_PUSH(&plan->ranges, whole))
                return error_no_memory(error);
            plan->splits.items[plan->splits.count - 1].count++;
        } else if (cut_into_splits(plan, whole.path, whole.length,
                                   divide_up(MIN(split_size, whole.length), extents[i].band) *
                                       extents[i].band,
                                   error)) {
            return -1;
        }
    }
    /* One map runs even without rows, since it may have something to say of none. */
    size_t first = 0;
    while (first + 1 < plan->files.count && !extents[first].has_datasets)
        first++;
    return plan->splits.count || !plan->files.count
               ? 0
               : cut_into_splits(plan, plan->files.items[first].path, 0, 1, error);
}

const struct option hdf5_parameters[] = {
    {PARAM_HDF5_DATASET, "PATH,...", "the dataset to read, or several with as many rows",
     .type = OPTION_TEXT},
    {PARAM_HDF5_OPTIONAL, "true|false", "true passes over files that lack them",
     .type = OPTION_SWITCH},
    {PARAM_HDF5_FIELDS, "A,B", "some members of a compound dataset", .type = OPTION_TEXT},
    {PARAM_HDF5_UNPACK, "true|false", "false reads values as stored, without NetCDF's conventions",
     .type = OPTION_SWITCH},
    {PARAM_HDF5_SLAB_SIZE, "SIZE", "about how much is read at once; default: 256K",
     .type = OPTION_SIZE, .least = 1, .most = GIB},
    {PARAM_HDF5_KEYS, "long|double", "store the output's keys of text as numbers",
     .type = OPTION_TEXT},
    {PARAM_HDF5_VALUES, "long|double", "the same for its values", .type = OPTION_TEXT},
    {PARAM_HDF5_SHAPE, "N,N,...", "make OUTPUT one file with an array of this shape",
     .type = OPTION_TEXT},
    {PARAM_HDF5_NAME, "PATH", "that array's name; default: /values", .type = OPTION_TEXT},
    {PARAM_HDF5_FILL, "NUMBER", "for its cells without a record; default: NaN",
     .type = OPTION_TEXT},
    {PARAM_HDF5_ATTRIBUTE, "VALUE", "an attribute of the output's values", .type = OPTION_TEXT},
    {0},
};

int hdf5_plan_files(struct input_plan *plan, const struct params *params, struct error *error)
{
    struct extent_in_file *extents = calloc(plan->files.count + 1, sizeof *extents);
    if (!extents)
        return error_no_memory(error);
    int status = measure_files(plan, params, extents, error);
    if (!status)
        status = cut_datasets(plan, extents, params, error);
    free(extents);
    return status;
}

int hdf5_plan(const struct input_request *request, struct input_plan *plan, struct error *error)
{
    return options_check_names(hdf5_parameters, "hdf5.", request->params, error) ||
                   list_input_files(request, NULL, plan, error)
               ? -1
               : hdf5_plan_files(plan, request->params, error);
}
