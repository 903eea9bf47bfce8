#include "base/crc32c.h"
#include "base/hash.h"
#include "base/json_text.h"
#include "commit/owner.h"
#include "commit/versions/layout.h"

#include <errno.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#define LONGEST_LABEL 40
/* A failure that a rival would explain, while no rival is seen to get anywhere. */
#define MOST_IDLE_TRIES 5
/* A manifest ends in the checksum of all that comes before this. */
#define CHECKSUM_FORMAT ",\"checksum\":\"%08x\"}\n"
#define CHECKSUM_SIZE (sizeof ",\"checksum\":\"12345678\"}\n" - 1)

/* ---- Names ---- */

uint64_t unique_number(void)
{
    uint64_t number = 0;
    if (getrandom(&number, sizeof number, 0) < 0)
        number = (uint64_t)getpid();
    return hash_chain(number, (uint64_t)clock_read(CLOCK_REALTIME));
}

const char *versions_path(const struct versions *versions, struct buffer *path, const char *format,
                          ...)
{
    va_list arguments;
    buffer_truncate(path, 0);
    buffer_printf(path, "%s/", versions->directory);
    va_start(arguments, format);
    buffer_vprintf(path, format, arguments);
    va_end(arguments);
    return path->failed ? "" : path->data;
}

int versions_append_path(const struct versions *versions, const char *piece, struct buffer *to,
                         struct error *error)
{
    if (!is_piece_name(piece))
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

void append_own_piece_stem(struct buffer *to)
{
    buffer_printf(to, "%" PRId64 "_%s_%08" PRIx32, seconds_now(), owner_of_this_process().text,
                  (uint32_t)unique_number());
}

void versions_append_pieces_directory(const struct versions *versions, struct buffer *to)
{
    buffer_printf(to, "%s/" PIECES, versions->directory);
}

void versions_append_manifest_path(const struct versions *versions, struct buffer *to)
{
    buffer_printf(to, "%s/" MANIFESTS "/" NUMBER MANIFEST_ENDING, versions->directory,
                  versions->number);
}

bool parse_manifest_path(const char *path, size_t *directory_size, uint64_t *number)
{
    size_t tail = strlen("/" MANIFESTS "/" MANIFEST_ENDING) + NUMBER_DIGITS;
    if (strlen(path) <= tail)
        return false;
    *directory_size = strlen(path) - tail;
    *number = number_in(path + *directory_size + strlen("/" MANIFESTS "/"), MANIFEST_ENDING);
    return *number && starts_with(path + *directory_size, "/" MANIFESTS "/");
}

/* ---- Reading ---- */

int versions_list(const struct versions *versions, const char *part, struct vfs_names *names,
                  struct error *error)
{
    struct buffer path = {0};
    struct error own = {0};
    bool failed =
        vfs_list(versions_path(versions, &path, "%s", part), names, &own) && errno != ENOENT;
    if (failed)
        *error = own;
    int status = path.failed ? error_no_memory(error) : failed ? -1 : 0;
    buffer_free(&path);
    return status;
}

static bool has_right_checksum(faro_bytes text)
{
    char sum[CHECKSUM_SIZE + 1];
    if (text.size < CHECKSUM_SIZE)
        return false;
    snprintf(sum, sizeof sum, CHECKSUM_FORMAT, crc32c(0, text.data, text.size - CHECKSUM_SIZE));
    return bytes_equal(bytes_after(text, text.size - CHECKSUM_SIZE), faro_text(sum));
}

static int check_manifest(const struct versions *versions, json_t *manifest, faro_bytes text,
                          uint64_t number, const char *path, struct error *error)
{
    int64_t version = number_field(manifest, "version");
    bool is_whole = has_right_checksum(text);
    bool is_checked = !json_object_del(manifest, "checksum") || versions->needs_checksums;
    bool is_known = !strcmp(text_field(manifest, "format"), versions->format) && version >= 1;
    int cause = ENOTSUP;
    if (is_known && version > versions->format_version) {
        error_permanent(error,
                        "%s has version %" PRId64 " of its format, and this Faro reads only up to "
                        "version %d; use a later Faro",
                        versions->directory, version, versions->format_version);
    } else if (!is_known && is_whole) {
        error_permanent(error, "%s is no manifest of the format %s", path, versions->format);
    } else if (!is_known || (is_checked &&
                             (!is_whole || (uint64_t)number_field(manifest, "number") != number))) {
        error_permanent(error, "version %" PRIu64 " of %s cannot be read, since %s is damaged",
                        number, versions->directory, path);
        cause = EBADMSG;
    } else {
        return 0;
    }
    errno = cause;
    return -1;
}

json_t *versions_load(const struct versions *versions, uint64_t number, struct error *error)
{
    struct buffer path = {0}, text = {0};
    json_t *manifest = NULL;
    errno = 0;
    int status = vfs_read_file(
        versions_path(versions, &path, MANIFESTS "/" NUMBER MANIFEST_ENDING, number), &text, error);
    if (!status) {
        manifest = json_loadb(buffer_text(&text), text.size, 0, NULL);
        status = check_manifest(versions, manifest, buffer_bytes(&text), number, path.data, error);
    } else if (errno == ENOENT && !path.failed) {
        error_permanent(error, "version %" PRIu64 " of %s cannot be read, since %s is missing",
                        number, versions->directory, path.data);
        errno = ENOENT;
    }
    int cause = errno;
    if (status)
        json_decref(manifest);
    buffer_free(&path);
    buffer_free(&text);
    errno = cause;
    return status ? NULL : manifest;
}

/* Parsing is most of what a small change costs. The number alone would not tell a directory that
 * has been made anew. */
static bool is_at_hand(const struct versions *versions, uint64_t number)
{
    if (!number || number != versions->number)
        return false;
    struct buffer path = {0}, text = {0}, change = {0};
    versions_append_manifest_path(versions, &path);
    buffer_printf(&change, "\"change\":\"%s\"", text_field(versions->manifest, "change"));
    bool is = !path.failed && !change.failed &&
              !vfs_read_file(path.data, &text, &(struct error){0}) &&
              has_right_checksum(buffer_bytes(&text)) && strstr(buffer_text(&text), change.data);
    buffer_free(&path);
    buffer_free(&text);
    buffer_free(&change);
    return is;
}

bool versions_is_current(const struct versions *versions)
{
    uint64_t latest;
    return !versions_find_latest(versions, &latest, &(struct error){0}) &&
           is_at_hand(versions, latest);
}

static bool is_damage(int cause)
{
    return cause == ENOENT || cause == EBADMSG;
}

/* For a latest version that has failed to load, with that error. */
static json_t *load_in_its_place(const struct versions *versions, uint64_t number,
                                 bool passes_damage, struct error *error)
{
    struct error first = *error;
    while (passes_damage) {
        if (find_manifest_before(versions, number, &number, error))
            return NULL;
        if (!number)
            break;
        json_t *manifest = versions_load(versions, number, error);
        if (manifest || !is_damage(errno))
            return manifest;
    }
    error_permanent(error, "%s\n%s", first.message,
                    passes_damage ? "no earlier version is left" : versions->remedy);
    return NULL;
}

int read_latest(struct versions *versions, bool passes_damage, struct error *error)
{
    json_t *manifest = NULL;
    uint64_t number = 0;
    int cause = 0;
    /* One that fails to load has most likely been replaced meanwhile. */
    for (uint64_t failed = 0; !manifest; failed = number) {
        if (versions_find_latest(versions, &number, error))
            return -1;
        if (failed && number <= failed) {
            if (!is_damage(cause) ||
                !(manifest = load_in_its_place(versions, number, passes_damage, error)))
                return -1;
        } else if (is_at_hand(versions, number)) {
            return 0;
        } else if (number) {
            manifest = versions_load(versions, number, error);
            cause = errno;
        } else if (!(manifest = json_object())) {
            return error_no_memory(error);
        }
    }
    json_decref(versions->manifest);
    versions->manifest = manifest;
    versions->number = number;
    return 0;
}

int versions_read(struct versions *versions, struct error *error)
{
    return read_latest(versions, versions->passes_damage, error);
}

bool versions_lack_latest(const struct versions *versions)
{
    return (uint64_t)number_field(versions->manifest, "number") < versions->number;
}

/* A writer makes the directory of manifests before that of pieces. */
int versions_check_none_lost(const struct versions *versions, struct error *error)
{
    struct buffer path = {0};
    bool has_pieces = vfs_exists(versions_path(versions, &path, PIECES));
    vfs_refresh(versions_path(versions, &path, MANIFESTS));
    int status = has_pieces && !vfs_exists(buffer_text(&path))
                     ? error_permanent(error, "%s is damaged: it has data, but %s is missing",
                                       versions->directory, buffer_text(&path))
                     : 0;
    buffer_free(&path);
    return status;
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

int versions_make_directories(const struct versions *versions, struct error *error)
{
    struct buffer path = {0};
    bool syncs = !versions->skips_sync;
    bool failed = (!*versions_path(versions, &path, MANIFESTS) && error_no_memory(error)) ||
                  make_lasting_directory(path.data, syncs, error) ||
                  make_lasting_directory(versions_path(versions, &path, PIECES), syncs, error);
    buffer_free(&path);
    return failed ? -1 : 0;
}

/* Whoever made the directories, such as a job or a rival, may not have synced their names yet. */
static int sync_names_above(const struct versions *versions, struct error *error)
{
    struct buffer path = {0};
    int status = vfs_sync_name(versions_path(versions, &path, MANIFESTS), error);
    for (char *slash;
         !status && (slash = strrchr(path.data, '/')) > path.data + vfs_prefix_length(path.data);) {
        *slash = '\0';
        /* One that cannot be opened is none of ours. */
        vfs_sync_name(path.data, &(struct error){0});
    }
    buffer_free(&path);
    return status;
}

static int write_draft(const struct versions *versions, const char *path, const json_t *manifest,
                       struct error *error)
{
    struct buffer text = {0};
    json_append(&text, manifest);
    buffer_truncate(&text, text.size - (text.size > 0));
    buffer_printf(&text, CHECKSUM_FORMAT, crc32c(0, text.data, text.size));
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
    json_t *found = versions_load(versions, versions->number + 1, &(struct error){0});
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
    versions_path(versions, &draft, MANIFESTS "/" NUMBER ".%016" PRIx64 DRAFT_ENDING, next,
                  hash_field(manifest, "change"));
    int status = -1;
    if (draft.failed) {
        error_no_memory(error);
    } else if (!versions_make_directories(versions, error) &&
               (versions->number || !syncs || !sync_names_above(versions, error))) {
        versions_path(versions, &path, MANIFESTS "/" NUMBER MANIFEST_ENDING, next);
        status = !write_draft(versions, draft.data, manifest, error) &&
                 !versions_find_latest(versions, &latest, error) &&
                 (latest == versions->number || !error_set(error, "it keeps changing")) &&
                 (!vfs_rename_exclusive(draft.data, buffer_text(&path), error) ||
                  is_published(versions, manifest));
        vfs_remove(draft.data, &(struct error){0});
    }
    if (status > 0 && syncs && vfs_sync_name(path.data, error))
        status = error_prefix(error, "the change is made, but may not last through a power cut");
    if (status > 0)
        witness_version(versions, next);
    buffer_free(&draft);
    buffer_free(&path);
    return status;
}

int versions_sync(const struct versions *versions, struct error *error)
{
    struct buffer path = {0};
    int status = *versions_path(versions, &path, MANIFESTS)
                     ? vfs_sync_path(path.data, VFS_ITSELF, error)
                     : error_no_memory(error);
    if (!status && versions->number)
        witness_version(versions, versions->number);
    buffer_free(&path);
    return status;
}

/* What it says of each piece is never edited, and is most of it. */
static json_t *copy_manifest(json_t *manifest)
{
    json_t *copy = json_object(), *value;
    const char *name;
    json_object_foreach (manifest, name, value) {
        if (json_object_set_new(
                copy, name, strcmp(name, "pieces") ? json_deep_copy(value) : json_copy(value))) {
            json_decref(copy);
            return NULL;
        }
    }
    return copy;
}

static json_t *next_manifest(const struct versions *versions)
{
    json_t *manifest = copy_manifest(versions->manifest);
    json_t *heading =
        json_pack("{ss si sI so}", "format", versions->format, "version", versions->format_version,
                  "number", (json_int_t)versions->number + 1, "change", json_hash(unique_number()));
    if (json_object_update(manifest, heading)) {
        json_decref(manifest);
        manifest = NULL;
    }
    json_decref(heading);
    retire_abandoned_claims(versions, manifest);
    return manifest;
}

static int edit_next(const struct versions *versions, json_t *next, manifest_edit *edit,
                     void *context, struct error *error)
{
    struct vfs_names present = {0};
    int edited = next ? edit(next, context, error) : error_no_memory(error);
    if (edited > 0 && (versions_list(versions, PIECES, &present, error) ||
                       review_pieces(versions, next, &present, error)))
        edited = -1;
    vfs_names_free(&present);
    return edited;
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
        int edited = edit_next(versions, manifest, edit, context, error);
        int published = edited > 0 ? publish(versions, manifest, error) : 0;
        if (published > 0) {
            json_decref(versions->manifest);
            versions->manifest = manifest;
            versions->number++;
            versions_collect_garbage(versions);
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
