/* Finding a dataset or an attribute in a file. Names are those that NetCDF shows, where they
 * differ. */
#include "hdf5/dataset.h"
#include "hdf5/file.h"
#include "hdf5/netcdf.h"
#include "vfs/vfs.h"

#define NAMES_LISTED 40

struct catalogue {
    struct buffer names;
    size_t count;
};

static void add_name(struct buffer *names, const char *link)
{
    const char *last = basename(link);
    size_t hidden = starts_with(last, NETCDF_NAMESAKE_PREFIX) ? strlen(NETCDF_NAMESAKE_PREFIX) : 0;
    buffer_printf(names, "%s/%.*s%s", names->size ? ", " : "", (int)(last - link), link,
                  last + hidden);
}

static bool holds_values(hid_t object)
{
    return object >= 0 && h5.Iget_type(object) == H5I_DATASET && !netcdf_is_bare_dimension(object);
}

/* What the library is too old to open counts, or another dataset would pass for the only one. */
static bool is_dataset(hid_t root, const char *name, const H5L_info_t *link)
{
    hid_t object = hdf5_open_object(root, name);
    bool is = object < 0 ? link->type == H5L_TYPE_HARD : holds_values(object);
    hdf5_close(object);
    return is;
}

static herr_t list_if_dataset(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    struct catalogue *catalogue = context;
    if (is_dataset(root, name, link) && catalogue->count++ < NAMES_LISTED)
        add_name(&catalogue->names, name);
    return 0;
}

struct listing {
    faro_bytes group; /* without slashes at its ends */
    struct vfs_names *paths;
};

static herr_t add_if_dataset(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    const struct listing *listing = context;
    struct buffer inside = {0}, path = {0};
    add_name(&inside, name);
    buffer_printf(&path, "%s%.*s%s", listing->group.size ? "/" : "", (int)listing->group.size,
                  listing->group.data, buffer_text(&inside));
    bool failed = inside.failed || path.failed ||
                  (is_dataset(group, name, link) && !vfs_names_add(listing->paths, path.data));
    buffer_free(&inside);
    buffer_free(&path);
    return failed ? -1 : 0;
}

int dataset_list(hid_t file, const char *group, struct vfs_names *paths, struct error *error)
{
    struct listing listing = {faro_text(group + strspn(group, "/")), paths};
    while (listing.group.size && listing.group.data[listing.group.size - 1] == '/')
        listing.group.size--;
    hid_t opened = hdf5_open_object(file, group);
    int found = opened >= 0 && h5.Iget_type(opened) == H5I_GROUP;
    if (found && h5.Lvisit(opened, H5_INDEX_NAME, H5_ITER_INC, add_if_dataset, &listing) < 0)
        found = hdf5_fail(error, "cannot list the datasets of %s", group);
    hdf5_close(opened);
    return found;
}

/* With no name asked for, a file's only dataset is taken. Otherwise this says what there is. */
static int choose_or_list(struct hdf5_dataset *dataset, const char *wanted, struct error *error)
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
        if (wanted && dataset->set > 0 && netcdf_is_bare_dimension(dataset->set))
            error_permanent(error, "in %s, %s is a dimension without values; the file has %s",
                            dataset->path, wanted, buffer_text(&found.names));
        else if (wanted)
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
static int blame_link(const struct hdf5_dataset *dataset, struct error *error)
{
    char link[PATH_MAX] = "";
    if (h5.Lget_val(dataset->file, dataset->link, link, sizeof link - 1, H5P_DEFAULT) < 0)
        return -1;
    return error_permanent(error, "in %s, %s is a link %s %s, which cannot be followed",
                           dataset->path, dataset->name, *link ? "to" : "into", link + !*link);
}

static int choose_link(struct hdf5_dataset *dataset, struct error *error)
{
    const char *last = basename(dataset->name);
    struct buffer namesake = {0};
    buffer_printf(&namesake, "%.*s" NETCDF_NAMESAKE_PREFIX "%s", (int)(last - dataset->name),
                  dataset->name, last);
    bool exists = !namesake.failed && h5.Lexists(dataset->file, namesake.data, H5P_DEFAULT) > 0;
    dataset->link = namesake.failed ? NULL : strdup(exists ? namesake.data : dataset->name);
    buffer_free(&namesake);
    return dataset->link ? 0 : error_no_memory(error);
}

int dataset_find(struct hdf5_dataset *dataset, const char *wanted, struct error *error)
{
    if (wanted && !(dataset->name = strdup(wanted)))
        return error_no_memory(error);
    if ((!wanted && choose_or_list(dataset, NULL, error)) || choose_link(dataset, error))
        return -1;
    dataset->set = hdf5_open_object(dataset->file, dataset->link);
    if (dataset->set < 0) {
        hdf5_fail(error, "cannot open the dataset %s of %s", dataset->name, dataset->path);
        if (!error->permanent)
            return -1;
        if (h5.Lexists(dataset->file, dataset->link, H5P_DEFAULT) > 0)
            return blame_link(dataset, error);
    } else if (holds_values(dataset->set)) {
        return 0;
    }
    return choose_or_list(dataset, dataset->name, error);
}

/* ---- Attributes ---- */

/* The library takes a missing group on the way for an error. */
static int find_links(hid_t file, char *link)
{
    int found = 1;
    for (char *end = link + strspn(link, "/"); found > 0 && *end; end += strspn(end, "/")) {
        end += strcspn(end, "/");
        char kept = *end;
        *end = '\0';
        found = h5.Lexists(file, link, H5P_DEFAULT);
        *end = kept;
    }
    return found;
}

int dataset_exists(hid_t file, struct dataset_choice choice, struct error *error)
{
    struct hdf5_dataset named = {.file = file, .name = strdup(choice.name)};
    int found = !named.name ? error_no_memory(error) : choose_link(&named, error) ? -1 : 0;
    if (!found) {
        found = find_links(file, named.link);
        if (found > 0 && choice.attribute)
            found = h5.Aexists_by_name(file, named.link, choice.attribute, H5P_DEFAULT);
        if (found < 0)
            hdf5_fail(error, "cannot look for %s", choice.name);
    }
    free(named.name);
    free(named.link);
    return found < 0 ? -1 : found > 0;
}

static herr_t list_attribute(hid_t object, const char *name, const H5A_info_t *info, void *context)
{
    (void)object, (void)info;
    struct catalogue *catalogue = context;
    if (catalogue->count++ < NAMES_LISTED)
        buffer_printf(&catalogue->names, "%s%s", catalogue->names.size ? ", " : "", name);
    return 0;
}

static int list_attributes(const struct hdf5_dataset *dataset, struct error *error)
{
    struct catalogue found = {0};
    if (h5.Aiterate_by_name(dataset->file, dataset->link, H5_INDEX_NAME, H5_ITER_INC, NULL,
                            list_attribute, &found, H5P_DEFAULT) < 0)
        error_permanent(error, "%s has no group or dataset '%s', whose attribute %s the job wants",
                        dataset->path, dataset->name, dataset->attribute);
    else
        error_permanent(error, "in %s, %s has no attribute '%s'; it has %s%s", dataset->path,
                        dataset->name, dataset->attribute,
                        found.count ? buffer_text(&found.names) : "none",
                        found.count > NAMES_LISTED ? " and more" : "");
    buffer_free(&found.names);
    return -1;
}

int dataset_find_attribute(struct hdf5_dataset *dataset, struct dataset_choice choice,
                           struct error *error)
{
    if (!(dataset->name = strdup(choice.name)) || !(dataset->attribute = strdup(choice.attribute)))
        return error_no_memory(error);
    if (choose_link(dataset, error))
        return -1;
    dataset->set =
        h5.Aopen_by_name(dataset->file, dataset->link, choice.attribute, H5P_DEFAULT, H5P_DEFAULT);
    if (dataset->set >= 0)
        return 0;
    hdf5_fail(error, "cannot open the attribute %s of %s in %s", choice.attribute, choice.name,
              dataset->path);
    return error->permanent && !dataset_exists(dataset->file, choice, error)
               ? list_attributes(dataset, error)
               : -1;
}
