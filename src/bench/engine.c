#include "bench/engine.h"

#include "base/clock.h"

/* Returns as exchange_gather. Nothing is released, since all is checked after the run. */
static int gather_reducer(struct exchange *exchange, uint32_t reducer, segment_list *all,
                          struct error *error)
{
    segment_list segments = {0};
    uint32_t damaged_map;
    int status = exchange_gather(exchange, (struct attempt_id){TASK_REDUCE, reducer, 0},
                                 exchange->maps, &segments, &damaged_map, error);
    for (size_t i = 0; status > 0 && i < segments.count; i++)
        if (!ARRAY_PUSH(all, segments.items[i]))
            status = error_no_memory(error);
    ARRAY_FREE(&segments);
    return status;
}

/* Asks for each reducer's input in turn. A rank that has it all may still have a part to play in a
 * collective. */
static int gather(struct bench_rank *self, struct exchange *exchange, segment_list *segments,
                  struct sample *sample, struct error *error)
{
    struct reducer_range left = home_reducers(exchange, self->team.world.rank);
    int64_t began = self->team.now, listed = 0;
    int status = 0;
    exchange_maps_done(exchange);
    for (;;) {
        while (status >= 0 && left.first < left.past &&
               (status = gather_reducer(exchange, left.first, segments, error)) > 0)
            left.first++;
        if ((status < 0 || left.first == left.past) && !exchange->alltoall)
            break;
        if (bench_rank_turn(self, error))
            return -1;
        if (!listed && exchange->moved_data)
            listed = self->team.now;
    }
    int64_t ended = clock_now();
    sample->micros[PHASE_LIST] = (listed ? listed : ended) - began;
    sample->micros[PHASE_MOVE] = listed ? ended - listed : 0;
    return status < 0 ? -1 : 0;
}

/* Other ranks may still be reading from this one, and answers may be on their way to it. */
static int wind_down(struct bench_rank *self, struct exchange *exchange, struct error *error)
{
    if (team_meet(&self->team, error))
        return -1;
    exchange_close(exchange);
    while (!exchange_is_quiet(exchange) || !links_are_idle(self->team.links))
        if (bench_rank_turn(self, error))
            return -1;
    return team_meet(&self->team, error);
}

int engine_run(struct bench_rank *self, const struct workload *workload, struct point point,
               struct sample *sample, struct error *error)
{
    struct exchange *exchange = &self->exchange;
    *exchange = (struct exchange){
        .strategy = exchange_strategy_find(axis_word(AXIS_SHUFFLE, point.on[AXIS_SHUFFLE])),
        .world = &self->team.world,
        .sites = self->sites,
        .links = self->team.links,
        .store = &self->store,
        .space = &self->space,
        .helper = &self->helper,
        .now = &self->team.now,
        .chunk = point.on[AXIS_CHUNK_SIZE],
        .outputs = workload->outputs,
    };
    if (exchange_init(exchange, error) ||
        exchange_begin(exchange, (struct exchange_tag){0},
                       workload->maps_each * (uint32_t)self->team.world.size,
                       (uint32_t)point.on[AXIS_PARTITIONS], error) ||
        bench_rank_start_together(self, error))
        return team_fall_out_of_step(&self->team);

    segment_list segments = {0};
    self->is_exchanging = true;
    int status = gather(self, exchange, &segments, sample, error);
    bool failed = self->team.is_out_of_step || wind_down(self, exchange, error);
    self->is_exchanging = false;
    if (failed) {
        ARRAY_FREE(&segments);
        return -1;
    }
    int64_t began = clock_now();
    sample->damaged =
        !status && workload_check(workload, &self->store, &segments, &sample->read, error);
    sample->micros[PHASE_VERIFY] = clock_now() - began;
    ARRAY_FREE(&segments);
    exchange->outputs = (struct outputs){0};
    exchange_free(exchange);
    return status;
}
