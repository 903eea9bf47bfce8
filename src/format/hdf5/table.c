#include "format/hdf5/table.h"

#include "format/hdf5/attributes.h"
#include "format/schema.h"
#include "hdf5/file.h"

#define MOST_CHUNK_ROWS 8192
#define CHUNK_CELLS (MIB / sizeof(union cell))
#define MOST_WAITING_TEXT MIB

const char *const hdf5_column_names[HDF5_COLUMNS] = {"keys", "values"};

/* Gives the number of axes. */
static int shape_of_rows(const struct table_column *column, hsize_t rows, hsize_t *shape)
{
    shape[0] = rows;
    for (int i = 0; i < column->row.dimensions; i++)
        shape[i + 1] = column->row.sizes[i];
    return column->row.dimensions + 1;
}

/* A table that is complete before its first write takes only the room of its rows. */
static int create_set(struct hdf5_table *table, size_t index, bool is_whole, struct error *error)
{
    struct table_column *column = &table->columns[index];
    hsize_t shape[H5S_MAX_RANK], most[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    int axes = shape_of_rows(column, table->waiting, shape);
    shape_of_rows(column, is_whole ? table->waiting : H5S_UNLIMITED, most);
    shape_of_rows(column, MIN(most[0], table->chunk_rows), chunk);
    bool compresses = table->compresses && chunk[0];
    hid_t space = h5.Screate_simple(axes, shape, most);
    hid_t creation =
        cell_layout(column->type, axes, compresses || !is_whole ? chunk : NULL, compresses);
    column->stored_type = cell_type(column->type);
    column->set = h5.Dcreate2(table->group, hdf5_column_names[index], column->stored_type, space,
                              H5P_DEFAULT, creation, H5P_DEFAULT);
    int status = column->set < 0 ? hdf5_fail(error, "cannot write %s", table->path) : 0;
    hdf5_close(creation);
    hdf5_close(space);
    return status;
}

static int append_cells(const struct hdf5_table *table, struct table_column *column,
                        struct error *error)
{
    hsize_t total[H5S_MAX_RANK], added[H5S_MAX_RANK], start[H5S_MAX_RANK] = {table->written};
    int axes = shape_of_rows(column, table->written + table->waiting, total);
    shape_of_rows(column, table->waiting, added);
    for (size_t i = 0; column->type == FARO_TEXT && i < column->cells.count; i++)
        column->cells.items[i].string = column->text.data + column->cells.items[i].offset;
    if (table->written && h5.Dset_extent(column->set, total) < 0)
        return hdf5_fail(error, "cannot write %s", table->path);
    hid_t in_memory = h5.Screate_simple(axes, added, NULL);
    hid_t in_file = h5.Dget_space(column->set);
    bool failed = h5.Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, added, NULL) < 0 ||
                  h5.Dwrite(column->set, column->stored_type, in_memory, in_file, H5P_DEFAULT,
                            column->cells.items) < 0;
    int status = failed ? hdf5_fail(error, "cannot write %s", table->path) : hdf5_check_io(error);
    hdf5_close(in_file);
    hdf5_close(in_memory);
    return status;
}

static int flush(struct hdf5_table *table, bool is_last, struct error *error)
{
    for (size_t i = 0; i < HDF5_COLUMNS; i++) {
        struct table_column *column = &table->columns[i];
        if (column->type == FARO_NONE)
            continue;
        if (column->text.failed ||
            column->cells.count != table->waiting * shape_cells(&column->row, 0))
            return error_no_memory(error);
        if ((!column->set && create_set(table, i, is_last, error)) ||
            (table->waiting && append_cells(table, column, error)))
            return -1;
        column->cells.count = 0;
        buffer_truncate(&column->text, 0);
    }
    table->written += table->waiting;
    table->waiting = 0;
    return 0;
}

void hdf5_table_add_number(struct table_column *column, union cell cell)
{
    (void)ARRAY_PUSH(&column->cells, cell);
}

void hdf5_table_add_text(struct table_column *column, faro_bytes text)
{
    hdf5_table_add_number(column, (union cell){.offset = column->text.size});
    append_field(&column->text, text);
}

void hdf5_table_add_row(struct table_column *column, faro_bytes *cells)
{
    faro_bytes text;
    union cell cell;
    for (uint64_t left = column->type == FARO_NONE ? 0 : shape_cells(&column->row, 0); left;
         left--) {
        if (column->type != FARO_TEXT) {
            memcpy(&cell, cells->data, sizeof cell);
            hdf5_table_add_number(column, cell);
            *cells = bytes_after(*cells, sizeof cell);
        } else if (cut_field(cells, &text)) {
            hdf5_table_add_text(column, text);
        }
    }
}

int hdf5_table_end_row(struct hdf5_table *table, struct error *error)
{
    const struct table_column *keys = &table->columns[0], *values = &table->columns[1];
    if (!table->chunk_rows)
        table->chunk_rows =
            MAX(MIN(CHUNK_CELLS / shape_cells(&values->row, 0), MOST_CHUNK_ROWS), 1);
    return (table->written + ++table->waiting) % table->chunk_rows == 0 ||
                   keys->text.size + values->text.size > MOST_WAITING_TEXT
               ? flush(table, false, error)
               : 0;
}

int hdf5_table_finish(struct hdf5_table *table, const struct params *params, struct error *error)
{
    if (flush(table, true, error))
        return -1;
    hid_t keys = table->columns[0].set, values = table->columns[1].set;
    return values || keys ? attributes_write_own(values ? values : keys, params, error) : 0;
}

int hdf5_table_close(struct hdf5_table *table, int status, struct error *error)
{
    for (size_t i = 0; i < HDF5_COLUMNS; i++) {
        struct table_column *column = &table->columns[i];
        if (column->set > 0 && h5.Dclose(column->set) < 0 && !status)
            status = hdf5_fail(error, "cannot write %s", table->path);
        hdf5_close(column->stored_type);
        ARRAY_FREE(&column->cells);
        buffer_free(&column->text);
    }
    return status;
}
