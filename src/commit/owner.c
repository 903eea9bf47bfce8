#include "commit/owner.h"

#include "base/hash.h"
#include "base/system/process.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The same for processes that see each other under the same numbers; 0 if it is not known. */
static uint64_t space_of_processes(void)
{
    struct buffer boot = {0};
    struct stat space;
    bool is_known = !vfs_read_file("/proc/sys/kernel/random/boot_id", &boot, &(struct error){0}) &&
                    !stat("/proc/self/ns/pid", &space);
    uint64_t hash = is_known ? hash_chain(hash_bytes(buffer_bytes(&boot)), space.st_ino) : 0;
    buffer_free(&boot);
    return hash;
}

struct owner owner_of_this_process(void)
{
    struct owner owner;
    snprintf(owner.text, sizeof owner.text, "%016" PRIx64 "-%d-%" PRIu64, space_of_processes(),
             (int)getpid(), process_find(getpid()).born);
    return owner;
}

bool owner_has_ended(const char *owner)
{
    char *rest;
    uint64_t space = strtoull(owner, &rest, 16);
    pid_t pid = *rest == '-' ? (pid_t)strtol(rest + 1, &rest, 10) : 0;
    if (pid <= 0 || *rest != '-' || !space || space != space_of_processes())
        return false;
    /* /proc may hide the processes of other users. */
    struct process found = process_find(pid);
    return found.pid ? found.has_ended || found.born != strtoull(rest + 1, NULL, 10)
                     : kill(pid, 0) && errno == ESRCH;
}

bool owner_is_alive(const char *owner)
{
    uint64_t space = space_of_processes();
    return space && strtoull(owner, NULL, 16) == space && !owner_has_ended(owner);
}
