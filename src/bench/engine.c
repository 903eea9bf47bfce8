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
static int gather(struct team *team, struct exchange *exchange, segment_list *segments,
                  struct sample *sample, struct error *error)
{
    struct reducer_range left = home_reducers(exchange, team->world.rank);
    int64_t began = team->now, listed = 0;
    int status = 0;
    exchange_maps_done(exchange);
    for (;;) {
        while (status >= 0 && left.first < left.past &&
               (status = gather_reducer(exchange, left.first, segments, error)) > 0)
            left.first++;
        if ((status < 0 || left.first == left.past) && !exchange->alltoall)
            break;
        if (team_turn(team, exchange, error))
            return -1;
        if (!listed && exchange->moved_data)
            listed = team->now;
    }
    int64_t ended = clock_now();
    sample->micros[PHASE_LIST] = (listed ? listed : ended) - began;
    sample->micros[PHASE_MOVE] = listed ? ended - listed : 0;
    return status < 0 ? -1 : 0;
}

/* Other ranks may still be reading from this one, and answers may be on their way to it. */
static int wind_down(struct team *team, struct exchange *exchange, struct error *error)
{
    if (team_barrier(team, exchange, error))
        return -1;
    exchange_close(exchange);
    while (!exchange_is_quiet(exchange) || !links_are_idle(team->links))
        if (team_turn(team, exchange, error))
            return -1;
    return team_barrier(team, exchange, error);
}

int engine_run(struct team *team, const struct workload *workload, struct point point,
               struct sample *sample, struct error *error)
{
    struct exchange *exchange = &team->exchange;
    *exchange = (struct exchange){
        .strategy = exchange_strategy_find(axis_word(AXIS_SHUFFLE, point.on[AXIS_SHUFFLE])),
        .world = &team->world,
        .sites = team->sites,
        .links = team->links,
        .store = &team->store,
        .space = &team->space,
        .helper = &team->helper,
        .now = &team->now,
        .chunk = point.on[AXIS_CHUNK_SIZE],
        .outputs = workload->outputs,
    };
    if (exchange_init(exchange, error) ||
        exchange_begin(exchange, (struct exchange_tag){0},
                       workload->maps_each * (uint32_t)team->world.size,
                       (uint32_t)point.on[AXIS_PARTITIONS], error) ||
        team_start_together(team, error))
        return team_break(team);

    segment_list segments = {0};
    int status = gather(team, exchange, &segments, sample, error);
    if (team->broken || wind_down(team, exchange, error)) {
        ARRAY_FREE(&segments);
        return -1;
    }
    int64_t began = clock_now();
    sample->damaged =
        !status && workload_check(workload, &team->store, &segments, &sample->read, error);
    sample->micros[PHASE_VERIFY] = clock_now() - began;
    ARRAY_FREE(&segments);
    exchange->outputs = (struct outputs){0};
    exchange_free(exchange);
    return status;
}
