#include "base/units.h"
#include "cli/arguments.h"
#include "cli/store_access.h"
#include "graph/settings.h"
#include "shell/archive.h"
#include "shell/file_copy.h"
#include "vfs/har_index.h"

#define PARAM_PART_SIZE "har.partfile.size"

static const char help[] =
    "Usage: faro archive -archiveName NAME.har -p PARENT [-r N] [SOURCE...] DESTINATION\n"
    "\n"
    "Packs files into the Hadoop archive DESTINATION/NAME.har, which jobs and faro fs read as\n"
    "har:///DESTINATION/NAME.har. Each SOURCE is a path or pattern in PARENT; with none, all of\n"
    "PARENT is packed. A plain path is local, and faro:///PATH is in the store.\n"
    "\n"
    "  -r N                        replicas of the archive's files, in the store\n"
    "  -D " PARAM_PART_SIZE "=SIZE   begin a new part file after this much; default 2G\n"
    "  --store DIR                 the store; also FARO_STORE\n"
    "  --allow-stale               read the store even if it may be out of date\n";

static int check_name(const char *name, struct error *error)
{
    size_t stem = strlen(name) - MIN(strlen(name), strlen(HAR_SUFFIX));
    if (!stem || strcmp(name + stem, HAR_SUFFIX) != 0 || strchr(name, '/'))
        return error_set(
            error, "-archiveName takes a name without '/' that ends in " HAR_SUFFIX ", not '%s'",
            name);
    return 0;
}

static int parse_request(struct file_options *options, struct archive_request *request,
                         struct error *error)
{
    char **next = options->rest.items;
    const char *replicas = NULL;
    for (; *next && **next == '-' && strcmp(*next, "--") != 0; next += 2) {
        const char **value = !strcmp(*next, "-archiveName") ? &request->name
                             : !strcmp(*next, "-p")         ? &request->parent
                             : !strcmp(*next, "-r")         ? &replicas
                                                            : NULL;
        if (!value)
            return error_set(error, "unknown option %s", *next);
        if (!(*value = next[1]))
            return error_set(error, "%s needs a value", *next);
    }
    next += *next && !strcmp(*next, "--");
    if (!request->name || !request->parent || !*next)
        return error_set(error, "archive needs -archiveName NAME.har, -p PARENT and a destination");
    for (request->sources = next; *next; next++)
        if (!**next)
            return error_set(error, "a path cannot be empty");
    request->destination = next[-1];
    request->source_count = (size_t)(next - 1 - request->sources);
    if (check_name(request->name, error) ||
        creation_from_params(&options->params, &request->creation, error) ||
        params_get_size(&options->params, "har.block.size", &request->creation.block_size, error) ||
        params_get_size(&options->params, PARAM_PART_SIZE, &request->part_size, error))
        return -1;
    uint64_t count = request->creation.replication;
    if (replicas && (!parse_count(replicas, &count) || !count || count > MAX_REPLICATION))
        return error_set(error, "-r takes a number from 1 to %d, not '%s'", MAX_REPLICATION,
                         replicas);
    request->creation.replication = (uint32_t)count;
    return request->part_size ? 0 : error_set(error, PARAM_PART_SIZE " cannot be 0");
}

static int pack(void *context)
{
    const struct archive_request *request = context;
    struct error error;
    if (!launcher_view_check(request->parent, &error) &&
        !launcher_view_check(request->destination, &error) && !write_archive(request, &error))
        return STATUS_SUCCEEDED;
    fprintf(stderr, "faro: %s\n", error.message);
    return STATUS_FAILED;
}

int archive_command(const struct invocation *invocation, char **arguments)
{
    struct file_options options = {0};
    struct archive_request request = {.part_size = 2 * GIB};
    struct buffer text = {0};
    struct error error;
    int status = STATUS_SUCCEEDED;
    if (asks_for_hadoop_help(*arguments)) {
        say_help(help);
    } else if (file_options_parse(&options, arguments, &error) ||
               parse_request(&options, &request, &error)) {
        buffer_printf(&text, "faro: %s\nTry 'faro archive --help'.\n", error.message);
        status = say_once(stderr, &text, STATUS_USAGE);
    } else {
        options.may_make_store = vfs_scheme_of(request.destination) == VFS_STORE &&
                                 vfs_scheme_of(request.parent) != VFS_STORE;
        status = run_with_store(invocation, &options, pack, &request);
    }
    file_options_free(&options);
    return status;
}
