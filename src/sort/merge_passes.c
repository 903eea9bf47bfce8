#include "sort/merge_passes.h"

/* Asks for the merged segment's room in one piece. Every reader must have read a record. */
static bool expect_all_records(struct merger *merger, struct run_writer *writer)
{
    uint64_t total = 0;
    for (size_t i = 0; i < merger->count && !merger->failed; i++)
        if (segment_reader_measure(&merger->sources[i].reader, &total, merger->error))
            merger_note_failure(merger, &merger->sources[i].reader);
    run_writer_expect(writer, total);
    return !merger->failed;
}

/* Merges `count` segments into one, which takes the place of the first. */
static int merge_into_one(struct merger *outer, struct segment *segments, size_t count)
{
    struct merger pass = {.damaged_map = NO_MAP};
    struct run_writer writer;
    bool failed =
        run_writer_init(&writer, outer->config.host, NO_MAP, outer->error) ||
        run_writer_begin_segment(&writer, segments->partition, true) ||
        merger_open(&pass, &outer->config, &(segment_list){segments, count, count}, outer->error);
    if (!failed && merger_next_record(&pass) && expect_all_records(&pass, &writer)) {
        do
            failed = run_writer_put(&writer, pass.values.current.key, pass.values.current.value);
        while (!failed && merger_next_record(&pass));
    }
    failed = failed || pass.failed || run_writer_end_run(&writer);
    /* Records that grew were not written by a run writer, though their checksums held. */
    if (!failed && writer.segments.count != 1)
        failed = error_set(outer->error, "a merge changed the size of its input");
    if (!failed)
        segments[0] = writer.segments.items[0];
    else if (pass.damaged_map == NO_MAP)
        merger_blame_damage(&pass);
    outer->damaged_map = pass.damaged_map;
    outer->rewritten_records += writer.records;
    run_writer_free(&writer);
    merger_close(&pass);
    return failed ? -1 : 0;
}

int reduce_to_fan_in(struct merger *merger, segment_list *segments, size_t fan_in)
{
    while (segments->count > fan_in) {
        size_t kept = 0;
        for (size_t next = 0; next < segments->count;) {
            size_t unmerged = segments->count - next;
            size_t excess = kept + unmerged > fan_in ? kept + unmerged - fan_in : 0;
            size_t count = MIN(MIN(excess + 1, fan_in), unmerged);
            if (count > 1 && merge_into_one(merger, segments->items + next, count))
                return -1;
            segments->items[kept++] = segments->items[next];
            next += count;
        }
        segments->count = kept;
    }
    return 0;
}
