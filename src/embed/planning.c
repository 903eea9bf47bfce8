#include "embed/planning.h"

#include "api/registry.h"
#include "attempt/partition_input.h"
#include "embed/held.h"
#include "embed/options.h"
#include "hdf5/library.h"
#include "plan/inputs.h"
#include "plan/planner.h"

#include <stdio.h>

#define INPUT_PER_SAMPLED_BYTE 128
#define LEAST_SAMPLE MIB
#define MOST_SAMPLE (32 * MIB)

struct planning {
    struct partition_source source;
    struct embedded_step *step;
    struct output_maker maker;
    segment_list *samples; /* for each member of the input */
};

/* ---- The broadcast ---- */

static int fetch(struct embedded_step *step, uint32_t partition, segment_list *segments,
                 struct error *error)
{
    const faro_data *data = step->embedding->driver.broadcast;
    int status;
    if (!data->dataset.sizes.items[partition])
        return 0;
    while (!(status = exchange_fetch(step->broadcaster, partition,
                                     data->held->holders.items[partition], segments, error)))
        if (lockstep_turn(&step->embedding->ranks, error))
            return -1;
    return status < 0 ? -1 : 0;
}

/* Each rank starts with another partition, so that they do not all ask one holder. What has come is
 * kept, and the second round only lists it in order. */
static int fetch_broadcast(struct embedded_step *step, int status)
{
    const struct world *world = &step->embedding->ranks.world;
    const faro_data *data = step->embedding->driver.broadcast;
    uint32_t count = (uint32_t)data->dataset.sizes.count;
    uint32_t first = first_home_reducer(world->rank, world->size, count);
    if ((step->broadcaster = step_open_exchange(step, PULL_EXCHANGE, count, 0)))
        step->broadcaster->outputs = data->held->outputs;
    if (lockstep_meet(&step->embedding->ranks, step->broadcaster ? status : -1, step->error))
        return -1;
    for (uint32_t i = 0; !status && i < count; i++)
        status = fetch(step, (first + i) % count, &step->broadcast, step->error);
    step->broadcast.count = 0;
    for (uint32_t i = 0; !status && i < count; i++)
        status = fetch(step, i, &step->broadcast, step->error);
    return lockstep_meet(&step->embedding->ranks, status, step->error);
}

/* The planner has samples of the input, so it fetches only the broadcast. */
static int fetch_for_planner(struct partition_source *source, uint32_t step, uint32_t partition,
                             segment_list *segments, struct error *error)
{
    (void)step;
    return fetch(((struct planning *)source)->step, partition, segments, error);
}

/* ---- Samples for a total order ---- */

static int pick_records(const struct run_store *store, const struct map_output *partition,
                        uint32_t member, uint64_t one_in, struct buffer *picked,
                        struct error *error)
{
    segment_list segments = {0};
    struct partition_reader reader;
    struct record record;
    int status = held_find_segments(store, partition, &segments, error);
    partition_reader_open(&reader, store, &segments);
    while (status >= 0 && (status = partition_reader_next(&reader, &record, error)) > 0) {
        if (hash_words(reader.position, partition->attempt.task) > UINT64_MAX / one_in)
            continue;
        wire_put(picked, member);
        wire_put_bytes(picked, record.key);
        wire_put_bytes(picked, record.value);
    }
    partition_reader_close(&reader);
    ARRAY_FREE(&segments);
    return status;
}

static int pick_from_input(const struct embedded_step *step, struct buffer *picked)
{
    uint64_t bytes = bytes_in_memory(&step->job->request);
    uint64_t wanted = MIN(MAX(bytes / INPUT_PER_SAMPLED_BYTE, LEAST_SAMPLE), MOST_SAMPLE);
    for (uint32_t member = 0; member < step->input->members.count; member++) {
        const struct held_data *held = step->input->members.items[member]->held;
        for (size_t i = 0; held && i < held->outputs.held.count; i++)
            if (pick_records(&step->embedding->store, &held->outputs.held.items[i], member,
                             MAX(bytes / wanted, 1), picked, step->error))
                return -1;
    }
    return 0;
}

static int store_sample(struct planning *planning, uint32_t member, struct wire picked)
{
    struct run_writer writer;
    int status = run_writer_init(&writer, &planning->maker.host, 0, planning->step->error);
    while (!status && picked.rest.size) {
        bool is_wanted = wire_get(&picked) == member;
        faro_bytes key = wire_get_bytes(&picked), value = wire_get_bytes(&picked);
        status = is_wanted ? run_writer_put(&writer, key, value) : 0;
    }
    status = status ? status : run_writer_end_run(&writer);
    planning->samples[member] = writer.segments;
    writer.segments = (segment_list){0};
    run_writer_free(&writer);
    return status;
}

static int store_samples(struct planning *planning, faro_bytes picked)
{
    size_t members = planning->step->input->members.count;
    planning->samples = allocate_zeroed(members * sizeof(segment_list), planning->step->error);
    for (uint32_t member = 0; planning->samples && member < members; member++)
        if (store_sample(planning, member, (struct wire){picked, false}))
            return -1;
    return planning->samples ? 0 : -1;
}

static const segment_list *give_sample(struct partition_source *source, uint32_t input)
{
    return &((struct planning *)source)->samples[input];
}

/* ---- The plan ---- */

static uint64_t count_held_records(const faro_data *input)
{
    uint64_t records = 0;
    for (size_t i = 0; i < input->members.count; i++)
        records += input->members.items[i]->held ? input->members.items[i]->held->records : 0;
    return records;
}

static int plan_on_first_rank(struct embedded_step *step, faro_bytes picked)
{
    struct embedding *embedding = step->embedding;
    struct planning planning = {{&embedding->store, fetch_for_planner, give_sample}, .step = step};
    struct earlier_plan earlier = {0};
    struct job_to_plan *request = &step->job->request;
    request->source = &planning.source;
    request->earlier = &earlier;
    request->held_records = count_held_records(step->input);
    output_maker_init(&planning.maker, &embedding->store, &embedding->space, 0);
    allow_codecs_afresh(&embedding->runner);
    bool failed = (job_partitions_by_range(request->job, request->params) &&
                   store_samples(&planning, picked)) ||
                  plan_loaded_job(request, &embedding->status, &step->encoded_plan, step->error);
    hdf5_hand_back();
    request->source = NULL;
    request->earlier = NULL;
    for (size_t i = 0; planning.samples && i < step->input->members.count; i++)
        ARRAY_FREE(&planning.samples[i]);
    free(planning.samples);
    output_maker_discard(&planning.maker);
    planned_files_free(&earlier.files);
    return failed ? -1 : 0;
}

static int load_plan(struct embedded_step *step)
{
    struct embedding *embedding = step->embedding;
    if (job_plan_decode(&step->plan, buffer_bytes(&step->encoded_plan), step->error) ||
        runner_load_job(&embedding->runner, step->plan.spec, step->error))
        return -1;
    bool speaks = embedding_leads(embedding) && !embedding_option_number(embedding, "--quiet");
    for (faro_bytes notes = step->plan.notes; speaks && notes.size;
         notes = bytes_after(notes, strlen(notes.data) + 1))
        fprintf(stderr, "faro: note: %s\n", notes.data);
    return 0;
}

int step_plan(struct embedded_step *step, int status)
{
    struct lockstep *ranks = &step->embedding->ranks;
    struct buffer picked = {0};
    bool all_failed = step->embedding->driver.broadcast && fetch_broadcast(step, status);
    if (!all_failed && job_partitions_by_range(step->job->request.job, step->job->request.params))
        all_failed = lockstep_gather(ranks, status ? status : pick_from_input(step, &picked),
                                     &picked, step->error);
    if (!all_failed && !status && embedding_leads(step->embedding))
        status = plan_on_first_rank(step, buffer_bytes(&picked));
    buffer_free(&picked);
    return all_failed || lockstep_broadcast(ranks, status, &step->encoded_plan, step->error)
               ? -1
               : lockstep_meet(ranks, load_plan(step), step->error);
}
