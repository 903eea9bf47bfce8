#include "sweep/cases.h"

#include "base/ascii.h"
#include "base/hash.h"
#include "base/units.h"
#include "codec/codec.h"
#include "format/csv/table.h"
#include "format/formats.h"
#include "format/text/bom.h"

#include <ctype.h>

/* Linux takes no longer argument. */
#define MAX_ARGUMENT (128 * KIB - 1)
#define MAX_FIELDS_SIZE (256 * MIB)

struct reading {
    struct case_list *list;
    const struct sweep_config *config;
    const struct params *params;
    struct input_plan *plan;
    struct input_range whole;
    size_t case_start; /* among the list's fields */
    struct error *error;
};

/* Of the fields that have been added since the last. An error has no place yet. */
static int add_case(struct reading *reading)
{
    struct case_list *list = reading->list;
    struct error *error = reading->error;
    if (list->fields.failed)
        return error_no_memory(error);
    if (list->cases.count == MAX_CASES || list->fields.size > MAX_FIELDS_SIZE)
        return error_permanent(error,
                               "a sweep can have %s cases, in %s, at most; divide the file, or "
                               "use faro streaming",
                               format_count(MAX_CASES).text, format_size(MAX_FIELDS_SIZE).text);
    struct sweep_case added = {(uint32_t)list->cases.count + 1,
                               .fields =
                                   bytes_after(buffer_bytes(&list->fields), reading->case_start)};
    size_t last = list->command.last_field;
    if (!case_field(&added, last).data)
        return error_permanent(error, "the command has {%zu}, but '%.200s' has no word %zu%s", last,
                               added.fields.data, last,
                               strpbrk(added.fields.data, ",;")
                                   ? "; spaces part words, and a table needs --input-format csv"
                                   : "");
    faro_bytes rest = added.fields, field;
    for (size_t i = 0; cut_field(&rest, &field); i++)
        if (field.size > MAX_ARGUMENT && template_uses(&list->command, i))
            return error_permanent(error, "a value of %s is too long for an argument",
                                   format_size(field.size).text);
    added.key = template_hash(&list->command, &added);
    reading->case_start = list->fields.size;
    return ARRAY_PUSH(&list->cases, added) ? 0 : error_no_memory(error);
}

/* ---- Lines ---- */

/* Quotes count only around a whole word. The text is trimmed, and not empty. */
static faro_bytes cut_word(faro_bytes *text)
{
    const char *start = text->data, *end = start + text->size, *past = start;
    for (const char *at = start + 1; (*start == '"' || *start == '\'') && at < end; at++) {
        if (*at == *start && (at + 1 == end || isblank((unsigned char)at[1]))) {
            *text = trim_white_space(bytes_after(*text, (size_t)(at + 1 - start)));
            return bytes_of(start + 1, (size_t)(at - start - 1));
        }
    }
    while (past < end && !isblank((unsigned char)*past))
        past++;
    *text = trim_white_space(bytes_after(*text, (size_t)(past - start)));
    return bytes_of(start, (size_t)(past - start));
}

static int add_line(struct reading *reading, faro_bytes line)
{
    if (memchr(line.data, '\0', line.size))
        return error_permanent(reading->error, "it holds a NUL, which no argument can");
    append_field(&reading->list->fields, line);
    for (size_t i = 0; line.size && i < reading->list->command.last_field; i++)
        append_field(&reading->list->fields, cut_word(&line));
    return add_case(reading);
}

static int read_lines(struct reading *reading)
{
    struct error *error = reading->error;
    struct table_options options;
    if (table_options_read(&options, "csv", reading->params, error) ||
        template_parse(&reading->list->command, reading->config, FARO_EMPTY, error))
        return -1;
    int comment = options.has_said_comment ? (unsigned char)options.comment : '#';
    struct reader *reader = text_input_format.open(&reading->whole, reading->params, error);
    struct batch batch;
    size_t lines = 0, comments = 0;
    int status = reader ? 1 : -1;
    while (status > 0 && (status = reader->next(reader, &batch, error)) > 0) {
        for (size_t i = 0; status > 0 && i < batch.count; i++) {
            faro_bytes line = trim_white_space(after_boms(batch.records[i].value));
            lines++;
            if (line.size && comment && *line.data == comment)
                comments++;
            else if (line.size && add_line(reading, line))
                status = error_prefix(error, "%s, line %zu", reading->whole.path, lines);
        }
    }
    reader_close(reader);
    if (comments)
        input_plan_note(reading->plan,
                        "passed over %zu line%s with %c at the start; -D " PARAM_TABLE_COMMENT
                        "=none makes cases of such lines",
                        comments, plural(comments), comment);
    return status;
}

/* ---- Tables ---- */

/* A program would read 0,5 as 0, and say nothing. */
static int settle_decimal_comma(const struct table_reader *table, char *cell, struct error *error)
{
    char *comma = strchr(cell, ',');
    double ignored;
    if (!comma || table->options.point == '.' ||
        (!table->options.point && table->dialect.separator != ';') ||
        !parse_decimal(trim_spaces(faro_text(cell)), ',', &ignored))
        return 0;
    if (!table->options.point || strchr(cell, '.'))
        return error_permanent(error,
                               "'%.60s' may have a decimal comma: -D " PARAM_TABLE_DECIMAL
                               "=, gives the command a point in place of one, and "
                               "-D " PARAM_TABLE_DECIMAL "=. leaves all cells as they are",
                               cell);
    *comma = '.';
    return 0;
}

static int add_row(struct reading *reading, const struct table_reader *table, faro_bytes text)
{
    struct case_list *list = reading->list;
    faro_bytes names = buffer_bytes(&list->names), name;
    append_field(&reading->list->fields, text);
    for (size_t i = 0; cut_field(&names, &name); i++) {
        struct cell cell = table->row.cells.items[i];
        char *start = buffer_extend(&list->fields, cell.size + COPY_SLACK + 1);
        if (!start)
            return error_no_memory(reading->error);
        char *end = copy_cell(start, cell);
        *end = '\0';
        buffer_truncate(&list->fields, (size_t)(end + 1 - list->fields.data));
        if (template_uses(&list->command, i + 1) &&
            settle_decimal_comma(table, start, reading->error))
            return -1;
    }
    return add_case(reading);
}

/* Only names in the command show that the first row is a header: words above figures may be a case.
 */
static int check_header(const struct reading *reading, const struct table_reader *table)
{
    if (reading->list->command.uses_names || table->options.header >= 0)
        return 0;
    return error_permanent(reading->error,
                           "the first row of %s may name its columns, or be a case; say "
                           "-D " PARAM_TABLE_HEADER "=true or -D " PARAM_TABLE_HEADER "=false",
                           reading->whole.path);
}

static int read_table(struct reading *reading, const struct input_format *format)
{
    struct case_list *list = reading->list;
    struct error *error = reading->error;
    struct table_columns columns = {0};
    int named = format->name_columns(format, reading->plan, FARO_ALL_INPUTS, reading->params,
                                     &columns, error);
    list->names = columns.names;
    buffer_free(&columns.types);
    if (named)
        return -1;
    if (!list->names.size)
        return 0;
    struct table_reader table;
    bool failed =
        table_reader_open(&table, format->name, &reading->whole, reading->params, error) ||
        template_parse(&list->command, reading->config, buffer_bytes(&list->names), error) ||
        check_header(reading, &table);
    int status = failed ? -1 : 1;
    for (faro_bytes text; status > 0 && (status = table_reader_next(&table, &text, error)) > 0;)
        if (filled_width(&table.row) && add_row(reading, &table, text))
            status = table_locate_error(&table, table.row_offset, error);
    for (size_t i = 0; !status && i < KEPT_EMPTY_ROWS; i++)
        if (table.tallies[i] && i != SKIPPED_EMPTY_ROWS)
            input_plan_note(reading->plan, "%s: %s", table_tally_names[i],
                            format_count((int64_t)table.tallies[i]).text);
    table_reader_close(&table);
    return status;
}

/* ---- The whole ---- */

static const struct input_format *format_of(const struct job_request *request, struct error *error)
{
    const char *named = params_get(&request->params, PARAM_INPUT_FORMAT);
    const char *path = request->inputs.items[0];
    return named ? input_format_find(named, error)
           : has_extension(path, (const char *const[]){".csv", NULL}) ? &csv_input_format
           : has_extension(path, (const char *const[]){".tsv", NULL}) ? &tsv_input_format
                                                                      : &text_input_format;
}

struct keyed_case {
    uint64_t hash;
    size_t index;
};

static int by_hash(const void *left, const void *right)
{
    const struct keyed_case *a = left, *b = right;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* A line that is there three times is run three times, so each repetition has its own key. */
static int settle_cases(struct case_list *list, struct error *error)
{
    size_t count = list->cases.count;
    struct keyed_case *keyed = allocate_zeroed(count * sizeof *keyed, error);
    if (!keyed)
        return -1;
    const char *fields = list->fields.data;
    for (size_t i = 0; i < count; i++) {
        struct sweep_case *each = &list->cases.items[i];
        keyed[i] = (struct keyed_case){each->key, i};
        each->fields.data = fields;
        fields += each->fields.size;
    }
    qsort(keyed, count, sizeof *keyed, by_hash);
    for (size_t i = 0, repetition = 0; i < count; i++) {
        repetition = i && keyed[i].hash == keyed[i - 1].hash ? repetition + 1 : 0;
        list->cases.items[keyed[i].index].key = hash_chain(keyed[i].hash, repetition);
    }
    free(keyed);
    return 0;
}

int case_list_read(struct case_list *list, const struct job_request *request,
                   const struct sweep_config *config, struct input_plan *plan, struct error *error)
{
    const char *named = request->inputs.items[0];
    struct input_request input = {request->inputs.items, 1, request->output,
                                  .params = &request->params, .destination = request->destination};
    const struct input_format *format = format_of(request, error);
    if (!format || format->plan(&input, plan, error))
        return -1;
    if (plan->files.count > 1)
        return error_permanent(error, "%s stands for %zu files, and a sweep takes one", named,
                               plan->files.count);
    struct reading reading = {list, config, &request->params, plan, .error = error};
    if (plan->files.count) {
        reading.whole = (struct input_range){plan->files.items->path, 0, plan->files.items->size};
        if (format->kind == DATA_TABLE ? read_table(&reading, format) : read_lines(&reading))
            return -1;
    }
    return list->cases.count ? settle_cases(list, error)
                             : error_permanent(error, "%s has no cases", named);
}

void case_list_free(struct case_list *list)
{
    buffer_free(&list->names);
    template_free(&list->command);
    ARRAY_FREE(&list->cases);
    buffer_free(&list->fields);
}
