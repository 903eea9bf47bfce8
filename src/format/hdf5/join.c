/* The file that shows a job's HDF5 parts as one. It names them by relative paths, which the library
 * follows from wherever that file lies, so the output can be moved. */
#include "format/hdf5/parts.h"
#include "format/output_names.h"
#include "hdf5/file.h"
#include "hdf5/sources.h"
#include "vfs/vfs.h"

#define JOINED_VERSION 1
#define NAMED_GROUP "/named"

struct joining {
    const char *output;
    hid_t file;
    struct error *error;
};

struct part {
    const char *name;
    hsize_t rows;
};

/* The parts of one directory. They all have the columns and the types of the first. */
struct part_list {
    ARRAY(struct part) parts;
    hid_t types[HDF5_COLUMNS];
    hsize_t rows;
};

static bool is_part(const struct vfs_entry *entry)
{
    const char *extension = strrchr(entry->name, '.');
    return entry->status.kind == VFS_FILE && extension && !strcmp(extension, HDF5_PART_EXTENSION) &&
           starts_with(entry->name, HDF5_PART_PREFIX);
}

/* Past part 99,999, byte order is no longer the parts' order. */
static int compare_parts(const void *a, const void *b)
{
    const char *first = ((const struct part *)a)->name, *second = ((const struct part *)b)->name;
    return strlen(first) == strlen(second) ? strcmp(first, second)
                                           : (int)strlen(first) - (int)strlen(second);
}

static int add_part(struct part_list *list, const char *directory, const char *name,
                    struct error *error)
{
    struct part part = {name, 0};
    char *path = vfs_join(directory, name, error);
    hid_t file = path ? hdf5_open(path, error) : -1;
    int status = file < 0 ? -1 : 0;
    for (size_t i = 0; !status && i < HDF5_COLUMNS; i++) {
        if (!list->types[i] && !h5.Lexists(file, hdf5_column_names[i], H5P_DEFAULT))
            continue;
        hid_t set = h5.Dopen2(file, hdf5_column_names[i], H5P_DEFAULT);
        if (set < 0) {
            status = hdf5_fail(error, "cannot read %s", path);
            break;
        }
        hid_t space = h5.Dget_space(set), type = h5.Dget_type(set);
        part.rows = (hsize_t)h5.Sget_simple_extent_npoints(space);
        if (!list->types[i])
            list->types[i] = h5.Tcopy(type);
        hdf5_close(type);
        hdf5_close(space);
        hdf5_close(set);
    }
    list->rows += part.rows;
    if (!status && part.rows && !ARRAY_PUSH(&list->parts, part))
        status = error_no_memory(error);
    hdf5_close(file);
    free(path);
    return status;
}

/* `inside` is empty, or a slash and a named output. In a source's name, % starts a pattern. */
static void name_source(struct buffer *source, const char *inside, const char *part)
{
    buffer_truncate(source, 0);
    for (const char *at = inside + (*inside != '\0'); *at; at++)
        buffer_printf(source, *at == '%' ? "%%%c" : "%c", *at);
    buffer_printf(source, "%s%s", *inside ? "/" : "", part);
}

static int join_column(struct joining *joining, const char *inside, const struct part_list *list,
                       size_t column, hid_t group)
{
    hid_t whole = h5.Screate_simple(1, &list->rows, NULL);
    hid_t creation = hdf5_timeless(h5.P_CLS_DATASET_CREATE_ID), set = -1;
    struct buffer source = {0};
    hsize_t start = 0;
    int status = 0;
    for (size_t i = 0; !status && i < list->parts.count; start += list->parts.items[i++].rows) {
        const struct part *part = &list->parts.items[i];
        hid_t in_part = h5.Screate_simple(1, &part->rows, NULL);
        name_source(&source, inside, part->name);
        if (source.failed ||
            h5.Sselect_hyperslab(whole, H5S_SELECT_SET, &start, NULL, &part->rows, NULL) < 0 ||
            h5.Pset_virtual(creation, whole, source.data, hdf5_column_names[column], in_part) < 0)
            status = hdf5_fail(joining->error, "cannot join %s", part->name);
        hdf5_close(in_part);
    }
    if (!status && (set = h5.Dcreate2(group, hdf5_column_names[column], list->types[column], whole,
                                      H5P_DEFAULT, creation, H5P_DEFAULT)) < 0)
        status =
            hdf5_fail(joining->error, "cannot join the parts of %s%s", joining->output, inside);
    hdf5_close(set);
    hdf5_close(creation);
    hdf5_close(whole);
    buffer_free(&source);
    return status;
}

/* A named output's group has its name, under NAMED_GROUP. */
static hid_t make_group(struct joining *joining, const char *inside)
{
    struct buffer name = {0};
    buffer_printf(&name, NAMED_GROUP "%s", inside);
    hid_t creation = hdf5_timeless(h5.P_CLS_GROUP_CREATE_ID);
    hid_t group =
        h5.Gcreate2(joining->file, buffer_text(&name), H5P_DEFAULT, creation, H5P_DEFAULT);
    if (group < 0)
        hdf5_fail(joining->error, "cannot make the group %s", buffer_text(&name));
    hdf5_close(creation);
    buffer_free(&name);
    return group;
}

static int join_parts(struct joining *joining, const char *inside, const char *directory,
                      const struct vfs_entries *entries, hid_t group)
{
    struct part_list list = {0};
    int status = 0;
    for (size_t i = 0; !status && i < entries->list.count; i++)
        if (is_part(&entries->list.items[i]))
            status = add_part(&list, directory, entries->list.items[i].name, joining->error);
    if (list.parts.count)
        qsort(list.parts.items, list.parts.count, sizeof *list.parts.items, compare_parts);
    for (size_t i = 0; i < HDF5_COLUMNS; i++) {
        if (!status && list.types[i])
            status = join_column(joining, inside, &list, i, group);
        hdf5_close(list.types[i]);
    }
    ARRAY_FREE(&list.parts);
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): the length of a path bounds it */
static int join_directory(struct joining *joining, const char *directory)
{
    const char *inside = directory + strlen(joining->output);
    struct vfs_entries entries = {0};
    hid_t group = *inside ? make_group(joining, inside) : 0;
    bool failed = group < 0 || vfs_list_entries(directory, &entries, joining->error) ||
                  join_parts(joining, inside, directory, &entries, group ? group : joining->file);
    for (size_t i = 0; !failed && i < entries.list.count; i++) {
        const struct vfs_entry *entry = &entries.list.items[i];
        if (entry->status.kind != VFS_DIRECTORY ||
            (!*inside && !strcmp(entry->name, LOG_DIRECTORY)))
            continue;
        char *child = vfs_join(directory, entry->name, joining->error);
        failed = !child || (!group && (group = make_group(joining, "")) < 0) ||
                 join_directory(joining, child);
        free(child);
    }
    hdf5_close(group);
    vfs_entries_free(&entries);
    return failed ? -1 : 0;
}

static int mark(hid_t file, struct error *error)
{
    int32_t version = JOINED_VERSION;
    hid_t space = h5.Screate_simple(0, NULL, NULL);
    hid_t attribute =
        h5.Acreate2(file, HDF5_JOINED_MARK, h5.T_NATIVE_INT32, space, H5P_DEFAULT, H5P_DEFAULT);
    int status = h5.Awrite(attribute, h5.T_NATIVE_INT32, &version) < 0
                     ? hdf5_fail(error, "cannot write " HDF5_JOINED_NAME)
                     : 0;
    hdf5_close(attribute);
    hdf5_close(space);
    return status;
}

int hdf5_join_parts(const char *output, const char *path, const char *scratch, struct error *error)
{
    struct hdf5_draft draft;
    struct error later;
    if (hdf5_create(&draft, path, scratch, error))
        return -1;
    struct joining joining = {output, draft.file, error};
    bool failed = mark(draft.file, error) || join_directory(&joining, output);
    draft.failed |= failed;
    return hdf5_finish(&draft, failed ? &later : error);
}
