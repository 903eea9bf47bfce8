#include "shuffle/output_maker.h"

static int grant(struct run_host *host, uint64_t size, struct extent *granted, struct error *error)
{
    struct output_maker *maker = (struct output_maker *)host;
    if (run_space_grant(maker->space, size, granted, error))
        return -1;
    if (ARRAY_PUSH(&maker->granted, *granted))
        return 0;
    run_space_release(maker->space, *granted);
    return error_no_memory(error);
}

static void trim(struct run_host *host, uint64_t unused)
{
    struct output_maker *maker = (struct output_maker *)host;
    struct extent *latest = &maker->granted.items[maker->granted.count - 1];
    latest->size -= unused;
    run_space_release(maker->space, extent_slice(*latest, latest->size, unused));
}

void output_maker_init(struct output_maker *maker, struct run_store *store, struct run_space *space,
                       int rank)
{
    *maker =
        (struct output_maker){{store, grant, trim, &maker->activity, NULL}, space, .rank = rank};
}

int output_maker_serve(struct output_maker *maker, struct outputs *outputs,
                       struct attempt_id attempt, uint32_t splits, index_list *indexes,
                       struct error *error)
{
    struct map_output output = {attempt, splits, .indexes = *indexes, .extents = maker->granted};
    *indexes = (index_list){0};
    maker->granted = (extent_list){0};
    for (size_t i = 0; i < output.indexes.count; i++)
        output.indexes.items[i].origin = (uint32_t)maker->rank;
    return outputs_hold(outputs, maker->space, output) && outputs_serve(outputs, attempt, false)
               ? 0
               : error_no_memory(error);
}

void output_maker_discard(struct output_maker *maker)
{
    run_space_release_all(maker->space, &maker->granted);
}
