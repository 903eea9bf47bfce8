/* Counts the second of every four lines, by a count that starts afresh with each block. */
#include <faro.h>

static int map_block(faro_task *task, faro_bytes offset, faro_bytes lines)
{
    (void)offset;
    int number = 0;
    for (faro_bytes line; faro_next_line(&lines, &line);)
        if (number++ % 4 == 1)
            faro_emit_long(task, line, 1);
    return number % 4 ? faro_reject(task, "a block ends inside a record") : 0;
}

FARO_JOB(second_lines, .map_batch = map_block, .value_type = FARO_LONG, .reduce = faro_sum,
         .total_order = true);
