#include "bench/sweep.h"

#include "base/clock.h"
#include "bench/bare.h"
#include "bench/engine.h"
#include "bench/results.h"

#include <inttypes.h>
#include <stdio.h>

struct sweep {
    struct bench_rank *bench_rank;
    json_t *results;
    struct workload workload;
    struct sample written; /* what every run of the workload starts from */
    struct bare bare;
    struct sample *run;  /* for each rank */
    struct sample *kept; /* on the first rank: by exchange, then run, then rank */
    bool invalid;
    struct error flaw; /* of the first invalid run */
};

static enum distance distance_to(const struct bench_rank *self, int peer)
{
    const struct rank_site *own = &self->sites[self->team.world.rank], *other = &self->sites[peer];
    return own->node == other->node   ? WITHIN_NODE
           : own->rack == other->rack ? WITHIN_RACK
                                      : ACROSS_RACKS;
}

static int run_on_this_rank(struct sweep *sweep, struct point point, struct sample *sample,
                            struct error *error)
{
    struct bench_rank *self = sweep->bench_rank;
    *sample = sweep->written;
    memset(self->team.world.sent, 0, (size_t)self->team.world.size * sizeof *self->team.world.sent);
    int status = point.on[AXIS_SHUFFLE] == SHUFFLE_MPI
                     ? bare_run(&sweep->bare, self, &sweep->workload, sample, error)
                     : engine_run(self, &sweep->workload, point, sample, error);
    for (int peer = 0; peer < self->team.world.size; peer++) {
        sample->sent[distance_to(self, peer)].messages += self->team.world.sent[peer].messages;
        sample->sent[distance_to(self, peer)].bytes += self->team.world.sent[peer].bytes;
    }
    return status;
}

/* Leaves every rank's sample in `run`. */
static int run_once(struct sweep *sweep, struct point point, bool *valid, struct error *error)
{
    struct bench_rank *self = sweep->bench_rank;
    struct sample *own = &sweep->run[self->team.world.rank];
    if (team_agree(&self->team, run_on_this_rank(sweep, point, own, error), error) ||
        team_share(&self->team, sweep->run, sizeof *own, error))
        return -1;
    if (run_is_valid(sweep->run, self->team.world.size))
        return 0;
    if (!team_agree(&self->team, own->damaged, error))
        error_set(error, "the records that arrived are not those that were sent");
    error_prefix(error, "a run of %s is invalid", axis_word(AXIS_SHUFFLE, point.on[AXIS_SHUFFLE]));
    if (!sweep->invalid)
        sweep->flaw = *error;
    sweep->invalid = true;
    *valid = false;
    return self->team.is_out_of_step ? -1 : 0;
}

static int add_results(struct sweep *sweep, uint64_t first, const bool *valid, struct error *error)
{
    const struct plan *plan = sweep->bench_rank->plan;
    int ranks = sweep->bench_rank->team.world.size;
    const json_t *limit = NULL;
    for (size_t i = 0; i < plan->axes[AXIS_SHUFFLE].count; i++) {
        struct point point = plan_point(plan, first + i);
        json_t *result = result_as_json(point, sweep->kept + i * plan->repeat * (size_t)ranks,
                                        plan->repeat, ranks, valid[i]);
        if (json_array_append_new(sweep->results, result))
            return error_no_memory(error);
        if (point.on[AXIS_SHUFFLE] == SHUFFLE_MPI && ranks > 1)
            limit = result;
    }
    for (size_t i = first; limit && i < json_array_size(sweep->results); i++)
        result_compare(json_array_get(sweep->results, i), limit);
    return 0;
}

/* The exchanges take turns, so that whatever disturbs the machine disturbs them alike. */
static int compare_exchanges(struct sweep *sweep, uint64_t first, struct error *error)
{
    struct bench_rank *self = sweep->bench_rank;
    const struct plan *plan = self->plan;
    size_t ranks = (size_t)self->team.world.size;
    bool valid[SHUFFLES] = {true, true, true, true};
    for (uint64_t run = 0; run < plan->warmup + plan->repeat; run++) {
        for (size_t i = 0; i < plan->axes[AXIS_SHUFFLE].count; i++) {
            if (run_once(sweep, plan_point(plan, first + i), &valid[i], error))
                return -1;
            if (sweep->kept && run >= plan->warmup)
                memcpy(sweep->kept + (i * plan->repeat + run - plan->warmup) * ranks, sweep->run,
                       ranks * sizeof *sweep->run);
        }
    }
    return team_agree(&self->team, sweep->kept ? add_results(sweep, first, valid, error) : 0,
                      error);
}

static int write_runs(struct sweep *sweep, struct error *error)
{
    struct workload *workload = &sweep->workload;
    int64_t began = clock_now();
    if (workload_write(workload, sweep->bench_rank->budget.slot_memory, error))
        return -1;
    sweep->written =
        (struct sample){.micros[PHASE_WRITE] = clock_now() - began, .written = workload->written};
    segment_list own = {0};
    int status = workload_list(workload, workload->rank, &own, error);
    sweep->written.kept_bytes = segments_size(&own);
    ARRAY_FREE(&own);
    return status;
}

static void announce(const struct bench_rank *self, uint64_t index)
{
    uint64_t each = plan_count(self->plan, AXIS_SHUFFLE), all = plan_count(self->plan, 0) / each;
    char text[64];
    snprintf(text, sizeof text, "measuring case %" PRIu64 " of %" PRIu64, index / each + 1, all);
    if (self->team.world.rank == 0 && all > 1)
        self->observer->notice(self->observer, text);
}

/* The exchanges would seem to beat their limit many times over. */
static void warn_if_mpi_spins(const struct bench_rank *self)
{
    const struct plan *plan = self->plan;
    if (self->team.world.rank != 0 || self->naps.has_core || world_yields_when_idle())
        return;
    for (size_t i = 0; i < plan->axes[AXIS_SHUFFLE].count; i++)
        if (plan->axes[AXIS_SHUFFLE].values[i] == SHUFFLE_MPI)
            self->observer->notice(self->observer,
                                   "ranks outnumber cores, so mpi spins and seems slow; use fewer, "
                                   "or set OMPI_MCA_mpi_yield_when_idle=1");
}

static int measure_workload(struct sweep *sweep, uint64_t first, struct error *error)
{
    struct bench_rank *self = sweep->bench_rank;
    const struct plan *plan = self->plan;
    size_t exchanges = plan->axes[AXIS_SHUFFLE].count;
    sweep->workload = (struct workload){plan_point(plan, first), self->team.world.rank,
                                        self->team.world.size, &self->store, .space = &self->space};
    sweep->bare = (struct bare){0};
    int status = team_agree(&self->team, write_runs(sweep, error), error);
    for (size_t i = 0; !status && i < exchanges; i++)
        if (plan->axes[AXIS_SHUFFLE].values[i] == SHUFFLE_MPI)
            status = bare_prepare(&sweep->bare, self, &sweep->workload, error);
    for (uint64_t i = 0; !status && i < plan_count(plan, AXIS_CHUNK_SIZE); i += exchanges) {
        announce(self, first + i);
        status = compare_exchanges(sweep, first + i, error);
    }
    if (!self->team.is_out_of_step) {
        bare_free(&sweep->bare);
        workload_free(&sweep->workload);
    }
    return status;
}

static int prepare(struct sweep *sweep, json_t *document, struct error *error)
{
    const struct bench_rank *self = sweep->bench_rank;
    size_t ranks = (size_t)self->team.world.size;
    sweep->run = calloc(ranks, sizeof *sweep->run);
    if (!sweep->run)
        return error_no_memory(error);
    if (self->team.world.rank != 0)
        return 0;
    sweep->kept = calloc(SHUFFLES * self->plan->repeat * ranks, sizeof *sweep->kept);
    if (!sweep->kept ||
        json_object_set_new(document, "machine", machine_as_json(&self->team.world, self->sites)) ||
        json_object_set_new(document, "options",
                            options_as_json(self->plan, self->budget.memory)) ||
        json_object_set_new(document, "results", sweep->results = json_array()))
        return error_no_memory(error);
    return 0;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
int sweep_run(struct bench_rank *self, json_t *document, struct error *error)
{
    struct sweep sweep = {.bench_rank = self};
    warn_if_mpi_spins(self);
    int status = team_agree(&self->team, prepare(&sweep, document, error), error);
    for (uint64_t first = 0; !status && first < plan_count(self->plan, 0);
         first += plan_count(self->plan, AXIS_CHUNK_SIZE))
        status = measure_workload(&sweep, first, error);
    /* After a loss, MPI keeps pointers into the samples, as it does into the workload's memory. */
    if (!self->team.is_out_of_step)
        free(sweep.run);
    free(sweep.kept);
    if (status || !sweep.invalid)
        return status;
    *error = sweep.flaw;
    return -1;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
