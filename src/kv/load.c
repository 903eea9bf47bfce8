#include "api/front_end.h"
#include "api/job_kind.h"
#include "format/csv/table.h"
#include "kv/converter.h"
#include "kv/jobs.h"
#include "kv/parameters.h"

struct load {
    const faro_columns *keys, *all;
    struct kv_schema key; /* which has no names, and so owns nothing */
};

/* As the output format will see it. */
static int find_key_type(faro_task *task, struct load *load)
{
    const struct job_spec *spec = task_job_spec(task);
    struct table_header header = {load->all->names,
                                  .types = spec->schemas.items[spec->schemas.count - 1].types};
    struct kv_converter converter = {.columns = {FARO_TEXT, FARO_TEXT, .params = &spec->params}};
    bool failed = header.names.size &&
                  (output_columns_take_header(&converter.columns, header, task_error(task)) ||
                   kv_converter_settle(&converter, task_error(task)));
    load->key =
        (struct kv_schema){converter.schema.key_type, .key_columns = converter.schema.key_columns};
    kv_converter_free(&converter);
    return failed ? task_failed(task) : 0;
}

static int setup(faro_task *task)
{
    struct load *load = faro_state(task);
    load->keys = faro_find_columns(task, FARO_ALL_INPUTS, faro_param(task, PARAM_KV_KEY, ""));
    load->all = faro_find_columns(task, FARO_ALL_INPUTS, NULL);
    return task_has_failed(task) || find_key_type(task, load) ? -1
                                                              : faro_header(task, load->all->names);
}

/* As for any other fault in a row, which may be skipped. */
static int refuse_row(faro_task *task, struct reader *reader)
{
    if (!table_refuse_row((struct table_reader *)reader, true, task_error(task)))
        return 0;
    task_leave_input(task);
    return task_failed(task);
}

static int map_row(faro_task *task, struct reader *reader, struct buffer *key)
{
    const struct load *load = faro_state(task);
    faro_bytes fields = faro_fields(task, load->keys);
    if (!fields.size)
        return 0;
    if (UNLIKELY(fields.size == load->key.key_columns)) {
        error_permanent(task_error(task),
                        "the row has no value in the column '%s', which is the key",
                        load->keys->names.data);
        return refuse_row(task, reader);
    }
    if (kv_key_parse(&load->key, bytes_of(fields.data, fields.size - 1), key, task_error(task)))
        return task_error(task)->permanent ? refuse_row(task, reader) : task_failed(task);
    reader->marks_empty_fields = true;
    fields = faro_fields(task, load->all);
    reader->marks_empty_fields = false;
    return faro_emit(task, bytes_after(buffer_bytes(key), 1), fields);
}

static enum batch_form input_form(faro_task *task)
{
    (void)task;
    return BATCH_OF_RECORDS;
}

static int map(faro_task *task, struct batch_feed *rows)
{
    struct buffer key = {0};
    for (const struct batch *row; (row = rows->next(rows));) {
        task_reach_record(task, row->records[0].position);
        map_row(task, rows->reader, &key);
    }
    buffer_free(&key);
    return 0;
}

/* The output format would find duplicates too, but then its files might overlap. */
static int reduce(faro_task *task, struct group_feed *groups)
{
    struct load *load = faro_state(task);
    enum kv_duplicates duplicates = kv_duplicates_asked(&task_job_spec(task)->params);
    struct buffer row = {0}, stored = {0};
    faro_bytes key, value;
    for (faro_values *rows; (rows = groups->next(groups, &key));) {
        size_t count = 0;
        for (; faro_next_value(rows, &value); count++) {
            if (count && duplicates != KV_DUPLICATES_LAST)
                continue;
            row.size = 0;
            buffer_append_quickly(&row, value);
        }
        if (UNLIKELY(count > 1 && duplicates == KV_DUPLICATES_REFUSED)) {
            buffer_printf(&stored, "%c", KV_SPACE_OF_ROWS);
            buffer_append(&stored, key.data, key.size);
            kv_refuse_duplicate(&load->key, buffer_bytes(&stored), task_error(task));
            task_failed(task);
        } else if (UNLIKELY(count > 1)) {
            faro_count(task, FARO_PASSED_OVER, "Rows of a key that came more than once",
                       (int64_t)count - 1);
        }
        if (row.failed)
            faro_fail(task, "out of memory");
        faro_emit(task, FARO_EMPTY, buffer_bytes(&row));
    }
    buffer_free(&row);
    buffer_free(&stored);
    return 0;
}

static int define(const struct params *params, faro_job *job, struct error *error)
{
    (void)params, (void)error;
    *job = (faro_job){.name = KV_LOAD_JOB,
                      .input_format = "csv",
                      .state_size = sizeof(struct load),
                      .check = setup,
                      .map_setup = setup,
                      .reduce_setup = setup,
                      .total_order = true,
                      .key_type = FARO_TEXT,
                      .value_type = FARO_TEXT,
                      .output_key_type = FARO_NONE,
                      .output_value_type = FARO_TEXT,
                      .hot_key_advice = "A keyed table has one row for each key."};
    return 0;
}

JOB_KIND(.name = KV_LOAD_JOB, .mark = KV_LOAD_MARK, .define = define, .input_form = input_form,
         .map = map, .reduce = reduce, .least_per_reducer = KV_LEAST_NEW_RANGE,
         .keeps_executors = true)
