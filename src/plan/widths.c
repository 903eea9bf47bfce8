#include "plan/widths.h"

#include "base/json_text.h"

/* The maps last at least as long as the largest split. */
struct split_sizes {
    double total, largest;
    const char *limit, *path; /* of that one */
    json_int_t count;
};

static void add_split(struct split_sizes *sizes, double size, const char *limit, const char *path)
{
    sizes->total += size;
    sizes->count++;
    if (size > sizes->largest)
        *sizes = (struct split_sizes){sizes->total, size, limit, path, sizes->count};
}

static void add_splits_of_files(struct split_sizes *sizes, const struct input_plan *input)
{
    static const char *const limits[] = {
        [CUT_AS_WANTED] = "split_size", [UNCUT_FOR_CODEC] = "codec", [UNCUT_FOR_FORMAT] = "format"};
    for (size_t i = 0, place = 0; i < input->splits.count; i++) {
        struct input_split split = input->splits.items[i];
        const struct input_file *file = NULL;
        double size = 0;
        for (size_t r = split.first; r < split.first + split.count; r++) {
            file = input_plan_file(input, &input->ranges.items[r], &place);
            size += (double)input->ranges.items[r].length *
                    (file->is_compressed ? ASSUMED_EXPANSION : 1);
        }
        if (file)
            add_split(sizes, size, limits[file->cut], file->cut ? file->path : NULL);
    }
}

static json_t *width_of_maps(const struct job_to_plan *job, const struct input_plan *input)
{
    struct split_sizes sizes = {.limit = "split_size"};
    add_splits_of_files(&sizes, input);
    for (size_t i = 0; i < job->dataset_count; i++)
        for (size_t partition = 0; partition < job->datasets[i]->sizes.count; partition++)
            add_split(&sizes, (double)job->datasets[i]->sizes.items[partition], "partitions", NULL);
    json_int_t slots = sizes.largest > 0 ? (json_int_t)(sizes.total / sizes.largest + 0.5)
                                         : (json_int_t)input->splits.count;
    return json_pack("{sI sI ss so*}", "slots", slots, "tasks", sizes.count, "limit", sizes.limit,
                     "file", sizes.path ? json_text(sizes.path) : NULL);
}

void widths_describe(const struct job_to_plan *job, const struct input_plan *input,
                     uint32_t reducers, const char *reducers_limit, struct buffer *to)
{
    json_t *event = json_pack("{ss so s{sI ss}}", "event", "widths", task_kind_name(TASK_MAP),
                              width_of_maps(job, input), task_kind_name(TASK_REDUCE), "slots",
                              (json_int_t)reducers, "limit", reducers_limit);
    json_append(to, event);
    json_decref(event);
}
