#include "attempt/kept_input.h"

#include "sort/segment_reader.h"

#include <stdio.h>

#define PART_NAME "the output of step %u, part %u"
#define READ_BUFFER (256 * KIB)
#define MOST_PARTS_SAMPLED 8

/* It outlives a range, so that samples along one part do not each start from its beginning. */
static struct kept_reader {
    struct reader base;
    struct part_source *source;
    const struct run_store *store;
    size_t sampled_parts;
    struct unpacker unpacker;

    uint32_t step, part;
    segment_list segments;
    size_t opened;
    struct segment_reader segment;
    uint64_t position, start, end;
} reader;

int plan_kept_input(uint32_t step, uint64_t digest, const uint64_t *sizes, size_t parts,
                    struct input_plan *plan, struct error *error)
{
    for (uint32_t part = 0; part < parts; part++) {
        struct input_file file = {.size = sizes[part], .modified_ns = (int64_t)digest};
        if (asprintf(&file.path, PART_NAME, step, part) < 0)
            return error_no_memory(error);
        if (!ARRAY_PUSH(&plan->files, file)) {
            free(file.path);
            return error_no_memory(error);
        }
        if (!ARRAY_PUSH(&plan->ranges,
                        (struct input_range){.path = file.path, .length = file.size}) ||
            !ARRAY_PUSH(&plan->splits, (struct input_split){.first = part, .count = 1}))
            return error_no_memory(error);
        plan->total_bytes += file.size;
    }
    return 0;
}

void kept_input_begin(struct part_source *source, const struct run_store *store,
                      size_t sampled_parts)
{
    reader = (struct kept_reader){.source = source, .store = store, .sampled_parts = sampled_parts};
}

static void close_segment(void)
{
    if (reader.opened)
        segment_reader_close(&reader.segment);
}

void kept_input_end(void)
{
    close_segment();
    ARRAY_FREE(&reader.segments);
    unpacker_free(&reader.unpacker);
    reader = (struct kept_reader){0};
}

int kept_input_open(uint32_t step, uint32_t part, struct error *error)
{
    close_segment();
    reader.step = step;
    reader.part = part;
    reader.segments.count = reader.opened = reader.position = 0;
    return reader.source->fetch(reader.source, step, part, &reader.segments, error);
}

int kept_input_next(struct record *record, struct error *error)
{
    int status = reader.opened ? segment_reader_next(&reader.segment, error) : 0;
    while (!status && reader.opened < reader.segments.count) {
        close_segment();
        if (segment_reader_open(&reader.segment, reader.store,
                                &reader.segments.items[reader.opened++], READ_BUFFER,
                                &reader.unpacker, error))
            return -1;
        status = segment_reader_next(&reader.segment, error);
    }
    *record = reader.segment.record;
    reader.position += status > 0 ? kept_size(record->key, record->value) : 0;
    return status;
}

/* A whole part is read past its last record, which is when its checksum is known. */
static int next_pair(struct reader *ignored, struct batch *batch, struct error *error)
{
    (void)ignored;
    struct input_record *pair = batch->records;
    struct record record;
    int status;
    do {
        pair->position = reader.position;
        bool is_past = reader.sampled_parts && pair->position >= reader.end;
        status = is_past ? 0 : kept_input_next(&record, error);
    } while (status > 0 && pair->position < reader.start);
    if (status > 0) {
        batch->count = 1;
        pair->key = record.key;
        pair->value = record.value;
    }
    return status;
}

static void leave_open(struct reader *ignored)
{
    (void)ignored;
}

static struct reader *open_range(const struct input_range *range, const struct params *params,
                                 struct error *error)
{
    (void)params;
    const struct step_input *input = &task_current()->spec->input;
    reader.base = (struct reader){.schema = schema_of_pairs(input->key_type, input->value_type),
                                  .next = next_pair,
                                  .close = leave_open};
    uint32_t step = input->step;
    uint32_t part = (uint32_t)strtoul(strrchr(range->path, ' '), NULL, 10);
    bool wanted = part % MAX(divide_up(reader.sampled_parts, MOST_PARTS_SAMPLED), 1) == 0;
    reader.start = range->start;
    reader.end = wanted ? range->start + range->length : 0;
    bool is_open = reader.step == step && reader.part == part;
    return wanted && !is_open && kept_input_open(step, part, error) ? NULL : &reader.base;
}

const struct input_format kept_input_format = {.name = "kept", .open = open_range};
