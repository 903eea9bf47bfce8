/* faro kv get and scan. */
#include "cli/kv/commands.h"
#include "cli/kv/keys.h"
#include "format/csv/syntax.h"
#include "keyed/cells.h"
#include "keyed/table.h"

#define PRINTED_AT_ONCE (64 * KIB)

const struct option kv_reading_options[] = {
    {"--version", "N", "get, scan: read this earlier version", .type = OPTION_COUNT, .least = 1},
    {"--columns", "A,B", "get, scan: print only these after the key", .type = OPTION_TEXT},
    {"--header", NULL, "get, scan: print the columns' names first", .type = OPTION_FLAG},
    {"--json", NULL, "print a JSON object for each row, or one for any other result",
     .type = OPTION_FLAG},
    HELP_OPTION,
    {0},
};

const struct option kv_scan_options[] = {
    {"--from", "KEY", "scan: start at this key", .type = OPTION_TEXT},
    {"--to", "KEY", "scan: stop before this key", .type = OPTION_TEXT},
    {"--prefix", "TEXT", "scan: only the keys that start so", .type = OPTION_TEXT},
    {"--limit", "N", "scan: at most so many rows", .type = OPTION_COUNT},
    {0},
};

struct printer {
    struct kv_table table;
    ARRAY(size_t) chosen;
    struct kv_choice choice;
    bool as_json;
    struct kv_cells cells;
    struct buffer text;
};

static bool is_chosen(const struct printer *printer, size_t column)
{
    for (size_t i = 0; i < printer->chosen.count; i++)
        if (printer->chosen.items[i] == column)
            return true;
    return column < printer->table.schema.key_columns;
}

static int choose_columns(struct printer *printer, const char *list, struct error *error)
{
    const struct kv_schema *schema = &printer->table.schema;
    struct buffer names = {0};
    int status = 1;
    if (kv_schema_find(schema, faro_text(list)) >= 0)
        append_field(&names, faro_text(list));
    else if (!(status = split_list(list, &names)))
        status = error_set(error, "--columns takes a list with commas, not '%s'", list);
    else if (status < 0)
        error_no_memory(error);
    for (faro_bytes rest = buffer_bytes(&names), name; status > 0 && cut_field(&rest, &name);) {
        ptrdiff_t column = kv_schema_require(schema, name, error);
        if (column < 0 || (!is_chosen(printer, (size_t)column) &&
                           !ARRAY_PUSH(&printer->chosen, (size_t)column) && error_no_memory(error)))
            status = -1;
    }
    static const size_t none;
    printer->choice.columns = printer->chosen.count ? printer->chosen.items : &none;
    printer->choice.count = printer->chosen.count;
    buffer_free(&names);
    return MIN(status, 0);
}

static int printer_open(struct printer *printer, const struct arguments *arguments,
                        struct error *error)
{
    const char *path = *arguments->operands.items, *list = argument_text(arguments, "--columns");
    printer->as_json = argument_is_given(arguments, "--json");
    if (kv_table_open(&printer->table, path, argument_number(arguments, "--version"), error))
        return -1;
    printer->choice.is_exact = !prints_as_jobs_text(&printer->table);
    if (list && choose_columns(printer, list, error))
        return error_prefix(error, "%s", path);
    if (argument_is_given(arguments, "--header") && !printer->as_json) {
        kv_print_names(&printer->table.schema, printer->choice, &printer->text);
        buffer_append(&printer->text, "\n", 1);
    }
    return 0;
}

static int printer_flush(struct printer *printer, struct error *error)
{
    faro_bytes text = buffer_bytes(&printer->text);
    printer->text.size = 0;
    if (printer->text.failed)
        return error_no_memory(error);
    return fwrite(text.data, 1, text.size, stdout) < text.size
               ? error_system(error, "cannot write to the standard output")
               : 0;
}

static int print_row(struct printer *printer, struct kv_record record, struct error *error)
{
    if (kv_cells_read(&printer->cells, &printer->table.schema, record, error))
        return -1;
    (printer->as_json ? kv_print_as_json : kv_print_with_tabs)(
        &printer->table.schema, printer->choice, &printer->cells, &printer->text);
    buffer_append_byte(&printer->text, '\n');
    return printer->text.size < PRINTED_AT_ONCE ? 0 : printer_flush(printer, error);
}

/* Takes and gives the command's status. */
static int printer_close(struct printer *printer, int status, struct error *error)
{
    if (printer_flush(printer, status < 0 ? &(struct error){0} : error))
        status = -1;
    kv_table_close(&printer->table);
    ARRAY_FREE(&printer->chosen);
    ARRAY_FREE(&printer->cells.list);
    buffer_free(&printer->text);
    return status;
}

/* ---- get ---- */

static int tell_of_missing(struct printer *printer, const char *table, faro_bytes stored,
                           struct error *error)
{
    struct buffer key = {0};
    kv_key_quote(&printer->table.schema, stored, &key);
    int status = printer_flush(printer, error);
    fflush(stdout);
    fprintf(stderr, "faro: %s has no row with the key %s\n", table, buffer_text(&key));
    buffer_free(&key);
    return status;
}

static int get(const struct arguments *arguments, struct error *error)
{
    struct printer printer = {0};
    struct key_source keys = {.arguments = arguments, .table = &printer.table};
    bool lacks_some = false;
    int status = printer_open(&printer, arguments, error);
    for (struct kv_record record;
         status >= 0 && (status = key_source_next(&keys, &record.key, error)) > 0;) {
        int found = kv_table_get(&printer.table, record.key, &record.row, error);
        lacks_some |= !found;
        status = found > 0 ? print_row(&printer, record, error)
                 : found   ? -1
                         : tell_of_missing(&printer, *arguments->operands.items, record.key, error);
    }
    key_source_free(&keys);
    return printer_close(&printer,
                         status       ? -1
                         : lacks_some ? STATUS_FAILED
                                      : STATUS_SUCCEEDED,
                         error);
}

static const struct syntax get_syntax = {
    .usage = "Usage: faro kv get [options] TABLE KEY...\n"
             "\n"
             "Prints the row of each key, all from one version. It fails if a key has no row.\n",
    .tables = OPTION_TABLES(kv_key_options, kv_reading_options, store_options, file_options),
    .advice = DASHED_KEY_ADVICE,
};

static int run_get(const struct invocation *invocation, const struct arguments *arguments)
{
    struct error error;
    return check_key_operands(arguments, &error) ? refuse_usage_of(&kv_get_command, &error)
                                                 : run_on_table(invocation, arguments, get, false);
}

const struct command kv_get_command = {"kv get", .syntax = &get_syntax, .run = run_get};

/* ---- scan ---- */

static int scan(const struct arguments *arguments, struct error *error)
{
    struct printer printer = {0};
    struct kv_span span = {0};
    struct kv_merge merge = {0};
    struct kv_record record;
    uint64_t left = argument_is_given(arguments, "--limit") ? argument_number(arguments, "--limit")
                                                            : UINT64_MAX;
    int status =
        printer_open(&printer, arguments, error) ||
                (kv_span_of_rows(&span, &printer.table.schema, argument_text(arguments, "--from"),
                                 argument_text(arguments, "--to"),
                                 argument_text(arguments, "--prefix"), error) &&
                 error_prefix(error, "%s", *arguments->operands.items)) ||
                kv_table_scan(&printer.table, &span, &merge, error)
            ? -1
            : 0;
    while (status >= 0 && left-- && (status = kv_merge_next(&merge, &record, error)) > 0)
        status = print_row(&printer, record, error);
    kv_merge_free(&merge);
    kv_span_free(&span);
    return printer_close(&printer, status, error);
}

static const struct syntax scan_syntax = {
    .usage = "Usage: faro kv scan [options] TABLE\n"
             "\n"
             "Prints the rows of one version in the order of their keys.\n",
    .tables = OPTION_TABLES(kv_scan_options, kv_reading_options, store_options, file_options),
};

static int run_scan(const struct invocation *invocation, const struct arguments *arguments)
{
    struct error error;
    return arguments->operands.count != 1 &&
                   error_set(
                       &error,
                       "scan takes one TABLE; --from, --to and --prefix choose among its keys")
               ? refuse_usage_of(&kv_scan_command, &error)
               : run_on_table(invocation, arguments, scan, false);
}

const struct command kv_scan_command = {"kv scan", .syntax = &scan_syntax, .run = run_scan};
