#include "history/chain_counters.h"

#include "base/json_text.h"

static bool describes_input(const char *group)
{
    return !strcmp(group, FARO_PASSED_OVER) || !strcmp(group, "Tables");
}

/* `found` has, by input and counter, the most that any job has counted. Gives by how much this
 * counter raises that; false if memory ran out. */
static bool raise_most(json_t *found, uint64_t input, const struct user_counter *counter,
                       int64_t *gain)
{
    struct buffer key = {0};
    buffer_printf(&key, "%llx %s\n%s", (unsigned long long)input, counter->group, counter->name);
    *gain = MAX(counter->value - json_integer_value(json_object_get(found, buffer_text(&key))), 0);
    bool failed =
        key.failed ||
        (*gain && json_object_set_new_nocheck(found, key.data, json_integer(counter->value)));
    buffer_free(&key);
    return !failed;
}

static int add_step(json_t *step, json_t *found, struct counters *total, struct error *error)
{
    struct counters own = {0};
    json_t *input = json_object_get(step, "input");
    int status = counters_from_json(&own, json_object_get(step, "counters"), error);
    for (size_t i = 0; !status && i < own.user.count; i++) {
        const struct user_counter *counter = &own.user.items[i];
        int64_t gain = counter->value;
        status = input && describes_input(counter->group) &&
                         !raise_most(found, json_hash_value(input), counter, &gain)
                     ? error_no_memory(error)
                     : counters_add_user(total, counter->group, counter->name, gain, error);
    }
    counters_free(&own);
    return status;
}

int chain_counters_add(const struct job_state *state, struct counters *total, struct error *error)
{
    if (!state->steps)
        return 0;
    json_t *found = json_object();
    int status = 0;
    int64_t gain;
    for (size_t i = 0; !status && i < total->user.count; i++)
        if (describes_input(total->user.items[i].group) &&
            !raise_most(found, state->fingerprint.input, &total->user.items[i], &gain))
            status = error_no_memory(error);
    for (size_t i = 0; !status && i < json_array_size(state->steps); i++)
        status = add_step(json_array_get(state->steps, i), found, total, error);
    json_decref(found);
    return status;
}

bool chain_counter_is_signal(const struct job_state *state, const struct counters *of_driver,
                             const struct user_counter *counter)
{
    if (!of_driver->user.count || describes_input(counter->group) ||
        counters_have(of_driver, counter->group, counter->name))
        return false;
    size_t steps = 0;
    for (size_t i = 0; steps < 2 && i < json_array_size(state->steps); i++) {
        json_t *groups = json_object_get(json_array_get(state->steps, i), "counters");
        steps += json_object_get(groups, counter->group) != NULL;
    }
    return steps > 1;
}
