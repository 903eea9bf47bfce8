/* Which version is the latest. The manifests alone would not show that the newest has been lost, so
 * an empty file elsewhere, the *witness*, is named after it too. It comes only once the manifest
 * lasts, and is not synced: a witness that lags harms nothing, and the next change moves it on. */
#include "commit/versions/layout.h"

static int raise_to_highest(const struct versions *versions, const char *part, const char *ending,
                            uint64_t below, uint64_t *highest, struct error *error)
{
    struct vfs_names names = {0};
    int status = versions_list(versions, part, &names, error);
    for (size_t i = 0; i < names.list.count; i++) {
        uint64_t number = number_in(names.list.items[i], ending);
        if (strlen(names.list.items[i]) == NUMBER_DIGITS + strlen(ending) && number < below)
            *highest = MAX(*highest, number);
    }
    vfs_names_free(&names);
    return status;
}

int find_manifest_before(const struct versions *versions, uint64_t later, uint64_t *number,
                         struct error *error)
{
    *number = 0;
    return raise_to_highest(versions, MANIFESTS, MANIFEST_ENDING, later, number, error);
}

int versions_find_latest(const struct versions *versions, uint64_t *number, struct error *error)
{
    return find_manifest_before(versions, UINT64_MAX, number, error)
               ? -1
               : raise_to_highest(versions, WITNESSES, "", UINT64_MAX, number, error);
}

static void remove_witnesses_before(const struct versions *versions, uint64_t later)
{
    struct vfs_names names = {0};
    struct buffer path = {0};
    struct error ignored;
    versions_list(versions, WITNESSES, &names, &ignored);
    for (size_t i = 0; i < names.list.count; i++) {
        uint64_t number = number_in(names.list.items[i], "");
        if (number && number < later)
            vfs_remove(versions_path(versions, &path, WITNESSES "/" NUMBER, number), &ignored);
    }
    vfs_names_free(&names);
    buffer_free(&path);
}

/* The one before is not there if its writer is slow or has died. */
void witness_version(const struct versions *versions, uint64_t number)
{
    struct buffer earlier = {0}, path = {0};
    struct error ignored;
    if (vfs_rename(versions_path(versions, &earlier, WITNESSES "/" NUMBER, number - 1),
                   versions_path(versions, &path, WITNESSES "/" NUMBER, number), &ignored)) {
        vfs_make_directory(versions_path(versions, &earlier, WITNESSES), &ignored);
        vfs_close(vfs_open(buffer_text(&path), VFS_CREATE, &ignored), &ignored);
        if (!raise_to_highest(versions, WITNESSES, "", UINT64_MAX, &number, &ignored) &&
            vfs_exists(versions_path(versions, &path, WITNESSES "/" NUMBER, number)))
            remove_witnesses_before(versions, number);
    }
    buffer_free(&earlier);
    buffer_free(&path);
}
