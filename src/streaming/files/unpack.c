#include "streaming/files/unpack.h"

#include "config.h"

#ifdef HAVE_LIBARCHIVE
#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFINED                                                                                   \
    (ARCHIVE_EXTRACT_SECURE_NODOTDOT | ARCHIVE_EXTRACT_SECURE_NOABSOLUTEPATHS |                    \
     ARCHIVE_EXTRACT_SECURE_SYMLINKS)

/* Into the current directory. Returns libarchive's status,
 * which is ARCHIVE_EOF if all went well. */
static int extract_all(struct archive *archive, faro_task *task)
{
    int status;
    for (struct archive_entry *entry;
         (status = archive_read_next_header(archive, &entry)) == ARCHIVE_OK;) {
        mode_t type = archive_entry_filetype(entry);
        if (type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK &&
            !archive_entry_hardlink(entry))
            continue;
        /* As in Hadoop, its programs can be run; and it can all be removed again. */
        archive_entry_set_perm(entry, S_IRWXU);
        if ((status = archive_read_extract(archive, entry, CONFINED)) != ARCHIVE_OK)
            break;
        faro_progress(task);
    }
    return status;
}

static int extract(const char *path, const faro_bytes *content, faro_task *task,
                   struct error *error)
{
    struct archive *archive = archive_read_new();
    if (!archive)
        return error_no_memory(error);
    archive_read_support_filter_all(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_zip(archive);
    int status = content ? archive_read_open_memory(archive, content->data, content->size)
                         : archive_read_open_filename(archive, path, MIB);
    bool failed = status != ARCHIVE_OK || extract_all(archive, task) != ARCHIVE_EOF;
    if (failed)
        error_set(error, "%s",
                  archive_error_string(archive) ? archive_error_string(archive) : "it is damaged");
    archive_read_free(archive);
    return failed ? -1 : 0;
}

int unpack_archive(const char *path, const faro_bytes *content, const char *directory,
                   faro_task *task, struct error *error)
{
    int before = open(".", O_PATH | O_CLOEXEC);
    /* libarchive converts the members' names to the locale's encoding. */
    setlocale(LC_CTYPE, "C.UTF-8");
    int status = before < 0 || chdir(directory) ? error_system(error, "cannot enter %s", directory)
                                                : extract(path, content, task, error);
    setlocale(LC_CTYPE, "C");
    if (before >= 0 && fchdir(before))
        status = error_system(error, "cannot leave %s", directory);
    if (before >= 0)
        close(before);
    return status;
}

#else

int unpack_archive(const char *path, const faro_bytes *content, const char *directory,
                   faro_task *task, struct error *error)
{
    (void)path, (void)content, (void)directory, (void)task;
    return error_permanent(error, "this Faro was built without libarchive");
}

#endif
