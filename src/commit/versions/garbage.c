/* Which manifests and pieces are of no more use, and removing them. */
#include "base/json_text.h"
#include "commit/owner.h"
#include "commit/versions/layout.h"

#include <errno.h>

#define GONE_ENDING ".gone"
/* So that a reader seldom loses the one that it has just listed. */
#define KEPT_MANIFESTS 3
/* A dead writer's job may outlive it, and make its claimed piece again within so many versions. */
#define RETIRED_MEMORY 16

uint64_t versions_oldest(const struct versions *versions)
{
    uint64_t oldest = (uint64_t)number_field(versions->manifest, "oldest");
    return oldest ? oldest : versions->number;
}

/* ---- Retiring ---- */

bool has_changed_since(const char *path, int64_t seconds)
{
    struct vfs_entries entries = {0};
    struct error ignored;
    bool has_changed = false;
    vfs_list_entries(path, &entries, &ignored);
    for (size_t i = 0; !has_changed && i < entries.list.count; i++) {
        const struct vfs_entry *entry = &entries.list.items[i];
        bool has_more = entry->status.kind == VFS_DIRECTORY && !entry->status.is_link;
        char *inner = has_more ? vfs_join(path, entry->name, &ignored) : NULL;
        has_changed = entry->status.modified_ns / (1000 * SECOND) > seconds ||
                      (inner && has_changed_since(inner, seconds));
        free(inner);
    }
    vfs_entries_free(&entries);
    return has_changed;
}

static bool is_abandoned(const struct versions *versions, const char *piece, const json_t *claim)
{
    if (!json_is_true(json_object_get(claim, "awaits_resume")) &&
        owner_has_ended(text_field(claim, "owner")))
        return true;
    struct buffer path = {0};
    int64_t long_ago = seconds_now() - PATIENCE_SECONDS;
    bool is_idle =
        number_field(claim, "since") < long_ago &&
        !has_changed_since(versions_path(versions, &path, PIECES "/%s", piece), long_ago);
    buffer_free(&path);
    return is_idle;
}

void retire_abandoned_claims(const struct versions *versions, json_t *next)
{
    json_t *claims = json_object_get(next, "claims"), *claim;
    const char *piece;
    void *after;
    json_object_foreach_safe (claims, after, piece, claim)
        if (is_abandoned(versions, piece, claim) && manifest_retire(next, piece))
            json_object_del(claims, piece);
}

/* By its name, which starts as append_own_piece_stem has it. */
static bool has_lost_its_writer(const char *piece)
{
    char *owner;
    int64_t since = strtoll(piece, &owner, 10);
    return is_piece_name(piece) && owner > piece && *owner == '_' &&
           (owner_has_ended(owner + 1) || since < seconds_now() - PATIENCE_SECONDS);
}

static int review_listed_pieces(const struct versions *versions, json_t *next,
                                const struct vfs_names *present, struct error *error)
{
    json_t *before = json_object_get(versions->manifest, "pieces"), *value;
    json_t *listed = json_object_get(next, "pieces"), *retired = manifest_part(next, "retired");
    const char *piece;
    /* A lost version may have had pieces removed, and may have listed any that are there. */
    bool fits = retired, follows_loss = versions_lack_latest(versions);
    json_object_foreach (listed, piece, value)
        if ((follows_loss || !json_object_get(before, piece)) &&
            (json_object_get(retired, piece) || !vfs_names_have(present, piece)))
            return error_permanent(error,
                                   "%s/" PIECES
                                   "/%s, which the new version needs, has been removed; "
                                   "nothing has changed",
                                   versions->directory, piece);
    json_object_foreach (before, piece, value)
        fits = fits && (json_object_get(listed, piece) || manifest_retire(next, piece));
    /* Otherwise no version has named such a piece, so none needs it. */
    json_int_t since = follows_loss ? number_field(next, "number") : 0;
    for (size_t i = 0; fits && i < present->list.count; i++) {
        piece = present->list.items[i];
        if (!json_object_get(listed, piece) && !json_object_get(retired, piece) &&
            has_lost_its_writer(piece))
            fits = !json_object_set_new(retired, piece, json_integer(since));
    }
    return fits ? 0 : error_no_memory(error);
}

int review_pieces(const struct versions *versions, json_t *next, const struct vfs_names *present,
                  struct error *error)
{
    bool lists_pieces = json_object_get(next, "pieces");
    if (lists_pieces && review_listed_pieces(versions, next, present, error))
        return -1;
    json_t *retired = json_object_get(next, "retired"), *since;
    struct buffer gone = {0};
    const char *piece;
    void *after;
    json_object_foreach_safe (retired, after, piece, since) {
        buffer_truncate(&gone, 0);
        buffer_printf(&gone, "%s" GONE_ENDING, piece);
        if ((lists_pieces ||
             (uint64_t)json_integer_value(since) + RETIRED_MEMORY < versions->number) &&
            !gone.failed && !vfs_names_have(present, piece) && !vfs_names_have(present, gone.data))
            json_object_del(retired, piece);
    }
    buffer_free(&gone);
    return 0;
}

/* ---- Removing ---- */

/* It is renamed first, so that a reader without a hold cannot find only some of it. */
static void remove_piece(const struct versions *versions, const char *piece)
{
    struct buffer path = {0}, gone = {0};
    struct error ignored;
    versions_path(versions, &path, PIECES "/%s", piece);
    versions_path(versions, &gone, PIECES "/%s" GONE_ENDING, piece);
    if (is_piece_name(piece) && !path.failed && !gone.failed &&
        !vfs_remove_tree(gone.data, &ignored) && !vfs_rename(path.data, gone.data, &ignored))
        vfs_remove_tree(gone.data, &ignored);
    buffer_free(&path);
    buffer_free(&gone);
}

/* Those that held versions list, or NULL if that cannot be told. A version that is still kept needs
 * no look, and one whose manifest is gone was held too late. */
static json_t *find_held_pieces(const struct versions *versions, const version_list *held)
{
    json_t *pieces = json_object();
    for (size_t i = 0; pieces && i < held->count && held->items[i] < versions_oldest(versions);
         i++) {
        json_t *manifest = versions_load(versions, held->items[i], &(struct error){0});
        if (manifest ? json_object_update(pieces, manifest_part(manifest, "pieces"))
                     : errno != ENOENT) {
            json_decref(pieces);
            pieces = NULL;
        }
        json_decref(manifest);
    }
    return pieces;
}

static void remove_retired(const struct versions *versions, const version_list *held)
{
    json_t *retired = json_object_get(versions->manifest, "retired"), *since, *spared = NULL;
    uint64_t oldest = versions_oldest(versions);
    if (!json_object_get(versions->manifest, "pieces"))
        oldest = held->count ? MIN(oldest, held->items[0]) : oldest;
    else if (!(spared = find_held_pieces(versions, held)))
        return;
    const char *piece;
    json_object_foreach (retired, piece, since)
        if ((uint64_t)json_integer_value(since) <= oldest && !json_object_get(spared, piece))
            remove_piece(versions, piece);
    json_decref(spared);
}

static bool needs_manifest(const struct versions *versions, const version_list *held,
                           uint64_t number)
{
    bool is_held = false;
    for (size_t i = 0; i < held->count; i++)
        is_held |= held->items[i] == number;
    return number >= versions_oldest(versions) ||
           (is_held && json_object_get(versions->manifest, "pieces"));
}

/* A number must not come free while a slow writer has a draft for it, so drafts go first. */
static void remove_old_manifests(const struct versions *versions, const version_list *held)
{
    static const char *const endings[] = {DRAFT_ENDING, MANIFEST_ENDING};
    struct vfs_names names = {0};
    struct buffer path = {0};
    struct error ignored;
    bool failed = versions_list(versions, MANIFESTS, &names, &ignored);
    for (size_t kind = 0; kind < COUNT_OF(endings); kind++) {
        for (size_t i = 0; !failed && i < names.list.count; i++) {
            const char *name = names.list.items[i];
            uint64_t number = number_in(name, endings[kind]);
            failed = number && number + KEPT_MANIFESTS <= versions->number &&
                     !(kind && needs_manifest(versions, held, number)) &&
                     vfs_remove(versions_path(versions, &path, MANIFESTS "/%s", name), &ignored) &&
                     (errno != ENOENT || path.failed);
        }
    }
    vfs_names_free(&names);
    buffer_free(&path);
}

void versions_collect_garbage(const struct versions *versions)
{
    version_list held = {0};
    if (!list_held_versions(versions, &held, &(struct error){0})) {
        remove_retired(versions, &held);
        remove_old_manifests(versions, &held);
    }
    ARRAY_FREE(&held);
}
