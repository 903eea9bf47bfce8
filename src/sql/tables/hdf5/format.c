/* HDF5 files as a table: its options, and how it gets its columns. */
#include "base/ascii.h"
#include "base/escape.h"
#include "format/hdf5/column_set.h"
#include "format/hdf5/parts.h"
#include "hdf5/aligned.h"
#include "hdf5/attribute.h"
#include "hdf5/file.h"
#include "hdf5/sources.h"
#include "sql/tables/hdf5/choice.h"
#include "sql/tables/hdf5/rows.h"
#include "sql/tables/options.h"
#include "sql/tables/selection.h"

#include <strings.h>

#define MAGIC "\211HDF\r\n\032\n"
/* Whose types are compared. */
#define DESCRIBED_FILES 8

static bool spell_names(json_t *value, struct buffer *to)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!json_is_string(json_array_get(value, i)))
            return false;
        aligned_append_name(to, json_string_value(json_array_get(value, i)));
    }
    return json_array_size(value) || spell_text(value, to);
}

static const struct table_option options[] = {
    {"", PARAM_HDF5_DATASET, spell_names},
    {"dataset", PARAM_HDF5_DATASET, spell_names},
    {"datasets", PARAM_HDF5_DATASET, spell_names},
    {"group", PARAM_HDF5_DATASET, spell_names},
    {"fields", PARAM_HDF5_FIELDS, spell_names},
    {"optional", PARAM_HDF5_OPTIONAL, spell_switch},
    {"as_stored", PARAM_HDF5_UNPACK, spell_opposite},
    {0},
};

static bool starts_as_hdf5(faro_bytes start)
{
    return bytes_start_with(start, MAGIC);
}

/* ---- Datasets ---- */

/* An output whose rows would be in NAME=VALUE directories has that file even without any. */
static bool joins_nothing(const struct input_plan *plan, const char *path)
{
    if (strcmp(basename(path), HDF5_JOINED_NAME) != 0 || hdf5_repeats_parts(plan, path))
        return false;
    struct error ignored;
    struct vfs_names datasets = {0};
    hid_t file = hdf5_open(path, &ignored);
    bool is_empty = file >= 0 && h5.Aexists(file, HDF5_JOINED_MARK) > 0 &&
                    dataset_list(file, "/", &datasets, &ignored) > 0 && !datasets.list.count;
    vfs_names_free(&datasets);
    hdf5_close(file);
    return is_empty;
}

static void drop_empty_joins(struct input_plan *plan)
{
    for (size_t i = plan->files.count; i-- > 0;) {
        struct input_file *file = &plan->files.items[i];
        if (!joins_nothing(plan, file->path))
            continue;
        free(file->path);
        memmove(file, file + 1, (--plan->files.count - i) * sizeof *file);
    }
}

/* From the first file that has any. Names that none has are left for planning to refuse. */
static int settle_datasets(struct table *table, struct error *error)
{
    struct input_plan *plan = &table->files;
    struct vfs_names chosen = {0};
    struct buffer list = {0};
    int found = 0;
    for (size_t i = 0; !found && i < plan->files.count; i++) {
        const char *path = plan->files.items[i].path;
        if (hdf5_repeats_parts(plan, path))
            continue;
        vfs_names_free(&chosen);
        if ((found = choose_datasets(path, &table->params, &chosen, plan, error)) > 0 &&
            !(table->first_file = strdup(path)))
            found = error_no_memory(error);
    }
    for (size_t i = 0; i < chosen.list.count; i++)
        aligned_append_name(&list, chosen.list.items[i]);
    if (found >= 0 && !list.size)
        found =
            error_permanent(error, "%s has no datasets%s", plan->files.items->path,
                            params_get(&table->params, PARAM_HDF5_DATASET) ? " in that group" : "");
    if (found >= 0)
        found = list.failed ? error_no_memory(error)
                            : params_set(&table->params, PARAM_HDF5_DATASET, list.data, error);
    vfs_names_free(&chosen);
    buffer_free(&list);
    return found < 0 ? -1 : 0;
}

/* From now on a file's size is that of its datasets, as its ranges count it. A file that only joins
 * the others is dropped, since it lies outside their NAME=VALUE directories. */
static void weigh_files(struct input_plan *plan)
{
    size_t kept = 0;
    for (size_t i = 0, range = 0; i < plan->files.count; i++) {
        struct input_file file = plan->files.items[i];
        size_t first = range;
        for (file.size = 0;
             range < plan->ranges.count && plan->ranges.items[range].path == file.path; range++)
            file.size += plan->ranges.items[range].length;
        if (range == first && !strcmp(basename(file.path), HDF5_JOINED_NAME))
            free(file.path);
        else
            plan->files.items[kept++] = file;
    }
    plan->files.count = kept;
}

/* ---- Columns ---- */

/* By its last name, unless another has that too. */
static const char *name_of_dataset(const struct aligned *aligned, size_t index)
{
    const char *path = aligned->slabs[index].dataset.name;
    for (size_t i = 0; i < aligned->count; i++)
        if (i != index && !strcasecmp(basename(aligned->slabs[i].dataset.name), basename(path)))
            return path + strspn(path, "/");
    return basename(path);
}

static int add_column(struct column_list *columns, json_t *details, const struct aligned *aligned,
                      size_t index, const struct held *held, struct error *error)
{
    struct buffer name = {0}, type = {0};
    append_as_utf8(&name, faro_text(held->name ? held->name : name_of_dataset(aligned, index)));
    while (!name.failed && column_list_find(columns, buffer_text(&name)) >= 0)
        buffer_printf(&name, "_1");
    bool failed = append_column_type(&type, &aligned->slabs[index].dataset, held, false, error) ||
                  column_list_add(columns, buffer_text(&name), type.data, error) ||
                  (details &&
                   json_object_set_new(
                       details, buffer_text(&name),
                       json_pack("{sI ss*}", "dataset", (json_int_t)index, "member", held->name)) &&
                   error_no_memory(error));
    buffer_free(&name);
    buffer_free(&type);
    return failed ? -1 : 0;
}

/* The members of a compound are the columns if it is alone. */
static int list_columns(const struct aligned *aligned, json_t *details, struct column_list *columns,
                        struct error *error)
{
    int status = 0;
    for (size_t i = 0; !status && i < aligned->count; i++) {
        struct held row;
        status = held_of_row(&row, &aligned->slabs[i].dataset, error);
        bool is_table = aligned->count == 1 && row.form == HELD_COMPOUND;
        for (size_t part = 0; !status && part < (is_table ? row.parts.count : 1); part++)
            status = add_column(columns, details, aligned, i,
                                is_table ? &row.parts.items[part] : &row, error);
        held_free(&row);
    }
    return status;
}

static int describe_file(struct table *table, const char *path, struct duck *duck,
                         struct error *error)
{
    bool is_first = !table->columns.list.count;
    struct aligned aligned;
    struct column_list given = {0}, described = {0};
    bool failed =
        aligned_open(&aligned, path, &table->params, error) ||
        list_columns(&aligned, is_first ? table->details : NULL, &given, error) ||
        (spell_types(&given, duck, &described, error) && error_prefix(error, "%s", path)) ||
        widen_columns(&table->columns, &described, is_first, duck, error);
    /* Faro's own columns mark their NULLs apart, and any value may be data. */
    if (!failed && is_first && attribute_exists(aligned.slabs->dataset.set, COLUMN_VERSION_MARK))
        failed = params_set(&table->params, PARAM_HDF5_UNPACK, "false", error);
    table->rows = MAX(table->rows, table->files.total_bytes / MAX(aligned.stored_row_size, 1));
    aligned_close(&aligned);
    column_list_free(&given);
    column_list_free(&described);
    return failed ? -1 : 0;
}

static int describe(struct table *table, struct duck *duck, struct error *error)
{
    drop_empty_joins(&table->files);
    if (!table->files.files.count)
        return 0;
    if (settle_datasets(table, error) || hdf5_plan_files(&table->files, &table->params, error) ||
        (!table->first_file && error_permanent(error, "no file has those datasets")) ||
        describe_file(table, table->first_file, duck, error))
        return -1;
    weigh_files(&table->files);
    for (size_t i = 1; i < table->files.files.count; i++) {
        const struct input_file *file = &table->files.files.items[i];
        if (file->size && is_spread_file(table, i, DESCRIBED_FILES) &&
            describe_file(table, file->path, duck, error))
            return -1;
    }
    return 0;
}

const struct table_format hdf5_table_format = {
    .name = "hdf5",
    .extensions = (const char *const[]){".h5", ".hdf5", ".hdf", ".he5", ".nc", ".nc4", NULL},
    .functions = (const char *const[]){"read_hdf5", NULL},
    .options = options,
    .is_unknown_to_duckdb = true,
    .starts_so = starts_as_hdf5,
    .describe = describe,
    .select = select_hdf5_rows,
};
