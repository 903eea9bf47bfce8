#include "base/system/process.h"

#include "base/hash.h"
#include "base/system/descriptor.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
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

static struct process read_status(pid_t pid, const char *file)
{
    char line[1024] = "";
    int fd = open_file(pid, file);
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
        .is_busy = *field_of(name_end, STATE) == 'R' || *field_of(name_end, STATE) == 'D',
        .threads = strtoull(field_of(name_end, THREADS), NULL, 10),
        .born = strtoull(field_of(name_end, BIRTH), NULL, 10),
        .ignored_signals = strtoull(field_of(name_end, IGNORED_SIGNALS), NULL, 10),
    };
    snprintf(process.name, sizeof process.name, "%.*s", (int)(name_end - name - 1), name + 1);
    return process;
}

struct process process_find(pid_t pid)
{
    return read_status(pid, "stat");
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

void process_kill_tree(pid_t pid)
{
    char file[32];
    snprintf(file, sizeof file, "task/%d/children", pid);
    kill(pid, SIGSTOP);
    struct buffer children = process_read(pid, file);
    char *rest = children.data;
    for (long child; rest && (child = strtol(rest, &rest, 10)) > 0;)
        process_kill_tree((pid_t)child);
    buffer_free(&children);
    kill(pid, SIGKILL);
}

uint64_t hash_of_this_program(void)
{
    struct buffer code = {0};
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        read_to_end(fd, &code);
        close(fd);
    }
    uint64_t hash = hash_bytes(buffer_bytes(&code));
    buffer_free(&code);
    return hash;
}

bool process_file_holds(pid_t pid, const char *file, const char *text)
{
    struct buffer content = process_read(pid, file);
    bool holds = memmem(buffer_text(&content), content.size, text, strlen(text));
    buffer_free(&content);
    return holds;
}

static size_t visit_listed(const char *directory, bool (*visit)(pid_t pid, void *context),
                           void *context)
{
    size_t count = 0;
    DIR *processes = opendir(directory);
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        count += pid > 0 && visit(pid, context);
    }
    if (processes)
        closedir(processes);
    return count;
}

size_t process_visit_all(bool (*visit)(pid_t pid, void *context), void *context)
{
    return visit_listed("/proc", visit, context);
}

static bool thread_is_busy(pid_t thread, void *pid)
{
    char file[32];
    snprintf(file, sizeof file, "task/%d/stat", thread);
    return read_status(*(pid_t *)pid, file).is_busy;
}

bool process_has_busy_thread(pid_t pid)
{
    char threads[32];
    snprintf(threads, sizeof threads, "/proc/%d/task", pid);
    return visit_listed(threads, thread_is_busy, &pid);
}

void process_drop_descriptors_unless(bool (*is_kept)(int fd, void *context), void *context)
{
    DIR *open_fds = opendir("/proc/self/fd");
    for (struct dirent *entry; open_fds && (entry = readdir(open_fds));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(open_fds) && !is_kept(fd, context))
            close(fd);
    }
    if (open_fds)
        closedir(open_fds);
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
}

static bool is_same_descriptor(int fd, void *other)
{
    return fd == *(int *)other;
}

void process_drop_descriptors_except(int kept)
{
    process_drop_descriptors_unless(is_same_descriptor, &kept);
}

static struct process launcher;

void process_watch_launcher(pid_t pid)
{
    launcher = process_find(getppid());
    while (launcher.pid && launcher.pid != pid)
        launcher = process_find(launcher.parent);
}

bool process_launcher_is_gone(void)
{
    return launcher.pid && !process_lives(&launcher);
}
