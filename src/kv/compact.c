#include "api/front_end.h"
#include "api/job_kind.h"
#include "commit/job_notes.h"
#include "commit/versions/versions.h"
#include "kv/finish.h"
#include "kv/jobs.h"
#include "kv/parameters.h"

static enum batch_form input_form(faro_task *task)
{
    (void)task;
    return BATCH_OF_RECORDS;
}

/* The input format has merged the layers. */
static int map(faro_task *task, struct batch_feed *rows)
{
    uint64_t version;
    if (!parse_manifest_path(faro_input_file(task), &(size_t){0}, &version))
        return faro_reject(task, "only a keyed table can be compacted");
    if (job_agree_on(task_job_spec(task)->output, KV_COMPACTED_VERSION, &version, task_error(task)))
        return task_failed(task);
    for (const struct batch *batch; (batch = rows->next(rows));)
        task_emit_batch(task, batch);
    return 0;
}

static int define(const struct params *params, faro_job *job, struct error *error)
{
    (void)params, (void)error;
    *job = (faro_job){.name = KV_COMPACT_JOB,
                      .input_format = KV_FORMAT,
                      .key_type = FARO_TEXT,
                      .value_type = FARO_TEXT,
                      .reducers = FARO_MAP_ONLY};
    return 0;
}

JOB_KIND(.name = KV_COMPACT_JOB, .mark = PARAM_KV_READS_STORED, .define = define,
         .input_form = input_form, .map = map, .keeps_executors = true)
