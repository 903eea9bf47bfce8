/* The parameters of tables. */
#include "base/numbers/number.h"
#include "format/csv/key_spelling.h"
#include "format/csv/steps.h"
#include "format/output.h"
#include "format/parameters.h"

#include <math.h>

#define DEFAULT_ROW_LIMIT MIB

static int read_choice(const struct params *params, const char *name, int *choice,
                       struct error *error)
{
    bool value = false;
    int status = params_get_bool(params, name, &value, error);
    *choice = params_get(params, name) ? value : -1;
    return status;
}

static int read_character(const struct params *params, const char *name, char *character,
                          struct error *error)
{
    const char *text = params_get(params, name);
    if (!text)
        return 0;
    if (!strcmp(text, "tab") || !strcmp(text, "\\t"))
        text = "\t";
    *character = *text;
    return strlen(text) == 1 && !is_line_end(*text) && !strchr(BYTE_ORDER_MARK, *text)
               ? 0
               : error_permanent(error, "%s must be one ASCII character, not '%s'", name, text);
}

static int read_character_or_none(const struct params *params, const char *name, char *character,
                                  struct error *error)
{
    const char *text = params_get(params, name);
    if (!text || strcmp(text, "none") != 0)
        return read_character(params, name, character, error);
    *character = '\0';
    return 0;
}

/* 0 for the first word, 1 for the second, and -1 if the parameter is not set. */
static int read_either(const struct params *params, const char *name, const char *first,
                       const char *second, int *choice, struct error *error)
{
    const char *text = params_get(params, name);
    *choice = text ? !strcmp(text, second) : -1;
    return *choice || !strcmp(text, first)
               ? 0
               : error_permanent(error, "%s must be %s or %s, not '%s'", name, first, second, text);
}

const struct option table_parameters[] = {
    {PARAM_TABLE_HEADER, "true|false", "whether the first row names the columns",
     .type = OPTION_SWITCH},
    {PARAM_TABLE_SKIP, "N", "lines to pass over at the top of each file", .type = OPTION_COUNT},
    {PARAM_TABLE_UNITS, "true|false", "whether the row below the header is left out",
     .type = OPTION_SWITCH},
    {PARAM_TABLE_FOOTER, "true|false", "whether a last row called Total is left out",
     .type = OPTION_SWITCH},
    {PARAM_TABLE_SUBTOTALS, "true|false", "the same for subtotals", .type = OPTION_SWITCH},
    {PARAM_TABLE_JOINED, "true|false", "the same for a row that repeats the header",
     .type = OPTION_SWITCH},
    {PARAM_TABLE_EMPTY, "keep|skip", "a row of empty cells", .type = OPTION_TEXT},
    {PARAM_TABLE_COMMENT, "C", "starts a comment line; or none", .type = OPTION_TEXT},
    {PARAM_TABLE_SEPARATOR, "C", "one character, or tab", .type = OPTION_TEXT},
    {PARAM_TABLE_QUOTE, "C", "or none", .type = OPTION_TEXT},
    {PARAM_TABLE_ESCAPE, "C", "works inside quotes; or none", .type = OPTION_TEXT},
    {PARAM_TABLE_TRIM, "true|false", "drop the spaces around fields", .type = OPTION_SWITCH},
    {PARAM_TABLE_DECIMAL, "C", "a point or a comma", .type = OPTION_TEXT},
    {PARAM_TABLE_MISSING, "TEXT", "stands for no number, as NA may", .type = OPTION_TEXT},
    {PARAM_TABLE_BAD, "fail|skip", "a row that cannot be read", .type = OPTION_TEXT},
    {PARAM_TABLE_ROW_LIMIT, "SIZE", "the longest row", .type = OPTION_SIZE},
    {PARAM_TABLE_SCHEMA_SIZE, "SIZE", "how much of JSON Lines is searched for its columns",
     .type = OPTION_SIZE},
    {PARAM_TABLE_CASE, "keep|lower|upper", "fold the letters of keys", .type = OPTION_TEXT},
    {PARAM_TABLE_ZEROS, "keep|drop", "drop makes 7, 007 and 7.0 one key", .type = OPTION_TEXT},
    {PARAM_TABLE_COLUMNS, "COLUMNS", "what a Streaming mapper gets", .type = OPTION_TEXT},
    {PARAM_OUTPUT_NAMES, "LIST", "the output's header", .type = OPTION_TEXT},
    {PARAM_OUTPUT_TYPES, "LIST",
     "of columns in Parquet or JSON Lines output, as in price:double,day:date",
     .type = OPTION_TEXT},
    {PARAM_TABLE_OUTPUT_HEADER, "true|false", "whether it is written; by default as table.header",
     .type = OPTION_SWITCH},
    {0},
};

static int check_characters(const struct table_options *options, struct error *error)
{
    const struct {
        const char *name;
        char character;
    } marks[] = {{PARAM_TABLE_QUOTE, options->quote}, {PARAM_TABLE_ESCAPE, options->escape}};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        char mark = marks[i].character;
        if (mark && (mark == options->separator || strchr(USUAL_SEPARATORS " ", mark)))
            return error_permanent(error, "%s cannot be a separator or a space", marks[i].name);
    }
    char comment = options->comment;
    if (comment && (comment == options->separator || comment == options->quote || comment == ' '))
        return error_permanent(error, "%s cannot be the separator, the quote or a space",
                               PARAM_TABLE_COMMENT);
    if (options->escape && !options->quote)
        return error_permanent(error, "%s works inside quotes, so %s cannot be none",
                               PARAM_TABLE_ESCAPE, PARAM_TABLE_QUOTE);
    return options->point && !strchr(".,", options->point)
               ? error_permanent(error, "%s must be a point or a comma", PARAM_TABLE_DECIMAL)
               : 0;
}

int table_options_read(struct table_options *options, const char *format,
                       const struct params *params, struct error *error)
{
    const char *missing = params_get(params, PARAM_TABLE_MISSING);
    uint64_t skip = 0;
    int skips_bad_rows;
    *options = (struct table_options){
        .separator = strcmp(format, "tsv") ? '\0' : '\t',
        .quote = '"',
        .has_said_separator = params_get(params, PARAM_TABLE_SEPARATOR),
        .has_said_quote = params_get(params, PARAM_TABLE_QUOTE),
        .has_said_escape = params_get(params, PARAM_TABLE_ESCAPE),
        .has_said_comment = params_get(params, PARAM_TABLE_COMMENT),
        .missing = faro_text(missing ? missing : ""),
        .row_limit = DEFAULT_ROW_LIMIT,
    };
    if (options_check_names(table_parameters, "table.", params, error) ||
        read_choice(params, PARAM_TABLE_HEADER, &options->header, error) ||
        read_choice(params, PARAM_TABLE_FOOTER, &options->footer, error) ||
        read_choice(params, PARAM_TABLE_SUBTOTALS, &options->subtotals, error) ||
        read_choice(params, PARAM_TABLE_UNITS, &options->units, error) ||
        read_choice(params, PARAM_TABLE_JOINED, &options->joined, error) ||
        read_choice(params, PARAM_TABLE_TRIM, &options->trims, error) ||
        read_either(params, PARAM_TABLE_EMPTY, "skip", "keep", &options->keeps_empty_rows, error) ||
        read_either(params, PARAM_TABLE_BAD, "fail", "skip", &skips_bad_rows, error) ||
        read_character(params, PARAM_TABLE_SEPARATOR, &options->separator, error) ||
        read_character(params, PARAM_TABLE_DECIMAL, &options->point, error) ||
        read_character_or_none(params, PARAM_TABLE_QUOTE, &options->quote, error) ||
        read_character_or_none(params, PARAM_TABLE_ESCAPE, &options->escape, error) ||
        read_character_or_none(params, PARAM_TABLE_COMMENT, &options->comment, error) ||
        params_get_count(params, PARAM_TABLE_SKIP, &skip, error) ||
        params_get_size(params, PARAM_TABLE_ROW_LIMIT, &options->row_limit, error))
        return -1;
    options->skip = params_get(params, PARAM_TABLE_SKIP) ? (int64_t)MIN(skip, INT64_MAX) : -1;
    options->skips_bad_rows = skips_bad_rows > 0;
    /* A spreadsheet writes subtotals only along with a grand total. */
    if (options->subtotals < 0 && options->footer <= 0)
        options->subtotals = false;
    /* Wide integers that differ may round to the same double. */
    if (!parse_decimal(options->missing, options->point == ',' ? ',' : '.',
                       &options->missing_number) ||
        is_wide(options->missing_number))
        options->missing_number = NAN;
    /* That is how Spark is told of doubled quotes, which are always read. */
    if (options->escape == options->quote)
        options->escape = '\0';
    if (!options->row_limit || options->row_limit > DEFAULT_RECORD_LIMIT)
        return error_permanent(error, "%s must be from 1 byte to 256M", PARAM_TABLE_ROW_LIMIT);
    return check_characters(options, error);
}
