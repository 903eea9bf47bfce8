#include "hdf5/slab.h"

#include "base/units.h"
#include "hdf5/file.h"

#define CONVERSION_ROOM (256 * KIB)
#define FIRST_STRING_ROWS 16
#define STRING_BLOCK (64 * KIB)

/* ---- Variable-length strings and sequences, which the library asks room for one by one ---- */

static void *take_string_room(size_t size, void *context)
{
    struct slab *slab = context;
    if ((slab->string_bytes += size) > slab->string_limit)
        return NULL;
    if (size > slab->string_room) {
        char *block = malloc(MAX(size, STRING_BLOCK));
        if (!block || !ARRAY_PUSH(&slab->string_blocks, block)) {
            free(block);
            return NULL;
        }
        slab->string_next = block;
        slab->string_room = MAX(size, STRING_BLOCK);
    }
    slab->string_room -= size;
    slab->string_next += size;
    return slab->string_next - size;
}

static void keep_string_room(void *string, void *context)
{
    (void)string, (void)context;
}

static void drop_strings(struct slab *slab)
{
    while (slab->string_blocks.count)
        free(slab->string_blocks.items[--slab->string_blocks.count]);
    slab->string_room = slab->string_bytes = 0;
}

/* ---- Reading ---- */

static int refuse_long_row(const struct slab *slab, struct error *error)
{
    error_permanent(error, "%s is larger than the limit of %s; -D faro.record.maxsize raises it",
                    slab->is_whole ? "it is read whole, but" : "a row",
                    format_size(slab->row_limit).text);
    return dataset_blame(&slab->dataset, error);
}

static bool make_room_for_elements(struct slab *slab)
{
    const struct hdf5_dataset *dataset = &slab->dataset;
    const struct packing *packing = &dataset->packing;
    size_t count = slab->most_rows * dataset->row_elements;
    bool is_plain = !packing->masks && packing->scaling == SCALING_NONE;
    count += is_plain ? 0 : PACKING_BLOCK;
    slab->room_size = count * dataset->element.size;
    if (is_plain)
        return (slab->elements = slab->cells = malloc(MAX(slab->room_size, 1)));
    slab->elements = slab->cells = calloc(count, dataset->cell_size);
    slab->is_missing = calloc(count, sizeof(bool));
    if (packing->scaling != SCALING_NONE)
        slab->elements = slab->scaled = calloc(count, dataset->element.size);
    return slab->cells && slab->is_missing && slab->elements;
}

static char **room_of_elements(struct slab *slab)
{
    return slab->dataset.packing.scaling == SCALING_NONE ? &slab->cells : &slab->scaled;
}

void slab_use_room(struct slab *slab, void *room)
{
    if (!slab->room_is_lent)
        free(*room_of_elements(slab));
    slab->room_is_lent = true;
    slab->elements = *room_of_elements(slab) = room;
}

uint64_t slab_row_size(const struct slab *slab)
{
    return slab->dataset.row_elements * slab->dataset.element.size;
}

uint64_t slab_memory(const struct slab *slab, size_t most_rows)
{
    return slab->dataset.chunk_memory +
           (slab->is_whole || !slab->dataset.chunks_fit ? most_rows * slab_row_size(slab) : 0);
}

int slab_prepare(struct slab *slab, size_t most_rows, struct error *error)
{
    const struct hdf5_dataset *dataset = &slab->dataset;
    if (slab_row_size(slab) * (slab->is_whole ? most_rows : 1) > slab->row_limit)
        return refuse_long_row(slab, error);
    for (int i = 0; i < dataset->dimensions; i++)
        slab->shape[i] = dataset->shape[i];
    slab->shown = (faro_slab){.columns = dataset->row_elements * dataset->element.values,
                              .dimensions = dataset->dimensions,
                              .shape = slab->shape};
    slab->most_rows = most_rows;
    slab->next_rows = dataset->element.has_pointers ? FIRST_STRING_ROWS : slab->most_rows;
    slab->transfer = h5.Pcreate(h5.P_CLS_DATASET_XFER_ID);
    h5.Pset_vlen_mem_manager(slab->transfer, take_string_room, slab, keep_string_room, slab);
    /* The library would otherwise get and clear this room for each slab. */
    size_t room = CONVERSION_ROOM + 2 * (dataset->stored_row_size / MAX(dataset->row_elements, 1)) +
                  dataset->element.size;
    room = divide_up(room, 64) * 64;
    slab->conversion_room = calloc(2, room);
    if (!make_room_for_elements(slab) || !slab->conversion_room)
        return error_no_memory(error);
    h5.Pset_buffer(slab->transfer, room, slab->conversion_room, slab->conversion_room + room);
    return 0;
}

/* The library leaves alone what was never written and has no fill value. */
static void blank_cells(struct slab *slab, const hsize_t *count)
{
    const struct hdf5_dataset *dataset = &slab->dataset;
    size_t size = dataset->cell_size;
    for (int i = 0; i < dataset->axes; i++)
        size *= count[i];
    memcpy(slab->cells, dataset->blank.data, dataset->cell_size);
    for (size_t done = dataset->cell_size; done < size; done *= 2)
        memcpy(slab->cells + done, slab->cells, MIN(done, size - done));
}

static int read_rows(struct slab *slab, struct error *error)
{
    static const hsize_t origin[H5S_MAX_RANK];
    const struct hdf5_dataset *dataset = &slab->dataset;
    hsize_t start[H5S_MAX_RANK] = {(hsize_t)slab->shown.first_row};
    hsize_t count[H5S_MAX_RANK], stored[H5S_MAX_RANK];
    memcpy(count, dataset->shape, sizeof count);
    if (dataset->dimensions)
        count[0] = slab->shown.rows;
    if (dataset->may_have_gaps)
        blank_cells(slab, count);
    drop_strings(slab);
    slab->string_limit =
        slab->shown.rows > 1 && !slab->is_whole ? HDF5_READ_MEMORY : slab->row_limit;
    for (int i = 0; i < dataset->axes; i++) {
        if (start[i] >= dataset->extent[i])
            return 0;
        stored[i] = MIN(count[i], dataset->extent[i] - start[i]);
    }
    hid_t in_memory = h5.Screate_simple(dataset->axes, count, NULL);
    bool failed = (dataset->is_short && h5.Sselect_hyperslab(in_memory, H5S_SELECT_SET, origin,
                                                             NULL, stored, NULL) < 0) ||
                  (dataset->axes && h5.Sselect_hyperslab(dataset->space, H5S_SELECT_SET, start,
                                                         NULL, stored, NULL) < 0) ||
                  h5.Dread(dataset->set, dataset->element.type, in_memory, dataset->space,
                           slab->transfer, slab->cells) < 0;
    int status =
        failed ? hdf5_fail(error, "cannot read rows %llu to %llu", (unsigned long long)start[0],
                           (unsigned long long)(start[0] + slab->shown.rows - 1))
               : hdf5_check_io(error);
    hdf5_close(in_memory);
    return status;
}

/* The library itself allocates an attribute's strings and sequences. */
static int read_attribute(struct slab *slab, struct error *error)
{
    const struct hdf5_dataset *dataset = &slab->dataset;
    memset(slab->cells, 0, slab->room_size);
    slab->has_librarys_pointers = dataset->element.has_pointers;
    return h5.Aread(dataset->set, dataset->element.type, slab->cells) < 0
               ? hdf5_fail(error, "cannot read it")
               : hdf5_check_io(error);
}

static int unpack(struct slab *slab, struct error *error)
{
    const struct packing *packing = &slab->dataset.packing;
    size_t count = slab->shown.rows * slab->shown.columns;
    bool has_missing =
        packing->masks && packing_mask(packing, slab->cells, count, slab->is_missing);
    slab->has_missing_integers = has_missing && packing->scaling != SCALING_TO_DOUBLES;
    return packing->scaling == SCALING_NONE
               ? 0
               : packing_scale(packing, slab->cells, count, has_missing ? slab->is_missing : NULL,
                               slab->scaled, error);
}

int slab_read(struct slab *slab, uint64_t first_row, size_t rows, struct error *error)
{
    faro_slab *shown = &slab->shown;
    shown->first_row = (int64_t)first_row;
    shown->rows = rows;
    /* The size of strings shows only as they are read. */
    while (slab->dataset.attribute ? read_attribute(slab, error) : read_rows(slab, error)) {
        if (slab->string_bytes <= slab->string_limit)
            return dataset_blame(&slab->dataset, error);
        if (shown->rows == 1 || slab->is_whole)
            return refuse_long_row(slab, error);
        shown->rows = divide_up(shown->rows, 8);
    }
    if (dataset_shed_sources(&slab->dataset, error) || unpack(slab, error))
        return dataset_blame(&slab->dataset, error);
    if (slab->dataset.element.has_pointers)
        slab->next_rows =
            slab->string_bytes < SLAB_SIZE ? 2 * shown->rows : divide_up(shown->rows, 2);
    slab_views_outdate(&slab->views);
    return 0;
}

void slab_close(struct slab *slab)
{
    if (slab->has_librarys_pointers)
        h5.Treclaim(slab->dataset.element.type, slab->dataset.space, H5P_DEFAULT, slab->cells);
    slab_views_free(&slab->views);
    slab_use_room(slab, NULL);
    hdf5_close(slab->transfer);
    dataset_close(&slab->dataset);
    drop_strings(slab);
    ARRAY_FREE(&slab->string_blocks);
    free(slab->cells);
    free(slab->scaled);
    free(slab->is_missing);
    free(slab->conversion_room);
}
