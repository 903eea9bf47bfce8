#include "launch/roll_call.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/stop_signals.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define CALLS_AT_ONCE 32
#define ANSWER "Usage: faro"

struct host {
    const char *entry; /* NAME or NAME:SLOTS */
    struct mpirun mpirun;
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

static bool is_settled(struct host *host)
{
    char said[4096];
    bool exited = mpirun_has_exited(&host->mpirun);
    for (ssize_t got; (got = read(host->mpirun.output, said, sizeof said)) > 0;)
        host->answered |= memmem(said, (size_t)got, ANSWER, strlen(ANSWER)) != NULL;
    return exited;
}

/* A host answers by printing this program's help. Open MPI 5 would take --version for its own. */
static void call_hosts(struct host *hosts, size_t count, int64_t patience)
{
    static char *const arguments[] = {"help", NULL};
    struct error ignored; /* it then does not answer */
    for (size_t i = 0; i < count; i++)
        mpirun_start(&hosts[i].mpirun, (struct placement){1, hosts[i].entry}, arguments, &ignored);
    size_t settled = 0;
    for (int64_t since = clock_now();
         settled < count && clock_now() - since < patience && !stop_signals_seen();) {
        clock_sleep(10 * MILLISECOND);
        settled = 0;
        for (size_t i = 0; i < count; i++)
            settled += is_settled(&hosts[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (hosts[i].mpirun.pid)
            kill(hosts[i].mpirun.pid, SIGTERM);
    /* Backwards, because each spares only the processes that were there before it. */
    while (count)
        mpirun_end(&hosts[--count].mpirun, SECOND);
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
    struct roll_call found = {0};
    if (placement->hosts)
        buffer_printf(&list, "%s", placement->hosts);
    else
        list_slurm_nodes(&list);
    bool fits = !list.failed;
    for (char *rest = list.data, *entry; fits && rest && (entry = strtok_r(rest, ",\n", &rest));)
        fits = ARRAY_PUSH(&hosts, (struct host){.entry = entry});
    for (size_t i = 0; fits && hosts.count > 1 && i < hosts.count; i += CALLS_AT_ONCE)
        call_hosts(hosts.items + i, MIN(hosts.count - i, CALLS_AT_ONCE), patience);

    uint64_t slots = 0, slots_left = 0;
    for (const struct host *host = hosts.items; host < hosts.items + hosts.count; host++) {
        struct buffer *group = host->answered ? &found.present : &found.absent;
        buffer_printf(group, "%s%s", group->size ? "," : "", host->entry);
        slots += slots_of(host->entry);
        slots_left += host->answered ? slots_of(host->entry) : 0;
    }
    bool shrinks =
        slots_left && slots_left < slots && !found.present.failed && !stop_signals_seen();
    roll_call_free(shrinks ? call : &found);
    if (shrinks) {
        *call = found;
        *placement =
            (struct placement){divide_up(placement->ranks * slots_left, slots), call->present.data};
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
