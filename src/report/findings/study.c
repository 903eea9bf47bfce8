#include "report/findings/study.h"

void work_add(struct work *work, const struct profile_attempt *attempt)
{
    work->count++;
    work->tasks += attempt->splits;
    work->time += (double)(attempt->end - attempt->start);
    work->cpu += (double)attempt->cpu;
    work->waited += (double)attempt->waited;
    work->bytes += (double)attempt->bytes;
    work->scratch += (double)attempt->scratch;
}

const struct profile_attempt *finisher(const struct profile *profile,
                                       const struct profile_step *step, enum task_kind kind,
                                       uint32_t task)
{
    uint32_t number = step->finishers[kind][task];
    const struct profile_attempt *attempt = number ? &profile->attempts.items[number - 1] : NULL;
    return attempt && attempt->id.task == task ? attempt : NULL;
}

struct running_step {
    const struct profile *profile;
    const struct profile_step *step;
};

static struct row_counts count_so_far(const void *context, enum task_kind kind, uint32_t task)
{
    const struct running_step *running = context;
    const struct profile_attempt *attempt = finisher(running->profile, running->step, kind, task);
    return attempt ? attempt->counts : (struct row_counts){0};
}

json_t *counted_outline(const struct profile *profile, const struct profile_step *step)
{
    /* A finished one keeps its counts while some of its tasks run again. */
    json_t *finished = outline_field(job_state_step(&profile->state, step->number));
    return finished && step->outline
               ? json_deep_copy(finished)
               : outline_with_counts(step->outline, step->task_counts, count_so_far,
                                     &(struct running_step){profile, step});
}

static void add_partitions(struct study *study, size_t index)
{
    const struct profile *profile = study->profile;
    const struct profile_step *step = &profile->steps.items[index];
    for (uint32_t task = 0; task < step->task_counts[TASK_REDUCE]; task++) {
        const struct profile_attempt *attempt = finisher(profile, step, TASK_REDUCE, task);
        if (!attempt)
            continue;
        bool is_slowed = study->slow.is_slowed[attempt - profile->attempts.items];
        int64_t time = is_slowed ? attempt->cpu : attempt_working_time(profile, attempt);
        partition_sizes_add(
            &study->partitions[index],
            (struct partition_size){task,
                                    {attempt->bytes, attempt->records, (uint64_t)time},
                                    attempt->keys,
                                    attempt->written,
                                    attempt->hot_key});
    }
}

bool study_make(struct study *study, const struct profile *profile)
{
    *study = (struct study){
        profile, .partitions = calloc(profile->steps.count + 1, sizeof(struct partition_sizes)),
        .outlines = calloc(profile->steps.count + 1, sizeof(json_t *))};
    if (!study->partitions || !study->outlines || !slow_ranks_find(&study->slow, profile)) {
        study_free(study);
        return false;
    }
    for (size_t i = 0; i < profile->steps.count; i++) {
        add_partitions(study, i);
        study->outlines[i] = counted_outline(profile, &profile->steps.items[i]);
    }
    for (uint32_t rank = 0; rank < profile->world_size; rank++)
        study->slots += profile->ranks.items[rank].slots;
    study->slots = MAX(study->slots, 1);
    for (size_t i = 0; i < profile->attempts.count; i++) {
        const struct profile_attempt *attempt = &profile->attempts.items[i];
        double time = (double)attempt_duration(profile, attempt);
        study->busy += time;
        study->remaking += attempt->remakes ? time : 0;
        study->outcomes[attempt->outcome].count +=
            attempt->outcome == OUTCOME_REPEATED ? attempt->splits : 1;
        study->outcomes[attempt->outcome].time += time;
        study->backups += attempt->backup;
        if (attempt->outcome != OUTCOME_DONE && attempt->outcome != OUTCOME_REPEATED)
            continue;
        study->winning_backups += attempt->backup;
        work_add(&study->all, attempt);
        work_add(&study->kinds[attempt->id.kind], attempt);
        if (study->slow.is_slowed[i])
            work_add(&study->slowed, attempt);
        if (attempt->nearness >= NEAR_RACK)
            work_add(&study->remote, attempt);
    }
    return true;
}

void study_free(struct study *study)
{
    for (size_t i = 0; study->partitions && i < study->profile->steps.count; i++)
        partition_sizes_free(&study->partitions[i]);
    for (size_t i = 0; study->outlines && i < study->profile->steps.count; i++)
        json_decref(study->outlines[i]);
    free(study->partitions);
    free(study->outlines);
    slow_ranks_free(&study->slow);
}
