#include "sql/job.h"

#include "api/job_kind.h"
#include "codec/codec.h"
#include "format/csv/table.h"
#include "format/output.h"
#include "hdf5/aligned.h"
#include "hdf5/dataset.h"
#include "kv/parameters.h"
#include "sql/driver.h"
#include "sql/task/sender.h"
#include "sql/task/task.h"

/* Of a slot's memory, for DuckDB. Nothing is sorted, so the shuffle needs little. */
#define DUCKDB_PERCENT 90

const struct option sql_parameters[] = {
    {SQL_BROADCAST_SIZE, "SIZE", "the largest side of a join that is sent to every task",
     .type = OPTION_SIZE, .preset = "10M"},
    {SQL_TIME_ZONE, "NAME", "such as Europe/Oslo; default: that of the leading rank",
     .type = OPTION_TEXT},
    {SQL_TYPES, "LIST", "of columns in CSV, JSON or directories, as in 'zip VARCHAR, n DOUBLE'",
     .type = OPTION_TEXT},
    {SQL_SAMPLE_SIZE, "ROWS", "from which other types are inferred, or -1 for all",
     .type = OPTION_TEXT},
    {SQL_ALL_VARCHAR, "true|false", "read the other columns of CSV as text", .type = OPTION_SWITCH},
    {SQL_DATE_FORMAT, "FORMAT", "of dates in CSV and JSON, such as %d/%m/%Y", .type = OPTION_TEXT},
    {SQL_TIMESTAMP_FORMAT, "FORMAT", "the same for timestamps", .type = OPTION_TEXT},
    {SQL_ENCODING, "NAME", "of CSV, such as latin-1 or cp1252; default: UTF-8",
     .type = OPTION_TEXT},
    {SQL_UNION_BY_NAME, "true|false", "a table has the columns of all its files",
     .type = OPTION_SWITCH},
    {0},
};

bool is_reading_parameter(const char *name)
{
    static const char *const own[] = {SQL_TYPES,          SQL_SAMPLE_SIZE,      SQL_ALL_VARCHAR,
                                      SQL_DATE_FORMAT,    SQL_TIMESTAMP_FORMAT, SQL_ENCODING,
                                      SQL_UNION_BY_NAME,  PARAM_INPUT_FORMAT,   PARAM_INPUT_CODEC,
                                      PARAM_HDF5_DATASET, PARAM_HDF5_FIELDS,    PARAM_HDF5_OPTIONAL,
                                      PARAM_HDF5_UNPACK,  PARAM_KV_VERSION,     PARAM_KV_FROM,
                                      PARAM_KV_TO,        PARAM_KV_PREFIX};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (!strcmp(name, own[i]))
            return true;
    return starts_with(name, "table.") && !starts_with(name, "table.output.") &&
           strcmp(name, PARAM_OUTPUT_NAMES) != 0 && strcmp(name, PARAM_OUTPUT_TYPES) != 0;
}

static int define(const struct params *params, faro_job *job, struct error *error)
{
    (void)error;
    bool shuffles = params_get(params, SQL_SHUFFLES);
    faro_type kept_keys = params_get(params, PARAM_OUTPUT_COLUMNS) ? FARO_NONE : FARO_TEXT;
    *job = (faro_job){.name = SQL_JOB,
                      .drive = params_get(params, SQL_STAGE) ? NULL : sql_drive,
                      .state_size = sizeof(struct task_tally),
                      .partition = shuffles ? partition_of_batch : NULL,
                      .unsorted = shuffles,
                      .reducers = shuffles ? 0 : FARO_MAP_ONLY,
                      .key_type = shuffles ? FARO_TEXT : kept_keys,
                      .value_type = FARO_TEXT,
                      .output_key_type = kept_keys,
                      .output_value_type = FARO_TEXT,
                      .memory_percent = DUCKDB_PERCENT};
    return 0;
}

JOB_KIND(.name = SQL_JOB, .mark = SQL_QUERY, .define = define, .run = sql_run_task,
         .end_attempt = sql_count_rows, .keeps_executors = true)
