/* What each edit does. */
#include "store/namespace/tree.h"

#include "base/hash.h"

#include <errno.h>

#define MODE_BITS 07777
#define ROOT_GROUP "supergroup"

/* Owners are named first, because that can fail. As in HDFS, the group is the directory's. */
static int add_inode(struct namespace *tree, struct inode *parent, faro_bytes name,
                     const struct store_edit *edit, struct inode **added)
{
    uint16_t owner, group = parent ? parent->group : 0;
    int code = tree_intern(tree, edit->owner, &owner);
    if (code || ((*edit->group || !parent) && (code = tree_intern(tree, edit->group, &group))))
        return code;
    struct inode *inode = *added = tree_add(tree, parent, name);
    if (!inode)
        return ENOMEM;
    inode->id = edit->token;
    inode->owner = owner;
    inode->group = group;
    inode->mode = edit->mode & MODE_BITS;
    return 0;
}

static void stamp_new(struct inode *inode, int64_t time_ns)
{
    inode->modified_ns = inode->parent->modified_ns = time_ns;
    inode->accessed_ns = inode_is_directory(inode) ? 0 : time_ns;
}

static int make_directory(struct namespace *tree, const struct store_edit *edit)
{
    struct tree_place place;
    bool with_parents = edit->flags & EDIT_WHOLE_PATH;
    int code = tree_follow(tree, edit->path, &place);
    if (code || place.found)
        return code ? code : with_parents && inode_is_directory(place.found) ? 0 : EEXIST;
    if (*place.rest && !with_parents)
        return ENOENT;
    faro_bytes name = place.name;
    for (const char *rest = place.rest; name.size && !code;)
        code = tree_next_name(&rest, &name);
    for (uint64_t made = 0; !code && place.name.size; made++) {
        if ((code = add_inode(tree, place.parent, place.name, edit, &place.parent)))
            break;
        place.parent->id = hash_chain(edit->token, made);
        stamp_new(place.parent, edit->time_ns);
        tree_next_name(&place.rest, &place.name);
    }
    return code;
}

static int find_place_for_file(const struct namespace *tree, const char *path, bool replaces,
                               struct tree_place *place)
{
    int code = tree_follow(tree, path, place);
    if (code || !place->found)
        return code ? code : *place->rest ? ENOENT : 0;
    return !replaces ? EEXIST : inode_is_directory(place->found) ? EISDIR : 0;
}

int namespace_check_creation(const struct namespace *tree, const char *path, bool replaces,
                             struct inode **found)
{
    struct tree_place place;
    int code = find_place_for_file(tree, path, replaces, &place);
    *found = place.found;
    return code;
}

static int check_new_file(struct namespace *tree, const struct store_edit *edit)
{
    if (!edit->replication || edit->replication > STORE_MAX_REPLICATION ||
        edit->block_size < STORE_MIN_BLOCK_SIZE || edit->block_size > STORE_MAX_BLOCK_SIZE)
        return EINVAL;
    return tree_check_blocks(tree, edit->items, edit->block_size);
}

static int make_into_file(struct namespace *tree, struct inode *inode,
                          const struct store_edit *edit)
{
    inode->replication = (uint16_t)edit->replication;
    inode->block_size = (uint32_t)edit->block_size;
    tree->file_count++;
    return tree_append_blocks(tree, inode, edit->items);
}

static int create(struct namespace *tree, const struct store_edit *edit)
{
    struct tree_place place;
    struct inode *file;
    int code = find_place_for_file(tree, edit->path, edit->flags & EDIT_REPLACES, &place);
    if (code || (code = check_new_file(tree, edit)) ||
        (code = add_inode(tree, place.parent, place.name, edit, &file)))
        return code;
    if (place.found)
        tree_remove(tree, place.found);
    code = make_into_file(tree, file, edit);
    stamp_new(file, edit->time_ns);
    return code;
}

static int find_file(const struct namespace *tree, const char *path, struct inode **file)
{
    int code = namespace_find(tree, path, file);
    return code ? code : inode_is_directory(*file) ? EISDIR : 0;
}

/* A truncated file gets a new id, so that those who have it open notice. */
static int resize(struct namespace *tree, const struct store_edit *edit)
{
    struct inode *file;
    int code = find_file(tree, edit->path, &file);
    if (code)
        return code;
    if (edit->type == EDIT_EXTEND && (file->id != edit->file || file->size != edit->size))
        return ESTALE;
    if (edit->kept > file->size)
        return EINVAL;
    if ((code = tree_check_blocks(tree, edit->items, file->block_size)))
        return code;
    if (edit->type == EDIT_TRUNCATE)
        file->id = edit->token;
    file->modified_ns = edit->time_ns;
    tree_shorten(tree, file, edit->kept);
    return tree_append_blocks(tree, file, edit->items);
}

static int check_replacing(const struct inode *moved, const struct inode *replaced)
{
    if (inode_is_directory(moved) != inode_is_directory(replaced))
        return inode_is_directory(moved) ? ENOTDIR : EISDIR;
    return inode_is_directory(replaced) && replaced->first_child ? ENOTEMPTY : 0;
}

static int rename_inode(struct namespace *tree, const struct store_edit *edit)
{
    struct inode *inode;
    struct tree_place to;
    int code = namespace_find(tree, edit->path, &inode);
    if (code || (code = tree_follow(tree, edit->target, &to)))
        return code;
    if (!to.found && *to.rest)
        return ENOENT;
    if (to.found && !(edit->flags & EDIT_REPLACES))
        return EEXIST;
    if (to.found == inode)
        return 0;
    if (!to.parent || !inode->parent)
        return EINVAL;
    for (const struct inode *above = to.parent; above; above = above->parent)
        if (above == inode)
            return EINVAL;
    if (to.found && (code = check_replacing(inode, to.found)))
        return code;
    if (to.found)
        tree_remove(tree, to.found);
    inode->parent->modified_ns = to.parent->modified_ns = edit->time_ns;
    return tree_move(tree, inode, to.parent, to.name);
}

static int remove_inode(struct namespace *tree, const struct store_edit *edit)
{
    struct inode *inode;
    int code = namespace_find(tree, edit->path, &inode);
    if (code)
        return code;
    if (!inode->parent)
        return EPERM;
    if (inode_is_directory(inode) && inode->first_child && !(edit->flags & EDIT_WHOLE_PATH))
        return ENOTEMPTY;
    inode->parent->modified_ns = edit->time_ns;
    tree_remove(tree, inode);
    return 0;
}

static int change(struct namespace *tree, const struct store_edit *edit)
{
    struct inode *inode;
    int code = namespace_find(tree, edit->path, &inode);
    if (code || edit->replication > STORE_MAX_REPLICATION)
        return code ? code : EINVAL;
    uint16_t owner = inode->owner, group = inode->group;
    if ((*edit->owner && (code = tree_intern(tree, edit->owner, &owner))) ||
        (*edit->group && (code = tree_intern(tree, edit->group, &group))))
        return code;
    inode->owner = owner;
    inode->group = group;
    if (edit->flags & EDIT_SETS_MODE)
        inode->mode = edit->mode & MODE_BITS;
    if (edit->flags & EDIT_SETS_MODIFIED)
        inode->modified_ns = edit->modified_ns;
    if (edit->flags & EDIT_SETS_ACCESSED)
        inode->accessed_ns = edit->accessed_ns;
    if (edit->replication && !inode_is_directory(inode))
        inode->replication = (uint16_t)edit->replication;
    return 0;
}

static int carry_out(struct namespace *tree, const struct store_edit *edit)
{
    switch (edit->type) {
    case EDIT_MAKE_DIRECTORY:
        return make_directory(tree, edit);
    case EDIT_CREATE:
        return create(tree, edit);
    case EDIT_EXTEND:
    case EDIT_TRUNCATE:
        return resize(tree, edit);
    case EDIT_RENAME:
        return rename_inode(tree, edit);
    case EDIT_REMOVE:
        return remove_inode(tree, edit);
    case EDIT_CHANGE:
        return change(tree, edit);
    case EDIT_VOLUMES:
        return volume_table_decode(&tree->volumes, edit->items) ? 0 : EINVAL;
    case EDIT_SAFE_MODE:
        tree->safe_mode = edit->mode;
        return 0;
    default:
        return EINVAL;
    }
}

int namespace_apply(struct namespace *tree, const struct store_edit *edit)
{
    int code = carry_out(tree, edit);
    if (code)
        return code;
    tree->tokens[tree->edit_count++ % REMEMBERED_TOKENS] = edit->token;
    tree->edited_ns = edit->time_ns;
    return 0;
}

bool namespace_has_applied(const struct namespace *tree, uint64_t token)
{
    bool found = false;
    for (size_t i = 0; i < REMEMBERED_TOKENS; i++)
        found |= tree->tokens[i] == token;
    return found && token;
}

int namespace_restore(struct namespace *tree, struct inode *parent, const struct store_edit *entry,
                      struct inode **added)
{
    const char *rest = entry->path;
    faro_bytes name;
    int code = tree_next_name(&rest, &name);
    bool fits = parent ? inode_is_directory(parent) && name.size && !tree_child(tree, parent, name)
                       : !tree->root && !name.size && !entry->replication;
    if (code || *rest || !fits)
        return EINVAL;
    if ((entry->replication && (code = check_new_file(tree, entry))) ||
        (code = add_inode(tree, parent, name, entry, added)))
        return code;
    (*added)->modified_ns = entry->modified_ns;
    (*added)->accessed_ns = entry->accessed_ns;
    return entry->replication ? make_into_file(tree, *added, entry) : 0;
}

int namespace_begin(struct namespace *tree, const char *owner, int64_t time_ns)
{
    struct store_edit entry = {.token = 1,
                               .path = "",
                               .owner = owner,
                               .group = ROOT_GROUP,
                               .mode = 0755,
                               .modified_ns = time_ns};
    struct inode *root;
    return namespace_restore(tree, NULL, &entry, &root);
}
