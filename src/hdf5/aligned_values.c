/* The values of aligned datasets: of the one that a field names, or of all, row by row. */
#include "base/numbers/number.h"
#include "hdf5/aligned.h"

/* ---- Fields ---- */

struct place {
    struct slab *slab;  /* NULL for all */
    const char *member; /* NULL for all of it */
};

/* Whether the field is this name, alone or with a dot and one of the slab's members. */
static bool is_named(struct slab *slab, const char *name, const char *field, struct place *place)
{
    size_t size = strlen(name);
    if (strncmp(field, name, size) != 0 ||
        (field[size] &&
         (field[size] != '.' || !element_has_field(&slab->dataset.element, field + size + 1))))
        return false;
    *place = (struct place){slab, field[size] ? field + size + 1 : NULL};
    return true;
}

static int locate(struct aligned *aligned, const char *field, struct place *place,
                  struct error *error)
{
    bool is_alone = aligned->count == 1;
    *place = (struct place){is_alone ? aligned->slabs : NULL, field};
    if (!field || (is_alone && element_has_field(&place->slab->dataset.element, field)))
        return 0;
    size_t matches = 0;
    for (struct slab *slab = aligned->slabs; slab < aligned->slabs + aligned->count; slab++) {
        const char *name = slab->dataset.name + strspn(slab->dataset.name, "/");
        if (is_named(slab, name, field + strspn(field, "/"), place))
            return 0;
        while ((name = strchr(name, '/')))
            matches += is_named(slab, ++name, field, place);
    }
    if (matches == 1 || is_alone)
        return 0;
    error_permanent(error, "the job wants '%s', which names %s of them", field,
                    matches ? "more than one" : "none");
    return aligned_blame(aligned, error);
}

/* ---- Rows across the datasets ---- */

static size_t length_of_row(const struct slab *slab, size_t row)
{
    return slab->dataset.element.has_sequences ? slab_row_length(slab, NULL, row)
                                               : slab->shown.columns;
}

/* Appends a row of each dataset in turn. `sources` has their values, and is used up. */
static int interleave(const struct aligned *aligned, const char **sources, size_t value_size,
                      struct buffer *to, struct error *error)
{
    buffer_truncate(to, 0);
    buffer_extend(to, 0);
    for (size_t row = 0; row < aligned->shown.rows; row++) {
        for (size_t i = 0; i < aligned->count; i++) {
            size_t size = length_of_row(&aligned->slabs[i], row) * value_size;
            buffer_append(to, sources[i], size);
            sources[i] += size;
        }
    }
    return to->failed ? error_no_memory(error) : 0;
}

const void *aligned_values(struct aligned *aligned, struct slab_request request, size_t *count,
                           struct error *error)
{
    struct place place;
    if (locate(aligned, request.field, &place, error))
        return NULL;
    request.field = place.member;
    if (place.slab)
        return slab_values(place.slab, request, count, error);
    struct slab_view *view = slab_view_for(&aligned->views, request);
    const char **sources = (const char **)calloc(aligned->count, sizeof *sources);
    int status = view && sources ? 0 : error_no_memory(error);
    for (size_t i = 0; !status && i < aligned->count; i++)
        status = !(sources[i] = slab_values(&aligned->slabs[i], request, count, error));
    if (!status && !view->is_current)
        status = interleave(aligned, sources, slab_value_size(request.type), &view->values, error);
    free((void *)sources);
    if (status)
        return NULL;
    view->is_current = true;
    *count = view->values.size / slab_value_size(request.type);
    return view->values.data;
}

/* As slab_exact, but also where doubles are as exact. */
static int list_exactly(struct slab *slab, struct buffer *room, bool *is_needed,
                        struct error *error)
{
    size_t count;
    if (slab_exact(slab, NULL, room, &count, error))
        return -1;
    if (count) {
        *is_needed = true;
        return 0;
    }
    struct slab_request doubles = {.type = FARO_DOUBLE, .takes_sequences = true};
    const double *values = slab_values(slab, doubles, &count, error);
    if (!values)
        return -1;
    faro_exact *numbers = (void *)buffer_extend(room, count * sizeof *numbers);
    for (size_t i = 0; numbers && i < count; i++)
        numbers[i] = (faro_exact){.rounded = values[i]};
    return numbers ? 0 : error_no_memory(error);
}

int aligned_exact(struct aligned *aligned, const char *field, struct buffer *room,
                  size_t *exact_count, struct error *error)
{
    struct place place;
    if (locate(aligned, field, &place, error))
        return -1;
    if (place.slab)
        return slab_exact(place.slab, place.member, room, exact_count, error);
    struct buffer *lists = calloc(aligned->count, sizeof *lists);
    const char **sources = (const char **)calloc(aligned->count, sizeof *sources);
    bool is_needed = false;
    int status = lists && sources ? 0 : error_no_memory(error);
    for (size_t i = 0; !status && i < aligned->count; i++) {
        status = list_exactly(&aligned->slabs[i], &lists[i], &is_needed, error);
        sources[i] = lists[i].data;
    }
    if (!status && is_needed)
        status = interleave(aligned, sources, sizeof(faro_exact), room, error);
    *exact_count = is_needed ? room->size / sizeof(faro_exact) : 0;
    for (size_t i = 0; lists && i < aligned->count; i++)
        buffer_free(&lists[i]);
    free(lists);
    free((void *)sources);
    return status;
}

const int64_t *aligned_lengths(struct aligned *aligned, const char *field, struct error *error)
{
    struct place place;
    if (locate(aligned, field, &place, error))
        return NULL;
    if (place.slab && slab_check_field(place.slab, place.member, error))
        return NULL;
    struct slab_view *view =
        slab_view_for(&aligned->views, (struct slab_request){.field = field, .type = FARO_NONE});
    if (view && !view->is_current) {
        buffer_truncate(&view->values, 0);
        for (size_t row = 0; row < aligned->shown.rows; row++) {
            size_t length = place.slab ? slab_row_length(place.slab, place.member, row) : 0;
            for (size_t i = 0; !place.slab && i < aligned->count; i++)
                length += length_of_row(&aligned->slabs[i], row);
            buffer_append(&view->values, &(int64_t){(int64_t)length}, sizeof(int64_t));
        }
        view->is_current = true;
    }
    if (view && !view->values.failed)
        return (const void *)view->values.data;
    error_no_memory(error);
    return NULL;
}
