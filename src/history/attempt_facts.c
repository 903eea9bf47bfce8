#include "history/attempt_facts.h"

#include "base/json_text.h"

void attempt_facts_encode(const struct attempt_facts *facts, struct buffer *to)
{
    wire_put(to, (uint64_t)facts->waited);
    wire_put(to, (uint64_t)facts->cpu);
    wire_put(to, facts->scratch);
    wire_put(to, facts->group_count);
    for (uint32_t group = 0; group < facts->group_count; group++)
        wire_put(to, facts->sources[group]);
}

void attempt_facts_decode(struct attempt_facts *facts, struct wire *from)
{
    facts->waited = (int64_t)wire_get(from);
    facts->cpu = (int64_t)wire_get(from);
    facts->scratch = wire_get(from);
    uint64_t group_count = wire_get(from);
    facts->group_count = (uint32_t)MIN(group_count, MAX_RANK_GROUPS);
    for (uint32_t group = 0; group < facts->group_count; group++)
        facts->sources[group] = wire_get(from);
}

static bool set_unless_zero(json_t *event, const char *name, json_int_t value)
{
    return !value || !json_object_set_new(event, name, json_integer(value));
}

json_t *event_with_facts(json_t *event, const struct attempt_facts *facts)
{
    json_t *sources = facts->group_count ? json_array() : NULL;
    bool whole = set_unless_zero(event, "waited", facts->waited) &&
                 set_unless_zero(event, "cpu", facts->cpu) &&
                 set_unless_zero(event, "scratch", (json_int_t)facts->scratch) &&
                 (!facts->group_count || !json_object_set(event, "sources", sources));
    for (uint32_t group = 0; whole && group < facts->group_count; group++)
        whole = !json_array_append_new(sources, json_integer((json_int_t)facts->sources[group]));
    json_decref(sources);
    if (whole)
        return event;
    json_decref(event);
    return NULL;
}

void attempt_facts_from_event(struct attempt_facts *facts, const json_t *event)
{
    const json_t *sources = json_object_get(event, "sources");
    facts->waited = number_field(event, "waited");
    facts->cpu = number_field(event, "cpu");
    facts->scratch = (uint64_t)number_field(event, "scratch");
    facts->group_count = (uint32_t)MIN(json_array_size(sources), MAX_RANK_GROUPS);
    for (uint32_t group = 0; group < facts->group_count; group++)
        facts->sources[group] = (uint64_t)json_integer_value(json_array_get(sources, group));
}
