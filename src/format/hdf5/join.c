/* The file that holds the records of all of a job's HDF5 parts. It needs none of them afterwards,
 * so it can be copied alone. */
#include "format/files/output_names.h"
#include "format/hdf5/attributes.h"
#include "format/hdf5/column_sets.h"
#include "format/hdf5/part_reader.h"
#include "hdf5/file.h"
#include "hdf5/sources.h"
#include "vfs/vfs.h"

#define NAMED_GROUP "/named"
/* For the rows that wait, of all the parts together. */
#define READ_MEMORY (8 * MIB)
#define LEAST_READ (4 * KIB)

struct joining {
    const char *output;
    const struct output_request *request;
    bool may_merge, compresses;
    hid_t file;
    struct error *error;
};

/* The parts of one directory, on their way into a table. */
struct merging {
    ARRAY(struct part_reader) parts;
    struct hdf5_table table;
    bool is_by_key;
};

static bool is_part(const struct vfs_entry *entry)
{
    const char *extension = strrchr(entry->name, '.');
    return entry->status.kind == VFS_FILE && extension && !strcmp(extension, HDF5_PART_EXTENSION) &&
           starts_with(entry->name, PART_PREFIX);
}

/* Past part 99,999, byte order is no longer the parts' order. */
static int compare_names(const void *a, const void *b)
{
    const char *first = ((const struct vfs_entry *)a)->name,
               *second = ((const struct vfs_entry *)b)->name;
    return strlen(first) == strlen(second) ? strcmp(first, second)
                                           : (int)strlen(first) - (int)strlen(second);
}

static int add_part(struct merging *merging, const char *directory, const char *name,
                    struct error *error)
{
    char *path = vfs_join(directory, name, error);
    if (!path || !ARRAY_PUSH(&merging->parts, (struct part_reader){0})) {
        free(path);
        return error_no_memory(error);
    }
    struct part_reader *part = &merging->parts.items[merging->parts.count - 1];
    struct table_column *keys = &merging->table.columns[0], *values = &merging->table.columns[1];
    struct array_shape row;
    if (part_reader_open(part, path, &row, error))
        return -1;
    if (merging->parts.count == 1) {
        keys->type = part->types[0];
        values->type = part->types[1];
        values->row = row;
    }
    return keys->type == part->types[0] && values->type == part->types[1] &&
                   shapes_equal(&values->row, &row)
               ? 0
               : error_permanent(error, "%s has other datasets than the parts before it", path);
}

static int choose_order(const struct joining *joining, struct merging *merging)
{
    size_t count = merging->parts.count;
    merging->is_by_key =
        joining->may_merge && count > 1 && merging->table.columns[0].type != FARO_NONE;
    for (size_t i = 0; i < count; i++) {
        struct part_reader *part = &merging->parts.items[i];
        part->read_size = READ_MEMORY / 2;
        if (merging->is_by_key &&
            part_reader_check_order(part, joining->request, &merging->is_by_key, joining->error))
            return -1;
    }
    for (size_t i = 0; merging->is_by_key && i < count; i++)
        merging->parts.items[i].read_size = MAX(READ_MEMORY / 2 / count, LEAST_READ);
    return 0;
}

static int copy_row(const struct joining *joining, struct merging *merging,
                    struct part_reader *part)
{
    hdf5_table_add_row(&merging->table.columns[0], &part->rest);
    hdf5_table_add_row(&merging->table.columns[1], &part->rest);
    output_note_activity(joining->request);
    return hdf5_table_end_row(&merging->table, joining->error)
               ? -1
               : part_reader_fill(part, true, joining->error);
}

static int copy_in_turn(const struct joining *joining, struct merging *merging)
{
    for (size_t i = 0; i < merging->parts.count; i++) {
        struct part_reader *part = &merging->parts.items[i];
        if (part_reader_fill(part, true, joining->error))
            return -1;
        while (part->rest.size)
            if (copy_row(joining, merging, part))
                return -1;
        part_reader_rewind(part);
    }
    return 0;
}

static bool comes_first(const struct part_reader *a, const struct part_reader *b)
{
    char rooms[2][COPY_SLACK];
    int order = bytes_compare(part_reader_key(a, rooms[0]), part_reader_key(b, rooms[1]));
    return order ? order < 0 : a < b;
}

/* The heap has the parts with rows left, and the next row's on top. */
static void sink(struct part_reader **heap, size_t count, size_t at)
{
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && comes_first(heap[child + 1], heap[child]))
            child++;
        struct part_reader *parent = heap[at];
        if (comes_first(parent, heap[child]))
            return;
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static int merge_by_key(const struct joining *joining, struct merging *merging)
{
    struct part_reader **heap =
        (struct part_reader **)calloc(merging->parts.count, sizeof(struct part_reader *));
    size_t count = 0;
    int status = heap ? 0 : error_no_memory(joining->error);
    for (size_t i = 0; !status && i < merging->parts.count; i++) {
        status = part_reader_fill(&merging->parts.items[i], true, joining->error);
        if (merging->parts.items[i].rest.size)
            heap[count++] = &merging->parts.items[i];
    }
    for (size_t i = count / 2; !status && i-- > 0;)
        sink(heap, count, i);
    while (!status && count && !(status = copy_row(joining, merging, *heap))) {
        if (!(*heap)->rest.size)
            *heap = heap[--count];
        sink(heap, count, 0);
    }
    free((void *)heap);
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

static int join_parts(struct joining *joining, const char *directory,
                      const struct vfs_entries *entries, hid_t group)
{
    const struct output_request *request = joining->request;
    struct merging merging = {.table = {group, request->path, .compresses = joining->compresses}};
    int status = 0;
    for (size_t i = 0; !status && i < entries->list.count; i++) {
        if (is_part(&entries->list.items[i]))
            status = add_part(&merging, directory, entries->list.items[i].name, joining->error);
        output_note_activity(request);
    }
    if (!status && merging.parts.count) {
        if (choose_order(joining, &merging) ||
            (merging.is_by_key ? merge_by_key : copy_in_turn)(joining, &merging) ||
            hdf5_table_finish(&merging.table, request->params, joining->error))
            status = -1;
    }
    for (size_t i = 0; i < merging.parts.count; i++)
        part_reader_close(&merging.parts.items[i]);
    ARRAY_FREE(&merging.parts);
    return hdf5_table_close(&merging.table, status, joining->error);
}

static int join_columns(struct joining *joining, const char *directory,
                        const struct vfs_entries *entries, hid_t group)
{
    const struct output_request *request = joining->request;
    struct error *error = joining->error;
    struct column_sets sets;
    bool has_parts = false;
    int status = column_sets_init(&sets, request->params, error);
    sets.place = (struct set_place){group, request->path, joining->compresses};
    for (size_t i = 0; !status && i < entries->list.count; i++) {
        if (!is_part(&entries->list.items[i]))
            continue;
        char *path = vfs_join(directory, entries->list.items[i].name, error);
        status = path ? column_sets_add_part(&sets, path, request->activity, error) : -1;
        has_parts = true;
        free(path);
    }
    if (!status && has_parts)
        status = column_sets_finish(&sets, request->params, error);
    return column_sets_close(&sets, status, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): the length of a path bounds it */
static int join_directory(struct joining *joining, const char *directory)
{
    const char *inside = directory + strlen(joining->output);
    struct vfs_entries entries = {0};
    hid_t group = *inside ? make_group(joining, inside) : 0;
    bool failed = group < 0 || vfs_list_entries(directory, &entries, joining->error);
    bool has_columns = params_get(joining->request->params, PARAM_OUTPUT_COLUMNS);
    if (entries.list.count)
        qsort(entries.list.items, entries.list.count, sizeof *entries.list.items, compare_names);
    failed = failed || (has_columns ? join_columns : join_parts)(joining, directory, &entries,
                                                                 group ? group : joining->file);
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
    int32_t version = JOINED_WITH_RECORDS;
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

int hdf5_join_parts(const char *output, const struct output_request *request, bool may_merge,
                    struct error *error)
{
    struct hdf5_draft draft;
    struct error later;
    const struct codec *codec;
    if (codec_for_output(request->params, &codec, error) ||
        hdf5_create(&draft, request->path, request->scratch, error))
        return -1;
    struct joining joining = {output, request, may_merge, codec != NULL, draft.file, error};
    bool failed = mark(draft.file, error) || join_directory(&joining, output) ||
                  attributes_write_placed(draft.file, request->params, error);
    draft.failed |= failed;
    return hdf5_finish(&draft, failed ? &later : error);
}
