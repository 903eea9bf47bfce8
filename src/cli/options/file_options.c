#include "cli/options/file_options.h"

#include "base/units.h"
#include "cli/options/conf_file.h"
#include "shell/shell.h"
#include "store/client/client.h"

const struct option store_options[] = {
    {"--store", "DIR", "the store that faro:///PATH is in; default: $FARO_STORE",
     .type = OPTION_TEXT},
    {"--allow-stale", NULL, "read the store even if it may be out of date", .type = OPTION_FLAG},
    {"--racks", "N", "deal the ranks into pretend racks; default: $FARO_RACKS",
     .type = OPTION_COUNT, .least = 1, .most = MAX_RACKS},
    {"--topology", "FILE", "lines of a host and its rack; default: $FARO_TOPOLOGY, or Slurm's",
     .type = OPTION_TEXT},
    {"--rank-timeout", "T", "give up a silent rank", .type = OPTION_TIME, .least = 100,
     .most = YEAR_MS, .preset = "10s"},
    {0},
};

const struct option file_options[] = {
    {"--socket", "PATH", "use the store of a 'faro serve'; default: $FARO_SOCKET",
     .type = OPTION_TEXT},
    SYNC_OPTION("off does not wait until local files are on disk"),
    DEFINE_OPTION("a Hadoop property"),
    {"-conf", "FILE.xml", "read properties from a Hadoop configuration file", .type = OPTION_TEXT,
     .only_leads = true},
    {"-fs", "URI", "where a bare path of 'faro fs' is: faro:/// or file:///", .type = OPTION_TEXT,
     .only_leads = true},
    {LAUNCHER_VIEW_OPTION, .type = OPTION_TEXT},
    {0},
};

int split_definition(const char *definition,
                     int (*define)(void *context, const char *name, const char *value,
                                   struct error *error),
                     void *context, struct error *error)
{
    size_t size = strcspn(definition, "=");
    if (!size || !definition[size] || *definition == '-')
        return error_set(error, "-D takes name=value, not '%s'", definition);
    char *name = strndup(definition, size);
    int status =
        name ? define(context, name, definition + size + 1, error) : error_no_memory(error);
    free(name);
    return status;
}

const char *from_environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void append_in_store(struct buffer *to, const char *path, size_t size)
{
    if (size && !vfs_prefix_length(path))
        buffer_printf(to, *path == '/' ? VFS_STORE_PREFIX : VFS_STORE_PREFIX "/user/%s/",
                      store_user());
    buffer_append(to, path, size);
}

static int read_topology(struct topology_options *topology, const struct arguments *arguments,
                         struct error *error)
{
    *topology = (struct topology_options){.racks = argument_number(arguments, "--racks"),
                                          .file = argument_text(arguments, "--topology")};
    if (!topology->racks && !topology->file) {
        const char *racks = from_environment("FARO_RACKS");
        topology->file = from_environment("FARO_TOPOLOGY");
        if (racks && option_parse(option_find(store_options, "--racks"), "FARO_RACKS", racks,
                                  &topology->racks, error))
            return -1;
    }
    return topology_check(*topology, error);
}

int store_settings_read(struct settings *settings, const struct arguments *arguments,
                        const struct params *params, struct error *error)
{
    struct store_settings *store = &settings->store;
    const char *directory = argument_text(arguments, "--store");
    directory = directory ? directory : from_environment("FARO_STORE");
    store->allows_stale |= argument_is_given(arguments, "--allow-stale");
    settings->rank_timeout = (int64_t)argument_number(arguments, "--rank-timeout") * MILLISECOND;
    if (read_topology(&settings->topology, arguments, error) ||
        store_defaults_read(&store->defaults, params, error) ||
        params_get_size(params, PARAM_RESERVED, &store->reserved, error))
        return -1;
    if (directory && vfs_scheme_of(directory) != VFS_LOCAL)
        return error_set(error, "--store and FARO_STORE take a local directory, not '%s'",
                         directory);
    return directory && !(store->directory = vfs_absolute(directory, error)) ? -1 : 0;
}

static int define(void *params, const char *name, const char *value, struct error *error)
{
    return params_set(params, name, value, error);
}

int take_definition(struct params *params, const char *definition, struct error *error)
{
    return split_definition(definition, define, params, error);
}

static int take_option(struct file_request *request, const char *name, const char *value,
                       struct error *error)
{
    struct params *params = &request->params;
    return !strcmp(name, "-D")       ? take_definition(params, value, error)
           : !strcmp(name, "-fs")    ? params_set(params, PARAM_DEFAULT_FS, value, error)
           : !strcmp(name, "--sync") ? params_set(params, PARAM_SYNC, value, error)
           : !strcmp(name, LAUNCHER_VIEW_OPTION)
               ? launcher_view_add(&request->launcher_sees, value, error)
               : 0;
}

int file_request_read(struct file_request *request, const struct arguments *arguments,
                      struct error *error)
{
    const struct given_option *given = arguments->given.items;
    request->arguments = arguments;
    /* The files first, since all else overrides them. */
    for (size_t i = 0; i < arguments->given.count; i++)
        if (!strcmp(given[i].option->name, "-conf") &&
            read_conf_file(given[i].value, &request->params, error))
            return -1;
    for (size_t i = 0; i < arguments->given.count; i++)
        if (take_option(request, given[i].option->name, given[i].value, error))
            return -1;
    return 0;
}

void file_request_free(struct file_request *request)
{
    params_free(&request->params);
    ARRAY_FREE(&request->launcher_sees);
}
