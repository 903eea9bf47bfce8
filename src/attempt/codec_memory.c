/* Answers the codecs that ask for memory during an attempt. */
#include "attempt/attempt.h"

#include "format/output.h"

#include <malloc.h>

static int ask(struct allowance *allowance, struct codec_need need, struct error *error)
{
    struct attempt_runner *runner = (struct attempt_runner *)allowance;
    struct slot_memory memory = runner->slot_memory;
    bool collects = runner->collector_ready && runner->task.attempt;
    /* A combiner or a partitioner may read a file too, but the collector is then at work. */
    memory.can_spare_sorting &= !collects || runner->task.out.target == EMIT_TO_COLLECTOR;
    if (slot_memory_allow(&memory, need, error))
        return -1;
    runner->slot_memory.allowed[need.use] = memory.allowed[need.use];
    uint64_t left = slot_memory_for_sorting(&memory);
    if (!collects || !memory.can_spare_sorting || left >= runner->memory)
        return 0;
    runner->memory = left;
    if (!collector_shrink(&runner->collector, left))
        return 0;
    *error = runner->task.error;
    return task_failed(&runner->task);
}

void allow_codecs_afresh(struct attempt_runner *runner)
{
    struct slot_memory *memory = &runner->slot_memory;
    /* The heap would keep what the last task's codecs have freed. */
    if (memory->allowed[FOR_DECODING] || memory->allowed[FOR_ENCODING] > MIB)
        malloc_trim(0);
    *memory = (struct slot_memory){memory->budget, memory->slots, .can_spare_sorting = true};
    runner->allowance = (struct allowance){.ask = ask};
    allowance_set(&runner->allowance);
}

int divide_memory(struct attempt_runner *runner, enum task_kind kind, struct error *error)
{
    const struct params *params = &runner->spec.params;
    const struct output_format *format = NULL;
    if (runner->spec.step == OUTPUT_STEP && !(format = job_output_format(params, error)))
        return -1;
    struct slot_memory *memory = &runner->slot_memory;
    bool is_map_only = !runner->spec.reducers, collects = kind == TASK_MAP && !is_map_only;
    allow_codecs_afresh(runner);
    runner->allowance.scratch = runner->host->store->scratch_directory;
    memory->for_map_output = codec_block_memory(runner->host->codec);
    memory->for_output = format ? output_memory(format, params, 1) : 0;
    memory->job_percent = (uint32_t)runner->job.memory_percent;
    /* A job that takes a part of the memory gets all of it where nothing is sorted. */
    memory->can_spare_sorting = is_map_only && !memory->job_percent;

    /* The maps ask as well, so that the reducers are not refused only after them. */
    struct codec_need need = {FOR_ENCODING, .now = memory->for_output};
    if (slot_memory_allow(memory, need, error))
        return error_prefix(error, "cannot write the output");
    if (collects) {
        memory->allowed[FOR_ENCODING] = 0;
        memory->can_spare_sorting = true;
    }
    struct slot_division division = slot_memory_divide(memory);
    runner->job_memory = division.job;
    /* A collector that has shrunk stays so, since the next map most likely reads alike. */
    if (!collects || !runner->collector_ready)
        runner->memory = division.sorting;
    return 0;
}
