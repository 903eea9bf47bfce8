#include "kv/parameters.h"

#include "kv/continuing.h"

const struct option kv_parameters[] = {
    {PARAM_KV_KEY, "COLUMNS",
     "the key of a keyed OUTPUT; default: the table's, or the first column", .type = OPTION_TEXT},
    {PARAM_KV_KEY_TYPE, KV_KEY_TYPES, "the order of a new table's keys; default: by their type",
     .type = OPTION_CHOICE},
    {PARAM_KV_DUPLICATES, KV_DUPLICATES_NAMES,
     "which of several rows of one key counts; default refuse", .type = OPTION_CHOICE},
    {PARAM_KV_KEEP, "N", "how many versions the table keeps from now on; at first 10",
     .type = OPTION_COUNT, .least = 1, .most = KV_MOST_KEPT},
    {PARAM_KV_RANGE_SIZE, "SIZE", "at which its ranges split from now on; at first 64M",
     .type = OPTION_SIZE, .least = KV_LEAST_RANGE_SIZE, .most = KV_MOST_RANGE_SIZE},
    {PARAM_KV_FROM, "KEY", "read a keyed INPUT from this key on", .type = OPTION_TEXT},
    {PARAM_KV_TO, "KEY", "and up to, but without, this one", .type = OPTION_TEXT},
    {PARAM_KV_PREFIX, "TEXT", "or only the keys that start so", .type = OPTION_TEXT},
    {PARAM_KV_VERSION, "N", "read this version of it; default: the latest", .type = OPTION_COUNT,
     .least = 1},
    {PARAM_KV_CONTINUES, .type = OPTION_SWITCH},
    {0},
};

static uint64_t parse(const struct params *params, const char *name, uint64_t fallback)
{
    const char *text = params_get(params, name);
    uint64_t number;
    return text && !option_parse(option_find(kv_parameters, name), name, text, &number,
                                 &(struct error){0})
               ? number
               : fallback;
}

enum kv_duplicates kv_duplicates_asked(const struct params *params)
{
    if (params_is_on(params, PARAM_KV_CONTINUES))
        return KV_DUPLICATES_HANDED_OVER;
    return (enum kv_duplicates)parse(params, PARAM_KV_DUPLICATES, KV_DUPLICATES_REFUSED);
}

uint64_t kv_number_asked(const struct params *params, const char *name)
{
    return parse(params, name, 0);
}
