#include "format/splits.h"

#include "base/units.h"
#include "codec/codec.h"

#define SPLIT_SLOP 1.1

static uint64_t bytes_of_data(const struct input_plan *plan)
{
    return plan->total_bytes + plan->assumed_growth;
}

int choose_split_size(const struct params *params, const struct input_plan *plan,
                      uint64_t *split_size, struct error *error)
{
    uint64_t maps = 0, min = 0;
    if (params_get_count(params, PARAM_MAPS, &maps, error))
        return -1;
    /* A number of maps is a wish, met as by Hadoop's old API. */
    uint64_t wanted =
        maps ? MAX(MIN(plan->total_bytes / maps, MAX_DEFAULT_SPLIT), 1)
             : split_size_beside_setup(plan->sizing, bytes_of_data(plan), plan->setup_bytes);
    if (!maps && params_is_on(params, PARAM_SLOW_CODE))
        wanted = split_size_for_slow_code(wanted, bytes_of_data(plan));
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

static int cut_range(struct input_plan *plan, struct input_range whole, uint64_t split_size,
                     struct error *error)
{
    uint64_t count = count_splits(whole.length, split_size);
    if (check_split_count(plan->splits.count + count, error))
        return -1;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t start = i * split_size;
        struct input_range range = {whole.path, whole.start + start,
                                    i + 1 < count ? split_size : whole.length - start};
        if (add_range(plan, range, true, error))
            return -1;
    }
    return 0;
}

int cut_into_splits(struct input_plan *plan, const char *path, uint64_t size, uint64_t split_size,
                    struct error *error)
{
    return cut_range(plan, (struct input_range){path, 0, size}, split_size, error);
}

void drop_pathless_ranges(struct input_plan *plan)
{
    size_t ranges = 0, splits = 0;
    for (size_t i = 0; i < plan->splits.count; i++) {
        struct input_split split = plan->splits.items[i];
        size_t first = ranges;
        for (size_t r = split.first; r < split.first + split.count; r++)
            if (plan->ranges.items[r].path)
                plan->ranges.items[ranges++] = plan->ranges.items[r];
        if (ranges > first)
            plan->splits.items[splits++] = (struct input_split){first, ranges - first};
    }
    plan->ranges.count = ranges;
    plan->splits.count = splits;
}

bool split_size_is_asked(const struct params *params)
{
    return params_get(params, PARAM_SPLIT_MAX) || params_get(params, PARAM_SPLIT_MIN) ||
           params_get(params, PARAM_MAPS);
}

/* A size that is asked for is filled as by Hadoop, up to twice over. By default that could halve
 * the splits. */
struct packer packer_for(const struct input_plan *plan, const struct params *params,
                         uint64_t split_size, bool combines_files)
{
    return (struct packer){split_size, combines_files ? MAX_FILES_IN_SPLIT : 1,
                           .may_overflow = split_size_is_asked(params) ||
                                           plan->sizing == SIZING_OF_FIRST_RELEASE};
}

bool packer_add(struct packer *packer, uint64_t size)
{
    bool joins = packer->files && packer->files < packer->most_files &&
                 MAX(packer->bytes, size) < packer->split_size &&
                 (packer->may_overflow || packer->bytes + size <= packer->split_size);
    packer->files = joins ? packer->files + 1 : 1;
    packer->bytes = joins ? packer->bytes + size : size;
    return joins;
}

struct cutter {
    const struct params *params;
    enum cutting cutting;
    enum sizing sizing;
    uint64_t split_size;
    bool size_is_asked;
    /* The data in a split of a compressed file, or 0 if splits go by files' own bytes. Such a split
     * decodes a block more than it owns, so there are only as many as there are reducers. */
    uint64_t decoded_split_size;
};

static uint64_t bytes_to_read(const struct input_file *file)
{
    return file->size - file->start;
}

static uint64_t weight_of(const struct cutter *cutter, const struct input_file *file)
{
    return bytes_to_read(file) *
           (cutter->decoded_split_size && file->is_compressed ? ASSUMED_EXPANSION : 1);
}

/* Decoding makes splits long, so an odd or a short one leaves a core idle for long. This gives a
 * size that cuts the file into equal parts, and a few of them into a power of two. */
static uint64_t even_split_size(uint64_t size, uint64_t parts)
{
    while (parts < 16 && parts & (parts - 1))
        parts++;
    return divide_up(size, parts);
}

static int can_cut_compressed(const struct cutter *cutter, const struct codec *codec,
                              const char *path, struct error *error)
{
    /* A resumed job must find the splits that it began with. */
    if (cutter->cutting == CUT_PLAIN_ONLY ||
        (cutter->sizing == SIZING_OF_FIRST_RELEASE && codec->id == CODEC_GZIP))
        return 0;
    return codec_can_split(codec, path, cutter->params, error);
}

/* The size of the file's splits, or 0 if it stays whole. */
static int choose_cut(const struct cutter *cutter, const struct input_file *file, uint64_t *cut,
                      struct error *error)
{
    const struct codec *codec = NULL;
    /* A split that lies in one block can be read where that block is. */
    uint64_t most = file->block_size && !cutter->size_is_asked ? file->block_size : UINT64_MAX;
    uint64_t split_size = MIN(cutter->split_size, most), weight = weight_of(cutter, file);
    *cut = 0;
    if (weight < split_size || cutter->cutting == CUT_NEVER)
        return 0;
    if (cutter->cutting != CUT_ANYWHERE &&
        codec_for_input(file->path, cutter->params, &codec, error))
        return -1;
    int can_split = codec ? can_cut_compressed(cutter, codec, file->path, error) : 1;
    if (can_split <= 0)
        return can_split;
    if (weight != bytes_to_read(file))
        *cut = even_split_size(file->size, MAX(divide_up(weight, cutter->decoded_split_size),
                                               divide_up(file->size, most)));
    else if (codec && !cutter->size_is_asked)
        *cut = even_split_size(file->size, count_splits(file->size, split_size));
    else
        *cut = split_size;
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
        count += cut ? count_splits(bytes_to_read(&plan->files.items[i]), cut) : 0;
    }
    return check_split_count(count, error);
}

/* A codec that is unknown or missing is for the reader to refuse. */
static void weigh_compressed_files(struct input_plan *plan, const struct params *params,
                                   enum cutting cutting)
{
    for (size_t i = 0; i < plan->files.count; i++) {
        struct input_file *file = &plan->files.items[i];
        const struct codec *codec;
        if (cutting != CUT_ANYWHERE && cutting != CUT_NEVER)
            file->is_compressed =
                !codec_for_input(file->path, params, &codec, &(struct error){0}) && codec;
        if (file->is_compressed && plan->sizing != SIZING_OF_FIRST_RELEASE)
            plan->assumed_growth += (ASSUMED_EXPANSION - 1) * bytes_to_read(file);
    }
}

int split_files(struct input_plan *plan, const struct params *params, enum cutting cutting,
                struct error *error)
{
    uint64_t split_size = 1;
    bool combines_files = true;
    weigh_compressed_files(plan, params, cutting);
    if (params_get_bool(params, PARAM_COMBINE_INPUT, &combines_files, error) ||
        choose_split_size(params, plan, &split_size, error))
        return -1;
    struct cutter cutter = {params, cutting, plan->sizing, split_size,
                            .size_is_asked = split_size_is_asked(params)};
    uint64_t data = bytes_of_data(plan);
    if (plan->assumed_growth && !cutter.size_is_asked)
        cutter.decoded_split_size = MIN(
            divide_up(data, default_reducers(plan->sizing, data, false)), 2 * MAX_DEFAULT_SPLIT);
    if (check_large_files(plan, &cutter, error))
        return -1;
    struct packer packer = packer_for(plan, params, split_size, combines_files);
    uint64_t cut;
    for (size_t i = 0; i < plan->files.count; i++) {
        struct input_file *file = &plan->files.items[i];
        if (!bytes_to_read(file) && (file->start || (combines_files && cutting != CUT_NEVER)))
            continue;
        if (choose_cut(&cutter, file, &cut, error))
            return -1;
        if (!cut && weight_of(&cutter, file) >= split_size)
            file->cut = cutting == CUT_BY_CODEC ? UNCUT_FOR_CODEC : UNCUT_FOR_FORMAT;
        struct input_range whole = {file->path, file->start, bytes_to_read(file)};
        bool joins =
            packer_add(&packer, cut ? MAX(whole.length, split_size) : weight_of(&cutter, file));
        if (cut ? cut_range(plan, whole, cut, error) : add_range(plan, whole, !joins, error))
            return -1;
    }
    return check_split_count(plan->splits.count, error);
}
