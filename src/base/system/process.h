/* What /proc says of a process on this host. */
#ifndef FARO_BASE_SYSTEM_PROCESS_H
#define FARO_BASE_SYSTEM_PROCESS_H

#include "base/buffer.h"

#include <sys/types.h>

struct process {
    pid_t pid, parent;
    char name[16];
    bool has_ended; /* and only waits to be reaped */
    bool is_busy;   /* its first thread computes, or waits for a processor or a disk */
    uint64_t threads;
    uint64_t born;            /* in clock ticks since the machine started */
    uint64_t ignored_signals; /* bit N - 1 for signal N */
};

/* All zero if there is no such process. */
struct process process_find(pid_t pid);
/* Whether it still runs, and its pid has not gone to a later one. */
bool process_lives(const struct process *process);
bool process_has_busy_thread(pid_t pid);
/* One of its files, such as "environ". It is empty if it cannot be read; the caller frees it. */
struct buffer process_read(pid_t pid, const char *file);
/* Of its code, or of no bytes if that cannot be read. */
uint64_t hash_of_this_program(void);
bool process_file_holds(pid_t pid, const char *file, const char *text);
/* Returns how many visits said true. */
size_t process_visit_all(bool (*visit)(pid_t pid, void *context), void *context);

/* Remembers the launcher, if it is an ancestor of this process, as it is on its own host. The
 * second then tells of its death, also in a fork. */
void process_watch_launcher(pid_t pid);
bool process_launcher_is_gone(void);

/* Kills a process and all below it, also those that have left its group, as timeout(1) does. Each
 * is stopped first, so that it neither reaps a child nor sees one die. */
void process_kill_tree(pid_t pid);

/* Closes those of this process, and leads its standard streams to /dev/null. */
void process_drop_descriptors_except(int kept);
void process_drop_descriptors_unless(bool (*is_kept)(int fd, void *context), void *context);

#endif
