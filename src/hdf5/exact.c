/* A slab's integers that no double holds. */
#include "base/number.h"
#include "hdf5/slab.h"

static bool is_of_64_bits(const struct value_run *run)
{
    return run->kind == RUN_INT64 || run->kind == RUN_UINT64;
}

static bool may_be_wide(const struct element *element, const char *field)
{
    for (size_t i = 0; i < element->runs.count; i++)
        if (is_of_64_bits(&element->runs.items[i]) &&
            run_is_in_field(&element->runs.items[i], field))
            return true;
    return false;
}

static bool has_wide(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_wide(values[i]))
            return true;
    return false;
}

/* Fills in one run of each element, of which there are `width` values in the field. */
static void fill_run(const struct slab *slab, const struct value_run *run, const double *values,
                     size_t width, faro_exact *to)
{
    size_t elements = slab->shown.rows * slab->dataset.row_elements;
    const char *from = slab->elements + run->offset;
    for (size_t element = 0; element < elements; element++, from += slab->dataset.element.size) {
        for (size_t i = 0, at = element * width; i < run->count; i++, at++)
            to[at] = is_of_64_bits(run) && is_wide(values[at])
                         ? exact_of_bits((uint64_t)run_integer(run, from + i * sizeof(int64_t)),
                                         values[at])
                         : (faro_exact){.rounded = values[at]};
    }
}

int slab_exact(struct slab *slab, const char *field, struct buffer *room, size_t *exact_count,
               struct error *error)
{
    const struct element *element = &slab->dataset.element;
    size_t count = room->size = *exact_count = 0;
    if (!may_be_wide(element, field))
        return 0;
    struct slab_request doubles = {.field = field, .type = FARO_DOUBLE};
    const double *values = slab_values(slab, doubles, &count, error);
    if (!values || !has_wide(values, count))
        return values ? 0 : -1;
    faro_exact *numbers = (void *)buffer_extend(room, count * sizeof *numbers);
    if (!numbers)
        return error_no_memory(error);
    size_t width = count / (slab->shown.rows * slab->dataset.row_elements);
    for (size_t i = 0, done = 0; i < element->runs.count; i++) {
        const struct value_run *run = &element->runs.items[i];
        if (run_is_in_field(run, field)) {
            fill_run(slab, run, values + done, width, numbers + done);
            done += run->count;
        }
    }
    *exact_count = count;
    return 0;
}
