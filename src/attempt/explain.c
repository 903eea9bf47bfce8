#include "attempt/explain.h"

#include "api/output/part_writer.h"
#include "base/units.h"
#include "format/counting.h"
#include "format/writable.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#define INPUT_MAX (64 * KIB)
#define TASKS_MAX 100
#define SORTING_MEMORY (8 * MIB)

int explain_check_size(const struct job_spec *spec, uint64_t input_bytes, struct error *error)
{
    if (!params_is_on(&spec->params, PARAM_EXPLAIN))
        return 0;
    bool is_sample = params_get(&spec->params, PARAM_SAMPLE);
    if (input_bytes > INPUT_MAX && !is_sample)
        return error_permanent(error,
                               "--explain takes at most %s of input, and this is %s bytes; add "
                               "--sample 10 to see its first ten records",
                               format_size(INPUT_MAX).text,
                               format_count((int64_t)input_bytes).text);
    if (MAX(spec->maps, spec->reducers) > TASKS_MAX)
        return error_permanent(error,
                               "--explain takes at most %d maps and %d reducers, and this job has "
                               "%u and %u; raise --split-size, or lower %s--reducers",
                               TASKS_MAX, TASKS_MAX, spec->maps, spec->reducers,
                               is_sample ? "--sample or " : "");
    return 0;
}

int explain_check_job(const faro_job *job, const struct params *params, struct error *error)
{
    if (!params_is_on(params, PARAM_EXPLAIN))
        return 0;
    if (job->drive)
        return error_permanent(error, "--explain shows a single job, and %s is a chain of jobs",
                               job->name);
    const struct job_kind *kind = job_kind_find(job->name, params);
    return kind && !kind->unpack
               ? error_permanent(error, "--explain cannot show the records of %s", job->name)
               : 0;
}

void explain_begin(struct explanation *explanation, faro_task *task, struct run_host *host,
                   uint32_t rank)
{
    const struct job_spec *spec = task->spec;
    if (!params_is_on(&spec->params, PARAM_EXPLAIN))
        return;
    const struct job_kind *packer = spec->reducers ? task->kind : NULL;
    *explanation = (struct explanation){
        .task = task,
        .host = host,
        .packer = packer,
        .combines = packer ? packer->combines(&spec->params) : task->job->combine != NULL,
    };
    task->explanation = explanation;

    struct transcript *transcript = &explanation->transcript;
    struct attempt_id id = task->attempt->id;
    bool is_map = id.kind == TASK_MAP;
    transcript_put(transcript, "%s %u, on rank %u", is_map ? "map" : "reducer", id.task, rank);
    transcript_place(transcript, is_map ? EXPLAINED_SPLIT : EXPLAINED_GROUPED, AS_HEADING);
    transcript_put(transcript, "%s %u", is_map ? "map" : "reducer", id.task);
    if (id.kind == final_kind(spec->reducers))
        transcript_put(transcript, ", into %s", job_part_name(spec, id.task).text);
    transcript_place(transcript, is_map ? EXPLAINED_MAPPED : EXPLAINED_REDUCED, AS_HEADING);
}

void explain_end(faro_task *task, struct buffer *to)
{
    if (task->explanation)
        transcript_finish(&task->explanation->transcript, to);
    task->explanation = NULL;
}

/* ---- Records ---- */

static void put_record(struct transcript *transcript, struct record record, faro_type key_type,
                       faro_type value_type)
{
    transcript_put(transcript, "(");
    transcript_put_field(transcript, record.key, key_type);
    transcript_put(transcript, ", ");
    transcript_put_field(transcript, record.value, value_type);
    transcript_put(transcript, ")");
}

/* A record of map output as the user knows it, and how many of them it stands for. */
struct known_record {
    struct record record;
    faro_type key_type, value_type;
    int64_t times;
};

static struct known_record unpack(const struct explanation *explanation, struct record record)
{
    faro_task *task = explanation->task;
    if (!explanation->packer)
        return (struct known_record){record, task->job->key_type, task->job->value_type, 1};
    int64_t times = explanation->packer->unpack(task, &record.key, &record.value);
    return (struct known_record){record, FARO_TEXT, FARO_TEXT, times};
}

static void show_map_output(struct explanation *explanation, enum explained_step step,
                            struct record record)
{
    struct transcript *transcript = &explanation->transcript;
    struct known_record known = unpack(explanation, record);
    for (; known.times > 0 && !transcript->sections[step].full; known.times--) {
        put_record(transcript, known.record, known.key_type, known.value_type);
        transcript_place(transcript, step, AS_WORD);
    }
}

static void show_emitted(struct explanation *explanation, struct record record)
{
    const faro_task *task = explanation->task;
    struct transcript *transcript = &explanation->transcript;
    if (!task->part) {
        if (!explanation->packer || !explanation->combines)
            show_map_output(explanation, EXPLAINED_MAPPED, record);
        return;
    }
    put_record(transcript, record, task->out.key_type, task->out.value_type);
    if (task->part->next_name) {
        transcript_put(transcript, " into ");
        transcript_put_field(transcript, *task->part->next_name, FARO_TEXT);
    }
    bool is_map = task->attempt->id.kind == TASK_MAP;
    transcript_place(transcript, is_map ? EXPLAINED_MAPPED : EXPLAINED_REDUCED, AS_LINE);
}

static int overhear(struct record_sink *listener, faro_bytes key, faro_bytes value)
{
    struct explanation *explanation = (struct explanation *)listener;
    faro_task *task = explanation->task;
    show_emitted(explanation, (struct record){key, value});
    struct emitter listening = task->out;
    task->out = explanation->real;
    int status = faro_emit(task, key, value);
    explanation->real = task->out;
    listening.bytes = task->out.bytes;
    task->out = listening;
    return status;
}

static int overhear_uncombined(struct record_sink *listener, faro_bytes key, faro_bytes value)
{
    char *start = (char *)listener - offsetof(struct explanation, uncombined_listener);
    show_map_output((struct explanation *)start, EXPLAINED_MAPPED, (struct record){key, value});
    return 0;
}

void explain_listen(faro_task *task)
{
    struct explanation *explanation = task->explanation;
    if (!explanation)
        return;
    explanation->real = task->out;
    explanation->listener.put = overhear;
    explanation->uncombined_listener.put = overhear_uncombined;
    task->uncombined_listener = &explanation->uncombined_listener;
    task_emit_to_sink(task, &explanation->listener, task->attempt->id.kind == TASK_MAP);
}

/* ---- Splits. A failure to read is left for the map to report. ---- */

static void show_input(struct transcript *transcript, struct reader *reader, uint64_t left,
                       struct error *error)
{
    const struct schema *schema = &reader->schema;
    char room[COPY_SLACK];
    for (struct batch batch; left && reader->next(reader, &batch, error) > 0;) {
        limit_batch(reader, &batch, &left);
        for (size_t i = 0; i < batch.count; i++) {
            struct record record = {record_key(schema, &batch.records[i], room),
                                    batch.records[i].value};
            put_record(transcript, record, schema->key->type, schema->value->type);
            if (!transcript_place(transcript, EXPLAINED_SPLIT, AS_LINE))
                return;
        }
    }
}

static const char *relative_path(const char *path)
{
    char here[PATH_MAX];
    size_t size = getcwd(here, sizeof here) ? strlen(here) : 0;
    return size && !strncmp(path, here, size) && path[size] == '/' ? path + size + 1 : path;
}

void explain_split(faro_task *task, const struct input_format *format, faro_bytes split)
{
    if (!task->explanation)
        return;
    struct transcript *transcript = &task->explanation->transcript;
    struct error ignored;
    struct input_file file;
    for (struct input_range range; split_next_input(&split, &range, &file);) {
        transcript_put_field(
            transcript, faro_text(*range.path ? relative_path(range.path) : "rows"), FARO_TEXT);
        if (file.sample_end.records)
            transcript_put(transcript, ", from %" PRIu64 " to the sample's end:", range.start);
        else
            transcript_put(transcript, ", %" PRIu64 " byte%s from %" PRIu64 ":", range.length,
                           plural(range.length), range.start);
        if (task->job->read || task->job->map_slab)
            transcript_put(transcript, " read by the job itself");
        if (!transcript_place(transcript, EXPLAINED_SPLIT, AS_LINE) || task->job->read ||
            task->job->map_slab)
            continue;
        struct reader *reader = format->open(&range, &task->spec->params, &ignored);
        if (!reader)
            return;
        show_input(transcript, reader, records_to_take(&file, &range), &ignored);
        reader_close(reader);
    }
}

/* ---- Runs ---- */

static void show_records(struct explanation *explanation, enum explained_step step,
                         struct merger *merger)
{
    while (!explanation->transcript.sections[step].full && merger_next_record(merger))
        show_map_output(explanation, step, merger->values.current);
}

/* A packed key holds the value too, so the user's groups span several of the engine's. */
static void show_grouped(struct explanation *explanation, enum explained_step step,
                         struct merger *merger)
{
    struct transcript *transcript = &explanation->transcript;
    struct buffer group = {0};
    bool has_room = true, in_group = false;
    for (faro_bytes key; has_room && merger_next_group(merger, &key);) {
        in_group &= explanation->packer != NULL;
        while (has_room && merger->values.next(&merger->values)) {
            struct known_record known = unpack(explanation, merger->values.current);
            bool is_same_key = bytes_equal(known.record.key, buffer_bytes(&group));
            if (!in_group || (explanation->packer && !is_same_key)) {
                in_group = is_same_key = true;
                buffer_truncate(&group, 0);
                buffer_append(&group, known.record.key.data, known.record.key.size);
                transcript_put_field(transcript, known.record.key, known.key_type);
                transcript_put(transcript, " ->");
                has_room = transcript_place(transcript, step, AS_LINE);
            }
            for (; has_room && known.times > 0; known.times--) {
                if (is_same_key)
                    transcript_put_field(transcript, known.record.value, known.value_type);
                else
                    put_record(transcript, known.record, known.key_type, known.value_type);
                has_room = transcript_place(transcript, step, AS_WORD);
            }
        }
    }
    buffer_free(&group);
}

static void show_merged(struct explanation *explanation, enum explained_step step,
                        const struct segment *segments, size_t count)
{
    const faro_job *job = explanation->task->job;
    struct sorter sorter;
    struct merge_config config = {explanation->host, job->compare, job->group,
                                  SORTING_MEMORY,    &sorter,      .unsorted = job->unsorted};
    segment_list list = {0};
    struct merger merger = {0};
    struct error ignored;
    bool opened = !sorter_init(&sorter, sorter_share(SORTING_MEMORY), &ignored);
    for (size_t i = 0; opened && i < count; i++)
        opened = ARRAY_PUSH(&list, segments[i]);
    opened = opened && !merger_open(&merger, &config, &list, &ignored);
    if (opened)
        (step == EXPLAINED_GROUPED && !job->unsorted ? show_grouped : show_records)(explanation,
                                                                                    step, &merger);
    if (!opened || merger.failed) {
        transcript_put(&explanation->transcript, "... and more, which could not be read again");
        transcript_place(&explanation->transcript, step, AS_LINE);
    }
    merger_close(&merger);
    sorter_free(&sorter);
    ARRAY_FREE(&list);
}

void explain_runs(faro_task *task, const segment_list *segments)
{
    struct explanation *explanation = task->explanation;
    if (!explanation)
        return;
    struct transcript *transcript = &explanation->transcript;
    uint32_t map = task->attempt->id.task;
    segment_list sorted = {0};
    for (size_t i = 0; i < segments->count; i++)
        transcript->item.failed |= !ARRAY_PUSH(&sorted, segments->items[i]);
    if (explanation->combines) {
        transcript_put(transcript, "map %u", map);
        transcript_place(transcript, EXPLAINED_COMBINED, AS_HEADING);
        show_merged(explanation, EXPLAINED_COMBINED, sorted.items, sorted.count);
    }
    segments_sort(&sorted);
    for (size_t first = 0, end; first < sorted.count; first = end) {
        uint32_t partition = sorted.items[first].partition;
        end = segments_find_partition(&sorted, partition + 1);
        transcript_put(transcript, "map %u, for reducer %u", map, partition);
        transcript_place(transcript, EXPLAINED_PARTITIONED, AS_HEADING);
        show_merged(explanation, EXPLAINED_PARTITIONED, sorted.items + first, end - first);
    }
    ARRAY_FREE(&sorted);
}

void explain_groups(faro_task *task, const segment_list *segments)
{
    if (task->explanation)
        show_merged(task->explanation, EXPLAINED_GROUPED, segments->items, segments->count);
}
