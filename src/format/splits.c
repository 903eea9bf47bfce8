#include "format/splits.h"

#include "base/units.h"
#include "codec/codec.h"

#define SPLIT_SLOP 1.1
#define DEFAULT_SPLITS 16
#define MAX_DEFAULT_SPLIT (128 * MIB)

uint64_t default_split_size(uint64_t total_bytes)
{
    uint64_t size = 4 * MIB;
    while (size < MAX_DEFAULT_SPLIT && size < divide_up(total_bytes, DEFAULT_SPLITS))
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
    *split_size = MAX(min, wanted);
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

struct cutter {
    const struct params *params;
    enum cutting cutting;
    uint64_t split_size;
};

/* Decoding makes splits long, so an odd or a short one leaves a core idle for long. This gives a
 * size that cuts the file into equal parts, and a few of them into a power of two. */
static uint64_t even_split_size(uint64_t size, uint64_t split_size)
{
    uint64_t parts = count_splits(size, split_size);
    while (parts < DEFAULT_SPLITS && parts & (parts - 1))
        parts++;
    return divide_up(size, parts);
}

/* The size of the file's splits, or 0 if it stays whole. */
static int choose_cut(const struct cutter *cutter, const struct input_file *file, uint64_t *cut,
                      struct error *error)
{
    const struct params *params = cutter->params;
    const struct codec *codec = NULL;
    bool size_is_asked = params_get(params, PARAM_SPLIT_MAX) ||
                         params_get(params, PARAM_SPLIT_MIN) || params_get(params, PARAM_MAPS);
    /* A split that lies in one block can be read where that block is. */
    uint64_t split_size = file->block_size && !size_is_asked
                              ? MIN(cutter->split_size, file->block_size)
                              : cutter->split_size;
    *cut = 0;
    if (file->size < split_size || cutter->cutting == CUT_NEVER)
        return 0;
    if (cutter->cutting != CUT_ANYWHERE && codec_for_input(file->path, params, &codec, error))
        return -1;
    if (codec && (cutter->cutting == CUT_PLAIN_ONLY || !codec_can_split(codec, file->path)))
        return 0;
    *cut = codec && !size_is_asked ? even_split_size(file->size, split_size) : split_size;
    return 0;
}

/* Refuses a hopeless split size before any memory goes to its splits. */
static int check_large_files(const struct input_plan *plan, const struct cutter *cutter,
                             struct error *error)
{
    uint64_t count = 0, cut;
    for (size_t i = 0; i < plan->files.count; i++) {
        if (choose_cut(cutter, &plan->files.items[i], &cut, error))
            return -1;
        count += cut ? count_splits(plan->files.items[i].size, cut) : 0;
    }
    return check_split_count(count, error);
}

int split_files(struct input_plan *plan, const struct params *params, enum cutting cutting,
                struct error *error)
{
    uint64_t split_size = 1;
    bool combines_files = true;
    if (params_get_bool(params, PARAM_COMBINE_INPUT, &combines_files, error) ||
        choose_split_size(params, plan->total_bytes, &split_size, error))
        return -1;
    struct cutter cutter = {params, cutting, split_size};
    if (check_large_files(plan, &cutter, error))
        return -1;
    uint64_t packed_bytes = 0, packed_files = 0, cut;
    for (size_t i = 0; i < plan->files.count; i++) {
        const struct input_file *file = &plan->files.items[i];
        if (!file->size && combines_files && cutting != CUT_NEVER)
            continue;
        if (choose_cut(&cutter, file, &cut, error))
            return -1;
        struct input_range whole = {file->path, 0, file->size};
        if (cut ? cut_into_splits(plan, file->path, file->size, cut, error)
                : add_range(plan, whole, packed_files == 0 || file->size >= split_size, error))
            return -1;
        packed_bytes += file->size;
        if (++packed_files == MAX_FILES_IN_SPLIT || packed_bytes >= split_size || cut ||
            !combines_files)
            packed_bytes = packed_files = 0;
    }
    return check_split_count(plan->splits.count, error);
}
