/* A job that gives the ranks nothing to do: its map creates the file -D started, and sleeps. */
#include <faro.h>

#include <stdio.h>
#include <unistd.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    (void)line;
    FILE *started = fopen(faro_param(task, "started", ""), "w");
    if (!started || fclose(started))
        return faro_reject(task, "cannot create the file that -D started names");
    sleep((unsigned)faro_param_long(task, "seconds", 1));
    return 0;
}

FARO_JOB(idle_job, .map = map);
