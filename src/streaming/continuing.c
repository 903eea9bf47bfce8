#include "streaming/continuing.h"

#include "api/output/continuing.h"
#include "streaming/combining.h"

/* From earlier jobs, beside all of a chunk's own. */
#define TRIAL_KEYS 1024

struct chunk_key {
    size_t start, group_size, rows_size; /* within `recalled` */
    size_t combined_past;                /* the index after its last combined line */
    uint32_t digest;
};

/* A line's *tail* is what its sort key has after the group. A state is tails in order, each after
 * how often it counts. */
struct continuing {
    ARRAY(struct chunk_key) keys; /* the last is the current one */
    struct buffer recalled;
    struct wire kept; /* what is left of the current key's earlier state */
    uint64_t key_bytes;
    struct buffer state, sort_key;
    /* The chunk's lines are the stream's `to_combine`. The answers have their text as values. */
    struct line_batch combined, answers;
};

int continuing_check(const struct params *params, struct error *error)
{
    const char *reducer = params_get(params, STREAM_REDUCER);
    if (!reducer)
        return error_permanent(error, CANNOT_BE_FOLLOWED
                               "it has no -reducer to make one result of a key's lines");
    return !strcmp(reducer, AGGREGATE_REDUCER) || params_get(params, STREAM_COMBINER)
               ? 0
               : error_permanent(error, CANNOT_BE_FOLLOWED
                                 "it has no -combiner, which sums up a key's lines so far. Without "
                                 "one, all of the input would have to be read again for each "
                                 "batch. A reducer that adds up can be its own combiner");
}

/* The number of a reducer differs from job to job, so it is no part of a key here. */
int continuing_begin(struct stream *stream)
{
    stream->partition_size = stream->config.layout.has_partition ? PARTITION_SIZE : 0;
    stream->config.layout.has_partition = false;
    stream->continuing = allocate_zeroed(sizeof *stream->continuing, stream->error);
    return stream->continuing ? 0 : task_failed(stream->task);
}

void continuing_free(struct stream *stream)
{
    struct continuing *continuing = stream->continuing;
    if (!continuing)
        return;
    ARRAY_FREE(&continuing->keys);
    buffer_free(&continuing->recalled);
    buffer_free(&continuing->state);
    buffer_free(&continuing->sort_key);
    line_batch_free(&continuing->combined);
    line_batch_free(&continuing->answers);
    free(continuing);
}

/* ---- Keys and their states ---- */

static faro_bytes group_of(const struct continuing *continuing, const struct chunk_key *key)
{
    return bytes_of(continuing->recalled.data + key->start, key->group_size);
}

static faro_bytes current_group(const struct continuing *continuing)
{
    return group_of(continuing, &continuing->keys.items[continuing->keys.count - 1]);
}

static faro_bytes join_sort_key(struct stream *stream, faro_bytes group, faro_bytes tail)
{
    struct buffer *sort_key = &stream->continuing->sort_key;
    sort_key->size = 0;
    buffer_append_quickly(sort_key, group);
    buffer_append_quickly(sort_key, tail);
    if (sort_key->failed)
        faro_fail(stream->task, "out of memory");
    return buffer_bytes(sort_key);
}

static faro_bytes key_of_group(struct stream *stream, faro_bytes group)
{
    struct line line = {FARO_EMPTY, .value = FARO_EMPTY};
    stream_read_sort_key(stream, join_sort_key(stream, group, bytes_of("\1", 1)), &line);
    return line.key;
}

static int check_growth(struct stream *stream, faro_bytes group, uint64_t size)
{
    return size > LARGEST_KEY_STATE ? task_refuse_growth(stream->task, key_of_group(stream, group))
                                    : 0;
}

static int keep_tail(struct stream *stream, faro_bytes group, faro_bytes tail, int64_t times)
{
    struct buffer *state = &stream->continuing->state;
    wire_put(state, (uint64_t)times);
    wire_put_bytes(state, tail);
    return state->failed ? faro_fail(stream->task, "out of memory")
                         : check_growth(stream, group, state->size);
}

static bool next_kept_tail(struct wire *kept, faro_bytes *tail, int64_t *times)
{
    *times = (int64_t)wire_get(kept);
    *tail = wire_get_bytes(kept);
    return tail->size;
}

static int open_key(struct stream *stream, const struct chunk_key *key)
{
    faro_bytes group = group_of(stream->continuing, key);
    return task_open_key(stream->task, group, bytes_of(group.data + group.size, key->rows_size));
}

static int close_key(struct stream *stream, struct chunk_key *key)
{
    struct buffer *state = &stream->continuing->state;
    int status = task_close_key(stream->task, buffer_bytes(state), &key->digest);
    state->size = 0;
    return status;
}

/* ---- The aggregate reducer ---- */

static int add_to_aggregate(struct stream *stream, faro_bytes tail, int64_t times)
{
    return aggregate_add(&stream->aggregate, bytes_after(tail, 1), times) ||
                   (aggregate_needs_all_values(&stream->aggregate) &&
                    keep_tail(stream, current_group(stream->continuing), tail, times))
               ? -1
               : 0;
}

static void keep_summary(void *context, faro_bytes value, int64_t times)
{
    struct stream *stream = context;
    keep_tail(stream, current_group(stream->continuing),
              join_sort_key(stream, bytes_of("\1", 1), value), times);
}

static int end_aggregate(struct stream *stream)
{
    struct continuing *continuing = stream->continuing;
    aggregate_summarize(&stream->aggregate, keep_summary, stream);
    bool failed = open_key(stream, continuing->keys.items) || stream_write_aggregate(stream) ||
                  close_key(stream, continuing->keys.items);
    continuing->keys.count = continuing->recalled.size = 0;
    return failed ? -1 : 0;
}

/* ---- Commands ---- */

static int run_command(struct stream *stream, bool is_reducer, const struct line_batch *lines,
                       int (*on_line)(void *stream, faro_bytes text))
{
    const struct stream_config *config = &stream->config;
    struct filter filter = stream_filter(stream, is_reducer ? "reducer" : "combiner",
                                         is_reducer ? config->reducer : config->combiner,
                                         config->reduce.output, on_line, stream);
    filter.may_stop_reading = is_reducer;
    return lines->items.count ? line_batch_run(stream, &filter, NULL, lines, &config->reduce) : 0;
}

static int take_line(struct stream *stream, bool is_reducers, faro_bytes text)
{
    struct continuing *continuing = stream->continuing;
    if (combining_keeps_key(stream, text))
        return line_batch_add(stream, is_reducers ? &continuing->answers : &continuing->combined,
                              buffer_bytes(&stream->sort_key), is_reducers ? text : FARO_EMPTY);
    return faro_reject(
        stream->task,
        CANNOT_BE_FOLLOWED
        "its %s printed the key %s, which it was not given. Each line must start "
        "with the key that it is for and a tab, so that it can be replaced when "
        "that key comes again",
        is_reducers ? "reducer" : "combiner",
        task_quote_key(stream->task, split_line(&stream->config.reduce, text).key).text);
}

static int take_combined(void *stream, faro_bytes text)
{
    return take_line(stream, false, text);
}

static int take_answer(void *stream, faro_bytes text)
{
    return take_line(stream, true, text);
}

static int write_answer(void *context, faro_bytes text)
{
    struct stream *stream = context;
    return stream_write(stream, split_line(&stream->config.reduce, text));
}

static bool is_of_group(const struct line_batch *lines, size_t index, faro_bytes group)
{
    return index < lines->items.count && sort_key_has_group(line_batch_key(lines, index), group);
}

static int write_keys(struct stream *stream)
{
    struct continuing *continuing = stream->continuing;
    size_t combined = 0, answer = 0;
    for (size_t i = 0; i < continuing->keys.count; i++) {
        struct chunk_key *key = &continuing->keys.items[i];
        faro_bytes group = group_of(continuing, key);
        if (open_key(stream, key))
            return -1;
        for (; is_of_group(&continuing->answers, answer, group); answer++)
            if (write_answer(stream, line_batch_record(&continuing->answers, answer).value))
                return -1;
        for (; is_of_group(&continuing->combined, combined, group); combined++)
            if (keep_tail(stream, group,
                          bytes_after(line_batch_key(&continuing->combined, combined), group.size),
                          1))
                return -1;
        key->combined_past = combined;
        if (close_key(stream, key))
            return -1;
    }
    return 0;
}

/* ---- Trials. The reducer gets the combined lines, and so the combiner is tried too. ---- */

static int try_combined_lines(struct stream *stream, uint32_t expected)
{
    task_open_trial(stream->task);
    int status = run_command(stream, true, &stream->continuing->combined, write_answer);
    return task_close_trial(stream->task) == expected || status
               ? status
               : faro_reject(stream->task, CANNOT_BE_FOLLOWED
                             "its reducer printed other lines when it got the same keys again, "
                             "combined and among other keys. A batch has only some of the keys, so "
                             "a key's lines must follow from its own values alone, unlike those of "
                             "'head' or of a running total. And it must change nothing if the "
                             "combiner runs on its own lines again");
}

/* Gives how many it has added, or -1. */
static int add_earlier_keys(struct stream *stream, uint32_t *digest)
{
    struct line_batch *lines = &stream->continuing->combined;
    size_t most_bytes = lines->records.size + TRIAL_BYTES;
    struct key_state state;
    faro_bytes group, tail;
    int added = 0;
    while (added < TRIAL_KEYS && lines->records.size <= most_bytes &&
           task_next_kept(stream->task, &group, &state)) {
        if (line_batch_has_group(&stream->to_combine, group))
            continue;
        added++;
        *digest += state.digest;
        for (struct wire kept = {state.values, false}; next_kept_tail(&kept, &tail, &(int64_t){0});)
            line_batch_add(stream, lines, join_sort_key(stream, group, tail), FARO_EMPTY);
    }
    return task_has_failed(stream->task) || (added && line_batch_sort(stream, lines)) ? -1 : added;
}

/* Gives the digest of those that stay. */
static uint32_t drop_every_other_key(struct continuing *continuing)
{
    const struct chunk_key *keys = continuing->keys.items;
    struct sort_item *items = continuing->combined.items.items;
    uint32_t digest = 0;
    size_t count = 0;
    for (size_t i = 1; i < continuing->keys.count; i += 2) {
        digest += keys[i].digest;
        for (size_t line = keys[i - 1].combined_past; line < keys[i].combined_past; line++)
            items[count++] = items[line];
    }
    continuing->combined.items.count = count;
    return digest;
}

/* Where there are no earlier keys to put among the chunk's, some of its own are left out. */
static int try_reducer(struct stream *stream)
{
    struct continuing *continuing = stream->continuing;
    uint32_t digest = 0;
    for (size_t i = 0; i < continuing->keys.count; i++)
        digest += continuing->keys.items[i].digest;
    int added = add_earlier_keys(stream, &digest);
    if (added < 0 || try_combined_lines(stream, digest))
        return -1;
    return added ? 0 : try_combined_lines(stream, drop_every_other_key(continuing));
}

static int end_chunk(struct stream *stream)
{
    struct continuing *continuing = stream->continuing;
    bool failed = run_command(stream, false, &stream->to_combine, take_combined) ||
                  run_command(stream, true, &stream->to_combine, take_answer) ||
                  line_batch_sort(stream, &continuing->combined) ||
                  line_batch_sort(stream, &continuing->answers) || write_keys(stream) ||
                  try_reducer(stream);
    line_batch_clear(&stream->to_combine);
    line_batch_clear(&continuing->combined);
    line_batch_clear(&continuing->answers);
    continuing->keys.count = continuing->recalled.size = 0;
    return failed ? -1 : 0;
}

/* ---- A key's earlier lines, merged with its new ones ---- */

static int add_line(struct stream *stream, faro_bytes tail, int64_t times)
{
    if (stream->config.aggregates)
        return add_to_aggregate(stream, tail, times);
    faro_bytes group = current_group(stream->continuing);
    for (; times > 0; times--)
        if (check_growth(stream, group, stream->continuing->key_bytes += group.size + tail.size) ||
            line_batch_add(stream, &stream->to_combine, join_sort_key(stream, group, tail),
                           FARO_EMPTY))
            return -1;
    return 0;
}

/* Those before a tail, or all if it has no data. One that equals it is added to its times. */
static int add_kept_lines(struct stream *stream, faro_bytes until, int64_t *its_times)
{
    struct wire *kept = &stream->continuing->kept, later = *kept;
    faro_bytes tail;
    for (int64_t times; next_kept_tail(&later, &tail, &times); *kept = later) {
        int order = until.data ? bytes_compare(tail, until) : -1;
        if (order > 0)
            break;
        if (!order)
            *its_times += times;
        else if (add_line(stream, tail, times))
            return -1;
    }
    return 0;
}

/* The chunk has a share of the memory, as have the two lists that the commands make of it. */
static int end_key(struct stream *stream, bool is_last)
{
    const struct continuing *continuing = stream->continuing;
    if (!continuing->keys.count)
        return 0;
    if (add_kept_lines(stream, (faro_bytes){0}, &(int64_t){0}))
        return -1;
    if (stream->config.aggregates)
        return end_aggregate(stream);
    uint64_t memory = line_batch_memory(&stream->to_combine) + continuing->recalled.size +
                      continuing->keys.count * sizeof(struct chunk_key);
    return is_last || memory > stream->batch_memory / 2 ? end_chunk(stream) : 0;
}

static int begin_key(struct stream *stream, faro_bytes group)
{
    struct continuing *continuing = stream->continuing;
    struct key_state state;
    if (task_recall(stream->task, &group, &state))
        return -1;
    struct chunk_key key = {continuing->recalled.size, group.size, .rows_size = state.rows.size};
    buffer_append_quickly(&continuing->recalled, group);
    buffer_append_quickly(&continuing->recalled, state.rows);
    continuing->kept = (struct wire){state.values, false};
    continuing->key_bytes = 0;
    if (continuing->recalled.failed || !ARRAY_PUSH(&continuing->keys, key))
        return faro_fail(stream->task, "out of memory");
    return stream->config.aggregates
               ? aggregate_begin(&stream->aggregate, stream->task, key_of_group(stream, group))
               : 0;
}

int continuing_add(struct stream *stream, faro_bytes sort_key, size_t group_size, int64_t times)
{
    const struct continuing *continuing = stream->continuing;
    faro_bytes group = {sort_key.data, group_size}, tail = bytes_after(sort_key, group_size);
    bool is_new_key = !continuing->keys.count || !bytes_equal(group, current_group(continuing));
    return (is_new_key && (end_key(stream, false) || begin_key(stream, group))) ||
                   add_kept_lines(stream, tail, &times) || add_line(stream, tail, times)
               ? -1
               : 0;
}

int continuing_finish(struct stream *stream)
{
    return end_key(stream, true);
}
