/* The "parquet" output format. */
#include "format/formats.h"
#include "format/parquet/draft.h"

struct record_writer {
    struct parquet_draft draft;
};

static int check_parquet(const struct output_request *request, struct error *error)
{
    if (!params_get(request->params, PARAM_OUTPUT_COLUMNS))
        return error_permanent(error, "only rows with types can be written as Parquet");
    return parquet_draft_check(request->params, error);
}

static uint64_t memory_for_file(const struct params *params)
{
    (void)params;
    return DRAFT_MEMORY;
}

static int take_typed_columns(struct record_writer *writer, const char *list, struct error *error)
{
    struct column_list columns = {0};
    json_t *json = json_loads(list, 0, NULL);
    bool failed = column_list_from_json(&columns, json, error) ||
                  parquet_draft_set_columns(&writer->draft, &columns, error);
    json_decref(json);
    column_list_free(&columns);
    return failed ? -1 : 0;
}

static void abandon_parquet(struct record_writer *writer)
{
    parquet_draft_free(&writer->draft);
    free(writer);
}

static struct record_writer *open_parquet(const struct output_request *request, struct error *error)
{
    struct record_writer *writer = allocate_zeroed(sizeof *writer, error);
    if (writer &&
        (parquet_draft_open(&writer->draft, request, error) ||
         take_typed_columns(writer, params_get(request->params, PARAM_OUTPUT_COLUMNS), error))) {
        abandon_parquet(writer);
        return NULL;
    }
    return writer;
}

static int write_parquet(struct record_writer *writer, faro_bytes key, faro_bytes value,
                         struct error *error)
{
    (void)key;
    return parquet_draft_add_batch(&writer->draft, value, error);
}

static int close_parquet(struct record_writer *writer, uint64_t *size, struct error *error)
{
    int status = parquet_draft_finish(&writer->draft, size, error);
    abandon_parquet(writer);
    return status;
}

const struct output_format parquet_output_format = {
    .name = "parquet",
    .known_by = (const char *const[]){".parquet", NULL},
    .kind = DATA_TABLE,
    .compresses_inside = true,
    .typed_rows = TYPED_ROWS_AS_BATCHES,
    .check = check_parquet,
    .memory = memory_for_file,
    .memory_for_task = FINISHING_MEMORY,
    .open = open_parquet,
    .write = write_parquet,
    .close = close_parquet,
    .abandon = abandon_parquet,
    .extension = ".parquet",
};
