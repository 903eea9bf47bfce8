#include "rank/file_threads.h"

#include "store/store.h"

#include <sys/epoll.h>
#include <unistd.h>

#define THE_RANKS_OWN 0

struct file_thread {
    struct work_item connecting;
    struct file_threads *owner;
    uint64_t job;
    struct helper_thread helper;
    struct store_client client;
    struct job_files files;
    STAILQ_HEAD(, file_work) unfinished;
};

struct file_work {
    struct work_item item;
    struct file_thread *thread;
    struct file_action *action;
    STAILQ_ENTRY(file_work) link;
};

static void use_store(struct work_item *item)
{
    store_client_use(&((struct file_thread *)item)->client);
}

static void do_nothing(struct work_item *item)
{
    (void)item;
}

static void destroy(struct file_thread *thread)
{
    helper_thread_stop(&thread->helper);
    for (struct file_work *work; (work = STAILQ_FIRST(&thread->unfinished));) {
        STAILQ_REMOVE_HEAD(&thread->unfinished, link);
        free(work);
    }
    job_files_close(&thread->files);
    store_client_close(&thread->client);
    free(thread);
}

static int start(struct file_threads *threads, struct file_thread *thread, struct error *error)
{
    struct epoll_event readable = {EPOLLIN, {.ptr = &thread->helper}};
    if (helper_thread_start(&thread->helper, error) ||
        (threads->store && (thread->client.channel.fd = store_connect(threads->store, error)) < 0))
        return -1;
    if (threads->store)
        helper_thread_send(&thread->helper, &thread->connecting);
    if ((!threads->epoll && (threads->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0) ||
        epoll_ctl(threads->epoll, EPOLL_CTL_ADD, thread->helper.fd, &readable))
        return error_system(error, "cannot start a thread for files");
    /* NOLINTNEXTLINE(bugprone-sizeof-expression) */
    return ARRAY_PUSH(&threads->threads, thread) ? 0 : error_no_memory(error);
}

static struct file_thread *thread_of(struct file_threads *threads, uint64_t job,
                                     struct error *error)
{
    for (size_t i = 0; i < threads->threads.count; i++)
        if (threads->threads.items[i]->job == job)
            return threads->threads.items[i];
    struct file_thread *thread = malloc(sizeof *thread);
    if (!thread) {
        error_no_memory(error);
        return NULL;
    }
    *thread = (struct file_thread){{use_store, .finish = do_nothing},
                                   threads,
                                   job,
                                   .client = {.channel.fd = -1, .defaults = threads->defaults}};
    STAILQ_INIT(&thread->unfinished);
    if (!start(threads, thread, error))
        return thread;
    destroy(thread);
    return NULL;
}

static void run_action(struct work_item *item)
{
    struct file_work *work = (struct file_work *)item;
    file_action_run(work->action, &work->thread->files);
}

static void hand_back(struct work_item *item)
{
    struct file_work work = *(struct file_work *)item;
    STAILQ_REMOVE_HEAD(&work.thread->unfinished, link);
    free(item);
    work.thread->owner->on_done(work.thread->owner->context, work.action);
}

int file_threads_run(struct file_threads *threads, struct file_action *action, struct error *error)
{
    struct file_thread *thread = thread_of(threads, action->job, error);
    struct file_work *work = thread ? malloc(sizeof *work) : NULL;
    if (!work)
        return thread ? error_no_memory(error) : -1;
    *work = (struct file_work){{run_action, .finish = hand_back}, thread, .action = action};
    STAILQ_INSERT_TAIL(&thread->unfinished, work, link);
    helper_thread_send(&thread->helper, &work->item);
    return 0;
}

int file_threads_work(struct file_threads *threads, struct work_item *item, struct error *error)
{
    struct file_thread *thread = thread_of(threads, THE_RANKS_OWN, error);
    if (thread)
        helper_thread_send(&thread->helper, item);
    return thread ? 0 : -1;
}

/* One at a time, since what one hands back can end it. */
void file_threads_collect(struct file_threads *threads)
{
    struct epoll_event ready;
    if (epoll_wait(threads->epoll, &ready, 1, 0) > 0)
        helper_thread_collect(ready.data.ptr);
}

bool file_threads_are_idle(const struct file_threads *threads)
{
    for (size_t i = 0; i < threads->threads.count; i++)
        if (!STAILQ_EMPTY(&threads->threads.items[i]->unfinished))
            return false;
    return true;
}

void file_threads_forget(struct file_threads *threads, uint64_t job)
{
    for (size_t i = 0; i < threads->threads.count; i++) {
        if (threads->threads.items[i]->job == job) {
            destroy(threads->threads.items[i]);
            threads->threads.items[i] = threads->threads.items[--threads->threads.count];
            return;
        }
    }
}

void file_threads_stop(struct file_threads *threads)
{
    for (size_t i = 0; i < threads->threads.count; i++)
        destroy(threads->threads.items[i]);
    ARRAY_FREE(&threads->threads);
    if (threads->epoll > 0)
        close(threads->epoll);
}
