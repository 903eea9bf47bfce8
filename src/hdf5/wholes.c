#include "hdf5/wholes.h"

#include "codec/allowance.h"
#include "hdf5/file.h"
#include "hdf5/sources.h"

static bool is_chosen(const struct hdf5_dataset *dataset, struct dataset_choice choice)
{
    return !strcmp(dataset->name, choice.name) &&
           (dataset->attribute && choice.attribute ? !strcmp(dataset->attribute, choice.attribute)
                                                   : dataset->attribute == choice.attribute);
}

static int read_whole(struct wholes *wholes, struct slab *slab, struct dataset_choice choice,
                      struct error *error)
{
    struct hdf5_dataset *dataset = &slab->dataset;
    if (dataset_open(dataset, wholes->path, choice, wholes->params, error) ||
        (!choice.attribute && sources_check_all(dataset, error)) ||
        slab_prepare(slab, dataset->rows, error))
        return -1;
    /* A job may ask for values as they are not held, which takes a copy. */
    uint64_t memory = wholes->memory + slab_memory(slab, dataset->rows) +
                      dataset->rows * slab->shown.columns * sizeof(double);
    if (allowance_ask((struct codec_need){FOR_DECODING, .now = memory}, error))
        return dataset_blame(dataset, error);
    wholes->memory = memory;
    return dataset->rows ? slab_read(slab, 0, dataset->rows, error) : 0;
}

struct slab *wholes_get(struct wholes *wholes, struct dataset_choice choice, struct error *error)
{
    for (size_t i = 0; i < wholes->slabs.count; i++)
        if (is_chosen(&wholes->slabs.items[i]->dataset, choice))
            return wholes->slabs.items[i];
    struct slab *slab = allocate_zeroed(sizeof *slab, error);
    if (!slab)
        return NULL;
    slab->is_whole = true;
    slab->row_limit = wholes->size_limit;
    if (!read_whole(wholes, slab, choice, error)) {
        if (ARRAY_PUSH(&wholes->slabs, slab)) /* NOLINT(bugprone-sizeof-expression) */
            return slab;
        error_no_memory(error);
    }
    slab_close(slab);
    free(slab);
    return NULL;
}

int wholes_have(const struct wholes *wholes, struct dataset_choice choice, struct error *error)
{
    hid_t file = hdf5_open(wholes->path, error);
    if (file < 0)
        return -1;
    int found = dataset_exists(file, choice, error);
    hdf5_close(file);
    return found < 0 ? error_prefix(error, "%s", wholes->path) : found;
}

void wholes_free(struct wholes *wholes)
{
    for (size_t i = 0; i < wholes->slabs.count; i++) {
        slab_close(wholes->slabs.items[i]);
        free(wholes->slabs.items[i]);
    }
    ARRAY_FREE(&wholes->slabs);
}
