#include "cli/kv/turns.h"

#include "base/clock.h"
#include "commit/owner.h"
#include "commit/versions/versions.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <stdio.h>

/* A process on another host is taken for dead once its job has written nothing for so long. */
#define SILENCE_SECONDS 60
#define LONGEST_PAUSE (SECOND / 4)

static bool is_at_work(const struct vfs_entry *mark, const char *work)
{
    int64_t lately = seconds_now() - SILENCE_SECONDS;
    return owner_is_alive(mark->name) ||
           (!owner_has_ended(mark->name) && (mark->status.modified_ns / (1000 * SECOND) > lately ||
                                             has_changed_since(work, lately)));
}

static bool has_rival(const struct turn *turn, const char *work)
{
    struct vfs_entries marks = {0};
    struct error ignored;
    bool has = false;
    vfs_list_entries(turn->directory.data, &marks, &ignored);
    for (size_t i = 0; !has && i < marks.list.count; i++) {
        char *path = vfs_join(turn->directory.data, marks.list.items[i].name, &ignored);
        if (path && strcmp(path, turn->mark.data) != 0 &&
            !(has = is_at_work(&marks.list.items[i], work)))
            vfs_remove(path, &ignored);
        free(path);
    }
    vfs_entries_free(&marks);
    return has;
}

/* A rival that ends its turn removes the directory. */
static bool leave_mark(const struct turn *turn)
{
    struct error ignored;
    struct vfs_file *file = NULL;
    while (!file && !vfs_make_directories(turn->directory.data, &ignored))
        if (!(file = vfs_open(turn->mark.data, VFS_CREATE, &ignored)) && errno != ENOENT)
            return false;
    return file && !vfs_close(file, &ignored);
}

/* Two that come at once both step back, each for a time of its own. */
void turn_take(struct turn *turn, const char *work, bool waits, const char *notice)
{
    buffer_printf(&turn->directory, "%s.turns", work);
    buffer_printf(&turn->mark, "%s.turns/%s", work, owner_of_this_process().text);
    if (turn->directory.failed || turn->mark.failed)
        return;
    for (; leave_mark(turn) && waits && has_rival(turn, work); notice = "") {
        vfs_remove(turn->mark.data, &(struct error){0});
        fputs(notice, stderr);
        do
            clock_sleep((int64_t)(unique_number() % LONGEST_PAUSE));
        while (has_rival(turn, work));
    }
}

void turn_end(struct turn *turn)
{
    if (turn->mark.size && !vfs_remove(turn->mark.data, &(struct error){0}))
        vfs_remove(buffer_text(&turn->directory), &(struct error){0});
    buffer_free(&turn->directory);
    buffer_free(&turn->mark);
}
