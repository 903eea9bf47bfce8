#include "worker/slots.h"

#include "base/units.h"
#include "executor/executor.h"
#include "net/socket.h"
#include "store/store.h"
#include "worker/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Of what an attempt prints, this much of the end is kept for each split, up to so many. */
#define PRINTED_MAX (8 * KIB)
#define PRINTED_SPLITS 16
#define CUT_MARK "[...]\n"

static uint32_t number_of(const struct slots *slots, const struct slot *slot)
{
    return (uint32_t)(slot - slots->all);
}

static void clear_slot(struct slots *slots, struct slot *slot)
{
    channel_close(&slot->channel);
    if (slot->printed_fd >= 0)
        close(slot->printed_fd);
    if (slot->status)
        munmap(slot->status, sizeof *slot->status);
    buffer_free(&slot->splits);
    buffer_free(&slot->printed);
    run_space_release_all(slots->space, &slot->extents);
    *slot = (struct slot){.channel.fd = -1, .printed_fd = -1};
}

int slots_init(struct slots *slots, struct error *error)
{
    slots->all = calloc(slots->budget->slots + MAX_EXTRA_EXECUTORS, sizeof *slots->all);
    if (!slots->all)
        return error_no_memory(error);
    for (uint32_t i = 0; i < slots->budget->slots + MAX_EXTRA_EXECUTORS; i++)
        slots->all[i] = (struct slot){.channel.fd = -1, .printed_fd = -1};
    return 0;
}

void slots_free(struct slots *slots)
{
    for (uint32_t i = 0; i < slots->count; i++)
        clear_slot(slots, &slots->all[i]);
    free(slots->all);
    slots->all = NULL;
    slots->count = 0;
}

void slots_set_spec(struct slots *slots, struct slot_job *job, faro_bytes spec)
{
    job->spec = spec;
    job->version = ++slots->job_versions;
}

void slots_slow_down(struct slots *slots, uint32_t factor)
{
    slots->slowdown = factor;
    for (uint32_t i = 0; i < slots->count; i++)
        if (slots->all[i].status)
            slots->all[i].status->slowdown = factor;
}

/* ---- Endings ---- */

static uint32_t splits_begun(const struct slot *slot)
{
    return slot->status ? span_read(&slot->status->span).begun : 1;
}

static void keep_end_of_printed(struct slot *slot, size_t size)
{
    if (slot->printed.size > size) {
        buffer_drop_front(&slot->printed, slot->printed.size - size);
        memcpy(slot->printed.data, CUT_MARK, sizeof CUT_MARK - 1);
    }
}

/* A little at a time, so that a flood cannot keep the rank from its other work. */
static void read_printed(struct slot *slot)
{
    char chunk[64 * KIB];
    ssize_t got = slot->printed_fd < 0 ? -1 : read(slot->printed_fd, chunk, sizeof chunk);
    if (got == 0) {
        close(slot->printed_fd);
        slot->printed_fd = -1;
    }
    for (ssize_t i = 0; i < got; i++)
        if (!chunk[i])
            chunk[i] = '?';
    buffer_append(&slot->printed, chunk, (size_t)MAX(got, 0));
    keep_end_of_printed(slot, PRINTED_MAX * MIN(MAX(splits_begun(slot), 1), PRINTED_SPLITS));
}

static void end_work(struct slots *slots, struct slot *slot, struct task_result result,
                     struct wire indexes)
{
    struct error cause;
    read_printed(slot);
    if (result.failed) {
        result.splits = splits_begun(slot);
        keep_end_of_printed(slot, PRINTED_MAX);
        error_set(&cause, "%s", result.cause);
        if (slot->status)
            task_status_add_position(slot->status, buffer_bytes(&slot->splits), &cause);
        result.cause = cause.message;
    }
    struct work_ending ending = {slot->attempt,  &result,    indexes, buffer_text(&slot->printed),
                                 &slot->extents, slot->facts};
    ending.facts.cpu = slot->status ? slot->status->cpu : 0;
    slot->job->on_ending(slot->job, &ending);
    run_space_release_all(slots->space, &slot->extents);
    buffer_free(&slot->printed);
}

static void fail_work(struct slots *slots, struct slot *slot, const struct error *cause)
{
    struct task_result result = {.failed = true, .cause = cause->message, .damaged_map = NO_MAP};
    end_work(slots, slot, result, (struct wire){FARO_EMPTY, false});
}

static void explain_death(const struct slot *slot, struct executor_ending ending,
                          struct error *cause)
{
    int signal_number = WIFSIGNALED(ending.wait_status) ? WTERMSIG(ending.wait_status) : 0;
    errno = ending.start_errno;
    if (ending.start_errno)
        error_system(cause, "cannot start an executor");
    else if (slot->timed_out)
        error_set(cause, "timed out: no progress in %s (--task-timeout)",
                  format_duration(slot->task_timeout).text);
    else if (signal_number == SIGKILL)
        error_set(cause, "was killed by signal 9 (SIGKILL), perhaps for using too much memory");
    else if (signal_number)
        error_set(cause, "crashed with signal %d (%s)", signal_number, strsignal(signal_number));
    else
        error_set(cause, "exited with status %d before it was done",
                  WEXITSTATUS(ending.wait_status));
    if (slot->attempt.kind == TASK_PLAN)
        error_prefix(cause, DEATH_IN_PLANNING);
}

/* ---- Talking to an executor ---- */

/* The work, if any, ends when the spawner reports the death. */
static void kill_executor(struct slots *slots, struct slot *slot)
{
    spawner_kill_executor(slots->spawner, number_of(slots, slot));
    channel_close(&slot->channel);
    if (slot->state == SLOT_IDLE)
        slot->state = SLOT_DYING;
}

/* Frees the body. */
static void tell(struct slots *slots, struct slot *slot, enum channel_message type,
                 struct buffer *body)
{
    if (slot->channel.fd >= 0 && channel_send(&slot->channel, type, body))
        kill_executor(slots, slot);
    buffer_free(body);
}

static void grant(struct slots *slots, struct slot *slot, uint64_t size)
{
    struct extent granted = {0};
    struct error refusal = {0};
    if (!run_space_grant(slots->space, size, &granted, &refusal) &&
        !ARRAY_PUSH(&slot->extents, granted)) {
        run_space_release(slots->space, granted);
        granted.size = 0;
        error_no_memory(&refusal);
    }
    struct buffer body = {0};
    extent_encode(granted, &body);
    wire_put_string(&body, refusal.message);
    tell(slots, slot, CHANNEL_GRANTED, &body);
}

static void trim(struct slots *slots, struct slot *slot, uint64_t unused)
{
    struct extent *latest =
        slot->extents.count ? &slot->extents.items[slot->extents.count - 1] : NULL;
    if (!latest || unused > latest->size)
        return;
    latest->size -= unused;
    run_space_release(slots->space, extent_slice(*latest, latest->size, unused));
}

static bool may_start(const struct slots *slots, bool extra)
{
    uint32_t running = 0;
    for (const struct slot *slot = slots->all; slot < slots->all + slots->count; slot++)
        running += slot->state != SLOT_EMPTY && slot->is_extra == extra;
    return running < (extra ? MAX_EXTRA_EXECUTORS : slots->budget->slots);
}

/* A driver waits for most of its life, so its executor makes way for another. */
static void pass_on_question(struct slots *slots, struct slot *slot, bool awaits_answer,
                             faro_bytes question)
{
    if (!slot->is_extra && !may_start(slots, true)) {
        struct error cause;
        error_set(&cause, "at most %d chains of jobs can run at once", MAX_EXTRA_EXECUTORS);
        fail_work(slots, slot, &cause);
        slot->state = SLOT_DYING;
        kill_executor(slots, slot);
        return;
    }
    slot->is_extra = true;
    slot->awaits_answer = awaits_answer;
    read_printed(slot);
    slot->job->on_request(slot->job, slot->attempt, question, buffer_text(&slot->printed));
    buffer_free(&slot->printed);
}

void slots_answer(struct slots *slots, const struct slot_job *job, struct buffer *answer)
{
    for (struct slot *slot = slots->all; slot < slots->all + slots->count; slot++) {
        if (slot->state == SLOT_BUSY && slot->job == job && slot->awaits_answer) {
            slot->awaits_answer = false;
            tell(slots, slot, CHANNEL_ANSWER, answer);
        }
    }
    buffer_free(answer);
}

static void listen_to(struct slots *slots, struct slot *slot)
{
    enum channel_message type;
    struct wire message;
    int status = slot->channel.fd < 0 ? 0 : channel_flush(&slot->channel);
    while (status >= 0 && slot->channel.fd >= 0 &&
           (status = channel_receive(&slot->channel, &type, &message)) > 0) {
        if (type == CHANNEL_GRANT) {
            grant(slots, slot, wire_get(&message));
        } else if (type == CHANNEL_TRIM) {
            trim(slots, slot, wire_get(&message));
        } else if (slot->state == SLOT_BUSY && type != CHANNEL_RESULT) {
            pass_on_question(slots, slot, type == CHANNEL_QUESTION, message.rest);
        } else if (slot->state == SLOT_BUSY) {
            struct task_result result;
            task_result_decode(&result, &message);
            end_work(slots, slot, result, message);
            counters_free(&result.outcome.counters);
            slot->state = SLOT_IDLE;
            if (slot->is_extra)
                kill_executor(slots, slot);
        }
    }
    if (status < 0)
        kill_executor(slots, slot);
}

/* ---- Starting work ---- */

/* The slot keeps one end of each, and the executor's ends go into `fds`. */
static int open_descriptors(struct slot *slot, int *fds)
{
    int sockets[2], pipe_ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        return -1;
    slot->channel.fd = sockets[0];
    fds[EXECUTOR_CHANNEL] = sockets[1];
    if (pipe2(pipe_ends, O_CLOEXEC))
        return -1;
    slot->printed_fd = pipe_ends[0];
    fds[EXECUTOR_PRINTED] = pipe_ends[1];
    int page = fds[EXECUTOR_STATUS] = memfd_create("faro-status", MFD_CLOEXEC);
    if (page < 0 || ftruncate(page, sizeof *slot->status))
        return -1;
    void *status = mmap(NULL, sizeof *slot->status, PROT_READ | PROT_WRITE, MAP_SHARED, page, 0);
    if (status == MAP_FAILED)
        return -1;
    slot->status = status;
    return fcntl(slot->channel.fd, F_SETFL, O_NONBLOCK) |
           fcntl(slot->printed_fd, F_SETFL, O_NONBLOCK);
}

/* Without a block store, something must still stand in its place. */
static int connect_to_store(const struct slots *slots, struct error *error)
{
    return slots->block_store    ? store_connect(slots->block_store, error)
           : slots->store_socket ? socket_connect(slots->store_socket, error)
                                 : open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static int start_executor(struct slots *slots, struct slot *slot, faro_bytes runtime,
                          struct error *error)
{
    const struct run_store *store = slots->space->store;
    int fds[EXECUTOR_MAX_FDS] = {-1, -1, -1, -1};
    memcpy(fds + EXECUTOR_STORE, store->fds, store->media * sizeof *fds);
    fds[EXECUTOR_BLOCK_STORE] = connect_to_store(slots, error);
    int status = fds[EXECUTOR_BLOCK_STORE] < 0 || open_descriptors(slot, fds)
                     ? error_system(error, "cannot start an executor")
                     : spawner_start_executor(slots->spawner, number_of(slots, slot), fds,
                                              EXECUTOR_STORE + store->media, error);
    for (size_t i = 0; i < EXECUTOR_STORE; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    if (status)
        return -1;
    struct buffer setup = {0};
    buffer_append(&setup, runtime.data, runtime.size);
    tell(slots, slot, CHANNEL_RUNTIME, &setup);
    wire_put(&setup, (uint64_t)slots->rank);
    wire_put(&setup, number_of(slots, slot));
    wire_put(&setup, slots->budget->memory);
    wire_put(&setup, slots->budget->slots);
    wire_put(&setup, slots->block_store || slots->store_socket);
    wire_put_string(&setup, store->scratch_directory);
    tell(slots, slot, CHANNEL_SETUP, &setup);
    return 0;
}

/* With a task, only one that may serve it. */
static struct slot *find_slot(const struct slots *slots, unsigned state,
                              const struct task_spec *spec)
{
    for (struct slot *slot = slots->all; slot < slots->all + slots->count; slot++)
        if (slot->state == state && (!spec || slot->family == spec->conditions.family))
            return slot;
    return NULL;
}

bool slots_make_room(struct slots *slots, const struct task_spec *spec)
{
    if (find_slot(slots, SLOT_IDLE, spec) || may_start(slots, false))
        return true;
    if (spec->id.kind >= TASK_PLAN)
        return slots->budget->slots && may_start(slots, true);
    struct slot *stranger = find_slot(slots, SLOT_IDLE, NULL);
    if (stranger && !find_slot(slots, SLOT_DYING, NULL))
        kill_executor(slots, stranger);
    return false;
}

/* An executor that is already running is the better choice. */
static struct slot *take_slot(struct slots *slots, const struct task_spec *spec)
{
    struct slot *slot = find_slot(slots, SLOT_IDLE, spec);
    if (slot)
        return slot;
    bool is_extra = !may_start(slots, false);
    slot = find_slot(slots, SLOT_EMPTY, NULL);
    slot = slot ? slot : &slots->all[slots->count++];
    slot->is_extra = is_extra;
    slot->family = spec->conditions.family;
    return slot;
}

void slots_run(struct slots *slots, struct slot_job *job, const struct task_spec *spec,
               const struct task_input *input, const struct attempt_facts *facts)
{
    struct slot *slot = take_slot(slots, spec);
    bool is_new = slot->state == SLOT_EMPTY;
    slot->state = SLOT_BUSY;
    slot->job = job;
    slot->attempt = spec->id;
    slot->task_timeout = spec->conditions.task_timeout;
    slot->facts = *facts;
    slot->activity = 0;
    slot->active_at = *slots->now;
    buffer_truncate(&slot->splits, 0);
    if (spec->id.kind == TASK_MAP) {
        wire_put_bytes(&slot->splits, spec->input);
        buffer_append(&slot->splits, spec->later_splits.data, spec->later_splits.size);
    }
    struct error error;
    if (is_new && start_executor(slots, slot, spec->conditions.runtime, &error)) {
        fail_work(slots, slot, &error);
        clear_slot(slots, slot);
        return;
    }
    *slot->status = (struct task_status){.slowdown = slots->slowdown};
    span_start(&slot->status->span, spec->splits);
    struct buffer body = {0};
    if (spec->id.kind != TASK_PLAN && slot->job_version != job->version) {
        slot->job_version = job->version;
        buffer_append(&body, job->spec.data, job->spec.size);
        tell(slots, slot, CHANNEL_JOB, &body);
    }
    task_spec_encode(spec, &body);
    segments_encode(&input->own, &body);
    segments_encode(&input->broadcast, &body);
    tell(slots, slot, CHANNEL_TASK, &body);
}

struct span_state slots_cut(struct slots *slots, const struct slot_job *job,
                            struct attempt_id attempt, double kept)
{
    for (struct slot *slot = slots->all; slot < slots->all + slots->count; slot++)
        if (slot->state == SLOT_BUSY && slot->job == job && attempt_equal(slot->attempt, attempt))
            return span_cut(&slot->status->span, slot_progress(slot), kept);
    return (struct span_state){0};
}

static void abandon_work(struct slots *slots, struct slot *slot)
{
    slot->state = SLOT_DYING;
    kill_executor(slots, slot);
}

void slots_kill(struct slots *slots, const struct slot_job *job, struct attempt_id attempt)
{
    for (struct slot *slot = slots->all; slot < slots->all + slots->count; slot++)
        if (slot->state == SLOT_BUSY && slot->job == job && attempt_equal(slot->attempt, attempt))
            abandon_work(slots, slot);
}

void slots_kill_job(struct slots *slots, const struct slot_job *job)
{
    for (struct slot *slot = slots->all; slot < slots->all + slots->count; slot++)
        if (slot->state == SLOT_BUSY && slot->job == job)
            abandon_work(slots, slot);
}

/* ---- Watching ---- */

double slot_progress(const struct slot *slot)
{
    struct span_state span = span_read(&slot->status->span);
    uint64_t done = slot->status->origin + slot->status->position, total = slot->status->total;
    double of_split = done < total ? (double)done / (double)total : total > 0;
    /* A whole number would say that the next split has begun. */
    return span.begun - 1 + (span.begun < span.splits ? MIN(of_split, 0.999) : of_split);
}

static void check_for_hang(struct slots *slots, struct slot *slot)
{
    uint64_t activity = slot->status->activity;
    /* Until the job's own code runs, planning is a compiler's or a file system's time. */
    if (activity != slot->activity || (slot->attempt.kind >= TASK_PLAN && !activity) ||
        slot->awaits_answer)
        slot->active_at = *slots->now;
    slot->activity = activity;
    if (slot->task_timeout && *slots->now - slot->active_at > slot->task_timeout &&
        !slot->timed_out) {
        slot->timed_out = true;
        kill_executor(slots, slot);
    }
}

size_t slots_watch(const struct slots *slots, struct pollfd *fds)
{
    size_t count = 0;
    fds[count++] = (struct pollfd){slots->spawner->fd, POLLIN, 0};
    for (const struct slot *slot = slots->all; slot < slots->all + slots->count; slot++) {
        short events = slot->channel.outgoing.size ? POLLIN | POLLOUT : POLLIN;
        fds[count++] = (struct pollfd){slot->channel.fd, events, 0};
        fds[count++] = (struct pollfd){slot->printed_fd, POLLIN, 0};
    }
    return count;
}

int slots_advance(struct slots *slots, const struct pollfd *fds, struct error *error)
{
    bool spawner_spoke = fds++->revents;
    for (struct slot *slot = slots->all; slot < slots->all + slots->count;
         slot++, fds += SLOT_FDS) {
        if (fds[1].revents)
            read_printed(slot);
        if (fds[0].revents)
            listen_to(slots, slot);
        if (slot->state == SLOT_BUSY)
            check_for_hang(slots, slot);
    }
    int status = 0;
    for (struct executor_ending ending;
         spawner_spoke && (status = spawner_next_ending(slots->spawner, &ending)) > 0;) {
        struct slot *slot = &slots->all[ending.slot];
        listen_to(slots, slot);
        if (slot->state == SLOT_BUSY) {
            struct error cause;
            explain_death(slot, ending, &cause);
            fail_work(slots, slot, &cause);
        }
        clear_slot(slots, slot);
    }
    return status < 0 ? error_set(error, "the spawner process has died") : 0;
}
