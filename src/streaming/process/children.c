#include "streaming/process/children.h"

#include "base/clock.h"
#include "base/system/process.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONG_WAIT (3 * SECOND)
#define SHORT_WAIT (100 * MILLISECOND)

/* ---- Commands ---- */

int children_adopt_orphans(struct error *error)
{
    return prctl(PR_SET_CHILD_SUBREAPER, 1) ? error_system(error, "cannot watch its processes") : 0;
}

void child_watch(struct children *children, struct child *child, pid_t pid)
{
    *child = (struct child){.pid = pid, .next = children->first};
    children->first = child;
}

static void note_ending(struct children *children, pid_t pid, int ending)
{
    struct child **link = &children->first;
    while (*link && (*link)->pid != pid)
        link = &(*link)->next;
    struct child *child = *link;
    if (child) {
        *link = child->next;
        *child = (struct child){.ending = ending};
    }
}

/* As waitpid. */
static pid_t reap(struct children *children, pid_t wanted, int options)
{
    int ending;
    pid_t ended = TEMP_FAILURE_RETRY(waitpid(wanted, &ending, options));
    if (ended > 0)
        note_ending(children, ended, ending);
    return ended;
}

int child_wait(struct children *children, struct child *child, struct error *error)
{
    while (child->pid)
        if (reap(children, -1, 0) < 0)
            return error_system(error, "cannot wait for a command");
    return 0;
}

static bool kill_and_reap(struct children *children, pid_t pid)
{
    return !kill(pid, SIGKILL) && reap(children, pid, 0) > 0;
}

void child_kill(struct children *children, struct child *child)
{
    if (child->pid && !kill_and_reap(children, child->pid))
        note_ending(children, child->pid, 0);
}

bool children_reap(struct children *children)
{
    pid_t ended;
    while ((ended = reap(children, -1, WNOHANG)) > 0)
        continue;
    return ended == 0;
}

/* ---- What they leave running ---- */

typedef ARRAY(struct process) process_list;

static bool add_process(pid_t pid, void *list)
{
    return ARRAY_PUSH((process_list *)list, process_find(pid));
}

/* Those that end meanwhile may be left out, or be all zero. */
static process_list list_processes(void)
{
    process_list list = {0};
    process_visit_all(add_process, &list);
    return list;
}

static bool has_busy_descendant(const process_list *all, pid_t ancestor)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].parent == ancestor && (process_has_busy_thread(all->items[i].pid) ||
                                                 has_busy_descendant(all, all->items[i].pid)))
            return true;
    return false;
}

bool patience_lasts(struct patience *patience, faro_task *task, bool may_write)
{
    int64_t now = clock_now();
    if (!patience->began_at)
        patience->began_at = patience->looked_at = now;
    /* Past this, the task's timeout ends the wait for a process that computes without end. */
    if (now - patience->began_at < LONG_WAIT)
        faro_progress(task);
    else if (!may_write)
        return false;
    process_list all = list_processes();
    bool busy = has_busy_descendant(&all, getpid());
    ARRAY_FREE(&all);
    /* A long gap means that the executor did not watch, or was paused along with them. */
    if (!busy)
        patience->idle_time += MIN(now - patience->looked_at, SHORT_WAIT);
    patience->looked_at = now;
    return busy || patience->idle_time < (may_write ? LONG_WAIT : SHORT_WAIT);
}

/* Only a child's number cannot pass to a stranger, so they go a generation at a time. */
bool children_kill_all(struct children *children)
{
    int64_t killed = 0;
    for (int64_t before = -1; killed > before && children_reap(children);) {
        before = killed;
        process_list all = list_processes();
        for (size_t i = 0; i < all.count; i++)
            killed += all.items[i].parent == getpid() &&
                      !reap(children, all.items[i].pid, WNOHANG) &&
                      kill_and_reap(children, all.items[i].pid);
        ARRAY_FREE(&all);
    }
    return killed > 0;
}
