#include "base/process.h"

#include "base/descriptor.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* As proc_pid_stat(5) numbers them. */
enum stat_field { STATE = 3, PARENT = 4, THREADS = 20, BIRTH = 22, IGNORED_SIGNALS = 33 };

static int open_file(pid_t pid, const char *file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static const char *field_of(const char *name_end, enum stat_field wanted)
{
    const char *space = name_end + 1;
    for (unsigned field = STATE; space && field < wanted; field++)
        space = strchr(space + 1, ' ');
    return space && *space ? space + 1 : "";
}

struct process process_find(pid_t pid)
{
    char line[1024] = "";
    int fd = open_file(pid, "stat");
    if (fd < 0)
        return (struct process){0};
    /* The line is "PID (NAME) STATE ...", and a name may hold anything. */
    const char *name = read(fd, line, sizeof line - 1) > 0 ? strchr(line, '(') : NULL;
    const char *name_end = strrchr(line, ')');
    close(fd);
    if (!name || !name_end)
        return (struct process){0};
    struct process process = {
        .pid = pid,
        .parent = (pid_t)strtol(field_of(name_end, PARENT), NULL, 10),
        .has_ended = *field_of(name_end, STATE) == 'Z',
        .threads = strtoull(field_of(name_end, THREADS), NULL, 10),
        .born = strtoull(field_of(name_end, BIRTH), NULL, 10),
        .ignored_signals = strtoull(field_of(name_end, IGNORED_SIGNALS), NULL, 10),
    };
    snprintf(process.name, sizeof process.name, "%.*s", (int)(name_end - name - 1), name + 1);
    return process;
}

bool process_lives(const struct process *process)
{
    struct process now = process_find(process->pid);
    return now.pid && now.born == process->born && !now.has_ended;
}

struct buffer process_read(pid_t pid, const char *file)
{
    struct buffer content = {0};
    int fd = open_file(pid, file);
    if (fd >= 0) {
        read_to_end(fd, &content);
        close(fd);
    }
    return content;
}
