/* -put, -get, -cp and -moveFromLocal. Walking the sources makes the directories and lists the
 * files, which are then copied in one step. */
#include "shell/transfer.h"

#include <errno.h>
#include <search.h>

/* What is left to do for a path once the files are there. */
struct finish {
    char *from;
    char *to; /* of a directory */
    struct vfs_status status;
    size_t source;
    bool is_behind_link; /* so it belongs to another tree, and stays when the source is moved */
};

struct plan {
    struct call *call;
    struct copy_rules rules;
    bool moves;
    ARRAY(struct file_copy) copies;
    ARRAY(size_t) source_of_copy;
    ARRAY(struct finish) finishes; /* a directory after its content */
    void *targets;                 /* a search tree of the copies' targets */
    bool *source_failed;
    size_t source;         /* being walked */
    struct vfs_status top; /* the directory that it is copied to */
};

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void keep_path(void *path)
{
    (void)path;
}

static void plan_finish(struct plan *plan, const struct item *source, const struct item *target)
{
    struct finish finish = {
        .from = strdup(source->path),
        .to = target ? strdup(target->path) : NULL,
        .status = source->status,
        .source = plan->source,
    };
    for (const struct item *above = source->parent; above; above = above->parent)
        finish.is_behind_link |= above->status.is_link;
    if (finish.from && (finish.to || !target) && ARRAY_PUSH(&plan->finishes, finish))
        return;
    free(finish.from);
    free(finish.to);
    fail_for_memory(plan->call);
}

static void plan_file(struct plan *plan, const struct item *source, const struct item *target)
{
    if (!require_file(plan->call, target))
        return;
    /* Even -f does not let one source replace another. */
    if ((target->exists && !plan->rules.creation.replaces) ||
        tfind(target->path, &plan->targets, compare_paths)) {
        fail_at(plan->call, target->shown, EEXIST);
        return;
    }
    struct file_copy copy = {
        .from = strdup(source->path), .to = strdup(target->path), .size = source->status.size};
    plan->source_of_copy.count = plan->copies.count;
    if (!copy.from || !copy.to || !ARRAY_PUSH(&plan->source_of_copy, plan->source) ||
        !ARRAY_PUSH(&plan->copies, copy)) {
        free(copy.from);
        free(copy.to);
        fail_for_memory(plan->call);
    } else if (!tsearch(copy.to, &plan->targets, compare_paths)) {
        fail_for_memory(plan->call);
    } else if (plan->moves) {
        plan_finish(plan, source, NULL);
    }
}

static void plan_item(struct plan *plan, const struct item *source, const struct item *target);

static int prepare_directory(struct plan *plan, const struct item *source,
                             const struct item *target)
{
    struct error error;
    if (is_loop(source) || (source->parent && vfs_same_file(&source->status, &plan->top)))
        return fail(plan->call, "`%s': Is a link that makes a loop", source->shown);
    if (target->exists && !is_directory(target))
        return fail_at(plan->call, target->shown, ENOTDIR);
    /* One that is to get its source's mode is closed to others until it has it. */
    struct vfs_change closing = {.sets_mode = true, .mode = 0700};
    if ((!target->exists &&
         (vfs_make_directory(target->path, &error) ||
          (!plan->rules.creation.skips_sync && vfs_sync_name(target->path, &error)) ||
          (plan->rules.keeps_mode && vfs_change(target->path, &closing, &error)))) ||
        (!source->parent && vfs_stat(target->path, &plan->top, &error)))
        return fail_with(plan->call, &error);
    return 0;
}

static void plan_directory(struct plan *plan, const struct item *source, const struct item *target)
{
    struct items children;
    if (prepare_directory(plan, source, target))
        return;
    list_children(plan->call, source, &children);
    for (size_t i = 0; i < children.list.count; i++) {
        const struct item *child = &children.list.items[i];
        struct item child_target;
        if (!find_child(plan->call, target, basename(child->path), &child_target))
            plan_item(plan, child, &child_target);
        item_free(&child_target);
    }
    items_free(&children);
    plan_finish(plan, source, target);
}

static void plan_item(struct plan *plan, const struct item *source, const struct item *target)
{
    bool is_same = target->exists && vfs_same_file(&source->status, &target->status);
    if (is_same && (plan->rules.creation.replaces || is_directory(source)))
        fail(plan->call, "`%s' to `%s': are identical", source->shown, target->shown);
    else if (is_directory(source))
        plan_directory(plan, source, target);
    else if (source->status.kind == VFS_FILE)
        plan_file(plan, source, target);
    else
        fail(plan->call, "`%s': Is not a regular file", source->shown);
}

static void copy_files(struct plan *plan)
{
    const struct shell *shell = plan->call->shell;
    file_copier *copier = shell->copy_files ? shell->copy_files : copy_files_in_turn;
    if (plan->copies.count)
        copier(&plan->rules, plan->copies.items, plan->copies.count);
    for (size_t i = 0; i < plan->copies.count; i++) {
        const struct file_copy *copy = &plan->copies.items[i];
        if (copy->done)
            continue;
        plan->source_failed[plan->source_of_copy.items[i]] = true;
        if (copy->failure)
            fail(plan->call, "%s", copy->failure);
        else
            fail(plan->call, "%s was not copied", copy->from);
    }
}

/* Only what was copied goes, one path at a time, so that nothing written meanwhile is lost. */
static int remove_source(const struct finish *finish, struct error *error)
{
    struct vfs_status now;
    if (!finish->to && !finish->status.is_link) {
        if (vfs_stat(finish->from, &now, error))
            return -1;
        if (now.size != finish->status.size || now.modified_ns != finish->status.modified_ns)
            return error_set(error, "%s changed while it was copied, so it is kept", finish->from);
    }
    return vfs_remove(finish->from, error);
}

static void finish_paths(struct plan *plan)
{
    for (size_t i = 0; i < plan->finishes.count; i++) {
        const struct finish *finish = &plan->finishes.items[i];
        bool removes =
            plan->moves && !plan->source_failed[finish->source] && !finish->is_behind_link;
        struct error error;
        if ((finish->to && copy_attributes(finish->status, finish->to, &plan->rules, &error)) ||
            (removes && remove_source(finish, &error))) {
            plan->source_failed[finish->source] = true;
            fail_with(plan->call, &error);
        }
    }
}

static void plan_free(struct plan *plan)
{
    tdestroy(plan->targets, keep_path);
    for (size_t i = 0; i < plan->copies.count; i++) {
        free(plan->copies.items[i].from);
        free(plan->copies.items[i].to);
        free(plan->copies.items[i].failure);
    }
    for (size_t i = 0; i < plan->finishes.count; i++) {
        free(plan->finishes.items[i].from);
        free(plan->finishes.items[i].to);
    }
    ARRAY_FREE(&plan->copies);
    ARRAY_FREE(&plan->source_of_copy);
    ARRAY_FREE(&plan->finishes);
    free(plan->source_failed);
}

static void copy_sources(struct plan *plan, const struct transfer *transfer)
{
    struct call *call = plan->call;
    if (!(plan->source_failed = calloc(transfer->sources.list.count, sizeof(bool)))) {
        fail_for_memory(call);
        return;
    }
    for (; plan->source < transfer->sources.list.count; plan->source++) {
        const struct item *source = &transfer->sources.list.items[plan->source];
        struct item target;
        size_t failures = call->failures;
        if (!transfer_target(call, transfer, source, &target))
            plan_item(plan, source, &target);
        item_free(&target);
        plan->source_failed[plan->source] = call->failures > failures;
    }
    copy_files(plan);
    finish_paths(plan);
}

static void copy_standard_input(struct plan *plan, const struct item *target)
{
    struct error error;
    if (!require_file(plan->call, target))
        return;
    struct sink sink = {.file = vfs_create(target->path, &plan->rules.creation, &error)};
    bool failed = !sink.file || pour_stream(plan->call->shell->in, sink, &error);
    if (finish_file(sink.file, failed, &error))
        fail_with(plan->call, &error);
}

static void run_copy(struct call *call, unsigned source_reading, unsigned destination_reading,
                     bool moves)
{
    const char *kept = flag_value(call, "p");
    struct plan plan = {
        .call = call,
        .moves = moves,
        .rules =
            {
                .creation = call->creation,
                .keeps_times = kept && (!*kept || strchr(kept, 't')),
                .keeps_owner = kept && (!*kept || strchr(kept, 'o')),
                .keeps_mode = kept && (!*kept || strchr(kept, 'p')),
            },
    };
    plan.rules.creation.replaces = has_flag(call, "f");
    plan.rules.creation.skips_sync &= !moves; /* since the source is about to go */
    if (has_flag(call, "l"))
        plan.rules.creation.replication = 1;
    struct transfer transfer = {0};
    if (kept && kept[strspn(kept, "top")]) {
        misuse(call, "-p keeps t(imes), o(wner) and p(ermissions), and not '%s'", kept);
    } else if (!transfer_open(call, source_reading, destination_reading, &transfer) &&
               !transfer_check(call, &transfer, plan.rules.creation.replaces)) {
        if (transfer.sources.list.count)
            copy_sources(&plan, &transfer);
        else
            copy_standard_input(&plan, &transfer.destination);
    }
    transfer_free(&transfer);
    plan_free(&plan);
}

void shell_put(struct call *call)
{
    run_copy(call, IS_LOCAL, 0, false);
}

void shell_move_from_local(struct call *call)
{
    run_copy(call, IS_LOCAL, 0, true);
}

void shell_get(struct call *call)
{
    run_copy(call, 0, IS_LOCAL, false);
}

void shell_cp(struct call *call)
{
    run_copy(call, 0, 0, false);
}
