/* What a dataset needs besides its file: filters, and the sources of a virtual one. */
#include "hdf5/dataset.h"
#include "hdf5/file.h"
#include "vfs/vfs.h"

#define MAX_VIRTUAL_DEPTH 8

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

/* Turns %% into %. False for a pattern, which stands for as many sources as there are. */
static bool unescape(char *name)
{
    char *to = name;
    for (const char *from = name; *from; *to++ = *from++)
        if (*from == '%' && *++from != '%')
            return false;
    *to = '\0';
    return true;
}

/* Looks where the library does: at an absolute name, then beside the virtual file, then here. */
static void locate_source(const char *holder, const char *name, struct buffer *path)
{
    struct vfs_status status;
    struct error ignored;
    const char *slash = strrchr(holder, '/');
    bool is_absolute = *name == '/';
    buffer_printf(path, "%.*s%s", slash ? (int)(slash + 1 - holder) : 0, holder,
                  is_absolute ? strrchr(name, '/') + 1 : name);
    bool is_beside = !vfs_stat(buffer_text(path), &status, &ignored);
    bool is_as_named = !vfs_stat(name, &status, &ignored);
    if (!strcmp(name, ".") || (is_as_named && (is_absolute || !is_beside))) {
        buffer_truncate(path, 0);
        buffer_printf(path, "%s", strcmp(name, ".") ? name : holder);
    }
}

/* NOLINTBEGIN(misc-no-recursion): MAX_VIRTUAL_DEPTH bounds it */
static int check_set(hid_t set, int depth, struct error *error);

static int check_source(const char *holder, const char *file_name, const char *set_name, int depth,
                        struct error *error)
{
    struct buffer path = {0};
    locate_source(holder, file_name, &path);
    hid_t file = hdf5_open(buffer_text(&path), error);
    hid_t set = file < 0 ? -1 : h5.Dopen2(file, set_name, H5P_DEFAULT);
    if (file >= 0 && set < 0)
        hdf5_fail(error, "cannot open %s in %s", set_name, buffer_text(&path));
    int status = set < 0 ? -1 : check_set(set, depth + 1, error);
    if (status && !depth) {
        error->permanent = true;
        error_prefix(error, "it is virtual, and its source %s cannot be read", file_name);
    }
    hdf5_close(set);
    hdf5_close(file);
    buffer_free(&path);
    return status;
}

static int check_sources(hid_t set, hid_t creation, int depth, struct error *error)
{
    if (depth == MAX_VIRTUAL_DEPTH)
        return error_permanent(error, "virtual datasets are nested more than %d deep, or in a loop",
                               MAX_VIRTUAL_DEPTH);
    struct buffer holder = {0};
    size_t count = 0;
    int status = 0;
    hdf5_path_of(set, &holder);
    h5.Pget_virtual_count(creation, &count);
    for (size_t i = 0; !status && i < count; i++) {
        char file_name[PATH_MAX] = "", set_name[PATH_MAX] = "";
        h5.Pget_virtual_filename(creation, i, file_name, sizeof file_name);
        h5.Pget_virtual_dsetname(creation, i, set_name, sizeof set_name);
        if (unescape(file_name) && unescape(set_name))
            status = check_source(buffer_text(&holder), file_name, set_name, depth, error);
    }
    buffer_free(&holder);
    return status;
}

static int check_set(hid_t set, int depth, struct error *error)
{
    hid_t creation = h5.Dget_create_plist(set);
    int status = check_filters(creation, error);
    /* With that variable, the user has told the library to look elsewhere. */
    if (!status && h5.Pget_layout(creation) == H5D_VIRTUAL && !getenv("HDF5_VDS_PREFIX"))
        status = check_sources(set, creation, depth, error);
    hdf5_close(creation);
    return status;
}
/* NOLINTEND(misc-no-recursion) */

int dataset_check_readable(const struct dataset *dataset, struct error *error)
{
    return check_set(dataset->set, 0, error) ? dataset_blame(dataset, error) : 0;
}
