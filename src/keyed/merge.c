#include "keyed/merge.h"

#include "format/continuable.h"

/* ---- Rows ---- */

int kv_refuse_duplicate(const struct kv_schema *schema, faro_bytes stored_key, struct error *error)
{
    struct buffer key = {0};
    kv_key_quote(schema, stored_key, &key);
    error_permanent(error,
                    "the key %s comes more than once, and a keyed table has one row for each key. "
                    "Choose another key, or say which row counts with -D " PARAM_KV_DUPLICATES
                    "=first or =last",
                    buffer_text(&key));
    buffer_free(&key);
    return -1;
}

int kv_refuse_shared_row(const struct kv_schema *schema, faro_bytes stored_key, struct error *error)
{
    if (*stored_key.data != KV_SPACE_OF_ROWS)
        return error_permanent(error, CANNOT_BE_FOLLOWED
                               "its partitioner sends one key to several reducers");
    struct buffer key = {0};
    kv_key_quote(schema, stored_key, &key);
    error_permanent(
        error,
        CANNOT_BE_FOLLOWED
        "two rows of its result have the key %s, and a keyed table has one row for each key. If "
        "other columns tell the rows apart, name them with -D kv.key=COLUMNS",
        buffer_text(&key));
    buffer_free(&key);
    return -1;
}

static int add_unseen_cells(struct kv_row_merger *merger, faro_bytes row, struct error *error)
{
    faro_bytes body = kv_row_body(row);
    struct kv_cell cell;
    int status;
    while ((status = kv_cut_cell(&body, &cell)) > 0 && cell.column < merger->seen.count) {
        if (merger->seen.items[cell.column] != merger->merges)
            kv_row_add(&merger->row, cell);
        merger->seen.items[cell.column] = merger->merges;
    }
    return status ? error_permanent(error, "a keyed table has a malformed row") : 0;
}

static int start_with(struct kv_row_merger *merger, faro_bytes row, struct error *error)
{
    merger->merges++;
    kv_row_begin(&merger->row, kv_row_kind(row));
    if (kv_row_kind(row) != KV_ROW_UPDATES)
        buffer_append_quickly(&merger->row, kv_row_body(row));
    else if (add_unseen_cells(merger, row, error))
        return -1;
    return merger->row.failed || merger->key.failed ? error_no_memory(error) : 0;
}

int kv_row_merger_begin(struct kv_row_merger *merger, struct kv_record newest, struct error *error)
{
    while (merger->seen.count < merger->schema->columns.count)
        if (!ARRAY_PUSH(&merger->seen, 0))
            return error_no_memory(error);
    merger->key.size = 0;
    buffer_append_quickly(&merger->key, newest.key);
    return start_with(merger, newest.row, error);
}

static int hand_over(struct kv_row_merger *merger, faro_bytes other, struct error *error)
{
    if (kv_row_kind(other) != KV_ROW_DELETES) {
        if (kv_row_kind(buffer_bytes(&merger->row)) != KV_ROW_DELETES)
            return kv_refuse_shared_row(merger->schema, buffer_bytes(&merger->key), error);
        if (start_with(merger, other, error))
            return -1;
    }
    if (kv_row_kind(buffer_bytes(&merger->row)) == KV_ROW_UPDATES)
        merger->row.data[0] = KV_ROW_REPLACES;
    return 0;
}

int kv_row_merger_add(struct kv_row_merger *merger, faro_bytes older, struct error *error)
{
    if (merger->duplicates == KV_DUPLICATES_HANDED_OVER)
        return hand_over(merger, older, error);
    if (merger->duplicates == KV_DUPLICATES_REFUSED)
        return kv_refuse_duplicate(merger->schema, buffer_bytes(&merger->key), error);
    if (merger->duplicates == KV_DUPLICATES_FIRST)
        return start_with(merger, older, error);
    if (kv_row_kind(buffer_bytes(&merger->row)) != KV_ROW_UPDATES)
        return 0;
    if (kv_row_kind(older) != KV_ROW_UPDATES)
        merger->row.data[0] = KV_ROW_REPLACES;
    if (kv_row_kind(older) <= KV_ROW_REPLACES && add_unseen_cells(merger, older, error))
        return -1;
    return merger->row.failed ? error_no_memory(error) : 0;
}

void kv_row_merger_free(struct kv_row_merger *merger)
{
    buffer_free(&merger->key);
    buffer_free(&merger->row);
    ARRAY_FREE(&merger->seen);
}

/* ---- Layers ---- */

struct kv_source {
    struct kv_files unopened;
    struct kv_reader *reader;
    struct kv_record record;
};

int kv_merge_add(struct kv_merge *merge, struct kv_files layer, struct error *error)
{
    struct kv_source source = {.unopened = kv_files_within(layer, merge->from, merge->to)};
    return !source.unopened.count || ARRAY_PUSH(&merge->sources, source) ? 0
                                                                         : error_no_memory(error);
}

/* As kv_reader_next. */
static int open_next_file(const struct kv_merge *merge, struct kv_source *source,
                          struct error *error)
{
    int status = 0;
    while (!status) {
        kv_reader_close(source->reader);
        source->reader = NULL;
        if (!source->unopened.count)
            return 0;
        const struct kv_file *file = source->unopened.items++;
        source->unopened.count--;
        if (!(source->reader = kv_reader_open(file, merge->merger.schema, error)) ||
            (bytes_compare(buffer_bytes(&file->first), merge->from) < 0 &&
             kv_reader_seek(source->reader, merge->from, error)))
            return -1;
        status = kv_reader_next(source->reader, &source->record, error);
    }
    return status;
}

/* Of equal keys, the newer layer's comes first. */
static inline bool comes_first(const struct kv_source *a, const struct kv_source *b)
{
    int order = bytes_compare(a->record.key, b->record.key);
    return order ? order < 0 : a > b;
}

static void sift_down(const struct kv_merge *merge, size_t at)
{
    struct kv_source **heap = merge->heap, *sinking = heap[at];
    for (size_t child; (child = 2 * at + 1) < merge->waiting; at = child) {
        child += child + 1 < merge->waiting && comes_first(heap[child + 1], heap[child]);
        if (comes_first(sinking, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

static int start(struct kv_merge *merge, struct error *error)
{
    if (!(merge->heap = (struct kv_source **)allocate_zeroed(
              (merge->sources.count + 1) * sizeof(struct kv_source *), error)))
        return -1;
    merge->waiting = 0;
    merge->top_is_given = false;
    for (size_t i = 0; i < merge->sources.count; i++) {
        int status = open_next_file(merge, &merge->sources.items[i], error);
        if (status < 0)
            return -1;
        if (status)
            merge->heap[merge->waiting++] = &merge->sources.items[i];
    }
    for (size_t i = merge->waiting / 2; i-- > 0;)
        sift_down(merge, i);
    return 0;
}

static inline int advance_top(struct kv_merge *merge, struct error *error)
{
    struct kv_source *top = merge->heap[0];
    int status = kv_reader_next(top->reader, &top->record, error);
    if (UNLIKELY(!status) && !(status = open_next_file(merge, top, error)))
        merge->heap[0] = merge->heap[--merge->waiting];
    if (merge->waiting > 1 && status >= 0)
        sift_down(merge, 0);
    return MIN(status, 0);
}

static inline bool has_key(const struct kv_merge *merge, size_t place, faro_bytes key)
{
    return place < merge->waiting && bytes_equal(merge->heap[place]->record.key, key);
}

static int merge_top_rows(struct kv_merge *merge, struct error *error)
{
    struct kv_row_merger *merger = &merge->merger;
    if (kv_row_merger_begin(merger, merge->heap[0]->record, error) || advance_top(merge, error))
        return -1;
    while (has_key(merge, 0, buffer_bytes(&merger->key)))
        if (kv_row_merger_add(merger, merge->heap[0]->record.row, error) ||
            advance_top(merge, error))
            return -1;
    return 0;
}

int kv_merge_next(struct kv_merge *merge, struct kv_record *record, struct error *error)
{
    if (UNLIKELY(!merge->heap) && start(merge, error))
        return -1;
    do {
        if (merge->top_is_given && advance_top(merge, error))
            return -1;
        merge->top_is_given = false;
        if (!merge->waiting || bytes_compare(merge->heap[0]->record.key, merge->to) >= 0)
            return 0;
        *record = merge->heap[0]->record;
        merge->top_is_given = !has_key(merge, 1, record->key) && !has_key(merge, 2, record->key);
        if (!merge->top_is_given && merge_top_rows(merge, error))
            return -1;
        if (!merge->top_is_given)
            *record = kv_row_merger_result(&merge->merger);
    } while (merge->drops_deleted && kv_row_kind(record->row) == KV_ROW_DELETES);
    return 1;
}

void kv_merge_free(struct kv_merge *merge)
{
    for (size_t i = 0; i < merge->sources.count; i++)
        kv_reader_close(merge->sources.items[i].reader);
    ARRAY_FREE(&merge->sources);
    free((void *)merge->heap);
    kv_row_merger_free(&merge->merger);
    *merge = (struct kv_merge){0};
}
