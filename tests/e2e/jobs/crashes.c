/* Crashes as -Dhow says, in the callback that -Din names. A map does so at the word "bad". Each
 * faulty line ends in a comment by which the tests find its number. */
#include <assert.h>
#include <faro.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN */
static int *volatile nowhere;
static const char *volatile no_text;
static int (*volatile no_function)(void);
static volatile int zero, sink;

__attribute__((noinline)) static int descend(int depth)
{
    volatile char room[100] = {(char)depth};
    sink = depth < 0 ? 0 : descend(depth + 1); /* recursion */
    return room[0];
}

static int store_nowhere(void)
{
    return *nowhere = 1; /* null */
}

static int misbehave(faro_task *task, const char *callback)
{
    const char *how = faro_param(task, "how", "null");
    if (strcmp(faro_param(task, "in", "map"), callback) != 0)
        return 0;
    printf("about to %s in %s\n", how, callback);
    if (!strcmp(how, "null"))
        return store_nowhere(); /* inlined */
    if (!strcmp(how, "assert"))
        assert(zero == 1); /* assert */
    if (!strcmp(how, "divide"))
        sink = sink / zero; /* divide */
    if (!strcmp(how, "recursion"))
        sink = descend(0);
    if (!strcmp(how, "libc"))
        sink = (int)strlen(no_text); /* libc */
    if (!strcmp(how, "pointer"))
        sink = no_function(); /* pointer */
    if (!strcmp(how, "free")) {
        char *volatile block = malloc(5000), *volatile next = malloc(5000);
        free(block);
        free(block); /* free */
        free(next);
    }
    if (!strcmp(how, "overrun")) {
        char *volatile block = malloc(8);
        ((volatile char *)block)[8] = 1; /* overrun */
        free(block);
        return faro_fail(task, "the heap is spoiled");
    }
    if (!strcmp(how, "faro"))
        return faro_emit_long(task, (faro_bytes){no_text, 100}, 1); /* faro */
    return 0;
}

static int set_up(faro_task *task)
{
    return misbehave(task, "setup"); /* in setup */
}

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    if (line.size == 3 && !memcmp(line.data, "bad", 3) && misbehave(task, "map")) /* in map */
        return -1;
    return faro_emit_long(task, line, 1);
}

static int combine(faro_task *task, faro_bytes key, faro_values *values)
{
    return misbehave(task, "combine") || faro_sum(task, key, values); /* in combine */
}

static int reduce(faro_task *task, faro_bytes key, faro_values *values)
{
    if (key.size == 3 && !memcmp(key.data, "bad", 3) && misbehave(task, "reduce")) /* in reduce */
        return -1;
    return faro_sum(task, key, values);
}
/* NOLINTEND */

FARO_JOB(crashes, .map_setup = set_up, .map = map, .combine = combine, .reduce = reduce,
         .value_type = FARO_LONG);
