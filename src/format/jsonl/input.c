/* The "jsonl" input format. Its columns are the keys at the start of its files. */
#include "format/files/listing.h"
#include "format/formats.h"
#include "format/jsonl/reader.h"
#include "format/splits.h"
#include "format/text/reader.h"

#define DEFAULT_SCHEMA_SIZE (16 * MIB)
#define LEAST_OF_EACH_FILE (256 * KIB) /* unless all of the input is looked at */
#define LEAST_CHARGED (4 * KIB)        /* for opening a file */
#define MOST_COLUMNS 10000
#define LONG_DIGITS 19

/* What a column's values have been. */
enum {
    SAW_TRUTH = 1,
    SAW_LONG = 2,
    SAW_LONGER = 4,
    SAW_REAL = 8,
    SAW_TEXT = 16,
    SAW_NESTED = 32,
    SAW_NON_FINITE = 64, /* a string such as "NaN", which is a number beside numbers */
};

struct survey {
    struct name_table names;
    ARRAY(unsigned) seen;
    uint64_t budget;
};

static int plan_jsonl(const struct input_request *request, struct input_plan *plan,
                      struct error *error)
{
    struct table_options options;
    return table_options_read(&options, "csv", request->params, error) ||
                   list_input_files(request, check_is_text, plan, error)
               ? -1
               : split_files(plan, request->params, CUT_BY_CODEC, error);
}

static unsigned classify_number(faro_bytes text)
{
    text = bytes_after(text, *text.data == '-');
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned)(text.data[i] - '0') >= 10)
            return SAW_REAL;
    if (text.size == LONG_DIGITS)
        return memcmp(text.data, "9223372036854775807", LONG_DIGITS) > 0 ? SAW_LONGER : SAW_LONG;
    return text.size < LONG_DIGITS            ? SAW_LONG
           : text.size <= MOST_DECIMAL_DIGITS ? SAW_LONGER
                                              : SAW_REAL;
}

static unsigned classify(struct json_piece value)
{
    if (value.kind == JSON_IS_TEXT && is_json_non_finite(value.text))
        return SAW_NON_FINITE;
    return value.kind == JSON_IS_NUMBER   ? classify_number(value.text)
           : value.kind == JSON_IS_TEXT   ? (value.text.size ? SAW_TEXT : 0)
           : value.kind == JSON_IS_TRUTH  ? SAW_TRUTH
           : value.kind == JSON_IS_NESTED ? SAW_NESTED
                                          : 0;
}

static const char *type_of(unsigned seen)
{
    const unsigned numbers = SAW_LONG | SAW_LONGER | SAW_REAL;
    if (!(seen & numbers) || seen & ~(numbers | SAW_NON_FINITE))
        return seen == SAW_TRUTH ? "BOOLEAN" : seen == SAW_NESTED ? "JSON" : "VARCHAR";
    return seen & (SAW_REAL | SAW_NON_FINITE) ? "DOUBLE"
           : seen & SAW_LONGER                ? "DECIMAL(38,0)"
                                              : "BIGINT";
}

static int survey_row(struct survey *survey, const struct jsonl_reader *reader, struct error *error)
{
    for (size_t i = 0; i < reader->members.list.count; i++) {
        const struct json_member *member = &reader->members.list.items[i];
        ptrdiff_t column = name_table_find(&survey->names, member->key.text);
        if (column < 0) {
            column = (ptrdiff_t)survey->seen.count;
            if (column == MOST_COLUMNS)
                return error_permanent(error, "%s has over %d different keys, so it is no table",
                                       reader->cells.table.range->path, MOST_COLUMNS);
            if (name_table_add(&survey->names, member->key.text, error) ||
                (!ARRAY_PUSH(&survey->seen, 0) && error_no_memory(error)))
                return -1;
        }
        survey->seen.items[column] |= classify(member->value);
    }
    return 0;
}

/* What cannot be read is left to the maps to report, since a sample may end before it. */
static int survey_file(struct survey *survey, const struct input_file *file, uint64_t share,
                       const struct params *params, struct error *error)
{
    struct input_range whole = {file->path, 0, file->size};
    struct error fault;
    struct reader *reader = jsonl_open(&whole, params, &fault);
    uint64_t read = 0;
    int status = reader ? 1 : -1;
    for (struct batch row; status > 0 && read < share;) {
        if ((status = reader->next(reader, &row, &fault)) <= 0)
            break;
        read = row.records[0].position + row.records[0].value.size;
        if (survey_row(survey, (struct jsonl_reader *)reader, error)) {
            reader_close(reader);
            return -1;
        }
    }
    reader_close(reader);
    survey->budget -= MIN(survey->budget, MAX(read, LEAST_CHARGED));
    if (status >= 0 || survey->seen.count)
        return 0;
    *error = fault;
    return -1;
}

/* Takes files from all over the input, since keys often come and go with time. */
static int survey_files(struct survey *survey, const struct input_plan *plan, int input,
                        const struct params *params, struct error *error)
{
    uint64_t count = 0, charged = 0, met = 0, taken = 0;
    for (size_t i = 0; i < plan->files.count; i++) {
        const struct input_file *file = &plan->files.items[i];
        count += file_has_columns_of(file, input);
        charged += file_has_columns_of(file, input) ? MAX(file->size, LEAST_CHARGED) : 0;
    }
    bool all_fit = charged <= survey->budget;
    uint64_t files = all_fit ? count : MIN(count, MAX(survey->budget / LEAST_OF_EACH_FILE, 1));
    for (size_t i = 0; taken < files && i < plan->files.count; i++) {
        const struct input_file *file = &plan->files.items[i];
        if (!file_has_columns_of(file, input) || met++ != taken * (count - 1) / MAX(files - 1, 1))
            continue;
        uint64_t share =
            all_fit && !file->is_compressed ? file->size : survey->budget / (files - taken);
        taken++;
        if (survey_file(survey, file, MAX(share, 1), params, error))
            return -1;
    }
    return 0;
}

static int name_columns(const struct input_format *format, const struct input_plan *plan, int input,
                        const struct params *params, struct table_columns *columns,
                        struct error *error)
{
    (void)format;
    struct survey survey = {.budget = DEFAULT_SCHEMA_SIZE};
    bool failed = params_get_size(params, PARAM_TABLE_SCHEMA_SIZE, &survey.budget, error) ||
                  survey_files(&survey, plan, input, params, error);
    for (size_t i = 0; !failed && i < survey.seen.count; i++)
        failed = table_columns_add(columns, name_table_get(&survey.names, i).data,
                                   type_of(survey.seen.items[i]), error);
    name_table_free(&survey.names);
    ARRAY_FREE(&survey.seen);
    return failed ? -1 : 0;
}

const struct input_format jsonl_input_format = {
    .name = "jsonl",
    .known_by = (const char *const[]){".jsonl", ".ndjson", ".json", NULL},
    .kind = DATA_TABLE,
    .plan = plan_jsonl,
    .open = jsonl_open,
    .name_columns = name_columns,
    .measure = measure_single_records,
};
