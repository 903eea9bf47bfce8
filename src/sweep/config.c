#include "sweep/config.h"

#include "base/units.h"
#include "streaming/config/properties.h"
#include "streaming/files/program.h"

#include <stdio.h>

struct item_name {
    char text[48];
};

static struct item_name name_item(const char *list, size_t index)
{
    struct item_name name;
    snprintf(name.text, sizeof name.text, "%s%zu", list, index);
    return name;
}

int sweep_set_item(struct params *params, const char *list, size_t index, const char *value,
                   struct error *error)
{
    return params_set(params, name_item(list, index).text, value, error);
}

int sweep_config_read(struct sweep_config *config, const struct params *params, struct error *error)
{
    *config = (struct sweep_config){.directory = params_get(params, SWEEP_DIRECTORY),
                                    .output_name = params_get(params, SWEEP_OUTPUT),
                                    .runs_here = params_is_on(params, SWEEP_HERE)};
    const char *item;
    while ((item = params_get(params, name_item(SWEEP_WORD, config->words.count).text)))
        if (!ARRAY_PUSH(&config->words, item))
            return error_no_memory(error);
    while ((item = params_get(params, name_item(SWEEP_LINK, config->links.count).text)))
        if (!ARRAY_PUSH(&config->links, item))
            return error_no_memory(error);
    uint64_t timeout = 0;
    if (params_get_count(params, SWEEP_RETRIES, &config->retries, error) ||
        params_get_count(params, SWEEP_TIMEOUT, &timeout, error))
        return -1;
    config->timeout = (int64_t)timeout * MILLISECOND;
    return config->words.count && config->output_name
               ? 0
               : error_permanent(error, "the sweep has no command");
}

void sweep_config_free(struct sweep_config *config)
{
    ARRAY_FREE(&config->words);
    ARRAY_FREE(&config->links);
}

int sweep_find_program(const struct sweep_config *config, const char *word, struct buffer *path,
                       struct error *error)
{
    struct params params = {0};
    bool failed = params_set(&params, STREAM_DIRECTORY, config->directory, error) ||
                  find_program(word, config->directory, &params, path, error);
    params_free(&params);
    return failed ? -1 : 0;
}
