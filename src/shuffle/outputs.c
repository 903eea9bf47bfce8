#include "shuffle/outputs.h"

static void release(struct map_output *output, struct run_space *space)
{
    ARRAY_FREE(&output->indexes);
    run_space_release_all(space, &output->extents);
    output->state = OUTPUT_WITHDRAWN;
}

bool outputs_hold(struct outputs *outputs, struct run_space *space, struct map_output output)
{
    output.splits = MAX(output.splits, 1);
    output.state = OUTPUT_PENDING;
    if (ARRAY_PUSH(&outputs->held, output))
        return true;
    release(&output, space);
    return false;
}

/* The newest comes first, and is nearly always the one. */
static struct map_output *find(struct outputs *outputs, struct attempt_id attempt, unsigned state)
{
    for (size_t i = outputs->held.count; i-- > 0;) {
        struct map_output *output = &outputs->held.items[i];
        if (output->state == state && output->attempt.task == attempt.task &&
            (state != OUTPUT_PENDING || attempt_equal(output->attempt, attempt)))
            return output;
    }
    return NULL;
}

bool outputs_serve(struct outputs *outputs, struct attempt_id attempt, bool offered)
{
    struct map_output *output = find(outputs, attempt, offered ? OUTPUT_KEPT : OUTPUT_PENDING);
    if (!output)
        return true;
    output->state = OUTPUT_SERVED;
    size_t count = MAX(output->indexes.count, 1);
    for (size_t i = 0; i < count; i++) {
        struct served_index served = {
            .span = {attempt.task, output->splits}, .is_first = i == 0, .is_last = i + 1 == count};
        if (output->indexes.count)
            served.index = output->indexes.items[i];
        if (!ARRAY_PUSH(&outputs->catalogue, served)) {
            outputs->catalogue.count -= i;
            return false;
        }
    }
    return ARRAY_PUSH(&outputs->served, (size_t)(output - outputs->held.items));
}

void outputs_drop_pending(struct outputs *outputs, struct run_space *space,
                          struct attempt_id attempt)
{
    struct map_output *output = find(outputs, attempt, OUTPUT_PENDING);
    if (output)
        release(output, space);
}

void outputs_withdraw(struct outputs *outputs, uint32_t map)
{
    struct map_output *output = find(outputs, (struct attempt_id){.task = map}, OUTPUT_SERVED);
    if (output)
        output->state = OUTPUT_WITHDRAWN;
    for (size_t i = 0; i < outputs->catalogue.count; i++)
        outputs->catalogue.items[i].is_withdrawn |= outputs->catalogue.items[i].span.first == map;
}

void outputs_keep_for_offer(struct outputs *outputs)
{
    outputs->served.count = outputs->catalogue.count = 0;
    for (size_t i = 0; i < outputs->held.count; i++) {
        struct map_output *output = &outputs->held.items[i];
        if (output->state == OUTPUT_WITHDRAWN)
            continue;
        /* An offer names only its map, so of two outputs of one map the newer stays. */
        for (size_t older = 0; older < i; older++)
            if (outputs->held.items[older].attempt.task == output->attempt.task)
                outputs->held.items[older].state = OUTPUT_WITHDRAWN;
        output->state = OUTPUT_KEPT;
    }
}

void outputs_free(struct outputs *outputs, struct run_space *space)
{
    for (size_t i = 0; i < outputs->held.count; i++)
        release(&outputs->held.items[i], space);
    ARRAY_FREE(&outputs->held);
    ARRAY_FREE(&outputs->served);
    ARRAY_FREE(&outputs->catalogue);
}
