/* The threads that wait for files in place of the rank's loop. Each job has one, so that a stalled
 * file system holds up only the jobs on it, and the rank has one for itself. Store paths work in
 * them. */
#ifndef FARO_RANK_FILE_THREADS_H
#define FARO_RANK_FILE_THREADS_H

#include "base/system/helper_thread.h"
#include "commit/file_action.h"
#include "store/client/client.h"

struct file_threads {
    /* Set by the caller, who zeroes the rest. */
    struct store *store; /* or NULL */
    struct store_defaults defaults;
    void (*on_done)(void *context, struct file_action *action);
    void *context;

    int epoll; /* readable when there is something to collect; 0 before the first thread */
    ARRAY(struct file_thread *) threads;
};

/* In its job's thread, after that job's earlier ones. */
int file_threads_run(struct file_threads *threads, struct file_action *action, struct error *error);
/* In the rank's own thread. */
int file_threads_work(struct file_threads *threads, struct work_item *item, struct error *error);
/* Hands back what is done. */
void file_threads_collect(struct file_threads *threads);
/* Whether every job's actions have come back. */
bool file_threads_are_idle(const struct file_threads *threads);
/* For a job whose actions have all come back. */
void file_threads_forget(struct file_threads *threads, uint64_t job);
/* Waits for what is being done, and drops the rest. The store must have stopped before. */
void file_threads_stop(struct file_threads *threads);

#endif
