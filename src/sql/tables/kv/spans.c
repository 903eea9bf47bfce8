#include "sql/tables/kv/spans.h"

#include "base/json_text.h"
#include "kv/reading.h"
#include "sql/tables/options.h"

/* JSON: [{"from": BYTES, "to": BYTES, "size": N}, ...] */
#define PARAM_SPANS "faro.table.spans"

/* ---- In the driver ---- */

static int add_span(const struct kv_table *keyed, struct key_bounds bounds, json_t *spans,
                    uint64_t *total, struct error *error)
{
    struct kv_span span = {0};
    uint64_t size = 0;
    buffer_append(&span.from, bounds.from.data, bounds.from.size);
    buffer_append(&span.to, bounds.to.data, bounds.to.size);
    bool failed =
        ((span.from.failed || span.to.failed) && error_no_memory(error)) ||
        kv_span_size(keyed, &span, &size, error) ||
        (json_array_append_new(spans, json_pack("{so so sI}", "from", json_bytes(bounds.from), "to",
                                                json_bytes(bounds.to), "size", (json_int_t)size)) &&
         error_no_memory(error));
    *total += size;
    kv_span_free(&span);
    return failed ? -1 : 0;
}

/* Changes count as rows of their own, and so does a deletion. */
static double rows_in_byte(const struct kv_table *keyed)
{
    uint64_t rows = 0, size = 1;
    for (size_t i = 0; i < keyed->layers.count; i++) {
        const struct kv_layer *layer = &keyed->layers.items[i];
        size += kv_files_size(kv_files_of(layer));
        for (size_t file = 0; file < layer->files.count; file++)
            rows += layer->files.items[file].rows;
    }
    return (double)rows / (double)size;
}

int choose_spans(struct table *table, const struct kv_table *keyed, const struct key_bounds *spans,
                 size_t count, struct error *error)
{
    struct kv_span asked = {0};
    json_t *chosen = json_array();
    uint64_t size = 0;
    int status = kv_span_asked(&asked, keyed, &table->params, error);
    faro_bytes least = buffer_bytes(&asked.from), past = buffer_bytes(&asked.to);
    for (size_t i = 0; !status && i < count; i++) {
        struct key_bounds part = {bytes_compare(spans[i].from, least) > 0 ? spans[i].from : least,
                                  bytes_compare(spans[i].to, past) < 0 ? spans[i].to : past};
        if (bytes_compare(part.from, part.to) < 0)
            status = add_span(keyed, part, chosen, &size, error);
    }
    if (!status)
        status = params_set_json(&table->params, PARAM_SPANS, json_incref(chosen), error);
    table->files.total_bytes = table->files.files.items->size = MAX(size, 1);
    table->rows = (uint64_t)(rows_in_byte(keyed) * (double)size + 0.5);
    table->rows = MAX(table->rows, rows_in_byte(keyed) > 0 ? json_array_size(chosen) : 0);
    json_decref(chosen);
    kv_span_free(&asked);
    return status;
}

/* ---- Reading a range ---- */

int keyed_range_open(struct keyed_range *rows, const struct table *table,
                     const struct input_range *range, struct error *error)
{
    rows->start = range->start;
    rows->end = range->start + range->length;
    return (rows->spans = params_get_json(&table->params, PARAM_SPANS))
               ? kv_table_open_held(&rows->keyed, range->path, error)
               : error_no_memory(error);
}

static void end_span(struct keyed_range *rows)
{
    kv_merge_free(&rows->merge);
    kv_span_free(&rows->span);
    rows->merge = (struct kv_merge){0};
}

/* 1, or 0 if the range has no more, or -1. */
static int begin_span(struct keyed_range *rows, struct error *error)
{
    end_span(rows);
    for (json_t *span;
         rows->offset < rows->end && (span = json_array_get(rows->spans, rows->next_span++));) {
        uint64_t offset = rows->offset, size = (uint64_t)number_field(span, "size");
        if ((rows->offset += size) <= rows->start)
            continue;
        json_bytes_value(json_object_get(span, "from"), &rows->span.from);
        json_bytes_value(json_object_get(span, "to"), &rows->span.to);
        if (rows->span.from.failed || rows->span.to.failed)
            return error_no_memory(error);
        bool is_whole = offset >= rows->start && rows->offset <= rows->end;
        return (!is_whole &&
                kv_span_cut(&rows->keyed, &rows->span, rows->start - MIN(rows->start, offset),
                            MIN(rows->end - offset, size), error)) ||
                       kv_table_scan(&rows->keyed, &rows->span, &rows->merge, error)
                   ? -1
                   : 1;
    }
    return 0;
}

int keyed_range_next(struct keyed_range *rows, struct kv_record *record, struct error *error)
{
    for (;;) {
        int status = rows->span.to.size ? kv_merge_next(&rows->merge, record, error) : 0;
        if (status || (status = begin_span(rows, error)) <= 0)
            return status;
    }
}

void keyed_range_close(struct keyed_range *rows)
{
    end_span(rows);
    json_decref(rows->spans);
    kv_table_close(&rows->keyed);
}
