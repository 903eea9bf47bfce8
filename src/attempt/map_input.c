#include "attempt/map_input.h"

#include "format/csv/table.h"
#include "format/file_view.h"
#include "format/hadoop/writable.h"
#include "format/listing.h"
#include "format/splits.h"

#define PAIRS_BETWEEN_SCALINGS 1024

/* A range being read, and the attempt's progress as it was in the file's own bytes. */
struct reading {
    const struct input_format *format;
    struct record_reader *reader;
    uint64_t start, done, total;
};

/* In compressed input, positions count decoded bytes, so the rest is scaled to match. */
static void scale_progress(struct task_status *status, const struct reading *reading)
{
    if (!reading->format->expansion)
        return;
    double expansion = reading->format->expansion(reading->reader);
    status->total = (uint64_t)((double)reading->total * expansion);
    status->origin = (uint64_t)((double)reading->done * expansion) - reading->start;
}

/* Where positions are row numbers, the rest is turned into rows too. */
static void count_progress_in_rows(struct task_status *status, const struct reading *reading)
{
    uint64_t row_size = reading->format->row_size(reading->reader);
    status->counts_rows = true;
    status->position = divide_up(reading->start, row_size);
    status->origin = reading->done / row_size - status->position;
    status->total = reading->total / row_size;
}

/* ---- Records that are only bytes ---- */

/* The map of a job that has none. Its types say what it wants for a key. */
static int pass_record_on(faro_task *task, faro_bytes offset, faro_bytes record)
{
    if (task->job->value_type == FARO_NONE)
        return faro_emit(task, record, FARO_EMPTY);
    if (task->job->key_type == FARO_NONE)
        return faro_emit(task, FARO_EMPTY, record);
    if (task->job->key_type == FARO_LONG)
        return faro_emit(task, offset, record);
    const char *tab = memchr(record.data, '\t', record.size);
    size_t key_size = tab ? (size_t)(tab - record.data) : record.size;
    return faro_emit(task, bytes_of(record.data, key_size), bytes_after(record, key_size + !!tab));
}

static int map_batch(faro_task *task, const struct input_format *format,
                     const struct record_reader *reader, struct record_batch batch)
{
    const faro_job *job = task->job;
    int64_t *records = &task->counters.values[MAP_INPUT_RECORDS];
    char room[COPY_SLACK];
    if (job->map_batch) {
        *records += (int64_t)format->count_records(reader, &batch);
        task->status->position = batch.offset;
        int returned = job->map_batch(task, long_encode(room, (int64_t)batch.offset), batch.data);
        task_step(task);
        return task_check(task, "map_batch", returned);
    }
    int (*map)(faro_task *, faro_bytes, faro_bytes) = job->map ? job->map : pass_record_on;
    uint64_t offset;
    for (faro_bytes record; format->next_record(reader, &batch, &offset, &record); ++*records) {
        task->status->position = offset;
        if (task_check(task, "map", map(task, long_encode(room, (int64_t)offset), record)))
            return -1;
        task_step(task);
    }
    return 0;
}

static int map_batches(faro_task *task, const struct reading *reading)
{
    struct record_batch batch;
    int status;
    while ((status = reading->format->next_batch(reading->reader, &batch, &task->error)) > 0) {
        scale_progress(task->status, reading);
        if (map_batch(task, reading->format, reading->reader, batch))
            return -1;
    }
    return status;
}

/* ---- Rows of typed values ---- */

static int map_slabs(faro_task *task, const struct reading *reading)
{
    const faro_slab *slab;
    int status;
    while ((status = reading->format->next_slab(reading->reader, &slab, &task->error)) > 0) {
        task->status->position = (uint64_t)slab->first_row;
        task->counters.values[MAP_INPUT_RECORDS] += (int64_t)slab->rows;
        if (task_check(task, "map_slab", task->job->map_slab(task, slab)))
            return -1;
        task_step(task);
    }
    return status;
}

/* ---- Records with keys and types of their own ---- */

/* A number becomes text where text is wanted. Any other misfit is for faro_emit to refuse. */
static faro_bytes field_as(faro_task *task, struct input_field field, faro_type type,
                           struct buffer *room)
{
    faro_type given = field.writable->type;
    if (type == FARO_NONE)
        return FARO_EMPTY;
    if (type != FARO_TEXT || (given != FARO_LONG && given != FARO_DOUBLE))
        return field.bytes;
    buffer_truncate(room, 0);
    if (writable_print(field.writable, field.bytes, room, &task->error))
        task_failed(task);
    return buffer_bytes(room);
}

static int map_pair(faro_task *task, const struct input_pair *pair, struct buffer rooms[2])
{
    const faro_job *job = task->job;
    char offset[COPY_SLACK];
    if (job->map_batch)
        return task_check(task, "map_batch",
                          job->map_batch(task, long_encode(offset, (int64_t)pair->offset),
                                         field_as(task, pair->value, FARO_TEXT, &rooms[1])));
    if (job->map)
        return task_check(task, "map", job->map(task, pair->key.bytes, pair->value.bytes));
    return faro_emit(task, field_as(task, pair->key, job->key_type, &rooms[0]),
                     field_as(task, pair->value, job->value_type, &rooms[1]));
}

static int map_pairs(faro_task *task, const struct reading *reading)
{
    struct buffer rooms[2] = {{0}};
    struct input_pair pair;
    int status;
    task->pair = &pair;
    while ((status = reading->format->next_pair(reading->reader, &pair, &task->error)) > 0) {
        task->status->position = pair.offset;
        if ((status = map_pair(task, &pair, rooms)))
            break;
        if (task->counters.values[MAP_INPUT_RECORDS]++ % PAIRS_BETWEEN_SCALINGS == 0)
            scale_progress(task->status, reading);
        task_step(task);
    }
    task->pair = NULL;
    buffer_free(&rooms[0]);
    buffer_free(&rooms[1]);
    return status;
}

/* ---- A job's own reader ---- */

static int plan_cut_files(const struct input_request *request, struct input_plan *plan,
                          struct error *error)
{
    return list_input_files(request, NULL, plan, error)
               ? -1
               : split_files(plan, request->params, CUT_ANYWHERE, error);
}

static int plan_uncut_files(const struct input_request *request, struct input_plan *plan,
                            struct error *error)
{
    return list_input_files(request, NULL, plan, error)
               ? -1
               : split_files(plan, request->params, CUT_NEVER, error);
}

const struct input_format *job_input_format(const faro_job *job, const struct params *params,
                                            struct error *error)
{
    static const struct input_format cut = {.plan = plan_cut_files},
                                     uncut = {.plan = plan_uncut_files};
    if (job->read)
        return job->splittable ? &cut : &uncut;
    return input_format_find(params_get(params, PARAM_INPUT_FORMAT), error);
}

static int read_with_job(faro_task *task, const struct input_range *range)
{
    /* Sampling cuts ranges smaller, which such a reader cannot take. */
    if (!task->job->splittable && range->start)
        return 0;
    struct file_view view;
    uint64_t end = range->start + range->length;
    int status = file_view_open(&view, range->path, end, &task->error);
    task->input_view = &view;
    if (!status)
        status = task_check(task, "read",
                            task->job->read(task, (int64_t)range->start,
                                            (int64_t)(task->job->splittable ? end : view.size)));
    task->input_view = NULL;
    file_view_close(&view);
    return status;
}

faro_bytes faro_read(faro_task *task, int64_t offset, size_t size)
{
    const struct file_view *view = task->input_view;
    faro_bytes bytes = FARO_EMPTY;
    if (!view || offset < 0)
        faro_reject(task, "faro_read is for a job's .read, and takes no negative offset");
    else if (MIN(size, view->size - MIN(view->size, (uint64_t)offset)) > task->record_limit)
        faro_reject(task,
                    "%s: the job asked for %zu bytes at byte %lld, which is over the limit; -D %s "
                    "raises it",
                    task->input_file, size, (long long)offset, PARAM_RECORD_LIMIT);
    else if (!task->failed &&
             file_view_get(task->input_view, (uint64_t)offset, size, &bytes, &task->error))
        task_failed(task);
    if (!task->failed)
        task->status->position = (uint64_t)offset;
    task->status->activity++;
    return bytes;
}

int faro_map(faro_task *task, faro_bytes key, faro_bytes value)
{
    const faro_job *job = task->job;
    if (!task->input_view || task->failed)
        return faro_reject(task, "faro_map is for a job's .read");
    task->counters.values[MAP_INPUT_RECORDS]++;
    task_step(task);
    return task_check(task, "map", (job->map ? job->map : faro_emit)(task, key, value));
}

static int read_with_format(faro_task *task, const struct input_format *format,
                            const struct input_range *range)
{
    struct task_status *progress = task->status;
    struct reading reading = {format, format->open(range, &task->spec->params, &task->error),
                              range->start, progress->origin + range->start, progress->total};
    if (!reading.reader)
        return -1;
    if (format->row_size)
        count_progress_in_rows(progress, &reading);
    if (is_table_format(format->name))
        task_begin_table(task, (struct table_reader *)reading.reader);
    int status = (task->job->map_slab ? map_slabs
                  : format->next_pair ? map_pairs
                                      : map_batches)(task, &reading);
    if (task->tables.reader)
        task_end_table(task);
    format->close(reading.reader);
    if (!status) {
        progress->counts_rows = false;
        progress->total = reading.total;
        progress->origin = reading.done - range->start;
        progress->position = range->start + range->length;
    }
    return status;
}

struct range_to_map {
    faro_task *task;
    const struct input_format *format;
    const struct input_range *range;
};

static int read_range(void *context)
{
    const struct range_to_map *map = context;
    return map->task->job->read && !map->task->spec->input.step
               ? read_with_job(map->task, map->range)
               : read_with_format(map->task, map->format, map->range);
}

int map_range(faro_task *task, const struct input_format *format, const struct input_range *range,
              const struct input_file *file)
{
    task->input_file = range->path;
    task->input_number = file->argument;
    int status = read_as_planned(range->path, &file->stamp, read_range,
                                 &(struct range_to_map){task, format, range}, &task->error);
    task->input_file = NULL;
    return status;
}
