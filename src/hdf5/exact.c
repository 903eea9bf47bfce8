/* A slab's integers that no double holds. */
#include "base/numbers/number.h"
#include "hdf5/slab.h"

static bool is_of_64_bits(const struct value_run *run)
{
    return run->kind == RUN_INT64 || run->kind == RUN_UINT64;
}

/* NOLINTNEXTLINE(misc-no-recursion): an item has no sequences */
static bool may_be_wide(const struct element *element, const char *field)
{
    for (size_t i = 0; i < element->runs.count; i++) {
        const struct value_run *run = &element->runs.items[i];
        if (run->item ? may_be_wide(run->item, field)
                      : is_of_64_bits(run) && run_is_in_field(run, field))
            return true;
    }
    return false;
}

static bool has_wide(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_wide(values[i]))
            return true;
    return false;
}

struct filling {
    const double *rounded;
    faro_exact *to;
};

static bool fill_run(const struct value_run *run, const char *values, void *context)
{
    struct filling *at = context;
    for (size_t i = 0; i < run->count; i++, at->rounded++)
        *at->to++ =
            is_of_64_bits(run) && is_wide(*at->rounded)
                ? exact_of_bits((uint64_t)run_integer(run, values + i * run->size), *at->rounded)
                : (faro_exact){.rounded = *at->rounded};
    return true;
}

int slab_exact(struct slab *slab, const char *field, struct buffer *room, size_t *exact_count,
               struct error *error)
{
    const struct element *element = &slab->dataset.element;
    size_t count = room->size = *exact_count = 0;
    if (!may_be_wide(element, field))
        return 0;
    struct slab_request doubles = {.field = field, .type = FARO_DOUBLE, .takes_sequences = true};
    const double *values = slab_values(slab, doubles, &count, error);
    if (!values || !has_wide(values, count))
        return values ? 0 : -1;
    faro_exact *numbers = (void *)buffer_extend(room, count * sizeof *numbers);
    if (!numbers)
        return error_no_memory(error);
    visit_runs(element, slab->elements, slab->shown.rows * slab->dataset.row_elements, field,
               fill_run, &(struct filling){values, numbers});
    *exact_count = count;
    return 0;
}
