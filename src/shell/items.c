#include "shell/items.h"

#include "format/files/glob.h"

#include <errno.h>

void item_free(struct item *item)
{
    free(item->shown);
    free(item->path);
    *item = (struct item){0};
}

void items_free(struct items *items)
{
    for (size_t i = 0; i < items->list.count; i++)
        item_free(&items->list.items[i]);
    ARRAY_FREE(&items->list);
}

char *parent_of(const char *path)
{
    size_t slash = (size_t)(basename(path) - path) - 1;
    return strndup(path, MAX(slash, vfs_prefix_length(path) + 1));
}

bool lies_within(const char *path, const struct vfs_status *directory)
{
    char *above = vfs_scheme_of(path) == VFS_LOCAL ? realpath(path, NULL) : NULL;
    above = above ? above : strdup(path);
    bool found = false;
    while (above && !found) {
        struct vfs_status status;
        struct error ignored;
        found = !vfs_stat(above, &status, &ignored) && vfs_same_file(&status, directory);
        char *next = *basename(above) ? parent_of(above) : NULL;
        free(above);
        above = next;
    }
    free(above);
    return found;
}

bool is_loop(const struct item *item)
{
    for (const struct item *above = item->parent; above; above = above->parent)
        if (vfs_same_file(&above->status, &item->status))
            return true;
    return false;
}

bool require_file(struct call *call, const struct item *item)
{
    return !is_directory(item) || !fail_at(call, item->shown, EISDIR);
}

/* A link that leads nowhere exists, so that it can be listed and removed. */
static int look_up(const char *path, struct vfs_status *status, bool *exists, struct error *error)
{
    *exists = !vfs_stat(path, status, error) || status->is_link;
    return *exists || errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG ? 0 : -1;
}

/* Without the slashes and dots that say nothing. */
static char *tidy(const char *path)
{
    struct buffer tidied = {0};
    size_t root = vfs_prefix_length(path);
    root += path[root] == '/';
    buffer_append(&tidied, path, root);
    for (const char *name = path + root; *(name += strspn(name, "/")); name += strcspn(name, "/")) {
        size_t length = strcspn(name, "/");
        if (length > 1 || *name != '.')
            buffer_printf(&tidied, "%s%.*s", tidied.size > root ? "/" : "", (int)length, name);
    }
    if (!tidied.size)
        buffer_append(&tidied, ".", 1);
    if (tidied.failed)
        buffer_free(&tidied);
    return tidied.data;
}

/* `full` is the operand, or a match for it, after the `hidden` bytes that say where it starts. */
static int add_item(const char *full, size_t hidden, struct items *items, struct error *error)
{
    struct item item = {.path = vfs_absolute(full, error)};
    if (item.path && !look_up(item.path, &item.status, &item.exists, error)) {
        item.shown = item.exists ? tidy(full + hidden) : strdup(full + hidden);
        if (item.shown && ARRAY_PUSH(&items->list, item))
            return 0;
        error_no_memory(error);
    }
    item_free(&item);
    return -1;
}

static int add_matches(const char *start, const char *operand, struct items *items,
                       struct error *error)
{
    struct vfs_names matches = {0};
    int result = glob_expand_below(start, operand, &matches, error);
    for (size_t i = 0; !result && i < matches.list.count; i++)
        result = add_item(matches.list.items[i], strlen(start), items, error);
    vfs_names_free(&matches);
    return result;
}

/* Adds what goes before the operand to make it a path for vfs. */
static int find_start(const struct call *call, const char *operand, unsigned reading,
                      struct buffer *start, struct error *error)
{
    bool is_local = call->bare_is_local || reading & IS_LOCAL;
    if (vfs_prefix_length(operand))
        return 0;
    if (*operand == '/') {
        buffer_printf(start, "%s", is_local ? "" : VFS_STORE_PREFIX);
        return 0;
    }
    buffer_printf(start, "%s/", is_local ? call->shell->directory : call->store_home);
    struct vfs_status status;
    if (!is_local && reading & IS_TARGET && vfs_stat(call->store_home, &status, error))
        return errno == ENOENT ? vfs_make_directories(call->store_home, error) : -1;
    return 0;
}

static int add_operand(const struct call *call, const char *operand, unsigned reading,
                       struct items *items, struct error *error)
{
    struct buffer full = {0};
    int result = find_start(call, operand, reading, &full, error);
    size_t hidden = full.size, literal = items->list.count;
    buffer_printf(&full, "%s", operand);
    if (!result && full.failed)
        result = error_no_memory(error);
    if (!result && call->shell->check_path)
        result = call->shell->check_path(full.data, error);
    if (!result)
        result = add_item(full.data, hidden, items, error);
    if (!result && !items->list.items[literal].exists && strpbrk(operand, "*?[{\\")) {
        struct item missing = items->list.items[--items->list.count];
        buffer_truncate(&full, hidden);
        result = add_matches(full.data, operand, items, error);
        if (items->list.count == literal)
            items->list.items[items->list.count++] = missing;
        else
            item_free(&missing);
    }
    buffer_free(&full);
    return result;
}

int expand_operand(struct call *call, const char *operand, unsigned reading, struct items *items)
{
    struct error error;
    size_t first = items->list.count;
    /* It is mostly an unset variable, and must not come to mean the working directory. */
    if (!*operand)
        return misuse(call, "Can not create a Path from an empty string");
    int result = add_operand(call, operand, reading, items, &error) ? fail_with(call, &error) : 0;
    bool is_missing = items->list.count > first && !items->list.items[first].exists;
    if (!result && is_missing && !(reading & MAY_BE_MISSING))
        result = fail_at(call, operand, ENOENT);
    while (result && items->list.count > first)
        item_free(&items->list.items[--items->list.count]);
    return result;
}

int find_target(struct call *call, const char *operand, unsigned reading, struct item *target)
{
    struct items items = {0};
    *target = (struct item){0};
    int result = expand_operand(call, operand, reading | MAY_BE_MISSING | IS_TARGET, &items);
    if (items.list.count > 1)
        result = fail(call, "`%s': Too many matches", operand);
    else if (items.list.count)
        *target = items.list.items[--items.list.count];
    items_free(&items);
    return result;
}

int check_parent(struct call *call, const struct item *target)
{
    struct vfs_status status;
    struct error error;
    bool exists = false;
    /* A last slash says that the target is itself a directory. */
    bool names_directory = !*basename(target->shown);
    char *parent = parent_of(target->path);
    int result = parent ? look_up(parent, &status, &exists, &error) : error_no_memory(&error);
    free(parent);
    if (result)
        return fail_with(call, &error);
    if (!exists || names_directory)
        return fail(call, "`%s': No such file or directory: `%s%s'", target->shown,
                    vfs_scheme_of(target->path) == VFS_LOCAL ? "file:" : "", target->path);
    return 0;
}

static int name_child(const struct item *directory, const char *name, struct item *child,
                      struct error *error)
{
    *child = (struct item){
        .shown = vfs_join(strcmp(directory->shown, ".") ? directory->shown : "", name, error),
        .path = vfs_join(directory->path, name, error),
        .parent = directory,
    };
    return child->shown && child->path ? 0 : -1;
}

int find_child(struct call *call, const struct item *directory, const char *name,
               struct item *child)
{
    struct error error;
    if (name_child(directory, name, child, &error) ||
        (directory->exists && look_up(child->path, &child->status, &child->exists, &error)))
        return fail_with(call, &error);
    return 0;
}

int list_children(struct call *call, const struct item *directory, struct items *children)
{
    struct vfs_entries entries;
    struct error error;
    *children = (struct items){0};
    int result = vfs_list_entries(directory->path, &entries, &error);
    for (size_t i = 0; !result && i < entries.list.count; i++) {
        struct item child;
        result = name_child(directory, entries.list.items[i].name, &child, &error);
        child.exists = true;
        child.status = entries.list.items[i].status;
        if (!result && !ARRAY_PUSH(&children->list, child))
            result = error_no_memory(&error);
        if (result)
            item_free(&child);
    }
    vfs_entries_free(&entries);
    return result ? fail_with(call, &error) : 0;
}

static void visit_and_free(struct call *call, struct items *items, visitor *visit)
{
    for (size_t i = 0; i < items->list.count && !call->misused && !ferror(call->out); i++)
        visit(call, &items->list.items[i]);
    items_free(items);
}

void visit_operands(struct call *call, unsigned reading, visitor *visit)
{
    /* All are looked up first, as in Hadoop,
     * so that a bad one is noticed before anything is done. */
    struct items items = {0};
    for (size_t i = 0; i < MAX(call->operand_count, 1); i++)
        expand_operand(call, call->operand_count ? call->operands[i] : ".", reading, &items);
    visit_and_free(call, &items, visit);
}

void visit_children(struct call *call, const struct item *directory, visitor *visit)
{
    struct items children;
    list_children(call, directory, &children);
    visit_and_free(call, &children, visit);
}
