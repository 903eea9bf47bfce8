#include "store/namespace/tree.h"

#include "base/hash.h"

#include <assert.h>
#include <errno.h>

/* ---- Looking ---- */

static struct inode **bucket_of(const struct namespace *tree, const struct inode *parent,
                                faro_bytes name)
{
    return &tree->buckets[hash_words(hash_bytes(name), (uintptr_t)parent) &
                          (tree->bucket_count - 1)];
}

static faro_bytes name_of(const struct inode *inode)
{
    return bytes_of(inode->name, strlen(inode->name));
}

struct inode *tree_child(const struct namespace *tree, const struct inode *parent, faro_bytes name)
{
    struct inode *inode = *bucket_of(tree, parent, name);
    while (inode && (inode->parent != parent || !bytes_equal(name_of(inode), name)))
        inode = inode->next_in_bucket;
    return inode;
}

int tree_next_name(const char **path, faro_bytes *name)
{
    *path += strspn(*path, "/");
    *name = bytes_of(*path, strcspn(*path, "/"));
    *path += name->size;
    if (name->size && name->size <= 2 && !memcmp(name->data, "..", name->size))
        return EINVAL;
    return name->size > MAX_NAME_SIZE ? ENAMETOOLONG : 0;
}

int tree_follow(const struct namespace *tree, const char *path, struct tree_place *place)
{
    *place = (struct tree_place){.found = tree->root, .rest = ""};
    if (*path != '/' || !tree->root)
        return EINVAL;
    while (place->found) {
        faro_bytes name;
        int code = tree_next_name(&path, &name);
        if (code || !name.size)
            return code;
        if (!inode_is_directory(place->found))
            return ENOTDIR;
        *place = (struct tree_place){place->found, name, tree_child(tree, place->found, name),
                                     path + strspn(path, "/")};
    }
    return 0;
}

int namespace_find(const struct namespace *tree, const char *path, struct inode **found)
{
    struct tree_place place;
    int code = tree_follow(tree, path, &place);
    *found = code ? NULL : place.found;
    return code ? code : place.found ? 0 : ENOENT;
}

void namespace_describe(const struct namespace *tree, const struct inode *inode,
                        struct vfs_status *status)
{
    *status = (struct vfs_status){.kind = inode_is_directory(inode) ? VFS_DIRECTORY : VFS_FILE,
                                  .size = inode->size,
                                  .modified_ns = inode->modified_ns,
                                  .accessed_ns = inode->accessed_ns,
                                  .inode = inode->id,
                                  .mode = inode->mode,
                                  .replication = inode->replication,
                                  .block_size = inode->block_size};
    strncpy(status->owner, tree->names.items[inode->owner], sizeof status->owner - 1);
    strncpy(status->group, tree->names.items[inode->group], sizeof status->group - 1);
}

size_t inode_block_at(struct inode *file, uint64_t offset)
{
    struct block **blocks = inode_blocks(file);
    size_t low = 0, high = file->block_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (blocks[middle]->offset + blocks[middle]->size > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static struct inode *first_child_of(const struct inode *inode)
{
    return inode_is_directory(inode) ? inode->first_child : NULL;
}

struct inode *inode_walk(const struct inode *inode, const struct inode *top, size_t *depth)
{
    if (first_child_of(inode)) {
        ++*depth;
        return inode->first_child;
    }
    for (; inode != top && !inode->next_sibling; --*depth)
        inode = inode->parent;
    return inode == top ? NULL : inode->next_sibling;
}

void inode_path(const struct inode *inode, struct buffer *path)
{
    size_t size = 0;
    for (const struct inode *step = inode; step->parent; step = step->parent)
        size += 1 + strlen(step->name);
    char *start = buffer_extend(path, MAX(size, 1));
    if (!start)
        return;
    for (*start = '/'; inode->parent; inode = inode->parent) {
        faro_bytes name = name_of(inode);
        size -= 1 + name.size;
        start[size] = '/';
        memcpy(start + size + 1, name.data, name.size);
    }
}

int tree_intern(struct namespace *tree, const char *name, uint16_t *number)
{
    for (*number = 0; *number < tree->names.count; ++*number)
        if (!strcmp(tree->names.items[*number], name))
            return 0;
    if (strlen(name) >= VFS_OWNER_SIZE)
        return ENAMETOOLONG;
    if (tree->names.count == MAX_OWNER_NAMES)
        return EUSERS;
    char *copy = strdup(name);
    if (copy && ARRAY_PUSH(&tree->names, copy))
        return 0;
    free(copy);
    return ENOMEM;
}

/* ---- Inodes ---- */

static void enter_bucket(struct namespace *tree, struct inode *inode)
{
    struct inode **bucket = bucket_of(tree, inode->parent, name_of(inode));
    inode->next_in_bucket = *bucket;
    *bucket = inode;
}

static void attach(struct namespace *tree, struct inode *inode, struct inode *parent)
{
    assert(inode_is_directory(parent));
    inode->parent = parent;
    inode->previous_sibling = NULL;
    inode->next_sibling = parent->first_child;
    if (parent->first_child)
        parent->first_child->previous_sibling = inode;
    parent->first_child = inode;
    enter_bucket(tree, inode);
}

static void detach(struct namespace *tree, struct inode *inode)
{
    struct inode **link = bucket_of(tree, inode->parent, name_of(inode));
    while (*link != inode)
        link = &(*link)->next_in_bucket;
    *link = inode->next_in_bucket;
    if (inode->next_sibling)
        inode->next_sibling->previous_sibling = inode->previous_sibling;
    if (inode->previous_sibling)
        inode->previous_sibling->next_sibling = inode->next_sibling;
    else
        inode->parent->first_child = inode->next_sibling;
}

static bool grow(struct namespace *tree)
{
    size_t count = MAX(2 * tree->bucket_count, 64), depth = 0;
    struct inode **buckets = calloc(count, sizeof(struct inode *));
    if (!buckets)
        return false;
    free(tree->buckets);
    tree->buckets = buckets;
    tree->bucket_count = count;
    for (struct inode *inode = tree->root;
         inode && (inode = inode_walk(inode, tree->root, &depth));)
        enter_bucket(tree, inode);
    return true;
}

struct inode *tree_add(struct namespace *tree, struct inode *parent, faro_bytes name)
{
    assert(!parent == !tree->root && name.size <= MAX_NAME_SIZE);
    if (tree->inode_count == tree->bucket_count && !grow(tree))
        return NULL;
    struct inode *inode = calloc(1, sizeof *inode + name.size + 1);
    if (!inode)
        return NULL;
    inode->name = memcpy(inode->first_name, name.data, name.size);
    tree->inode_count++;
    if (parent)
        attach(tree, inode, parent);
    else
        tree->root = inode;
    return inode;
}

static void free_name(struct inode *inode)
{
    if (inode->name != inode->first_name)
        free(inode->name);
}

int tree_move(struct namespace *tree, struct inode *inode, struct inode *parent, faro_bytes name)
{
    assert(inode != tree->root && !tree_child(tree, parent, name));
    char *copy = strndup(name.data, name.size);
    if (!copy)
        return ENOMEM;
    detach(tree, inode);
    free_name(inode);
    inode->name = copy;
    attach(tree, inode, parent);
    return 0;
}

/* Children go first, with no recursion, because renames can make a tree of any depth. */
static void free_tree(struct namespace *tree, struct inode *top, bool tidily)
{
    for (struct inode *next, *inode = top; inode; inode = next) {
        if ((next = first_child_of(inode)))
            continue;
        next = inode == top ? NULL : inode->parent;
        if (!inode_is_directory(inode)) {
            if (tidily)
                tree_shorten(tree, inode, 0);
            else if (inode->block_count > 1)
                free(inode->blocks);
            tree->file_count--;
        }
        if (tidily)
            detach(tree, inode);
        else if (next)
            next->first_child = inode->next_sibling;
        tree->inode_count--;
        free_name(inode);
        free(inode);
    }
}

void tree_remove(struct namespace *tree, struct inode *top)
{
    assert(top != tree->root);
    free_tree(tree, top, true);
}

void namespace_free(struct namespace *tree)
{
    free_tree(tree, tree->root, false);
    /* Every inode could be reached from the root. */
    assert(!tree->inode_count && !tree->file_count);
    free(tree->buckets);
    for (size_t i = 0; i < tree->names.count; i++)
        free(tree->names.items[i]);
    ARRAY_FREE(&tree->names);
    block_map_free(&tree->blocks);
    ARRAY_FREE(&tree->volumes);
    ARRAY_FREE(&tree->released);
    memset(tree, 0, sizeof *tree);
}

/* ---- Blocks ---- */

static int compare_ids(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

int tree_check_blocks(struct namespace *tree, faro_bytes items, uint64_t block_size)
{
    ARRAY(uint64_t) ids = {0};
    int code = 0;
    for (struct wire from = {items, false}; !code && from.rest.size;) {
        uint64_t id = wire_get(&from), size = wire_get(&from);
        const struct block *block = block_map_find(&tree->blocks, id);
        if (!size || size > block_size || (block && block->file))
            code = EINVAL;
        else if ((ids.count || from.rest.size) && !ARRAY_PUSH(&ids, id))
            code = ENOMEM;
    }
    if (ids.count)
        qsort(ids.items, ids.count, sizeof *ids.items, compare_ids);
    for (size_t i = 1; i < ids.count; i++)
        if (ids.items[i] == ids.items[i - 1])
            code = EINVAL;
    ARRAY_FREE(&ids);
    return code;
}

static bool add_block(struct inode *file, struct block *block)
{
    size_t count = file->block_count;
    /* The array's capacity is at least the count rounded up to a power of two. */
    if (count && !(count & (count - 1))) {
        struct block **blocks =
            reallocarray(count > 1 ? file->blocks : NULL, 2 * count, sizeof(struct block *));
        if (!blocks)
            return false;
        if (count == 1)
            blocks[0] = file->only_block;
        file->blocks = blocks;
    }
    file->block_count++;
    inode_blocks(file)[count] = block;
    return true;
}

int tree_append_blocks(struct namespace *tree, struct inode *file, faro_bytes items)
{
    for (struct wire from = {items, false}; from.rest.size;) {
        struct block *block = block_map_get(&tree->blocks, wire_get(&from));
        if (!block || !add_block(file, block))
            return ENOMEM;
        assert(!block->file);
        block->file = file;
        block->offset = file->size;
        block->size = (uint32_t)wire_get(&from);
        file->size += block->size;
    }
    return 0;
}

static void release_last_block(struct namespace *tree, struct inode *file)
{
    struct block **blocks = inode_blocks(file), *block = blocks[--file->block_count];
    assert(block->file == file);
    if (file->block_count == 1) {
        file->only_block = blocks[0];
        free(blocks);
    }
    block->file = NULL;
    /* If it cannot be noted, its replicas stay until the store is next opened. */
    if (!block->replica_count)
        block_map_remove(&tree->blocks, block);
    else
        (void)ARRAY_PUSH(&tree->released, block->id);
}

void tree_shorten(struct namespace *tree, struct inode *file, uint64_t size)
{
    assert(!inode_is_directory(file) && size <= file->size);
    file->size = size;
    while (file->block_count) {
        struct block *last = inode_blocks(file)[file->block_count - 1];
        if (last->offset < size) {
            assert(size - last->offset <= last->size);
            last->size = (uint32_t)(size - last->offset);
            return;
        }
        release_last_block(tree, file);
    }
}
