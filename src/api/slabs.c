/* The job API's view of a batch of an array's rows, and of what else is in its file. */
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

static const void *read_values(faro_task *task, struct column_request request, size_t *count)
{
    struct column_values *values = &task->tables.slab_values;
    if (!task->failed &&
        task->reader->read_columns(task->reader, &request, values, &task->error) < 0)
        task_failed(task);
    if (count)
        *count = task->failed ? 0 : values->count;
    return task->failed ? NULL : values->items;
}

static const void *values_of(const faro_slab *slab, struct column_request request, size_t *count)
{
    request.takes_sequences = count != NULL;
    return read_values(((const struct shown_slab *)slab)->task, request, count);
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

const int64_t *faro_slab_lengths(const faro_slab *slab, const char *field)
{
    return values_of(slab, (struct column_request){COLUMN_LENGTHS, .member = field}, NULL);
}

/* ---- Attributes and whole datasets ---- */

static const void *whole_values(faro_task *task, enum column_type type, const char *object,
                                const char *attribute, size_t *count)
{
    if (!task->reader || task->reader->schema.kind != DATA_ARRAYS)
        faro_reject(task, "attributes and whole datasets can be read only in the map, map_batch "
                          "or map_slab of a job with HDF5 input, where there is a current file");
    struct column_request request = {type, .takes_sequences = true, .object = object ? object : "/",
                                     .attribute = attribute};
    return read_values(task, request, count);
}

const double *faro_hdf5_doubles(faro_task *task, const char *object, const char *attribute,
                                size_t *count)
{
    return whole_values(task, COLUMN_DOUBLES, object, attribute, count);
}

const int64_t *faro_hdf5_longs(faro_task *task, const char *object, const char *attribute,
                               size_t *count)
{
    return whole_values(task, COLUMN_LONGS, object, attribute, count);
}

const faro_bytes *faro_hdf5_texts(faro_task *task, const char *object, const char *attribute,
                                  size_t *count)
{
    return whole_values(task, COLUMN_TEXTS, object, attribute, count);
}

double faro_hdf5_double(faro_task *task, const char *object, const char *attribute)
{
    size_t count;
    const double *values = faro_hdf5_doubles(task, object, attribute, &count);
    if (values && count != 1)
        faro_reject(task, "in %s, %s%s%s has %zu values, but faro_hdf5_double takes one",
                    task->input_file, attribute ? attribute : "", attribute ? " of " : "",
                    object ? object : "/", count);
    return values && count == 1 ? *values : 0;
}

bool faro_hdf5_has(faro_task *task, const char *object, const char *attribute)
{
    size_t count;
    whole_values(task, COLUMN_PRESENCE, object, attribute, &count);
    return count > 0;
}
