/* The "kv" output format. A task's part is a directory of a keyed table's files, and the finishing
 * task makes all parts one new version. */
#include "base/json_text.h"
#include "codec/codec.h"
#include "keyed/sorting.h"
#include "keyed/table.h"
#include "kv/continuing.h"
#include "kv/converter.h"
#include "kv/finish.h"
#include "kv/parameters.h"
#include "kv/records.h"
#include "kv/states.h"

/* For records that come out of order. The files that it fills are merged at the end. */
#define SORTING_MEMORY (1 * MIB)
/* A file's buffer, its index and the hashes for its filter. */
#define WRITING_MEMORY (1 * MIB)
#define MOST_FILTERED_ROWS ((size_t)1 << 16)

struct record_writer {
    struct kv_converter converter;
    struct kv_destination destination;
    struct kv_sorter sorter;
    struct kv_states states;
    const char *work; /* of a job that continues the table, and otherwise NULL */
    bool takes_stored, takes_described, is_settled;
    /* Of a follower's described rows. Until the first, the schema only stands in for the states. */
    bool replaces_rows, awaits_columns;
    struct buffer row;
};

static int check_table(const struct params *params, struct error *error)
{
    struct kv_table table = {0};
    bool is_of_stranger = !params_get(params, PARAM_KV_BATCH) &&
                          !params_is_on(params, PARAM_REPLACES_VERSION) &&
                          !params_is_on(params, PARAM_KV_WRITES_STORED);
    bool failed =
        kv_table_open_to_change(&table, params_get(params, PARAM_VERSIONED_OUTPUT), error) ||
        (is_of_stranger && kv_refuse_followed(table.versions.manifest, table.directory, error)) ||
        kv_check_continuing(&table, params, error);
    error->bad_path = false;
    kv_table_close(&table);
    return failed ? -1 : 0;
}

static int check_output(const struct output_request *request, struct error *error)
{
    const struct params *params = request->params;
    const struct codec *codec;
    if (!params_get(params, PARAM_VERSIONED_OUTPUT))
        return error_permanent(error,
                               "a job that writes a keyed table needs --output-format " KV_FORMAT
                               " on its command line");
    if (codec_for_output(params, &codec, error))
        return -1;
    if (codec)
        return error_permanent(error, "a keyed table cannot be compressed");
    return output_columns_check(request, error) ? -1 : check_table(params, error);
}

static int check_header(const struct params *params, struct table_header header,
                        struct error *error)
{
    struct kv_converter converter = {.columns = {FARO_TEXT, FARO_TEXT, .params = params}};
    /* An input without a header has no rows either. */
    bool failed =
        header.names.size && (output_columns_take_header(&converter.columns, header, error) ||
                              kv_converter_settle(&converter, error));
    kv_converter_free(&converter);
    return failed ? -1 : 0;
}

static uint64_t memory_for_part(const struct params *params)
{
    /* The states are written beside the rows. */
    return (SORTING_MEMORY + WRITING_MEMORY) * (1 + params_is_on(params, PARAM_KV_CONTINUES));
}

static void free_part(struct record_writer *writer)
{
    kv_states_free(&writer->states);
    kv_sorter_free(&writer->sorter);
    kv_converter_free(&writer->converter);
    buffer_free(&writer->destination.stem);
    buffer_free(&writer->row);
    free(writer);
}

static int look_at_table(struct record_writer *writer, const struct params *params,
                         struct error *error)
{
    struct kv_table table = {0};
    uint64_t asked = kv_number_asked(params, PARAM_KV_RANGE_SIZE);
    bool failed =
        kv_table_open_to_change(&table, params_get(params, PARAM_VERSIONED_OUTPUT), error) ||
        (writer->takes_stored && kv_schema_copy(&writer->converter.schema, &table.schema, error));
    writer->destination.full_size = asked ? asked : kv_table_range_size(&table);
    kv_table_close(&table);
    return failed ? -1 : 0;
}

static struct record_writer *open_part(const struct output_request *request, struct error *error)
{
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (!writer)
        return NULL;
    writer->converter.columns = output_columns_of(request);
    writer->takes_stored = params_is_on(request->params, PARAM_KV_WRITES_STORED);
    writer->takes_described = params_is_on(request->params, PARAM_KV_WRITES_DESCRIBED);
    writer->replaces_rows = params_get(request->params, PARAM_KV_BATCH);
    writer->is_settled = writer->takes_stored || writer->takes_described;
    writer->destination.activity = request->activity;
    writer->destination.most_filtered_rows = MOST_FILTERED_ROWS;
    buffer_printf(&writer->destination.stem, "%s/rows", request->path);
    writer->sorter = kv_sorter_for(&writer->destination, &writer->converter.schema,
                                   kv_duplicates_asked(request->params), SORTING_MEMORY);
    if (!look_at_table(writer, request->params, error) && !vfs_make_directory(request->path, error))
        return writer;
    free_part(writer);
    return NULL;
}

static int write_header(struct record_writer *writer, struct table_header header,
                        struct error *error)
{
    return output_columns_take_header(&writer->converter.columns, header, error);
}

static inline int settle(struct record_writer *writer, struct error *error)
{
    if (UNLIKELY(!writer->is_settled) && kv_converter_settle(&writer->converter, error))
        return -1;
    writer->is_settled = true;
    return 0;
}

void kv_output_describe(const struct kv_schema *news, struct buffer *value)
{
    json_t *json = news ? kv_schema_to_json(news) : NULL;
    if (news)
        json_append(value, json);
    buffer_append_byte(value, '\0');
    json_decref(json);
}

static int replace_row(struct record_writer *writer, faro_bytes key, faro_bytes row,
                       struct error *error)
{
    writer->row.size = 0;
    buffer_append_quickly(&writer->row, row);
    if (writer->row.failed)
        return error_no_memory(error);
    writer->row.data[0] = KV_ROW_REPLACES;
    return writer->work ? kv_states_add_row(&writer->states, key, &writer->row, error)
                        : kv_sorter_add(&writer->sorter,
                                        (struct kv_record){key, buffer_bytes(&writer->row)}, error);
}

static int write_described(struct record_writer *writer, faro_bytes key, faro_bytes value,
                           struct error *error)
{
    faro_bytes description = FARO_EMPTY;
    cut_field(&value, &description);
    if (description.size) {
        struct kv_schema news = {0};
        if (writer->awaits_columns)
            kv_schema_free(&writer->converter.schema);
        writer->awaits_columns = false;
        json_t *json = json_loadb(description.data, description.size, 0, NULL);
        bool failed = kv_schema_from_json(&news, json, error) ||
                      kv_schema_absorb(&writer->converter.schema, &news, error);
        json_decref(json);
        kv_schema_free(&news);
        if (failed)
            return -1;
    }
    return writer->replaces_rows
               ? replace_row(writer, key, value, error)
               : kv_sorter_add(&writer->sorter, (struct kv_record){key, value}, error);
}

static int write_record(struct record_writer *writer, faro_bytes key, faro_bytes value,
                        struct error *error)
{
    struct kv_record record = {key, value};
    if (writer->takes_described)
        return write_described(writer, key, value, error);
    if (settle(writer, error) ||
        (!writer->takes_stored && kv_convert(&writer->converter, key, value, &record, error)))
        return -1;
    return writer->work
               ? kv_states_add_row(&writer->states, record.key, &writer->converter.row, error)
               : kv_sorter_add(&writer->sorter, record, error);
}

/* The job may have no rows at all, and a new table still gets its columns. */
static int write_columns(struct record_writer *writer, struct error *error)
{
    struct kv_converter *converter = &writer->converter;
    if (converter->columns.takes_fields && !converter->columns.header.size &&
        !params_get(converter->columns.params, PARAM_OUTPUT_NAMES))
        return 0;
    return kv_converter_settle(converter, error)
               ? -1
               : kv_writer_write_empty(&writer->sorter.writer, error);
}

static int close_part(struct record_writer *writer, uint64_t *size, struct error *error)
{
    struct kv_layer *written = &writer->sorter.writer.written;
    int status = writer->is_settled ? kv_sorter_finish(&writer->sorter, error)
                                    : write_columns(writer, error);
    *size = kv_files_size(kv_files_of(written));
    kv_layer_free(written);
    if (!status && writer->work)
        status = kv_states_finish(&writer->states, size, error);
    free_part(writer);
    return status;
}

/* ---- For a job that continues the table ---- */

static int begin_continuing(struct record_writer *writer, const char *work, key_comparator *compare,
                            struct error *error)
{
    writer->work = work;
    if (kv_states_begin(&writer->states, &writer->sorter, writer->converter.columns.params, work,
                        compare, error))
        return -1;
    if (!writer->takes_described)
        return 0;
    struct kv_schema *schema = &writer->converter.schema;
    const struct kv_schema *held = &writer->states.of_states.schema;
    writer->awaits_columns = true;
    return held->key_columns
               ? kv_schema_copy(schema, held, error)
               : kv_schema_set_key(schema, faro_text(KV_DEFAULT_KEY_NAME), KV_TEXT_KEYS, error);
}

/* The states' files have the columns too. */
static int recall(struct record_writer *writer, faro_bytes *key, struct key_state *state,
                  struct error *error)
{
    if (UNLIKELY(!writer->is_settled) &&
        (kv_keep_to_header(&writer->states.of_states,
                           buffer_bytes(&writer->converter.columns.header), writer->work, error) ||
         settle(writer, error)))
        return -1;
    return kv_states_recall(&writer->states, key, state, error);
}

static int next_kept(struct record_writer *writer, faro_bytes *key, struct key_state *state,
                     struct error *error)
{
    return kv_states_next(&writer->states, key, state, error);
}

static int open_key(struct record_writer *writer, faro_bytes key, faro_bytes rows,
                    struct error *error)
{
    return kv_states_open_key(&writer->states, key, rows, error);
}

static int close_key(struct record_writer *writer, faro_bytes values, uint32_t digest,
                     struct error *error)
{
    return kv_states_close_key(&writer->states, values, digest, error);
}

static const struct continuable_output continuable = {
    PARAM_KV_CONTINUES, begin_continuing, recall, next_kept, open_key, close_key};

static const struct output_format kv_output_format = {
    .name = KV_FORMAT,
    .kind = DATA_TABLE,
    .makes_directory = true,
    .writes_elsewhere = true,
    .adds_version = true,
    .continuable = &continuable,
    .takes_empty_text = true,
    .check = check_output,
    .check_header = check_header,
    .memory = memory_for_part,
    .open = open_part,
    .write_header = write_header,
    .write = write_record,
    .close = close_part,
    .abandon = free_part,
    .joined_name = "_PUBLISHED",
    .join = kv_finish_job,
};

__attribute__((constructor)) static void add_output_format(void)
{
    output_format_add(&kv_output_format);
}
