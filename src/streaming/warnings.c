#include "streaming/warnings.h"

#include "streaming/program.h"

#define WARNING "faro: warning: "

static bool is_shifted(const struct key_fields *fields)
{
    bool past_first = false;
    for (size_t i = 0; i < fields->spans.count; i++)
        past_first |=
            fields->spans.items[i].first_field > 1 || fields->spans.items[i].last_field > 1;
    return past_first && fields->separator.size > 1;
}

static void warn_of_key_fields(const struct stream_config *config, const struct params *params,
                               struct buffer *warnings)
{
    if (is_shifted(&config->partition_fields) || is_shifted(&config->order_fields))
        buffer_printf(warnings,
                      WARNING "%s has several bytes, so key fields after the first are "
                              "misplaced, as in Hadoop; use a separator of one byte\n",
                      KEY_FIELD_SEPARATOR);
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

/* A script that ignores its arguments would otherwise hide that half of a pipeline never ran. */
static void warn_of_shell_words(const char *command, struct buffer *warnings)
{
    /* Quotes, as in tr '|' _, show that the user knows. */
    if (!command || strpbrk(command, "'\""))
        return;
    struct word_list list = {0};
    split_command(command, &list);
    size_t count = word_list_finish(&list) ? list.words.count - 1 : 0;
    for (size_t i = 1; i < count; i++) {
        const char *word = list.words.items[i], *before = list.words.items[i - 1];
        if (is_shell_operator(word) && *before != '-') {
            buffer_printf(warnings,
                          WARNING "no shell reads a command, so %s gets '%s' as an argument; "
                                  "write \"sh -c '%s'\"\n",
                          list.words.items[0], word, command);
            break;
        }
    }
    word_list_free(&list);
}

void warn_of_pitfalls(const struct stream_config *config, const struct params *params,
                      struct buffer *warnings)
{
    const char *commands[] = {config->mapper, config->combiner, config->partitioner,
                              config->reducer};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        warn_of_shell_words(commands[i], warnings);
    warn_of_key_fields(config, params, warnings);
}
