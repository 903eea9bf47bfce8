#include "replay/crew.h"

#include "base/clock.h"
#include "report/summary.h"
#include "streaming/files/command_names.h"

#include <signal.h>
#include <unistd.h>

#define TURN_MS 100
/* valgrind reads all of it in its search for leaks, and so makes the kernel provide every page. */
#define MOST_ARENA (64 * MIB)

static int start_slots(struct crew *crew, struct slots *slots, struct spawner *spawner,
                       struct error *error)
{
    *slots = (struct slots){.spawner = spawner,
                            .budget = &crew->budget,
                            .space = &crew->space,
                            .now = &crew->now,
                            .store_socket = crew->request->store_socket};
    return slots_init(slots, error);
}

int crew_start(struct crew *crew, const struct replay_request *request, const char *directory,
               int socket, struct error *error)
{
    struct peer self = {0};
    struct world alone = {.size = 1, .peers = &self};
    /* A spawner is sent SIGCONT with each order, at which a debugger would stop. */
    *crew = (struct crew){request, .now = clock_now(), .users_process = {socket, getpid()}};
    signal(SIGXFSZ, SIG_IGN);
    if (spawner_start(&crew->spawner, error))
        return -1;
    /* It must live to tidy up, also if nobody reads what it says. */
    signal(SIGPIPE, SIG_IGN);
    return budget_divide(&crew->budget, request->settings, &alone, error) ||
                   run_store_create(&crew->store, MIN(crew->budget.arena, MOST_ARENA), directory,
                                    crew->budget.slots + 1, error) ||
                   run_space_init(&crew->space, &crew->store, error) ||
                   start_slots(crew, &crew->preparing, &crew->spawner, error) ||
                   start_slots(crew, &crew->replaying, &crew->users_process, error)
               ? -1
               : 0;
}

void crew_stop(struct crew *crew)
{
    spawner_stop(&crew->spawner);
    slots_free(&crew->preparing);
    slots_free(&crew->replaying);
    run_space_free(&crew->space);
    run_store_close(&crew->store);
}

bool crew_run(struct crew *crew, bool is_replayed, struct slot_job *job, struct task_spec spec,
              const struct task_input *input)
{
    const struct settings *settings = crew->request->settings;
    struct slots *slots = is_replayed ? &crew->replaying : &crew->preparing;
    faro_bytes runtime = spec.id.kind < TASK_PLAN ? settings->request.runtime : FARO_EMPTY;
    /* Whoever sits at a breakpoint makes no progress. */
    spec.conditions = (struct job_conditions){is_replayed ? 0 : settings->task_timeout,
                                              runtime.size > 0, "", runtime};
    spec.epoch = REPLAY_EPOCH;
    spec.fan_in = (uint32_t)settings->fan_in;
    spec.checkpoints = "";
    if (!slots_make_room(slots, &spec))
        return false;
    slots_run(slots, job, &spec, input, &(struct attempt_facts){0});
    return true;
}

void crew_turn(struct crew *crew)
{
    static struct pollfd fds[2 + SLOT_FDS * (MAX_EXECUTORS + 1)];
    size_t preparing = slots_watch(&crew->preparing, fds);
    poll(fds, preparing + slots_watch(&crew->replaying, fds + preparing), TURN_MS);
    crew->now = clock_now();
    struct error error;
    if (slots_advance(&crew->preparing, fds, &error))
        crew_end(crew, STATUS_FAILED, "%s", error.message);
    /* The user's process has died, and its shell or its debugger says so. */
    if (slots_advance(&crew->replaying, fds + preparing, &error) && !crew->is_over) {
        crew->is_over = true;
        crew->status = STATUS_FAILED;
    }
}

void crew_say(const char *format, ...)
{
    struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    print_to_user(buffer_text(&message));
    buffer_free(&message);
}

void crew_end(struct crew *crew, enum exit_status status, const char *format, ...)
{
    if (crew->is_over)
        return;
    struct buffer message = {0}, whole = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    append_with_whole_commands(&whole, buffer_text(&message), &crew->request->settings->request);
    print_to_user(buffer_text(&whole));
    buffer_free(&message);
    buffer_free(&whole);
    crew->is_over = true;
    crew->status = status;
}

bool crew_got_memory(struct crew *crew, bool has_got)
{
    if (!has_got)
        crew_end(crew, STATUS_FAILED, "out of memory");
    return has_got;
}
