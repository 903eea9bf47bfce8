/* The "csv" and "tsv" input formats. A record's key is its offset, and its value the row's text. */
#include "base/number.h"
#include "format/csv/table.h"
#include "format/formats.h"
#include "format/hadoop/writable.h"
#include "format/listing.h"
#include "format/splits.h"
#include "format/text/reader.h"

#include <stdio.h>

#define MOST_SEARCHED_FOR_SPARE_CELL (64 * MIB)
#define LEAST_CHARGED (64 * KIB) /* to that, for opening a file */

/* A struct record_reader of these formats is a struct table_reader. */
static struct table_reader *table_of(const struct record_reader *reader)
{
    return (struct table_reader *)reader;
}

static int plan_tables(const struct input_request *request, struct input_plan *plan,
                       struct error *error)
{
    struct table_options options;
    return table_options_read(&options, "csv", request->params, error) ||
                   list_input_files(request, check_is_text, plan, error)
               ? -1
               : split_files(plan, request->params, CUT_PLAIN_ONLY, error);
}

struct input_param table_input_param(const char *prefix, int input)
{
    struct input_param name;
    snprintf(name.text, sizeof name.text, "%s%d", prefix, input);
    return name;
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

/* Of an input, from the first of its files that has any. */
static int note_names(const char *format, const struct input_plan *plan, int input,
                      struct params *params, struct error *error)
{
    struct buffer lines = {0};
    int status = 0;
    for (size_t i = 0; !status && !lines.size && i < plan->files.count; i++) {
        const struct input_file *file = &plan->files.items[i];
        if (input != FARO_ALL_INPUTS && file->argument != (uint32_t)input)
            continue;
        struct table_reader reader;
        struct input_range start = {file->path, 0, 0};
        status = table_reader_open(&reader, format, &start, params, error);
        size_t count = status ? 0 : reader.columns;
        count -=
            count && reader.has_spare_column && !keeps_spare_column(format, plan, i, input, params);
        for (faro_bytes names = buffer_bytes(&reader.names), name;
             count-- && cut_field(&names, &name);)
            buffer_printf(&lines, "%s\n", name.data);
        table_reader_close(&reader);
    }
    if (!status && lines.failed)
        status = error_no_memory(error);
    if (!status && lines.size)
        status =
            params_set(params, table_input_param(PARAM_TABLE_NAMES, input).text, lines.data, error);
    buffer_free(&lines);
    return status;
}

int table_describe_input(const char *format, const struct input_request *request,
                         const struct input_plan *plan, struct params *params, struct error *error)
{
    int first = (int)request->first_argument;
    for (int i = 0; i < (int)MIN(request->argument_count, MAX_TABLE_INPUTS); i++)
        if (params_set(params, table_input_param(PARAM_TABLE_INPUT, first + i).text,
                       request->arguments[i], error) ||
            note_names(format, plan, first + i, params, error))
            return -1;
    if (request->argument_count > 1)
        return note_names(format, plan, FARO_ALL_INPUTS, params, error);
    const char *names = params_get(params, table_input_param(PARAM_TABLE_NAMES, first).text);
    return names ? params_set(params, table_input_param(PARAM_TABLE_NAMES, FARO_ALL_INPUTS).text,
                              names, error)
                 : 0;
}

static void close_table(struct record_reader *reader)
{
    if (reader)
        table_reader_close(table_of(reader));
    free(reader);
}

static struct record_reader *open_table(const char *format, const struct input_range *range,
                                        const struct params *params, struct error *error)
{
    struct table_reader *table = malloc(sizeof *table);
    if (table ? !table_reader_open(table, format, range, params, error) : !error_no_memory(error))
        return (struct record_reader *)table;
    close_table((struct record_reader *)table);
    return NULL;
}

static struct record_reader *open_csv(const struct input_range *range, const struct params *params,
                                      struct error *error)
{
    return open_table("csv", range, params, error);
}

static struct record_reader *open_tsv(const struct input_range *range, const struct params *params,
                                      struct error *error)
{
    return open_table("tsv", range, params, error);
}

static int next_pair(struct record_reader *reader, struct input_pair *pair, struct error *error)
{
    struct table_reader *table = table_of(reader);
    int status = table_reader_next(table, &pair->value.bytes, error);
    pair->offset = table->row_offset;
    pair->key.bytes = long_encode(table->encoded_offset, (int64_t)table->row_offset);
    pair->key.writable = writable_for_type(FARO_LONG);
    pair->value.writable = writable_for_type(FARO_TEXT);
    return status;
}

static double expansion(const struct record_reader *reader)
{
    return window_expansion(&table_of(reader)->window);
}

const struct input_format csv_input_format = {
    .name = "csv",
    .plan = plan_tables,
    .open = open_csv,
    .next_pair = next_pair,
    .close = close_table,
    .expansion = expansion,
};

const struct input_format tsv_input_format = {
    .name = "tsv",
    .plan = plan_tables,
    .open = open_tsv,
    .next_pair = next_pair,
    .close = close_table,
    .expansion = expansion,
};
