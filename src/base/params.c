#include "base/params.h"

#include "base/units.h"

const char *params_get(const struct params *params, const char *name)
{
    for (size_t i = 0; i < params->list.count; i++)
        if (!strcmp(params->list.items[i].name, name))
            return params->list.items[i].value;
    return NULL;
}

int params_set(struct params *params, const char *name, const char *value, struct error *error)
{
    size_t at = 0;
    while (at < params->list.count && strcmp(params->list.items[at].name, name) < 0)
        at++;
    struct param added = {strdup(name), strdup(value)};
    bool replaces = params_get(params, name) != NULL;
    if (!added.name || !added.value || (!replaces && !ARRAY_PUSH(&params->list, added))) {
        free(added.name);
        free(added.value);
        return error_no_memory(error);
    }
    struct param *place = &params->list.items[at];
    if (replaces) {
        free(place->name);
        free(place->value);
    } else {
        memmove(place + 1, place, (params->list.count - 1 - at) * sizeof *place);
    }
    *place = added;
    return 0;
}

void params_remove(struct params *params, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < params->list.count; i++) {
        struct param param = params->list.items[i];
        if (strcmp(param.name, name) != 0) {
            params->list.items[kept++] = param;
        } else {
            free(param.name);
            free(param.value);
        }
    }
    params->list.count = kept;
}

int params_copy(struct params *params, const struct params *from, struct error *error)
{
    for (size_t i = 0; i < from->list.count; i++)
        if (params_set(params, from->list.items[i].name, from->list.items[i].value, error))
            return -1;
    return 0;
}

void params_free(struct params *params)
{
    for (size_t i = 0; i < params->list.count; i++) {
        free(params->list.items[i].name);
        free(params->list.items[i].value);
    }
    ARRAY_FREE(&params->list);
}

int params_get_bool(const struct params *params, const char *name, bool *value, struct error *error)
{
    const char *text = params_get(params, name);
    if (text && !parse_bool(text, value))
        return error_permanent(error, "%s must be true or false, not '%s'", name, text);
    return 0;
}

bool params_is_on(const struct params *params, const char *name)
{
    bool value = false;
    struct error ignored;
    return !params_get_bool(params, name, &value, &ignored) && value;
}

int params_get_size(const struct params *params, const char *name, uint64_t *value,
                    struct error *error)
{
    const char *text = params_get(params, name);
    if (text && !parse_size(text, value))
        return error_permanent(error, "%s must be a size such as 64M, not '%s'", name, text);
    return 0;
}

int params_get_count(const struct params *params, const char *name, uint64_t *value,
                     struct error *error)
{
    const char *text = params_get(params, name);
    if (text && !parse_count(text, value))
        return error_permanent(error, "%s must be a whole number, not '%s'", name, text);
    return 0;
}

void params_encode(const struct params *params, struct buffer *to)
{
    wire_put(to, params->list.count);
    for (size_t i = 0; i < params->list.count; i++) {
        wire_put_string(to, params->list.items[i].name);
        wire_put_string(to, params->list.items[i].value);
    }
}

int params_decode(struct params *params, struct wire *from, struct error *error)
{
    for (size_t left = wire_get_count(from); left > 0; left--) {
        const char *name = wire_get_string(from);
        if (params_set(params, name, wire_get_string(from), error))
            return -1;
    }
    return from->failed ? error_set(error, "the job's parameters arrived damaged") : 0;
}
