#include "hdf5/aligned.h"

#include "codec/allowance.h"
#include "hdf5/file.h"
#include "hdf5/sources.h"

/* Splits grow to a band in which the chunks of all datasets end, but only so far. */
#define MOST_BAND_GROWTH 8
#define LARGEST_COMMON_BAND (4 * MIB)

int aligned_blame(const struct aligned *aligned, struct error *error)
{
    return error_prefix(error, "%s, dataset%s %s", aligned->slabs->dataset.path,
                        aligned->count > 1 ? "s" : "", buffer_text(&aligned->names));
}

/* ---- Opening ---- */

static bool is_in_file(hid_t file, const char *name)
{
    return dataset_exists(file, (struct dataset_choice){.name = name}, &(struct error){0}) > 0;
}

size_t aligned_split_names(hid_t file, const char *text, struct buffer *names)
{
    bool is_list = strpbrk(text, ",\\") && !is_in_file(file, text);
    size_t count = 0;
    do {
        for (; *text && !(is_list && *text == ','); text++) {
            text += is_list && *text == '\\' && (text[1] == ',' || text[1] == '\\');
            buffer_append(names, text, 1);
        }
        buffer_append(names, "", 1);
        count++;
    } while (*text && *++text);
    return count;
}

void aligned_append_name(struct buffer *list, const char *name)
{
    buffer_append(list, ",", list->size > 0);
    for (; *name; name++) {
        buffer_append(list, "\\", *name == ',' || *name == '\\');
        buffer_append(list, name, 1);
    }
}

static int add_dataset(struct aligned *aligned, const char *path, struct dataset_choice choice,
                       const struct params *params, struct error *error)
{
    struct hdf5_dataset *dataset = &aligned->slabs[aligned->count++].dataset;
    const struct hdf5_dataset *first = &aligned->slabs->dataset;
    if (dataset_open(dataset, path, choice, params, error))
        return -1;
    if (dataset->rows != first->rows)
        return error_permanent(error,
                               "in %s, %s has %llu rows, but %s has %llu; datasets that are read "
                               "side by side must be as long in their first dimension",
                               path, first->name, (unsigned long long)first->rows, dataset->name,
                               (unsigned long long)dataset->rows);
    buffer_printf(&aligned->names, "%s%s", dataset == first ? "" : ", ", dataset->name);
    aligned->rows = dataset->rows;
    aligned->stored_row_size += dataset->stored_row_size;
    return aligned->rows && aligned->stored_row_size > INT64_MAX / sizeof(double) / aligned->rows
               ? error_permanent(error, "the datasets of %s hold more than 1 EiB", path)
               : 0;
}

static uint64_t band_of(const struct hdf5_dataset *dataset)
{
    return MAX(MIN(dataset->chunk_rows, dataset->rows), 1);
}

static uint64_t greatest_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b, b = rest;
    }
    return a;
}

/* A chunk that a split cuts is decoded twice, so the largest are kept whole in any case. */
static uint64_t choose_band(const struct aligned *aligned)
{
    uint64_t band = 1, largest = 0;
    for (size_t i = 0; i < aligned->count; i++) {
        const struct hdf5_dataset *dataset = &aligned->slabs[i].dataset;
        if (band_of(dataset) > 1 && band_of(dataset) * dataset->stored_row_size > largest) {
            band = band_of(dataset);
            largest = band * dataset->stored_row_size;
        }
    }
    uint64_t most = MIN(MOST_BAND_GROWTH * band, LARGEST_COMMON_BAND / aligned->stored_row_size);
    for (size_t i = 0; i < aligned->count; i++) {
        uint64_t other = band_of(&aligned->slabs[i].dataset);
        uint64_t factor = other / greatest_divisor(band, other);
        if (factor <= most / band)
            band *= factor;
    }
    return band;
}

static int check_fields_apply(const struct aligned *aligned, struct error *error)
{
    for (size_t i = 0; i < aligned->count; i++)
        if (h5.Tget_class(aligned->slabs[i].dataset.element.type) == H5T_COMPOUND)
            return 0;
    error_permanent(error, "none is a compound, so " PARAM_HDF5_FIELDS " has nothing to choose");
    return aligned_blame(aligned, error);
}

int aligned_open(struct aligned *aligned, const char *path, const struct params *params,
                 struct error *error)
{
    *aligned = (struct aligned){0};
    hid_t file = hdf5_open(path, error);
    if (file < 0)
        return -1;
    const char *wanted = params_get(params, PARAM_HDF5_DATASET);
    struct buffer names = {0};
    size_t count = wanted ? aligned_split_names(file, wanted, &names) : 1;
    struct dataset_choice choice = {.fields = params_get(params, PARAM_HDF5_FIELDS),
                                    .may_lack_fields = count > 1};
    aligned->slabs = calloc(count, sizeof *aligned->slabs);
    int status = aligned->slabs && !names.failed ? 0 : error_no_memory(error);
    for (const char *name = names.data; !status && aligned->count < count;
         name = name ? name + strlen(name) + 1 : NULL) {
        bool has_spare_blanks = name && *name == ' ' && !is_in_file(file, name);
        choice.name = has_spare_blanks ? name + strspn(name, " ") : name;
        status = add_dataset(aligned, path, choice, params, error);
    }
    buffer_free(&names);
    hdf5_close(file);
    if (status || (choice.fields && check_fields_apply(aligned, error)))
        return -1;
    aligned->band = choose_band(aligned);
    return 0;
}

bool aligned_are_absent(const char *path, const struct params *params)
{
    const char *wanted = params_get(params, PARAM_HDF5_DATASET);
    struct error ignored;
    struct buffer names = {0};
    hid_t file = wanted ? hdf5_open(path, &ignored) : -1;
    size_t count = file < 0 ? 0 : aligned_split_names(file, wanted, &names);
    bool are_absent = count && !names.failed;
    for (const char *name = names.data; are_absent && count--; name += strlen(name) + 1)
        are_absent = !dataset_exists(
            file, (struct dataset_choice){.name = name + strspn(name, " ")}, &ignored);
    buffer_free(&names);
    hdf5_close(file);
    return are_absent;
}

/* ---- Reading ---- */

static size_t choose_rows(const struct aligned *aligned, uint64_t slab_size)
{
    uint64_t row_size = 0;
    for (size_t i = 0; i < aligned->count; i++) {
        const struct hdf5_dataset *dataset = &aligned->slabs[i].dataset;
        row_size += dataset->row_elements *
                    MAX(dataset->element.size, dataset->element.values * sizeof(double));
        /* Chunks that cannot stay decoded are decoded for each slab, so then slabs are few. */
        if (!dataset->chunks_fit)
            slab_size = HDF5_READ_MEMORY;
    }
    uint64_t rows = MAX(slab_size / MAX(row_size, 1), 1);
    if (rows >= aligned->rows)
        return aligned->end_row;
    uint64_t band = MAX(aligned->band, 1);
    return MIN(rows > band ? rows - rows % band : rows, aligned->end_row);
}

int aligned_prepare(struct aligned *aligned, uint64_t start, uint64_t length, uint64_t row_limit,
                    const struct params *params, struct error *error)
{
    uint64_t slab_size = SLAB_SIZE, first_row = divide_up(start, aligned->stored_row_size);
    if (params_get_size(params, PARAM_HDF5_SLAB_SIZE, &slab_size, error))
        return -1;
    aligned->end_row = divide_up(start + length, aligned->stored_row_size);
    if (aligned->end_row > aligned->rows) {
        error_permanent(error, "it has shrunk since the job began");
        return aligned_blame(aligned, error);
    }
    size_t most_rows = choose_rows(aligned, slab_size), columns = 0;
    bool is_ragged = false;
    for (struct slab *slab = aligned->slabs; slab < aligned->slabs + aligned->count; slab++) {
        slab->row_limit = row_limit;
        if (sources_check_rows(&slab->dataset, first_row, aligned->end_row, error) ||
            slab_prepare(slab, most_rows, error))
            return -1;
        aligned->memory += slab_memory(slab, most_rows);
        columns += slab->shown.columns;
        is_ragged |= slab->dataset.element.has_sequences;
    }
    aligned->shown = aligned->slabs->shown;
    aligned->shown.first_row = (int64_t)first_row;
    aligned->shown.columns = is_ragged ? 0 : columns;
    return allowance_ask((struct codec_need){FOR_DECODING, .now = aligned->memory}, error)
               ? aligned_blame(aligned, error)
               : 0;
}

int aligned_next(struct aligned *aligned, struct error *error)
{
    faro_slab *shown = &aligned->shown;
    shown->first_row += (int64_t)shown->rows;
    shown->rows = aligned->end_row - (uint64_t)shown->first_row;
    for (size_t i = 0; i < aligned->count; i++)
        shown->rows =
            MIN(shown->rows, MIN(aligned->slabs[i].next_rows, aligned->slabs[i].most_rows));
    if (!shown->rows)
        return 0;
    /* Where one can take only fewer rows, those before it are read again. */
    for (size_t i = 0; i < aligned->count;) {
        struct slab *slab = &aligned->slabs[i];
        if (slab_read(slab, (uint64_t)shown->first_row, shown->rows, error))
            return -1;
        i = i && slab->shown.rows < shown->rows ? 0 : i + 1;
        shown->rows = slab->shown.rows;
    }
    slab_views_outdate(&aligned->views);
    return 1;
}

void aligned_close(struct aligned *aligned)
{
    while (aligned->count)
        slab_close(&aligned->slabs[--aligned->count]);
    free(aligned->slabs);
    buffer_free(&aligned->names);
    slab_views_free(&aligned->views);
    *aligned = (struct aligned){0};
}
