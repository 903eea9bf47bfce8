#include "commit/versions.h"

#include "base/clock.h"
#include "base/hash.h"
#include "commit/owner.h"
#include "history/json_text.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#define MANIFESTS "versions"
#define PIECES "data"
#define HOLDS "readers"
#define NUMBER "%012" PRIu64
#define NUMBER_DIGITS 12
#define MANIFEST_ENDING ".json"
#define DRAFT_ENDING ".draft"
#define GONE_ENDING ".gone"
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"
#define LONGEST_LABEL 40

/* So that a reader seldom loses the one that it has just listed. */
#define KEPT_MANIFESTS 3
/* A dead writer's job may outlive it, and make its piece again within so many versions. */
#define RETIRED_MEMORY 16
/* For a process on another host, and for a claim that awaits --resume. */
#define PATIENCE_SECONDS ((int64_t)7 * 24 * 3600)
/* A failure that a rival would explain, while no rival is seen to get anywhere. */
#define MOST_IDLE_TRIES 5

/* ---- Names ---- */

static uint64_t unique_number(void)
{
    uint64_t number = 0;
    if (getrandom(&number, sizeof number, 0) < 0)
        number = (uint64_t)getpid();
    return hash_chain(number, (uint64_t)clock_read(CLOCK_REALTIME));
}

static int64_t seconds_now(void)
{
    return clock_read(CLOCK_REALTIME) / SECOND;
}

/* Replaces the buffer's text by a path within the directory. It is empty if memory ran out. */
static PRINTF_LIKE(3, 4) const
    char *path_in(const struct versions *versions, struct buffer *path, const char *format, ...)
{
    va_list arguments;
    buffer_truncate(path, 0);
    buffer_printf(path, "%s/", versions->directory);
    va_start(arguments, format);
    buffer_vprintf(path, format, arguments);
    va_end(arguments);
    return path->failed ? "" : path->data;
}

static bool is_plain(const char *piece)
{
    return piece && *piece && !piece[strspn(piece, PLAIN_CHARACTERS)];
}

int versions_append_path(const struct versions *versions, const char *piece, struct buffer *to,
                         struct error *error)
{
    if (!is_plain(piece))
        return error_permanent(error, "%s is damaged: its manifest names no proper data",
                               versions->directory);
    buffer_printf(to, "%s/" PIECES "/%s", versions->directory, piece);
    return to->failed ? error_no_memory(error) : 0;
}

/* Jobs pass over a name that starts with an underscore. */
void append_new_piece_name(struct buffer *to, const char *label)
{
    label += strspn(label, "_-");
    int size = (int)MIN(strspn(label, PLAIN_CHARACTERS), LONGEST_LABEL);
    buffer_printf(to, "%.*s%s%016" PRIx64, size, label, size ? "-" : "", unique_number());
}

/* Of a manifest, a draft or a hold; 0 for any other name. */
static uint64_t number_in(const char *name, const char *ending)
{
    return strspn(name, "0123456789") == NUMBER_DIGITS && ends_with(name, ending)
               ? strtoull(name, NULL, 10)
               : 0;
}

/* ---- Reading ---- */

/* One that is missing is empty. */
static int list_part(const struct versions *versions, const char *part, struct vfs_names *names,
                     struct error *error)
{
    struct buffer path = {0};
    int status = vfs_list(path_in(versions, &path, "%s", part), names, error);
    status = path.failed ? error_no_memory(error) : status && errno != ENOENT ? -1 : 0;
    buffer_free(&path);
    return status;
}

static int find_latest(const struct versions *versions, uint64_t *number, struct error *error)
{
    struct vfs_names names = {0};
    int status = list_part(versions, MANIFESTS, &names, error);
    *number = 0;
    for (size_t i = 0; i < names.list.count; i++)
        if (strlen(names.list.items[i]) == NUMBER_DIGITS + strlen(MANIFEST_ENDING))
            *number = MAX(*number, number_in(names.list.items[i], MANIFEST_ENDING));
    vfs_names_free(&names);
    return status;
}

static int check_manifest(const struct versions *versions, const json_t *manifest, const char *path,
                          struct error *error)
{
    int64_t version = number_field(manifest, "version");
    if (strcmp(text_field(manifest, "format"), versions->format) != 0 || version < 1)
        return error_permanent(error, "%s is damaged, or is no manifest of the format %s", path,
                               versions->format);
    return version > versions->format_version
               ? error_permanent(error,
                                 "%s has version %" PRId64 " of its format, and this Faro reads "
                                 "only up to version %d; use a later Faro",
                                 versions->directory, version, versions->format_version)
               : 0;
}

static json_t *load_manifest(const struct versions *versions, uint64_t number, struct error *error)
{
    struct buffer path = {0}, text = {0};
    json_t *manifest = NULL;
    if (!vfs_read_file(path_in(versions, &path, MANIFESTS "/" NUMBER MANIFEST_ENDING, number),
                       &text, error)) {
        manifest = json_loadb(buffer_text(&text), text.size, 0, NULL);
        if (check_manifest(versions, manifest, path.data, error)) {
            json_decref(manifest);
            manifest = NULL;
        }
    }
    buffer_free(&path);
    buffer_free(&text);
    return manifest;
}

int versions_read(struct versions *versions, struct error *error)
{
    json_t *manifest = NULL;
    uint64_t number = 0;
    /* One that fails to load has most likely been replaced meanwhile. */
    for (uint64_t failed = 0; !manifest; failed = number) {
        if (find_latest(versions, &number, error) || (failed && number <= failed))
            return -1;
        if (!number && !(manifest = json_object()))
            return error_no_memory(error);
        manifest = number ? load_manifest(versions, number, error) : manifest;
    }
    json_decref(versions->manifest);
    versions->manifest = manifest;
    versions->number = number;
    return 0;
}

/* ---- Clearing away ---- */

/* Holds are named NUMBER.SECONDS.OWNER.hold. It removes those of the dead. */
static uint64_t earliest_held(const struct versions *versions)
{
    struct vfs_names names = {0};
    struct buffer path = {0};
    struct error ignored;
    uint64_t earliest = list_part(versions, HOLDS, &names, &ignored) ? 0 : UINT64_MAX;
    for (size_t i = 0; i < names.list.count; i++) {
        char *name = names.list.items[i], *owner;
        uint64_t number = number_in(name, ".hold");
        if (!number)
            continue;
        int64_t since = strtoll(name + NUMBER_DIGITS + 1, &owner, 10);
        if (since < seconds_now() - PATIENCE_SECONDS || (*owner && owner_has_ended(owner + 1)))
            vfs_remove(path_in(versions, &path, HOLDS "/%s", name), &ignored);
        else
            earliest = MIN(earliest, number);
    }
    vfs_names_free(&names);
    buffer_free(&path);
    return earliest;
}

/* It is renamed first, so that a reader without a hold cannot find only some of it. */
static void remove_piece(const struct versions *versions, const char *piece)
{
    struct buffer path = {0}, gone = {0};
    struct error ignored;
    path_in(versions, &path, PIECES "/%s", piece);
    path_in(versions, &gone, PIECES "/%s" GONE_ENDING, piece);
    if (is_plain(piece) && !path.failed && !gone.failed && !vfs_remove_tree(gone.data, &ignored) &&
        !vfs_rename(path.data, gone.data, &ignored))
        vfs_remove_tree(gone.data, &ignored);
    buffer_free(&path);
    buffer_free(&gone);
}

static void remove_retired(const struct versions *versions)
{
    json_t *retired = json_object_get(versions->manifest, "retired"), *number;
    uint64_t earliest = json_object_size(retired) ? earliest_held(versions) : 0;
    const char *piece;
    json_object_foreach (retired, piece, number)
        if ((uint64_t)json_integer_value(number) <= earliest)
            remove_piece(versions, piece);
}

/* A number must not come free while a slow writer has a draft for it, so drafts go first. */
static void remove_old_manifests(const struct versions *versions)
{
    static const char *const endings[] = {DRAFT_ENDING, MANIFEST_ENDING};
    struct vfs_names names = {0};
    struct buffer path = {0};
    struct error ignored;
    bool failed = list_part(versions, MANIFESTS, &names, &ignored);
    for (size_t kind = 0; kind < COUNT_OF(endings); kind++) {
        for (size_t i = 0; !failed && i < names.list.count; i++) {
            const char *name = names.list.items[i];
            uint64_t number = number_in(name, endings[kind]);
            failed = number && number + KEPT_MANIFESTS <= versions->number &&
                     vfs_remove(path_in(versions, &path, MANIFESTS "/%s", name), &ignored) &&
                     (errno != ENOENT || path.failed);
        }
    }
    vfs_names_free(&names);
    buffer_free(&path);
}

static bool has_changed_since(const char *path, int64_t seconds)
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
    bool is_idle = number_field(claim, "since") < long_ago &&
                   !has_changed_since(path_in(versions, &path, PIECES "/%s", piece), long_ago);
    buffer_free(&path);
    return is_idle;
}

static bool is_missing(const struct versions *versions, const char *piece, const char *ending)
{
    struct buffer path = {0};
    struct vfs_status status;
    bool missing = vfs_stat(path_in(versions, &path, PIECES "/%s%s", piece, ending), &status,
                            &(struct error){0}) &&
                   errno == ENOENT && !path.failed;
    buffer_free(&path);
    return missing;
}

static void review_pieces(const struct versions *versions, json_t *manifest)
{
    json_t *claims = json_object_get(manifest, "claims"), *value;
    json_t *retired = json_object_get(manifest, "retired");
    const char *piece;
    void *next;
    json_object_foreach_safe(
        retired, next, piece,
        value) if ((uint64_t)json_integer_value(value) + RETIRED_MEMORY < versions->number &&
                   is_missing(versions, piece, "") && is_missing(versions, piece, GONE_ENDING))
        json_object_del(retired, piece);
    json_object_foreach_safe(claims, next, piece, value) if (is_abandoned(versions, piece, value) &&
                                                             manifest_retire(manifest, piece))
        json_object_del(claims, piece);
}

/* ---- Holding ---- */

int versions_hold(struct versions *versions, struct error *error)
{
    struct error ignored;
    if (!versions->hold.size && versions->number) {
        vfs_make_directory(path_in(versions, &versions->hold, HOLDS), &ignored);
        path_in(versions, &versions->hold, HOLDS "/" NUMBER ".%" PRId64 ".%s.hold",
                versions->number, seconds_now(), owner_of_this_process().text);
        struct vfs_file *file =
            versions->hold.failed ? NULL : vfs_open(versions->hold.data, VFS_CREATE, &ignored);
        if (!file || vfs_close(file, &ignored))
            buffer_free(&versions->hold);
    }
    return versions_read(versions, error);
}

void versions_release(struct versions *versions)
{
    struct error ignored;
    uint64_t latest;
    if (!versions->hold.size)
        return;
    uint64_t held = strtoull(strrchr(versions->hold.data, '/') + 1, NULL, 10);
    vfs_remove(versions->hold.data, &ignored);
    buffer_free(&versions->hold);
    if (!find_latest(versions, &latest, &ignored) && latest > held &&
        !versions_read(versions, &ignored))
        remove_retired(versions);
}

void versions_close(struct versions *versions)
{
    versions_release(versions);
    json_decref(versions->manifest);
    versions->manifest = NULL;
}

/* ---- Publishing ---- */

/* With its parents, and so that all their names last. */
static int make_lasting_directory(const char *path, bool syncs, struct error *error)
{
    struct vfs_status status;
    if (!vfs_stat(path, &status, error) || errno != ENOENT)
        return vfs_make_directories(path, error);
    size_t size = (size_t)(strrchr(path, '/') - path);
    char *parent = strndup(path, size);
    bool failed =
        (!parent && error_no_memory(error)) ||
        (size > vfs_prefix_length(path) && make_lasting_directory(parent, syncs, error)) ||
        vfs_make_directories(path, error) || (syncs && vfs_sync_name(path, error));
    free(parent);
    return failed ? -1 : 0;
}

static int write_draft(const struct versions *versions, const char *path, const json_t *manifest,
                       struct error *error)
{
    struct buffer text = {0};
    json_append(&text, manifest);
    buffer_printf(&text, "\n");
    struct vfs_file *file = NULL;
    bool failed = (text.failed && error_no_memory(error)) ||
                  !(file = vfs_open(path, VFS_CREATE, error)) ||
                  vfs_write(file, text.data, text.size, error) ||
                  (!versions->skips_sync && vfs_sync(file, error));
    buffer_free(&text);
    if (failed)
        vfs_abandon(file);
    return failed ? -1 : vfs_close(file, error);
}

/* Over NFS, a rename that has worked may be reported as failed. */
static bool is_published(const struct versions *versions, const json_t *manifest)
{
    json_t *found = load_manifest(versions, versions->number + 1, &(struct error){0});
    bool is_same = found && hash_field(found, "change") == hash_field(manifest, "change");
    json_decref(found);
    return is_same;
}

/* 1 if it is published, 0 if a rival may have been first, or -1. The latest number is checked once
 * the draft is there, since from then on nobody frees the next without removing the draft. */
static int publish(const struct versions *versions, const json_t *manifest, struct error *error)
{
    struct buffer draft = {0}, path = {0};
    uint64_t next = versions->number + 1, latest;
    bool syncs = !versions->skips_sync;
    path_in(versions, &draft, MANIFESTS "/" NUMBER ".%016" PRIx64 DRAFT_ENDING, next,
            hash_field(manifest, "change"));
    int status = -1;
    if (draft.failed || !*path_in(versions, &path, PIECES)) {
        error_no_memory(error);
    } else if (!make_lasting_directory(path.data, syncs, error) &&
               !make_lasting_directory(path_in(versions, &path, MANIFESTS), syncs, error)) {
        path_in(versions, &path, MANIFESTS "/" NUMBER MANIFEST_ENDING, next);
        status = !write_draft(versions, draft.data, manifest, error) &&
                 !find_latest(versions, &latest, error) &&
                 (latest == versions->number || !error_set(error, "it keeps changing")) &&
                 (!vfs_rename_exclusive(draft.data, buffer_text(&path), error) ||
                  is_published(versions, manifest));
        vfs_remove(draft.data, &(struct error){0});
    }
    if (status > 0 && syncs && vfs_sync_name(path.data, error))
        status = error_prefix(error, "the change is made, but may not last through a power cut");
    buffer_free(&draft);
    buffer_free(&path);
    return status;
}

static json_t *next_manifest(const struct versions *versions)
{
    json_t *manifest = json_deep_copy(versions->manifest);
    json_t *heading =
        json_pack("{ss si sI so}", "format", versions->format, "version", versions->format_version,
                  "number", (json_int_t)versions->number + 1, "change", json_hash(unique_number()));
    if (json_object_update(manifest, heading)) {
        json_decref(manifest);
        manifest = NULL;
    }
    json_decref(heading);
    review_pieces(versions, manifest);
    return manifest;
}

int versions_change(struct versions *versions, manifest_edit *edit, void *context,
                    struct error *error)
{
    for (size_t idle_tries = 0; idle_tries < MOST_IDLE_TRIES;) {
        uint64_t before = versions->number;
        if (versions_read(versions, error))
            return -1;
        idle_tries = versions->number == before ? idle_tries + 1 : 0;
        json_t *manifest = next_manifest(versions);
        int edited = manifest ? edit(manifest, context, error) : error_no_memory(error);
        int published = edited > 0 ? publish(versions, manifest, error) : 0;
        if (published > 0) {
            json_decref(versions->manifest);
            versions->manifest = manifest;
            versions->number++;
            remove_old_manifests(versions);
            remove_retired(versions);
            return 1;
        }
        json_decref(manifest);
        if (edited <= 0 || published < 0)
            return edited ? -1 : 0;
    }
    return error_prefix(error, "cannot change %s", versions->directory);
}

/* ---- Manifests ---- */

json_t *manifest_part(json_t *manifest, const char *name)
{
    if (!json_object_get(manifest, name))
        json_object_set_new(manifest, name, json_object());
    return json_object_get(manifest, name);
}

bool manifest_claim(json_t *manifest, const char *piece, const char *purpose, bool awaits_resume)
{
    return !json_object_set_new(
        manifest_part(manifest, "claims"), piece,
        json_pack("{ss ss sI sb}", "purpose", purpose, "owner", owner_of_this_process().text,
                  "since", (json_int_t)seconds_now(), "awaits_resume", awaits_resume));
}

const char *manifest_find_claim(json_t *manifest, const char *purpose)
{
    json_t *claims = json_object_get(manifest, "claims"), *claim;
    const char *piece;
    json_object_foreach (claims, piece, claim)
        if (!strcmp(text_field(claim, "purpose"), purpose))
            return piece;
    return NULL;
}

bool manifest_end_claim(json_t *manifest, const char *piece)
{
    json_t *claims = json_object_get(manifest, "claims");
    return !strcmp(text_field(json_object_get(claims, piece), "owner"),
                   owner_of_this_process().text) &&
           !json_object_del(claims, piece);
}

bool manifest_retire(json_t *manifest, const char *piece)
{
    return !json_object_set(manifest_part(manifest, "retired"), piece,
                            json_object_get(manifest, "number"));
}
