#include <faro.h>

/* The shuffle does the sorting, and without a reduce every record is written as it comes. */
static int map(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    return faro_emit(task, line, FARO_EMPTY);
}

FARO_JOB(sort, .map = map, .value_type = FARO_NONE, .total_order = true,
         .hot_key_advice = "If that line need not be kept, take it out of the input first.",
         .help = "sort lines by their bytes\n"
                 "The part files, in name order, equal the output of LC_ALL=C sort.\n"
                 "  faro run sort names.txt sorted",
         .parameters = FARO_NO_PARAMETERS);
