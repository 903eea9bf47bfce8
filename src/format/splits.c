#include "format/splits.h"

#include "base/units.h"

#define SPLIT_SLOP 1.1
#define MAX_DEFAULT_SPLIT (128 * MIB)

uint64_t hadoop_split_size(uint64_t block, uint64_t min, uint64_t max)
{
    return MAX(min, max ? MIN(max, block) : block);
}

uint64_t default_split_size(uint64_t total_bytes)
{
    uint64_t size = 4 * MIB;
    while (size < MAX_DEFAULT_SPLIT && size < divide_up(total_bytes, 16))
        size *= 2;
    return size;
}

int choose_split_size(const struct params *params, uint64_t total_bytes, uint64_t *split_size,
                      struct error *error)
{
    uint64_t maps = 0, min = 0;
    if (params_get_count(params, PARAM_MAPS, &maps, error))
        return -1;
    /* A number of maps is a wish, met as by Hadoop's old API. */
    uint64_t wanted =
        maps ? MAX(MIN(total_bytes / maps, MAX_DEFAULT_SPLIT), 1) : default_split_size(total_bytes);
    if (params_get_size(params, PARAM_SPLIT_MAX, &wanted, error) ||
        params_get_size(params, PARAM_SPLIT_MIN, &min, error))
        return -1;
    if (!wanted)
        return error_permanent(error, "--split-size (%s) must be at least 1 byte", PARAM_SPLIT_MAX);
    /* A plain file has no blocks, so the size that is wanted stands in for theirs. */
    *split_size = hadoop_split_size(wanted, min, 0);
    return 0;
}

static uint64_t count_splits(uint64_t size, uint64_t split_size)
{
    if (size <= split_size)
        return 1;
    uint64_t last_if_joined = split_size + size % split_size;
    return size / split_size + ((double)last_if_joined / (double)split_size > SPLIT_SLOP);
}

static int check_split_count(uint64_t count, struct error *error)
{
    if (count <= MAX_SPLITS)
        return 0;
    return error_permanent(error,
                           "the input would make at least %s splits, and the most is %s; "
                           "raise --split-size",
                           format_count((int64_t)count).text, format_count(MAX_SPLITS).text);
}

static int add_range(struct input_plan *plan, struct input_range range, bool starts_split,
                     struct error *error)
{
    if (starts_split && !ARRAY_PUSH(&plan->splits, (struct input_split){plan->ranges.count, 0}))
        return error_no_memory(error);
    if (!ARRAY_PUSH(&plan->ranges, range))
        return error_no_memory(error);
    plan->splits.items[plan->splits.count - 1].count++;
    return 0;
}

int cut_into_splits(struct input_plan *plan, const char *path, uint64_t size, uint64_t split_size,
                    struct error *error)
{
    uint64_t count = count_splits(size, split_size);
    if (check_split_count(plan->splits.count + count, error))
        return -1;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t start = i * split_size;
        struct input_range range = {path, start, i + 1 < count ? split_size : size - start};
        if (add_range(plan, range, true, error))
            return -1;
    }
    return 0;
}

/* Refuses a hopeless split size before any memory goes to its splits. */
static int check_large_files(const struct input_plan *plan, uint64_t split_size,
                             struct error *error)
{
    uint64_t count = 0;
    for (size_t i = 0; i < plan->files.count; i++)
        if (plan->files.items[i].size >= split_size)
            count += count_splits(plan->files.items[i].size, split_size);
    return check_split_count(count, error);
}

int split_files(struct input_plan *plan, const struct params *params, struct error *error)
{
    uint64_t split_size = 1;
    bool share_maps = true;
    if (params_get_bool(params, PARAM_SHARE_MAPS, &share_maps, error) ||
        choose_split_size(params, plan->total_bytes, &split_size, error) ||
        check_large_files(plan, split_size, error))
        return -1;
    uint64_t packed_bytes = 0, packed_files = 0;
    for (size_t i = 0; i < plan->files.count; i++) {
        const struct input_file *file = &plan->files.items[i];
        if (!file->size && share_maps)
            continue;
        struct input_range whole = {file->path, 0, file->size};
        if (file->size >= split_size
                ? cut_into_splits(plan, file->path, file->size, split_size, error)
                : add_range(plan, whole, packed_files == 0, error))
            return -1;
        packed_bytes += file->size;
        if (++packed_files == MAX_FILES_IN_SPLIT || packed_bytes >= split_size || !share_maps)
            packed_bytes = packed_files = 0;
    }
    return check_split_count(plan->splits.count, error);
}
