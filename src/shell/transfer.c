/* Sources and their destination, and the commands that need no more: -mv and -appendToFile. */
#include "shell/transfer.h"

#include <errno.h>

/* Whether the only source is the standard input. */
static bool reads_standard_input(const struct call *call)
{
    const char *source = call->operands[0];
    return call->operand_count <= 2 && (!strcmp(source, "-") || !strcmp(source, "/dev/stdin"));
}

int transfer_open(struct call *call, unsigned source_reading, unsigned destination_reading,
                  struct transfer *transfer)
{
    size_t count = MAX(call->operand_count - 1, 1);
    if (!(source_reading & IS_LOCAL && reads_standard_input(call)))
        for (size_t i = 0; i < count; i++)
            expand_operand(call, call->operands[i], source_reading, &transfer->sources);
    if (call->misused || (call->failures && !transfer->sources.list.count))
        return -1;
    return find_target(call, call->operands[count] ? call->operands[count] : ".",
                       destination_reading, &transfer->destination);
}

void transfer_free(struct transfer *transfer)
{
    items_free(&transfer->sources);
    item_free(&transfer->destination);
}

int transfer_check(struct call *call, const struct transfer *transfer, bool replaces)
{
    const struct item *destination = &transfer->destination;
    if (is_directory(destination))
        return 0;
    if (transfer->sources.list.count > 1 || call->operand_count > 2)
        return fail_at(call, destination->shown, destination->exists ? ENOTDIR : ENOENT);
    if (!destination->exists)
        return check_parent(call, destination);
    return replaces ? 0 : fail_at(call, destination->shown, EEXIST);
}

int transfer_target(struct call *call, const struct transfer *transfer, const struct item *source,
                    struct item *target)
{
    const struct item *destination = &transfer->destination;
    const char *name = basename(source->path);
    /* What has no name of its own gives its content,
     * so that nothing lands above the destination. */
    if (is_directory(destination) && *name && strcmp(name, "..") != 0) {
        if (find_child(call, destination, name, target))
            return -1;
    } else {
        *target = *destination;
        target->shown = strdup(destination->shown);
        target->path = strdup(destination->path);
    }
    char *parent = target->path ? parent_of(target->path) : NULL;
    int result = target->shown && parent ? 0 : fail_for_memory(call);
    if (!result && is_directory(source) && lies_within(parent, &source->status))
        result =
            fail(call, "`%s' to `%s': is a subdirectory of itself", source->shown, target->shown);
    free(parent);
    return result;
}

/* ---- mv ---- */

static void move_item(struct call *call, const struct item *source, const struct item *target)
{
    struct error error;
    if (vfs_scheme_of(source->path) != vfs_scheme_of(target->path))
        fail(call, "`%s': Does not match target filesystem", source->shown);
    else if (target->exists)
        fail_at(call, target->shown, EEXIST);
    else if (vfs_rename_exclusive(source->path, target->path, &error))
        fail_with(call, &error);
}

void shell_mv(struct call *call)
{
    struct transfer transfer = {0};
    bool ready = !transfer_open(call, 0, 0, &transfer) && !transfer_check(call, &transfer, false);
    for (size_t i = 0; ready && i < transfer.sources.list.count; i++) {
        struct item target;
        if (!transfer_target(call, &transfer, &transfer.sources.list.items[i], &target))
            move_item(call, &transfer.sources.list.items[i], &target);
        item_free(&target);
    }
    transfer_free(&transfer);
}

/* ---- appendToFile ---- */

static int append_sources(struct call *call, const struct transfer *transfer, struct error *error)
{
    const struct item *target = &transfer->destination;
    struct sink sink = {.file = target->exists ? vfs_open(target->path, VFS_APPEND, error)
                                               : vfs_create(target->path, &call->creation, error)};
    bool failed =
        !sink.file || (reads_standard_input(call) && pour_stream(call->shell->in, sink, error));
    for (size_t i = 0; !failed && i < transfer->sources.list.count; i++) {
        const struct item *source = &transfer->sources.list.items[i];
        failed = require_file(call, source) && pour_file(source->path, sink, error);
    }
    failed = failed || (target->exists && !call->creation.skips_sync &&
                        vfs_scheme_of(target->path) == VFS_LOCAL && vfs_sync(sink.file, error));
    return finish_file(sink.file, failed, error);
}

void shell_append(struct call *call)
{
    struct transfer transfer = {0};
    const struct item *target = &transfer.destination;
    struct error error;
    if (!transfer_open(call, IS_LOCAL, 0, &transfer) && require_file(call, target) &&
        (target->exists || !check_parent(call, target)) && append_sources(call, &transfer, &error))
        fail_with(call, &error);
    transfer_free(&transfer);
}
