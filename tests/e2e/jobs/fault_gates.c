/* A job that a test steers through files in the directory $FAULT_GATES.
 *
 * An attempt passes the gates "map", or "reduce" and then "commit"; planning passes "plan". A file
 * named ACTION.GATE, ACTION.GATE.TASK or ACTION.GATE.rankR acts on the attempts that it matches:
 *   hold    they wait until it is removed
 *   catch   only the first one does, and the file becomes caught.GATE
 *   fail    they fail
 *   die     their executor is killed
 * One that waits says so with a file at.GATE.TASK.RANK.PID.
 *
 * Each line of input is its map's number and its own. The output has every line once. */
#include <faro.h>

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { KEYS = 240, LINE_SIZE = 15, MAX_PADDING = 1 << 16 };

struct attempt {
    bool begun;
    long task;
};

/* An executor is not given MPI's variables, but /proc shows those of the rank it came from. */
static long own_rank(void)
{
    static const char name[] = "PMIX_RANK=";
    FILE *environment = fopen("/proc/self/environ", "r");
    char *entry = NULL;
    long rank = 0;
    for (size_t room = 0; environment && getdelim(&entry, &room, '\0', environment) > 0;)
        if (!strncmp(entry, name, strlen(name)))
            rank = strtol(entry + strlen(name), NULL, 10);
    free(entry);
    if (environment)
        fclose(environment);
    return rank;
}

static bool find_file(char *path, const char *action, const char *gate, long task)
{
    int stem = snprintf(path, PATH_MAX, "%s/%s.%s", getenv("FAULT_GATES"), action, gate);
    if (!access(path, F_OK))
        return true;
    snprintf(path + stem, PATH_MAX - stem, ".%ld", task);
    if (!access(path, F_OK))
        return true;
    snprintf(path + stem, PATH_MAX - stem, ".rank%ld", own_rank());
    return !access(path, F_OK);
}

static void wait_for_removal(const char *path, const char *gate, long task)
{
    char sign[PATH_MAX];
    snprintf(sign, sizeof sign, "%s/at.%s.%ld.%ld.%d", getenv("FAULT_GATES"), gate, task,
             own_rank(), getpid());
    close(creat(sign, 0600));
    while (!access(path, F_OK))
        usleep(5000);
    unlink(sign);
}

static int pass_gate(faro_task *task, const char *gate, long number)
{
    char path[PATH_MAX], caught[PATH_MAX];
    if (!getenv("FAULT_GATES"))
        return 0;
    snprintf(caught, sizeof caught, "%s/caught.%s", getenv("FAULT_GATES"), gate);
    if (find_file(path, "catch", gate, number) && !rename(path, caught))
        wait_for_removal(caught, gate, number);
    while (find_file(path, "hold", gate, number))
        wait_for_removal(path, gate, number);
    if (find_file(path, "die", gate, number))
        raise(SIGKILL);
    return find_file(path, "fail", gate, number) ? faro_fail(task, "told to fail") : 0;
}

static int begin_once(faro_task *task, const char *gate, long number)
{
    struct attempt *attempt = faro_state(task);
    if (attempt->begun)
        return 0;
    *attempt = (struct attempt){true, number};
    return pass_gate(task, gate, number);
}

static void dawdle(faro_task *task, const char *parameter)
{
    int64_t micros = faro_param_long(task, parameter, 0);
    if (micros)
        usleep((useconds_t)micros);
}

static int check(faro_task *task)
{
    if (faro_param_long(task, "padding", 0) > MAX_PADDING)
        return faro_reject(task, "padding is at most %d", MAX_PADDING);
    return pass_gate(task, "plan", 0);
}

static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    static char value[LINE_SIZE + 1 + MAX_PADDING];
    char *rest;
    (void)offset;
    memcpy(value, line.data, LINE_SIZE);
    if (begin_once(task, "map", strtol(value, &rest, 10)))
        return -1;
    unsigned long key = strtoul(rest, NULL, 10);
    if (faro_param_long(task, "random", 0) && getrandom(&key, sizeof key, 0) < 0)
        return faro_fail(task, "no random numbers");
    dawdle(task, "map.wait");
    faro_count(task, "Gates", "LINES", 1);
    size_t size = LINE_SIZE + (size_t)faro_param_long(task, "padding", 0);
    return faro_emit(task, faro_long((int64_t)(key % KEYS)), (faro_bytes){value, size});
}

static int partition(faro_task *task, faro_bytes key, int reducers)
{
    (void)task;
    return (int)(faro_as_long(key) % reducers);
}

static int reduce(faro_task *task, faro_bytes key, faro_values *values)
{
    int reducers = (int)faro_param_long(task, "mapreduce.job.reduces", 1);
    if (begin_once(task, "reduce", partition(task, key, reducers)))
        return -1;
    dawdle(task, "reduce.wait");
    faro_count(task, "Gates", "KEYS", 1);
    for (faro_bytes value; faro_next_value(values, &value);)
        faro_emit(task, key, (faro_bytes){value.data, LINE_SIZE});
    return 0;
}

static int reduce_cleanup(faro_task *task)
{
    return pass_gate(task, "commit", ((struct attempt *)faro_state(task))->task);
}

FARO_JOB(fault_gates, .check = check, .map = map, .partition = partition, .reduce = reduce,
         .reduce_cleanup = reduce_cleanup, .key_type = FARO_LONG,
         .state_size = sizeof(struct attempt));
