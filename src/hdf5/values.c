/* A slab's values as doubles, longs or texts. Elements are packed, so loads are unaligned. */
#include "hdf5/slab.h"

#include <math.h>

#define LOAD(type, at) (((const struct __attribute__((packed, may_alias)) { type v; } *)(at))->v)

int64_t run_integer(const struct value_run *run, const char *at)
{
#define RETURN_IT(kind, type)                                                                      \
    case kind:                                                                                     \
        return (int64_t)LOAD(type, at);
    switch (run->kind) {
        INTEGER_KINDS(RETURN_IT)
    default:
        return 0;
    }
}

double run_real(const struct value_run *run, const char *at)
{
    return run->kind == RUN_FLOAT ? LOAD(float, at) : LOAD(double, at);
}

faro_bytes run_text(const struct value_run *run, const char *at)
{
    if (run->kind == RUN_STRING_POINTER) {
        const char *string = LOAD(const char *, at);
        return string ? bytes_of(string, strlen(string)) : FARO_EMPTY;
    }
    if (run->padding == H5T_STR_NULLTERM)
        return bytes_of(at, strnlen(at, run->size));
    size_t size = run->size;
    while (size && (!at[size - 1] || (run->padding == H5T_STR_SPACEPAD && at[size - 1] == ' ')))
        size--;
    return bytes_of(at, size);
}

/* `count` values at each of `places` places, which lie so many bytes and values apart. */
struct gathering {
    const char *from;
    size_t places, count, from_stride, to_stride;
    const bool *is_missing; /* or NULL; only where there is one place */
};

#define GATHER(size, value)                                                                        \
    for (size_t place = 0; place < job.places; place++) {                                          \
        const char *at = job.from + place * job.from_stride;                                       \
        for (size_t i = 0; i < job.count; i++, at += (size))                                       \
            to[place * job.to_stride + i] = (value);                                               \
    }
#define GATHER_NUMBERS(kind, type)                                                                 \
    case kind:                                                                                     \
        GATHER(sizeof(type), (__typeof__(*to))LOAD(type, at))                                      \
        break;

static void gather_doubles(enum run_kind kind, struct gathering job, double *restrict to)
{
    switch (kind) {
        NUMBER_KINDS(GATHER_NUMBERS)
    default:
        break;
    }
    for (size_t i = 0; job.is_missing && i < job.count; i++)
        if (job.is_missing[i])
            to[i] = NAN;
}

void numbers_as_doubles(enum run_kind kind, const void *numbers, size_t count,
                        const bool *is_missing, double *to)
{
    gather_doubles(
        kind,
        (struct gathering){.from = numbers, .places = 1, .count = count, .is_missing = is_missing},
        to);
}

/* False if a value is too large. */
static bool gather_longs(enum run_kind kind, struct gathering job, int64_t stand_in,
                         int64_t *restrict to)
{
    switch (kind) {
        INTEGER_KINDS(GATHER_NUMBERS)
    default:
        break;
    }
    for (size_t place = 0; kind == RUN_UINT64 && place < job.places; place++)
        for (size_t i = 0; i < job.count; i++)
            if (to[place * job.to_stride + i] < 0 && !(job.is_missing && job.is_missing[i]))
                return false;
    for (size_t i = 0; job.is_missing && i < job.count; i++)
        if (job.is_missing[i])
            to[i] = stand_in;
    return true;
}

static void gather_texts(const struct value_run *run, struct gathering job, faro_bytes *to)
{
    GATHER(run->size, run_text(run, at))
}

static int refuse_run(const struct value_run *run, const char *held, const char *wanted,
                      struct error *error)
{
    if (!*run->field)
        return error_permanent(error, "it holds %s, but the job wants %s", held, wanted);
    return error_permanent(error,
                           "its field %s holds %s, but the job wants %s; -D " PARAM_HDF5_FIELDS
                           "=A,B chooses fields",
                           run->field, held, wanted);
}

static int check_run(const struct value_run *run, faro_type type, struct error *error)
{
    bool is_text = run->kind >= RUN_FIXED_STRING, is_integer = run->kind <= RUN_UINT64;
    if (type == FARO_TEXT ? is_text : type == FARO_LONG ? is_integer : !is_text)
        return 0;
    return refuse_run(run,
                      is_text      ? "strings"
                      : is_integer ? "integers"
                                   : "floats",
                      type == FARO_TEXT   ? "strings"
                      : type == FARO_LONG ? "integers"
                                          : "numbers",
                      error);
}

static int refuse_scaled(struct error *error)
{
    return error_permanent(error, "its scale_factor and add_offset give floats, but the job wants "
                                  "integers; -D " PARAM_HDF5_UNPACK "=false gives them as stored");
}

static int refuse_missing(const struct slab *slab, struct error *error)
{
    const bool *first = memchr(slab->is_missing, true, slab->shown.rows * slab->shown.columns);
    size_t row = (size_t)(first - slab->is_missing) / slab->shown.columns;
    return error_permanent(error,
                           "row %lld has a missing value, which faro_slab_longs cannot show; use "
                           "faro_slab_longs_or, or -D " PARAM_HDF5_UNPACK
                           "=false for the values as stored",
                           (long long)slab->shown.first_row + (long long)row);
}

static int refuse_field(const struct element *element, const char *field, struct error *error)
{
    struct buffer names = {0};
    for (size_t i = 0; i < element->runs.count && names.size < sizeof error->message; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", element->runs.items[i].field);
    error_permanent(error, "the job wants its field '%s', but %s%s", field,
                    names.size ? "its fields are " : "it has no fields", buffer_text(&names));
    buffer_free(&names);
    return -1;
}

int slab_check_field(const struct slab *slab, const char *field, struct error *error)
{
    if (element_has_field(&slab->dataset.element, field))
        return 0;
    refuse_field(&slab->dataset.element, field, error);
    return dataset_blame(&slab->dataset, error);
}

static int gather(const struct value_run *run, struct gathering job,
                  const struct slab_request *request, void *to, struct error *error)
{
    if (request->type == FARO_DOUBLE)
        gather_doubles(run->kind, job, to);
    else if (request->type == FARO_TEXT)
        gather_texts(run, job, to);
    else if (!gather_longs(run->kind, job, request->stand_in, to))
        return refuse_run(run, "an integer of 2^63 or more", "longs", error);
    return 0;
}

/* How many values of each element are in the field, and whether sequences add to those. */
/* NOLINTNEXTLINE(misc-no-recursion): an item has no sequences */
static int measure(const struct element *element, const char *field, faro_type type, size_t *width,
                   bool *is_ragged, struct error *error)
{
    for (size_t i = 0; i < element->runs.count; i++) {
        const struct value_run *run = &element->runs.items[i];
        if (run_is_sequence_in(run, field)) {
            size_t ignored = 0;
            *is_ragged = true;
            if (measure(run->item, field, type, &ignored, is_ragged, error))
                return -1;
        } else if (run_is_in_field(run, field)) {
            if (check_run(run, type, error))
                return -1;
            *width += run->count;
        }
    }
    return *width || *is_ragged ? 0 : refuse_field(element, field, error);
}

/* ---- Rows that differ in length ---- */

/* NOLINTNEXTLINE(misc-no-recursion): an item has no sequences */
bool visit_runs(const struct element *element, const char *elements, size_t count,
                const char *field, run_visitor *visit, void *context)
{
    const struct value_run *first = element->runs.items;
    if (element->runs.count == 1 && !first->item) {
        struct value_run all = *first;
        all.count *= count;
        return !count || !run_is_in_field(first, field) || visit(&all, elements, context);
    }
    for (; count; count--, elements += element->size) {
        for (const struct value_run *run = first; run < first + element->runs.count; run++) {
            const char *at = elements + run->offset;
            if (!run->item && run_is_in_field(run, field) && !visit(run, at, context))
                return false;
            for (size_t i = 0; run->item && i < run->count; i++) {
                hvl_t sequence = LOAD(hvl_t, at + i * run->size);
                if (!visit_runs(run->item, sequence.p, sequence.len, field, visit, context))
                    return false;
            }
        }
    }
    return true;
}

static bool count_run(const struct value_run *run, const char *values, void *count)
{
    (void)values;
    *(size_t *)count += run->count;
    return true;
}

size_t slab_row_length(const struct slab *slab, const char *field, size_t row)
{
    size_t length = 0;
    visit_runs(&slab->dataset.element, slab->elements + row * slab_row_size(slab),
               slab->dataset.row_elements, field, count_run, &length);
    return length;
}

struct ragged_filling {
    struct slab_view *view;
    struct error *error;
};

static bool append_run(const struct value_run *run, const char *values, void *context)
{
    const struct ragged_filling *filling = context;
    const struct slab_request *request = &filling->view->request;
    char *to = buffer_extend(&filling->view->values, run->count * slab_value_size(request->type));
    struct gathering job = {.from = values, .places = 1, .count = run->count};
    return !(to ? gather(run, job, request, to, filling->error) : error_no_memory(filling->error));
}

static int fill_ragged_view(const struct slab *slab, struct slab_view *view, struct error *error)
{
    buffer_truncate(&view->values, 0);
    if (!buffer_extend(&view->values, 0))
        return error_no_memory(error);
    view->is_current = visit_runs(
        &slab->dataset.element, slab->elements, slab->shown.rows * slab->dataset.row_elements,
        view->request.field, append_run, &(struct ragged_filling){view, error});
    return view->is_current ? 0 : -1;
}

/* ---- Views ---- */

static int fill_view(const struct slab *slab, struct slab_view *view, size_t width,
                     struct error *error)
{
    const struct element *element = &slab->dataset.element;
    const struct slab_request *request = &view->request;
    size_t elements = slab->shown.rows * slab->dataset.row_elements;
    size_t size = slab_value_size(request->type);
    buffer_truncate(&view->values, 0);
    char *to = buffer_extend(&view->values, elements * width * size);
    if (!to)
        return error_no_memory(error);
    for (size_t i = 0; i < element->runs.count; i++) {
        const struct value_run *run = &element->runs.items[i];
        struct gathering job = {slab->elements + run->offset,
                                elements,
                                run->count,
                                element->size,
                                width,
                                slab->has_missing_integers ? slab->is_missing : NULL};
        if (!run_is_in_field(run, request->field))
            continue;
        if (element->runs.count == 1)
            job.places = 1, job.count *= elements;
        if (gather(run, job, request, to, error))
            return -1;
        to += run->count * size;
    }
    view->is_current = true;
    return 0;
}

struct slab_view *slab_view_for(slab_views *views, struct slab_request request)
{
    const char *field = request.field;
    for (size_t i = 0; i < views->count; i++) {
        const struct slab_request *earlier = &views->items[i].request;
        if (earlier->type == request.type && earlier->stand_in == request.stand_in &&
            (field && earlier->field ? !strcmp(field, earlier->field) : field == earlier->field))
            return &views->items[i];
    }
    char *copy = field ? strdup(field) : NULL;
    request.field = copy;
    if ((!field || copy) && ARRAY_PUSH(views, (struct slab_view){.request = request}))
        return &views->items[views->count - 1];
    free(copy);
    return NULL;
}

void slab_views_outdate(slab_views *views)
{
    for (size_t i = 0; i < views->count; i++)
        views->items[i].is_current = false;
}

void slab_views_free(slab_views *views)
{
    for (size_t i = 0; i < views->count; i++) {
        free((void *)views->items[i].request.field);
        buffer_free(&views->items[i].values);
    }
    ARRAY_FREE(views);
}

static bool is_held_as(const struct element *element, faro_type type)
{
    for (size_t i = 0; i < element->runs.count; i++)
        if (element->runs.items[i].kind != (type == FARO_LONG ? RUN_INT64 : RUN_DOUBLE))
            return false;
    return true;
}

static int check_packing(const struct slab *slab, struct slab_request request, struct error *error)
{
    if (request.type != FARO_LONG)
        return 0;
    if (slab->dataset.packing.scaling == SCALING_TO_DOUBLES)
        return refuse_scaled(error);
    return slab->has_missing_integers && !request.has_stand_in ? refuse_missing(slab, error) : 0;
}

const void *slab_values(struct slab *slab, struct slab_request request, size_t *count,
                        struct error *error)
{
    const struct element *element = &slab->dataset.element;
    const void *values = slab->elements;
    size_t width = 0;
    bool is_ragged = false;
    int status = check_packing(slab, request, error) ||
                 measure(element, request.field, request.type, &width, &is_ragged, error);
    if (!status && is_ragged && !request.takes_sequences)
        status = error_permanent(error, "it holds variable-length sequences, but the job takes "
                                        "rows of one length, since it asks for no count of values");
    *count = slab->shown.rows * slab->dataset.row_elements * width;
    if (!status && (width < element->values || !is_held_as(element, request.type) ||
                    slab->has_missing_integers)) {
        struct slab_view *view = slab_view_for(&slab->views, request);
        status = !view              ? error_no_memory(error)
                 : view->is_current ? 0
                 : is_ragged        ? fill_ragged_view(slab, view, error)
                                    : fill_view(slab, view, width, error);
        values = view ? view->values.data : NULL;
        *count = view ? view->values.size / slab_value_size(request.type) : 0;
    }
    if (!status)
        return values;
    *count = 0;
    dataset_blame(&slab->dataset, error);
    return NULL;
}
