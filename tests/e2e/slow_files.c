/* Under LD_PRELOAD, makes some files behave like a busy shared file system. slow_files.py builds
 * it, and sets its variables:
 *
 *   SLOW_PATH    the files whose absolute path contains this
 *   SLOW_MS      each call on them takes so much longer
 *   STALL_MS     the one stall, in which the calls of all processes wait, lasts so long
 *   STALL_CALL   it begins at the first such call, by the names in the table below,
 *   STALL_NAME   on a path that contains this too
 *   STALL_MARK   a symbolic link that appears then, and holds the time at which the stall ends
 *   LOOP_LOG     gets a line for each call on those files by the main thread of a rank */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* ASan calls mkdir while it starts, when its own strstr and the like do not work yet. */
static int has_started;

__attribute__((constructor)) static void start(void)
{
    has_started = 1;
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static long long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static void wait_ms(long long ms)
{
    struct timespec left = {ms / 1000, ms % 1000 * 1000000};
    while (ms > 0 && nanosleep(&left, &left) && errno == EINTR)
        continue;
}

static void stall(const char *call, const char *path)
{
    char end[32] = "";
    if (!strcmp(call, setting("STALL_CALL")) && strstr(path, setting("STALL_NAME"))) {
        snprintf(end, sizeof end, "%lld", now_ms() + strtoll(setting("STALL_MS"), NULL, 10));
        if (symlink(end, setting("STALL_MARK")))
            memset(end, 0, sizeof end);
    }
    if (*end || readlink(setting("STALL_MARK"), end, sizeof end - 1) > 0)
        wait_ms(strtoll(end, NULL, 10) - now_ms());
}

/* Executors and other children of a rank have dropped MPI's variables. */
static void log_if_on_loop(const char *call, const char *path)
{
    if (!getenv("OMPI_COMM_WORLD_RANK") || syscall(SYS_gettid) != getpid())
        return;
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
    int fd = (int)syscall(SYS_openat, AT_FDCWD, setting("LOOP_LOG"), flags, 0600);
    if (fd >= 0) {
        dprintf(fd, "%s %s\n", call, path);
        close(fd);
    }
}

/* The file is `name` in the directory `fd` or, without a name, `fd` itself. */
static void delay(const char *call, int fd, const char *name)
{
    if (!has_started)
        return;
    int saved = errno;
    char alias[32] = "/proc/self/cwd", file[2 * PATH_MAX];
    ssize_t size = 0;
    if (fd != AT_FDCWD)
        snprintf(alias, sizeof alias, "/proc/self/fd/%d", fd);
    if (*name != '/' && (size = readlink(alias, file, PATH_MAX)) < 0)
        size = 0;
    snprintf(file + size, PATH_MAX, "%s%s", size && *name ? "/" : "", name);
    if (*setting("SLOW_PATH") && strstr(file, setting("SLOW_PATH"))) {
        log_if_on_loop(call, file);
        wait_ms(strtoll(setting("SLOW_MS"), NULL, 10));
        stall(call, file);
    }
    errno = saved;
}

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define SLOW(call, fd, name, type, function, parameters, ...)                                      \
    type function parameters                                                                       \
    {                                                                                              \
        delay(call, fd, name);                                                                     \
        return REAL(function)(__VA_ARGS__);                                                        \
    }

#define CWD AT_FDCWD
typedef const char *text;

/* clang-format off */
SLOW("stat", CWD, p, int, stat, (text p, struct stat *s), p, s)
SLOW("stat", CWD, p, int, lstat, (text p, struct stat *s), p, s)
SLOW("stat", d, "", int, fstat, (int d, struct stat *s), d, s)
SLOW("stat", d, p, int, fstatat, (int d, text p, struct stat *s, int f), d, p, s, f)
SLOW("stat", d, p, int, statx, (int d, text p, int f, unsigned m, struct statx *s), d, p, f, m, s)
SLOW("stat", CWD, p, int, statvfs, (text p, struct statvfs *s), p, s)
SLOW("stat", CWD, p, int, access, (text p, int m), p, m)
SLOW("stat", CWD, p, char *, realpath, (text p, char *r), p, r)
SLOW("open", CWD, p, FILE *, fopen, (text p, text m), p, m)
SLOW("list", CWD, p, DIR *, opendir, (text p), p)
SLOW("read", d, "", ssize_t, read, (int d, void *b, size_t n), d, b, n)
SLOW("read", d, "", ssize_t, pread, (int d, void *b, size_t n, off_t o), d, b, n, o)
SLOW("write", d, "", ssize_t, write, (int d, const void *b, size_t n), d, b, n)
SLOW("write", d, "", ssize_t, pwrite, (int d, const void *b, size_t n, off_t o), d, b, n, o)
SLOW("write", d, "", int, ftruncate, (int d, off_t n), d, n)
SLOW("write", CWD, p, int, truncate, (text p, off_t n), p, n)
SLOW("sync", d, "", int, fsync, (int d), d)
SLOW("sync", d, "", int, fdatasync, (int d), d)
SLOW("touch", d, p, int, utimensat, (int d, text p, const struct timespec t[2], int f), d, p, t, f)
SLOW("mkdir", CWD, p, int, mkdir, (text p, mode_t m), p, m)
SLOW("mkdir", d, p, int, mkdirat, (int d, text p, mode_t m), d, p, m)
SLOW("remove", CWD, p, int, unlink, (text p), p)
SLOW("remove", CWD, p, int, rmdir, (text p), p)
SLOW("remove", CWD, p, int, remove, (text p), p)
SLOW("remove", d, p, int, unlinkat, (int d, text p, int f), d, p, f)
SLOW("link", CWD, q, int, link, (text p, text q), p, q)
SLOW("rename", CWD, q, int, rename, (text p, text q), p, q)
SLOW("rename", e, q, int, renameat, (int d, text p, int e, text q), d, p, e, q)
SLOW("rename", e, q, int, renameat2, (int d, text p, int e, text q, unsigned f), d, p, e, q, f)
/* clang-format on */

static int open_slowly(int directory, const char *name, int flags, va_list rest)
{
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    delay("open", directory, name);
    return REAL(openat)(directory, name, flags, mode);
}

int open(const char *name, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_slowly(AT_FDCWD, name, flags, rest);
    va_end(rest);
    return fd;
}

int openat(int directory, const char *name, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_slowly(directory, name, flags, rest);
    va_end(rest);
    return fd;
}
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
