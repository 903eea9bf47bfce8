#include "api/memory/run_file.h"

#include "base/system/descriptor.h"

#include <assert.h>
#include <unistd.h>

#define FIRST_READ_SIZE (2 * KIB)
#define TRANSFER_SIZE (32 * KIB)

/* ---- Writing ---- */

static int write_out(struct run_file *file, struct error *error)
{
    if (!file->is_open && (file->fd = open_nameless_file(file->directory, error)) < 0)
        return -1;
    file->is_open = true;
    if (write_all(file->fd, file->unwritten.data, file->unwritten.size))
        return error_system(error, "cannot write to scratch in %s", file->directory);
    file->unwritten.size = 0;
    return 0;
}

int run_file_put(struct run_file *file, struct record record, struct error *error)
{
    struct buffer *unwritten = &file->unwritten;
    char *room = buffer_extend(unwritten, record_size_bound(record.key, record.value) + COPY_SLACK);
    if (!room)
        return error_no_memory(error);
    char *end = record_put(room, record.key, record.value);
    unwritten->size = (size_t)(end - unwritten->data);
    file->size += (uint64_t)(end - room);
    file->longest_record = MAX(file->longest_record, (size_t)(end - room));
    return unwritten->size >= TRANSFER_SIZE ? write_out(file, error) : 0;
}

int run_file_end_run(struct run_file *file, struct error *error)
{
    if (write_out(file, error))
        return -1;
    buffer_free(&file->unwritten);
    return ARRAY_PUSH(&file->run_ends, file->size) ? 0 : error_no_memory(error);
}

void run_file_free(struct run_file *file)
{
    if (file->is_open)
        close(file->fd);
    buffer_free(&file->unwritten);
    ARRAY_FREE(&file->run_ends);
    *file = (struct run_file){.directory = file->directory};
}

/* ---- Reading ---- */

void run_cursor_start(struct run_cursor *cursor, const struct run_file *file, uint64_t start,
                      uint64_t end)
{
    *cursor = (struct run_cursor){file, start, end, FIRST_READ_SIZE, .window = cursor->window};
}

/* Makes at least so many bytes unread, or all that are left. */
static int fill_window(struct run_cursor *cursor, size_t size, struct error *error)
{
    uint64_t left = cursor->end - cursor->position;
    if (LIKELY(cursor->unread.size >= MIN(size, left)))
        return 0;
    size = MIN(MAX(size, cursor->read_size), left);
    cursor->read_size = MIN(2 * cursor->read_size, TRANSFER_SIZE);
    cursor->window.size = 0;
    char *room = buffer_extend(&cursor->window, size);
    if (!room)
        return error_no_memory(error);
    if (read_all_at(cursor->file->fd, room, size, cursor->position))
        return error_system(error, "cannot read scratch in %s", cursor->file->directory);
    cursor->unread = bytes_of(room, size);
    return 0;
}

int run_cursor_next(struct run_cursor *cursor, struct error *error)
{
    if (cursor->position == cursor->end)
        return 0;
    if (fill_window(cursor, RECORD_HEADER_MAX, error))
        return -1;
    uint64_t key_size, value_size;
    const char *key = read_size(read_size(cursor->unread.data, &key_size), &value_size);
    size_t size = (size_t)(key - cursor->unread.data) + key_size + value_size;
    if (size > cursor->end - cursor->position)
        return error_set(error, "scratch in %s is damaged", cursor->file->directory);
    if (fill_window(cursor, size, error))
        return -1;
    cursor->record = record_at(cursor->unread.data);
    cursor->unread = bytes_after(cursor->unread, size);
    cursor->position += size;
    return 1;
}

/* ---- Merging, with a heap of cursors that has the least record on top ---- */

static bool precedes(const struct run_cursor *a, const struct run_cursor *b)
{
    int order = bytes_compare(a->record.key, b->record.key);
    return order ? order < 0 : a->end < b->end;
}

static void sift_down(struct run_cursor **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], heap[at]))
            return;
        struct run_cursor *parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static int drain_heap(struct run_cursor **heap, size_t count, struct run_file *to,
                      volatile uint64_t *activity, struct error *error)
{
    for (size_t at = count; at-- > 0;)
        sift_down(heap, count, at);
    for (; count; ++*activity) {
        int status = run_file_put(to, heap[0]->record, error) ? -1 : run_cursor_next(*heap, error);
        if (status < 0)
            return -1;
        if (!status)
            heap[0] = heap[--count];
        sift_down(heap, count, 0);
    }
    return run_file_end_run(to, error);
}

static int merge_runs(const struct run_file *from, size_t first, size_t count, struct run_file *to,
                      volatile uint64_t *activity, struct error *error)
{
    struct run_cursor *cursors = calloc(count, sizeof *cursors);
    struct run_cursor **heap = calloc(count, sizeof(struct run_cursor *));
    const uint64_t *ends = from->run_ends.items;
    size_t started = 0;
    int status = cursors && heap ? 0 : error_no_memory(error);
    for (size_t i = 0; cursors && heap && status >= 0 && i < count; i++) {
        run_cursor_start(&cursors[i], from, first + i ? ends[first + i - 1] : 0, ends[first + i]);
        if ((status = run_cursor_next(&cursors[i], error)) > 0)
            heap[started++] = &cursors[i];
    }
    if (status >= 0)
        status = drain_heap(heap, started, to, activity, error);
    for (size_t i = 0; cursors && i < count; i++)
        buffer_free(&cursors[i].window);
    free(cursors);
    free(heap);
    return status;
}

int run_file_merge(struct run_file *file, size_t memory, volatile uint64_t *activity,
                   struct error *error)
{
    assert(!file->unwritten.size);
    /* A window may have grown to twice what it holds. */
    size_t fan_in = MAX(memory / (2 * MAX(file->longest_record, TRANSFER_SIZE)), 2);
    int status = 0;
    for (size_t runs; !status && (runs = file->run_ends.count) > 1;) {
        struct run_file merged = {.directory = file->directory};
        for (size_t first = 0; !status && first < runs; first += fan_in)
            status = merge_runs(file, first, MIN(fan_in, runs - first), &merged, activity, error);
        run_file_free(file);
        *file = merged;
    }
    return status;
}
