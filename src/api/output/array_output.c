/* The job API for HDF5 output of a given shape, and for its attributes. */
#include "api/output/array_output.h"

#include "api/context.h"
#include "base/numbers/decimal.h"

/* ---- Cells ---- */

const uint64_t *faro_hdf5_shape(faro_task *task, int dimensions)
{
    struct array_shape *shape = &task->output_shape;
    if (!task->failed && !shape->dimensions &&
        shape_from_params(shape, &task->spec->params, &task->error))
        task_failed(task);
    if (shape->dimensions != dimensions || !dimensions)
        faro_reject(task,
                    "job %s writes an array of %d dimensions, so -D " PARAM_HDF5_SHAPE
                    " must give as many sizes, with commas between them",
                    task->job->name, dimensions);
    return task->failed ? NULL : shape->sizes;
}

int64_t faro_hdf5_cell(faro_task *task, const int64_t *indexes, int dimensions)
{
    uint64_t cell = 0;
    if (faro_hdf5_shape(task, dimensions) &&
        shape_locate(&task->output_shape, indexes, dimensions, &cell, &task->error))
        task_failed(task);
    return task->failed ? -1 : (int64_t)cell;
}

/* ---- Attributes ---- */

static int set_attribute(faro_task *task, const char *name, const char *quote, faro_bytes value)
{
    struct buffer setting = {0};
    buffer_printf(&setting, "%s=%s%.*s%s", name, quote, (int)MIN(value.size, MAX_COUNTER_NAME),
                  value.data, quote);
    if (task->is_driver || !task->attempt)
        faro_reject(task,
                    "only a task can set the attribute %s; a driver sets the "
                    "parameter " PARAM_HDF5_ATTRIBUTE "%s",
                    name, name);
    else if (!*name || strchr(name, '=') || ends_with(name, "/"))
        faro_reject(task, "'%s' cannot name an attribute", name);
    else if (setting.size > MAX_COUNTER_NAME || memchr(value.data, '\0', value.size))
        faro_reject(task, "the attribute %s has a zero byte, or is past %d bytes with its name",
                    name, MAX_COUNTER_NAME);
    else if (setting.failed)
        faro_fail(task, "out of memory");
    else
        faro_count(task, OUTPUT_ATTRIBUTES, setting.data, 1);
    buffer_free(&setting);
    return -task->failed;
}

int faro_hdf5_set_double(faro_task *task, const char *name, double value)
{
    char text[DECIMAL_ROOM];
    return set_attribute(task, name, "",
                         bytes_of(text, (size_t)(print_double(text, value) - text)));
}

int faro_hdf5_set_long(faro_task *task, const char *name, int64_t value)
{
    char text[DECIMAL_ROOM];
    return set_attribute(task, name, "", bytes_of(text, (size_t)(print_long(text, value) - text)));
}

int faro_hdf5_set_text(faro_task *task, const char *name, faro_bytes value)
{
    return set_attribute(task, name, "\"", value.size ? value : FARO_EMPTY);
}

int add_output_attributes(struct params *params, const struct counters *totals, struct error *error)
{
    struct params counted = {0};
    struct buffer name = {0};
    int status = 0;
    for (size_t i = 0; !status && i < totals->user.count; i++) {
        const struct user_counter *counter = &totals->user.items[i];
        const char *sign = strchr(counter->name, '=');
        if (!sign || strcmp(counter->group, OUTPUT_ATTRIBUTES) != 0)
            continue;
        int size = (int)(sign - counter->name);
        buffer_truncate(&name, 0);
        buffer_printf(&name, PARAM_HDF5_ATTRIBUTE "%.*s", size, counter->name);
        const char *earlier = params_get(&counted, buffer_text(&name));
        if (earlier)
            status = error_permanent(error,
                                     "the job gives the attribute %.*s two values, %s and %s; does "
                                     "all of its input belong together?",
                                     size, counter->name, earlier, sign + 1);
        else if (!params_get(params, buffer_text(&name)))
            status = params_set(&counted, buffer_text(&name), sign + 1, error);
    }
    if (!status)
        status = name.failed ? error_no_memory(error) : params_copy(params, &counted, error);
    params_free(&counted);
    buffer_free(&name);
    return status;
}
