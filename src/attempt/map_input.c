#include "attempt/map_input.h"

#include "api/job_kind.h"
#include "format/counting.h"
#include "format/file_view.h"
#include "format/files/listing.h"
#include "format/splits.h"
#include "format/writable.h"

#include <assert.h>

#define BATCHES_BETWEEN_SCALINGS 1024

/* ---- For a job without .map ---- */

/* For records that have no key of their own. The job's types say what it wants for one. */
static int pass_value_on(faro_task *task, faro_bytes offset, faro_bytes record)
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

/* A number becomes text where text is wanted. Any other misfit is for faro_emit to refuse. */
static bool needs_converting(const struct writable *given, faro_type wanted)
{
    return wanted == FARO_NONE ||
           (wanted == FARO_TEXT && (given->type == FARO_LONG || given->type == FARO_DOUBLE));
}

static faro_bytes convert(faro_task *task, faro_bytes bytes, const struct writable *given,
                          faro_type wanted, struct buffer *room)
{
    if (!needs_converting(given, wanted))
        return bytes;
    if (wanted == FARO_NONE)
        return FARO_EMPTY;
    buffer_truncate(room, 0);
    if (writable_print(given, bytes, room, &task->error))
        task_failed(task);
    return buffer_bytes(room);
}

static int pass_pair_on(faro_task *task, faro_bytes key, faro_bytes value)
{
    const struct schema *schema = &task->reader->schema;
    return faro_emit(
        task, convert(task, key, schema->key, task->job->key_type, &task->printed_key),
        convert(task, value, schema->value, task->job->value_type, &task->printed_value));
}

/* Where data does not come in blocks, .map_batch gets each value as one. */
static int map_as_block(faro_task *task, faro_bytes key, faro_bytes value)
{
    (void)key;
    char room[COPY_SLACK];
    faro_bytes block =
        convert(task, value, task->reader->schema.value, FARO_TEXT, &task->printed_value);
    faro_bytes offset = long_encode(room, (int64_t)task->status->position);
    return task_check(task, "map_batch", task->job->map_batch(task, offset, block));
}

/* ---- Batches ---- */

typedef int record_map(faro_task *task, faro_bytes key, faro_bytes value);

static inline int map_records(faro_task *task, record_map *map, const struct schema *schema,
                              const struct batch *batch)
{
    const struct input_record *record = batch->records;
    size_t left = batch->count;
    if (map == faro_emit && !schema->is_keyed_by_position)
        return task_emit_batch(task, batch);
    do {
        char room[COPY_SLACK];
        task->status->position = record->position;
        if (task_check(task, "map", map(task, record_key(schema, record, room), record->value)))
            return -1;
        task_step(task);
        record++;
    } while (--left);
    return 0;
}

static int map_at_once(faro_task *task, const struct batch *batch)
{
    const faro_job *job = task->job;
    char room[COPY_SLACK];
    faro_bytes offset = long_encode(room, (int64_t)batch->position);
    return job->map_slab
               ? task_map_slab(task, &batch->slab)
               : task_check(task, "map_batch", job->map_batch(task, offset, batch->block));
}

static enum batch_form form_for_job(faro_task *task, enum data_kind data)
{
    if (task->kind)
        return task->kind->input_form(task);
    if (task->job->map_slab)
        return BATCH_AS_SLAB;
    return task->job->map_batch && comes_in_blocks(data) ? BATCH_AS_BLOCK : BATCH_OF_RECORDS;
}

/* An attempt's progress as it was before a reader, in the bytes of its files. */
struct progress {
    uint64_t start, done, total;
};

/* Positions may count rows or decoded bytes, so the rest is scaled to match. */
static void scale_progress(struct task_status *status, struct progress before,
                           const struct reader *reader)
{
    if (reader->row_size) {
        status->total = before.total / reader->row_size;
        status->origin = before.done / reader->row_size - divide_up(before.start, reader->row_size);
    } else if (reader->expansion) {
        double expansion = reader->expansion(reader);
        status->total = (uint64_t)((double)before.total * expansion);
        status->origin = (uint64_t)((double)before.done * expansion) -
                         (reader->first_row ? reader->first_row : before.start);
    }
}

static record_map *choose_map(const faro_job *job, const struct schema *schema)
{
    if (job->map || job->map_batch)
        return job->map ? job->map : map_as_block;
    if (comes_in_blocks(schema->kind))
        return pass_value_on;
    return needs_converting(schema->key, job->key_type) ||
                   needs_converting(schema->value, job->value_type)
               ? pass_pair_on
               : faro_emit;
}

struct reader_feed {
    struct batch_feed base;
    faro_task *task;
    struct progress before;
    unsigned until_scaling;
    uint64_t left; /* of a sample's records */
    struct batch batch;
};

static const struct batch *next_batch(struct batch_feed *base)
{
    struct reader_feed *feed = (struct reader_feed *)base;
    struct reader *reader = base->reader;
    faro_task *task = feed->task;
    int status = task->failed || !feed->left ? 0 : reader->next(reader, &feed->batch, &task->error);
    if (status < 0)
        task_failed(task);
    if (status <= 0)
        return NULL;
    if (UNLIKELY(feed->left != ALL_RECORDS))
        limit_batch(reader, &feed->batch, &feed->left);
    if (UNLIKELY(!--feed->until_scaling)) {
        scale_progress(task->status, feed->before, reader);
        feed->until_scaling = BATCHES_BETWEEN_SCALINGS;
    }
    task->counters.values[MAP_INPUT_RECORDS] += (int64_t)feed->batch.count;
    if (reader->form != BATCH_OF_RECORDS)
        task_reach_record(task, feed->batch.position);
    return &feed->batch;
}

static int map_batches(faro_task *task, struct reader *reader, struct progress before,
                       uint64_t most)
{
    struct reader_feed feed = {
        {reader, next_batch}, task, before, .until_scaling = 1, .left = most};
    if (task->kind)
        return task_check(task, "map", task->kind->map(task, &feed.base));
    record_map *map = choose_map(task->job, &reader->schema);
    for (const struct batch *batch; (batch = next_batch(&feed.base));)
        if (reader->form == BATCH_OF_RECORDS ? map_records(task, map, &reader->schema, batch)
                                             : map_at_once(task, batch))
            return -1;
    return task->failed ? -1 : 0;
}

static int map_at_most(faro_task *task, struct reader *reader, uint64_t most)
{
    struct task_status *status = task->status;
    struct progress before = {status->position, status->origin + status->position, status->total};
    reader->form = form_for_job(task, reader->schema.kind);
    assert(reader->form != BATCH_AS_SLAB || reader->schema.kind == DATA_ARRAYS);
    assert(reader->form != BATCH_AS_BLOCK || comes_in_blocks(reader->schema.kind));
    status->in_batch |= reader->form != BATCH_OF_RECORDS;
    reader->makes_row_text = !task->kind && !task->job->reads_columns_only;
    if (reader->row_size || reader->first_row) {
        status->counts_rows = true;
        status->position =
            reader->row_size ? divide_up(before.start, reader->row_size) : reader->first_row;
        scale_progress(status, before, reader);
    }
    task_use_reader(task, reader);
    int result = map_batches(task, reader, before, most);
    task_use_reader(task, NULL);

    struct reader_tally tally;
    for (size_t cursor = 0; reader->next_tally && reader->next_tally(reader, &cursor, &tally);)
        faro_count(task, tally.group, tally.name, (int64_t)tally.count);
    if (result)
        return -1;
    status->counts_rows = false;
    status->total = before.total;
    status->origin = before.done - before.start;
    return 0;
}

int map_reader(faro_task *task, struct reader *reader)
{
    return map_at_most(task, reader, ALL_RECORDS);
}

/* ---- A job's own reader ---- */

/* What a task's input_view is the start of. */
struct own_reading {
    struct file_view view;
    uint64_t left; /* of a sample's records */
};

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

const struct input_format *map_input_format(const faro_job *job, const struct params *params,
                                            struct error *error)
{
    static const struct input_format cut = {.plan = plan_cut_files},
                                     uncut = {.plan = plan_uncut_files};
    if (job->read)
        return job->splittable ? &cut : &uncut;
    return job_input_format(params, error);
}

static int read_with_job(faro_task *task, const struct input_range *range, uint64_t most)
{
    /* Sampling cuts ranges smaller, which such a reader cannot take. */
    if (!task->job->splittable && range->start)
        return 0;
    struct own_reading reading = {.left = most};
    uint64_t end = range->start + range->length;
    int status = file_view_open(&reading.view, range->path, end, &task->error);
    task->input_view = &reading.view;
    if (!status) {
        int returned = task->job->read(task, (int64_t)range->start,
                                       (int64_t)(task->job->splittable ? end : reading.view.size));
        /* At a sample's end, faro_map fails so as to stop it. */
        status = task_check(task, "read", reading.left ? returned : 0);
    }
    task->input_view = NULL;
    file_view_close(&reading.view);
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
    struct own_reading *reading = (struct own_reading *)task->input_view;
    if (!reading->left)
        return -1;
    reading->left--;
    task->counters.values[MAP_INPUT_RECORDS]++;
    task_step(task);
    return task_check(task, "map", (job->map ? job->map : faro_emit)(task, key, value));
}

/* ---- A range of a file ---- */

static int read_with_format(faro_task *task, const struct input_format *format,
                            const struct input_range *range, uint64_t file_size, uint64_t most)
{
    struct reader *reader = kept_reader_open(&task->input_reader, format, range, file_size,
                                             &task->spec->params, &task->error);
    int status = reader ? map_at_most(task, reader, most) : -1;
    if (status || !reader->move_to || most != ALL_RECORDS)
        kept_reader_close(&task->input_reader);
    if (!status && most == ALL_RECORDS)
        task->status->position = range->start + range->length;
    return status;
}

struct range_to_map {
    faro_task *task;
    const struct input_format *format;
    const struct input_range *range;
    uint64_t file_size, most_records;
};

static int read_range(void *context)
{
    const struct range_to_map *map = context;
    return map->task->job->read ? read_with_job(map->task, map->range, map->most_records)
                                : read_with_format(map->task, map->format, map->range,
                                                   map->file_size, map->most_records);
}

int map_range(faro_task *task, const struct input_format *format, const struct input_range *range,
              const struct input_file *file)
{
    task->input_file = range->path;
    task->input_number = file->argument;
    int status = read_as_planned(
        range->path, &file->stamp, read_range,
        &(struct range_to_map){task, format, range, file->stamp.size, records_to_take(file, range)},
        &task->error);
    task->input_file = NULL;
    return status;
}
