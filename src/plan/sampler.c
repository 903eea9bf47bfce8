#include "plan/sampler.h"

#include "attempt/attempt.h"
#include "attempt/partition_input.h"
#include "codec/codec.h"
#include "format/counting.h"
#include "plan/inputs.h"

#define MIN_PLACES 128
#define MAX_PLACES 20000
#define MAX_BYTES_PER_PLACE (32 * KIB)
/* One core maps the sample while all others wait. */
#define INPUT_PER_SAMPLED_BYTE 128
#define LEAST_PARTITIONS_SAMPLED 8
/* Handling a record takes about as long as this many of its bytes. */
#define RECORD_OVERHEAD 32
#define SAMPLE_MEMORY (8 * MIB)
/* In byte order, a key's start serves as a boundary as well as the whole. */
#define BOUNDARY_MAX 1024

/* These go by the sizing, since a resumed job must find the boundaries that its parts have. */
static const struct sampling {
    uint64_t places_per_reducer, min_bytes_per_place;
    uint64_t fetched_bytes; /* of a step's output: a partition must come whole to this rank */
    bool weighs_records;
} samplings[] = {
    [SIZING_BY_ROOT] = {8, 8 * KIB, 256 * MIB, true},
    [SIZING_OF_FIRST_RELEASE] = {4, MAX_BYTES_PER_PLACE, 0, false},
};

struct sample {
    struct record_sink sink;
    const struct sampling *sampling;
    faro_task *task;
    struct buffer *keys; /* as records, whose value is any weight */
    ARRAY(struct sort_item) items;
    uint64_t seen;
    int thinning; /* one key in 2^thinning is kept */
};

static int keep_key(struct sample *sample, struct buffer *keys, faro_bytes key, faro_bytes weight)
{
    size_t offset = keys->size;
    char *room = buffer_extend(keys, record_size_bound(key, weight) + COPY_SLACK);
    if (!room ||
        !ARRAY_PUSH(&sample->items, (struct sort_item){{key_prefix(key)}, (ptrdiff_t)offset}))
        return error_no_memory(&sample->task->error);
    buffer_truncate(keys, (size_t)(record_put(room, key, weight) - keys->data));
    return 0;
}

static int drop_every_other_key(struct sample *sample)
{
    struct buffer kept = {0};
    size_t count = sample->items.count;
    int status = 0;
    sample->items.count = 0;
    for (size_t i = 0; !status && i < count; i += 2) {
        struct record record = record_at(sample->keys->data + sample->items.items[i].offset);
        status = keep_key(sample, &kept, record.key, record.value);
    }
    buffer_free(sample->keys);
    *sample->keys = kept;
    sample->thinning++;
    return status;
}

static int take_key(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    struct sample *sample = (struct sample *)sink;
    const faro_job *job = sample->task->job;
    uint32_t weight = (uint32_t)(key.size + value.size + RECORD_OVERHEAD);
    if (!job->compare && !job->group)
        key.size = MIN(key.size, BOUNDARY_MAX);
    /* A fixed stride could fall in step with a map that emits several kinds of key in turn. */
    if (hash_words(sample->seen++, 0) % ((uint64_t)1 << sample->thinning))
        return 0;
    if (keep_key(
            sample, sample->keys, key,
            bytes_of((const char *)&weight, sample->sampling->weighs_records ? sizeof weight : 0)))
        return -1;
    size_t memory = sample->keys->size + 2 * sample->items.count * sizeof(struct sort_item);
    return memory > SAMPLE_MEMORY && sample->items.count > 1 ? drop_every_other_key(sample) : 0;
}

/* Most compressed files cannot be entered in the middle, so those that the plan leaves whole give
 * their share of the sample from their start. So do ranges whose records are found by counting. */
static bool is_compressed_whole(const struct input_plan *input, size_t index,
                                const struct params *params)
{
    const struct input_range *range = &input->ranges.items[index];
    const struct codec *codec;
    struct error ignored;
    return !range->start && (index + 1 == input->ranges.count || !range[1].start) &&
           !codec_for_input(range->path, params, &codec, &ignored) && codec;
}

/* A short stretch at each of many evenly spaced places, taking all input as one sequence. */
struct places {
    uint64_t spacing, stretch, fetched_bytes;
    uint64_t passed; /* of the sequence */
};

static struct places choose_places(const struct job_to_plan *job, const struct input_plan *input,
                                   uint32_t reducers)
{
    const struct sampling *sampling = &samplings[input->sizing];
    uint64_t total = bytes_in_memory(job),
             bytes = total + input->total_bytes + input->assumed_growth;
    for (size_t i = 0; i < input->ranges.count; i++)
        total += input->ranges.items[i].length;
    uint64_t wanted = MIN(MAX(sampling->places_per_reducer * reducers, MIN_PLACES), MAX_PLACES);
    uint64_t spacing = MAX(divide_up(total, wanted), 1), unit = MAX(bytes / MAX(total, 1), 1);
    uint64_t per_place =
        MAX(bytes / INPUT_PER_SAMPLED_BYTE / wanted, sampling->min_bytes_per_place);
    uint64_t stretch = MIN(divide_up(MIN(per_place, MAX_BYTES_PER_PLACE), unit), spacing);
    return (struct places){spacing, stretch, .fetched_bytes = sampling->fetched_bytes};
}

/* Moves a stretch, which starts empty, on to the next one within so much input. */
static bool next_stretch(struct places places, uint64_t size, struct input_range *stretch)
{
    uint64_t from = places.passed + stretch->start + stretch->length;
    if (from % places.spacing >= places.stretch)
        from += places.spacing - from % places.spacing;
    stretch->start = from - places.passed;
    stretch->length = MIN(places.stretch - from % places.spacing, size - MIN(stretch->start, size));
    return stretch->length;
}

static int sample_range(faro_task *task, const struct input_format *format,
                        const struct input_plan *input, size_t index, const struct input_file *file,
                        struct places places)
{
    const struct input_range *range = &input->ranges.items[index];
    struct input_range stretch = {.path = range->path};
    if (file->has_fixed_cuts || records_to_take(file, range) != ALL_RECORDS ||
        is_compressed_whole(input, index, &task->spec->params)) {
        stretch = *range;
        uint64_t count = divide_up(places.passed + range->length, places.spacing) -
                         divide_up(places.passed, places.spacing);
        stretch.length = places.stretch < places.spacing
                             ? MIN(count * places.stretch, range->length)
                             : range->length;
        return stretch.length ? map_range(task, format, &stretch, file) : 0;
    }
    while (next_stretch(places, range->length, &stretch))
        if (map_range(
                task, format,
                &(struct input_range){range->path, range->start + stretch.start, stretch.length},
                file))
            return -1;
    return 0;
}

static int sample_files(faro_task *task, const struct input_format *format,
                        const struct input_plan *input, const struct edge *edge,
                        struct places *places)
{
    size_t file_index = 0;
    for (uint32_t map = edge->first_map; map < edge->first_map + edge->partitions; map++) {
        struct input_split split = input->splits.items[map];
        for (size_t i = split.first; i < split.first + split.count; i++) {
            const struct input_range *range = &input->ranges.items[i];
            if (sample_range(task, format, input, i, input_plan_file(input, range, &file_index),
                             *places))
                return -1;
            places->passed += range->length;
        }
    }
    return 0;
}

static int sample_partitions(faro_task *task, struct partition_source *source,
                             const struct dataset *dataset, const struct edge *edge,
                             struct places *places)
{
    uint64_t sampled = MAX(edge->partitions * places->fetched_bytes / MAX(dataset_size(dataset), 1),
                           LEAST_PARTITIONS_SAMPLED);
    int status = 0;
    for (uint32_t i = 0; !status && i < edge->partitions;
         places->passed += dataset->sizes.items[i++]) {
        if (i % divide_up(edge->partitions, sampled))
            continue;
        segment_list segments = {0};
        struct partition_reader reader;
        partition_reader_open(&reader, source->store, &segments);
        status = source->fetch(source, edge->step, i, &segments, &task->error);
        for (struct input_range stretch = {0};
             !status && next_stretch(*places, dataset->sizes.items[i], &stretch);) {
            reader.start = stretch.start;
            reader.end = stretch.start + stretch.length;
            status = map_partition(task, &reader, edge, i);
        }
        partition_reader_close(&reader);
        ARRAY_FREE(&segments);
    }
    return status;
}

static int map_picked_records(faro_task *task, struct partition_source *source, uint32_t input)
{
    struct partition_reader reader;
    partition_reader_open(&reader, source->store, source->sample(source, input));
    int status = map_partition(task, &reader, &task->spec->inputs.items[input], 0);
    partition_reader_close(&reader);
    return status;
}

static int map_samples(faro_task *task, const struct job_to_plan *job,
                       const struct input_format *format, const struct input_plan *input)
{
    struct places places = choose_places(job, input, task->spec->reducers);
    for (uint32_t i = 0; i < job->dataset_count; i++) {
        const struct edge *edge = &task->spec->inputs.items[i];
        task->union_index = i;
        memset(task->state, 0, task->job->state_size);
        if (task_call(task, "map_setup", task->job->map_setup) ||
            (!edge->step ? sample_files(task, format, input, edge, &places)
             : job->source->sample
                 ? map_picked_records(task, job->source, i)
                 : sample_partitions(task, job->source, job->datasets[i], edge, &places)) ||
            task_call(task, "map_cleanup", task->job->map_cleanup))
            return -1;
    }
    return 0;
}

static int fetch_broadcast(const struct job_to_plan *job, segment_list *segments,
                           struct error *error)
{
    for (uint32_t i = 0; job->broadcast && i < job->broadcast->sizes.count; i++)
        if (job->source->fetch(job->source, job->broadcast->step, i, segments, error))
            return -1;
    return 0;
}

static struct record sampled_record(const struct sample *sample, size_t index)
{
    return record_at(sample->keys->data + sample->items.items[index].offset);
}

static uint64_t weight_of(struct record record)
{
    uint32_t weight = 1;
    if (record.value.size)
        memcpy(&weight, record.value.data, sizeof weight);
    return weight;
}

static int choose_boundaries(struct sample *sample, struct job_spec *spec)
{
    size_t count = sample->items.count;
    struct sort_item *spare = calloc(count + 1, sizeof *spare);
    if (!spare)
        return error_no_memory(&sample->task->error);
    key_sort(sample->items.items, spare, count, sample->keys->data, sample->task->job->compare);
    free(spare);
    uint64_t total = 0, before = 0;
    for (size_t i = 0; i < count; i++)
        total += weight_of(sampled_record(sample, i));
    for (size_t reducer = 1, at = 0; count && reducer < spec->reducers; reducer++) {
        uint64_t share =
            total / spec->reducers * reducer + total % spec->reducers * reducer / spec->reducers;
        while (before + weight_of(sampled_record(sample, at)) <= share)
            before += weight_of(sampled_record(sample, at++));
        if (!ARRAY_PUSH(&spec->boundaries, sampled_record(sample, at).key))
            return error_no_memory(&sample->task->error);
    }
    return 0;
}

int sample_boundaries(faro_task *task, const struct job_to_plan *job,
                      const struct input_format *format, const struct input_plan *input,
                      struct job_spec *spec, struct buffer *keys)
{
    struct sample sample = {
        .sink = {take_key}, .sampling = &samplings[input->sizing], .task = task, .keys = keys};
    task_emit_to_sink(task, &sample.sink, true);
    segment_list segments = {0};
    struct broadcast_input broadcast;
    broadcast_input_open(&broadcast, task, job->source->store, &segments);
    bool failed = fetch_broadcast(job, &segments, &task->error) ||
                  map_samples(task, job, format, input) || choose_boundaries(&sample, spec) ||
                  task->failed;
    task->broadcast = NULL;
    partition_reader_close(&broadcast.reader);
    ARRAY_FREE(&segments);
    ARRAY_FREE(&sample.items);
    return failed ? error_prefix(&task->error, "while sampling keys for the total order") : 0;
}
