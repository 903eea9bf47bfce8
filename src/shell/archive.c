#include "shell/archive.h"

#include "base/units.h"
#include "format/files/glob.h"
#include "shell/file_copy.h"
#include "vfs/har_index.h"

#include <errno.h>
#include <stdio.h>

/* Small members are gathered, because a write may cost a trip to another host. */
#define GATHERED_SIZE MIB

struct member {
    char *path; /* in the archive */
    struct vfs_status status;
    struct buffer children;
    size_t child_count;
    struct short_text part;
    uint64_t offset;
};

struct packing {
    const struct archive_request *request;
    char *parent;       /* absolute */
    size_t root_length; /* of the parent, without a last slash */
    ARRAY(struct member) members;
    char *draft; /* the directory being filled */
    struct vfs_file *part;
    struct short_text part_name;
    size_t part_count;
    struct buffer gathered;
    struct error *error;
};

/* ---- Choosing the members ---- */

struct ancestor {
    const struct vfs_status *status;
    const struct ancestor *parent;
};

static int add_member(struct packing *packing, const char *source, const struct vfs_status *status)
{
    const char *path = source + packing->root_length;
    struct member member = {.path = strdup(*path ? path : "/"), .status = *status};
    vfs_name_owners(&member.status);
    if (member.path && ARRAY_PUSH(&packing->members, member))
        return 0;
    free(member.path);
    return error_no_memory(packing->error);
}

static int add_tree(struct packing *packing, const char *source, const struct ancestor *self)
{
    if (self->status->kind == VFS_OTHER)
        return error_permanent(packing->error, "%s is neither a regular file nor a directory",
                               source);
    if (add_member(packing, source, self->status))
        return -1;
    if (self->status->kind == VFS_FILE)
        return 0;
    for (const struct ancestor *above = self->parent; above; above = above->parent)
        if (vfs_same_file(above->status, self->status))
            return error_permanent(packing->error, "%s is a loop: it links to a directory above it",
                                   source);
    struct vfs_entries entries;
    int result = vfs_list_entries(source, &entries, packing->error);
    for (size_t i = 0; !result && i < entries.list.count; i++) {
        const struct vfs_entry *entry = &entries.list.items[i];
        char *child = vfs_join(source, entry->name, packing->error);
        result = child ? add_tree(packing, child, &(struct ancestor){&entry->status, self}) : -1;
        free(child);
    }
    vfs_entries_free(&entries);
    return result;
}

/* The directories from the parent down to a source, which get no other content from it. */
static int add_way_to(struct packing *packing, char *source)
{
    int result = 0;
    for (char *at = source + packing->root_length; !result && (at = strchr(at, '/')); at++) {
        struct vfs_status status;
        bool is_root = at == source + packing->root_length;
        *at = '\0';
        if (vfs_stat(is_root ? packing->parent : source, &status, packing->error) ||
            add_member(packing, source, &status))
            result = -1;
        *at = '/';
    }
    return result;
}

static bool is_in_parent(const struct packing *packing, const char *source)
{
    if (strncmp(source, packing->parent, packing->root_length) != 0)
        return false;
    const char *path = source + packing->root_length;
    return !*path ||
           (*path == '/' && !strstr(path, "/../") && strcmp(strrchr(path, '/'), "/..") != 0);
}

static int add_match(struct packing *packing, const char *match)
{
    struct vfs_status status;
    char *source = vfs_absolute(match, packing->error);
    int result = -1;
    if (source && !is_in_parent(packing, source))
        error_permanent(packing->error, "source %s is not inside %s", match, packing->parent);
    else if (source && !vfs_stat(source, &status, packing->error) && !add_way_to(packing, source))
        result = add_tree(packing, source, &(struct ancestor){&status, NULL});
    free(source);
    return result;
}

static int add_source(struct packing *packing, const char *source)
{
    struct buffer path = {0};
    struct vfs_names matches = {0};
    struct vfs_status status;
    if (*source != '/' && !vfs_prefix_length(source))
        buffer_printf(&path, "%.*s/", (int)packing->root_length, packing->parent);
    size_t start = path.size;
    buffer_printf(&path, "%s", source);
    int result;
    if (path.failed) {
        result = error_no_memory(packing->error);
    } else if (!vfs_stat(path.data, &status, packing->error)) {
        result = add_match(packing, path.data);
    } else {
        buffer_truncate(&path, start);
        result = glob_expand_below(path.data, source, &matches, packing->error);
        if (!result && !matches.list.count)
            result =
                error_permanent(packing->error, "source %s%s does not exist", path.data, source);
    }
    for (size_t i = 0; !result && i < matches.list.count; i++)
        result = add_match(packing, matches.list.items[i]);
    vfs_names_free(&matches);
    buffer_free(&path);
    return result;
}

static int compare_members(const void *a, const void *b)
{
    return strcmp(((const struct member *)a)->path, ((const struct member *)b)->path);
}

/* Sorts the members, drops repeats, and enters each in its directory. */
static int link_members(struct packing *packing)
{
    struct member *members = packing->members.items;
    size_t kept = 1;
    if (!members)
        return error_permanent(packing->error, "there is nothing to archive");
    qsort(members, packing->members.count, sizeof *members, compare_members);
    for (size_t i = 1; i < packing->members.count; i++) {
        if (!compare_members(&members[kept - 1], &members[i]))
            free(members[i].path);
        else
            members[kept++] = members[i];
    }
    packing->members.count = kept;
    for (size_t i = 1; i < kept; i++) {
        char *slash = strrchr(members[i].path, '/');
        *slash = '\0';
        struct member *directory =
            *members[i].path ? bsearch(&members[i], members, i, sizeof *members, compare_members)
                             : members;
        *slash = '/';
        buffer_append(&directory->children, slash + 1, strlen(slash + 1) + 1);
        directory->child_count++;
        if (directory->children.failed)
            return error_no_memory(packing->error);
    }
    return 0;
}

static int choose_members(struct packing *packing)
{
    const struct archive_request *request = packing->request;
    struct vfs_status status;
    if (!(packing->parent = vfs_absolute(request->parent, packing->error)) ||
        vfs_stat(packing->parent, &status, packing->error))
        return -1;
    if (status.kind != VFS_DIRECTORY)
        return error_permanent(packing->error, "the parent %s is not a directory", request->parent);
    packing->root_length = strlen(packing->parent);
    packing->root_length -= packing->parent[packing->root_length - 1] == '/';
    int result = request->source_count ? 0 : add_match(packing, packing->parent);
    for (size_t i = 0; !result && i < request->source_count; i++)
        result = add_source(packing, request->sources[i]);
    return result ? -1 : link_members(packing);
}

/* ---- Writing ---- */

static int begin_file(struct packing *packing, const char *name)
{
    char *path = vfs_join(packing->draft, name, packing->error);
    /* It is always synced, because people remove what they have archived. */
    struct vfs_creation creation = packing->request->creation;
    creation.skips_sync = false;
    packing->part = path ? vfs_create(path, &creation, packing->error) : NULL;
    free(path);
    return packing->part ? 0 : -1;
}

static int flush(struct packing *packing, struct buffer *bytes)
{
    if (bytes->failed)
        return error_no_memory(packing->error);
    if (bytes->size && vfs_write(packing->part, bytes->data, bytes->size, packing->error))
        return -1;
    buffer_truncate(bytes, 0);
    return 0;
}

static int end_file(struct packing *packing, struct buffer *last_bytes)
{
    bool failed = flush(packing, last_bytes);
    int result = finish_file(packing->part, failed, packing->error);
    packing->part = NULL;
    return result;
}

static int begin_part(struct packing *packing)
{
    snprintf(packing->part_name.text, sizeof packing->part_name.text, "part-%zu",
             packing->part_count++);
    return begin_file(packing, packing->part_name.text);
}

static uint64_t part_size(const struct packing *packing)
{
    return vfs_size(packing->part) + packing->gathered.size;
}

static int pack_content(struct packing *packing, const char *source, uint64_t size)
{
    if (packing->gathered.size + size > GATHERED_SIZE && flush(packing, &packing->gathered))
        return -1;
    if (size > GATHERED_SIZE)
        return pour_file(source, (struct sink){.file = packing->part}, packing->error);
    return vfs_read_file(source, &packing->gathered, packing->error);
}

static int pack_file(struct packing *packing, struct member *member)
{
    if (part_size(packing) >= packing->request->part_size &&
        (end_file(packing, &packing->gathered) || begin_part(packing)))
        return -1;
    member->part = packing->part_name;
    member->offset = part_size(packing);
    char *source = vfs_join(packing->parent, member->path + 1, packing->error);
    int result = source ? pack_content(packing, source, member->status.size) : -1;
    free(source);
    member->status.size = part_size(packing) - member->offset;
    return result;
}

static struct har_member line_of(const struct member *member)
{
    return (struct har_member){
        .path = member->path,
        .mode = member->status.mode,
        .modified_ms = member->status.modified_ns / 1000000,
        .owner = member->status.owner,
        .group = member->status.group,
        .part = member->status.kind == VFS_FILE ? member->part.text : NULL,
        .offset = member->offset,
        .size = member->status.size,
        .children = member->children.data,
        .child_count = member->child_count,
    };
}

static int write_indexes(struct packing *packing)
{
    struct har_member *lines = calloc(MAX(packing->members.count, 1), sizeof *lines);
    if (!lines)
        return error_no_memory(packing->error);
    for (size_t i = 0; i < packing->members.count; i++)
        lines[i] = line_of(&packing->members.items[i]);
    struct buffer index = {0}, master = {0};
    har_format(lines, packing->members.count, &index, &master);
    free(lines);
    bool failed = begin_file(packing, HAR_INDEX) || end_file(packing, &index) ||
                  begin_file(packing, HAR_MASTER_INDEX) || end_file(packing, &master);
    buffer_free(&index);
    buffer_free(&master);
    return failed ? -1 : 0;
}

static int fill_draft(struct packing *packing)
{
    if (begin_part(packing))
        return -1;
    for (size_t i = 0; i < packing->members.count; i++) {
        struct member *member = &packing->members.items[i];
        if (member->status.kind == VFS_FILE && pack_file(packing, member))
            return -1;
    }
    return end_file(packing, &packing->gathered) ? -1 : write_indexes(packing);
}

static int pack(struct packing *packing, const char *target)
{
    struct vfs_status status;
    struct error *error = packing->error, ignored;
    if (!vfs_stat(target, &status, error))
        return error_permanent(error, "the archive %s already exists", target);
    if (errno != ENOENT || choose_members(packing) ||
        vfs_make_directories(packing->request->destination, error) ||
        !(packing->draft = vfs_draft_name(target, error)) ||
        vfs_make_directory(packing->draft, error))
        return -1;
    if (!fill_draft(packing) && !vfs_rename_exclusive(packing->draft, target, error))
        return vfs_sync_name(target, error);
    vfs_abandon(packing->part);
    vfs_remove_tree(packing->draft, &ignored);
    return -1;
}

int write_archive(const struct archive_request *request, struct error *error)
{
    struct packing packing = {.request = request, .error = error};
    char *target = vfs_join(request->destination, request->name, error);
    int result = target ? pack(&packing, target) : -1;
    for (size_t i = 0; i < packing.members.count; i++) {
        free(packing.members.items[i].path);
        buffer_free(&packing.members.items[i].children);
    }
    ARRAY_FREE(&packing.members);
    buffer_free(&packing.gathered);
    free(packing.draft);
    free(packing.parent);
    free(target);
    return result;
}
