/* Copies its input, and misbehaves at the line "bad": -D in=map|reduce, -D how=WAY. With -D once=1
 * only the first attempt does. The file "troubled" shows that it has begun to. */
#include <faro.h>

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static int misbehave(faro_task *task, const char *phase, faro_bytes key)
{
    if (faro_compare(key, faro_text("bad")) || strcmp(faro_param(task, "in", "map"), phase) != 0)
        return 0;
    int marker = open("troubled", O_CREAT | O_EXCL | O_WRONLY, 0600);
    if (marker < 0 && faro_param_long(task, "once", 0))
        return 0;
    close(marker);

    const char *how = faro_param(task, "how", "");
    printf("last words\n");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGSEGV, SIG_DFL);
    if (!strcmp(how, "crash"))
        raise(SIGSEGV);
    if (!strcmp(how, "kill"))
        raise(SIGKILL);
    if (!strcmp(how, "exit"))
        exit(0);
    if (!strcmp(how, "fail"))
        return faro_fail(task, "the moon is %s", "full");
    if (!strcmp(how, "reject"))
        return faro_reject(task, "no such moon");
    if (!strcmp(how, "hang"))
        return system("sleep 600 & sleep 600"); /* NOLINT(cert-env33-c) */
    return 7;
}

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    faro_count(task, "trouble", "mapped", 1);
    faro_emit(task, line, FARO_EMPTY);
    return misbehave(task, "map", line);
}

static int reduce(faro_task *task, faro_bytes key, faro_values *values)
{
    (void)values;
    faro_count(task, "trouble", "reduced", 1);
    faro_emit(task, key, FARO_EMPTY);
    return misbehave(task, "reduce", key);
}

FARO_JOB(trouble, .map = map, .reduce = reduce, .value_type = FARO_NONE);
