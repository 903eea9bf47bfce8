#include "api/output/continuing.h"

#include "api/job_kind.h"
#include "api/output/part_writer.h"
#include "base/escape.h"
#include "base/numbers/decimal.h"
#include "base/units.h"

#include <stdio.h>

#define MOST_SHOWN 100

bool faro_continues(const faro_task *task)
{
    return job_continues(&task->spec->params);
}

void task_leave_digests_to_job(faro_task *task)
{
    task->part->continuing.is_digested_by_job = true;
}

void task_digest_record(faro_task *task, faro_bytes key, faro_bytes value)
{
    task->part->continuing.digest +=
        (uint32_t)(hash_chain(hash_chain(0, hash_bytes(key)), hash_bytes(value)) >> 32);
}

static int put_record(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct part_writer *part =
        (struct part_writer *)((char *)sink - offsetof(struct part_writer, continuing.sink));
    faro_task *task = part->task;
    if (!part->continuing.is_digested_by_job)
        task_digest_record(task, key, value);
    if (LIKELY(part->continuing.has_open_key))
        return part->format->write(part->main.writer, key, value, &task->error);
    if (!task->is_on_trial)
        return error_permanent(&task->error, CANNOT_BE_FOLLOWED
                               "it emits in reduce_setup or reduce_cleanup. Such a record belongs "
                               "to no one key, and a batch has only some of the keys");
    task->out.records--;
    return 0;
}

int task_begin_continuing(faro_task *task)
{
    struct part_writer *part = task->part;
    part->continuing.sink.put = put_record;
    task->out.sink = &part->continuing.sink;
    return task_create_part(task) ||
                   part->format->continuable->begin(part->main.writer, task->spec->output,
                                                    task->job->compare, &task->error)
               ? task_failed(task)
               : 0;
}

/* ---- States ---- */

int task_recall(faro_task *task, faro_bytes *key, struct key_state *state)
{
    const struct part_writer *part = task->part;
    return task->failed ||
                   part->format->continuable->recall(part->main.writer, key, state, &task->error)
               ? task_failed(task)
               : 0;
}

bool task_next_kept(faro_task *task, faro_bytes *key, struct key_state *state)
{
    const struct part_writer *part = task->part;
    if (params_is_on(&task->spec->params, PARAM_MIXED_STATES))
        return false;
    int found = task->failed ? -1
                             : part->format->continuable->next_kept(part->main.writer, key, state,
                                                                    &task->error);
    if (found < 0)
        task_failed(task);
    return found > 0;
}

int task_open_key(faro_task *task, faro_bytes key, faro_bytes rows)
{
    struct part_writer *part = task->part;
    part->continuing.has_open_key = true;
    part->continuing.digest = 0;
    return task->failed ||
                   part->format->continuable->open_key(part->main.writer, key, rows, &task->error)
               ? task_failed(task)
               : 0;
}

int task_close_key(faro_task *task, faro_bytes values, uint32_t *digest)
{
    struct part_writer *part = task->part;
    part->continuing.has_open_key = false;
    *digest = part->continuing.digest;
    return task->failed || part->format->continuable->close_key(part->main.writer, values, *digest,
                                                                &task->error)
               ? task_failed(task)
               : 0;
}

/* ---- Trials ---- */

void task_open_trial(faro_task *task)
{
    task->is_on_trial = true;
    task->part->continuing.digest = 0;
}

uint32_t task_close_trial(faro_task *task)
{
    task->is_on_trial = false;
    return task->part->continuing.digest;
}

/* ---- Messages ---- */

struct quoted_key task_quote_key(const faro_task *task, faro_bytes key)
{
    struct quoted_key quoted = {""};
    struct buffer text = {0};
    int64_t whole;
    double real;
    if (task->job->key_type == FARO_LONG && long_decode(key, &whole)) {
        *print_long(quoted.text, whole) = '\0';
    } else if (task->job->key_type == FARO_DOUBLE && double_decode(key, &real)) {
        *print_double(quoted.text, real) = '\0';
    } else {
        if (!task->kind || !task->kind->name_key || !task->kind->name_key(key, &text))
            append_quoted(&text, key, MOST_SHOWN);
        snprintf(quoted.text, sizeof quoted.text, "%s", buffer_text(&text));
    }
    buffer_free(&text);
    return quoted;
}

int task_refuse_growth(faro_task *task, faro_bytes key)
{
    return faro_reject(task,
                       CANNOT_BE_FOLLOWED "the values of the key %s take more than %s when they "
                                          "are combined. They are kept from batch to batch, so the "
                                          "combiner must shrink them, as a sum does",
                       task_quote_key(task, key).text, format_size(LARGEST_KEY_STATE).text);
}
