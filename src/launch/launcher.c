#include "launch/launcher.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/stop_signals.h"
#include "launch/relay.h"
#include "launch/roll_call.h"
#include "net/world.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define MAX_RESTARTS 3
#define TURN (20 * MILLISECOND)
#define STOP_PATIENCE (10 * SECOND)
#define EXIT_GRACE (3 * SECOND)
#define ROLL_CALL_PATIENCE (10 * SECOND)
#define HELD_ERRORS_MAX (16 * KIB)

/* One mpirun, as the launcher follows it. */
struct watch {
    struct mpirun mpirun;
    struct console *console;
    struct buffer records, result, errors;
    /* Held back until the ranks are up, so that a start which is tried again makes no noise. */
    struct buffer early_errors;
    bool alive, ended, lost_ranks, stop_sent;
    enum exit_status status;
    int64_t silence, stopping_for;
};

static void take_record(struct watch *watch, char type, char *text)
{
    if (!watch->alive)
        fputs(buffer_text(&watch->early_errors), stderr);
    buffer_free(&watch->early_errors);
    watch->alive = true;
    watch->silence = 0;
    if (type == RELAY_STDERR) {
        console_relay(watch->console, text);
    } else if (type == RELAY_STDOUT) {
        fputs(text, stdout);
        fflush(stdout);
    } else if (type == RELAY_BYTES) {
        relay_print_bytes(text);
    } else if (type == RELAY_RESULT) {
        /* A master that dies before its status must not leave a second result behind. */
        buffer_truncate(&watch->result, 0);
        buffer_printf(&watch->result, "%s", text);
    } else if (type == RELAY_STATUS) {
        watch->ended = true;
        watch->status = (enum exit_status)strtol(text, &text, 10);
        watch->lost_ranks = strtol(text, NULL, 10);
        fputs(buffer_text(&watch->result), stdout);
        fflush(stdout);
    }
}

/* False if there was nothing to read. */
static bool read_records(struct watch *watch)
{
    char chunk[4096];
    struct buffer record = {0};
    ssize_t got = read(watch->mpirun.output, chunk, sizeof chunk);
    buffer_append(&watch->records, chunk, (size_t)MAX(got, 0));
    while (!watch->ended && relay_record_take(&watch->records, &record))
        take_record(watch, record.data[0], record.data + 1);
    buffer_free(&record);
    return got > 0;
}

static void pass_on_error_lines(struct watch *watch)
{
    struct buffer *errors = &watch->errors;
    for (char *end; errors->size && (end = memchr(errors->data, '\n', errors->size));) {
        struct buffer line = {0};
        buffer_append(&line, errors->data, (size_t)(end + 1 - errors->data));
        if (end > errors->data && !world_is_needless_alarm(buffer_text(&line)))
            console_relay(watch->console, buffer_text(&line));
        buffer_free(&line);
        buffer_drop_front(errors, (size_t)(end + 1 - errors->data));
    }
}

static bool read_errors(struct watch *watch)
{
    char chunk[4096];
    ssize_t got = read(watch->mpirun.errors, chunk, sizeof chunk);
    if (got <= 0)
        return false;
    if (!watch->alive && watch->early_errors.size < HELD_ERRORS_MAX)
        buffer_append(&watch->early_errors, chunk, (size_t)got);
    else if (watch->alive && !watch->ended && !watch->stop_sent)
        buffer_append(&watch->errors, chunk, (size_t)got);
    pass_on_error_lines(watch);
    return true;
}

/* Before the ranks are up, the signal would just kill them. False once patience has run out. */
static bool pass_on_stop(struct watch *watch, int64_t elapsed)
{
    if (!stop_signals_seen())
        return true;
    if (watch->alive && !watch->stop_sent && watch->mpirun.pid)
        watch->stop_sent = !kill(watch->mpirun.pid, SIGUSR1);
    watch->stopping_for += elapsed;
    return watch->stopping_for < STOP_PATIENCE && stop_signals_seen() < 3;
}

/* Returns when the job has ended, or mpirun has, or no master has spoken for too long. */
static void follow(struct watch *watch, int64_t start_patience, int64_t patience)
{
    struct pollfd fds[] = {{watch->mpirun.output, POLLIN, 0}, {watch->mpirun.errors, POLLIN, 0}};
    for (int64_t before = clock_now(); !watch->ended;) {
        bool exited = mpirun_has_exited(&watch->mpirun);
        bool had_errors = read_errors(watch), had_records = read_records(watch);
        if (!had_errors && !had_records) {
            if (exited)
                return;
            poll(fds, COUNT_OF(fds), TURN / MILLISECOND);
            for (size_t i = 0; i < COUNT_OF(fds); i++)
                if (fds[i].revents == POLLHUP)
                    fds[i].fd = -1;
        }
        /* Time that the launcher itself spent stopped does not count. */
        int64_t now = clock_now(), elapsed = MIN(now - before, 10 * TURN);
        before = now;
        watch->silence += elapsed;
        if (!pass_on_stop(watch, elapsed) ||
            watch->silence > (watch->alive ? patience : start_patience))
            return;
    }
}

static int run_once(struct watch *watch, const struct launch *launch, struct placement placement,
                    char *const *arguments, struct error *error)
{
    if (relay_export(launch, error))
        return -1;
    int status = mpirun_start(&watch->mpirun, placement, arguments, error);
    /* A rank lost during MPI's start leaves the others waiting for ever. Several standbys in a row
     * may be silent too. A slow start is given longer each time. */
    int64_t timeout = watch->console->settings->rank_timeout;
    int64_t start =
        (watch->mpirun.on_one_host ? 3 : 60) * SECOND + (int64_t)placement.ranks * SECOND / 4;
    if (!status)
        follow(watch, (start + timeout) << launch->restarts, 5 * timeout + 3 * SECOND);
    mpirun_end(&watch->mpirun, watch->ended && !watch->lost_ranks ? EXIT_GRACE : 0);
    buffer_free(&watch->records);
    buffer_free(&watch->result);
    buffer_free(&watch->errors);
    return status;
}

static void prepare_restart(struct placement *placement, struct roll_call *call,
                            struct console *console)
{
    struct buffer notice = {0};
    buffer_printf(&notice, "all ranks are lost; starting them again");
    if (roll_call_take(call, placement, ROLL_CALL_PATIENCE + console->settings->rank_timeout))
        buffer_printf(&notice, ", without %s", buffer_text(&call->absent));
    console->observer.notice(&console->observer, buffer_text(&notice));
    buffer_free(&notice);
}

static enum exit_status launch_until_ended(struct placement placement, char *const *arguments,
                                           struct console *console, struct roll_call *call)
{
    struct launch launch = {.time = clock_read(CLOCK_REALTIME), .columns = console->columns};
    launch.id = hash_words((uint64_t)launch.time, (uint64_t)getpid()) | 1;
    stop_signals_catch();
    signal(SIGCHLD, SIG_DFL);
    for (struct error error;; launch.restarts++) {
        struct watch watch = {.console = console};
        bool failed = run_once(&watch, &launch, placement, arguments, &error);
        if (!failed && !watch.ended && watch.alive && console->settings->launch_once)
            failed = error_set(&error, "rank 0 was lost");
        if (!failed && !watch.ended && launch.restarts == MAX_RESTARTS)
            failed = error_set(&error, "mpirun %s %d times\n%s",
                               watch.alive ? "lost the whole job" : "failed to start the ranks",
                               MAX_RESTARTS + 1, buffer_text(&watch.early_errors));
        buffer_free(&watch.early_errors);
        if (watch.ended)
            return watch.status;
        if (stop_signals_seen() || failed) {
            enum exit_status status = stop_signals_seen() ? STATUS_STOPPED : STATUS_FAILED;
            observer_end_without_master(
                &console->observer, status,
                status == STATUS_STOPPED ? "stopped by a signal" : error.message, launch.time);
            return status;
        }
        if (watch.alive)
            prepare_restart(&placement, call, console);
    }
}

enum exit_status launch_ranks(struct placement placement, char *const *arguments,
                              struct console *console)
{
    struct roll_call call = {0};
    enum exit_status status = launch_until_ended(placement, arguments, console, &call);
    roll_call_free(&call);
    return status;
}
