#include "api/context.h"

#include "api/job_kind.h"
#include "base/clock.h"

#include <errno.h>
#include <math.h>

/* The ABI gives faro_as_long and its like no task, yet promises that their misuse fails it. */
static _Thread_local faro_task *current;

faro_task *task_current(void)
{
    return current;
}

void task_make_current(faro_task *task)
{
    task->outer = NULL;
    current = task;
}

int task_begin(faro_task *task, const faro_job *job, const struct job_spec *spec,
               struct task_status *status)
{
    *task = (faro_task){.job = job, .spec = spec, .status = status, .reader_changes = 1};
    task->kind = spec->name ? job_kind_find(spec->name, &spec->params) : NULL;
    task->job_memory = MIB; /* for planning; an executor knows better */
    task->cache = &task->own_cache;
    task->outer = current;
    current = task;
    task->state = calloc(1, MAX(job->state_size, 1));
    if (!task->state)
        return error_no_memory(&task->error);
    return record_limit(&spec->params, &task->record_limit, &task->error);
}

void task_end(faro_task *task)
{
    job_cache_empty(&task->own_cache);
    free(task->state);
    task->state = NULL;
    buffer_free(&task->printed_key);
    buffer_free(&task->printed_value);
    kept_reader_close(&task->input_reader);
    task_close_lookups(task);
    task_close_keyed_lookups(task);
    task_free_columns(task);
    task_free_workspaces(task);
    task_free_held(task);
    counters_free(&task->counters);
    if (current == task)
        current = task->outer;
}

int task_failed(faro_task *task)
{
    task->failed = true;
    task->out.collects_text_and_longs = false;
    return -1;
}

int task_check_failure(faro_task *task, const char *callback, int returned)
{
    return task->failed ? -1 : faro_fail(task, "%s returned %d", callback, returned);
}

int task_call(faro_task *task, const char *name, int (*callback)(faro_task *))
{
    return task_check(task, name, callback ? callback(task) : 0);
}

struct reader *task_use_reader(faro_task *task, struct reader *reader)
{
    struct reader *before = task->reader;
    task->reader = reader;
    task->reader_changes++;
    return before;
}

const struct input_format *task_input_format(faro_task *task)
{
    const struct input_format *format =
        task->failed ? NULL : job_input_format(&task->spec->params, &task->error);
    if (!format)
        task_failed(task);
    return format;
}

/* Sleeps in proportion to the time since it last slept, so waiting is slowed as computing is. */
void task_slow_down(faro_task *task)
{
    int64_t now = clock_now();
    if (task->paced_until && now - task->paced_until < MILLISECOND)
        return;
    if (task->paced_until)
        clock_sleep((now - task->paced_until) * (task->status->slowdown - 1));
    task->paced_until = clock_now();
}

int faro_fail(faro_task *task, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!task->failed)
        error_format(&task->error, false, format, arguments);
    va_end(arguments);
    return task_failed(task);
}

int faro_reject(faro_task *task, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!task->failed)
        error_format(&task->error, true, format, arguments);
    va_end(arguments);
    return task_failed(task);
}

const char *faro_param(faro_task *task, const char *name, const char *fallback)
{
    const char *value = params_get(&task->spec->params, name);
    return value ? value : fallback;
}

int64_t faro_param_long(faro_task *task, const char *name, int64_t fallback)
{
    const char *text = faro_param(task, name, NULL);
    if (!text)
        return fallback;
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (!errno && end != text && !*end)
        return value;
    faro_reject(task, "parameter %s must be a whole number, not '%s'", name, text);
    return fallback;
}

double faro_param_double(faro_task *task, const char *name, double fallback)
{
    const char *text = faro_param(task, name, NULL);
    if (!text)
        return fallback;
    char *end;
    errno = 0;
    double value = strtod(text, &end);
    if (!(errno && isinf(value)) && end != text && !*end)
        return value;
    faro_reject(task, "parameter %s must be a number, not '%s'", name, text);
    return fallback;
}

void faro_count(faro_task *task, const char *group, const char *name, int64_t amount)
{
    task->status->activity++;
    if (!task->failed && !task->is_caching && !task->is_on_trial &&
        counters_add_user(&task->counters, group, name, amount, &task->error))
        task_failed(task);
}

void *faro_state(faro_task *task)
{
    if (UNLIKELY(task->before_state))
        task->before_state(task);
    return task->state;
}

const char *faro_input_file(const faro_task *task)
{
    return task->input_file;
}

int faro_input_number(const faro_task *task)
{
    return (int)task->input_number;
}

void faro_progress(faro_task *task)
{
    task_step(task);
}

/* The room before side data, into which it can be moved. */
#define SHARED_PADDING _Alignof(max_align_t)

void shared_data_wrap(faro_bytes side_data, struct buffer *attachment)
{
    buffer_append(attachment, (char[SHARED_PADDING]){0}, SHARED_PADDING);
    buffer_append(attachment, side_data.data, side_data.size);
}

void shared_data_align(struct job_spec *spec)
{
    char *start = (char *)spec->attachment.data;
    size_t shift = (uintptr_t)start % SHARED_PADDING;
    if (!*spec->driver || !spec->attachment.size)
        return;
    memmove(start + SHARED_PADDING - shift, start + SHARED_PADDING,
            spec->attachment.size - SHARED_PADDING);
    spec->attachment.data -= shift;
}

faro_bytes faro_shared(const faro_task *task)
{
    faro_bytes attachment = task->spec->attachment;
    return attachment.size ? bytes_after(attachment, SHARED_PADDING) : FARO_EMPTY;
}
