#include "streaming/warnings.h"

#include "streaming/files/program.h"

#include <unistd.h>

#define WARNING "faro: warning: "

static void warn_of_key_fields(const struct stream_config *config, const struct params *params,
                               struct buffer *warnings)
{
    const char *fields =
        params_get(params, PARTITIONER_FIELDS) ? PARTITIONER_FIELDS : PARTITIONER_OPTIONS;
    if (params_get(params, fields) && !config->partitions_by_fields)
        buffer_printf(warnings,
                      WARNING "%s does nothing without -partitioner KeyFieldBasedPartitioner\n",
                      fields);
    if (params_get(params, COMPARATOR_OPTIONS) && !params_get(params, COMPARATOR_CLASS))
        buffer_printf(warnings, WARNING "%s does nothing without -D %s=KeyFieldBasedComparator\n",
                      COMPARATOR_OPTIONS, COMPARATOR_CLASS);
}

static bool is_shell_operator(const char *word)
{
    static const char *const operators[] = {"|", "||", "&&", "<", ">", ">>", "2>&1"};
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (!strcmp(word, operators[i]))
            return true;
    return false;
}

/* Quotes, as in tr '|' _, show that the user knows. */
static bool is_quoted(const char *word, const char *command)
{
    for (const char *at = command; (at = strstr(at + 1, word));)
        if (at[-1] == '\'' || at[-1] == '"')
            return true;
    return false;
}

/* A script that ignores its arguments would otherwise hide that half of a pipeline never ran. */
static void warn_of_shell_words(const char *command, char *const *words, struct buffer *warnings)
{
    for (size_t i = 1; words[i]; i++) {
        if (!is_shell_operator(words[i]) || *words[i - 1] == '-' || is_quoted(words[i], command))
            continue;
        buffer_printf(warnings,
                      WARNING "no shell reads a command, so %s gets '%s' as an argument; ",
                      words[0], words[i]);
        if (strpbrk(command, "'\""))
            buffer_printf(warnings, "put the command into a shell script\n");
        else
            buffer_printf(warnings, "write \"sh -c '%s'\"\n", command);
        return;
    }
}

/* Whether some files are shipped, and none under the name that the path starts with. */
static bool is_left_behind(const char *path, const struct params *params)
{
    static const char *const prefixes[] = {STREAM_FILE, STREAM_ARCHIVE};
    while (!strncmp(path, "./", 2))
        path += 2;
    bool ships = false;
    for (size_t i = 0; i < params->list.count; i++) {
        const char *name = params->list.items[i].name;
        for (size_t kind = 0; kind < COUNT_OF(prefixes); kind++) {
            size_t size = strlen(prefixes[kind]);
            if (strncmp(name, prefixes[kind], size) != 0)
                continue;
            if (bytes_equal(faro_text(name + size), bytes_of(path, strcspn(path, "/"))))
                return false;
            ships = true;
        }
    }
    return ships;
}

static void warn_of_command(const char *command, const struct params *params,
                            struct buffer *warnings)
{
    struct word_list list = {0};
    split_command(command, &list);
    if (word_list_finish(&list) && list.words.items[0]) {
        const char *script = list.words.items[1];
        warn_of_shell_words(command, list.words.items, warnings);
        if (script && *script != '/' && strcmp(script, ".") != 0 && !access(script, F_OK) &&
            is_left_behind(script, params) && !shipped_name(script, params))
            buffer_printf(warnings,
                          WARNING "a job that ships files runs in a directory with only those, and "
                                  "%s is not among them; add it to -files\n",
                          script);
    }
    word_list_free(&list);
}

void warn_of_pitfalls(const struct stream_config *config, const struct params *params,
                      struct buffer *warnings)
{
    const char *commands[] = {config->mapper, config->combiner, config->partitioner,
                              config->reducer};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i])
            warn_of_command(commands[i], params, warnings);
    warn_of_key_fields(config, params, warnings);
}
