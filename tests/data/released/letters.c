/* A chain that sets nearly every field of faro_job, so that one which has moved shows in its output:
 * for each first letter, the words that are more frequent than -D least, longest first. */
#include <faro.h>

#include <stdio.h>

struct seen {
    int64_t words, least;
};

static int check(faro_task *task)
{
    return faro_param_long(task, "least", 1) > 0 ? 0 : faro_reject(task, "least must be positive");
}

static int begin(faro_task *task)
{
    ((struct seen *)faro_state(task))->least = faro_param_long(task, "least", 1);
    return 0;
}

static int end(faro_task *task)
{
    faro_count(task, "Letters", "words", ((struct seen *)faro_state(task))->words);
    return 0;
}

static int split(faro_task *task, faro_bytes offset, faro_bytes lines)
{
    for (faro_bytes word; faro_next_word(&lines, &word); faro_emit_long(task, word, 1))
        ((struct seen *)faro_state(task))->words++;
    return 0;
}

FARO_JOB(count, .map_batch = split, .combine = faro_sum, .reduce = faro_sum, .map_cleanup = end,
         .state_size = sizeof(struct seen), .total_order = true, .value_type = FARO_LONG,
         .reducers = 3, .input_format = "text");

static int keep_frequent(faro_task *task, faro_bytes word, faro_bytes count)
{
    const struct seen *seen = faro_state(task);
    return faro_as_long(count) > seen->least ? faro_emit(task, word, count) : 0;
}

static int by_letter(faro_task *task, faro_bytes word, int reducers)
{
    return word.data[0] % reducers;
}

static int same_letter(faro_bytes a, faro_bytes b)
{
    return a.data[0] - b.data[0];
}

static int longest_first(faro_bytes a, faro_bytes b)
{
    return same_letter(a, b) ? same_letter(a, b)
           : a.size != b.size ? (int)b.size - (int)a.size
                              : faro_compare(a, b);
}

static int list_words(faro_task *task, faro_bytes first, faro_values *counts)
{
    double total = *(const double *)faro_shared(task).data;
    for (int64_t count; faro_next_long(counts, &count);)
        faro_emit_double(task, faro_value_key(counts), count / total);
    return faro_write(task, faro_text("\n"));
}

static int write_share(faro_task *task, faro_bytes word, faro_bytes share)
{
    char text[32];
    snprintf(text, sizeof text, "=%.4f ", faro_as_double(share));
    faro_write(task, word);
    return faro_write(task, faro_text(text));
}

static int write_top(faro_task *task)
{
    return faro_write(task, faro_text("top\n"));
}

static int write_bottom(faro_task *task)
{
    return faro_write(task, faro_text("bottom\n"));
}

static int drive(faro_task *driver)
{
    faro_data *counts = faro_run(driver, "count", faro_input(driver, FARO_ALL_INPUTS));
    double total = (double)faro_data_counter(counts, "Letters", "words");
    faro_share(driver, (faro_bytes){(const char *)&total, sizeof total});
    return faro_finish(driver, "letters", counts);
}

FARO_JOB(letters, .help = "frequent words by letter\n  -D least=N", .map = keep_frequent,
         .reduce = list_words, .check = check, .map_setup = begin, .reduce_setup = write_top,
         .reduce_cleanup = write_bottom, .state_size = sizeof(struct seen), .partition = by_letter,
         .compare = longest_first, .group = same_letter, .key_type = FARO_TEXT,
         .value_type = FARO_LONG, .output_value_type = FARO_DOUBLE, .reducers = 2,
         .write = write_share, .drive = drive);
