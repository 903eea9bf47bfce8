#include "launch/launcher_view.h"

#include "base/hash.h"
#include "vfs/vfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static const launcher_view *enforced;

/* Devices are numbered by each host. The time of birth tells apart disks that were laid out alike,
 * but a file server may know it where its clients do not. */
struct stamps {
    uint64_t plain, best;
};

/* Of the deepest directory that exists on a local path. False for any other path. */
static bool stamp_path(const char *path, struct stamps *stamps)
{
    struct error ignored; /* whoever uses the path says so */
    struct statx status = {0};
    char *directory = vfs_scheme_of(path) == VFS_LOCAL ? vfs_absolute(path, &ignored) : NULL;
    if (!directory)
        return false;
    while ((statx(AT_FDCWD, directory, 0, STATX_TYPE | STATX_INO | STATX_BTIME, &status) ||
            !S_ISDIR(status.stx_mode)) &&
           directory[1]) {
        char *slash = strrchr(directory, '/');
        slash[slash == directory] = '\0';
    }
    stamps->plain = stamps->best = hash_words(hash_bytes(faro_text(directory)), status.stx_ino);
    if (status.stx_mask & STATX_BTIME)
        stamps->best = hash_chain(
            stamps->plain, hash_words((uint64_t)status.stx_btime.tv_sec, status.stx_btime.tv_nsec));
    free(directory);
    return true;
}

static bool holds(const launcher_view *view, uint64_t stamp)
{
    for (size_t i = view->count; i--;)
        if (view->items[i] == stamp)
            return true;
    return false;
}

static bool look_at(const char *path, launcher_view *view)
{
    struct stamps stamps;
    return !stamp_path(path, &stamps) || holds(view, stamps.best) ||
           (ARRAY_PUSH(view, stamps.plain) && ARRAY_PUSH(view, stamps.best));
}

int launcher_view_describe(char *const *command, size_t name_words, struct word_list *described,
                           struct error *error)
{
    launcher_view view = {0};
    bool is_whole = look_at(".", &view);
    for (char *const *word = command + name_words; *word; word++)
        is_whole &= look_at(*word, &view);
    while (name_words--)
        word_list_add(described, faro_text(*command++));
    for (size_t i = 0; i < view.count; i++)
        word_list_printf(described, LAUNCHER_VIEW_OPTION "=%" PRIx64, view.items[i]);
    while (*command)
        word_list_add(described, faro_text(*command++));
    ARRAY_FREE(&view);
    return word_list_finish(described) && is_whole ? 0 : error_no_memory(error);
}

int launcher_view_add(launcher_view *view, const char *value, struct error *error)
{
    return ARRAY_PUSH(view, strtoull(value, NULL, 16)) ? 0 : error_no_memory(error);
}

void launcher_view_enforce(const launcher_view *view)
{
    enforced = view;
}

int launcher_view_check(const char *path, struct error *error)
{
    struct stamps stamps;
    char host[256] = "";
    if (!enforced || !stamp_path(path, &stamps) || holds(enforced, stamps.best))
        return 0;
    gethostname(host, sizeof host - 1);
    return error_permanent(error,
                           "%s is not the same place on %s, where the first rank runs this "
                           "command; use a directory that both hosts share, or start faro on %s",
                           path, host, host);
}
