/* The job API's view of a batch of an array's rows. */
#include "api/context.h"

struct shown_slab {
    faro_slab slab; /* first, so that the job's pointer leads back here */
    faro_task *task;
};

int task_map_slab(faro_task *task, const faro_slab *slab)
{
    struct shown_slab shown = {*slab, task};
    return task_check(task, "map_slab", task->job->map_slab(task, &shown.slab));
}

static const void *values_of(const faro_slab *slab, struct column_request request, size_t *count)
{
    faro_task *task = ((const struct shown_slab *)slab)->task;
    struct column_values *values = &task->tables.slab_values;
    if (!task->failed &&
        task->reader->read_columns(task->reader, &request, values, &task->error) < 0)
        task_failed(task);
    if (count)
        *count = task->failed ? 0 : values->count;
    return task->failed ? NULL : values->items;
}

const double *faro_slab_doubles(const faro_slab *slab, const char *field, size_t *count)
{
    return values_of(slab, (struct column_request){COLUMN_DOUBLES, .member = field}, count);
}

const int64_t *faro_slab_longs(const faro_slab *slab, const char *field, size_t *count)
{
    return values_of(slab, (struct column_request){COLUMN_LONGS, .member = field}, count);
}

const int64_t *faro_slab_longs_or(const faro_slab *slab, const char *field, int64_t missing,
                                  size_t *count)
{
    return values_of(slab, (struct column_request){COLUMN_LONGS, &missing, .member = field}, count);
}

const faro_bytes *faro_slab_texts(const faro_slab *slab, const char *field, size_t *count)
{
    return values_of(slab, (struct column_request){COLUMN_TEXTS, .member = field}, count);
}

const faro_exact *faro_slab_exact(const faro_slab *slab, const char *field)
{
    return values_of(slab, (struct column_request){COLUMN_EXACT, .member = field}, NULL);
}
