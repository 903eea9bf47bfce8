/* A hold is a file named NUMBER.SECONDS.OWNER.hold. A job's has its mark for content. */
#include "base/hash.h"
#include "base/json_text.h"
#include "commit/job_notes.h"
#include "commit/owner.h"
#include "commit/versions/layout.h"
#include "vfs/network.h"

#define HOLD_ENDING ".hold"
#define JOB_OWNER "job-"
/* Follows in the name, with the host, if no other host is likely to see the mark. */
#define ONLY_ON "-on-"

static bool has_lapsed(const char *path)
{
    char *owner;
    int64_t since = strtoll(strrchr(path, '/') + NUMBER_DIGITS + 2, &owner, 10);
    if (since < seconds_now() - PATIENCE_SECONDS)
        return true;
    if (!starts_with(owner, "." JOB_OWNER))
        return *owner && owner_has_ended(owner + 1);
    struct buffer mark = {0};
    const char *host = strstr(owner, ONLY_ON);
    bool may_be_hidden = host && strtoull(host + strlen(ONLY_ON), NULL, 16) != this_host();
    bool has_ended = !vfs_read_file(path, &mark, &(struct error){0}) &&
                     (!may_be_hidden || vfs_exists(buffer_text(&mark))) &&
                     marked_job_has_ended(buffer_text(&mark));
    buffer_free(&mark);
    return has_ended;
}

int list_held_versions(const struct versions *versions, version_list *held, struct error *error)
{
    struct vfs_names names = {0};
    struct buffer path = {0};
    int status = versions_list(versions, HOLDS, &names, error);
    for (size_t i = 0; !status && i < names.list.count; i++) {
        uint64_t number = number_in(names.list.items[i], HOLD_ENDING);
        if (!number || (held->count && held->items[held->count - 1] == number))
            continue;
        if (*versions_path(versions, &path, HOLDS "/%s", names.list.items[i]) &&
            has_lapsed(path.data))
            vfs_remove(path.data, &(struct error){0});
        else if (!ARRAY_PUSH(held, number))
            status = error_no_memory(error);
    }
    vfs_names_free(&names);
    buffer_free(&path);
    return status;
}

/* Where it may not write, it holds nothing. */
static void place_hold(struct versions *versions, uint64_t number)
{
    struct error ignored;
    vfs_make_directory(versions_path(versions, &versions->hold, HOLDS), &ignored);
    versions_path(versions, &versions->hold,
                  HOLDS "/" NUMBER ".%" PRId64 ".%s.%08" PRIx32 HOLD_ENDING, number, seconds_now(),
                  owner_of_this_process().text, (uint32_t)unique_number());
    struct vfs_file *file =
        versions->hold.failed ? NULL : vfs_open(versions->hold.data, VFS_CREATE, &ignored);
    if (!file || vfs_close(file, &ignored))
        buffer_free(&versions->hold);
}

static void remove_hold(struct versions *versions)
{
    if (versions->hold.size)
        vfs_remove(versions->hold.data, &(struct error){0});
    buffer_free(&versions->hold);
}

int versions_hold(struct versions *versions, struct error *error)
{
    if (!versions->hold.size && versions->number)
        place_hold(versions, versions->number);
    return versions_read(versions, error);
}

/* As a query's is, if its result is printed: that lies in scratch. */
static bool is_on_own_disk(const struct versions *versions, const char *mark)
{
    struct vfs_status own, held;
    struct error ignored;
    return vfs_scheme_of(mark) == VFS_LOCAL && !is_on_network(mark) &&
           !vfs_stat(mark, &own, &ignored) && !vfs_stat(versions->directory, &held, &ignored) &&
           own.device != held.device;
}

void versions_hold_while(const struct versions *versions, const char *mark)
{
    struct buffer path = {0};
    struct error ignored;
    version_list held = {0};
    char host[32] = "";
    if (is_on_own_disk(versions, mark))
        snprintf(host, sizeof host, ONLY_ON "%08" PRIx64, this_host());
    /* Nobody else clears away the earlier jobs' holds on a directory that no longer changes. */
    list_held_versions(versions, &held, &ignored);
    if (*versions_path(versions, &path,
                       HOLDS "/" NUMBER ".%" PRId64 "." JOB_OWNER "%016" PRIx64 "%s" HOLD_ENDING,
                       versions->number, seconds_now(), hash_bytes(faro_text(mark)), host))
        vfs_write_file(path.data, faro_text(mark), &(struct vfs_creation){.skips_sync = true},
                       &ignored);
    ARRAY_FREE(&held);
    buffer_free(&path);
}

void versions_hold_for_job(const struct versions *versions, const char *output)
{
    struct buffer mark = {0};
    if (!job_append_mark(output, &mark, &(struct error){0}))
        versions_hold_while(versions, mark.data);
    buffer_free(&mark);
}

int versions_check_kept(const struct versions *versions, uint64_t number, struct error *error)
{
    if (number >= versions_oldest(versions) && number <= versions->number)
        return 0;
    return error_permanent(
        error, "%s %s version %" PRIu64 "; it has those from %" PRIu64 " to %" PRIu64,
        versions->directory, number > versions->number ? "has no" : "no longer keeps", number,
        versions_oldest(versions), versions->number);
}

int versions_turn_to(struct versions *versions, uint64_t number, struct error *error)
{
    json_t *manifest = versions_load(versions, number, error);
    if (!manifest)
        return -1;
    json_decref(versions->manifest);
    versions->manifest = manifest;
    versions->number = number;
    return 0;
}

/* Whoever gives a version up looks for holds afterwards. So one that is still kept once the hold is
 * in place is safe. */
int versions_hold_one(struct versions *versions, uint64_t wanted, struct error *error)
{
    for (;;) {
        uint64_t number = wanted;
        if (!wanted && versions_find_latest(versions, &number, error))
            return -1;
        remove_hold(versions);
        if (number)
            place_hold(versions, number);
        if (read_latest(versions, wanted != 0, error))
            return -1;
        if ((number == versions->number && !versions_lack_latest(versions)) || !versions->number)
            return 0;
        if (!versions_check_kept(versions, number, error))
            return versions_turn_to(versions, number, error);
        if (wanted)
            return -1;
    }
}

void versions_release(struct versions *versions)
{
    struct error ignored;
    uint64_t latest;
    if (!versions->hold.size)
        return;
    uint64_t held = strtoull(strrchr(versions->hold.data, '/') + 1, NULL, 10);
    remove_hold(versions);
    if (!versions_find_latest(versions, &latest, &ignored) && latest > held &&
        !versions_read(versions, &ignored) && held < versions_oldest(versions))
        versions_collect_garbage(versions);
}
