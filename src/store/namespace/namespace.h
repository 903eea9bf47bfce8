/* The tree of directories and files. Pure: it changes only by edits, so replaying them gives the
 * same tree. Functions that return an int return 0 or an errno. */
#ifndef FARO_STORE_NAMESPACE_NAMESPACE_H
#define FARO_STORE_NAMESPACE_NAMESPACE_H

#include "store/client/protocol.h"
#include "store/namespace/block_map.h"
#include "store/namespace/volume_table.h"

#define MAX_NAME_SIZE 255
#define MAX_OWNER_NAMES 4096
/* An edit that is asked for again is recognised if no more than this many have come between. */
#define REMEMBERED_TOKENS 4096

/* It is sized for millions. */
struct inode {
    struct inode *parent, *next_in_bucket, *previous_sibling, *next_sibling;
    char *name; /* `first_name` until it is renamed */
    union {
        struct inode *first_child;
        struct block *only_block, **blocks; /* see inode_blocks */
    };
    uint64_t id, size;
    int64_t modified_ns, accessed_ns;
    uint32_t block_size, block_count;
    uint16_t owner, group; /* in the namespace's `names` */
    uint16_t mode;
    uint16_t replication; /* 0 for a directory */
    char first_name[];
};

static inline bool inode_is_directory(const struct inode *inode)
{
    return !inode->replication;
}

static inline struct block **inode_blocks(struct inode *file)
{
    return file->block_count > 1 ? file->blocks : &file->only_block;
}

/* The first block that ends after the offset, or the count. */
size_t inode_block_at(struct inode *file, uint64_t offset);
/* The next one in a walk of `top`'s tree that visits parents first, or NULL. It adjusts *depth. */
struct inode *inode_walk(const struct inode *inode, const struct inode *top, size_t *depth);
void inode_path(const struct inode *inode, struct buffer *path);

/* Starts zeroed, and is empty until an image is read or namespace_begin is called. */
struct namespace
{
    struct inode *root, **buckets;
    size_t bucket_count, inode_count, file_count;
    ARRAY(char *) names;
    struct block_map blocks;
    volume_table volumes;
    bool safe_mode;
    uint64_t edit_count;
    int64_t edited_ns; /* the time of the last edit, or 0 if none has followed the image */
    uint64_t tokens[REMEMBERED_TOKENS]; /* of the latest edits, by number */
    /* Blocks that edits have taken from their files, and that still have replicas. */
    ARRAY(uint64_t) released;
};

int namespace_begin(struct namespace *tree, const char *owner, int64_t time_ns);
void namespace_free(struct namespace *tree);

/* Paths are absolute. */
int namespace_find(const struct namespace *tree, const char *path, struct inode **found);
/* Whether a file could be created. *found is the one that it would replace, or NULL. */
int namespace_check_creation(const struct namespace *tree, const char *path, bool replaces,
                             struct inode **found);
void namespace_describe(const struct namespace *tree, const struct inode *inode,
                        struct vfs_status *status);

/* If it fails nothing has changed, unless the cause is ENOMEM. */
int namespace_apply(struct namespace *tree, const struct store_edit *edit);
bool namespace_has_applied(const struct namespace *tree, uint64_t token);

/* For images: adds what an EDIT_CREATE describes or, with no replication, a directory. The edit's
 * path is the name, its token the id, and its times the inode's. The root has no parent. */
int namespace_restore(struct namespace *tree, struct inode *parent, const struct store_edit *entry,
                      struct inode **added);

#endif
