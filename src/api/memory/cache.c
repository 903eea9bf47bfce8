#include "api/memory/cache.h"

#include "api/context.h"
#include "api/exceptions.h"

struct cached {
    struct cached *earlier;
    void *(*make)(faro_task *task);
    void (*release)(void *made);
    void *made;
    struct buffer side_inputs; /* those that were open once it was made */
};

/* Which attempt makes it is a matter of chance, so making must leave no trace in the attempt. */
static void *make_quietly(faro_task *task, void *(*make)(faro_task *task))
{
    struct emitter outer = task->out;
    struct workspace workspace = task->tables.workspaces[0];
    bool was_caching = task->is_caching;
    task->tables.workspaces[0] = (struct workspace){0};
    task->out = (struct emitter){.target = EMIT_FORBIDDEN};
    task->is_caching = true;
    void *made = guarded_make(task, make);
    task->is_caching = was_caching;
    workspace_free(&task->tables.workspaces[0]);
    task->tables.workspaces[0] = workspace;
    task->out = outer;
    if (!made)
        faro_fail(task, "faro_cached's function returned NULL");
    return made;
}

static struct cached *add_cached(faro_task *task, void *(*make)(faro_task *task),
                                 void (*release)(void *made))
{
    struct cached *cached = calloc(1, sizeof *cached);
    if (!cached) {
        faro_fail(task, "out of memory");
        return NULL;
    }
    *cached = (struct cached){.make = make, .release = release, .made = make_quietly(task, make)};
    cached->earlier = task->cache->latest;
    task->cache->latest = cached;
    buffer_append(&cached->side_inputs, buffer_text(&task->side_inputs), task->side_inputs.size);
    if (cached->side_inputs.failed)
        faro_fail(task, "out of memory");
    return cached;
}

/* An attempt that uses what an earlier one read depends on those files as they were then. */
static void inherit_side_inputs(faro_task *task, faro_bytes described)
{
    if (described.size && !memmem(buffer_text(&task->side_inputs), task->side_inputs.size,
                                  described.data, described.size))
        buffer_append(&task->side_inputs, described.data, described.size);
}

void *faro_cached(faro_task *task, void *(*make)(faro_task *task), void (*release)(void *made))
{
    if (task->failed)
        return NULL;
    struct cached *cached = task->cache->latest;
    while (cached && cached->make != make)
        cached = cached->earlier;
    if (!cached)
        cached = add_cached(task, make, release);
    if (task->failed) {
        task_failed(task);
        return NULL;
    }
    inherit_side_inputs(task, buffer_bytes(&cached->side_inputs));
    return cached->made;
}

void job_cache_empty(struct job_cache *cache)
{
    for (struct cached *cached; (cached = cache->latest); free(cached)) {
        cache->latest = cached->earlier;
        if (cached->made && cached->release)
            guarded_release(cached->release, cached->made);
        buffer_free(&cached->side_inputs);
    }
}

size_t faro_memory(const faro_task *task)
{
    return task->job_memory;
}
