#include "format/hdf5/column_set.h"

#include "format/hdf5/attributes.h"
#include "format/hdf5/cells.h"
#include "hdf5/file.h"

/* A chunk takes its whole room, so a column that starts with so few rows gets small ones. */
#define FEW_ROWS 512
#define CACHE_SLOTS 7

hid_t hdf5_boolean_type(void)
{
    hid_t type = h5.Tenum_create(h5.T_NATIVE_INT8);
    h5.Tenum_insert(type, "FALSE", &(int8_t){0});
    h5.Tenum_insert(type, "TRUE", &(int8_t){1});
    return type;
}

void append_path_of_nulls(struct buffer *to, const char *dataset)
{
    const char *name = basename(dataset);
    buffer_printf(to, "%.*s" NULLS_GROUP "/%s", (int)(name - dataset), dataset, name);
}

size_t column_set_row_size(const struct column_set *column)
{
    size_t size = h5.Tget_size(column->type);
    for (int i = 1; i < column->axes; i++)
        size *= column->shape[i];
    return size;
}

static hid_t create_set(const struct column_set *column, struct set_place place, const char *name,
                        hid_t type, int axes)
{
    hsize_t shape[H5S_MAX_RANK], most[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    for (int i = 1; i < axes; i++)
        shape[i] = most[i] = chunk[i] = column->shape[i];
    shape[0] = 0, most[0] = H5S_UNLIMITED, chunk[0] = column->chunk_rows;
    bool has_pointers = h5.Tget_class(type) == H5T_STRING || h5.Tget_class(type) == H5T_VLEN;
    hid_t space = h5.Screate_simple(axes, shape, most);
    hid_t creation =
        cell_layout(has_pointers ? FARO_TEXT : FARO_LONG, axes, chunk, place.compresses);
    hid_t access = h5.Pcreate(h5.P_CLS_DATASET_ACCESS_ID);
    h5.Pset_chunk_cache(access, CACHE_SLOTS, 2 * COLUMN_CHUNK_SIZE, 1);
    hid_t set = h5.Dcreate2(place.group, name, type, space, H5P_DEFAULT, creation, access);
    hdf5_close(access);
    hdf5_close(creation);
    hdf5_close(space);
    return set;
}

static int create_values(struct column_set *column, struct set_place place, size_t rows,
                         struct error *error)
{
    column->chunk_rows = MAX(COLUMN_CHUNK_SIZE / column_set_row_size(column), 1);
    if (rows < FEW_ROWS)
        column->chunk_rows = MIN(column->chunk_rows, FEW_ROWS);
    column->set = create_set(column, place, column->name, column->type, column->axes);
    return column->set < 0 ? hdf5_fail(error, "cannot write %s", place.path) : 0;
}

static int create_nulls(struct column_set *column, struct set_place place, struct error *error)
{
    struct buffer path = {0};
    append_path_of_nulls(&path, column->name);
    hid_t type = hdf5_boolean_type();
    int status =
        path.failed ? error_no_memory(error) : hdf5_make_groups(place.group, path.data, error);
    if (!status && (column->nulls = create_set(column, place, path.data, type, 1)) < 0)
        status = hdf5_fail(error, "cannot write %s", place.path);
    hdf5_close(type);
    buffer_free(&path);
    return status;
}

/* The shape counts them already. Without cells they stay zeros. */
static bool write_last_rows(const struct column_set *column, hid_t set, int axes, const void *cells,
                            size_t rows)
{
    hsize_t start[H5S_MAX_RANK] = {column->shape[0] - rows}, added[H5S_MAX_RANK];
    memcpy(added, column->shape, sizeof added);
    added[0] = rows;
    if (h5.Dset_extent(set, column->shape) < 0)
        return false;
    hid_t in_memory = h5.Screate_simple(axes, added, NULL), in_file = h5.Dget_space(set);
    hid_t type = set == column->set ? h5.Tcopy(column->type) : hdf5_boolean_type();
    bool is_written =
        !cells || (h5.Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, added, NULL) >= 0 &&
                   h5.Dwrite(set, type, in_memory, in_file, H5P_DEFAULT, cells) >= 0);
    hdf5_close(type);
    hdf5_close(in_file);
    hdf5_close(in_memory);
    return is_written;
}

static bool has_blank_value(const struct column_set *column, const char *cells, const char *is_null,
                            size_t rows)
{
    size_t size = h5.Tget_size(column->type), row_size = column_set_row_size(column);
    for (const char *at = cells;
         (at = memmem(at, rows * row_size - (size_t)(at - cells), &column->blank, size)); at++) {
        size_t offset = (size_t)(at - cells);
        if (offset % size == 0 && !(is_null && is_null[offset / row_size]))
            return true;
    }
    return false;
}

int column_set_append(struct column_set *column, struct set_place place, const void *cells,
                      const char *is_null, size_t rows, struct error *error)
{
    if (is_null && !memchr(is_null, true, rows))
        is_null = NULL;
    if ((!column->set && create_values(column, place, rows, error)) ||
        (is_null && !column->nulls && create_nulls(column, place, error)))
        return -1;
    if (column->may_mark_blank && has_blank_value(column, cells, is_null, rows))
        column->may_mark_blank = false;
    column->shape[0] += rows;
    return write_last_rows(column, column->set, column->axes, cells, rows) &&
                   (!column->nulls || write_last_rows(column, column->nulls, 1, is_null, rows))
               ? hdf5_check_io(error)
               : hdf5_fail(error, "cannot write %s", place.path);
}

int column_set_finish(struct column_set *column, struct set_place place, struct error *error)
{
    if (!column->set && create_values(column, place, 0, error))
        return -1;
    if (!column->nulls || !column->may_mark_blank)
        return 0;
    hid_t space = h5.Screate_simple(1, &(hsize_t){1}, NULL);
    hid_t fill =
        h5.Acreate2(column->set, "_FillValue", column->type, space, H5P_DEFAULT, H5P_DEFAULT);
    int status = h5.Awrite(fill, column->type, &column->blank) < 0
                     ? hdf5_fail(error, "cannot write %s", place.path)
                     : 0;
    hdf5_close(fill);
    hdf5_close(space);
    return status;
}

int column_set_close(struct column_set *column, struct set_place place, int status,
                     struct error *error)
{
    hid_t sets[] = {column->set, column->nulls};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (sets[i] > 0 && h5.Dclose(sets[i]) < 0 && !status)
            status = hdf5_fail(error, "cannot write %s", place.path);
    hdf5_close(column->type);
    free(column->name);
    return status;
}
