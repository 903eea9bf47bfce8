#include "sort/presort.h"

#define READ_BUFFER (128 * KIB)

/* Reads segments into the sorter. It can stop between two records, and go on. */
struct loader {
    struct merger *merger;
    const struct segment *next, *end;
    struct segment_reader reader;
    bool is_open;
    bool has_record; /* the reader's is not in the sorter yet */
    uint64_t bytes;  /* of the records in the sorter */
};

/* Nearly all records come this way, which keeps them in registers. */
static void load_short_in_place(struct loader *loader)
{
    struct sorter sorter = *loader->merger->config.sorter;
    struct segment_reader window = {.next = loader->reader.next, .end = loader->reader.end};
    faro_bytes key, value;
    for (const char *start = window.next;
         sorter_has_room(&sorter, 1, 0) && segment_reader_take_short(&window, &key, &value);
         start = window.next)
        sorter_add(&sorter, start, key);
    loader->bytes += (uint64_t)(window.next - loader->reader.next);
    loader->reader.next = window.next;
    loader->merger->config.sorter->count = sorter.count;
}

/* Returns 1 at the segment's end, 0 if the sorter is full, or -1. */
static int load_rest(struct loader *loader)
{
    struct sorter *sorter = loader->merger->config.sorter;
    struct segment_reader *reader = &loader->reader;
    int status = loader->has_record ? 1 : segment_reader_next(reader, loader->merger->error);
    for (; LIKELY(status > 0); status = segment_reader_next(reader, loader->merger->error)) {
        faro_bytes record = record_bytes(reader->record);
        bool stays = segment_reader_is_in_place(reader);
        if (UNLIKELY(!sorter_has_room(sorter, 1, stays ? 0 : record.size)))
            break;
        if (stays)
            sorter_add(sorter, record.data, reader->record.key);
        else
            sorter_add_copy(sorter, record, reader->record.key);
        loader->bytes += record.size;
        if (stays)
            load_short_in_place(loader);
    }
    loader->has_record = status > 0;
    return status < 0 ? -1 : !status;
}

/* Returns 1 after the last segment, 0 if the sorter is full, or -1. */
static int load(struct loader *loader)
{
    struct merger *merger = loader->merger;
    struct run_host *host = merger->config.host;
    loader->bytes = 0;
    for (; loader->next < loader->end; loader->next++) {
        bool failed =
            !loader->is_open && segment_reader_open(&loader->reader, host->store, loader->next,
                                                    READ_BUFFER, &merger->unpacker, merger->error);
        loader->is_open = true;
        int status = failed ? -1 : load_rest(loader);
        ++*host->activity;
        if (status < 0)
            merger_note_failure(merger, &loader->reader);
        if (status <= 0)
            return status;
        segment_reader_close(&loader->reader);
        loader->is_open = false;
    }
    return 1;
}

int presort_in_memory(struct merger *merger, const struct segment *segments, size_t count,
                      struct sorted_records *sorted)
{
    struct loader loader = {.merger = merger, .next = segments, .end = segments + count};
    int status = load(&loader);
    segment_reader_close(&loader.reader);
    if (status > 0)
        *sorted = sorter_sort(merger->config.sorter, loader.bytes, merger->config.compare);
    return status;
}

/* The job's comparator must not see records whose checksum is yet to come. */
static int verify(struct merger *merger, const struct segment *segment)
{
    struct segment_reader reader;
    bool failed = segment_reader_open(&reader, merger->config.host->store, segment, READ_BUFFER,
                                      &merger->unpacker, merger->error) ||
                  segment_reader_verify(&reader, merger->error);
    if (failed)
        merger_note_failure(merger, &reader);
    segment_reader_close(&reader);
    return failed ? -1 : 0;
}

static int write_loaded(struct loader *loader, struct run_writer *writer, uint32_t partition)
{
    const struct merge_config *config = &loader->merger->config;
    struct sorted_records sorted = sorter_sort(config->sorter, loader->bytes, config->compare);
    if (sorted.next == sorted.end && loader->has_record) {
        loader->has_record = false;
        return run_writer_put_alone(writer, partition, loader->reader.record.key,
                                    loader->reader.record.value);
    }
    run_writer_expect(writer, loader->bytes);
    if (run_writer_begin_segment(writer, partition, true) || sorted_write(sorted, writer))
        return -1;
    return run_writer_end_run(writer);
}

static int rewrite(struct merger *merger, const struct segment *segments, size_t count,
                   segment_list *rewritten)
{
    struct loader loader = {.merger = merger, .next = segments, .end = segments + count};
    struct run_writer writer;
    const struct segment *verified = NULL;
    int status = run_writer_init(&writer, merger->config.host, NO_MAP, merger->error);
    while (!status) {
        sorter_clear(merger->config.sorter);
        status = load(&loader);
        if (!status && loader.next != verified)
            status = verify(merger, verified = loader.next);
        if (status >= 0 && write_loaded(&loader, &writer, segments->partition))
            status = -1;
    }
    for (size_t i = 0; status > 0 && i < writer.segments.count; i++)
        if (!ARRAY_PUSH(rewritten, writer.segments.items[i]))
            status = error_no_memory(merger->error);
    merger->rewritten_records += writer.records;
    run_writer_free(&writer);
    segment_reader_close(&loader.reader);
    return status < 0 ? -1 : 0;
}

int presort_by_rewriting(struct merger *merger, segment_list *segments)
{
    segment_list sorted = {0};
    int status = 0;
    for (size_t at = 0, count; !status && at < segments->count; at += MAX(count, 1)) {
        if ((count = count_unsorted(segments, at)))
            status = rewrite(merger, &segments->items[at], count, &sorted);
        else if (!ARRAY_PUSH(&sorted, segments->items[at]))
            status = error_no_memory(merger->error);
    }
    ARRAY_FREE(segments);
    *segments = sorted;
    return status;
}
