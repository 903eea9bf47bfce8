#include "history/counters.h"

#include "base/json_text.h"

#define FRAMEWORK "Map-Reduce Framework"
#define JOB "Job Counters"
#define NAMED(group, counter) [counter] = {group, #counter}

static const struct {
    const char *group, *name;
} built_in[BUILT_IN_COUNTERS] = {
    NAMED(FRAMEWORK, MAP_INPUT_RECORDS),
    NAMED(FRAMEWORK, MAP_OUTPUT_RECORDS),
    NAMED(FRAMEWORK, MAP_OUTPUT_BYTES),
    NAMED(FRAMEWORK, MAP_OUTPUT_MATERIALIZED_BYTES),
    NAMED(FRAMEWORK, COMBINE_INPUT_RECORDS),
    NAMED(FRAMEWORK, COMBINE_OUTPUT_RECORDS),
    NAMED(FRAMEWORK, REDUCE_INPUT_GROUPS),
    NAMED(FRAMEWORK, REDUCE_INPUT_RECORDS),
    NAMED(FRAMEWORK, REDUCE_OUTPUT_RECORDS),
    NAMED(FRAMEWORK, REDUCE_SHUFFLE_BYTES),
    NAMED(FRAMEWORK, SPILLED_RECORDS),
    NAMED(FRAMEWORK, SHUFFLED_MAPS),
    NAMED("File Input Format Counters", BYTES_READ),
    NAMED("File Output Format Counters", BYTES_WRITTEN),
    NAMED(JOB, TOTAL_LAUNCHED_MAPS),
    NAMED(JOB, TOTAL_LAUNCHED_REDUCES),
    NAMED(JOB, NUM_FAILED_MAPS),
    NAMED(JOB, NUM_FAILED_REDUCES),
    NAMED(JOB, NUM_KILLED_MAPS),
    NAMED(JOB, NUM_KILLED_REDUCES),
    NAMED(JOB, DATA_LOCAL_MAPS),
    NAMED(JOB, RACK_LOCAL_MAPS),
    NAMED(JOB, OTHER_LOCAL_MAPS),
};

void counters_free(struct counters *counters)
{
    for (size_t i = 0; i < counters->user.count; i++) {
        free(counters->user.items[i].group);
        free(counters->user.items[i].name);
    }
    ARRAY_FREE(&counters->user);
    *counters = (struct counters){0};
}

bool counter_group_is_built_in(const char *group)
{
    for (size_t i = 0; i < BUILT_IN_COUNTERS; i++)
        if (!strcmp(built_in[i].group, group))
            return true;
    return false;
}

static int insert_user(struct counters *counters, size_t at, const char *group, const char *name,
                       int64_t amount, struct error *error)
{
    if (counter_group_is_built_in(group))
        return error_permanent(error, "the counter group '%s' is Faro's own", group);
    if (counters->user.count == MAX_USER_COUNTERS)
        return error_permanent(error, "a job can have %d counters, and '%.100s' is one too many",
                               MAX_USER_COUNTERS, name);
    if (strlen(group) > MAX_COUNTER_NAME || strlen(name) > MAX_COUNTER_NAME)
        return error_permanent(error, "the name of counter '%.40s', '%.40s' is over %d bytes long",
                               group, name, MAX_COUNTER_NAME);
    struct user_counter added = {strdup(group), strdup(name), amount};
    if (!added.group || !added.name || !ARRAY_PUSH(&counters->user, added)) {
        free(added.group);
        free(added.name);
        return error_no_memory(error);
    }
    struct user_counter *place = &counters->user.items[at];
    memmove(place + 1, place, (counters->user.count - 1 - at) * sizeof *place);
    *place = added;
    return 0;
}

int counters_add_user(struct counters *counters, const char *group, const char *name,
                      int64_t amount, struct error *error)
{
    size_t low = 0;
    for (size_t high = counters->user.count; low < high;) {
        size_t middle = (low + high) / 2;
        struct user_counter *counter = &counters->user.items[middle];
        int order = strcmp(group, counter->group);
        order = order ? order : strcmp(name, counter->name);
        if (!order)
            return __builtin_add_overflow(counter->value, amount, &counter->value)
                       ? error_permanent(error, "counter '%s' does not fit in 64 bits", name)
                       : 0;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return insert_user(counters, low, group, name, amount, error);
}

int counters_add_all(struct counters *total, const struct counters *added, struct error *error)
{
    for (size_t i = 0; i < BUILT_IN_COUNTERS; i++)
        total->values[i] += added->values[i];
    for (size_t i = 0; i < added->user.count; i++) {
        const struct user_counter *counter = &added->user.items[i];
        if (counters_add_user(total, counter->group, counter->name, counter->value, error))
            return -1;
    }
    return 0;
}

void counters_encode(const struct counters *counters, struct buffer *to)
{
    for (size_t i = 0; i < BUILT_IN_COUNTERS; i++)
        wire_put(to, (uint64_t)counters->values[i]);
    wire_put(to, counters->user.count);
    for (size_t i = 0; i < counters->user.count; i++) {
        wire_put_string(to, counters->user.items[i].group);
        wire_put_string(to, counters->user.items[i].name);
        wire_put(to, (uint64_t)counters->user.items[i].value);
    }
}

int counters_decode(struct counters *counters, struct wire *from, struct error *error)
{
    for (size_t i = 0; i < BUILT_IN_COUNTERS; i++)
        counters->values[i] = (int64_t)wire_get(from);
    for (size_t left = wire_get_count(from); left > 0; left--) {
        const char *group = wire_get_string(from);
        const char *name = wire_get_string(from);
        if (counters_add_user(counters, group, name, (int64_t)wire_get(from), error))
            return -1;
    }
    return 0;
}

static int put_json(json_t *groups, const char *group, const char *name, int64_t value)
{
    json_t *group_text = json_text(group), *name_text = json_text(name);
    const char *key = json_string_value(group_text);
    if (!json_object_get(groups, key))
        json_object_set_new(groups, key, json_object());
    int status = json_object_set_new(json_object_get(groups, key), json_string_value(name_text),
                                     json_integer(value));
    json_decref(group_text);
    json_decref(name_text);
    return status;
}

json_t *counters_to_json(const struct counters *counters, bool with_zeros)
{
    json_t *groups = json_object();
    int status = 0;
    for (size_t i = 0; i < BUILT_IN_COUNTERS; i++)
        if (with_zeros || counters->values[i])
            status |= put_json(groups, built_in[i].group, built_in[i].name, counters->values[i]);
    for (size_t i = 0; i < counters->user.count; i++) {
        const struct user_counter *counter = &counters->user.items[i];
        status |= put_json(groups, counter->group, counter->name, counter->value);
    }
    if (status)
        json_decref(groups);
    return status ? NULL : groups;
}

int counters_from_json(struct counters *counters, json_t *groups, struct error *error)
{
    for (size_t i = 0; i < BUILT_IN_COUNTERS; i++)
        counters->values[i] = json_integer_value(
            json_object_get(json_object_get(groups, built_in[i].group), built_in[i].name));
    const char *group, *name;
    json_t *members, *value;
    json_object_foreach (groups, group, members) {
        if (counter_group_is_built_in(group))
            continue;
        json_object_foreach (members, name, value) {
            if (counters_add_user(counters, group, name, json_integer_value(value), error))
                return -1;
        }
    }
    return 0;
}

bool counters_have(const struct counters *counters, const char *group, const char *name)
{
    for (size_t i = 0; i < counters->user.count; i++)
        if (!strcmp(counters->user.items[i].group, group) &&
            !strcmp(counters->user.items[i].name, name))
            return true;
    return false;
}
