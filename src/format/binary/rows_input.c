/* The "rows" input format: row numbers from 0, for jobs that generate data. Ranges count rows and
 * have an empty path. A record is empty, and a block is the count of its rows as a FARO_LONG. */
#include "base/numbers/number.h"
#include "format/formats.h"
#include "format/splits.h"

#include <ctype.h>
#include <errno.h>

#define DEFAULT_ROW_SIZE 100
#define ROWS_IN_BLOCK 4096

struct rows_reader {
    struct reader base;
    uint64_t next_row, end_row;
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
    if (choose_split_size(request->params, plan, &split_size, error))
        return -1;
    return rows ? cut_into_splits(plan, "", rows, MAX(1, split_size / row_size), error) : 0;
}

static int next_rows(struct reader *base, struct batch *batch, struct error *error)
{
    (void)error;
    struct rows_reader *reader = (struct rows_reader *)base;
    bool is_block = base->form == BATCH_AS_BLOCK;
    uint64_t first = reader->next_row;
    uint64_t count = MIN(is_block ? ROWS_IN_BLOCK : MOST_BATCH_RECORDS, reader->end_row - first);
    reader->next_row += count;
    for (size_t i = 0; !is_block && i < count; i++)
        batch->records[i] = (struct input_record){.position = first + i, .value = FARO_EMPTY};
    return batch_of_block(batch, first, long_encode(reader->count, (int64_t)count), count);
}

static void close_rows(struct reader *base)
{
    free(base);
}

static struct reader *open_rows(const struct input_range *range, const struct params *params,
                                struct error *error)
{
    (void)params;
    struct reader base = {
        .schema = schema_of_values(DATA_BYTES), .next = next_rows, .close = close_rows};
    struct rows_reader *reader = reader_new(sizeof *reader, base, error);
    if (!reader)
        return NULL;
    reader->next_row = range->start;
    reader->end_row = range->start + range->length;
    return &reader->base;
}

const struct input_format rows_input_format = {
    .name = "rows",
    .kind = DATA_BYTES,
    .plan = plan_rows,
    .open = open_rows,
};
