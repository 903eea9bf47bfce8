#include <faro.h>

enum { BATCH = 512 };

/* Line ends separate words too, so a batch of lines needs no cutting up. */
static int map(faro_task *task, faro_bytes offset, faro_bytes lines)
{
    (void)offset;
    faro_bytes words[BATCH];
    for (size_t count; (count = faro_next_words(&lines, words, BATCH));)
        faro_emit_each(task, words, count, 1);
    return 0;
}

FARO_JOB(wordcount, .map_batch = map, .value_type = FARO_LONG, .combine = faro_sum,
         .reduce = faro_sum,
         .help = "count each word\n"
                 "Words are split at space, tab, CR, LF and form feed.\n"
                 "  faro run wordcount books/ counts",
         .parameters = FARO_NO_PARAMETERS);
