/* faro kv history. */
#include "base/units.h"
#include "cli/kv/commands.h"
#include "history/json_text.h"
#include "keyed/table.h"

static void print_versions(const json_t *list)
{
    printf("%7s  %-19s  %-10s  %13s  %6s  %6s  %10s\n", "VERSION", "TIME", "CHANGE", "ROWS WRITTEN",
           "RANGES", "LAYERS", "SIZE");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *version = json_array_get(list, i);
        const char *time = text_field(version, "time");
        printf(
            "%7lld  %.10s %.8s  %-10s  %13s  %6lld  %6lld  %10s\n",
            (long long)number_field(version, "number"), time, strchr(time, 'T') + 1,
            text_field(version, "change"), format_count(number_field(version, "rows_written")).text,
            (long long)number_field(version, "ranges"), (long long)number_field(version, "layers"),
            format_size((uint64_t)number_field(version, "bytes")).text);
    }
}

static int show_history(const struct arguments *arguments, struct error *error)
{
    struct kv_table table = {0};
    json_t *result = json_pack("{s[]}", "versions"), *list = json_object_get(result, "versions");
    bool failed = kv_table_open(&table, *arguments->operands.items, 0, error) ||
                  kv_table_list_versions(&table, list, error);
    if (!failed && argument_is_given(arguments, "--json"))
        print_versioned(result);
    else if (!failed)
        print_versions(list);
    json_decref(result);
    kv_table_close(&table);
    return failed ? -1 : STATUS_SUCCEEDED;
}

static const struct option options[] = {
    {"--json", NULL, "print one JSON object", .type = OPTION_FLAG}, HELP_OPTION, {0}};

static const struct syntax syntax = {
    .usage = "Usage: faro kv history [options] TABLE\n"
             "\n"
             "Lists the versions that the table still keeps, the latest last.\n",
    .tables = OPTION_TABLES(options, store_options, file_options),
};

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    struct error error;
    return arguments->operands.count != 1 && error_set(&error, "history takes one TABLE")
               ? refuse_usage_of(&kv_history_command, &error)
               : run_on_table(invocation, arguments, show_history, false);
}

const struct command kv_history_command = {"kv history", .syntax = &syntax, .run = run};
