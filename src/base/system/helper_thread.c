#include "base/system/helper_thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

int start_quiet_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int status = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static void *run_items(void *argument)
{
    struct helper_thread *helper = argument;
    pthread_mutex_lock(&helper->lock);
    while (!helper->stopping) {
        struct work_item *item = STAILQ_FIRST(&helper->waiting);
        if (!item) {
            pthread_cond_wait(&helper->wakeup, &helper->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&helper->waiting, link);
        pthread_mutex_unlock(&helper->lock);
        item->work(item);
        pthread_mutex_lock(&helper->lock);
        STAILQ_INSERT_TAIL(&helper->worked, item, link);
        eventfd_write(helper->fd, 1);
    }
    pthread_mutex_unlock(&helper->lock);
    return NULL;
}

void helper_thread_do_without(struct helper_thread *helper)
{
    *helper = (struct helper_thread){
        .fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER, .wakeup = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&helper->waiting);
    STAILQ_INIT(&helper->worked);
}

bool helper_thread_stand_in(struct helper_thread *helper)
{
    struct work_item *item = STAILQ_FIRST(&helper->waiting);
    if (!item)
        return false;
    STAILQ_REMOVE_HEAD(&helper->waiting, link);
    item->work(item);
    item->finish(item);
    return true;
}

int helper_thread_start(struct helper_thread *helper, struct error *error)
{
    helper_thread_do_without(helper);
    helper->fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (helper->fd < 0 || (errno = start_quiet_thread(&helper->thread, run_items, helper)))
        return error_system(error, "cannot start a helper thread");
    helper->running = true;
    return 0;
}

void helper_thread_stop(struct helper_thread *helper)
{
    if (!helper->running)
        return;
    pthread_mutex_lock(&helper->lock);
    helper->stopping = true;
    pthread_cond_signal(&helper->wakeup);
    pthread_mutex_unlock(&helper->lock);
    pthread_join(helper->thread, NULL);
    close(helper->fd);
    helper->running = false;
}

void helper_thread_send(struct helper_thread *helper, struct work_item *item)
{
    pthread_mutex_lock(&helper->lock);
    STAILQ_INSERT_TAIL(&helper->waiting, item, link);
    pthread_mutex_unlock(&helper->lock);
    pthread_cond_signal(&helper->wakeup);
}

void helper_thread_collect(struct helper_thread *helper)
{
    eventfd_t ignored;
    struct work_queue worked = STAILQ_HEAD_INITIALIZER(worked);
    pthread_mutex_lock(&helper->lock);
    eventfd_read(helper->fd, &ignored);
    STAILQ_CONCAT(&worked, &helper->worked);
    pthread_mutex_unlock(&helper->lock);
    for (struct work_item *item; (item = STAILQ_FIRST(&worked));) {
        STAILQ_REMOVE_HEAD(&worked, link);
        item->finish(item);
    }
}
