#include "hdf5/sources.h"

#include "hdf5/file.h"
#include "vfs/vfs.h"

#define MAX_VIRTUAL_DEPTH 8
#define ORIGIN "${ORIGIN}"
#define NAMES_TRIED_PAST_A_GAP 100

struct check {
    uint64_t first_row, end_row;
    bool seeks_gaps;
    hid_t packed_like; /* the dataset whose packing the sources must have, or 0 */
    int depth;
    struct error *error;
};

static int check_filters(hid_t creation, struct error *error)
{
    for (int i = 0; i < h5.Pget_nfilters(creation); i++) {
        char name[80] = "";
        size_t settings = 0;
        H5Z_filter_t filter =
            h5.Pget_filter2(creation, (unsigned)i, NULL, &settings, NULL, sizeof name, name, NULL);
        if (h5.Zfilter_avail(filter) <= 0)
            return error_permanent(error,
                                   "it needs the filter '%s' (number %d), which this HDF5 library "
                                   "lacks; set HDF5_PLUGIN_PATH to the directory of its plugin",
                                   *name ? name : "unnamed", (int)filter);
    }
    return 0;
}

/* ---- Where the library looks ---- */

/* A prefix may start with ORIGIN, for the directory of the file that holds the name. */
static void put_under(struct buffer *path, const char *prefix, const char *holder, const char *name)
{
    buffer_truncate(path, 0);
    if (starts_with(prefix, ORIGIN)) {
        buffer_append(path, holder, (size_t)(basename(holder) - holder));
        prefix += strlen(ORIGIN);
    }
    buffer_printf(path, "%s%s%s", prefix, *prefix ? "/" : "", name);
}

static bool exists_under(struct buffer *path, const char *prefix, const char *holder,
                         const char *name)
{
    put_under(path, prefix, holder, name);
    return vfs_exists(buffer_text(path));
}

/* The variable is tried as a list, in which ORIGIN means nothing, and then as one prefix. */
static bool exists_under_variable(struct buffer *path, const char *holder, const char *name)
{
    const char *variable = getenv("HDF5_VDS_PREFIX");
    if (!variable || !*variable)
        return false;
    for (const char *at = variable; *at; at += *at == ':') {
        size_t length = strcspn(at, ":");
        buffer_truncate(path, 0);
        buffer_printf(path, "%.*s/%s", (int)length, at, name);
        if (length && vfs_exists(buffer_text(path)))
            return true;
        at += length;
    }
    return strcmp(variable, ".") != 0 && exists_under(path, variable, holder, name);
}

/* ---- Raw data in other files ---- */

static int check_raw_file(const char *path, uint64_t needed, struct error *error)
{
    struct vfs_status status;
    if (vfs_scheme_of(path) != VFS_LOCAL)
        return error_permanent(error, "%s is not on the ordinary file system", path);
    if (vfs_stat(path, &status, error))
        return -1;
    hdf5_note_file(path);
    return status.size < needed
               ? error_permanent(error, "%s has %llu bytes, and should have %llu", path,
                                 (unsigned long long)status.size, (unsigned long long)needed)
               : 0;
}

/* The prefix that Faro asks for does not reach the sources of a virtual dataset. */
static int check_raw_files(hid_t set, hid_t creation, bool is_source, struct error *error)
{
    const char *prefix = getenv("HDF5_EXTFILE_PREFIX");
    if (!prefix || !*prefix)
        prefix = is_source ? "" : ORIGIN;
    hid_t space = h5.Dget_space(set), type = h5.Dget_type(set);
    uint64_t left = (uint64_t)h5.Sget_simple_extent_npoints(space) * h5.Tget_size(type);
    struct buffer holder = {0}, path = {0};
    int status = 0;
    hdf5_path_of(set, &holder);
    for (int i = 0; !status && left && i < h5.Pget_external_count(creation); i++) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        h5.Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &size);
        size = MIN(size, left);
        left -= size;
        put_under(&path, *name == '/' ? "" : prefix, buffer_text(&holder), name);
        if (size && (status = check_raw_file(buffer_text(&path), (uint64_t)offset + size, error))) {
            error->permanent = true;
            error_prefix(error, "its raw data in %s cannot be read", name);
        }
    }
    buffer_free(&holder);
    buffer_free(&path);
    hdf5_close(type);
    hdf5_close(space);
    return status;
}

/* ---- The sources of a virtual dataset ---- */

struct mapping {
    const char *holder;
    bool joins_parts;
    const hsize_t *shape;   /* of the virtual dataset */
    hid_t place, selection; /* there, and in the source */
    char file_pattern[PATH_MAX], set_pattern[PATH_MAX];
    struct buffer file_name, set_name, path; /* of one source */
};

/* Turns %% into %, and %b into the number. True if there is a %b. */
static bool fill_in(struct buffer *name, const char *pattern, uint64_t number)
{
    bool is_numbered = false;
    buffer_truncate(name, 0);
    for (const char *at = pattern; *at; at++) {
        if (*at == '%' && at[1] && *++at == 'b') {
            buffer_printf(name, "%llu", (unsigned long long)number);
            is_numbered = true;
        } else {
            buffer_append(name, at, 1);
        }
    }
    return is_numbered;
}

static bool name_source(struct mapping *mapping, uint64_t number)
{
    bool file_is_numbered = fill_in(&mapping->file_name, mapping->file_pattern, number);
    return fill_in(&mapping->set_name, mapping->set_pattern, number) || file_is_numbered;
}

/* In the library's order. Its last try is the working directory, where a namesake of one of Faro's
 * parts would be another job's. */
static bool locate_source(struct mapping *mapping)
{
    const char *name = buffer_text(&mapping->file_name), *holder = mapping->holder;
    struct buffer *path = &mapping->path;
    if (!strcmp(name, "."))
        return exists_under(path, "", holder, holder);
    if (*name == '/' && exists_under(path, "", holder, name))
        return true;
    if (*name == '/')
        name = strrchr(name, '/') + 1;
    return exists_under_variable(path, holder, name) || exists_under(path, ORIGIN, holder, name) ||
           (!mapping->joins_parts && exists_under(path, "", holder, name));
}

/* The caller closes the dataset, which keeps its file open. */
static hid_t open_source(struct mapping *mapping, struct error *error)
{
    if (!locate_source(mapping))
        return error_permanent(error, "it is not beside %s%s", mapping->holder,
                               mapping->joins_parts ? ", which holds no records itself; copy the "
                                                      "whole directory"
                                                    : ", or under HDF5_VDS_PREFIX");
    const char *path = buffer_text(&mapping->path), *name = buffer_text(&mapping->set_name);
    hid_t file = hdf5_open(path, error), set = file < 0 ? -1 : h5.Dopen2(file, name, H5P_DEFAULT);
    if (file >= 0 && set < 0)
        hdf5_fail(error, "cannot open %s in %s", name, path);
    hdf5_close(file);
    return set;
}

/* A selection of everything is stored without a shape, so only its size can be compared. */
static bool covers(hid_t source, const struct mapping *mapping, hssize_t place_size)
{
    hsize_t shape[H5S_MAX_RANK], first[H5S_MAX_RANK], last[H5S_MAX_RANK];
    hid_t space = h5.Dget_space(source);
    int axes = h5.Sget_simple_extent_dims(space, shape, NULL);
    bool is_covered = h5.Sget_simple_extent_npoints(space) >= place_size;
    if (place_size > 0 && h5.Sget_select_type(mapping->selection) == H5S_SEL_HYPERSLABS) {
        is_covered &= h5.Sget_simple_extent_dims(mapping->selection, NULL, NULL) == axes &&
                      h5.Sget_select_bounds(mapping->selection, first, last) >= 0;
        for (int i = 0; is_covered && i < axes; i++)
            is_covered = last[i] < shape[i];
    }
    hdf5_close(space);
    return is_covered;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_VIRTUAL_DEPTH bounds it */
static int check_set(hid_t set, const struct check *check);

/* `place_size` is how many elements it must give, or negative if it gives as many as it has. */
static int check_source(struct mapping *mapping, hssize_t place_size, const struct check *check)
{
    struct check inner = *check;
    inner.first_row = 0, inner.end_row = UINT64_MAX, inner.depth++;
    hid_t set = open_source(mapping, check->error);
    int status = set < 0 ? -1 : check_set(set, &inner);
    if (!status && !covers(set, mapping, place_size))
        status = error_permanent(check->error, "%s in %s is smaller than its place",
                                 buffer_text(&mapping->set_name), buffer_text(&mapping->path));
    if (!status && check->packed_like)
        status = packing_check_source(check->packed_like, set, check->error);
    if (status && !check->depth) {
        check->error->permanent = true;
        error_prefix(check->error, "it is virtual, and its source %s cannot be read",
                     buffer_text(&mapping->file_name));
    }
    hdf5_close(set);
    return status;
}

/* The library ends the dataset before the first missing source, whatever comes after it. */
static int check_for_gap(struct mapping *mapping, uint64_t next, const struct check *check)
{
    for (uint64_t number = next + 1; number <= next + NAMES_TRIED_PAST_A_GAP; number++) {
        struct error ignored;
        name_source(mapping, number);
        hid_t set = open_source(mapping, &ignored);
        hdf5_close(set);
        if (set >= 0) {
            name_source(mapping, next);
            return check_source(mapping, -1, check);
        }
    }
    return 0;
}

/* Numbered sources fill blocks, which repeat along one axis. */
static int check_numbered_sources(struct mapping *mapping, const struct check *check)
{
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
    int axes = h5.Sget_simple_extent_dims(mapping->place, NULL, NULL), axis = 0;
    if (h5.Sget_regular_hyperslab(mapping->place, start, stride, count, block) < 0)
        return hdf5_fail(check->error, "cannot find the places of its sources");
    hsize_t place_size = 1;
    for (int i = 0; i < axes; i++) {
        axis = count[i] == H5S_UNLIMITED ? i : axis;
        place_size *= block[i] * (count[i] == H5S_UNLIMITED ? 1 : count[i]);
    }
    uint64_t number = 0;
    for (hsize_t at = start[axis]; !number || at < mapping->shape[axis];
         at += MAX(stride[axis], 1), number++) {
        if (!axis && (at >= check->end_row || at + block[0] <= check->first_row))
            continue;
        name_source(mapping, number);
        if (check_source(mapping, (hssize_t)place_size, check))
            return -1;
    }
    return check->seeks_gaps ? check_for_gap(mapping, number, check) : 0;
}

static int check_mapping(struct mapping *mapping, const struct check *check)
{
    if (name_source(mapping, 0))
        return check_numbered_sources(mapping, check);
    hsize_t first[H5S_MAX_RANK] = {0}, last[H5S_MAX_RANK] = {0};
    if (h5.Sget_select_bounds(mapping->place, first, last) >= 0 &&
        (first[0] >= check->end_row || last[0] < check->first_row))
        return 0;
    bool is_unlimited = false;
    for (size_t i = 0; i < H5S_MAX_RANK; i++)
        is_unlimited |= last[i] == H5S_UNLIMITED;
    return check_source(mapping, is_unlimited ? -1 : h5.Sget_select_npoints(mapping->place), check);
}

static int check_sources(hid_t set, hid_t creation, const struct check *check)
{
    if (check->depth == MAX_VIRTUAL_DEPTH)
        return error_permanent(check->error,
                               "virtual datasets are nested more than %d deep, or in a loop",
                               MAX_VIRTUAL_DEPTH);
    hsize_t shape[H5S_MAX_RANK] = {0};
    hid_t space = h5.Dget_space(set);
    h5.Sget_simple_extent_dims(space, shape, NULL);
    hdf5_close(space);
    struct buffer holder = {0};
    hdf5_path_of(set, &holder);
    struct mapping mapping = {.holder = buffer_text(&holder),
                              .joins_parts =
                                  h5.Aexists_by_name(set, "/", HDF5_JOINED_MARK, H5P_DEFAULT) > 0,
                              .shape = shape};
    size_t count = 0;
    int status = 0;
    h5.Pget_virtual_count(creation, &count);
    for (size_t i = 0; !status && i < count; i++) {
        h5.Pget_virtual_filename(creation, i, mapping.file_pattern, PATH_MAX);
        h5.Pget_virtual_dsetname(creation, i, mapping.set_pattern, PATH_MAX);
        mapping.place = h5.Pget_virtual_vspace(creation, i);
        mapping.selection = h5.Pget_virtual_srcspace(creation, i);
        status = check_mapping(&mapping, check);
        hdf5_close(mapping.place);
        hdf5_close(mapping.selection);
    }
    buffer_free(&mapping.file_name);
    buffer_free(&mapping.set_name);
    buffer_free(&mapping.path);
    buffer_free(&holder);
    return status;
}

static int check_set(hid_t set, const struct check *check)
{
    hid_t creation = h5.Dget_create_plist(set);
    int status = check_filters(creation, check->error);
    if (!status && h5.Pget_layout(creation) == H5D_VIRTUAL)
        status = check_sources(set, creation, check);
    else if (!status && h5.Pget_external_count(creation) > 0)
        status = check_raw_files(set, creation, check->depth > 0, check->error);
    hdf5_close(creation);
    return status;
}
/* NOLINTEND(misc-no-recursion) */

int sources_check_all(const struct hdf5_dataset *dataset, struct error *error)
{
    struct check check = {0, UINT64_MAX, .seeks_gaps = true,
                          .packed_like = dataset->heeds_conventions ? dataset->set : 0,
                          .error = error};
    return check_set(dataset->set, &check) ? dataset_blame(dataset, error) : 0;
}

int sources_check_rows(const struct hdf5_dataset *dataset, uint64_t first, uint64_t end,
                       struct error *error)
{
    struct check check = {first, end, .error = error};
    return check_set(dataset->set, &check) ? dataset_blame(dataset, error) : 0;
}
