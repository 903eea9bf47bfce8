#include "format/hdf5/shape.h"

#include <ctype.h>
#include <stdio.h>

/* Each takes 8 bytes of the file, written or not. */
#define MOST_CELLS (1ULL << 36)

int shape_from_params(struct array_shape *shape, const struct params *params, struct error *error)
{
    const char *text = params_get(params, PARAM_HDF5_SHAPE);
    uint64_t cells = 1;
    shape->dimensions = 0;
    for (const char *at = text; at; at = *at ? at + 1 : NULL) {
        char *end = NULL;
        at += strspn(at, " ");
        uint64_t size = isdigit((unsigned char)*at) ? strtoull(at, &end, 10) : 0;
        if (!size || !strchr(",x", *(at = end + strspn(end, " "))) ||
            shape->dimensions == MOST_DIMENSIONS)
            return error_permanent(error,
                                   PARAM_HDF5_SHAPE " must be up to %d sizes of 1 or more, such as "
                                                    "64,64,64, not '%s'",
                                   MOST_DIMENSIONS, text);
        if (__builtin_mul_overflow(cells, size, &cells) || cells > MOST_CELLS)
            return error_permanent(
                error, "an array of the shape %s is past the limit of 2^36 cells, or 512 GiB",
                text);
        shape->sizes[shape->dimensions++] = size;
    }
    return 0;
}

uint64_t shape_cells(const struct array_shape *shape, int indexes)
{
    uint64_t cells = 1;
    for (int i = indexes; i < shape->dimensions; i++)
        cells *= shape->sizes[i];
    return cells;
}

bool shapes_equal(const struct array_shape *a, const struct array_shape *b)
{
    return a->dimensions == b->dimensions &&
           !memcmp(a->sizes, b->sizes, (size_t)a->dimensions * sizeof *a->sizes);
}

static struct shape_text list_numbers(const int64_t *numbers, int count, const char *separator)
{
    struct shape_text list = {""};
    for (int i = 0, used = 0; i < count; i++)
        used += snprintf(list.text + used, sizeof list.text - (size_t)used, "%s%lld",
                         i ? separator : "", (long long)numbers[i]);
    return list;
}

struct shape_text shape_name(const struct array_shape *shape)
{
    return list_numbers((const int64_t *)shape->sizes, shape->dimensions, ",");
}

struct shape_text shape_name_cell(const struct array_shape *shape, uint64_t cell)
{
    int64_t indexes[MOST_DIMENSIONS];
    for (int i = shape->dimensions; i-- > 0; cell /= shape->sizes[i])
        indexes[i] = (int64_t)(cell % shape->sizes[i]);
    return list_numbers(indexes, shape->dimensions, ", ");
}

int shape_locate(const struct array_shape *shape, const int64_t *indexes, int count, uint64_t *cell,
                 struct error *error)
{
    *cell = 0;
    for (int i = 0; i < count; i++) {
        if (i == shape->dimensions || (uint64_t)indexes[i] >= shape->sizes[i])
            return error_permanent(error, "the index (%s) lies outside the array's shape, %s",
                                   list_numbers(indexes, MIN(count, MOST_DIMENSIONS), ", ").text,
                                   shape_name(shape).text);
        *cell = *cell * shape->sizes[i] + (uint64_t)indexes[i];
    }
    *cell *= shape_cells(shape, count);
    return 0;
}
