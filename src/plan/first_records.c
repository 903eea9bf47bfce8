#include "plan/first_records.h"

#include "attempt/map_input.h"
#include "format/counting.h"
#include "format/splits.h"

struct counting {
    const faro_job *job;
    const struct job_spec *spec;
    const struct input_format *format;
};

static int weigh_record(faro_task *task, faro_bytes key, faro_bytes value)
{
    task->counters.values[BYTES_READ] += (int64_t)(key.size + value.size);
    return 0;
}

/* Only a job's own .read can tell its records, and it may rely on the job's setup. */
static int count_with_job(const struct counting *counting, struct input_range range,
                          const struct input_file *file, uint64_t wanted,
                          struct record_count *count, struct error *error)
{
    faro_job job = *counting->job;
    faro_task task;
    struct task_status status = {0};
    job.map = weigh_record;
    struct input_file limited = *file;
    limited.sample_end = (struct sample_end){range.start, wanted};
    bool failed = task_begin(&task, &job, counting->spec, &status);
    task_emit_to_nowhere(&task);
    failed = failed || task_call(&task, "map_setup", job.map_setup) ||
             map_range(&task, counting->format, &range, &limited) ||
             task_call(&task, "map_cleanup", job.map_cleanup);
    if (failed)
        *error = task.error;
    uint64_t records = (uint64_t)task.counters.values[MAP_INPUT_RECORDS];
    *count = (struct record_count){records, (uint64_t)task.counters.values[BYTES_READ],
                                   range.length, records};
    task_end(&task);
    return failed ? -1 : 0;
}

static int count_range(const struct counting *counting, struct input_range range,
                       const struct input_file *file, uint64_t wanted, struct record_count *count,
                       struct error *error)
{
    if (counting->job->read)
        return count_with_job(counting, range, file, wanted, count, error);
    struct vfs_pin pin;
    vfs_pin_size(&pin, range.path, file->stamp.taken_ns ? file->stamp.size : UINT64_MAX);
    int status =
        count_records(counting->format, &range, &counting->spec->params, wanted, count, error);
    vfs_unpin(&pin);
    return status;
}

/* A stream was cut at some byte, by a guess at its format. Only a further record shows that the
 * last one of the sample is whole. */
static int check_cut_streams(const struct counting *counting, const struct input_plan *plan,
                             uint64_t wanted, struct error *error)
{
    for (size_t i = 0; i < plan->files.count; i++) {
        const struct input_file *file = &plan->files.items[i];
        struct record_count count;
        if (!params_get(&counting->spec->params, cut_stream_parameter(file->argument).text))
            continue;
        int status = count_range(counting, (struct input_range){file->path, 0, file->size}, file,
                                 wanted + 1, &count, error);
        if (count.records <= wanted)
            return status ? -1
                          : error_permanent(
                                error,
                                "too little of a pipe was kept for --sample, since job %s reads "
                                "no lines; give it --input-format, or save the data to a file",
                                counting->job->name);
    }
    return 0;
}

struct sample {
    uint64_t wanted, found, bytes;
    uint32_t argument; /* of the latest range */
    size_t place;      /* of its file */
};

/* 1 if the range is in the sample, wholly or in part, 0 if not, or -1. */
static int take_range(const struct counting *counting, struct input_plan *plan,
                      struct input_range *range, struct sample *sample, struct error *error)
{
    const struct input_file *file = input_plan_file(plan, range, &sample->place);
    struct record_count count;
    if (plan->samples_each_argument && file->argument != sample->argument)
        sample->found = 0;
    sample->argument = file->argument;
    if (sample->found == sample->wanted)
        return 0;
    if (count_range(counting, *range, file, sample->wanted - sample->found, &count, error))
        return -1;
    sample->found += count.records;
    sample->bytes += count.bytes;
    if (sample->found < sample->wanted)
        return 1;
    range->length = count.length;
    if (count.given)
        plan->files.items[sample->place].sample_end =
            (struct sample_end){range->start, count.given};
    return 1;
}

int keep_first_records(const faro_job *job, const struct job_spec *spec,
                       const struct input_format *format, struct input_plan *plan,
                       struct error *error)
{
    struct counting counting = {job, spec, format};
    struct sample sample = {0};
    if (records_wanted(&spec->params, &sample.wanted, error))
        return -1;
    if (sample.wanted == ALL_RECORDS)
        return 0;
    if (check_cut_streams(&counting, plan, sample.wanted, error))
        return -1;
    for (size_t i = 0; i < plan->ranges.count; i++) {
        int is_taken = take_range(&counting, plan, &plan->ranges.items[i], &sample, error);
        if (is_taken < 0)
            return -1;
        if (!is_taken)
            plan->ranges.items[i].path = NULL;
    }
    drop_pathless_ranges(plan);
    /* Reducers go by this. A sample that is all of the input gets as many as that does. */
    if (sample.found == sample.wanted || plan->samples_each_argument) {
        plan->total_bytes = sample.bytes;
        plan->assumed_growth = 0;
    }
    return 0;
}

void note_sample(struct input_plan *plan, const struct params *params)
{
    uint64_t wanted;
    if (!records_wanted(params, &wanted, &(struct error){0}) && wanted != ALL_RECORDS)
        input_plan_note(plan, SAMPLE_NOTE ", of at most the first %s record%s of %s",
                        format_count((int64_t)wanted).text, plural(wanted),
                        plan->samples_each_argument ? "each input" : "the input");
}
