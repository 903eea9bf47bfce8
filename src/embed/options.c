#include "embed/options.h"

#include "cli/options/run_options.h"

/* They are declared where faro run has them. */
static const struct taken_option {
    const char *name;
    const struct option *table;
    bool shapes_room; /* so it comes before the first record or job */
    bool is_ranks_own;
} taken[] = {
    {"--memory", rank_options, true, true},        {"--scratch", rank_options, true, true},
    {"--racks", store_options, true, false},       {"--topology", store_options, true, false},
    {"--shuffle", .table = tuning_options},        {"--reducers", .table = request_options},
    {"--split-size", .table = request_options},    {"--input-format", .table = request_options},
    {"--output-format", .table = request_options}, {"--output-by-key", .table = request_options},
    {"--compress", .table = request_options},      {"--sync", .table = tuning_options},
    {"--quiet", console_options, false, true},
};

static const struct taken_option *find_taken(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        if (!strcmp(taken[i].name, name))
            return &taken[i];
    return NULL;
}

/* Here a flag has a value too, so that it can be taken back. */
static struct option declaration_of(const char *name)
{
    struct option option = *option_find(find_taken(name)->table, name);
    option.type = option.type == OPTION_FLAG ? OPTION_SWITCH : option.type;
    return option;
}

static int refuse_name(const char *name, struct error *error)
{
    struct spelling spelling = {.typed = name};
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(taken); i++) {
        spelling_consider(&spelling, taken[i].name);
        buffer_printf(&names, "%s%s", i ? ", " : "", taken[i].name);
    }
    if (spelling.nearest)
        error_set(error, "faro_set_option has no option '%s'", name);
    else
        error_set(error, "faro_set_option has no option '%s'; it takes %s", name,
                  buffer_text(&names));
    buffer_free(&names);
    return spelling_suggest(&spelling, error);
}

static int check_value(const struct option *option, const char *value, uint64_t *number,
                       struct error *error)
{
    if (option_parse(option, option->name, value, number, error))
        return -1;
    if (!strcmp(option->name, "--memory") && budget_check_option(*number, 1, error))
        return -1;
    if (!strcmp(option->name, "--reducers") && !*number)
        return error_set(error, "--reducers cannot be 0; give the job .reducers = FARO_MAP_ONLY");
    return 0;
}

/* An option of the request stands for parameters. */
static int set_properties(struct params *params, const struct option *option, const char *value,
                          struct error *error)
{
    struct run_options read = {0};
    for (const char *const *name = option->meaning; *name; name++)
        params_remove(params, *name);
    if (!strcmp(option->name, "--compress"))
        params_remove(params, PARAM_COMPRESS);
    bool failed = value && (run_options_set_flag(&read, option->name, option->name, value, error) ||
                            params_copy(params, &read.flags, error) ||
                            params_copy(params, &read.defines, error));
    run_options_free(&read);
    return failed ? -1 : 0;
}

int embedding_set_option(struct embedding *embedding, const char *name, const char *value,
                         struct error *error)
{
    const struct taken_option *found = find_taken(name);
    if (starts_with(name, "-D"))
        return error_set(error, "faro_set_option takes no -D; faro_set_param sets a parameter");
    if (!found)
        return refuse_name(name, error);
    if (found->shapes_room && embedding->has_room)
        return error_set(error, "%s must be set before the driver's first record or job", name);
    struct option option = declaration_of(name);
    uint64_t number = 0;
    if (value && check_value(&option, value, &number, error))
        return -1;
    if (found->table == request_options)
        return set_properties(&embedding->driver.spec.params, &option,
                              option.type == OPTION_SWITCH && !number ? NULL : value, error);
    params_remove(&embedding->options, name);
    return value ? params_set(&embedding->options, name, value, error) : 0;
}

const char *embedding_option(const struct embedding *embedding, const char *name)
{
    const char *value = params_get(&embedding->options, name);
    return value ? value : declaration_of(name).preset;
}

uint64_t embedding_option_number(const struct embedding *embedding, const char *name)
{
    struct option option = declaration_of(name);
    struct error ignored; /* it was checked as it was set */
    uint64_t number = 0;
    if (embedding_option(embedding, name))
        option_parse(&option, name, embedding_option(embedding, name), &number, &ignored);
    return number;
}

uint64_t embedding_hash_options(const struct embedding *embedding)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(taken); i++) {
        const char *value = embedding_option(embedding, taken[i].name);
        if (value && !taken[i].is_ranks_own)
            hash = hash_chain_text(hash_chain(hash, i), value);
    }
    return hash;
}

int embedding_make_room(struct embedding *embedding, struct error *error)
{
    const struct world *world = &embedding->ranks.world;
    struct budget *budget = &embedding->budget;
    if (embedding->has_room)
        return 0;
    embedding->has_room = true;
    struct topology_options topology = {embedding_option(embedding, "--topology"),
                                        embedding_option_number(embedding, "--racks")};
    struct settings settings = {.memory = embedding_option_number(embedding, "--memory"),
                                .scratch = embedding_option(embedding, "--scratch")};
    if (topology_check(topology, error) ||
        !(embedding->sites = topology_find(world, topology, error)) ||
        budget_plan(budget, &settings, world, error) ||
        run_store_create_private(&embedding->store, budget->arena, budget->scratch,
                                 budget->scratch_files, error) ||
        run_space_init(&embedding->space, &embedding->store, error))
        return -1;
    embedding->space.reserved = budget->landing;
    output_maker_init(&embedding->maker, &embedding->store, &embedding->space, world->rank);
    embedding->runner.host = &embedding->maker.host;
    embedding->runner.status = &embedding->status;
    embedding->runner.never_repeats = true;
    embedding->runner.rank = (uint32_t)world->rank;
    embedding->runner.slot_memory = (struct slot_memory){budget->memory, .slots = budget->slots};
    return 0;
}
