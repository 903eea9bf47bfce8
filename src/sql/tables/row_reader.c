#include "sql/tables/row_reader.h"

#include "duckdb/source.h"

#include <stddef.h>

struct range_source {
    struct duck_source source; /* first, so that it leads back here */
    struct scan_resource resource;
    struct scan *scan;
    const struct input_range *range;
    uint64_t planned_size;
    const struct row_reading *reading;
    struct column_list columns;
    uint64_t rows; /* in the longest pass */
    bool is_counted;
};

struct pass {
    struct range_source *source;
    struct row_reader *reader;
    struct buffer batch;
    uint64_t rows;
};

static int as_planned(struct pass *pass, int (*step)(struct row_reader *, struct error *),
                      struct error *error)
{
    struct vfs_pin pin;
    vfs_pin_size(&pin, pass->source->range->path, pass->source->planned_size);
    int status = step(pass->reader, error);
    vfs_unpin(&pin);
    return status;
}

static void end_pass(void *own)
{
    struct pass *pass = own;
    if (pass->reader) {
        pass->source->reading->close(pass->reader);
        batch_builder_free(&pass->reader->builder);
    }
    free(pass->reader);
    buffer_free(&pass->batch);
    free(pass);
}

static void *begin_pass(struct duck_source *base, struct error *error)
{
    struct range_source *source = (struct range_source *)base;
    struct pass *pass = allocate_zeroed(sizeof *pass, error);
    if (!pass)
        return NULL;
    pass->source = source;
    struct row_reader *reader = pass->reader = allocate_zeroed(source->reading->size, error);
    if (reader)
        *reader = (struct row_reader){source->scan->table, source->range,
                                      .wanted = &source->scan->wanted};
    if (reader && !batch_builder_init(&reader->builder, &base->layout, error) &&
        !as_planned(pass, source->reading->open, error))
        return pass;
    end_pass(pass);
    return NULL;
}

static int next_batch(void *own, faro_bytes *batch, struct error *error)
{
    struct pass *pass = own;
    struct range_source *source = pass->source;
    struct scan *scan = source->scan;
    struct batch_builder *builder = &pass->reader->builder;
    if (as_planned(pass, source->reading->add_rows, error))
        return -1;
    if (!builder->rows) {
        if (source->reading->count && scan->task && !source->is_counted)
            source->reading->count(pass->reader, scan->task);
        source->is_counted = true;
        return 0;
    }
    if (scan->duck->activity)
        ++*scan->duck->activity;
    pass->rows += builder->rows;
    scan->rows += pass->rows - MIN(pass->rows, source->rows);
    source->rows = MAX(source->rows, pass->rows);
    if (!scan->wanted.list.count) {
        static const char unread[CHUNK_ROWS];
        buffer_append(&builder->columns->values, unread, builder->rows);
        column_add_rows(builder->columns, NULL, builder->rows);
    }
    buffer_truncate(&pass->batch, 0);
    if (batch_take(builder, &pass->batch, error))
        return -1;
    *batch = buffer_bytes(&pass->batch);
    return 1;
}

static void release_source(struct scan_resource *resource)
{
    struct range_source *source =
        (struct range_source *)((char *)resource - offsetof(struct range_source, resource));
    duck_source_withdraw(&source->source);
    column_list_free(&source->columns);
    free(source);
}

int select_rows(struct scan *scan, const struct input_range *range, const struct input_file *file,
                struct column_list *columns, const struct row_reading *reading, struct buffer *sql,
                struct error *error)
{
    struct range_source *source = allocate_zeroed(sizeof *source, error);
    if (!source)
        return -1;
    uint64_t rows = (uint64_t)(scan->table->rows_in_byte * (double)range->length);
    *source =
        (struct range_source){{&source->columns, rows, begin_pass, next_batch, .end = end_pass},
                              {.release = release_source},
                              scan,
                              range,
                              file->stamp.size,
                              reading,
                              .columns = *columns};
    *columns = (struct column_list){0};
    scan_keep(scan, &source->resource);
    /* A source needs a column, even where only its rows are counted. */
    if ((!scan->wanted.list.count && column_list_add(&source->columns, "row", "BOOLEAN", error)) ||
        duck_source_offer(&source->source, scan->duck, error))
        return -1;
    if (reading->append_columns)
        reading->append_columns(scan, range->path, sql);
    else
        append_selection(&scan->wanted, &source->columns, range->path, reading->casts, sql);
    buffer_printf(sql, " FROM ");
    duck_source_append_name(&source->source, sql);
    return 1;
}
