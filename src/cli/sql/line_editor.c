#include "cli/sql/line_editor.h"

#include "base/system/library_function.h"
#include "cli/options/file_options.h"

#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#define LIBRARY_VARIABLE "FARO_READLINE"
#define HISTORY_FILE ".faro_history"
#define HISTORY_LINES 1000

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1};
static sigjmp_buf before_reading;

static void load_library(struct line_editor *editor, const char *name)
{
    const struct library_function functions[] = {
        {"readline", (void *)&editor->readline},
        {"add_history", (void *)&editor->add_history},
        {"read_history", (void *)&editor->read_history},
        {"write_history", (void *)&editor->write_history},
        {"stifle_history", (void *)&editor->stifle_history},
    };
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library || !find_functions(library, functions, COUNT_OF(functions)))
        *editor = (struct line_editor){0};
}

/* The libraries go by the user's character set, and Faro's own code by none. */
static void use_users_locale(bool is_on)
{
    setlocale(LC_CTYPE, is_on ? "" : "C");
}

void line_editor_open(struct line_editor *editor)
{
    static const char *const libraries[] = {"libreadline.so.8", "libreadline.so.7", "libedit.so.2",
                                            "libedit.so.0"};
    const char *named = from_environment(LIBRARY_VARIABLE), *home = from_environment("HOME");
    *editor = (struct line_editor){0};
    /* They would echo into the results. */
    if (!isatty(STDOUT_FILENO))
        return;
    for (size_t i = 0; !editor->readline && i < (named ? 1 : COUNT_OF(libraries)); i++)
        load_library(editor, named ? named : libraries[i]);
    if (!editor->readline || !home)
        return;
    buffer_printf(&editor->history_file, "%s/" HISTORY_FILE, home);
    use_users_locale(true);
    editor->read_history(buffer_text(&editor->history_file));
    editor->stifle_history(HISTORY_LINES);
    use_users_locale(false);
}

/* Neither library has another way out of a line. */
static void leave_line(int signal_number)
{
    siglongjmp(before_reading, signal_number);
}

static bool read_plainly(const char *prompt, struct buffer *to)
{
    size_t before = to->size;
    char byte;
    fputs(prompt, stderr);
    for (ssize_t got; (got = read(STDIN_FILENO, &byte, 1)) != 0;) {
        if ((got < 0 && errno != EINTR) || (got > 0 && byte == '\n'))
            return got > 0;
        buffer_append(to, &byte, got > 0);
    }
    return to->size > before;
}

static bool read_line(const struct line_editor *editor, const char *prompt, struct buffer *to)
{
    if (!editor->readline)
        return read_plainly(prompt, to);
    char *line = editor->readline(prompt);
    bool has_line = line;
    buffer_printf(to, "%s", line ? line : "");
    free(line);
    return has_line;
}

static enum line_outcome read_until_signal(const struct line_editor *editor, const char *prompt,
                                           struct buffer *to)
{
    switch (sigsetjmp(before_reading, true)) {
    case 0:
        break;
    case SIGINT:
        return LINE_INTERRUPTED;
    default:
        return LINE_STOPPED;
    }
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &(struct sigaction){.sa_handler = leave_line}, NULL);
    enum line_outcome outcome = read_line(editor, prompt, to) ? LINE_READ : LINE_END;
    /* No jump may come once this function has returned. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    return outcome;
}

enum line_outcome line_editor_read(struct line_editor *editor, const char *prompt,
                                   struct buffer *to)
{
    struct sigaction usual[COUNT_OF(stop_signals)];
    struct termios modes;
    sigset_t mask;
    bool has_modes = !tcgetattr(STDIN_FILENO, &modes);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], NULL, &usual[i]);
    use_users_locale(true);
    enum line_outcome outcome = read_until_signal(editor, prompt, to);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &usual[i], NULL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    use_users_locale(false);
    if (outcome != LINE_READ && has_modes)
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    if (outcome != LINE_READ)
        fputs("\n", stderr);
    buffer_append(to, "\n", outcome == LINE_READ);
    return outcome;
}

void line_editor_remember(struct line_editor *editor, const char *text)
{
    use_users_locale(true);
    if (editor->add_history)
        editor->add_history(text);
    use_users_locale(false);
}

void line_editor_close(struct line_editor *editor)
{
    mode_t usual = umask(S_IRWXG | S_IRWXO);
    use_users_locale(true);
    if (editor->history_file.size && !editor->history_file.failed)
        editor->write_history(editor->history_file.data);
    use_users_locale(false);
    umask(usual);
    buffer_free(&editor->history_file);
}
