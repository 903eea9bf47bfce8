#include "sql/task/inputs.h"

#include "base/json_text.h"
#include "duckdb/key_filter.h"
#include "duckdb/source.h"
#include "sql/tables/scan.h"
#include "sql/task/stage.h"
#include "sql/tokens.h"

#include <inttypes.h>

/* Of a slot's memory, what may go to values that DuckDB holds without counting them. */
#define SPARE_SHARE 2

struct planned_range {
    struct input_range range;
    struct input_file file;
};

struct fragment_input {
    struct duck_source source; /* first, so that it leads back here */
    faro_task *task;
    enum input_origin origin;
    struct column_list columns;
    struct buffer query; /* that gives its rows */

    uint32_t tag;
    struct member_range members;
    uint64_t rows; /* in the longest pass */

    struct table table;
    ARRAY(size_t) places;
    ARRAY(struct planned_range) ranges;
    struct scan scan;
};

/* ---- Batches in memory ---- */

struct batch_pass {
    struct fragment_input *input;
    faro_values *records;
    uint64_t rows;
};

static void *begin_batches(struct duck_source *source, struct error *error)
{
    struct fragment_input *input = (struct fragment_input *)source;
    struct batch_pass *pass = allocate_zeroed(sizeof *pass, error);
    if (!pass)
        return NULL;
    pass->input = input;
    pass->records = input->origin == FROM_OWN ? task_begin_pass(input->task, input->members)
                                              : task_begin_broadcast_pass(input->task);
    if (pass->records)
        return pass;
    free(pass);
    error_no_memory(error);
    return NULL;
}

static int next_batch(void *own, faro_bytes *batch, struct error *error)
{
    struct batch_pass *pass = own;
    struct fragment_input *input = pass->input;
    while (faro_next_value(pass->records, batch)) {
        if (batch_key_of(faro_value_key(pass->records)).tag == input->tag) {
            pass->rows += batch_rows(*batch);
            input->rows = MAX(input->rows, pass->rows);
            return 1;
        }
    }
    if (!task_has_failed(input->task))
        return 0;
    *error = *task_error(input->task);
    return -1;
}

static void end_batches(void *own)
{
    task_end_pass(((struct batch_pass *)own)->records);
    free(own);
}

static int count_batch_rows(struct fragment_input *input, struct error *error)
{
    void *pass = begin_batches(&input->source, error);
    if (!pass)
        return -1;
    int status = 1;
    for (faro_bytes batch; status > 0;)
        status = next_batch(pass, &batch, error);
    end_batches(pass);
    return status;
}

static int open_batches(struct fragment_inputs *inputs, struct fragment_input *input,
                        struct duck *duck, json_t *described, struct error *error)
{
    json_t *members = json_object_get(described, "members");
    input->tag = (uint32_t)number_field(described, "tag");
    input->members =
        (struct member_range){(uint32_t)json_integer_value(json_array_get(members, 0)),
                              (uint32_t)json_integer_value(json_array_get(members, 1))};
    input->source = (struct duck_source){&input->columns, (uint64_t)number_field(described, "rows"),
                                         begin_batches, next_batch, .end = end_batches};
    inputs->has_rows |= input->origin == FROM_OWN && task_has_own_input(input->task);
    if (duck_source_offer(&input->source, duck, error))
        return -1;
    buffer_printf(&input->query, "FROM ");
    duck_source_append_name(&input->source, &input->query);
    return 0;
}

/* ---- Key filters ---- */

struct named_filter {
    struct key_filter filter;
    const char *name; /* borrowed from the stage */
    struct named_filter *earlier;
};

/* Puts the filter's number in place of the input's query. */
static int make_filter(struct stage_filters *filters, struct fragment_input *input,
                       struct duck *duck, json_t *described, struct error *error)
{
    const char *name = text_field(described, "name");
    struct named_filter *named = filters->latest;
    while (named && strcmp(named->name, name) != 0)
        named = named->earlier;
    if (!named) {
        if (!(named = allocate_zeroed(sizeof *named, error)))
            return -1;
        if (key_filter_make(&named->filter, duck, buffer_text(&input->query), input->source.rows,
                            error)) {
            key_filter_free(&named->filter);
            free(named);
            return -1;
        }
        named->name = name;
        named->earlier = filters->latest;
        filters->latest = named;
    }
    buffer_truncate(&input->query, 0);
    buffer_printf(&input->query, "%u", named->filter.number);
    return 0;
}

void stage_filters_free(struct stage_filters *filters)
{
    for (struct named_filter *named; (named = filters->latest); free(named)) {
        filters->latest = named->earlier;
        key_filter_free(&named->filter);
    }
}

/* ---- A split of a table ---- */

static int open_split(struct fragment_inputs *inputs, struct fragment_input *input,
                      struct duck *duck, json_t *described, struct error *error)
{
    json_t *places = json_object_get(described, "places");
    bool fits = true;
    for (size_t i = 0; fits && i < json_array_size(places); i++)
        fits = ARRAY_PUSH(&input->places, (size_t)json_integer_value(json_array_get(places, i)));
    struct planned_range next = {0};
    for (faro_bytes split = task_attempt(input->task)->input;
         fits && split_next_input(&split, &next.range, &next.file);)
        fits = ARRAY_PUSH(&input->ranges, next);
    if (!fits)
        return error_no_memory(error);
    if (table_from_json(&input->table, json_object_get(described, "table"), error))
        return -1;
    input->scan = (struct scan){&input->table,   duck,
                                input->task,     input->places.items,
                                &input->columns, .place_count = input->places.count};
    for (size_t i = 0; i < input->ranges.count; i++) {
        const struct planned_range *planned = &input->ranges.items[i];
        if (scan_add_range(&input->scan, &planned->range, &planned->file, error))
            return -1;
        inputs->bytes_read += input->table.format->counts_bytes ? 0 : planned->range.length;
    }
    inputs->has_rows |= input->scan.sql.size > 0;
    buffer_printf(&input->query, "%s", buffer_text(&input->scan.sql));
    return 0;
}

/* A changed file may also be why the attempt failed. */
static int check_files(const struct fragment_input *input, int status, struct error *error)
{
    for (size_t i = 0; i < input->ranges.count; i++) {
        const struct planned_range *planned = &input->ranges.items[i];
        struct error change;
        if (stamp_check_input(&planned->file.stamp, planned->range.path, &change) &&
            (!status || change.source_changed)) {
            *error = change;
            return -1;
        }
    }
    return status;
}

/* ---- All of them ---- */

static int put_into_sql(struct fragment_inputs *inputs, const struct buffer *query,
                        const char *name, struct error *error)
{
    struct buffer before = inputs->sql;
    inputs->sql = (struct buffer){.failed = before.failed || query->failed};
    append_with_query_for(&inputs->sql, buffer_text(&before), name, buffer_text(query));
    buffer_free(&before);
    return inputs->sql.failed ? error_no_memory(error) : 0;
}

static int put_room_into_sql(struct fragment_inputs *inputs, uint64_t memory, struct error *error)
{
    uint64_t rows = 1;
    for (size_t i = 0; i < inputs->count; i++) {
        if (inputs->all[i].origin != FROM_SPLIT && count_batch_rows(&inputs->all[i], error))
            return -1;
        rows = MAX(rows, inputs->all[i].rows);
    }
    struct buffer room = {0};
    buffer_printf(&room, "%" PRIu64, memory / SPARE_SHARE / rows);
    int status = put_into_sql(inputs, &room, ROOM_FOR_ROW, error);
    buffer_free(&room);
    return status;
}

int inputs_open(struct fragment_inputs *inputs, faro_task *task, struct duck *duck,
                struct stage_filters *filters, json_t *fragment, uint64_t memory,
                struct error *error)
{
    json_t *all = json_object_get(fragment, "inputs");
    buffer_printf(&inputs->sql, "%s", text_field(fragment, "sql"));
    if (!(inputs->all = allocate_zeroed((json_array_size(all) + 1) * sizeof *inputs->all, error)))
        return -1;
    while (inputs->count < json_array_size(all)) {
        json_t *described = json_array_get(all, inputs->count);
        struct fragment_input *input = &inputs->all[inputs->count++];
        input->task = task;
        input->origin = (enum input_origin)number_field(described, "from");
        if (column_list_from_json(&input->columns, json_object_get(described, "columns"), error) ||
            (input->origin == FROM_SPLIT ? open_split : open_batches)(inputs, input, duck,
                                                                      described, error) ||
            (json_is_true(json_object_get(described, "filter")) &&
             make_filter(filters, input, duck, described, error)) ||
            put_into_sql(inputs, &input->query, text_field(described, "name"), error))
            return -1;
    }
    if (inputs->sql.failed)
        return error_no_memory(error);

    return strstr(buffer_text(&inputs->sql), ROOM_FOR_ROW)
               ? put_room_into_sql(inputs, memory, error)
               : 0;
}

int inputs_close(struct fragment_inputs *inputs, int status, struct error *error)
{
    for (size_t i = 0; i < inputs->count; i++) {
        struct fragment_input *input = &inputs->all[i];
        duck_source_withdraw(&input->source);
        if (status)
            scan_explain(&input->scan, error);
        scan_free(&input->scan);
        status = check_files(input, status, error);
        inputs->rows += input->scan.rows + (input->origin == FROM_OWN ? input->rows : 0);
        inputs->bytes_read += input->scan.bytes;
        table_free(&input->table);
        column_list_free(&input->columns);
        buffer_free(&input->query);
        ARRAY_FREE(&input->places);
        ARRAY_FREE(&input->ranges);
    }
    free(inputs->all);
    buffer_free(&inputs->sql);
    return status;
}
