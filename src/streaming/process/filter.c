#include "streaming/process/filter.h"
#include "base/system/descriptor.h"
#include "streaming/files/runnable.h"

#include "base/clock.h"
#include "streaming/files/command_names.h"
#include "streaming/process/reporter.h"
#include "streaming/process/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PIPE_SIZE (256 * KIB)
/* A line of stderr that has not ended by then is passed on as it is. */
#define ERROR_LINE_MAX (64 * KIB)

/* ---- Starting ---- */

/* The words start with "sh", which is left out unless the program is a script without #!. */
static int open_pipes_and_spawn(struct filter *filter, char **words, char *program,
                                const struct workplace *workplace)
{
    int *own[] = {&filter->input, &filter->output.fd, &filter->errors.fd};
    struct spawning spawning = {words, workplace->environment.words.items,
                                workplace->directory.data, .streams = {-1, -1, -1}};
    int *ends = spawning.streams, status = 0;
    for (int fd = 0, pair[2]; !status && fd < 3; fd++) {
        if (pipe2(pair, O_CLOEXEC)) {
            status = errno;
            break;
        }
        *own[fd] = pair[fd == STDIN_FILENO];
        ends[fd] = pair[fd != STDIN_FILENO];
        fcntl(*own[fd], F_SETFL, O_NONBLOCK);
        if (fd != STDERR_FILENO)
            fcntl(*own[fd], F_SETPIPE_SZ, PIPE_SIZE);
    }
    words[1] = program;
    filter->is_grep = ends_with(program, "/grep");
    if (!status)
        status = spawn_child(&spawning, &filter->workplace->children, &filter->process);
    filter->lacks_interpreter = spawning.lacks_interpreter;
    for (int fd = 0; fd < 3; fd++)
        if (ends[fd] >= 0)
            close(ends[fd]);
    return status;
}

/* As in "-file src/map.py -mapper 'python3 src/map.py'": the script now goes by another name. */
static void follow_shipped_script(char **script, const char *directory, const struct params *params)
{
    const char *name = *script && **script != '/' ? shipped_name(*script, params) : NULL;
    struct buffer path = {0};
    if (name)
        buffer_printf(&path, "%s/%s", directory, *script);
    if (name && access(buffer_text(&path), F_OK))
        *script = (char *)name;
    buffer_free(&path);
}

int filter_start(struct filter *filter, struct workplace *workplace, const char *argument)
{
    faro_task *task = filter->task;
    filter->started = true;
    append_command_name(&filter->name, filter->role, filter->command);
    filter->workplace = workplace;
    filter->looked_at = clock_now();
    filter->input = filter->output.fd = filter->errors.fd = -1;
    if (workplace_prepare(workplace, task))
        return -1;
    signal(SIGPIPE, SIG_IGN);
    struct word_list command = {0};
    struct buffer program = {0};
    word_list_add(&command, faro_text("sh"));
    split_command(filter->command, &command);
    if (argument)
        word_list_add(&command, faro_text(argument));
    int status = word_list_finish(&command) ? children_adopt_orphans(task_error(task))
                                            : error_no_memory(task_error(task));
    if (!status && !command.words.items[1])
        status = error_permanent(task_error(task), "its command is empty");
    if (!status)
        status = find_program(command.words.items[1], workplace->directory.data,
                              &task_job_spec(task)->params, &program, task_error(task));
    if (!status)
        follow_shipped_script(&command.words.items[2], workplace->directory.data,
                              &task_job_spec(task)->params);
    if (!status &&
        (errno = open_pipes_and_spawn(filter, command.words.items, program.data, workplace)))
        status = error_system(task_error(task), "%s", buffer_text(&program));
    word_list_free(&command);
    buffer_free(&program);
    if (!status)
        return 0;
    error_prefix(task_error(task), "cannot start %s", buffer_text(&filter->name));
    return task_failed(task);
}

/* ---- Its output ---- */

static int take_lines(struct filter *filter, const struct filter_output *from, faro_bytes lines)
{
    for (faro_bytes line; faro_next_line(&lines, &line);) {
        if (from == &filter->errors)
            reporter_take_line(filter->task, line, &filter->last_status);
        else if (filter->on_line(filter->context, line))
            return -1;
    }
    return task_has_failed(filter->task) ? -1 : 0;
}

static size_t whole_lines_size(faro_bytes text, size_t unsearched_from)
{
    size_t size = text.size;
    while (size > unsearched_from && text.data[size - 1] != '\n' && text.data[size - 1] != '\r')
        size--;
    return size > unsearched_from ? size : 0;
}

static int take_binary_records(struct filter *filter, bool has_ended)
{
    struct filter_output *from = &filter->output;
    faro_task *task = filter->task;
    /* Waiting for twice as much keeps the time linear, though a long record is walked again. */
    if (!has_ended && from->text.size < MIN(2 * from->unfinished, task_record_limit(task)))
        return 0;
    faro_bytes rest = buffer_bytes(&from->text);
    enum typed_bytes_state state;
    struct line record;
    for (const char *start = rest.data;
         (state = encoding_take_record(filter->encoding, &rest, &record)) == TYPED_WHOLE;
         start = rest.data)
        if (filter->on_line(filter->context, bytes_of(start, (size_t)(rest.data - start))))
            return -1;
    if (state == TYPED_MALFORMED)
        return faro_reject(task, "the %s wrote something other than -io asks for", filter->role);
    if (rest.size > task_record_limit(task))
        return faro_reject(task, "the %s wrote a record of over %llu bytes; -D %s sets the limit",
                           filter->role, (unsigned long long)task_record_limit(task),
                           PARAM_RECORD_LIMIT);
    from->unfinished = rest.size;
    buffer_drop_front(&from->text, from->text.size - rest.size);
    return 0;
}

/* Takes what is whole of the text, which was `held` bytes before the latest read. */
static int take_text(struct filter *filter, struct filter_output *from, size_t held)
{
    struct buffer *text = &from->text;
    bool has_ended = from->fd < 0;
    if (from == &filter->output && filter->encoding != ENCODING_TEXT)
        return take_binary_records(filter, has_ended);

    size_t skipped = from->after_return && text->size && *text->data == '\n';
    bool overlong = from == &filter->errors && text->size > ERROR_LINE_MAX;
    size_t whole = has_ended ? text->size : whole_lines_size(buffer_bytes(text), held);
    if (!whole && overlong)
        whole = text->size;
    if (text->size - whole > task_record_limit(filter->task))
        return faro_reject(
            filter->task, "the %s wrote a line of over %llu bytes; -D %s sets the limit",
            filter->role, (unsigned long long)task_record_limit(filter->task), PARAM_RECORD_LIMIT);
    from->after_return = whole && whole == text->size && text->data[whole - 1] == '\r';
    int status = take_lines(filter, from, bytes_of(text->data + skipped, whole - skipped));
    buffer_drop_front(text, whole);
    return status;
}

static int drain(struct filter *filter, struct filter_output *from)
{
    struct buffer *text = &from->text;
    size_t held = text->size;
    char *room = buffer_extend(text, PIPE_SIZE);
    if (!room)
        return faro_fail(filter->task, "out of memory");
    ssize_t got = read(from->fd, room, PIPE_SIZE);
    buffer_truncate(text, held + (size_t)MAX(got, 0));
    if (got < 0)
        return errno == EAGAIN || errno == EINTR
                   ? 0
                   : faro_fail(filter->task, "cannot read from the %s: %s", filter->role,
                               strerror(errno));
    if (got == 0)
        close_descriptor(&from->fd);
    from->taken += (uint64_t)got;
    /* Chatter in the background is no progress. */
    if (from == &filter->output || !filter->is_outlived)
        faro_progress(filter->task);
    return take_text(filter, from, held);
}

/* ---- Pipes that outlive it ---- */

/* What `taken` will be once the pipe is empty. */
static uint64_t written_to(const struct filter_output *pipe)
{
    int waiting = 0;
    if (pipe->fd >= 0)
        ioctl(pipe->fd, FIONREAD, &waiting);
    return pipe->taken + (uint64_t)waiting;
}

/* Takes what is in a pipe, as if it ended there. */
static int cut_off(struct filter *filter, struct filter_output *from)
{
    for (uint64_t end = written_to(from); from->fd >= 0 && from->taken < end;)
        if (drain(filter, from))
            return -1;
    if (from->fd < 0)
        return 0;
    close_descriptor(&from->fd);
    return take_text(filter, from, from->text.size);
}

static bool has_failed(const struct filter *filter)
{
    return WIFSIGNALED(filter->process.ending) || (filter->process.ending && filter->exit_matters);
}

/* A process that writes output after the command has ended is doing the command's work, so only the
 * pipe's end can show that the output is whole. One that merely sleeps is given up. */
static bool is_worth_waiting(struct filter *filter)
{
    bool may_write = filter->output.fd >= 0 && !has_failed(filter);
    if (patience_lasts(&filter->patience, filter->task, may_write))
        return true;
    if (!may_write || written_to(&filter->output) == filter->own_output)
        return false;
    if (!filter->said_it_waits)
        printf("the %s has exited, but a process that it started has yet to close its output\n",
               filter->role);
    filter->said_it_waits = true;
    return true;
}

static int look_at_process(struct filter *filter)
{
    int64_t now = clock_now();
    if (now - filter->looked_at < CHILDREN_INTERVAL)
        return 0;
    filter->looked_at = now;
    if (!children_reap(&filter->workplace->children) || filter->process.pid)
        return 0;
    if (!filter->is_outlived)
        filter->own_output = written_to(&filter->output);
    filter->is_outlived = true;
    if (is_worth_waiting(filter))
        return 0;
    filter->workplace->gave_up_processes = true;
    close_descriptor(&filter->input);
    return cut_off(filter, &filter->errors) || cut_off(filter, &filter->output) ? -1 : 0;
}

/* Waits a while for one of the pipes to be ready, and drains what has come. */
static int wait_and_drain(struct filter *filter)
{
    struct pollfd pipes[] = {{filter->errors.fd, POLLIN, 0},
                             {filter->output.fd, POLLIN, 0},
                             {filter->input, POLLOUT, 0}};
    if (poll(pipes, COUNT_OF(pipes), CHILDREN_INTERVAL / MILLISECOND) < 0 && errno != EINTR)
        return faro_fail(filter->task, "cannot wait for the %s: %s", filter->role, strerror(errno));
    if ((pipes[0].revents && drain(filter, &filter->errors)) ||
        (pipes[1].revents && drain(filter, &filter->output)))
        return -1;
    return look_at_process(filter);
}

/* ---- Its input ---- */

/* Once the command has stopped reading, the rest is dropped; its exit status decides what that
 * means. */
static int send_all(struct filter *filter, faro_bytes bytes)
{
    while (bytes.size && filter->input >= 0) {
        if (wait_and_drain(filter))
            return -1;
        ssize_t put = filter->input < 0 ? 0 : write(filter->input, bytes.data, bytes.size);
        if (put > 0) {
            bytes = bytes_after(bytes, (size_t)put);
            filter->patience = (struct patience){0};
            faro_progress(filter->task);
        } else if (!put || (errno != EAGAIN && errno != EINTR)) {
            filter->stopped_reading = true;
            return filter_finish(filter);
        }
    }
    return 0;
}

int filter_flush(struct filter *filter, faro_bytes more)
{
    if (filter->feed.failed)
        return faro_fail(filter->task, "out of memory");
    faro_bytes fed = buffer_bytes(&filter->feed);
    filter->feed.size = 0;
    return send_all(filter, fed) || send_all(filter, more) ? -1 : 0;
}

/* ---- Ending ---- */

static int judge_ending(struct filter *filter)
{
    int ending = filter->process.ending;
    struct buffer how = {0};
    if (WIFSIGNALED(ending))
        buffer_printf(&how, "died of signal %d (%s)", WTERMSIG(ending),
                      strsignal(WTERMSIG(ending)));
    else if (WEXITSTATUS(ending))
        buffer_printf(&how, "exited with status %d", WEXITSTATUS(ending));
    if (filter->last_status.size && how.size)
        buffer_printf(&how, " after it reported '%s'", filter->last_status.data);
    if (filter->lacks_interpreter && how.size)
        buffer_printf(&how, "; its first line does not start with #!, so sh ran it");
    if (filter->is_grep && WIFEXITED(ending) && WEXITSTATUS(ending) == 1)
        buffer_printf(&how, ", as grep does when no line matches; "
                            "-D stream.non.zero.exit.is.failure=false allows that");
    if (runnable_trouble() && how.size)
        buffer_printf(&how, "; if it could not run or load a shipped file: %s", runnable_trouble());
    const char *name = buffer_text(&filter->name);
    int status = 0;
    if (has_failed(filter))
        status = faro_fail(filter->task, "%s %s", name, buffer_text(&how));
    else if (filter->stopped_reading && !filter->may_stop_reading)
        status = faro_fail(filter->task, "%s ended before it had read all its input", name);
    else if (filter->output.unfinished)
        status = faro_reject(
            filter->task, "the output of %s ends inside a record, or is not as -io asks for", name);
    buffer_free(&how);
    return status;
}

int filter_finish(struct filter *filter)
{
    if (filter->feed.size && filter_flush(filter, FARO_EMPTY))
        return -1;
    if (filter->finished)
        return task_has_failed(filter->task) ? -1 : 0;
    filter->finished = true;
    close_descriptor(&filter->input);
    while (filter->output.fd >= 0 || filter->errors.fd >= 0)
        if (wait_and_drain(filter))
            return -1;
    return child_wait(&filter->workplace->children, &filter->process, task_error(filter->task))
               ? task_failed(filter->task)
               : judge_ending(filter);
}

void filter_free(struct filter *filter)
{
    if (!filter->started)
        return;
    child_kill(&filter->workplace->children, &filter->process);
    close_descriptor(&filter->input);
    close_descriptor(&filter->output.fd);
    close_descriptor(&filter->errors.fd);
    buffer_free(&filter->name);
    buffer_free(&filter->feed);
    buffer_free(&filter->output.text);
    buffer_free(&filter->errors.text);
    buffer_free(&filter->last_status);
    filter->started = false;
}
