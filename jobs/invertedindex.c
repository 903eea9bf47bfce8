#include <faro.h>

#include <inttypes.h>
#include <stdio.h>

static int map(faro_task *task, faro_bytes offset, faro_bytes lines)
{
    (void)offset;
    faro_bytes file = faro_text(faro_input_file(task));
    for (faro_bytes word; faro_next_word(&lines, &word);)
        faro_emit_long(task, faro_pair(task, word, file), 1);
    return 0;
}

static void write_count(faro_task *task, int64_t count)
{
    char text[24];
    snprintf(text, sizeof text, ":%" PRId64, count);
    faro_write(task, faro_text(text));
}

/* A word's counts come sorted by file. Its line is written as they come, since it can be long. */
static int reduce(faro_task *task, faro_bytes key, faro_values *counts)
{
    faro_bytes file = FARO_EMPTY;
    int64_t total = 0;
    faro_write(task, faro_first(task, key));
    for (int64_t count; faro_next_long(counts, &count); total += count) {
        faro_bytes next_file = faro_second(faro_value_key(counts));
        if (!faro_compare(next_file, file))
            continue;
        if (total)
            write_count(task, total);
        total = 0;
        faro_put(task, next_file);
        file = faro_take(task); /* a copy, which outlives the value */
        faro_write(task, faro_text("\t"));
        faro_write(task, file);
    }
    write_count(task, total);
    return faro_emit(task, faro_text("\n"), FARO_EMPTY);
}

static int write_key(faro_task *task, faro_bytes key, faro_bytes value)
{
    (void)value;
    return faro_write(task, key);
}

FARO_JOB(invertedindex, .map_batch = map, .value_type = FARO_LONG, .combine = faro_sum,
         .partition = faro_partition_by_first, .group = faro_group_by_first, .reduce = reduce,
         .output_value_type = FARO_NONE, .write = write_key,
         .hot_key_advice = "The word is in that many files. Take it out of them, or index fewer.",
         .help =
             "list the files that each word is in\n"
             "A line is the word, then FILE:COUNT for each file, with tabs between them. Words\n"
             "are split as by wordcount.\n"
             "  faro run invertedindex books/ index",
         .parameters = FARO_NO_PARAMETERS);
