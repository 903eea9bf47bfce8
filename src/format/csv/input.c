/* The "csv" and "tsv" input formats. A record's key is its offset, and its value the row's text. */
#include "format/csv/table.h"
#include "format/files/listing.h"
#include "format/formats.h"
#include "format/splits.h"
#include "format/text/reader.h"

#define MOST_SEARCHED_FOR_SPARE_CELL (64 * MIB)
#define LEAST_CHARGED (64 * KIB) /* to that, for opening a file */

/* ---- Planning ---- */

int table_plan(const struct input_request *request, file_check *check, struct input_plan *plan,
               struct error *error)
{
    struct table_options options;
    /* A resumed job must find the splits that it began with. */
    enum cutting cutting = plan->sizing == SIZING_OF_FIRST_RELEASE ? CUT_PLAIN_ONLY : CUT_BY_CODEC;
    return table_options_read(&options, "csv", request->params, error) ||
                   list_input_files(request, check, plan, error)
               ? -1
               : split_files(plan, request->params, cutting, error);
}

static int plan_tables(const struct input_request *request, struct input_plan *plan,
                       struct error *error)
{
    return table_plan(request, check_is_text, plan, error);
}

/* False if the file's spare column, if any, is empty throughout. What cannot be read is left to the
 * maps to report. */
static bool may_use_spare_column(const char *format, const struct input_file *file,
                                 const struct params *params, uint64_t *budget)
{
    struct table_reader reader;
    struct input_range whole = {file->path, 0, file->size};
    struct error ignored;
    int status = table_reader_open(&reader, format, &whole, params, &ignored) ? -1 : 1;
    bool is_used = false;
    for (faro_bytes text; status > 0 && reader.has_spare_column && !is_used &&
                          (status = table_reader_next(&reader, &text, &ignored)) > 0;)
        is_used = filled_width(&reader.row) == reader.columns || reader.row_offset > *budget;
    *budget -= MIN(*budget, MAX(reader.window.offset, LEAST_CHARGED));
    table_reader_close(&reader);
    return is_used || status < 0;
}

/* A separator at the end of the header makes a column, unless planning can see that no row uses it.
 * So data is never lost, and at worst a large table gains an empty column. */
static bool keeps_spare_column(const char *format, const struct input_plan *plan, size_t first,
                               int input, const struct params *params)
{
    uint64_t budget = MOST_SEARCHED_FOR_SPARE_CELL;
    for (size_t i = first; i < plan->files.count; i++) {
        const struct input_file *file = &plan->files.items[i];
        if ((input == FARO_ALL_INPUTS || file->argument == (uint32_t)input) &&
            (!budget || may_use_spare_column(format, file, params, &budget)))
            return true;
    }
    return false;
}

/* They are those of the input's first file that has any. */
static int name_columns(const struct input_format *format, const struct input_plan *plan, int input,
                        const struct params *params, struct table_columns *columns,
                        struct error *error)
{
    struct buffer *to = &columns->names;
    int status = 0;
    for (size_t i = 0, count = 0; !status && !count && i < plan->files.count; i++) {
        const struct input_file *file = &plan->files.items[i];
        if (input != FARO_ALL_INPUTS && file->argument != (uint32_t)input)
            continue;
        struct table_reader reader;
        struct input_range start = {file->path, 0, 0};
        status = table_reader_open(&reader, format->name, &start, params, error);
        count = status ? 0 : reader.columns;
        count -= count && reader.has_spare_column &&
                 !keeps_spare_column(format->name, plan, i, input, params);
        faro_bytes names = buffer_bytes(&reader.names), name;
        for (size_t named = 0; named < count && cut_field(&names, &name); named++)
            buffer_append(to, name.data, name.size + 1);
        table_reader_close(&reader);
    }
    return !status && to->failed ? error_no_memory(error) : status;
}

/* ---- Reading ---- */

static int expect_columns(struct reader *base, size_t count, struct error *error)
{
    return table_expect_columns((struct table_reader *)base, count, error);
}

static double expansion(const struct reader *base)
{
    return window_expansion(&((const struct table_reader *)base)->window);
}

/* A user who asks to skip bad rows is told also if there were none. */
static bool next_tally(const struct reader *base, size_t *cursor, struct reader_tally *tally)
{
    const struct table_reader *table = (const struct table_reader *)base;
    for (size_t i; (i = (*cursor)++) < TABLE_TALLIES;) {
        *tally = (struct reader_tally){"Tables", table_tally_names[i], table->tallies[i]};
        if (tally->count || (i == SKIPPED_BAD_ROWS && table->options.skips_bad_rows))
            return true;
    }
    return false;
}

static int move_to(struct reader *base, const struct input_range *range, struct error *error)
{
    return table_reader_move((struct table_reader *)base, range, error);
}

static void close_table(struct reader *base)
{
    table_reader_close((struct table_reader *)base);
    free(base);
}

static struct reader *open_table(const char *format, const struct input_range *range,
                                 const struct params *params, struct error *error)
{
    struct table_reader *table = allocate_zeroed(sizeof *table, error);
    if (!table)
        return NULL;
    if (table_reader_open(table, format, range, params, error)) {
        close_table(&table->base);
        return NULL;
    }
    table->base = (struct reader){.schema = schema_of_values(DATA_TABLE),
                                  .name = range->path,
                                  .next = table_next_batch,
                                  .close = close_table,
                                  .move_to = move_to,
                                  .read_columns = table_read_columns,
                                  .expect_columns = expect_columns,
                                  .expansion = expansion,
                                  .next_tally = next_tally};
    table->base.schema.names = buffer_bytes(&table->names);
    return &table->base;
}

static struct reader *open_csv(const struct input_range *range, const struct params *params,
                               struct error *error)
{
    return open_table("csv", range, params, error);
}

static struct reader *open_tsv(const struct input_range *range, const struct params *params,
                               struct error *error)
{
    return open_table("tsv", range, params, error);
}

const struct input_format csv_input_format = {
    .name = "csv",
    .kind = DATA_TABLE,
    .revision = 1,
    .plan = plan_tables,
    .open = open_csv,
    .name_columns = name_columns,
    .measure = measure_csv,
};

const struct input_format tsv_input_format = {
    .name = "tsv",
    .kind = DATA_TABLE,
    .revision = 1,
    .plan = plan_tables,
    .open = open_tsv,
    .name_columns = name_columns,
    .measure = measure_tsv,
};
