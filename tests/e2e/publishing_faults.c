/* Preloaded into a process that changes a warehouse. With KILL_AT_STEP=N, it is killed before its
 * Nth rename or removal in faro-warehouse. With STOP_BEFORE_PUBLISHING, it stops
 * once, just before it gives a manifest its name. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *next_step(const char *function, const char *path)
{
    static long steps;
    const char *last = getenv("KILL_AT_STEP");
    /* The files of a piece are many, and all alike. */
    if (last && strstr(path, "faro-warehouse") && !strstr(path, ".gone/") &&
        ++steps == strtol(last, NULL, 10))
        raise(SIGKILL);
    return dlsym(RTLD_NEXT, function);
}

int renameat2(int from_directory, const char *from, int to_directory, const char *to,
              unsigned flags)
{
    static int calls;
    if (getenv("STOP_BEFORE_PUBLISHING") && !calls++)
        raise(SIGSTOP);
    int (*real)(int, const char *, int, const char *, unsigned) = next_step("renameat2", to);
    return real(from_directory, from, to_directory, to, flags);
}

int rename(const char *from, const char *to)
{
    int (*real)(const char *, const char *) =
        access(from, F_OK) ? dlsym(RTLD_NEXT, "rename") : next_step("rename", to);
    return real(from, to);
}

int remove(const char *path)
{
    int (*real)(const char *) =
        access(path, F_OK) ? dlsym(RTLD_NEXT, "remove") : next_step("remove", path);
    return real(path);
}
