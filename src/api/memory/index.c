/* The job API's index. Records gather in a block of memory, and are sorted there if they all fit.
 * Otherwise each full block becomes a run in scratch, and the runs are merged into one. To find a
 * key in that run, another index has the last key of each page of it, and may overflow in turn. */
#include "api/context.h"
#include "api/memory/run_file.h"
#include "base/system/pages.h"
#include "sort/key_sort.h"

#define MIN_MEMORY (64 * KIB)
#define MAX_MEMORY GIB
#define PAGE_BYTES KIB

struct faro_index {
    faro_values values; /* of the pass that is under way */
    faro_task *task;    /* that started it */
    size_t memory;
    enum { INDEX_ADDING, INDEX_SORTED, INDEX_SEARCHABLE } state;

    /* Records at the front, and their items at the back, the latest first until they are sorted. */
    char *block;
    size_t used, count;

    struct run_file runs;
    faro_index *page_ends; /* each page's last key, with the page's start; the last page has none */
    uint64_t last_page;

    size_t next_item;
    struct run_cursor cursor;
    struct buffer sought;
};

faro_index *faro_index_new(faro_task *task, size_t memory)
{
    faro_index *index = task->failed ? NULL : calloc(1, sizeof *index);
    if (!index) {
        faro_fail(task, "out of memory");
        return NULL;
    }
    /* Planning has no scratch, and no budget either. */
    memory = task->scratch ? MIN(MAX(memory, MIN_MEMORY), MAX_MEMORY) : MAX_MEMORY / 4;
    index->memory = memory / KIB * KIB;
    index->runs.directory = task->scratch;
    return index;
}

void faro_index_clear(faro_index *index)
{
    if (!index)
        return;
    if (index->runs.size) {
        run_file_free(&index->runs);
        faro_index_free(index->page_ends);
        buffer_free(&index->cursor.window);
        index->cursor = (struct run_cursor){0};
        index->page_ends = NULL;
    }
    index->state = INDEX_ADDING;
    index->used = index->count = 0;
}

void faro_index_free(faro_index *index)
{
    if (!index)
        return;
    faro_index_clear(index);
    run_file_free(&index->runs);
    pages_free(index->block, index->memory);
    buffer_free(&index->sought);
    free(index);
}

/* ---- Adding ---- */

static struct sort_item *items_of(const faro_index *index)
{
    return (struct sort_item *)(index->block + index->memory) - index->count;
}

static struct record record_of(const faro_index *index, size_t item)
{
    return record_at(index->block + items_of(index)[item].offset);
}

/* Sorting needs the items twice. */
static bool has_room(const faro_index *index, size_t record_size)
{
    return index->used + record_size + COPY_SLACK +
               2 * (index->count + 1) * sizeof(struct sort_item) <=
           index->memory;
}

static void sort_block(faro_index *index)
{
    if (index->count < 2)
        return;
    struct sort_item *items = items_of(index);
    for (size_t low = 0, high = index->count - 1; low < high; low++, high--) {
        struct sort_item later = items[low];
        items[low] = items[high];
        items[high] = later;
    }
    key_sort(items, items - index->count, index->count, index->block, NULL);
}

static int spill_block(faro_task *task, faro_index *index)
{
    if (!index->runs.directory)
        return error_permanent(&task->error, "an index this large is only for map and reduce");
    if (!index->count)
        return 0;
    sort_block(index);
    for (size_t item = 0; item < index->count; item++)
        if (run_file_put(&index->runs, record_of(index, item), &task->error))
            return -1;
    index->used = index->count = 0;
    return run_file_end_run(&index->runs, &task->error);
}

static int add_record(faro_task *task, faro_index *index, faro_bytes key, faro_bytes value)
{
    size_t size = record_size_bound(key, value);
    if (UNLIKELY(!has_room(index, size))) {
        if (spill_block(task, index))
            return -1;
        if (!has_room(index, size))
            return run_file_put(&index->runs, (struct record){key, value}, &task->error) ||
                   run_file_end_run(&index->runs, &task->error);
    }
    if (!index->block && !(index->block = pages_allocate(index->memory)))
        return error_no_memory(&task->error);
    index->count++;
    *items_of(index) = (struct sort_item){{key_prefix(key)}, (ptrdiff_t)index->used};
    index->used = (size_t)(record_put(index->block + index->used, key, value) - index->block);
    return 0;
}

int faro_index_add(faro_task *task, faro_index *index, faro_bytes key, faro_bytes value)
{
    if (task->failed || !index)
        return faro_reject(task, "faro_index_add got no index");
    if (index->state != INDEX_ADDING)
        return faro_reject(task, "an index that has been read must be cleared before adding");
    if (MAX(key.size, value.size) > task->record_limit)
        return faro_reject(task, "a record for an index is over the limit; -D %s sets it",
                           PARAM_RECORD_LIMIT);
    task->status->activity++;
    return add_record(task, index, key, value) ? task_failed(task) : 0;
}

/* ---- Getting ready to be read ---- */

static int sort_all(faro_task *task, faro_index *index)
{
    if (!index->runs.size) {
        sort_block(index);
        return 0;
    }
    if (spill_block(task, index))
        return -1;
    /* Its memory goes to merging, and then to the pages' ends. */
    pages_free(index->block, index->memory);
    index->block = NULL;
    return run_file_merge(&index->runs, index->memory, &task->status->activity, &task->error);
}

/* A page has at least two records, so that each index of pages is shorter than the one before. */
static int list_pages(faro_task *task, faro_index *index)
{
    struct run_cursor *cursor = &index->cursor;
    if (!(index->page_ends = faro_index_new(task, index->memory)))
        return -1;
    run_cursor_start(cursor, &index->runs, 0, index->runs.size);
    uint64_t start = 0;
    int status;
    for (size_t records = 1; (status = run_cursor_next(cursor, &task->error)) > 0; records++) {
        if (records < 2 || cursor->position - start < PAGE_BYTES || cursor->position == cursor->end)
            continue;
        if (faro_index_add(task, index->page_ends, cursor->record.key, faro_long((int64_t)start)))
            return -1;
        start = cursor->position;
        records = 0;
    }
    index->last_page = start;
    return status;
}

static int make_searchable(faro_task *task, faro_index *index)
{
    if (index->runs.size)
        return list_pages(task, index);
    for (size_t item = 0; item < index->count; item++)
        items_of(index)[item].prefix = key_prefix(record_of(index, item).key);
    return 0;
}

/* False once the attempt has failed. */
static bool begin_pass(faro_task *task, faro_index *index, bool searches)
{
    if (task->failed || !index)
        return false;
    if ((index->state == INDEX_ADDING && sort_all(task, index)) ||
        (searches && index->state != INDEX_SEARCHABLE && make_searchable(task, index))) {
        task_failed(task);
        return false;
    }
    index->state = searches ? INDEX_SEARCHABLE : MAX(index->state, INDEX_SORTED);
    index->task = task;
    return true;
}

/* ---- Reading ---- */

static bool next_record(faro_values *values)
{
    faro_index *index = (faro_index *)values;
    if (index->state == INDEX_ADDING)
        return false;
    index->task->status->activity++;
    if (!index->runs.size) {
        if (index->next_item == index->count)
            return false;
        values->current = record_of(index, index->next_item++);
        return true;
    }
    int status = run_cursor_next(&index->cursor, &index->task->error);
    if (status < 0)
        task_failed(index->task);
    values->current = index->cursor.record;
    return status > 0;
}

/* Passes over the keys that are less than the one sought. */
static bool next_from_sought(faro_index *index)
{
    while (next_record(&index->values))
        if (bytes_compare(index->values.current.key, buffer_bytes(&index->sought)) >= 0)
            return true;
    return false;
}

static bool next_match(faro_values *values)
{
    faro_index *index = (faro_index *)values;
    return next_from_sought(index) &&
           bytes_equal(values->current.key, buffer_bytes(&index->sought));
}

static size_t first_item_from(const faro_index *index, faro_bytes key)
{
    uint64_t prefix = key_prefix(key);
    size_t first = 0;
    for (size_t end = index->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        uint64_t other = items_of(index)[middle].prefix;
        if (other != prefix || !key_goes_on(prefix)
                ? other < prefix
                : bytes_compare(record_of(index, middle).key, key) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* Starts a pass at the first record whose key is not less, or up to a page before it. */
static bool seek(faro_task *task, faro_index *index, faro_bytes key)
{
    /* The key may be one that the pass before gave, so it is copied before anything is read. */
    index->sought.size = 0;
    buffer_append_quickly(&index->sought, key);
    key = buffer_bytes(&index->sought);
    if (index->sought.failed)
        faro_fail(task, "out of memory");
    if (!begin_pass(task, index, true))
        return false;
    if (!index->runs.size) {
        index->next_item = first_item_from(index, key);
        return true;
    }
    faro_index *ends = index->page_ends;
    uint64_t start = seek(task, ends, key) && next_from_sought(ends)
                         ? (uint64_t)faro_as_long(ends->values.current.value)
                         : index->last_page;
    run_cursor_start(&index->cursor, &index->runs, start, index->runs.size);
    return !task->failed;
}

faro_values *faro_index_find(faro_task *task, faro_index *index, faro_bytes key)
{
    if (!index || !seek(task, index, key))
        return no_values();
    index->values.next = next_match;
    return &index->values;
}

faro_values *faro_index_records(faro_task *task, faro_index *index)
{
    if (!begin_pass(task, index, false))
        return no_values();
    index->next_item = 0;
    run_cursor_start(&index->cursor, &index->runs, 0, index->runs.size);
    index->values.next = next_record;
    return &index->values;
}
