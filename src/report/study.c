#include "report/study.h"

void work_add(struct work *work, const struct profile_attempt *attempt)
{
    work->count++;
    work->tasks += attempt->splits;
    work->last_end = MAX(work->last_end, attempt->end);
    work->time += (double)(attempt->end - attempt->start);
    work->cpu += (double)attempt->cpu;
    work->waited += (double)attempt->waited;
    work->bytes += (double)attempt->bytes;
    work->scratch += (double)attempt->scratch;
}

bool study_make(struct study *study, const struct profile *profile)
{
    *study = (struct study){profile,
                            .maps_by_rank = calloc(profile->ranks.count + 1, sizeof(struct work))};
    if (!study->maps_by_rank)
        return false;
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
        if (attempt->id.kind == TASK_MAP)
            work_add(&study->maps_by_rank[attempt->rank], attempt);
        if (attempt->nearness >= NEAR_RACK)
            work_add(&study->remote, attempt);
    }
    return true;
}

void study_free(struct study *study)
{
    free(study->maps_by_rank);
}
