#include "api/output/continued_groups.h"

#include "api/context.h"
#include "api/output/continuing.h"
#include "sort/summed_values.h"

/* Of the job's own keys, and again of the earlier ones. */
#define TRIAL_KEYS 128

/* ---- Values: those of a state, each a varint and so many bytes, and then any new ones ---- */

struct joined_values {
    faro_values base;
    faro_bytes kept;
    faro_values *later;
};

static bool next_joined(faro_values *values)
{
    struct joined_values *joined = (struct joined_values *)values;
    const char *end = joined->kept.data + joined->kept.size;
    uint64_t size;
    const char *at = varint_get(joined->kept.data, end, &size);
    if (at && size <= (uint64_t)(end - at)) {
        values->current.value = bytes_of(at, size);
        joined->kept = bytes_of(at + size, (size_t)(end - at) - size);
        return true;
    }
    if (!joined->later || !joined->later->next(joined->later))
        return false;
    values->current = joined->later->current;
    return true;
}

static struct joined_values join_values(faro_bytes key, faro_bytes kept, faro_values *later)
{
    return (struct joined_values){{next_joined, {key, FARO_EMPTY}}, kept, later};
}

/* ---- The combiner. It is written for a map's faro_state, so it has a task of its own. ---- */

struct combining {
    struct record_sink sink;
    faro_task task;
    struct task_combiner combiner;
    struct buffer values;
    bool is_set_up;
};

static int keep_value(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct combining *combining = (struct combining *)sink;
    struct buffer *values = &combining->values;
    if (UNLIKELY(values->size + value.size > LARGEST_KEY_STATE))
        return task_refuse_growth(&combining->task, key);
    if (LIKELY(value.size < 128))
        buffer_append_byte(values, (char)value.size);
    else
        wire_put(values, value.size);
    buffer_append_quickly(values, value);
    return values->failed ? error_no_memory(&combining->task.error) : 0;
}

static void call_as_in_map(faro_task *task, const char *name, int (*callback)(faro_task *))
{
    struct emitter outer = task->out;
    task_emit_to_nowhere(task);
    if (task_call(task, name, callback))
        error_prefix(&task->error, "%s, which a followed job's reducer runs for its combiner",
                     name);
    task->out = outer;
}

static void set_up_combiner(faro_task *task)
{
    ((struct combining *)((char *)task - offsetof(struct combining, task)))->is_set_up = true;
    task->before_state = NULL;
    call_as_in_map(task, "map_setup", task->job->map_setup);
}

/* A map_setup may be costly or want an input file, so it runs only if the combiner can need it. */
static int begin_combining(struct combining *combining, faro_task *reducer)
{
    faro_task *task = &combining->task;
    const faro_job *job = reducer->job;
    int status = task_begin(task, job, reducer->spec, reducer->status);
    task_make_current(reducer);
    task->attempt = reducer->attempt;
    task->scratch = reducer->scratch;
    task->job_memory = reducer->job_memory;
    task->cache = reducer->cache;
    task->input_file = reducer->spec->output;
    task->before_state = set_up_combiner;
    combining->sink.put = keep_value;
    task_combiner_init(&combining->combiner, task);
    if (!status && !job->state_size && !fold_of(job->combine))
        set_up_combiner(task);
    return status || task->failed ? -1 : 0;
}

static int blame_combiner(faro_task *reducer, const struct combining *combining)
{
    if (!reducer->failed)
        reducer->error = combining->task.error;
    return task_failed(reducer);
}

static void end_combining(struct combining *combining, faro_task *reducer)
{
    faro_task *task = &combining->task;
    if (combining->is_set_up && !reducer->failed)
        call_as_in_map(task, "map_cleanup", task->job->map_cleanup);
    if (task->failed)
        blame_combiner(reducer, combining);
    task_end(task);
    buffer_free(&combining->values);
}

/* ---- Groups ---- */

struct continued_groups {
    struct group_feed base;
    faro_task *task;
    struct group_feed *new_groups; /* NULL once they have ended */
    struct combining combining;
    const struct own_reducer *own;
    struct buffer own_total;

    faro_bytes key;
    enum { NO_GROUP, REAL_GROUP, TRIAL_GROUP } at;
    struct joined_values values;
    struct summed_values summed;
    bool gets_totals;

    /* The first keys, each with its digest and its values, and then those from earlier jobs. */
    struct buffer samples;
    struct wire untried;
    size_t samples_left, kept_left, kept_bytes;
    uint32_t expected_digest;
};

static void close_real_group(struct continued_groups *groups)
{
    faro_bytes values = buffer_bytes(&groups->combining.values);
    uint32_t digest;
    if (task_close_key(groups->task, values, &digest) || !groups->samples_left ||
        groups->samples.size > TRIAL_BYTES)
        return;
    groups->samples_left--;
    wire_put_bytes(&groups->samples, groups->key);
    wire_put(&groups->samples, digest);
    wire_put_bytes(&groups->samples, values);
    if (groups->samples.failed)
        faro_fail(groups->task, "out of memory");
}

static void close_group(struct continued_groups *groups)
{
    faro_task *task = groups->task;
    if (LIKELY(groups->at == REAL_GROUP))
        close_real_group(groups);
    else if (groups->at == TRIAL_GROUP && task_close_trial(task) != groups->expected_digest)
        faro_reject(
            task,
            CANNOT_BE_FOLLOWED
            "its reduce made other records for the key %s when it got the same values "
            "again. A batch has only some of the keys, so a key's records must follow from "
            "its own values alone, and not from other keys, the time or a file that changes",
            task_quote_key(task, groups->key).text);
    groups->at = NO_GROUP;
}

static int combine_in_own_way(struct continued_groups *groups, faro_values *values)
{
    struct buffer *total = &groups->own_total, *kept = &groups->combining.values;
    total->size = 0;
    if (groups->own->combine(groups->task, groups->key, values, total))
        return -1;
    if (total->size > LARGEST_KEY_STATE)
        return task_refuse_growth(groups->task, groups->key);
    wire_put_bytes(kept, buffer_bytes(total));
    return total->failed || kept->failed ? faro_fail(groups->task, "out of memory") : 0;
}

static int combine_group(struct continued_groups *groups, faro_values *values)
{
    struct combining *combining = &groups->combining;
    struct combiner *combiner = &combining->combiner.base;
    combining->values.size = 0;
    if (groups->own)
        return combine_in_own_way(groups, values);
    return combiner->run(combiner, groups->key, values, &combining->sink)
               ? blame_combiner(groups->task, combining)
               : 0;
}

static bool open_real_group(struct continued_groups *groups, faro_bytes *values)
{
    faro_values *later = groups->new_groups->next(groups->new_groups, &groups->key);
    struct key_state state;
    if (!later) {
        groups->new_groups = NULL;
        /* Without input, the job's setup may have found no columns. */
        if (!groups->samples.size)
            groups->kept_left = 0;
        groups->untried = (struct wire){buffer_bytes(&groups->samples), false};
        return false;
    }
    if (task_recall(groups->task, &groups->key, &state))
        return false;
    struct joined_values all = join_values(groups->key, state.values, later);
    if (combine_group(groups, &all.base))
        return false;
    *values = buffer_bytes(&groups->combining.values);
    groups->at = REAL_GROUP;
    return !task_open_key(groups->task, groups->key, state.rows);
}

static bool open_trial_group(struct continued_groups *groups, faro_bytes *values)
{
    struct key_state state;
    if (groups->untried.rest.size) {
        groups->key = wire_get_bytes(&groups->untried);
        state.digest = (uint32_t)wire_get(&groups->untried);
        state.values = wire_get_bytes(&groups->untried);
    } else if (groups->kept_left && groups->kept_bytes <= TRIAL_BYTES &&
               task_next_kept(groups->task, &groups->key, &state)) {
        groups->kept_left--;
        groups->kept_bytes += state.values.size;
    } else {
        return false;
    }
    *values = state.values;
    groups->expected_digest = state.digest;
    groups->at = TRIAL_GROUP;
    task_open_trial(groups->task);
    return true;
}

/* A key whose combiner has left no value is not reduced, as in any job. */
static faro_values *next_group(struct group_feed *base, faro_bytes *key)
{
    struct continued_groups *groups = (struct continued_groups *)base;
    faro_bytes values = FARO_EMPTY;
    while (!values.size) {
        close_group(groups);
        if (!(groups->new_groups && open_real_group(groups, &values)) &&
            (groups->task->failed || !open_trial_group(groups, &values)))
            return NULL;
    }
    *key = groups->key;
    groups->values = join_values(groups->key, values, NULL);
    return groups->gets_totals ? summed_values_start(&groups->summed, &groups->values.base)
                               : &groups->values.base;
}

/* ---- Reducing ---- */

static int check_state(faro_task *task, const char *as_set_up)
{
    return memcmp(task->state, as_set_up, task->job->state_size) == 0
               ? 0
               : faro_reject(task, CANNOT_BE_FOLLOWED
                             "its reduce changes its faro_state, which passes from key to key. A "
                             "batch has only some of the keys, so a key's records must follow from "
                             "its own values alone; keep what they need in local variables");
}

/* A state can be large, so it is looked at ever more rarely. */
static int call_reduce(faro_task *task, struct group_feed *groups)
{
    char *as_set_up = allocate_zeroed(task->job->state_size + 1, &task->error);
    if (!as_set_up)
        return task_failed(task);
    memcpy(as_set_up, task->state, task->job->state_size);
    faro_bytes key;
    for (faro_values *values; (values = next_group(groups, &key));) {
        task_check(task, "reduce", task->job->reduce(task, key, values));
        uint64_t reduced = ++task->groups_reduced;
        if (UNLIKELY(!(reduced & (reduced - 1))))
            check_state(task, as_set_up);
    }
    int status = check_state(task, as_set_up);
    free(as_set_up);
    return status;
}

int reduce_continued_groups(faro_task *task, struct group_feed *new_groups,
                            const struct own_reducer *own)
{
    const faro_job *job = task->job;
    size_t tried = own || !fold_of(job->reduce) ? TRIAL_KEYS : 0;
    struct continued_groups groups = {.base = {next_group},
                                      .task = task,
                                      .new_groups = new_groups,
                                      .own = own,
                                      .gets_totals = job_reduces_totals(job),
                                      .samples_left = tried,
                                      .kept_left = own ? 0 : tried};
    if (own)
        task_leave_digests_to_job(task);
    if (begin_combining(&groups.combining, task))
        blame_combiner(task, &groups.combining);
    else
        task_check(task, "reduce", (own ? own->reduce : call_reduce)(task, &groups.base));
    faro_bytes unread;
    if (next_group(&groups.base, &unread))
        faro_reject(task, CANNOT_BE_FOLLOWED "it stops before it has had all keys");
    if (groups.summed.key.failed)
        faro_fail(task, "out of memory");
    end_combining(&groups.combining, task);
    buffer_free(&groups.samples);
    buffer_free(&groups.own_total);
    buffer_free(&groups.summed.key);
    return task->failed ? -1 : 0;
}
