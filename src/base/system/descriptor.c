#include "base/system/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define AT_CURRENT UINT64_MAX

int read_all_at(int fd, void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        char *to = (char *)data + done;
        ssize_t got = offset == AT_CURRENT ? read(fd, to, size - done)
                                           : pread(fd, to, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            errno = ENODATA;
        if (got <= 0 && errno != EINTR)
            return -1;
    }
    return 0;
}

int write_all_at(int fd, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        const char *from = (const char *)data + done;
        ssize_t put = offset == AT_CURRENT ? write(fd, from, size - done)
                                           : pwrite(fd, from, size - done, (off_t)(offset + done));
        if (put >= 0)
            done += (size_t)put;
        else if (errno != EINTR)
            return -1;
    }
    return 0;
}

int read_all(int fd, void *data, size_t size)
{
    return read_all_at(fd, data, size, AT_CURRENT);
}

int write_all(int fd, const void *data, size_t size)
{
    return write_all_at(fd, data, size, AT_CURRENT);
}

int read_to_end(int fd, struct buffer *to)
{
    char chunk[16384];
    for (ssize_t got; (got = read(fd, chunk, sizeof chunk)) != 0;) {
        if (got > 0)
            buffer_append(to, chunk, (size_t)got);
        else if (errno != EINTR)
            return -1;
    }
    errno = ENOMEM;
    return to->failed ? -1 : 0;
}

void close_descriptor(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int open_nameless_file(const char *directory, struct error *error)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s/faro-spool-XXXXXX", directory);
    int fd = path.failed ? -1 : mkostemp(path.data, O_CLOEXEC);
    bool failed = fd < 0 || unlink(path.data);
    if (failed)
        error_system(error, "cannot use %s for scratch", directory);
    if (failed && fd >= 0)
        close(fd);
    buffer_free(&path);
    return failed ? -1 : fd;
}
