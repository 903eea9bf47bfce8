#include "api/output/part_writer.h"

#include "codec/codec.h"
#include "format/file_view.h"

#define COPIED_PIECE (256 * KIB)

/* ---- One file ---- */

static int write_header(struct part_writer *part, struct output_file *file)
{
    struct table_header header = {buffer_bytes(&part->header), buffer_bytes(&part->header_types),
                                  buffer_bytes(&part->task->tables.header_key)};
    return part->has_header ? part->format->write_header(file->writer, header, &part->task->error)
                            : 0;
}

int output_file_open(struct part_writer *part, struct output_file *file, faro_bytes directory)
{
    faro_task *task = part->task;
    struct staged_set *set = &part->set;
    buffer_printf(&file->name, "%.*s%s%s", (int)directory.size, directory.data,
                  directory.size ? "/" : "", job_part_name(task->spec, set->attempt.task).text);
    /* The part itself joins a set only if there turns out to be one. */
    if (!directory.size)
        staged_part_path(&file->path, set->output, set->epoch, set->attempt);
    else if (staged_set_add(set, buffer_text(&file->name), &file->path, &task->error))
        return -1;
    if (file->name.failed || file->path.failed)
        return error_no_memory(&task->error);
    struct output_request request = {file->path.data,  part->key_type,
                                     part->value_type, &task->spec->params,
                                     task->scratch,    .activity = &task->status->activity};
    file->writer = part->format->open(&request, &task->error);
    if (file->writer && part->placing == PLACED_AS_TOLD)
        piece_set_place(file->writer, part->place, task->job->compare);
    return file->writer ? write_header(part, file) : -1;
}

static int call_jobs_writer(struct part_writer *part, struct output_file *file, faro_bytes key,
                            faro_bytes value)
{
    faro_task *task = part->task;
    struct emitter outer = task->out;
    task->out = (struct emitter){.target = EMIT_FORBIDDEN};
    part->written = file;
    int returned = task->job->write(task, key, value);
    part->written = &part->main;
    task->out = outer;
    return task_check(task, "write", returned);
}

int output_file_put(struct part_writer *part, struct output_file *file, faro_bytes key,
                    faro_bytes value)
{
    return part->task->job->write
               ? call_jobs_writer(part, file, key, value)
               : part->format->write(file->writer, key, value, &part->task->error);
}

/* The format has left it beside the file. */
static int adopt_block_index(struct part_writer *part, struct output_file *file)
{
    struct error *error = &part->task->error;
    struct vfs_status index;
    buffer_printf(&file->name, BLOCK_INDEX_SUFFIX);
    buffer_printf(&file->path, BLOCK_INDEX_SUFFIX);
    if (file->name.failed || file->path.failed)
        return error_no_memory(error);
    if (vfs_stat(file->path.data, &index, error))
        return -1;
    part->size += index.size;
    return staged_set_adopt(&part->set, file->name.data, file->path.data, error);
}

int output_file_close(struct part_writer *part, struct output_file *file, int status)
{
    struct error *error = &part->task->error;
    uint64_t size = 0;
    bool joins_set =
        file == &part->main && (part->set.count || part->named.count || part->has_block_index ||
                                part->format->makes_directory);
    part->wrote_header |=
        file->writer && part->format->has_header && part->format->has_header(file->writer);
    bool failed =
        file->writer &&
        (output_close(part->format, file->writer, status, &size, error) ||
         (joins_set && staged_set_adopt(&part->set, file->name.data, file->path.data, error)) ||
         (part->has_block_index && adopt_block_index(part, file)));
    part->size += size;
    file->writer = NULL;
    buffer_free(&file->name);
    buffer_free(&file->path);
    return failed ? -1 : status;
}

/* ---- Records ---- */

static int put_plainly(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct part_writer *part = (struct part_writer *)sink;
    return part->format->write(part->main.writer, key, value, &part->task->error);
}

static int put_in_any_way(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct part_writer *part = (struct part_writer *)sink;
    if (!part->format->open)
        return 0;
    if (part->next_name || part->by_key)
        return named_outputs_put(part, part->next_name ? *part->next_name : key, key, value);
    if (!part->main.writer && output_file_open(part, &part->main, FARO_EMPTY))
        return -1;
    if (!part->task->job->write)
        sink->put = put_plainly;
    return output_file_put(part, &part->main, key, value);
}

/* ---- Pieces of a single file ---- */

static bool writes_piece(const struct part_writer *part)
{
    return part->format == &piece_format;
}

/* What to call an output that has no place for other files, or NULL. */
static const char *holds_only_parts(const struct part_writer *part)
{
    return writes_piece(part)           ? "--single-file"
           : part->format->adds_version ? "a keyed table"
                                        : NULL;
}

void part_writer_place(struct part_writer *part, struct place place)
{
    part->place_key.size = 0;
    buffer_append_quickly(&part->place_key, place.key);
    part->place = (struct place){place.kind, buffer_bytes(&part->place_key)};
    if (part->main.writer)
        piece_set_place(part->main.writer, part->place, part->task->job->compare);
}

static int put_in_piece(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct part_writer *part = (struct part_writer *)sink;
    if (!part->main.writer && output_file_open(part, &part->main, FARO_EMPTY))
        return -1;
    if (part->placing == PLACED_AT_OWN_KEY)
        piece_set_place(part->main.writer, (struct place){PLACE_AT_KEY, key},
                        part->task->job->compare);
    return output_file_put(part, &part->main, key, value);
}

/* Ranges of keys, and a map's splits, are in order already. A chain that ends by copying has the
 * partitions of a shuffle. */
static void begin_piece(struct part_writer *part)
{
    const faro_task *task = part->task;
    const struct job_spec *spec = task->spec;
    part->format = &piece_format;
    part->sink.put = put_in_piece;
    if (!strcmp(spec->name, COPYING_JOB))
        part->placing = PLACED_AT_OWN_KEY;
    else if (spec->reducers > 1 && !spec->unsorted && !spec->boundaries.count)
        part->placing = task->job->reduce || task->kind ? PLACED_AS_TOLD : PLACED_AT_OWN_KEY;
}

/* ---- What a job calls ---- */

int faro_emit_to(faro_task *task, faro_bytes name, faro_bytes key, faro_bytes value)
{
    struct part_writer *part = task->part;
    if (!part)
        return faro_reject(task,
                           task->spec->step
                               ? "faro_emit_to is for a job that writes files, and this one keeps "
                                 "its output in memory"
                               : "faro_emit_to is for reduce, and for the map of a map-only job");
    if (holds_only_parts(part))
        return faro_reject(task, "%s cannot hold the job's named outputs", holds_only_parts(part));
    part->next_name = &name;
    part->sink.put = put_in_any_way;
    int status = faro_emit(task, key, value);
    part->next_name = NULL;
    return status;
}

int faro_write(faro_task *task, faro_bytes bytes)
{
    struct part_writer *part = task->part;
    if (!part || !task->job->write)
        return faro_reject(task, "faro_write is for a job with .write, in a task that has a part");
    task->status->activity++;
    if (task->failed ||
        (!part->written->writer && output_file_open(part, part->written, FARO_EMPTY)) ||
        part->format->write(part->written->writer, bytes, FARO_EMPTY, &task->error))
        return task_failed(task);
    return 0;
}

int faro_header_key(faro_task *task, faro_bytes names)
{
    struct buffer *key = &task->tables.header_key;
    if (task->part && task->part->has_header)
        return faro_reject(task, "faro_header_key must come before faro_header");
    buffer_truncate(key, 0);
    buffer_append(key, names.data, names.size);
    return key->failed ? faro_fail(task, "out of memory") : -task->failed;
}

int faro_header(faro_task *task, faro_bytes names)
{
    struct part_writer *part = task->part;
    const struct params *params = &task->spec->params;
    struct table_header header = {names, task_take_header_types(task, names),
                                  buffer_bytes(&task->tables.header_key)};
    /* A driver and the steps of its chain write no files. */
    if (task->failed || task->is_driver || task->spec->step)
        return -task->failed;
    const struct output_format *format = job_output_format(params, &task->error);
    if (!format || !format->open)
        return format ? 0 : task_failed(task);
    if (format->kind != DATA_TABLE)
        return faro_reject(task, "job %s writes a table, so --output-format must be " TABLE_FORMATS,
                           task->job->name);
    if (!part)
        return task->plan && format->check_header &&
                       format->check_header(params, header, &task->error)
                   ? task_failed(task)
                   : 0;
    if (part->has_header || task->out.records)
        return faro_reject(task, "faro_header must come once, before any record");
    part->has_header = true;
    buffer_append(&part->header, names.data, names.size);
    buffer_append(&part->header_types, header.types.data, header.types.size);
    if (part->header.failed || part->header_types.failed)
        return faro_fail(task, "out of memory");
    return part->main.writer && write_header(part, &part->main) ? task_failed(task) : 0;
}

/* ---- The whole ---- */

static int copy_into(struct file_view *view, struct vfs_file *copy, faro_task *task)
{
    for (uint64_t done = 0; done < view->size; done += COPIED_PIECE) {
        faro_bytes piece;
        if (file_view_get(view, done, COPIED_PIECE, &piece, &task->error) ||
            vfs_write(copy, piece.data, piece.size, &task->error))
            return -1;
        task_step(task);
    }
    return 0;
}

int part_writer_add_copy(struct part_writer *part, const char *name, const char *path)
{
    struct error *error = &part->task->error;
    if (holds_only_parts(part))
        return error_permanent(error, "%s cannot hold the side file %s", holds_only_parts(part),
                               name);
    if (job_has_part_named(part->task->spec, name))
        return error_permanent(error, "the side file %s has the name of a part", name);
    struct file_view view;
    struct buffer staged = {0};
    struct vfs_file *copy = NULL;
    bool failed =
        file_view_open(&view, path, 0, error) || staged_set_add(&part->set, name, &staged, error) ||
        !(copy = vfs_open(staged.data, VFS_CREATE, error)) || copy_into(&view, copy, part->task);
    if (vfs_close(copy, failed ? NULL : error))
        failed = true;
    part->size += view.size;
    file_view_close(&view);
    buffer_free(&staged);
    return failed ? -1 : 0;
}

int part_writer_open(struct part_writer *part, faro_task *task, const struct task_spec *spec)
{
    const struct params *params = &task->spec->params;
    *part = (struct part_writer){
        .sink = {put_in_any_way},
        .task = task,
        .written = &part->main,
        .set = {.output = task->spec->output, .epoch = spec->epoch, .attempt = spec->id},
        .spool = {.directory = task->scratch},
    };
    const struct codec *codec;
    part->format = job_output_format(params, &task->error);
    if (!part->format || codec_for_output(params, &codec, &task->error) ||
        params_get_bool(params, PARAM_OUTPUT_BY_KEY, &part->by_key, &task->error))
        return -1;
    if (job_makes_single_file(task->spec))
        begin_piece(part);
    else
        part->has_block_index = codec && codec->id == CODEC_LZO && !part->format->compresses_inside;
    task->part = part;
    task_emit_to_sink(task, &part->sink, spec->id.kind == TASK_MAP);
    part->key_type = task->job->write ? FARO_TEXT : task->out.key_type;
    part->value_type = task->job->write ? FARO_TEXT : task->out.value_type;
    return params_is_on(params, PARAM_LAZY_OUTPUT)
               ? 0
               : output_file_open(part, &part->main, FARO_EMPTY);
}

int part_writer_close(struct part_writer *part, int status, struct task_result *result)
{
    faro_task *task = part->task;
    if (!task || !task->part)
        return status;
    /* Every task has a piece, so that a missing one cannot pass for an empty one. */
    if (!status && writes_piece(part) && !part->main.writer)
        status = output_file_open(part, &part->main, FARO_EMPTY);
    if (!status && part->place_key.failed)
        status = error_no_memory(&task->error);
    /* The part goes first, so that outputs which have waited can have its encoder's memory. */
    status = named_outputs_close(part, output_file_close(part, &part->main, status));
    if (!status && part->set.count)
        status = staged_set_finish(&part->set, &task->error);
    if (!status && task->attempt->syncs)
        status =
            staged_files_sync(part->set.output, part->set.epoch, part->set.attempt, &task->error);
    buffer_free(&part->set.list);
    buffer_free(&part->header);
    buffer_free(&part->header_types);
    buffer_free(&part->place_key);
    task->part = NULL;
    result->outcome.part_size = part->size;
    result->outcome.has_header = part->wrote_header;
    task->counters.values[BYTES_WRITTEN] = writes_piece(part) ? 0 : (int64_t)part->size;
    return status;
}
