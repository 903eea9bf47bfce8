/* The job API's output: checks each record against its declared types, and passes it on. */
#include "api/context.h"

void task_emit_to_collector(faro_task *task, struct collector *collector)
{
    task_emit_to_sink(task, NULL, true);
    task->out.target = EMIT_TO_COLLECTOR;
    task->out.collector = collector;
    task->out.collects_text_and_longs =
        task->out.key_type == FARO_TEXT && task->out.value_type == FARO_LONG;
}

void task_emit_to_sink(faro_task *task, struct record_sink *sink, bool map_types)
{
    const faro_job *job = task->job;
    task->out = (struct emitter){
        .target = EMIT_TO_SINK,
        .sink = sink,
        .key_type = map_types ? job->key_type : job->output_key_type,
        .value_type = map_types ? job->value_type : job->output_value_type,
        .type_fields = map_types ? "" : "output_",
    };
}

static int discard(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    (void)sink, (void)key, (void)value;
    return 0;
}

void task_emit_to_nowhere(faro_task *task)
{
    static struct record_sink nowhere = {discard};
    task_emit_to_sink(task, &nowhere, true);
}

__attribute__((cold)) static int refuse_record(faro_task *task, faro_bytes key, faro_bytes value)
{
    const struct emitter *out = &task->out;
    if (task->failed)
        return -1;
    if (out->target == EMIT_FORBIDDEN)
        return faro_reject(task, "only map, combine, reduce, setup and cleanup can emit");
    if (MAX(key.size, value.size) > task->record_limit ||
        key.size + value.size > task->record_limit)
        return faro_reject(
            task, "emitted a record of %zu bytes, and the limit is %llu; -D %s sets it",
            key.size + value.size, (unsigned long long)task->record_limit, PARAM_RECORD_LIMIT);
    bool key_fits = is_of_type(key, out->key_type);
    const char *part = key_fits ? "value" : "key";
    return faro_reject(task, "emitted a %s that is not of the job's .%s%s_type, %s", part,
                       out->type_fields, part,
                       type_name(key_fits ? out->value_type : out->key_type));
}

static inline bool is_refused(const faro_task *task, faro_bytes key, size_t value_size)
{
    return task->failed || key.size > task->record_limit ||
           value_size > task->record_limit - key.size || !is_of_type(key, task->out.key_type);
}

ALWAYS_INLINE int collect_long(faro_task *task, faro_bytes key, int64_t value)
{
    struct emitter *out = &task->out;
    out->records++;
    out->bytes += writable_size(key, out->key_type) + 8;
    task->status->activity++;
    return UNLIKELY(collector_add_long(out->collector, key, value)) ? task_failed(task) : 0;
}

/* These are apart, so that each way pays only for its own registers. */
__attribute__((noinline)) static int collect_encoded_long(faro_task *task, faro_bytes key,
                                                          faro_bytes value)
{
    int64_t number;
    return LIKELY(long_decode(value, &number)) ? collect_long(task, key, number)
                                               : refuse_record(task, key, value);
}

__attribute__((noinline)) static int collect(faro_task *task, faro_bytes key, faro_bytes value)
{
    struct emitter *out = &task->out;
    out->records++;
    out->bytes += writable_size(key, out->key_type) + writable_size(value, out->value_type);
    task->status->activity++;
    return UNLIKELY(collector_add(out->collector, key, value)) ? task_failed(task) : 0;
}

ALWAYS_INLINE int put_in_sink(faro_task *task, faro_bytes key, faro_bytes value)
{
    task->out.records++;
    task->status->activity++;
    return UNLIKELY(task->out.sink->put(task->out.sink, key, value)) ? task_failed(task) : 0;
}

__attribute__((noinline)) static int put_combined(faro_task *task, faro_bytes key, faro_bytes value)
{
    if (!bytes_equal(key, task->out.combined_key))
        return faro_reject(task, "combine emitted a key other than the one it was given; it must "
                                 "keep the key, or the key's values would be split");
    return put_in_sink(task, key, value);
}

int faro_emit(faro_task *task, faro_bytes key, faro_bytes value)
{
    const struct emitter *out = &task->out;
    if (UNLIKELY(is_refused(task, key, value.size)))
        return refuse_record(task, key, value);
    if (out->target == EMIT_TO_COLLECTOR && out->value_type == FARO_LONG)
        return collect_encoded_long(task, key, value);
    if (UNLIKELY(out->target == EMIT_FORBIDDEN || !is_of_type(value, out->value_type)))
        return refuse_record(task, key, value);
    if (out->target == EMIT_TO_SINK)
        return put_in_sink(task, key, value);
    return out->target == EMIT_COMBINED ? put_combined(task, key, value)
                                        : collect(task, key, value);
}

int task_emit_batch(faro_task *task, const struct batch *batch)
{
    bool collects_longs =
        task->out.target == EMIT_TO_COLLECTOR && task->out.value_type == FARO_LONG;
    for (const struct input_record *record = batch->records; record < batch->records + batch->count;
         record++) {
        int64_t number;
        task->status->position = record->position;
        if (collects_longs && !is_refused(task, record->key, record->value.size) &&
                    long_decode(record->value, &number)
                ? collect_long(task, record->key, number)
                : faro_emit(task, record->key, record->value))
            return -1;
    }
    task_step(task);
    return task->failed ? -1 : 0;
}

static int refuse_number(faro_task *task, const char *function, faro_type type)
{
    return faro_reject(task, "%s needs .%svalue_type = %s in FARO_JOB", function,
                       task->out.type_fields, type_name(type));
}

__attribute__((noinline)) static int emit_encoded_long(faro_task *task, faro_bytes key,
                                                       int64_t value)
{
    char room[COPY_SLACK];
    if (task->out.value_type == FARO_DEFAULT)
        task->out.has_longs = true;
    else if (task->out.value_type != FARO_LONG)
        return refuse_number(task, "faro_emit_long", FARO_LONG);
    faro_bytes encoded = long_encode(room, value);
    if (task->out.target == EMIT_TO_SINK && LIKELY(!is_refused(task, key, encoded.size)))
        return put_in_sink(task, key, encoded);
    return faro_emit(task, key, encoded);
}

int faro_emit_long(faro_task *task, faro_bytes key, int64_t value)
{
    struct emitter *out = &task->out;
    if (UNLIKELY(!out->collects_text_and_longs) ||
        (UNLIKELY(key.size > SHORT_KEY_MAX) && key.size > task->record_limit / 2))
        return emit_encoded_long(task, key, value);
    out->records++;
    out->bytes += writable_size(key, FARO_TEXT) + 8;
    task->status->activity++;
    return UNLIKELY(collector_add_long(out->collector, key, value)) ? task_failed(task) : 0;
}

int faro_emit_each(faro_task *task, const faro_bytes *keys, size_t count, int64_t value)
{
    struct emitter *out = &task->out;
    for (size_t done = 0; done < count;) {
        ptrdiff_t taken = out->collects_text_and_longs
                              ? collector_add_short_keys(out->collector, keys + done, count - done,
                                                         value, &out->bytes)
                              : 0;
        if (taken < 0)
            return task_failed(task);
        out->records += (uint64_t)taken;
        out->bytes += (uint64_t)taken * (writable_size(FARO_EMPTY, FARO_TEXT) + 8);
        done += (size_t)taken;
        while (done < count && !(out->collects_text_and_longs &&
                                 collector_folds_at_once(out->collector, keys[done])))
            if (faro_emit_long(task, keys[done++], value))
                return -1;
    }
    task->status->activity++;
    return task->failed ? -1 : 0;
}

int faro_emit_double(faro_task *task, faro_bytes key, double value)
{
    char room[COPY_SLACK];
    if (task->out.value_type == FARO_DEFAULT)
        task->out.has_doubles = true;
    else if (task->out.value_type != FARO_DOUBLE)
        return refuse_number(task, "faro_emit_double", FARO_DOUBLE);
    return faro_emit(task, key, double_encode(room, value));
}

/* The combiner runs inside a map's faro_emit, so the map's emitter is put aside meanwhile. */
static int run_combiner(struct combiner *base, faro_bytes key, faro_values *values,
                        struct record_sink *sink)
{
    faro_task *task = ((struct task_combiner *)base)->task;
    struct emitter outer = task->out;
    task_emit_to_sink(task, sink, true);
    task->out.target = EMIT_COMBINED;
    task->out.combined_key = key;
    int returned = task->job->combine(task, key, values);
    base->output_records += task->out.records;
    task->out = outer;
    return task_check(task, "combine", returned);
}

enum fold fold_of(int (*reduce)(faro_task *, faro_bytes, faro_values *))
{
    return reduce == faro_sum   ? FOLD_SUM
           : reduce == faro_min ? FOLD_MIN
           : reduce == faro_max ? FOLD_MAX
                                : FOLD_NONE;
}

void task_combiner_init(struct task_combiner *combiner, faro_task *task)
{
    const faro_job *job = task->job;
    enum fold fold = fold_of(job->combine);
    *combiner =
        (struct task_combiner){{.run = run_combiner,
                                .fold = job->value_type == FARO_LONG ? fold : FOLD_NONE,
                                .rounds = job->value_type == FARO_DOUBLE && fold == FOLD_NONE},
                               task};
}
