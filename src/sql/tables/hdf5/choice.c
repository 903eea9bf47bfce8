#include "sql/tables/hdf5/choice.h"

#include "format/hdf5/column_set.h"
#include "hdf5/aligned.h"
#include "hdf5/attribute.h"
#include "hdf5/file.h"
#include "hdf5/netcdf.h"

#include <math.h>

#define MOST_LISTED 20

struct candidate {
    const char *path;
    uint64_t rows;
    int64_t dimension;
    long double number; /* of a column that Faro wrote; otherwise infinite */
    /* The first of these that a group has decides the table's length. */
    enum { VARIABLE, COORDINATES, SCALAR, UNREADABLE } standing;
};

struct choosing {
    const char *path;
    const struct params *params;
    struct input_plan *plan;
    ARRAY(struct candidate) candidates;
    struct error unreadable; /* why the last such one is */
};

static int add_candidate(struct choosing *at, const char *name, struct error *error)
{
    struct hdf5_dataset dataset;
    struct attribute number = {0};
    struct candidate candidate = {name, .number = INFINITY, .standing = UNREADABLE};
    int status = 0;
    if (dataset_open(&dataset, at->path,
                     (struct dataset_choice){.name = name,
                                             .fields = params_get(at->params, PARAM_HDF5_FIELDS),
                                             .may_lack_fields = true},
                     at->params, error)) {
        at->unreadable = *error;
        status = error->permanent ? 0 : -1;
    } else if (!(status = attribute_read(&number, dataset.set, COLUMN_NUMBER_MARK, error))) {
        candidate = (struct candidate){name, dataset.rows, netcdf_first_dimension(dataset.set),
                                       number.count ? *number.numbers : INFINITY,
                                       !dataset.dimensions                ? SCALAR
                                       : netcdf_is_dimension(dataset.set) ? COORDINATES
                                                                          : VARIABLE};
    }
    attribute_free(&number);
    dataset_close(&dataset);
    return status || ARRAY_PUSH(&at->candidates, candidate) ? status : error_no_memory(error);
}

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    int order = (first->number > second->number) - (first->number < second->number);
    return order ? order : strcmp(first->path, second->path);
}

/* Two of NetCDF's dimensions may be as long by chance. */
static bool are_aligned(const struct candidate *a, const struct candidate *b)
{
    return a->rows == b->rows &&
           (a->dimension == b->dimension || a->dimension == -1 || b->dimension == -1);
}

static int refuse_lengths(const struct choosing *at, struct error *error)
{
    struct buffer list = {0};
    size_t listed = 0;
    for (size_t i = 0; i < at->candidates.count; i++) {
        const struct candidate *candidate = &at->candidates.items[i];
        if (candidate->standing < SCALAR && listed++ < MOST_LISTED)
            buffer_printf(&list, "%s%s (%llu)", list.size ? ", " : "", candidate->path,
                          (unsigned long long)candidate->rows);
    }
    error_permanent(error,
                    "the datasets of %s do not have the same rows, so they are not one table. "
                    "Choose a group or some datasets, as in read_hdf5(..., ['/a', '/b']) or -D "
                    "%s=/a,/b. It has %s%s",
                    at->path, PARAM_HDF5_DATASET, buffer_text(&list),
                    listed > MOST_LISTED ? ", ..." : "");
    buffer_free(&list);
    return -1;
}

static int choose_aligned(struct choosing *at, struct vfs_names *chosen, struct error *error)
{
    const struct candidate *all = at->candidates.items, *leader = all;
    struct buffer left_out = {0};
    size_t others = 0;
    qsort(at->candidates.items, at->candidates.count, sizeof *all, compare_candidates);
    for (size_t i = 0; i < at->candidates.count; i++)
        leader = all[i].standing < leader->standing ? &all[i] : leader;
    if (leader->standing == UNREADABLE) {
        *error = at->unreadable;
        return -1;
    }
    int status = 0;
    for (size_t i = 0; !status && i < at->candidates.count; i++) {
        if (all[i].standing <= MAX(leader->standing, COORDINATES) && are_aligned(&all[i], leader))
            status = vfs_names_add(chosen, all[i].path) ? 0 : error_no_memory(error);
        else if (all[i].standing == leader->standing)
            status = refuse_lengths(at, error);
        else if (all[i].standing != UNREADABLE && others++ < MOST_LISTED)
            buffer_printf(&left_out, "%s%s", left_out.size ? ", " : "", all[i].path);
    }
    if (others)
        input_plan_note(at->plan, "not columns, since they do not run along the rows of %s: %s%s",
                        at->path, buffer_text(&left_out), others > MOST_LISTED ? ", ..." : "");
    if (*at->unreadable.message)
        input_plan_note(at->plan, "not a column: %s", at->unreadable.message);
    buffer_free(&left_out);
    return status;
}

static int choose_in_group(struct choosing at, const struct vfs_names *paths,
                           struct vfs_names *chosen, struct error *error)
{
    int status = 0;
    for (size_t i = 0; !status && i < paths->list.count; i++)
        if (!strstr(paths->list.items[i], "/" NULLS_GROUP "/"))
            status = add_candidate(&at, paths->list.items[i], error);
    if (!status && at.candidates.count)
        status = choose_aligned(&at, chosen, error);
    ARRAY_FREE(&at.candidates);
    return status;
}

int choose_datasets(const char *path, const struct params *params, struct vfs_names *chosen,
                    struct input_plan *plan, struct error *error)
{
    const char *wanted = params_get(params, PARAM_HDF5_DATASET);
    hid_t file = hdf5_open(path, error);
    struct buffer names = {0};
    size_t count = file < 0 ? 0 : aligned_split_names(file, wanted ? wanted : "/", &names);
    int status = file < 0 ? -1 : names.failed ? error_no_memory(error) : 0;
    bool has_any = false;
    for (const char *name = names.data; !status && count--; name += strlen(name) + 1) {
        struct vfs_names paths = {0};
        const char *trimmed = name + strspn(name, " ");
        int is_group = dataset_list(file, trimmed, &paths, error);
        if (is_group < 0)
            status = error_prefix(error, "%s", path);
        else if (is_group)
            status = choose_in_group((struct choosing){path, params, .plan = plan}, &paths, chosen,
                                     error);
        else if (!vfs_names_add(chosen, trimmed))
            status = error_no_memory(error);
        has_any |= paths.list.count ||
                   (!is_group && dataset_exists(file, (struct dataset_choice){.name = trimmed},
                                                &(struct error){0}));
        vfs_names_free(&paths);
    }
    buffer_free(&names);
    hdf5_close(file);
    return status ? -1 : has_any;
}
