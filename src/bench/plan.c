#include "bench/plan.h"

#include "base/units.h"
#include "codec/codec.h"
#include "graph/job_spec.h"
#include "shuffle/exchange.h"

#include <inttypes.h>

#define DEFAULT_BYTES (64 * MIB)
#define DEFAULT_RECORD_SIZE 100
#define PARTITIONS_PER_RANK 4

static const char *const key_words[] = {"uniform", "zipf", "one"};
static const char *const shuffle_words[] = {"pull", "alltoall", "hierarchical", "mpi"};

static const struct {
    const char *name, *flag;
    uint64_t least, most;
    const char *const *words;
    const char *choices;
} axes[AXES] = {
    {"bytes", "--bytes", 1, 1024 * GIB, NULL, NULL},
    {"record_size", "--record-size", KEY_SIZE, 16 * MIB, NULL, NULL},
    {"partitions", "--partitions", 1, MAX_REDUCERS, NULL, NULL},
    {"keys", "--keys", 0, KEYS_ONE, key_words, "uniform, zipf or one"},
    {"codec", "--codec", 0, 0, NULL, NULL},
    {"chunk_size", "--chunk-size", KIB, 64 * MIB, NULL, NULL},
    {"shuffle", "--shuffle", 0, SHUFFLE_MPI, shuffle_words, "mpi, " EXCHANGE_NAMES},
};

const char *axis_name(enum axis axis)
{
    return axes[axis].name;
}

const char *axis_flag(enum axis axis)
{
    return axes[axis].flag;
}

const char *axis_word(enum axis axis, uint64_t value)
{
    if (axis == AXIS_CODEC)
        return value ? codec_by_id((unsigned)value)->name : "none";
    return axes[axis].words ? axes[axis].words[value] : NULL;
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
    const char *flag = axes[axis].flag;
    uint64_t least = axes[axis].least, most = axes[axis].most;
    if (axis == AXIS_CODEC)
        return parse_codec(text, value, error);
    if (axes[axis].words) {
        for (*value = 0; *value <= most; ++*value)
            if (!strcasecmp(text, axes[axis].words[*value]))
                return 0;
        return error_set(error, "%s takes %s, not '%s'", flag, axes[axis].choices, text);
    }
    if ((axis == AXIS_PARTITIONS ? parse_count : parse_size)(text, value) && *value >= least &&
        *value <= most)
        return 0;
    if (axis == AXIS_PARTITIONS)
        return error_set(error, "%s takes whole numbers from 1 to %" PRIu64 ", not '%s'", flag,
                         most, text);
    return error_set(error, "%s takes sizes from %s to %s, not '%s'", flag, format_size(least).text,
                     format_size(most).text, text);
}

static int add_value(struct plan *plan, enum axis axis, const char *text, struct error *error)
{
    uint64_t value;
    if (parse_value(axis, text, &value, error))
        return -1;
    for (size_t i = 0; i < plan->axes[axis].count; i++)
        if (plan->axes[axis].values[i] == value)
            return error_set(error, "%s has '%s' twice", axes[axis].flag, text);
    if (plan->axes[axis].count == MAX_AXIS_VALUES)
        return error_set(error, "%s takes at most %d values", axes[axis].flag, MAX_AXIS_VALUES);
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
    const uint64_t defaults[AXES] = {
        [AXIS_BYTES] = DEFAULT_BYTES,
        [AXIS_RECORD_SIZE] = DEFAULT_RECORD_SIZE,
        [AXIS_PARTITIONS] = MIN((uint64_t)ranks * PARTITIONS_PER_RANK, MAX_REDUCERS),
        [AXIS_CHUNK_SIZE] = EXCHANGE_CHUNK,
    };
    for (enum axis axis = 0; axis < AXES; axis++) {
        if (plan->axes[axis].count)
            continue;
        plan->axes[axis].count = axis == AXIS_SHUFFLE ? SHUFFLES : 1;
        for (size_t i = 0; i < plan->axes[axis].count; i++)
            plan->axes[axis].values[i] = defaults[axis] + i;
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
