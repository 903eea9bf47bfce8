#include "executor/symbols.h"

#include "base/bytes.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_ADDRESSES 64
#define PATIENCE_SECONDS 20
#define CANNOT_RUN 127

static const struct link_map *look_up(uintptr_t address, Dl_info *info)
{
    void *module = NULL;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return dladdr1((void *)address, info, &module, RTLD_DL_LINKMAP) ? module : NULL;
}

const void *symbols_module_of(uintptr_t address)
{
    Dl_info info;
    return look_up(address, &info);
}

void symbols_place(struct frame *frame, uintptr_t address)
{
    Dl_info info;
    const struct link_map *module = look_up(address, &info);
    *frame = (struct frame){.module = module,
                            .module_path = module ? info.dli_fname : "no known code",
                            .offset = address - (module ? module->l_addr : 0),
                            .place_count = 1};
    frame->places[0] =
        (struct source_place){module && info.dli_sname ? info.dli_sname : UNKNOWN_FUNCTION, ""};
}

/* A job's library has no name but its descriptor, so the tool gets each module as its stdin. Unlike
 * fork and posix_spawn's file actions, vfork leaves the heap alone. */
static pid_t start_tool(const struct link_map *module, char *const *command, int output)
{
    int file = open(*module->l_name ? module->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    /* NOLINTBEGIN(clang-analyzer-*fork) */
    pid_t tool = file < 0 ? -1 : vfork();
    if (!tool) {
        dup2(file, STDIN_FILENO);
        dup2(output, STDOUT_FILENO);
        dup2(nowhere, STDERR_FILENO);
        alarm(PATIENCE_SECONDS);
        execvp(*command, command);
        _exit(CANNOT_RUN);
    }
    /* NOLINTEND(clang-analyzer-*fork) */
    close(file);
    close(nowhere);
    return tool;
}

/* NULL if the tool cannot be run. The answer lasts. */
static char *ask_tool(const struct link_map *module, char *const *command)
{
    static char answers[256 * KIB];
    static size_t used;
    char *answer = answers + used;
    int ends[2], ending = 0;
    if (pipe2(ends, O_CLOEXEC))
        return NULL;
    pid_t tool = start_tool(module, command, ends[1]);
    close(ends[1]);
    for (ssize_t got;
         (got = TEMP_FAILURE_RETRY(read(ends[0], answers + used, sizeof answers - 1 - used))) > 0;)
        used += (size_t)got;
    used += used < sizeof answers - 1;
    close(ends[0]);
    if (tool > 0)
        waitpid(tool, &ending, 0);
    return WIFEXITED(ending) && WEXITSTATUS(ending) == CANNOT_RUN ? NULL : answer;
}

/* The tool writes "??:0" or "job.c:?" for no line, and may add " (discriminator 3)". */
static const char *tidy_line(char *line)
{
    char *remark = strstr(line, " (discriminator");
    if (remark)
        *remark = '\0';
    return starts_with(line, "??") || ends_with(line, ":?") || ends_with(line, ":0") ? "" : line;
}

/* For each address: itself, and then two lines for each function. */
static void take_answer(char *answer, struct frame **frames, size_t count)
{
    struct frame *frame = NULL;
    size_t taken = 0, places = 0;
    for (char *function, *line; (function = strsep(&answer, "\n"));) {
        if (starts_with(function, "0x") && taken < count) {
            frame = frames[taken++];
            places = 0;
        } else if (frame && (line = strsep(&answer, "\n"))) {
            struct source_place place = {function, tidy_line(line)};
            /* In a stripped file, it takes any function for the exported one before it. */
            if (!strcmp(function, UNKNOWN_FUNCTION) || (!*place.line && starts_with(line, "??")))
                continue;
            frame->place_count = places = MIN(places + 1, MOST_INLINED);
            frame->places[places - 1] = place;
        }
    }
}

static bool name_frames_of(const struct link_map *module, struct frame *frames, size_t count)
{
    static char *const start[] = {"addr2line", "-a", "-f", "-i", "-C", "-e", "/proc/self/fd/0"};
    char *command[COUNT_OF(start) + MOST_ADDRESSES + 1] = {0}, offsets[MOST_ADDRESSES][24];
    struct frame *asked[MOST_ADDRESSES];
    size_t asked_count = 0;
    memcpy(command, start, sizeof start);
    for (size_t i = 0; i < count && asked_count < MOST_ADDRESSES; i++) {
        if (frames[i].module != module)
            continue;
        snprintf(offsets[asked_count], sizeof *offsets, "%zx", frames[i].offset);
        command[COUNT_OF(start) + asked_count] = offsets[asked_count];
        asked[asked_count++] = &frames[i];
    }
    char *answer = ask_tool(module, command);
    take_answer(answer, asked, asked_count);
    return answer;
}

bool symbols_name(struct frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (frames[first].module != frames[i].module)
            first++;
        if (first == i && frames[i].module && !name_frames_of(frames[i].module, frames, count))
            return false;
    }
    return true;
}
