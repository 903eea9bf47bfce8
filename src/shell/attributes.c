/* -chmod, -chown, -chgrp and -setrep: changing what is known about paths. */
#include "base/units.h"
#include "shell/items.h"

#include <inttypes.h>

static void change_item(struct call *call, struct item *item, const struct vfs_change *change,
                        visitor *visit_child)
{
    struct error error;
    /* A link in a tree may lead anywhere. */
    if (item->parent && item->status.is_link)
        return;
    if (vfs_change(item->path, change, &error))
        fail_with(call, &error);
    if (has_flag(call, "R") && is_directory(item))
        visit_children(call, item, visit_child);
}

/* Applies a clause such as "go-w" or "u=rw+x". Returns its end, or NULL if it is malformed. */
static const char *apply_clause(const char *at, bool is_directory, uint32_t *mode)
{
    uint32_t whom = 0;
    for (; *at && strchr("ugoa", *at); at++)
        whom |= *at == 'u' ? 0700 : *at == 'g' ? 0070 : *at == 'o' ? 01007 : 01777;
    whom = whom ? whom : 01777;
    const char *first = at;
    while (*at && strchr("+-=", *at)) {
        char operation = *at++;
        uint32_t bits = 0, searchable = is_directory || *mode & 0111 ? 0111 : 0;
        for (; *at && strchr("rwxXt", *at); at++)
            bits |= *at == 'r'   ? 0444
                    : *at == 'w' ? 0222
                    : *at == 'x' ? 0111
                    : *at == 'X' ? searchable
                                 : 01000;
        if (operation == '=')
            *mode &= ~whom;
        *mode = operation == '-' ? *mode & ~(bits & whom) : *mode | (bits & whom);
    }
    return at > first ? at : NULL;
}

/* False if the text is no mode. A local directory keeps its setgid bit, as with chmod(1). */
static bool apply_mode(const char *text, bool is_directory, uint32_t *mode)
{
    size_t digits = strspn(text, "01234567");
    if (digits) {
        *mode = (is_directory ? *mode & 06000 : 0) | (uint32_t)strtoul(text, NULL, 8);
        return !text[digits] && (digits == 3 || (digits == 4 && *text <= '1'));
    }
    while ((text = apply_clause(text, is_directory, mode)) && *text == ',')
        text++;
    return text && !*text;
}

static void change_mode(struct call *call, struct item *item)
{
    struct vfs_change change = {.sets_mode = true, .mode = item->status.mode};
    apply_mode(*(const char **)call->state, is_directory(item), &change.mode);
    change_item(call, item, &change, change_mode);
}

void shell_chmod(struct call *call)
{
    const char *mode = shift_operand(call);
    call->state = &mode;
    if (apply_mode(mode, false, &(uint32_t){0}))
        visit_operands(call, MUST_EXIST, change_mode);
    else
        misuse(call, "chmod : mode '%s' does not match the expected pattern.", mode);
}

static void change_owner(struct call *call, struct item *item)
{
    change_item(call, item, call->state, change_owner);
}

static size_t name_length(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./@");
}

static bool is_name(const char *text)
{
    return !text[name_length(text)] && strlen(text) < VFS_OWNER_SIZE;
}

void shell_chown(struct call *call)
{
    const char *text = shift_operand(call);
    size_t length = name_length(text);
    const char *group = text + length + (text[length] == ':');
    char owner[VFS_OWNER_SIZE] = "";
    if (length >= sizeof owner || !is_name(group) || (!length && !*group)) {
        misuse(call, "'%s' does not match expected pattern for [owner][:group].", text);
        return;
    }
    memcpy(owner, text, length);
    struct vfs_change change = {.owner = length ? owner : NULL, .group = *group ? group : NULL};
    call->state = &change;
    visit_operands(call, MUST_EXIST, change_owner);
}

void shell_chgrp(struct call *call)
{
    struct vfs_change change = {.group = shift_operand(call)};
    call->state = &change;
    if (*change.group && is_name(change.group))
        visit_operands(call, MUST_EXIST, change_owner);
    else
        misuse(call, "'%s' does not match expected pattern for group", change.group);
}

static void set_replication(struct call *call, struct item *item)
{
    const struct vfs_change *change = call->state;
    struct error error;
    if (is_to_be_entered(item))
        visit_children(call, item, set_replication);
    else if (item->status.kind != VFS_FILE)
        return;
    else if (vfs_change(item->path, change, &error))
        fail_with(call, &error);
    else if (change->waits_for_replicas)
        fprintf(call->out, "Waiting for %s ... done\n", item->shown);
    else
        fprintf(call->out, "Replication %" PRIu32 " set: %s\n", change->replication, item->shown);
}

void shell_setrep(struct call *call)
{
    uint64_t replication;
    if (!parse_count(shift_operand(call), &replication)) {
        misuse(call, "Illegal replication, a positive integer expected");
    } else if (!replication || replication > MAX_REPLICATION) {
        misuse(call, "replication must be %s %d",
               replication ? "<=" : ">=", replication ? MAX_REPLICATION : 1);
    } else {
        struct vfs_change change = {.replication = (uint32_t)replication};
        call->state = &change;
        visit_operands(call, MUST_EXIST, set_replication);
        /* Only now, so that all the files gain their replicas at the same time. */
        change.waits_for_replicas = true;
        if (has_flag(call, "w") && !call->failures)
            visit_operands(call, MUST_EXIST, set_replication);
    }
}
