/* The namespace's links between inodes and blocks, which only its edits change. */
#ifndef FARO_STORE_NAMESPACE_TREE_H
#define FARO_STORE_NAMESPACE_TREE_H

#include "store/namespace/namespace.h"

/* As far as a path leads. */
struct tree_place {
    struct inode *parent; /* NULL for the root */
    faro_bytes name;
    struct inode *found;
    const char *rest; /* what follows a name that was not found */
};

/* Succeeds also where a name is missing. */
int tree_follow(const struct namespace *tree, const char *path, struct tree_place *place);
/* Takes the next name off a path. It is empty at the end. */
int tree_next_name(const char **path, faro_bytes *name);
struct inode *tree_child(const struct namespace *tree, const struct inode *parent, faro_bytes name);
int tree_intern(struct namespace *tree, const char *name, uint16_t *number);

/* A directory with no attributes. NULL if memory ran out. */
struct inode *tree_add(struct namespace *tree, struct inode *parent, faro_bytes name);
int tree_move(struct namespace *tree, struct inode *inode, struct inode *parent, faro_bytes name);
/* Removes all that is below it too. */
void tree_remove(struct namespace *tree, struct inode *top);

/* Whether the blocks of an edit are well formed, distinct, and in no file. */
int tree_check_blocks(struct namespace *tree, faro_bytes items, uint64_t block_size);
int tree_append_blocks(struct namespace *tree, struct inode *file, faro_bytes items);
void tree_shorten(struct namespace *tree, struct inode *file, uint64_t size);

#endif
