/* What tasks compute, and what a job must come to: the same, worked out one task after another. */
#include "base/hash.h"
#include "parts.h"

struct value value_begin(struct model_task name)
{
    return (struct value){.hash = hash_chain(hash_chain(name.step + 1, name.kind), name.task)};
}

void value_add(struct value *value, struct value input)
{
    value->hash = hash_chain(value->hash, input.hash);
    value->is_mixed |= input.is_mixed;
    for (int i = 0; i < MAX_RANDOM_TASKS; i++) {
        uint32_t *version = &value->versions[i];
        value->is_mixed |= *version && input.versions[i] && *version != input.versions[i];
        *version = MAX(*version, input.versions[i]);
    }
}

static bool are_equal(struct value a, struct value b)
{
    return a.hash == b.hash && a.is_mixed == b.is_mixed &&
           !memcmp(a.versions, b.versions, sizeof a.versions);
}

/* Equal values have equal digests, and no others do. */
uint64_t value_digest(struct sim *sim, struct value value)
{
    for (size_t i = 0; i < sim->values.count; i++)
        if (are_equal(sim->values.items[i], value))
            return i + 1;
    must(ARRAY_PUSH(&sim->values, value));
    return sim->values.count;
}

struct value value_of(const struct sim *sim, uint64_t digest)
{
    assert(digest >= 1 && digest <= sim->values.count);
    return sim->values.items[digest - 1];
}

uint64_t span_digest(struct sim *sim, const uint64_t *of_splits, uint32_t splits)
{
    struct model_span span = {0};
    for (uint32_t i = 0; i < splits; i++) {
        span.digest = span_digest_add(span.digest, i, of_splits[i]);
        span.of_splits[i] = of_splits[i];
    }
    must(splits == 1 || ARRAY_PUSH(&sim->spans, span));
    return span.digest;
}

uint64_t digest_of_split(const struct sim *sim, const struct map_output *output, uint32_t index)
{
    for (size_t i = 0; output->splits > 1 && i < sim->spans.count; i++)
        if (sim->spans.items[i].digest == output->digest)
            return sim->spans.items[i].of_splits[index];
    assert(output->splits <= 1);
    return output->digest;
}

int64_t task_weight(struct model_task name)
{
    return (int64_t)(value_begin(name).hash % 100000) + 1;
}

bool job_skips_bad_task(const struct model_job *job)
{
    return job->has_bad_task && job->may_skip && job->bad_task.step == OUTPUT_STEP &&
           job->bad_task.kind == TASK_MAP && job->steps[OUTPUT_STEP].maps >= 2;
}

bool job_must_fail(const struct model_job *job)
{
    const struct model_step *step = &job->steps[job->bad_task.step];
    return job->has_bad_task && !job_skips_bad_task(job) &&
           job->bad_task.task < (job->bad_task.kind == TASK_MAP ? step->maps : step->reducers);
}

struct answer_so_far {
    struct value partitions[STEPS][MAX_TASKS], shared;
    int64_t weight;
};

static bool is_skipped(const struct model_job *job, struct model_task name)
{
    return job_skips_bad_task(job) && task_name_equal(name, job->bad_task);
}

static void work_out_step(const struct model_job *job, uint32_t number,
                          struct answer_so_far *answer)
{
    const struct model_step *step = &job->steps[number];
    struct value *partitions = answer->partitions[number];
    for (uint32_t reducer = 0; reducer < step->reducers; reducer++) {
        struct model_task name = {number, TASK_REDUCE, reducer};
        partitions[reducer] = value_begin(name);
        answer->weight += task_weight(name);
    }
    for (struct model_task name = {number, TASK_MAP, 0}; name.task < step->maps; name.task++) {
        if (is_skipped(job, name))
            continue;
        struct value map = value_begin(name);
        value_add(&map, answer->shared);
        for (const struct edge *edge = step->edges; edge < step->edges + step->edge_count; edge++)
            for (uint32_t i = 0; edge->step && i < edge->partitions; i++)
                if (edge->kind == EDGE_BROADCAST || edge->first_map + i == name.task)
                    value_add(&map, answer->partitions[edge->step][i]);
        answer->weight += task_weight(name);
        for (uint32_t reducer = 0; reducer < step->reducers; reducer++)
            value_add(&partitions[reducer], map);
        if (!step->reducers)
            partitions[name.task] = map;
    }
}

static void work_out(const struct model_job *job, struct answer_so_far *answer)
{
    for (const struct driver_call *call = job->calls; call < job->calls + job->call_count; call++) {
        if (call->type == CALL_START || call->type == CALL_RUN)
            work_out_step(job, call->step, answer);
        for (uint32_t i = 0;
             call->type == CALL_READ && i < model_partitions(&job->steps[call->step]); i++)
            value_add(&answer->shared, answer->partitions[call->step][i]);
    }
    work_out_step(job, OUTPUT_STEP, answer);
}

static int64_t counted(const struct counters *counters, const char *name)
{
    for (size_t i = 0; i < counters->user.count; i++)
        if (!strcmp(counters->user.items[i].name, name))
            return counters->user.items[i].value;
    return 0;
}

void check_answer(struct sim *sim, const struct sim_job *job, const struct counters *counters)
{
    const struct model_job *model = job->model;
    struct answer_so_far answer = {0};
    struct value all = {0};
    work_out(model, &answer);
    for (uint32_t part = 0; part < MAX_TASKS; part++) {
        uint64_t digest = read_part(job, part);
        uint64_t expected =
            model->empty_parts >> part & 1 ? 0 : answer.partitions[OUTPUT_STEP][part].hash;
        require(sim, (digest ? value_of(sim, digest).hash : 0) == expected, "part %u is %s", part,
                digest ? "wrong" : "missing");
        if (digest)
            value_add(&all, value_of(sim, digest));
    }
    require(sim, !all.is_mixed, "the output mixes two runs of one task");
    struct error joined;
    error_set(&joined, "%s/" JOINED_NAME, job->output);
    require(sim, digest_read(joined.message) == (model->joins_parts ? value_digest(sim, all) : 0),
            "the joined file is not made of the parts");
    require(sim, counted(counters, "weight") == answer.weight, "the tasks do not count once each");
    require(sim, counted(counters, "driver") == (model->last_step > 0),
            "the driver does not count once");
    for (int i = 0; i < MAX_RANDOM_TASKS; i++)
        require(sim,
                !all.versions[i] ||
                    all.versions[i] == counted(counters, i ? "version 1" : "version 0"),
                "the counters are of another run of a task than the output");
}
