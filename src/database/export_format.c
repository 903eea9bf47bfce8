/* The output format of an export's SQL job. A part is a heading with the export's id, and then
 * items, each after its size. */
#include "base/json_text.h"
#include "commit/destination.h"
#include "database/export.h"
#include "format/part_file.h"
#include "history/event_log.h"

#define PART_MAGIC "faro-ex1"
#define WORD sizeof(uint64_t)
#define STAGING_MEMORY (4 * MIB)

int value_reader_init(struct value_reader *reader, const struct params *params, struct error *error)
{
    json_t *columns = params_get_json(params, PARAM_OUTPUT_COLUMNS);
    bool failed = column_list_from_json(&reader->columns, columns, error) ||
                  duck_open(&reader->duck, error) ||
                  layout_of_columns(&reader->layout, &reader->duck, &reader->columns, error) ||
                  batch_cursor_init(&reader->cursor, &reader->layout, error);
    json_decref(columns);
    return failed ? -1 : 0;
}

static void value_reader_free(struct value_reader *reader)
{
    batch_cursor_free(&reader->cursor);
    layout_free(&reader->layout);
    column_list_free(&reader->columns);
    duck_close(&reader->duck);
}

static int shipment_init(struct shipment *shipment, const struct output_request *request,
                         struct error *error)
{
    json_t *plan = params_get_json(request->params, DATABASE_PLAN);
    *shipment = (struct shipment){{request->params, .activity = request->activity},
                                  {hash_field(plan, "id"), hash_field(plan, "key"),
                                   json_is_true(json_object_get(plan, "committed")),
                                   text_field(plan, "table"), text_field(plan, "create"),
                                   text_field(plan, "names"), text_field(plan, "schema")},
                                  plan,
                                  .rows_expected = request->records};
    return plan ? 0 : error_no_memory(error);
}

static void shipment_free(struct shipment *shipment)
{
    database_close(&shipment->db);
    value_reader_free(&shipment->reader);
    buffer_free(&shipment->text);
    json_decref(shipment->described);
}

/* ---- Staging ---- */

struct record_writer {
    struct shipment shipment;
    struct part_file part;
};

static int check_export(const struct output_request *request, struct error *error)
{
    const struct params *params = request->params;
    return params_get(params, DATABASE_PLAN) && params_get(params, PARAM_OUTPUT_COLUMNS) &&
                   params_get(params, EXPORT_DIRECTORY) && params_get(params, DATABASE_URL)
               ? 0
               : error_permanent(error, "rows get into a database by 'faro export'");
}

static uint64_t memory_for_part(const struct params *params)
{
    (void)params;
    return STAGING_MEMORY;
}

static int append_word(struct part_file *part, uint64_t number, struct error *error)
{
    char word[WORD];
    store64(word, number);
    return part_file_append(part, bytes_of(word, sizeof word), error);
}

static int append_item(struct part_file *part, faro_bytes item, struct error *error)
{
    return append_word(part, item.size, error) ? -1 : part_file_append(part, item, error);
}

/* Its transaction ends with its connection. */
static void abandon_part(struct record_writer *writer)
{
    if (writer->part.file)
        part_file_close(&writer->part, NULL, NULL);
    shipment_free(&writer->shipment);
    free(writer);
}

static struct record_writer *open_part(const struct output_request *request, struct error *error)
{
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (writer && (shipment_init(&writer->shipment, request, error) ||
                   value_reader_init(&writer->shipment.reader, request->params, error) ||
                   part_file_create(&writer->part, request->path, error) ||
                   part_file_append(&writer->part, faro_text(PART_MAGIC), error) ||
                   append_word(&writer->part, writer->shipment.plan.id, error))) {
        abandon_part(writer);
        return NULL;
    }
    return writer;
}

static int write_batch(struct record_writer *writer, faro_bytes key, faro_bytes batch,
                       struct error *error)
{
    (void)key;
    struct shipment *shipment = &writer->shipment;
    const struct row_sink *sink = sink_of(&shipment->db);
    if (shipment->plan.is_committed)
        return 0;
    if (!sink->stage)
        return append_item(&writer->part, batch, error);
    shipment->rows += batch_rows(batch);
    return batch_cursor_start(&shipment->reader.cursor, batch, error)
               ? -1
               : sink->stage(shipment, error);
}

static int close_part(struct record_writer *writer, uint64_t *size, struct error *error)
{
    struct shipment *shipment = &writer->shipment;
    faro_bytes item;
    if (shipment->rows && (sink_of(&shipment->db)->end_staging(shipment, &item, error) ||
                           append_item(&writer->part, item, error))) {
        abandon_part(writer);
        return -1;
    }
    int status = part_file_close(&writer->part, size, error);
    writer->part.file = NULL;
    abandon_part(writer);
    return status;
}

/* ---- Reading the parts ---- */

struct published_parts {
    const char *output;
    struct vfs_names names; /* in the order of their tasks */
    size_t opened;
    struct vfs_file *file;
    uint64_t offset;
    struct buffer item;
};

static void remove_parts(struct database *db, const char *output)
{
    struct published_parts parts = {.output = output};
    struct error ignored;
    list_part_names(parts.output, &parts.names, &ignored);
    for (size_t i = 0; i < parts.names.list.count; i++)
        vfs_remove(db_text(db, "%s/%s", output, parts.names.list.items[i]), &ignored);
    vfs_names_free(&parts.names);
}

static int read_on(struct published_parts *parts, uint64_t size, struct error *error)
{
    parts->item.size = 0;
    if (size > vfs_size(parts->file) - parts->offset)
        return error_permanent(error, "a part in %s is damaged", parts->output);
    if (!buffer_extend(&parts->item, size))
        return error_no_memory(error);
    parts->offset += size;
    return vfs_read(parts->file, parts->item.data, size, parts->offset - size, error);
}

static int open_next_part(struct shipment *shipment, struct error *error)
{
    struct published_parts *parts = shipment->parts;
    const char *path =
        db_text(&shipment->db, "%s/%s", parts->output, parts->names.list.items[parts->opened++]);
    vfs_close(parts->file, NULL);
    parts->offset = 0;
    if (!(parts->file = vfs_open(path, VFS_READ, error)) || read_on(parts, 2 * WORD, error))
        return -1;
    return !memcmp(parts->item.data, PART_MAGIC, WORD) &&
                   load64(parts->item.data + WORD) == shipment->plan.id
               ? 0
               : error_permanent(error, "%s is not of this export", path);
}

int shipment_next_item(struct shipment *shipment, faro_bytes *item, struct error *error)
{
    struct published_parts *parts = shipment->parts;
    while (!parts->file || parts->offset == vfs_size(parts->file)) {
        if (parts->opened == parts->names.list.count)
            return 0;
        if (open_next_part(shipment, error))
            return -1;
    }
    database_note_activity(&shipment->db);
    if (read_on(parts, WORD, error) || read_on(parts, load64(parts->item.data), error))
        return -1;
    *item = buffer_bytes(&parts->item);
    return 1;
}

int shipment_check_count(const struct shipment *shipment, uint64_t rows, struct error *error)
{
    return rows == shipment->rows_expected
               ? 0
               : error_permanent(error,
                                 "the tasks staged %s rows, and %s are there now, as after a crash "
                                 "of the server; run the export again",
                                 format_count((int64_t)shipment->rows_expected).text,
                                 format_count((int64_t)rows).text);
}

/* ---- The last transaction ---- */

static int put_rows_in(struct shipment *shipment, struct error *error)
{
    struct database *db = &shipment->db;
    if (list_part_names(shipment->parts->output, &shipment->parts->names, error) ||
        sink_of(db)->insert(shipment, error) ||
        export_note_untaken(
            db, shipment->rows_expected - MIN(shipment->rows_taken, shipment->rows_expected),
            error))
        return error_prefix(error, "the table is as it was");
    if (!sink_of(db)->commit(db, error))
        return 0;
    return error_prefix(
        error,
        error->permanent
            ? "the table is as it was"
            : "the rows may be in the table; the same command finds out, and adds none twice");
}

static int tell_untaken(struct database *db, const struct output_request *request,
                        struct error *error)
{
    uint64_t rows;
    if (export_read_untaken(db, &rows, error))
        return -1;
    *request->records_untaken = rows = MIN(rows, request->records);
    if (!rows)
        return 0;
    buffer_printf(
        request->notes,
        "the table took %s of the %s row%s; a trigger, a rule or an ON CONFLICT clause of "
        "its own skipped the rest, or put them elsewhere%c",
        format_count((int64_t)(request->records - rows)).text,
        format_count((int64_t)request->records).text, plural(request->records), '\0');
    return request->notes->failed ? error_no_memory(error) : 0;
}

static int write_receipt(const char *path, struct error *error)
{
    struct vfs_file *file = vfs_open(path, VFS_CREATE, error);
    return file ? vfs_close(file, error) : -1;
}

static int finish_export(const char *output, const struct output_request *request, bool may_merge,
                         struct error *error)
{
    (void)may_merge;
    struct shipment shipment;
    struct database *db = &shipment.db;
    struct published_parts parts = {.output = output};
    bool failed = shipment_init(&shipment, request, error);
    shipment.parts = &parts;
    failed = failed || export_find_outcome(db, &shipment.plan, true, error) ||
             (!shipment.plan.is_committed && put_rows_in(&shipment, error));
    if (!failed && (failed = export_put_on_record(db, shipment.plan.id, error) ||
                             tell_untaken(db, request, error)))
        error_prefix(error, "the rows are in the table, but the job cannot note that");
    /* A mark that stays does no harm. */
    if (!failed)
        sink_of(db)->drop_mark(db, &shipment.plan, &(struct error){0});
    vfs_close(parts.file, NULL);
    if (!failed && !sink_of(db)->stage)
        remove_parts(db, output);
    vfs_names_free(&parts.names);
    buffer_free(&parts.item);
    shipment_free(&shipment);
    return failed ? -1 : write_receipt(request->path, error);
}

void export_tidy_up(const struct params *params)
{
    struct database db = {.params = params};
    struct replayed_log log = {0};
    struct error ignored;
    uint64_t key = 0;
    char *work = work_directory_of(
        db_text(&db, "%s/" EXPORT_LOG, database_param(&db, EXPORT_DIRECTORY)), &ignored);
    if (work && !log_replay(&log, work, &ignored) && log_ends_in_failure(&log)) {
        remove_parts(&db, work);
        if (sink_of(&db)->drop_staging && !export_read_key(&db, false, &key, &ignored) && key)
            sink_of(&db)->drop_staging(&db, key);
    }
    replayed_log_free(&log);
    free(work);
    database_close(&db);
}

static const struct output_format export_output_format = {
    .name = EXPORT_FORMAT,
    .kind = DATA_TABLE,
    .is_unlisted = true,
    .writes_elsewhere = true,
    .typed_rows = TYPED_ROWS_AS_BATCHES,
    .check = check_export,
    .memory = memory_for_part,
    .open = open_part,
    .write = write_batch,
    .close = close_part,
    .abandon = abandon_part,
    .joined_name = "_COMMITTED",
    .join = finish_export,
};

__attribute__((constructor)) static void add_output_format(void)
{
    output_format_add(&export_output_format);
}
