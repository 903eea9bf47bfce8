#include "launch/relay.h"

#include "base/clock.h"
#include "net/transport.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define ESCAPE '+'

int relay_export(const struct launch *launch, struct error *error)
{
    char text[80];
    snprintf(text, sizeof text, "%" PRIu64 ",%" PRId64 ",%d,%d", launch->id, launch->time,
             launch->restarts, launch->columns);
    return setenv(RELAY_VARIABLE, text, true) ? error_no_memory(error) : 0;
}

static uint64_t next_number(char **text)
{
    uint64_t number = strtoull(*text, text, 10);
    *text += **text == ',';
    return number;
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
    unsetenv(RELAY_VARIABLE);
    transport_show_devices();
    return true;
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
    if (!console->said_alive_at || clock_now() - console->said_alive_at >= SECOND) {
        console->said_alive_at = clock_now();
        relay_record_write(console->launcher, RELAY_ALIVE, "");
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

void relay_console(struct console *console)
{
    console->launcher = stdout;
    console->plain = console->observer;
    console->write = relay_text;
    console->observer.progress = relay_progress;
    console->observer.ended = relay_ending;
}

static ssize_t write_bytes(void *launcher, const char *bytes, size_t size)
{
    char text[2 * KIB + 1];
    for (size_t at = 0; at < size;) {
        char *end = text;
        for (; at < size && end < text + 2 * KIB; at++) {
            *end++ = (char)('a' + ((unsigned char)bytes[at] >> 4));
            *end++ = (char)('a' + (bytes[at] & 15));
        }
        *end = '\0';
        relay_record_write(launcher, RELAY_BYTES, text);
    }
    return (ssize_t)size;
}

void relay_print_bytes(const char *text)
{
    for (; text[0] && text[1]; text += 2)
        putchar_unlocked((text[0] - 'a') << 4 | (text[1] - 'a'));
    fflush(stdout);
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
