#include "cli/arguments.h"

#include "cli/commands.h"
#include "report/summary.h"

int take_text_option(const struct text_option *options, char *const **next, struct error *error)
{
    const char *argument = **next;
    size_t size = strcspn(argument, "=");
    while (options->flag && !bytes_equal(faro_text(options->flag), bytes_of(argument, size)))
        options++;
    if (!options->flag)
        return 0;
    const char *value = argument[size] ? argument + size + 1 : (*next)[1];
    if (!value || !*value || (!argument[size] && !strncmp(value, "--", 2)))
        return error_set(error, "%s needs a value", options->flag);
    *next += !argument[size];
    *options->value = value;
    return 1;
}

bool asks_for_help(const char *argument)
{
    return !strcmp(argument, "--help") || !strcmp(argument, "-h");
}

bool asks_for_hadoop_help(const char *argument)
{
    return argument && (asks_for_help(argument) || !strcmp(argument, "-help"));
}

int say_help(const char *text)
{
    struct buffer help = {0};
    buffer_printf(&help, "%s", text);
    return say_once(stdout, &help, STATUS_SUCCEEDED);
}

void print_versioned(json_t *fields)
{
    json_t *versioned = json_pack("{si}", "version", SUMMARY_VERSION);
    json_object_update(versioned, fields);
    json_dumpf(versioned, stdout, JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(versioned);
}
