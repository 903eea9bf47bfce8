#include "task/compile_directory.h"

#include "base/clock.h"
#include "vfs/vfs.h"

#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* Keeps other users, and other hosts that share the parent, from taking a name first. */
static uint64_t secret;

void compile_directory_choose_names(void)
{
    if (getrandom(&secret, sizeof secret, GRND_NONBLOCK) != sizeof secret)
        secret = (uint64_t)clock_now();
}

static const char *parent(void)
{
    const char *temporary = getenv("TMPDIR");
    return temporary && *temporary ? temporary : "/tmp";
}

static void append_path(struct buffer *path, pid_t executor)
{
    buffer_printf(path, "%s/faro-compile-%" PRIx64 "-%d", parent(), secret, (int)executor);
}

int compile_directory_make(struct buffer *path, struct error *error)
{
    append_path(path, getpid());
    if (path->failed || mkdir(path->data, S_IRWXU))
        return error_system(error, "cannot make a directory in %s to compile in", parent());
    return 0;
}

void compile_directory_remove(pid_t executor)
{
    struct buffer path = {0};
    struct error ignored;
    append_path(&path, executor);
    if (!path.failed)
        vfs_remove_tree(path.data, &ignored);
    buffer_free(&path);
}
