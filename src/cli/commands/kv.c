#include "cli/commands.h"
#include "cli/kv/commands.h"

static const struct command *const commands[] = {
    &kv_load_command, &kv_put_command,     &kv_get_command,     &kv_delete_command,
    &kv_scan_command, &kv_history_command, &kv_restore_command, &kv_compact_command};

static const struct syntax syntax = {
    .usage =
        "Usage: faro kv load TABLE --key COLUMN INPUT...\n"
        "       faro kv put TABLE KEY COLUMN=VALUE...\n"
        "       faro kv get TABLE KEY...\n"
        "       faro kv delete TABLE KEY...\n"
        "       faro kv scan TABLE [--from KEY] [--to KEY] [--prefix TEXT]\n"
        "       faro kv history TABLE\n"
        "       faro kv restore TABLE VERSION\n"
        "       faro kv compact TABLE\n"
        "\n"
        "A keyed table is a directory of rows that are sorted by a key, and that can be looked up\n"
        "and changed one by one. Each change makes a new version. Rows print with tabs, key "
        "first.\n"
        "load and compact are jobs, and take their options too; see 'faro kv load --help'.\n",
    .tables = OPTION_TABLES(kv_load_options, kv_put_options, kv_upkeep_options, kv_key_options,
                            kv_scan_options, kv_reading_options),
    .notes = "Example:\n"
             "  faro run wordcount --output-format kv books/ counts\n"
             "  faro kv get counts whale\n",
    .options_lead = true,
};

static int run(const struct invocation *invocation, const struct arguments *arguments)
{
    char *const *words = arguments->operands.items;
    struct spelling spelling = {.typed = *words ? *words : ""};
    struct error error;
    for (size_t i = 0; !arguments->given.count && i < COUNT_OF(commands); i++) {
        const char *name = strchr(commands[i]->name, ' ') + 1;
        if (!strcmp(spelling.typed, name))
            return invoke(commands[i], invocation, words + 1);
        spelling_consider(&spelling, name);
    }
    if (arguments->given.count)
        error_set(&error, "options go after the command, as in: faro kv scan --json TABLE");
    else if (!*words)
        error_set(&error,
                  "kv needs a command: load, put, get, delete, scan, history, restore or compact");
    else if (error_set(&error, "kv has no command '%s'", *words))
        spelling_suggest(&spelling, &error);
    return refuse_usage_of(&kv_command, &error);
}

const struct command kv_command = {"kv", "load, look up and change the rows of a keyed table",
                                   &syntax, .run = run};
