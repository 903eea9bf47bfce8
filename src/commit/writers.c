#include "commit/writers.h"

#include "base/clock.h"
#include "commit/owner.h"
#include "commit/paths.h"
#include "vfs/vfs.h"

#include <errno.h>

#define WRITERS "writers"
#define LONGEST_WAIT (5 * SECOND)
#define PAUSE (50 * MILLISECOND)

/* A sign is an empty directory, named after its process. */
int writer_announce(struct writer_sign *sign, const char *output, uint32_t epoch,
                    struct error *error)
{
    if (sign->path.size)
        return 0;
    struct path directory = in_epoch(output, epoch, WRITERS);
    if (vfs_make_directory(directory.text, error) && errno != EEXIST)
        return -1;
    buffer_printf(&sign->path, "%s/%s", directory.text, owner_of_this_process().text);
    int status =
        sign->path.failed ? error_no_memory(error) : vfs_make_directory(sign->path.data, error);
    if (status)
        buffer_free(&sign->path);
    return status;
}

/* One that cannot be removed only makes a successor wait. */
void writer_withdraw(struct writer_sign *sign)
{
    if (sign->path.size)
        vfs_remove(sign->path.data, &(struct error){0});
    buffer_free(&sign->path);
}

/* Returns 1, 0 or -1. Signs of the dead are taken away, so that other hosts need not wait. */
static int has_writers(const char *output, uint32_t epoch, struct error *error)
{
    struct path directory = in_epoch(output, epoch, WRITERS);
    struct vfs_names names = {0};
    int status = vfs_list(directory.text, &names, error) && errno != ENOENT ? -1 : 0;
    for (size_t i = 0; status >= 0 && i < names.list.count; i++) {
        if (owner_has_ended(names.list.items[i]))
            vfs_remove(path_of("%s/%s", directory.text, names.list.items[i]).text, error);
        else
            status = 1;
    }
    vfs_names_free(&names);
    return status;
}

int output_await_writers(const char *output, uint32_t first_epoch, uint32_t own_epoch,
                         struct error *error)
{
    int64_t deadline = clock_now() + LONGEST_WAIT;
    int status = 0;
    for (uint32_t epoch = first_epoch; !status && epoch < own_epoch; epoch++)
        while ((status = has_writers(output, epoch, error)) > 0 && clock_now() < deadline)
            clock_sleep(PAUSE);
    return MIN(status, 0);
}

void output_clear_writers(const char *output, uint32_t epoch)
{
    for (; epoch > 0; epoch--)
        vfs_remove_tree(in_epoch(output, epoch, WRITERS).text, &(struct error){0});
}
