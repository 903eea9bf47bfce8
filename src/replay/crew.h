/* The executors of a replay, and the room that they share. */
#ifndef FARO_REPLAY_CREW_H
#define FARO_REPLAY_CREW_H

#include "replay/replay.h"
#include "worker/slots.h"

#define REPLAY_EPOCH 1

/* It never moves. */
struct crew {
    const struct replay_request *request;
    struct budget budget;
    struct run_store store;
    struct run_space space;
    int64_t now;
    struct spawner spawner, users_process;
    struct slots preparing, replaying; /* the second has only the user's process */

    bool is_over;
    enum exit_status status;
};

/* The socket leads to the user's process, and stays the caller's. The caller stops the crew, also
 * after an error. */
int crew_start(struct crew *crew, const struct replay_request *request, const char *directory,
               int socket, struct error *error);
void crew_stop(struct crew *crew);

/* False if no executor is free for it yet. Otherwise as slots_run. */
bool crew_run(struct crew *crew, bool is_replayed, struct slot_job *job, struct task_spec spec,
              const struct task_input *input);
/* Waits for the executors, and calls their jobs' handlers. */
void crew_turn(struct crew *crew);

/* Both print a message. The second also ends the replay, unless it is over. */
void crew_say(const char *format, ...) PRINTF_LIKE(1, 2);
void crew_end(struct crew *crew, enum exit_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Returns its argument, after ending the replay if that is false. */
bool crew_got_memory(struct crew *crew, bool has_got);

#endif
