/* A thread that does slow work for an event loop, one item at a time, in order. */
#ifndef FARO_BASE_SYSTEM_HELPER_THREAD_H
#define FARO_BASE_SYSTEM_HELPER_THREAD_H

#include "base/error.h"

#include <pthread.h>
#include <sys/queue.h>

/* It stays its sender's, who leaves it alone from sending until `finish`. */
struct work_item {
    void (*work)(struct work_item *item);   /* in the helper thread */
    void (*finish)(struct work_item *item); /* in the loop's thread */
    STAILQ_ENTRY(work_item) link;
};

STAILQ_HEAD(work_queue, work_item);

struct helper_thread {
    int fd; /* readable when there is a work item to collect */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wakeup;
    struct work_queue waiting, worked;
    bool running, stopping;
};

int helper_thread_start(struct helper_thread *helper, struct error *error);
/* Waits for the current item, and forgets the others. A zeroed helper is fine. */
void helper_thread_stop(struct helper_thread *helper);

void helper_thread_send(struct helper_thread *helper, struct work_item *item);
void helper_thread_collect(struct helper_thread *helper);

/* In place of starting and collecting, for a loop that may wait and wants no thread. The second
 * does the next item itself, or returns false if there is none. */
void helper_thread_do_without(struct helper_thread *helper);
bool helper_thread_stand_in(struct helper_thread *helper);

/* Starts a thread that takes no signals. Returns pthread_create's result. */
int start_quiet_thread(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
