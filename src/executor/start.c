#include "executor/start.h"

#include "base/system/word_list.h"
#include "executor/channel.h"
#include "executor/crash.h"
#include "executor/executor.h"
#include "graph/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Returns only if it cannot. */
static void become_runtime(struct wire runtime, const int *fds, size_t count)
{
    struct word_list command = {0};
    enum runtime_item item;
    for (const char *text; runtime_next(&runtime, &item, &text);) {
        if (item == RUNTIME_WORD)
            word_list_add(&command, faro_text(text));
        else
            command.text.failed |= putenv((char *)text) != 0;
    }
    for (size_t i = 0; i < count; i++) {
        word_list_printf(&command, "%d", fds[i]);
        fcntl(fds[i], F_SETFD, 0);
    }
    if (word_list_finish(&command))
        execv(command.text.data, command.words.items);
    fprintf(stderr, "cannot run %s on this host: %s\n", buffer_text(&command.text),
            strerror(errno));
    word_list_free(&command);
}

int executor_start_as_it_is(const int *fds, size_t count)
{
    close(fds[EXECUTOR_PRINTED]);
    struct channel channel = {.fd = fds[EXECUTOR_CHANNEL]};
    unsigned type;
    struct wire runtime;
    if (channel_receive(&channel, &type, &runtime) <= 0 || type != CHANNEL_RUNTIME)
        return EXIT_FAILURE;
    if (runtime.rest.size) {
        become_runtime(runtime, fds, count);
        return EXIT_FAILURE;
    }
    buffer_free(&channel.incoming);
    crash_print_backtraces();
    return executor_main(fds, count);
}

int executor_start(const int *fds, size_t count)
{
    dup2(fds[EXECUTOR_PRINTED], STDOUT_FILENO);
    dup2(fds[EXECUTOR_PRINTED], STDERR_FILENO);
    return executor_start_as_it_is(fds, count);
}
