#include "sql/task/sender.h"

#include "base/json_text.h"
#include "sql/task/batcher.h"
#include "sql/task/stage.h"

/* What waits for all reducers together, and the bounds for each. */
#define WAITING_BYTES (4 * MIB)
#define LARGEST_BATCH (128 * KIB)
#define SMALLEST_BATCH (2 * KIB)
#define NO_REDUCER UINT32_MAX

struct sender {
    struct batcher batcher; /* first, so that it leads back here */
    faro_task *task;
    enum route route;
    uint32_t tag, reducers;
    struct layout row, rows_sent;
    struct batch_builder *builders; /* one for each reducer, and one for what goes to all */
    struct buffer boundary_bytes;
    ARRAY(faro_bytes) boundaries;
    bool has_sent_witness[2]; /* with a value, and with NULL */

    /* Of a chunk: each row's reducer, the rows in that order, and where each reducer's end. */
    uint32_t reducer_of[CHUNK_ROWS], in_order[CHUNK_ROWS], *ends;
};

int partition_of_batch(faro_task *task, faro_bytes key, int reducers)
{
    (void)task, (void)reducers;
    return (int)batch_key_of(key).reducer;
}

static int emit_batch(struct batcher *batcher, struct batch_builder *builder, faro_bytes batch)
{
    struct sender *sender = (struct sender *)batcher;
    uint32_t number = (uint32_t)(builder - sender->builders);
    bool is_for_all = number == sender->reducers;
    for (uint32_t i = is_for_all ? 0 : number; i < number + !is_for_all; i++)
        if (faro_emit(sender->task,
                      bytes_of(&(struct batch_key){i, sender->tag}, sizeof(struct batch_key)),
                      batch))
            return -1;
    return 0;
}

/* ---- Choosing reducers ---- */

/* DuckDB's own tables go by the same hash, and would fill unevenly if its bits were used as they
 * are. */
static uint32_t reducer_for_hash(uint64_t hash, uint32_t reducers)
{
    return (uint32_t)((((hash ^ hash >> 31) * 0x9e3779b97f4a7c15 >> 32) * reducers) >> 32);
}

static uint32_t reducer_for_key(const struct sender *sender, faro_bytes key)
{
    size_t low = 0, high = sender->boundaries.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (bytes_compare(key, sender->boundaries.items[middle]) < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return (uint32_t)low;
}

static void choose_reducers(struct sender *sender, const struct duck_query *query)
{
    duck_vector last = duckdb.data_chunk_get_vector(query->chunk, sender->rows_sent.child_count);
    if (sender->route == ROUTE_BY_RANGE) {
        const struct duck_string *keys = duckdb.vector_get_data(last);
        for (size_t i = 0; i < query->rows; i++)
            sender->reducer_of[i] =
                reducer_for_key(sender, bytes_of(duck_string_data(&keys[i]), keys[i].size));
        return;
    }
    const uint64_t *hashes = duckdb.vector_get_data(last);
    for (size_t i = 0; i < query->rows; i++)
        sender->reducer_of[i] = reducer_for_hash(hashes[i], sender->reducers);
    const uint64_t *validity = duckdb.vector_get_validity(last);
    for (size_t i = 0; sender->route == ROUTE_BY_HASH_WITH_WITNESSES && i < query->rows; i++) {
        bool is_null = !duck_is_valid(validity, i);
        if (!sender->has_sent_witness[is_null])
            sender->reducer_of[i] = sender->reducers;
        else if (is_null)
            sender->reducer_of[i] = NO_REDUCER;
        sender->has_sent_witness[is_null] = true;
    }
}

static int scatter(struct sender *sender, const struct duck_query *query)
{
    uint32_t *ends = sender->ends, count = sender->reducers + 1;
    choose_reducers(sender, query);
    memset(ends, 0, (count + 1) * sizeof *ends);
    for (size_t i = 0; i < query->rows; i++)
        ends[MIN(sender->reducer_of[i], count)]++;
    for (uint32_t i = 0, start = 0; i <= count; i++) {
        uint32_t rows = ends[i];
        ends[i] = start;
        start += rows;
    }
    for (uint32_t i = 0; i < query->rows; i++)
        sender->in_order[ends[MIN(sender->reducer_of[i], count)]++] = i;
    for (uint32_t i = 0, start = 0; i < count; start = ends[i++])
        if (ends[i] > start && batcher_add(&sender->batcher, &sender->builders[i], query->chunk,
                                           sender->in_order + start, ends[i] - start))
            return -1;
    return 0;
}

/* ---- The whole ---- */

static bool read_boundaries(struct sender *sender, json_t *boundaries)
{
    struct buffer *bytes = &sender->boundary_bytes;
    for (size_t i = 0; i < json_array_size(boundaries); i++)
        for (const char *digits = json_string_value(json_array_get(boundaries, i)); *digits;
             digits += 2)
            buffer_append(bytes, &(char){(char)strtol((char[]){digits[0], digits[1], 0}, NULL, 16)},
                          1);
    bool fits = !bytes->failed;
    for (size_t i = 0, at = 0; fits && i < json_array_size(boundaries); i++) {
        size_t size = json_string_length(json_array_get(boundaries, i)) / 2;
        fits = ARRAY_PUSH(&sender->boundaries, bytes_of(buffer_text(bytes) + at, size));
        at += size;
    }
    return fits;
}

static int prepare(struct sender *sender, struct duck_query *query, json_t *fragment,
                   struct error *error)
{
    bool shuffles = task_attempt(sender->task)->id.kind == TASK_MAP;
    sender->route = (enum route)number_field(fragment, "route");
    sender->tag = (uint32_t)number_field(fragment, "tag");
    sender->reducers = shuffles ? MAX(task_job_spec(sender->task)->reducers, 1) : 1;
    sender->batcher = (struct batcher){
        emit_batch, MAX(MIN(WAITING_BYTES / sender->reducers, LARGEST_BATCH), SMALLEST_BATCH),
        .error = error};
    if (layout_of_query(&sender->row, query, error))
        return -1;
    sender->rows_sent = sender->row;
    sender->rows_sent.child_count -= sender->route > ROUTE_TO_ALL;
    sender->builders = calloc(sender->reducers + 1, sizeof *sender->builders);
    sender->ends = calloc(sender->reducers + 2, sizeof *sender->ends);
    if (!sender->builders || !sender->ends ||
        !read_boundaries(sender, json_object_get(fragment, "boundaries")))
        return error_no_memory(error);
    for (uint32_t i = 0; i <= sender->reducers; i++)
        if (batch_builder_init(&sender->builders[i], &sender->rows_sent, error))
            return -1;
    return 0;
}

static int send_chunks(struct sender *sender, struct duck_query *query, uint64_t *rows,
                       struct error *error)
{
    struct batch_builder *only =
        &sender->builders[sender->route == ROUTE_TO_ALL ? sender->reducers : 0];
    int status;
    while ((status = duck_next(query, error)) > 0) {
        *rows += query->rows;
        if (sender->route > ROUTE_TO_ALL
                ? scatter(sender, query)
                : batcher_add(&sender->batcher, only, query->chunk, NULL, query->rows))
            return -1;
    }
    for (uint32_t i = 0; !status && i <= sender->reducers; i++)
        status = batcher_flush(&sender->batcher, &sender->builders[i]);
    return status;
}

int send_rows(faro_task *task, struct duck_query *query, json_t *fragment, uint64_t *rows,
              struct error *error)
{
    struct sender *sender = allocate_zeroed(sizeof *sender, error);
    if (!sender)
        return -1;
    sender->task = task;
    bool failed =
        prepare(sender, query, fragment, error) || send_chunks(sender, query, rows, error);
    for (uint32_t i = 0; sender->builders && i <= sender->reducers; i++)
        batch_builder_free(&sender->builders[i]);
    free(sender->builders);
    free(sender->ends);
    layout_free(&sender->row);
    buffer_free(&sender->batcher.batch);
    buffer_free(&sender->boundary_bytes);
    ARRAY_FREE(&sender->boundaries);
    free(sender);
    return failed ? -1 : 0;
}
