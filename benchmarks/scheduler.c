/* What the scheduler costs the master at 10,000 ranks: a 10 TB job in simulated time, with slow and
 * lost ranks. CPU time and memory are the whole process's, so they include this driver. */
#include "../tests/sim/agenda.h"
#include "../tests/sim/random.h"
#include "base/clock.h"
#include "sched/sched.h"

#include <stdio.h>
#include <sys/resource.h>

enum { RANKS = 10000, MAPS = 81920, REDUCERS = 10000, MAX_SLOTS = 8, SLOW_RANKS = 20 };
enum { RANKS_PER_NODE = 2, RANKS_PER_RACK = 80, REPLICAS = 3, LOCAL_PERCENT = 90 };

#define MAP_TIME (4 * SECOND)     /* 128 MB */
#define GATHER_TIME (2 * SECOND)  /* what was not prefetched */
#define REDUCE_TIME (30 * SECOND) /* 1 GB */
#define TICK_INTERVAL (50 * MILLISECOND)
#define REPORT_INTERVAL (100 * MILLISECOND)
#define DEADLINE (3600 * SECOND)
#define CPU_LIMIT (10 * SECOND)
#define MEMORY_LIMIT GIB

static const int64_t loss_times[] = {2 * SECOND, 5 * SECOND, 15 * SECOND, 30 * SECOND, 60 * SECOND};

/* An appointment's subject is a rank, which then reports, or one of these. */
enum { SUBJECT_TICK = RANKS, SUBJECT_LOSS };

struct slot {
    bool busy;
    struct attempt_id attempt;
    int64_t start, end;
};

struct cluster {
    struct sched *sched;
    struct agenda agenda;
    struct random random;
    int64_t now;
    struct slot slots[RANKS][MAX_SLOTS];
    bool slow[RANKS];
    bool ended, succeeded;
    int64_t events, progress_reports, actions, backups, losses, located_maps, local_maps;
};

static void launch(struct cluster *cluster, const struct sched_action *action)
{
    struct slot *slot = cluster->slots[action->rank];
    while (slot->busy)
        slot++;
    bool is_map = action->attempt.kind == TASK_MAP;
    int64_t time = is_map ? MAP_TIME : REDUCE_TIME;
    time = random_between(&cluster->random, time * 8 / 10, time * 12 / 10);
    if (cluster->slow[action->rank])
        time *= 10;
    int64_t start = cluster->now + (is_map ? 0 : GATHER_TIME);
    *slot = (struct slot){true, action->attempt, start, start + time};
    cluster->backups += action->backup;
    cluster->located_maps += action->locality != SCHED_UNLOCATED;
    cluster->local_maps +=
        action->locality == SCHED_SAME_RANK || action->locality == SCHED_SAME_NODE;
}

static void carry_out(void *context, const struct sched_action *action)
{
    struct cluster *cluster = context;
    cluster->actions++;
    if (action->type == SCHED_LAUNCH) {
        launch(cluster, action);
    } else if (action->type == SCHED_KILL) {
        struct slot *slots = cluster->slots[action->rank];
        for (struct slot *slot = slots; slot < slots + MAX_SLOTS; slot++)
            if (attempt_equal(slot->attempt, action->attempt))
                slot->busy = false;
    } else if (action->type == SCHED_JOB_SUCCEEDED || action->type == SCHED_JOB_FAILED) {
        cluster->ended = true;
        cluster->succeeded = action->type == SCHED_JOB_SUCCEEDED;
    }
}

static void tell_master(struct cluster *cluster, struct sched_event event)
{
    event.now = cluster->now;
    cluster->events++;
    cluster->progress_reports += event.type == SCHED_PROGRESS;
    cluster->losses += event.type == SCHED_RANK_LOST;
    if (sched_step(cluster->sched, &event))
        cluster->ended = true;
}

static void report(struct cluster *cluster, struct slot slots[MAX_SLOTS])
{
    for (struct slot *slot = slots; slot < slots + MAX_SLOTS; slot++) {
        if (!slot->busy)
            continue;
        double progress = (double)(cluster->now - slot->start) / (double)(slot->end - slot->start);
        slot->busy = progress < 1;
        tell_master(cluster, (struct sched_event){.type = slot->busy ? SCHED_PROGRESS : SCHED_DONE,
                                                  .attempt = slot->attempt,
                                                  .progress = MAX(progress, 0),
                                                  .has_input = progress >= 0});
    }
}

static int random_rank(struct cluster *cluster)
{
    return (int)random_between(&cluster->random, 0, RANKS - 1);
}

static void start(struct cluster *cluster, uint32_t slots)
{
    for (int i = 0; i < SLOW_RANKS; i++)
        cluster->slow[random_rank(cluster)] = true;
    for (size_t i = 0; i < COUNT_OF(loss_times); i++)
        agenda_post(&cluster->agenda, loss_times[i], SUBJECT_LOSS);
    agenda_post(&cluster->agenda, 0, SUBJECT_TICK);
    for (int rank = 0; rank < RANKS; rank++) {
        agenda_post(&cluster->agenda, rank * REPORT_INTERVAL / RANKS, (size_t)rank);
        tell_master(cluster,
                    (struct sched_event){.type = SCHED_RANK_JOINED, .rank = rank, .slots = slots});
    }
}

static void advance(struct cluster *cluster)
{
    struct appointment next = agenda_take(&cluster->agenda);
    cluster->now = next.at;
    if (next.subject == SUBJECT_LOSS) {
        tell_master(cluster,
                    (struct sched_event){.type = SCHED_RANK_LOST, .rank = random_rank(cluster)});
    } else if (next.subject == SUBJECT_TICK) {
        tell_master(cluster, (struct sched_event){.type = SCHED_TICK});
        agenda_post(&cluster->agenda, next.at + TICK_INTERVAL, SUBJECT_TICK);
    } else {
        report(cluster, cluster->slots[next.subject]);
        agenda_post(&cluster->agenda, next.at + REPORT_INTERVAL, next.subject);
    }
}

static bool print_verdict(const struct cluster *cluster, uint32_t slots, int64_t cpu_time)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    uint64_t memory = (uint64_t)usage.ru_maxrss * KIB;
    bool passed = cluster->succeeded && cpu_time < CPU_LIMIT && memory < MEMORY_LIMIT &&
                  cluster->local_maps * 100 >= cluster->located_maps * LOCAL_PERCENT;
    printf("%s ranks of %u %s, %s maps, %s reducers: %s\n", format_count(RANKS).text, slots,
           slots == 1 ? "slot" : "slots", format_count(MAPS).text, format_count(REDUCERS).text,
           passed ? "ok" : "FAILED");
    printf("  job          %s after %s of simulated time, with %s lost ranks and %s backups\n",
           cluster->succeeded ? "succeeded" : "did not succeed", format_duration(cluster->now).text,
           format_count(cluster->losses).text, format_count(cluster->backups).text);
    if (cluster->located_maps)
        printf("  node-local   %.1f%% of map attempts (at least %d%%)\n",
               100.0 * (double)cluster->local_maps / (double)cluster->located_maps, LOCAL_PERCENT);
    printf("  CPU time     %s (limit %s)\n", format_duration(cpu_time).text,
           format_duration(CPU_LIMIT).text);
    printf("  peak memory  %s (limit %s)\n", format_size(memory).text,
           format_size(MEMORY_LIMIT).text);
    printf("  events       %s, of which %s report progress\n", format_count(cluster->events).text,
           format_count(cluster->progress_reports).text);
    printf("  actions      %s\n", format_count(cluster->actions).text);
    return passed;
}

/* Two replicas lie in one rack, and the third anywhere. */
static void locate_input(struct cluster *cluster, struct sched_config *config)
{
    static struct sched_site sites[RANKS];
    static int holders[MAPS * REPLICAS];
    for (uint32_t rank = 0; rank < RANKS; rank++)
        sites[rank] = (struct sched_site){rank / RANKS_PER_NODE, rank / RANKS_PER_RACK};
    for (int *replicas = holders; replicas < holders + COUNT_OF(holders); replicas += REPLICAS) {
        int first = replicas[0] = random_rank(cluster);
        replicas[1] = first - first % RANKS_PER_RACK + random_rank(cluster) % RANKS_PER_RACK;
        replicas[2] = random_rank(cluster);
    }
    config->sites = sites;
    config->holders = holders;
    config->holders_per_map = REPLICAS;
    config->wait_for_holders = true;
}

static bool measure(uint32_t slots, bool located)
{
    static struct cluster cluster;
    struct sched_config config = {.maps = MAPS,
                                  .reducers = REDUCERS,
                                  .ranks = RANKS,
                                  .max_attempts = {4, 4},
                                  .speculate = {true, true}};
    memset(&cluster, 0, sizeof cluster);
    if (located)
        locate_input(&cluster, &config);
    int64_t cpu_before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    cluster.sched = sched_create(&config, carry_out, &cluster);
    if (!cluster.sched) {
        fputs("out of memory\n", stderr);
        return false;
    }
    start(&cluster, slots);
    while (!cluster.ended && cluster.now < DEADLINE)
        advance(&cluster);
    sched_destroy(cluster.sched);
    agenda_free(&cluster.agenda);
    return print_verdict(&cluster, slots, clock_read(CLOCK_PROCESS_CPUTIME_ID) - cpu_before);
}

int main(void)
{
    bool passed = measure(MAX_SLOTS, false);
    passed &= measure(1, false);
    passed &= measure(MAX_SLOTS, true);
    passed &= measure(1, true);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
