/* The "rows" input format: row numbers from 0, for jobs that generate data. Ranges count rows and
 * have an empty path. A batch's offset is its first row, and its data the count as a FARO_LONG. */
#include "base/number.h"
#include "format/formats.h"
#include "format/splits.h"

#include <ctype.h>
#include <errno.h>

#define DEFAULT_ROW_SIZE 100
#define ROWS_IN_BATCH 4096

struct record_reader {
    uint64_t batch_end, range_end;
    char count[FARO_NUMBER_SIZE];
};

/* As in Hadoop's teragen, the suffixes are decimal. */
static bool parse_rows(const char *text, uint64_t *rows)
{
    static const char suffixes[] = "kmbt";
    char *rest;
    errno = 0;
    *rows = strtoull(text, &rest, 10);
    if (!isdigit((unsigned char)*text) || errno)
        return false;
    if (!*rest)
        return true;
    const char *suffix = strchr(suffixes, tolower((unsigned char)*rest));
    if (!suffix || rest[1])
        return false;
    for (const char *step = suffixes; step <= suffix; step++)
        if (__builtin_mul_overflow(*rows, 1000, rows))
            return false;
    return true;
}

static int plan_rows(const struct input_request *request, struct input_plan *plan,
                     struct error *error)
{
    uint64_t rows, row_size = DEFAULT_ROW_SIZE, split_size;
    if (request->argument_count != 1)
        return error_permanent(error, "this job's input is one number of rows, not %zu arguments",
                               request->argument_count);
    const char *text = request->arguments[0];
    if (!parse_rows(text, &rows))
        return error_permanent(error, "'%s' is not a number of rows, such as 1000 or 10m", text);
    if (params_get_size(request->params, PARAM_RECORD_SIZE, &row_size, error))
        return -1;
    if (!row_size)
        return error_permanent(error, "%s must be at least 1", PARAM_RECORD_SIZE);
    if (rows > INT64_MAX / row_size)
        return error_permanent(error, "%s rows are too many: their size exceeds 8 EiB", text);
    plan->total_bytes = rows * row_size;
    if (choose_split_size(request->params, plan->total_bytes, &split_size, error))
        return -1;
    return rows ? cut_into_splits(plan, "", rows, MAX(1, split_size / row_size), error) : 0;
}

static struct record_reader *open_rows(const struct input_range *range, const struct params *params,
                                       struct error *error)
{
    (void)params;
    struct record_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_no_memory(error);
        return NULL;
    }
    reader->batch_end = range->start;
    reader->range_end = range->start + range->length;
    return reader;
}

static int next_batch(struct record_reader *reader, struct record_batch *batch, struct error *error)
{
    (void)error;
    uint64_t count = MIN(ROWS_IN_BATCH, reader->range_end - reader->batch_end);
    *batch = (struct record_batch){reader->batch_end, long_encode(reader->count, (int64_t)count)};
    reader->batch_end += count;
    return count > 0;
}

static uint64_t count_records(const struct record_reader *reader, const struct record_batch *batch)
{
    return reader->batch_end - batch->offset;
}

static bool next_record(const struct record_reader *reader, struct record_batch *batch,
                        uint64_t *key, faro_bytes *value)
{
    if (batch->offset == reader->batch_end)
        return false;
    *key = batch->offset++;
    *value = FARO_EMPTY;
    return true;
}

static void close_rows(struct record_reader *reader)
{
    free(reader);
}

const struct input_format rows_input_format = {
    .name = "rows",
    .plan = plan_rows,
    .open = open_rows,
    .next_batch = next_batch,
    .count_records = count_records,
    .next_record = next_record,
    .close = close_rows,
};
