/* Scenes that succeed. */
#include "program.h"

#define LONGS .key_type = FARO_LONG, .value_type = FARO_LONG

FARO_JOB(total, LONGS, .combine = faro_sum, .reduce = faro_sum);
FARO_JOB(group, LONGS);
FARO_JOB(sort, LONGS, .total_order = true);

SCENE(total)
{
    print_records(faro_run(driver, "total", emit_numbers(driver, rank, ranks)));
}

SCENE(group)
{
    print_records(faro_run(driver, "group", emit_numbers(driver, rank, ranks)));
}

SCENE(sort)
{
    print_records(faro_run(driver, "sort", emit_numbers(driver, rank, ranks)));
}

SCENE(emitted)
{
    print_records(emit_numbers(driver, rank, ranks));
}

/* Too many to print: it gives their count, a checksum, and what the rank's memory grew by. */
SCENE(large)
{
    long before = own_status("VmRSS"), count = 0;
    uint64_t checksum = 0;
    faro_data *grouped = faro_run(driver, "group", emit_numbers(driver, rank, ranks));
    faro_values *records = faro_data_records(grouped);
    for (int64_t value; faro_next_long(records, &value); count++)
        checksum += (uint64_t)(faro_as_long(faro_value_key(records)) ^ value);
    fprintf(out, "%ld %lld %ld\n", count, (long long)checksum, own_status("VmHWM") - before);
}

static int owner_of(faro_task *task, faro_bytes key, int reducers)
{
    (void)task;
    return (int)(llabs(faro_as_long(key)) / 10 % reducers);
}

FARO_JOB(migrate, LONGS, .partition = owner_of, .unsorted = true);

SCENE(migrate)
{
    print_records(faro_run(driver, "migrate", emit_numbers(driver, rank, ranks)));
}

/* ---- The rest of the driver's API ---- */

static int scale(faro_task *task, faro_bytes key, faro_bytes value)
{
    int64_t offset = *(const int64_t *)faro_shared(task).data;
    faro_count(task, "Test", "scaled", 1);
    return faro_emit_long(task, key,
                          faro_as_long(value) * faro_param_long(task, "factor", 1) + offset +
                              faro_union_index(task));
}

FARO_JOB(scale, LONGS, .map = scale, .reducers = FARO_MAP_ONLY);

SCENE(chain)
{
    int64_t offset = 1000000;
    faro_data *numbers = emit_numbers(driver, rank, ranks);
    faro_data *totals = faro_start(driver, "total", numbers);
    faro_set_param(driver, "factor", "3");
    faro_share(driver, (faro_bytes){(const char *)&offset, sizeof offset});
    faro_data *scaled = faro_run(driver, "scale", faro_union(driver, numbers, totals));
    faro_release(totals);
    print_records(faro_run(driver, "total", scaled));
    if (faro_data_counter(scaled, "Test", "scaled") !=
            number("RECORDS", 1000) + number("KEYS", 100) ||
        faro_data_size(totals) <= 0)
        faro_fail(driver, "wrong counter or size");
}

static int look_up(faro_task *task, faro_bytes key, faro_bytes value)
{
    faro_values *totals = faro_broadcast_records(task);
    for (int64_t total; faro_next_long(totals, &total);)
        if (!faro_compare(faro_value_key(totals), key))
            faro_emit_long(task, value, total);
    return 0;
}

FARO_JOB(look_up, LONGS, .map = look_up, .total_order = true);

SCENE(broadcast)
{
    faro_data *numbers = emit_numbers(driver, rank, ranks);
    faro_broadcast(driver, faro_run(driver, "total", numbers));
    print_records(faro_run(driver, "look_up", numbers));
}

FARO_JOB(add_doubles, .value_type = FARO_DOUBLE, .combine = faro_sum, .reduce = faro_sum);

SCENE(doubles)
{
    for (int i = rank; i < 3000; i += ranks)
        faro_emit_double(driver, faro_text("sum"), i % 3 ? 0.1 * i : (i % 2 ? 1e18 : -1e18));
    faro_values *records = faro_data_records(faro_run(driver, "add_doubles", faro_emitted(driver)));
    for (double sum; faro_next_double(records, &sum);)
        fprintf(out, "%a\n", sum);
}

/* ---- Files ---- */

static int split(faro_task *task, faro_bytes offset, faro_bytes line)
{
    (void)offset;
    for (faro_bytes word; faro_next_word(&line, &word);)
        if (!faro_compare(word, faro_text("poison")))
            return faro_fail(task, "a bad word");
        else
            faro_emit_long(task, word, 1);
    return 0;
}

FARO_JOB(words, .map = split, .value_type = FARO_LONG, .combine = faro_sum, .reduce = faro_sum);
FARO_JOB(split, .map = split, .value_type = FARO_LONG, .reducers = FARO_MAP_ONLY);

SCENE(words)
{
    faro_save(driver, "words", faro_files(driver, "in"), "counts");
}

SCENE(split)
{
    faro_save(driver, "split", faro_files(driver, "in"), "split");
}

SCENE(words_and_lines)
{
    faro_emit(driver, FARO_EMPTY, faro_text("from memory"));
    faro_data *both = faro_union(driver, faro_emitted(driver), faro_files(driver, "in"));
    faro_save(driver, NULL, faro_run(driver, "words", both), "counts");
}

SCENE(save_twice)
{
    faro_data *numbers = emit_numbers(driver, rank, ranks);
    faro_save(driver, "total", numbers, "first");
    faro_set_option(driver, "--compress", NULL);
    faro_set_option(driver, "--output-format", NULL);
    faro_set_option(driver, "--reducers", NULL);
    faro_save(driver, "total", numbers, "second");
}

SCENE(size_of_files)
{
    fprintf(out, "%lld\n", (long long)faro_data_size(faro_files(driver, "in/a")));
}

/* ---- Jobs of many shapes ---- */

static long draw(unsigned short state[3], long count)
{
    return nrand48(state) % count;
}

static int repeat(faro_task *task, faro_bytes key, faro_bytes value)
{
    int64_t sizes[2] = {0};
    memcpy(sizes, value.data, value.size < sizeof sizes ? value.size : sizeof sizes);
    return faro_emit(task, key, value) || (sizes[0] & 1 && faro_emit(task, key, FARO_EMPTY));
}

/* It depends on the values' order. */
static int digest(faro_task *task, faro_bytes key, faro_values *values)
{
    uint64_t hash = 0;
    for (faro_bytes value; faro_next_value(values, &value); hash = hash * 31 + value.size)
        for (size_t i = 0; i < value.size; i += 50)
            hash = hash * 31 + (unsigned char)value.data[i];
    return faro_emit_long(task, key, (int64_t)hash);
}

FARO_JOB(digest, .key_type = FARO_LONG, .map = repeat, .reduce = digest,
         .output_value_type = FARO_LONG);

/* The records follow from SEED alone. Where they lie, and the options, also from the ranks. */
SCENE(shapes)
{
    static const char *const shuffles[] = {"pull", "alltoall", "hierarchical"};
    static const char *const reducers[] = {NULL, "1", "2", "7", "300"};
    static const long counts[] = {0, 1, 30, 2000, 20000}, sizes[] = {1, 20, 300, 300, 1000};
    static char bytes[200000];
    unsigned short data[3] = {(unsigned short)number("SEED", 0)};
    unsigned short options[3] = {data[0], (unsigned short)ranks};
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)draw(data, 256);
    for (long round = 0; round < 25; round++) {
        long count = counts[draw(data, 5)], size = sizes[draw(data, 5)], keys = 1 + draw(data, 200);
        faro_set_option(driver, "--shuffle", shuffles[draw(options, 3)]);
        faro_set_option(driver, "--reducers", reducers[draw(options, 5)]);
        faro_set_param(driver, "mapreduce.map.output.compress",
                       draw(options, 4) ? "false" : "true");
        for (long i = 0, owner = 0; i < count; i++) {
            long key = round * 1000 + draw(data, keys), start = draw(data, 1000);
            long length = draw(data, draw(data, 1000) ? size : 190000);
            owner += owner + 1 < ranks && !draw(options, count / 3 + 1);
            if (owner == rank)
                faro_emit(driver, faro_long(key), (faro_bytes){bytes + start, (size_t)length});
        }
        faro_data *digests = faro_run(driver, "digest", faro_emitted(driver));
        print_records(digests);
        faro_release(digests);
    }
}

SCENE(adding_to_files)
{
    faro_set_option(driver, "--input-format", "sequence");
    faro_set_option(driver, "--output-format", "sequence");
    faro_data *numbers = emit_numbers(driver, rank, ranks);
    faro_save(driver, "total", numbers, "totals");
    print_records(
        faro_run(driver, "total", faro_union(driver, numbers, faro_files(driver, "totals"))));
}
