#include "api/exceptions.h"

#include "api/context.h"

#include <faro/cxx.h>
#include <stdio.h>

/* Set as jobs are registered. Any C++ job's guard catches for all. */
static faro_guard *guard;

void faro_register_guard(faro_guard *job_guard)
{
    guard = job_guard;
}

void faro_caught(faro_task *task, const char *callback, const char *type, const char *message)
{
    const char *colon = *message ? ": " : "";
    /* Whichever task is running has nothing to do with a release. */
    if (!task && strcmp(callback, "release") != 0)
        task = task_current();
    if (task)
        faro_fail(task, "%s threw %s%s%s", callback, type, colon, message);
    else
        fprintf(stderr, "%s threw %s%s%s\n", callback, type, colon, message);
}

struct call {
    faro_task *task;
    void *(*make)(faro_task *task);
    int (*visit)(faro_task *task);
    void (*release)(void *made);
    void *made;
    int returned;
};

static void carry_out(void *context)
{
    struct call *call = context;
    if (call->make)
        call->made = call->make(call->task);
    else if (call->visit)
        call->returned = call->visit(call->task);
    else if (call->release)
        call->release(call->made);
}

static struct call guarded(const char *callback, struct call call)
{
    if (guard)
        guard(call.task, callback, carry_out, &call);
    else
        carry_out(&call);
    return call;
}

void *guarded_make(faro_task *task, void *(*make)(faro_task *task))
{
    return guarded("faro_cached's function", (struct call){task, .make = make}).made;
}

int guarded_visit(faro_task *task, int (*visit)(faro_task *task))
{
    return guarded("faro_read_table's function", (struct call){task, .visit = visit}).returned;
}

void guarded_release(void (*release)(void *made), void *made)
{
    guarded("release", (struct call){.release = release, .made = made});
}
