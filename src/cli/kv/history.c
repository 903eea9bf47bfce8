/* faro kv history. */
#include "base/json_text.h"
#include "base/system/shell_words.h"
#include "base/units.h"
#include "cli/kv/commands.h"
#include "keyed/table.h"

static void print_versions(const json_t *list)
{
    printf("%7s  %-19s  %-10s  %13s  %6s  %6s  %10s\n", "VERSION", "TIME", "CHANGE", "ROWS WRITTEN",
           "RANGES", "LAYERS", "SIZE");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *version = json_array_get(list, i);
        const char *time = text_field(version, "time");
        if (json_object_get(version, "damage")) {
            printf("%7lld  (its manifest is %s)\n", (long long)number_field(version, "number"),
                   text_field(version, "damage"));
            continue;
        }
        printf(
            "%7lld  %.10s %.8s  %-10s  %13s  %6lld  %6lld  %10s\n",
            (long long)number_field(version, "number"), time, strchr(time, 'T') + 1,
            text_field(version, "change"), format_count(number_field(version, "rows_written")).text,
            (long long)number_field(version, "ranges"), (long long)number_field(version, "layers"),
            format_size((uint64_t)number_field(version, "bytes")).text);
    }
}

static void warn_of_damage(const char *table, const json_t *list)
{
    size_t sound = json_array_size(list);
    while (sound && json_object_get(json_array_get(list, sound - 1), "damage"))
        sound--;
    if (!sound || sound == json_array_size(list))
        return;
    struct buffer word = {0};
    append_shell_word(&word, table);
    fflush(stdout);
    fprintf(
        stderr,
        "faro: the latest version cannot be read; to go on without it: faro kv restore %s %lld\n",
        buffer_text(&word), (long long)number_field(json_array_get(list, sound - 1), "number"));
    buffer_free(&word);
}

static int show_history(const struct arguments *arguments, struct error *error)
{
    json_t *result = json_pack("{s[]}", "versions"), *list = json_object_get(result, "versions");
    int status = kv_list_versions(*arguments->operands.items, list, error);
    if (!status) {
        if (argument_is_given(arguments, "--json"))
            print_versioned(result);
        else
            print_versions(list);
        warn_of_damage(*arguments->operands.items, list);
    }
    json_decref(result);
    return status;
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
