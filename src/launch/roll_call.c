#include "launch/roll_call.h"

#include "base/clock.h"
#include "base/system/descriptor.h"
#include "base/system/stop_signals.h"
#include "net/world.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define CALLS_AT_ONCE 32
#define MOST_CALLS 5 /* of one host */
#define ANSWER "Usage: faro"

struct host {
    struct host_reply reply;
    struct mpirun mpirun;
    int calls;
    bool answered;
};

static void list_slurm_nodes(struct buffer *to)
{
    /* NOLINTNEXTLINE(cert-env33-c): the command is fixed */
    FILE *nodes = getenv("SLURM_JOB_ID") ? popen("scontrol show hostnames", "re") : NULL;
    if (!nodes)
        return;
    read_to_end(fileno(nodes), to);
    pclose(nodes);
    /* The old step holds its cores until Slurm too has given up the dead node. */
    setenv("SLURM_OVERLAP", "1", false);
}

static bool is_settled(const struct roll_question *question, struct host *host)
{
    host->reply.in_time = mpirun_has_exited(&host->mpirun);
    mpirun_read(&host->mpirun, &host->reply.output, &host->reply.errors);
    return host->reply.in_time || (question->is_hopeless && question->is_hopeless(&host->reply));
}

static bool has_printed_help(void *context, struct host_reply *reply)
{
    (void)context;
    return strstr(buffer_text(&reply->output), ANSWER);
}

/* A host answers by printing this program's help. Open MPI 5 would take --version for its own. */
static const struct roll_question plain_question = {(char *const[]){"help", NULL},
                                                    .is_present = has_printed_help};

/* False if the fault was mpirun's own, and the host is to be called again. */
static bool take_reply(const struct roll_question *question, struct host *host)
{
    bool counts = ++host->calls == MOST_CALLS || stop_signals_seen() ||
                  !world_lacked_its_directory(buffer_text(&host->reply.errors));
    host->answered = counts && question->is_present(question->context, &host->reply);
    buffer_free(&host->reply.output);
    buffer_free(&host->reply.errors);
    return counts;
}

/* Returns how many are to be called again, and leaves those at the front. */
static size_t call_once(const struct roll_question *question, struct host **hosts, size_t count,
                        int64_t patience)
{
    struct error ignored; /* it then does not answer */
    for (size_t i = 0; i < count; i++)
        mpirun_start(&hosts[i]->mpirun, (struct placement){1, .hosts = hosts[i]->reply.entry},
                     question->arguments, &ignored);
    size_t settled = 0, again = 0;
    for (int64_t since = clock_now();
         settled < count && clock_now() - since < patience && !stop_signals_seen();) {
        clock_sleep(10 * MILLISECOND);
        settled = 0;
        for (size_t i = 0; i < count; i++)
            settled += is_settled(question, hosts[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (hosts[i]->mpirun.pid)
            kill(hosts[i]->mpirun.pid, SIGTERM);
    /* Backwards, because each spares only the processes that were there before it. */
    for (size_t i = count; i-- > 0;)
        mpirun_end(&hosts[i]->mpirun, SECOND);
    for (size_t i = 0; i < count; i++)
        if (!take_reply(question, hosts[i]))
            hosts[again++] = hosts[i];
    return again;
}

static void call_hosts(const struct roll_question *question, struct host *hosts, size_t count,
                       int64_t patience)
{
    struct host *open[CALLS_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        open[i] = &hosts[i];
    while (count)
        count = call_once(question, open, count, patience);
}

static uint64_t slots_of(const char *entry)
{
    const char *colon = strrchr(entry, ':');
    return colon ? MAX(strtoul(colon + 1, NULL, 10), 1) : 1;
}

bool roll_call_take(struct roll_call *call, struct placement *placement, int64_t patience)
{
    struct buffer list = {0};
    ARRAY(struct host) hosts = {0};
    struct roll_call found = {.question = call->question};
    if (placement->hosts)
        buffer_printf(&list, "%s", placement->hosts);
    else
        list_slurm_nodes(&list);
    bool fits = !list.failed;
    for (char *rest = list.data, *entry; fits && rest && (entry = strtok_r(rest, ",\n", &rest));)
        fits = ARRAY_PUSH(&hosts, (struct host){.reply.entry = entry});
    /* With one host there is no other to go on with, but a question may still want its reply. */
    fits &= hosts.count > 1 || call->question;
    for (size_t i = 0; fits && i < hosts.count; i += CALLS_AT_ONCE)
        call_hosts(call->question ? call->question : &plain_question, hosts.items + i,
                   MIN(hosts.count - i, CALLS_AT_ONCE), patience);

    uint64_t slots = 0, slots_left = 0;
    for (const struct host *host = hosts.items; host < hosts.items + hosts.count; host++) {
        struct buffer *group = host->answered ? &found.present : &found.absent;
        buffer_printf(group, "%s%s", group->size ? "," : "", host->reply.entry);
        slots += slots_of(host->reply.entry);
        slots_left += host->answered ? slots_of(host->reply.entry) : 0;
    }
    bool shrinks =
        slots_left && slots_left < slots && !found.present.failed && !stop_signals_seen();
    roll_call_free(shrinks ? call : &found);
    if (shrinks) {
        *call = found;
        placement->ranks = divide_up(placement->ranks * slots_left, slots);
        placement->hosts = call->present.data;
    }
    ARRAY_FREE(&hosts);
    buffer_free(&list);
    return shrinks;
}

void roll_call_free(struct roll_call *call)
{
    buffer_free(&call->present);
    buffer_free(&call->absent);
}
