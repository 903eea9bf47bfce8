/* Preloaded. The host SICK_CLOCK has a clock that is an hour ahead. With SICK_DISK, a file that
 * starts with that text gets another first byte, or with SICK_CRASH too, its writer crashes. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    struct utsname system;
    const char *host = getenv("SICK_CLOCK");
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME && host && !uname(&system) && !strcmp(system.nodename, host))
        now->tv_sec += 3600;
    return status;
}

ssize_t write(int fd, const void *data, size_t size)
{
    const char *start = getenv("SICK_DISK");
    if (!start || size < strlen(start) || memcmp(data, start, strlen(start)) != 0)
        return syscall(SYS_write, fd, data, size);
    if (getenv("SICK_CRASH"))
        raise(SIGSEGV);
    return syscall(SYS_write, fd, "#", 1);
}
