#include "format/hdf5/part_reader.h"

#include "base/numbers/number.h"
#include "hdf5/aligned.h"
#include "hdf5/file.h"

#include <stdio.h>

/* Values are copied as they are stored, whatever attributes the job has given them. */
static int choose_columns(struct params *params, const char *names, size_t slab_size,
                          struct error *error)
{
    char size[24];
    snprintf(size, sizeof size, "%zu", MAX(MIN(slab_size, SLAB_SIZE), 1));
    return params_set(params, PARAM_HDF5_DATASET, names, error) ||
                   params_set(params, PARAM_HDF5_UNPACK, "false", error) ||
                   params_set(params, PARAM_HDF5_SLAB_SIZE, size, error)
               ? -1
               : 0;
}

static int describe_column(struct part_reader *part, size_t index, struct array_shape *row,
                           struct error *error)
{
    struct params params = {0};
    struct hdf5_dataset dataset = {0};
    struct dataset_choice choice = {.name = hdf5_column_names[index]};
    bool failed = choose_columns(&params, choice.name, SLAB_SIZE, error) ||
                  dataset_open(&dataset, part->path, choice, &params, error);
    if (!failed) {
        enum run_kind kind = dataset.element.runs.items->kind;
        part->types[index] = kind == RUN_INT64    ? FARO_LONG
                             : kind == RUN_DOUBLE ? FARO_DOUBLE
                                                  : FARO_TEXT;
        part->rows = dataset.rows;
        row->dimensions = MAX(dataset.dimensions, 1) - 1;
        for (int i = 0; i < row->dimensions; i++)
            row->sizes[i] = dataset.shape[i + 1];
    }
    dataset_close(&dataset);
    params_free(&params);
    return failed ? -1 : 0;
}

int part_reader_open(struct part_reader *part, char *path, struct array_shape *row,
                     struct error *error)
{
    *part = (struct part_reader){.path = path, .types = {FARO_NONE, FARO_NONE}};
    row->dimensions = 0;
    hid_t file = hdf5_open(path, error);
    int status = file < 0 ? -1 : 0;
    for (size_t i = 0; !status && i < HDF5_COLUMNS; i++)
        if (h5.Lexists(file, hdf5_column_names[i], H5P_DEFAULT))
            status = describe_column(part, i, row, error);
    hdf5_close(file);
    return status;
}

static int append_slab(struct part_reader *part, struct aligned *aligned, const faro_type *types,
                       struct error *error)
{
    const char *values[HDF5_COLUMNS] = {0};
    size_t count, columns = MIN(aligned->count, HDF5_COLUMNS);
    for (size_t i = 0; i < columns; i++)
        if (!(values[i] = slab_values(&aligned->slabs[i], (struct slab_request){.type = types[i]},
                                      &count, error)))
            return -1;
    for (size_t row = 0; row < aligned->shown.rows; row++) {
        for (size_t i = 0; i < columns; i++) {
            size_t width = aligned->slabs[i].shown.columns;
            const char *first = values[i] + row * width * slab_value_size(types[i]);
            const faro_bytes *texts = (const void *)first;
            if (types[i] != FARO_TEXT)
                buffer_append(&part->bytes, first, width * sizeof(union cell));
            for (size_t n = 0; types[i] == FARO_TEXT && n < width; n++) {
                append_field(&part->bytes, texts[n]);
            }
        }
    }
    part->rows_read += aligned->shown.rows;
    return part->bytes.failed ? error_no_memory(error) : 0;
}

int part_reader_fill(struct part_reader *part, bool with_values, struct error *error)
{
    if (part->rest.size || part->rows_read == part->rows)
        return 0;
    bool has_keys = part->types[0] != FARO_NONE;
    bool has_both = has_keys && with_values && part->types[1] != FARO_NONE;
    const char *names = has_both ? "keys,values" : hdf5_column_names[!has_keys];
    struct params params = {0};
    struct aligned aligned = {0};
    buffer_truncate(&part->bytes, 0);
    bool failed = choose_columns(&params, names, part->read_size, error) ||
                  aligned_open(&aligned, part->path, &params, error) ||
                  aligned_prepare(&aligned, part->rows_read * aligned.stored_row_size,
                                  (part->rows - part->rows_read) * aligned.stored_row_size,
                                  2 * (uint64_t)MAX_RECORD_LIMIT, &params, error);
    while (!failed && part->bytes.size < part->read_size && part->rows_read < part->rows)
        failed = aligned_next(&aligned, error) < 0 ||
                 append_slab(part, &aligned, part->types + !has_keys, error);
    aligned_close(&aligned);
    params_free(&params);
    part->rest = buffer_bytes(&part->bytes);
    return failed ? -1 : 0;
}

faro_bytes part_reader_key(const struct part_reader *part, char room[COPY_SLACK])
{
    if (part->types[0] == FARO_TEXT)
        return bytes_of(part->rest.data, strlen(part->rest.data));
    union cell key;
    memcpy(&key, part->rest.data, sizeof key);
    return part->types[0] == FARO_LONG ? long_encode(room, key.integer)
                                       : double_encode(room, key.real);
}

int part_reader_check_order(struct part_reader *part, const struct output_request *request,
                            bool *is_sorted, struct error *error)
{
    struct buffer previous = {0};
    int status = 0;
    *is_sorted = true;
    while (*is_sorted && !(status = part_reader_fill(part, false, error)) && part->rest.size) {
        char room[COPY_SLACK];
        faro_bytes key = part_reader_key(part, room);
        *is_sorted = bytes_compare(buffer_bytes(&previous), key) <= 0;
        buffer_truncate(&previous, 0);
        buffer_append(&previous, key.data, key.size);
        part->rest = bytes_after(part->rest,
                                 part->types[0] == FARO_TEXT ? key.size + 1 : sizeof(union cell));
        output_note_activity(request);
    }
    if (previous.failed)
        status = error_no_memory(error);
    buffer_free(&previous);
    part_reader_rewind(part);
    return status;
}

void part_reader_rewind(struct part_reader *part)
{
    buffer_free(&part->bytes);
    part->rest = FARO_EMPTY;
    part->rows_read = 0;
}

void part_reader_close(struct part_reader *part)
{
    part_reader_rewind(part);
    free(part->path);
}
