#include "shell/archive.h"
#include "cli/commands.h"
#include "cli/store_access.h"
#include "graph/settings.h"
#include "shell/file_copy.h"
#include "vfs/har_index.h"

static const struct option options[] = {
    {"-archiveName", "NAME.har", "the archive's name", .type = OPTION_TEXT},
    {"-p", "PARENT", "the directory that the sources are in", .type = OPTION_TEXT},
    {"-r", "N", "replicas of the archive's files, in the store", .type = OPTION_COUNT, .least = 1,
     .most = MAX_REPLICATION},
    {"har.partfile.size", "SIZE", "begin a new part file after this much", .type = OPTION_SIZE,
     .least = 1, .preset = "2G"},
    {"har.block.size", "SIZE", "the block size of the part files, in the store",
     .type = OPTION_SIZE},
    HELP_OPTION,
    {0},
};

static const struct syntax syntax = {
    .usage =
        "Usage: faro archive -archiveName NAME.har -p PARENT [options] [SOURCE...] DESTINATION\n"
        "\n"
        "Packs files into the Hadoop archive DESTINATION/NAME.har, which jobs and faro fs read as\n"
        "har:///DESTINATION/NAME.har. Each SOURCE is a path or pattern in PARENT; with none, all "
        "of\n"
        "PARENT is packed. A plain path is local, and faro:///PATH is in the store.\n",
    .tables = OPTION_TABLES(options, store_options, file_options),
};

static int check_name(const char *name, struct error *error)
{
    if (!ends_with(name, HAR_SUFFIX) || strchr(name, '/'))
        return error_set(
            error, "-archiveName takes a name without '/' that ends in " HAR_SUFFIX ", not '%s'",
            name);
    return 0;
}

/* It leaves the size alone if the parameter is not set, and has no default. */
static int read_size(const struct params *params, const char *name, uint64_t *size,
                     struct error *error)
{
    const struct option *option = option_find(options, name);
    const char *text = params_get(params, name) ? params_get(params, name) : option->preset;
    return text ? option_parse(option, name, text, size, error) : 0;
}

static int parse(struct file_request *request, struct archive_request *archive, struct error *error)
{
    const struct arguments *arguments = request->arguments;
    archive->name = argument_text(arguments, "-archiveName");
    archive->parent = argument_text(arguments, "-p");
    if (!archive->name || !archive->parent || !arguments->operands.count)
        return error_set(error, "archive needs -archiveName NAME.har, -p PARENT and a destination");
    archive->sources = arguments->operands.items;
    archive->source_count = arguments->operands.count - 1;
    archive->destination = archive->sources[archive->source_count];
    for (char *const *path = archive->sources; *path; path++)
        if (!**path)
            return error_set(error, "a path cannot be empty");
    if (check_name(archive->name, error) ||
        options_check_names(options, "har.", &request->params, error) ||
        creation_from_params(&request->params, &archive->creation, error) ||
        read_size(&request->params, "har.block.size", &archive->creation.block_size, error) ||
        read_size(&request->params, "har.partfile.size", &archive->part_size, error))
        return -1;
    if (argument_is_given(arguments, "-r"))
        archive->creation.replication = (uint32_t)argument_number(arguments, "-r");
    request->may_make_store = vfs_scheme_of(archive->destination) == VFS_STORE &&
                              vfs_scheme_of(archive->parent) != VFS_STORE;
    return 0;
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

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct file_request request = {0};
    struct archive_request archive = {0};
    struct error error;
    int status = file_request_read(&request, arguments, &error) || parse(&request, &archive, &error)
                     ? refuse_usage_of(&archive_command, &error)
                     : run_with_store(invocation, &request, pack, &archive);
    file_request_free(&request);
    return status;
}

const struct command archive_command = {"archive", "pack files into a Hadoop archive", &syntax,
                                        .run = run};
