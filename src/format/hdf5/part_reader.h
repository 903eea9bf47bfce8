/* Reading a job's own HDF5 part back, row by row. It keeps no file open between calls, so there can
 * be any number. */
#ifndef FARO_FORMAT_HDF5_PART_READER_H
#define FARO_FORMAT_HDF5_PART_READER_H

#include "format/hdf5/table.h"

/* Its holder closes it, also after an error. */
struct part_reader {
    char *path;
    uint64_t rows;
    faro_type types[HDF5_COLUMNS];

    size_t read_size; /* for the holder to set */
    uint64_t rows_read;
    struct buffer bytes;
    faro_bytes rest; /* of those: whole rows, each a key and a value as table_add_row takes them */
};

/* Takes the path over. Gives the shape of a value. */
int part_reader_open(struct part_reader *part, char *path, struct array_shape *row,
                     struct error *error);
/* Sees to it that `rest` is empty only at the end. */
int part_reader_fill(struct part_reader *part, bool with_values, struct error *error);
/* The next row's key, in a form that byte order sorts. */
faro_bytes part_reader_key(const struct part_reader *part, char room[COPY_SLACK]);
/* Reads all the keys. Then it is at the start again. */
int part_reader_check_order(struct part_reader *part, const struct output_request *request,
                            bool *is_sorted, struct error *error);
/* Lets go of the memory, and goes back to the start. */
void part_reader_rewind(struct part_reader *part);
void part_reader_close(struct part_reader *part);

#endif
