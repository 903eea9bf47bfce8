/* The job API's view of a slab. */
#include "api/context.h"
#include "hdf5/slab.h"

static const void *values_of(const faro_slab *slab, struct slab_request request, size_t *count)
{
    faro_task *task = task_current();
    size_t ignored;
    count = count ? count : &ignored;
    *count = 0;
    if (task->failed)
        return NULL;
    const void *values = slab_values((struct slab *)slab, request, count, &task->error);
    if (!values)
        task_failed(task);
    return values;
}

const double *faro_slab_doubles(const faro_slab *slab, const char *field, size_t *count)
{
    return values_of(slab, (struct slab_request){.field = field, .type = FARO_DOUBLE}, count);
}

const int64_t *faro_slab_longs(const faro_slab *slab, const char *field, size_t *count)
{
    return values_of(slab, (struct slab_request){.field = field, .type = FARO_LONG}, count);
}

const int64_t *faro_slab_longs_or(const faro_slab *slab, const char *field, int64_t missing,
                                  size_t *count)
{
    return values_of(slab, (struct slab_request){field, FARO_LONG, true, missing}, count);
}

const faro_bytes *faro_slab_texts(const faro_slab *slab, const char *field, size_t *count)
{
    return values_of(slab, (struct slab_request){.field = field, .type = FARO_TEXT}, count);
}
