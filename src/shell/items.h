/* From operands to paths, and down trees. Whatever fails here has been complained of. Private to
 * this folder. */
#ifndef FARO_SHELL_ITEMS_H
#define FARO_SHELL_ITEMS_H

#include "shell/call.h"

struct items {
    ARRAY(struct item) list;
};

/* How an operand is read; these combine. */
enum reading {
    MUST_EXIST = 0,
    MAY_BE_MISSING = 1, /* if nothing matches, it gives one item that does not exist */
    IS_LOCAL = 2,       /* a bare path is a local one */
    IS_TARGET = 4,      /* the home directory in the store is made, if the path needs it */
};

/* Adds the path of that very name if there is one, or else those that match it as a pattern. */
int expand_operand(struct call *call, const char *operand, unsigned reading, struct items *items);
/* For a target, which need not exist, and must not match several paths. */
int find_target(struct call *call, const char *operand, unsigned reading, struct item *target);
/* Checks that the directory of a missing target exists. */
int check_parent(struct call *call, const struct item *target);

/* Looks up a name in a directory, where it need not exist. */
int find_child(struct call *call, const struct item *directory, const char *name,
               struct item *child);
/* In byte order. */
int list_children(struct call *call, const struct item *directory, struct items *children);

/* The caller frees every item and list, also after an error. */
void item_free(struct item *item);
void items_free(struct items *items);

typedef void visitor(struct call *call, struct item *item);
/* Visits what each operand gives, or "." if there are no operands. */
void visit_operands(struct call *call, unsigned reading, visitor *visit);
void visit_children(struct call *call, const struct item *directory, visitor *visit);

/* The directory of a path that vfs_absolute gave; of a root, itself. The caller frees it. */
char *parent_of(const char *path);
/* Goes by identity, because the two may be spelt through different links. */
bool lies_within(const char *path, const struct vfs_status *directory);
/* Whether it is a directory that its own listing came through. */
bool is_loop(const struct item *item);

static inline bool is_directory(const struct item *item)
{
    return item->exists && item->status.kind == VFS_DIRECTORY;
}

/* A walk follows a link only where an operand names it. */
static inline bool is_to_be_entered(const struct item *item)
{
    return is_directory(item) && !(item->status.is_link && item->parent);
}

/* Complains of a directory, and returns false for it. */
bool require_file(struct call *call, const struct item *item);

#endif
