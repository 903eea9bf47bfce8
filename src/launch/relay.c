#include "launch/relay.h"

#include "base/clock.h"
#include "base/system/descriptor.h"
#include "base/system/process.h"
#include "net/transport.h"
#include "report/bulletin.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define ESCAPE '+'

int relay_export(const struct launch *launch, struct error *error)
{
    char text[128];
    snprintf(text, sizeof text, "%" PRIu64 ",%" PRId64 ",%d,%d,%d,%d,%zu,%d", launch->id,
             launch->time, launch->restarts, launch->columns, launch->offered,
             launch->mode_is_guess, launch->ledger_size, (int)getpid());
    return setenv(RELAY_VARIABLE, text, true) ? error_no_memory(error) : 0;
}

static uint64_t next_number(char **text)
{
    uint64_t number = strtoull(*text, text, 10);
    *text += **text == ',';
    return number;
}

static void leave_if_in_wrong_mode(struct world *world)
{
    if (!transport_suits_other_mode(world))
        return;
    /* Not stdout, which a command may have replaced by now. */
    FILE *launcher = fdopen(STDOUT_FILENO, "w");
    if (launcher)
        relay_record_write(launcher, RELAY_OTHER_MODE, "");
    world_stop(world, true, EXIT_SUCCESS);
    _exit(EXIT_SUCCESS);
}

bool relay_import(struct launch *launch)
{
    char *text = getenv(RELAY_VARIABLE);
    if (!text)
        return false;
    launch->id = next_number(&text);
    launch->time = (int64_t)next_number(&text);
    launch->restarts = (int)next_number(&text);
    launch->columns = (int)next_number(&text);
    launch->offered = (enum recovery)next_number(&text);
    launch->mode_is_guess = next_number(&text);
    launch->ledger_size = next_number(&text);
    process_watch_launcher((pid_t)next_number(&text));
    if (launch->mode_is_guess)
        world_on_meeting(leave_if_in_wrong_mode);
    unsetenv(RELAY_VARIABLE);
    transport_show_devices();
    return true;
}

int relay_read_ledger(const struct launch *launch, struct buffer *to, struct error *error)
{
    char piece[16 * KIB];
    for (size_t left = world_is_first_rank() ? launch->ledger_size : 0, size; left; left -= size) {
        size = MIN(left, sizeof piece);
        if (read_all(STDIN_FILENO, piece, size))
            return error_system(error, "cannot read the server's jobs from its launcher");
        buffer_append(to, piece, size);
    }
    return to->failed ? error_no_memory(error) : 0;
}

void relay_escape_argument(const char *argument, struct buffer *to)
{
    size_t size = strlen(argument);
    bool at_risk = !size || strchr("+:\"", *argument) || argument[size - 1] == '"' ||
                   (*argument == '-' && strstr(argument, "mca"));
    if (at_risk)
        buffer_printf(to, "%c%s%c", ESCAPE, argument, ESCAPE);
    else
        buffer_printf(to, "%s", argument);
}

void relay_unescape_arguments(char **arguments)
{
    for (; *arguments; arguments++) {
        if (**arguments == ESCAPE) {
            (*arguments)[strlen(*arguments) - 1] = '\0';
            ++*arguments;
        }
    }
}

static void relay_text(struct console *console, FILE *stream, const char *text)
{
    relay_record_write(console->launcher,
                       stream == stderr ? RELAY_STDERR
                       : console->json  ? RELAY_RESULT
                                        : RELAY_STDOUT,
                       text);
}

static void relay_progress(struct observer *observer, const struct job_progress *progress)
{
    struct console *console = (struct console *)observer;
    bool has_news = progress && progress->finished > console->said_finished;
    if (has_news || !console->said_alive_at || clock_now() - console->said_alive_at >= SECOND) {
        char text[24];
        console->said_alive_at = clock_now();
        console->said_finished = has_news ? progress->finished : console->said_finished;
        snprintf(text, sizeof text, "%" PRIu64, console->said_finished);
        relay_record_write(console->launcher, RELAY_ALIVE, text);
    }
    console->plain.progress(observer, progress);
}

static void relay_ending(struct observer *observer, const struct job_ending *ending)
{
    struct console *console = (struct console *)observer;
    char text[32];
    console->plain.ended(observer, ending);
    snprintf(text, sizeof text, "%d %d", ending->status, ending->lost_ranks);
    relay_record_write(console->launcher, RELAY_STATUS, text);
}

static void relay_restart(struct observer *observer, const char *cause)
{
    relay_record_write(((struct console *)observer)->launcher, RELAY_RESTART, cause);
}

/* The text needs room for two letters a byte, and its end. */
static void spell(faro_bytes bytes, char *text)
{
    for (size_t i = 0; i < bytes.size; i++) {
        *text++ = (char)('a' + ((unsigned char)bytes.data[i] >> 4));
        *text++ = (char)('a' + (bytes.data[i] & 15));
    }
    *text = '\0';
}

faro_bytes relay_unspell(char *text)
{
    size_t size = 0;
    for (const char *pair = text; pair[0] && pair[1]; pair += 2)
        text[size++] = (char)((pair[0] - 'a') << 4 | (pair[1] - 'a'));
    return bytes_of(text, size);
}

static void relay_entry(struct console *console, faro_bytes entry)
{
    char *text = malloc(2 * entry.size + 1);
    if (!text)
        return;
    spell(entry, text);
    relay_record_write(console->launcher, RELAY_ENTRY, text);
    free(text);
}

static void relay_news(struct console *console, const char *line)
{
    relay_record_write(console->launcher, RELAY_NEWS, line);
}

void relay_console(struct console *console)
{
    console->launcher = stdout;
    console->plain = console->observer;
    console->write = relay_text;
    console->observer.progress = relay_progress;
    console->observer.ended = relay_ending;
    console->observer.restart = relay_restart;
    console->keep_entry = relay_entry;
    if (console->bulletin)
        console->bulletin->relay = relay_news;
}

static ssize_t write_bytes(void *launcher, const char *bytes, size_t size)
{
    char text[2 * KIB + 1];
    for (size_t at = 0; at < size; at += KIB) {
        spell(bytes_of(bytes + at, MIN(size - at, KIB)), text);
        relay_record_write(launcher, RELAY_BYTES, text);
    }
    return (ssize_t)size;
}

static ssize_t write_complaint(void *launcher, const char *bytes, size_t size)
{
    char *text = strndup(bytes, size);
    if (text)
        relay_record_write(launcher, RELAY_STDERR, text);
    free(text);
    return (ssize_t)size;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static ssize_t refuse_reading(void *unused, char *room, size_t size)
{
    (void)unused, (void)room, (void)size;
    errno = EREMOTE;
    return -1;
}

int relay_standard_streams(void)
{
    FILE *in = fopencookie(NULL, "r", (cookie_io_functions_t){.read = refuse_reading});
    FILE *out = fopencookie(stdout, "w", (cookie_io_functions_t){.write = write_bytes});
    FILE *err = fopencookie(stdout, "w", (cookie_io_functions_t){.write = write_complaint});
    if (!in || !out || !err || setvbuf(err, NULL, _IOLBF, 0))
        return -1;
    stdin = in;
    stdout = out;
    stderr = err;
    return 0;
}
