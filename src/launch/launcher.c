#include "launch/launcher.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/system/stop_signals.h"
#include "launch/relay.h"
#include "launch/roll_call.h"
#include "launch/transport_choice.h"
#include "net/world.h"
#include "report/bulletin.h"
#include "serve/ledger.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

/* In a row, while the job gets no further. */
#define MAX_RESTARTS 3
#define FAILED_STARTS_ON_A_GUESS 2
#define TURN (20 * MILLISECOND)
#define STOP_PATIENCE (10 * SECOND)
#define EXIT_GRACE (3 * SECOND)
#define ROLL_CALL_PATIENCE (10 * SECOND)
#define HELD_ERRORS_MAX (16 * KIB)

/* What lasts from one mpirun to the next. */
struct course {
    struct launch launch;
    struct placement placement;
    struct transport_choice choice;
    struct roll_call call;
    struct ledger ledger; /* a server's */
    uint64_t finished;    /* the most that a master has told of */
    size_t setbacks;      /* mpiruns lost since that, or since a server's job ended */
    int failed_starts;    /* in a row */
};

/* One mpirun, as the launcher follows it. */
struct watch {
    struct course *course;
    struct mpirun mpirun;
    struct console *console;
    struct buffer records, result, errors;
    /* Held back until the ranks are up, so that a start which is tried again makes no noise. */
    struct buffer early_errors;
    bool alive, ended, lost_ranks, stop_sent;
    bool wants_restart, wants_other_mode;
    struct error restart_cause;
    enum exit_status status;
    int64_t silence, stopping_for;
};

static bool is_over(const struct watch *watch)
{
    return watch->ended || watch->wants_restart || watch->wants_other_mode;
}

static void take_progress(struct course *course, uint64_t finished)
{
    if (finished > course->finished)
        course->setbacks = 0;
    course->finished = MAX(course->finished, finished);
}

static void take_entry(struct course *course, faro_bytes entry)
{
    size_t open_before = ledger_count_open(&course->ledger);
    ledger_take_entry(&course->ledger, (struct wire){entry, false});
    if (ledger_count_open(&course->ledger) < open_before)
        course->setbacks = 0;
    ledger_trim(&course->ledger);
}

static void take_record(struct watch *watch, char type, char *text)
{
    if (type == RELAY_OTHER_MODE) {
        watch->wants_other_mode = true;
        return;
    }
    if (!watch->alive)
        fputs(buffer_text(&watch->early_errors), stderr);
    buffer_free(&watch->early_errors);
    watch->alive = true;
    watch->silence = 0;
    if (type == RELAY_ALIVE) {
        take_progress(watch->course, strtoull(text, NULL, 10));
    } else if (type == RELAY_ENTRY) {
        take_entry(watch->course, relay_unspell(text));
    } else if (type == RELAY_NEWS) {
        bulletin_post_line(watch->console, text);
    } else if (type == RELAY_RESTART) {
        watch->wants_restart = true;
        error_set(&watch->restart_cause, "%s", text);
    } else if (type == RELAY_STDERR) {
        console_relay(watch->console, text);
    } else if (type == RELAY_STDOUT) {
        fputs(text, stdout);
        fflush(stdout);
    } else if (type == RELAY_BYTES) {
        faro_bytes bytes = relay_unspell(text);
        fwrite(bytes.data, 1, bytes.size, stdout);
        fflush(stdout);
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
    while (!is_over(watch) && relay_record_take(&watch->records, &record))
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

/* Returns when the ranks are done, or mpirun has ended, or no master has spoken for too long. */
static void follow(struct watch *watch, int64_t start_patience, int64_t patience)
{
    struct pollfd fds[] = {{watch->mpirun.output, POLLIN, 0}, {watch->mpirun.errors, POLLIN, 0}};
    for (int64_t before = clock_now(); !is_over(watch);) {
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

static int start_mpirun(struct watch *watch, char *const *arguments, struct error *error)
{
    struct course *course = watch->course;
    struct placement placement = course->placement;
    struct buffer ledger = {0};
    ledger_encode(&course->ledger, &ledger);
    placement.mode = course->choice.mode;
    placement.input = buffer_bytes(&ledger);
    course->launch.offered = course->choice.offered;
    course->launch.mode_is_guess = course->choice.is_guess;
    course->launch.ledger_size = ledger.size;
    watch->mpirun = (struct mpirun){.output = -1, .errors = -1};
    bool failed = (ledger.failed && error_no_memory(error)) ||
                  relay_export(&course->launch, error) ||
                  mpirun_start(&watch->mpirun, placement, arguments, error);
    buffer_free(&ledger);
    return failed ? -1 : 0;
}

static int run_once(struct watch *watch, char *const *arguments, struct error *error)
{
    const struct course *course = watch->course;
    int status = start_mpirun(watch, arguments, error);
    /* A rank lost during MPI's start leaves the others waiting for ever. Several standbys in a row
     * may be silent too. A slow start is given longer each time. */
    int64_t timeout = watch->console->settings->rank_timeout;
    int64_t start = (watch->mpirun.on_one_host ? 3 : 60) * SECOND +
                    (int64_t)course->placement.ranks * SECOND / 4;
    if (!status)
        follow(watch, (start + timeout) << MIN(course->launch.restarts, MAX_RESTARTS),
               5 * timeout + 3 * SECOND);
    bool ends_by_itself = watch->wants_other_mode || (watch->ended && !watch->lost_ranks);
    mpirun_end(&watch->mpirun, ends_by_itself ? EXIT_GRACE : 0);
    buffer_free(&watch->records);
    buffer_free(&watch->result);
    buffer_free(&watch->errors);
    return status;
}

/* Fails if the ranks are not to be started again. Each --inject strikes once, and is no reason. */
static int count_setback(const struct watch *watch, struct error *error)
{
    const struct settings *settings = watch->console->settings;
    struct course *course = watch->course;
    course->setbacks++;
    course->failed_starts = watch->alive ? 0 : course->failed_starts + 1;
    if (watch->alive && settings->launch_once)
        return error_set(error, "rank 0 was lost");
    if (course->setbacks <= MAX_RESTARTS + settings->faults.count &&
        course->failed_starts <= MAX_RESTARTS)
        return 0;
    if (watch->wants_restart)
        return error_set(error, "a rank was lost %zu times, and the job got no further",
                         course->setbacks);
    return error_set(error, "mpirun %s %zu times\n%s",
                     watch->alive ? "lost the whole job" : "failed to start the ranks",
                     course->setbacks, buffer_text(&watch->early_errors));
}

static void prepare_restart(const struct watch *watch)
{
    struct course *course = watch->course;
    struct console *console = watch->console;
    const char *cause = watch->restart_cause.message;
    struct buffer notice = {0};
    if (watch->wants_restart)
        buffer_printf(&notice, "%s%sstarting all ranks again", cause, *cause ? "; " : "");
    else
        buffer_printf(&notice, "all ranks are lost; starting them again");
    if (roll_call_take(&course->call, &course->placement,
                       ROLL_CALL_PATIENCE + console->settings->rank_timeout))
        buffer_printf(&notice, ", without %s", buffer_text(&course->call.absent));
    console->observer.notice(&console->observer, buffer_text(&notice));
    buffer_free(&notice);
}

static void prepare_next_start(const struct watch *watch)
{
    struct course *course = watch->course;
    struct observer *observer = &watch->console->observer;
    if (watch->wants_other_mode) {
        transport_choice_correct(&course->choice);
        return;
    }
    course->launch.restarts++;
    if (watch->alive)
        prepare_restart(watch);
    else if (course->failed_starts == FAILED_STARTS_ON_A_GUESS &&
             transport_choice_fall_back(&course->choice))
        observer->warning(observer, "warning: MPI did not start with its own choice of network, so "
                                    "TCP is tried; '--recovery restart' insists on that choice");
}

static enum exit_status launch_until_ended(struct course *course, char *const *arguments,
                                           struct console *console)
{
    for (struct error error;;) {
        struct watch watch = {course, .console = console};
        bool failed = run_once(&watch, arguments, &error) ||
                      (!watch.ended && !watch.wants_other_mode && count_setback(&watch, &error));
        buffer_free(&watch.early_errors);
        if (watch.ended)
            return watch.status;
        if (stop_signals_seen() || failed) {
            enum exit_status status = stop_signals_seen() ? STATUS_STOPPED : STATUS_FAILED;
            observer_end_without_master(&console->observer, status,
                                        status == STATUS_STOPPED ? "stopped by a signal"
                                                                 : error.message,
                                        course->launch.time);
            return status;
        }
        prepare_next_start(&watch);
    }
}

enum exit_status launch_ranks(struct placement placement, char *const *arguments,
                              struct console *console)
{
    struct course course = {{.time = clock_read(CLOCK_REALTIME), .columns = console->columns},
                            placement,
                            .choice = transport_choice_make(placement)};
    course.launch.id = hash_words((uint64_t)course.launch.time, (uint64_t)getpid()) | 1;
    if (console->observer.launched)
        console->observer.launched(&console->observer, course.launch.id);
    stop_signals_catch();
    signal(SIGCHLD, SIG_DFL);
    enum exit_status status = launch_until_ended(&course, arguments, console);
    roll_call_free(&course.call);
    ledger_free(&course.ledger);
    return status;
}
