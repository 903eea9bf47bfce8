#include <faro.h>

/* Line ends separate words too, so a batch of lines needs no cutting up. */
static int map(faro_task *task, faro_bytes offset, faro_bytes lines)
{
    (void)offset;
    for (faro_bytes word; faro_next_word(&lines, &word);)
        faro_emit_long(task, word, 1);
    return 0;
}

FARO_JOB(wordcount, .map_batch = map, .value_type = FARO_LONG, .combine = faro_sum,
         .reduce = faro_sum,
         .help = "count each word\n"
                 "Words are split at space, tab, CR, LF and form feed.\n"
                 "  faro run wordcount books/ counts");
