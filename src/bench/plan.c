#include "bench/plan.h"

#include "codec/codec.h"
#include "graph/job_spec.h"
#include "shuffle/exchange.h"

#define PARTITIONS_PER_RANK 4

/* The scanner takes a list as text, so the type of its values is the row's meaning. */
/* clang-format off */
#define LIST_OF(...) .type = OPTION_TEXT, .meaning = &(const struct option){.type = __VA_ARGS__}
/* clang-format on */
#define KEY_WORDS "uniform|zipf|one"
#define SHUFFLE_WORDS EXCHANGE_NAMES "|mpi"

const struct option axis_options[AXES + 1] = {
    {"--bytes", "SIZE", "of records on each rank", LIST_OF(OPTION_SIZE, 1, 1024 * GIB),
     .preset = "64M"},
    {"--record-size", "SIZE", "with a key of 8 bytes", LIST_OF(OPTION_SIZE, KEY_SIZE, 16 * MIB),
     .preset = "100"},
    {"--partitions", "N", "default: 4 for each rank", LIST_OF(OPTION_COUNT, 1, MAX_REDUCERS)},
    {"--keys", KEY_WORDS, "how they are spread",
     LIST_OF(OPTION_CHOICE, .value = KEY_WORDS, .ignores_case = true), .preset = "uniform"},
    {"--codec", "C", "compress the runs, as with lz4", LIST_OF(OPTION_TEXT), .preset = "none"},
    {"--chunk-size", "SIZE", "the unit of transfer; default 512K, as in jobs",
     LIST_OF(OPTION_SIZE, KIB, 64 * MIB)},
    {"--shuffle", SHUFFLE_WORDS, "default: all four",
     LIST_OF(OPTION_CHOICE, .value = SHUFFLE_WORDS, .ignores_case = true)},
};

const char *axis_name(enum axis axis)
{
    static const char *const names[AXES] = {"bytes", "record_size", "partitions", "keys",
                                            "codec", "chunk_size",  "shuffle"};
    return names[axis];
}

const char *axis_word(enum axis axis, uint64_t value)
{
    static const char *const keys[] = {"uniform", "zipf", "one"};
    static const char *const shuffles[] = {"pull", "alltoall", "hierarchical", "mpi"};
    if (axis == AXIS_CODEC)
        return value ? codec_by_id((unsigned)value)->name : "none";
    return axis == AXIS_KEYS ? keys[value] : axis == AXIS_SHUFFLE ? shuffles[value] : NULL;
}

json_t *axis_value_as_json(enum axis axis, uint64_t value)
{
    const char *word = axis_word(axis, value);
    return word ? json_string(word) : json_integer((json_int_t)value);
}

static int parse_codec(const char *text, uint64_t *value, struct error *error)
{
    *value = 0;
    if (!strcasecmp(text, "none"))
        return 0;
    const struct codec *codec = codec_find(text, error);
    if (!codec)
        return error_prefix(error, "--codec");
    *value = codec->id;
    return 0;
}

static int parse_value(enum axis axis, const char *text, uint64_t *value, struct error *error)
{
    const struct option *list = &axis_options[axis];
    return axis == AXIS_CODEC ? parse_codec(text, value, error)
                              : option_parse(list->meaning, list->name, text, value, error);
}

static int add_value(struct plan *plan, enum axis axis, const char *text, struct error *error)
{
    uint64_t value;
    if (parse_value(axis, text, &value, error))
        return -1;
    for (size_t i = 0; i < plan->axes[axis].count; i++)
        if (plan->axes[axis].values[i] == value)
            return error_set(error, "%s has '%s' twice", axis_options[axis].name, text);
    if (plan->axes[axis].count == MAX_AXIS_VALUES)
        return error_set(error, "%s takes at most %d values", axis_options[axis].name,
                         MAX_AXIS_VALUES);
    plan->axes[axis].values[plan->axes[axis].count++] = value;
    return 0;
}

int plan_add_values(struct plan *plan, enum axis axis, const char *list, struct error *error)
{
    char *copy = strdup(list);
    int status = copy ? 0 : error_no_memory(error);
    for (char *rest = copy; rest && !status;) {
        rest += strspn(rest, " ");
        status = add_value(plan, axis, strsep(&rest, ","), error);
    }
    free(copy);
    return status;
}

void plan_complete(struct plan *plan, int ranks)
{
    for (enum axis axis = 0; axis < AXES; axis++) {
        if (plan->axes[axis].count)
            continue;
        uint64_t first = 0;
        struct error impossible;
        if (axis_options[axis].preset)
            parse_value(axis, axis_options[axis].preset, &first, &impossible);
        else if (axis == AXIS_PARTITIONS)
            first = MIN((uint64_t)ranks * PARTITIONS_PER_RANK, MAX_REDUCERS);
        else if (axis == AXIS_CHUNK_SIZE)
            first = EXCHANGE_CHUNK;
        plan->axes[axis].count = axis == AXIS_SHUFFLE ? SHUFFLES : 1;
        for (size_t i = 0; i < plan->axes[axis].count; i++)
            plan->axes[axis].values[i] = first + i;
    }
}

uint64_t plan_count(const struct plan *plan, enum axis first)
{
    uint64_t count = 1;
    for (enum axis axis = first; axis < AXES; axis++)
        count *= plan->axes[axis].count;
    return count;
}

struct point plan_point(const struct plan *plan, uint64_t index)
{
    struct point point;
    for (int axis = AXES; axis-- > 0; index /= plan->axes[axis].count)
        point.on[axis] = plan->axes[axis].values[index % plan->axes[axis].count];
    return point;
}
