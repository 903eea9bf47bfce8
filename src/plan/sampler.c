#include "plan/sampler.h"

#include "attempt/attempt.h"
#include "codec/codec.h"

#define MIN_PLACES 128
#define MAX_PLACES 20000
#define PLACES_PER_REDUCER 4
#define BYTES_PER_PLACE (32 * KIB)
#define SAMPLE_MEMORY (8 * MIB)
/* In byte order, a key's start serves as a boundary as well as the whole. */
#define BOUNDARY_MAX 1024

struct sample {
    struct record_sink sink;
    faro_task *task;
    struct buffer *keys; /* as records */
    ARRAY(struct sort_item) items;
    uint64_t seen;
    int thinning; /* one key in 2^thinning is kept */
};

static int keep_key(struct sample *sample, struct buffer *keys, faro_bytes key)
{
    size_t offset = keys->size;
    char *room = buffer_extend(keys, record_size_bound(key, FARO_EMPTY) + COPY_SLACK);
    if (!room ||
        !ARRAY_PUSH(&sample->items, (struct sort_item){key_prefix(key), (uint32_t)offset, 0}))
        return error_no_memory(&sample->task->error);
    buffer_truncate(keys, (size_t)(record_put(room, key, FARO_EMPTY) - keys->data));
    return 0;
}

static int drop_every_other_key(struct sample *sample)
{
    struct buffer kept = {0};
    size_t count = sample->items.count;
    int status = 0;
    sample->items.count = 0;
    for (size_t i = 0; !status && i < count; i += 2)
        status = keep_key(sample, &kept,
                          record_at(sample->keys->data + sample->items.items[i].offset).key);
    buffer_free(sample->keys);
    *sample->keys = kept;
    sample->thinning++;
    return status;
}

static int take_key(struct record_sink *sink, faro_bytes key, faro_bytes value)
{
    (void)value;
    struct sample *sample = (struct sample *)sink;
    const faro_job *job = sample->task->job;
    if (!job->compare && !job->group)
        key.size = MIN(key.size, BOUNDARY_MAX);
    /* A fixed stride could fall in step with a map that emits several kinds of key in turn. */
    if (hash_words(sample->seen++, 0) % ((uint64_t)1 << sample->thinning))
        return 0;
    if (keep_key(sample, sample->keys, key))
        return -1;
    size_t memory = sample->keys->size + 2 * sample->items.count * sizeof(struct sort_item);
    return memory > SAMPLE_MEMORY && sample->items.count > 1 ? drop_every_other_key(sample) : 0;
}

/* Most compressed files cannot be entered in the middle, so those that the plan leaves whole give
 * their share of the sample from their start. */
static bool is_compressed_whole(const struct input_plan *input, size_t index,
                                const struct params *params)
{
    const struct input_range *range = &input->ranges.items[index];
    const struct codec *codec;
    struct error ignored;
    return !range->start && (index + 1 == input->ranges.count || !range[1].start) &&
           !codec_for_input(range->path, params, &codec, &ignored) && codec;
}

/* Maps a short stretch at each of many evenly spaced places, taking the ranges as one sequence. */
static int map_samples(faro_task *task, const struct input_format *format,
                       const struct input_plan *input, uint32_t reducers)
{
    uint64_t total = 0;
    for (size_t i = 0; i < input->ranges.count; i++)
        total += input->ranges.items[i].length;
    uint64_t places = MIN(MAX((uint64_t)PLACES_PER_REDUCER * reducers, MIN_PLACES), MAX_PLACES);
    uint64_t spacing = MAX(divide_up(total, places), 1);
    uint64_t unit = MAX(input->total_bytes / MAX(total, 1), 1);
    uint64_t stretch = MIN(divide_up(BYTES_PER_PLACE, unit), spacing);

    uint64_t passed = 0;
    for (size_t i = 0, file_index = 0; i < input->ranges.count; i++) {
        const struct input_range *range = &input->ranges.items[i];
        const struct input_file *file = input_plan_file(input, range, &file_index);
        uint64_t end = passed + range->length;
        uint64_t place = passed / spacing * spacing;
        if (is_compressed_whole(input, i, &task->spec->params)) {
            uint64_t wanted = (divide_up(end, spacing) - divide_up(passed, spacing)) * stretch;
            struct input_range part = {
                range->path, 0, stretch < spacing ? MIN(wanted, range->length) : range->length};
            if (part.length && map_range(task, format, &part, file))
                return -1;
            place = end;
        }
        for (; place < end; place += spacing) {
            uint64_t from = MAX(place, passed), to = MIN(place + stretch, end);
            struct input_range part = {range->path, range->start + from - passed, to - from};
            if (from < to && map_range(task, format, &part, file))
                return -1;
        }
        passed = end;
    }
    return 0;
}

static int choose_boundaries(struct sample *sample, struct job_spec *spec)
{
    size_t count = sample->items.count;
    struct sort_item *spare = calloc(count + 1, sizeof *spare);
    if (!spare)
        return error_no_memory(&sample->task->error);
    key_sort(sample->items.items, spare, count, sample->keys->data, sample->task->job->compare);
    free(spare);
    for (uint64_t reducer = 1; count && reducer < spec->reducers; reducer++) {
        const struct sort_item *item = &sample->items.items[reducer * count / spec->reducers];
        if (!ARRAY_PUSH(&spec->boundaries, record_at(sample->keys->data + item->offset).key))
            return error_no_memory(&sample->task->error);
    }
    return 0;
}

int sample_boundaries(faro_task *task, const struct input_format *format,
                      const struct input_plan *input, struct job_spec *spec, struct buffer *keys)
{
    struct sample sample = {.sink = {take_key}, .task = task, .keys = keys};
    task_emit_to_sink(task, &sample.sink, true);
    bool failed = task_call(task, "map_setup", task->job->map_setup) ||
                  map_samples(task, format, input, spec->reducers) ||
                  task_call(task, "map_cleanup", task->job->map_cleanup) ||
                  choose_boundaries(&sample, spec) || task->failed;
    ARRAY_FREE(&sample.items);
    return failed ? error_prefix(&task->error, "while sampling keys for the total order") : 0;
}
