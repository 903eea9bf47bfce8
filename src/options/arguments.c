#include "options/arguments.h"

#include <assert.h>

static bool is_hadoops_long_name(const char *name)
{
    return name[0] == '-' && name[1] != '-' && name[2];
}

/* Gives the value within the word, or NULL. */
static bool spells(const char *word, const char *name, bool joins_value, const char **value)
{
    if (!name || !starts_with(word, name))
        return false;
    const char *rest = word + strlen(name);
    *value = !*rest ? NULL : joins_value ? rest : rest + 1;
    return !*rest || joins_value || *rest == '=';
}

/* With `doubled`, among the names that the word has one more dash than. */
static bool find(const struct arguments *arguments, const char *word, bool doubled,
                 struct given_option *found)
{
    for (const struct option *const *table = arguments->syntax->tables; *table; table++) {
        for (const struct option *option = *table; option->name; option++) {
            *found = (struct given_option){option, *table, NULL};
            if ((option->only_leads && arguments->operands.count) ||
                (doubled && !is_hadoops_long_name(option->name)))
                continue;
            if (spells(word + doubled, option->name, option->joins_value, &found->value) ||
                spells(word + doubled, option->alias, false, &found->value))
                return true;
        }
    }
    return false;
}

static int refuse_unknown(const struct syntax *syntax, const char *word, struct error *error)
{
    struct spelling spelling = {.typed = word};
    for (const struct option *const *table = syntax->tables; *table; table++)
        spelling_consider_table(&spelling, *table);
    bool advises = syntax->advice && !spelling.nearest;
    error_set(error, "unknown option %.*s%s%s", (int)strcspn(word, "="), word, advises ? "; " : "",
              advises ? syntax->advice : "");
    return spelling_suggest(&spelling, error);
}

/* A word that looks like an option more likely means that the value was forgotten. */
static bool can_be_value(const struct option *option, const char *word)
{
    return word && (!strcmp(word, "-") ||
                    !starts_with(word, is_hadoops_long_name(option->name) ? "-" : "--"));
}

static int add(struct arguments *arguments, struct given_option given, struct error *error)
{
    uint64_t number;
    if (given.value && !*given.value)
        return error_set(error, "%s needs a value", given.option->name);
    if (given.value && option_parse(given.option, given.option->name, given.value, &number, error))
        return -1;
    given.value = given.value ? given.value : "";
    return ARRAY_PUSH(&arguments->given, given) ? 0 : error_no_memory(error);
}

/* Moves `next` past the words that are the option's values. */
static int take(struct arguments *arguments, struct given_option given, char *const **next,
                struct error *error)
{
    const struct option *option = given.option;
    if (option->refusal)
        return error_set(error, "%s %s", option->name, option->refusal);
    if (option->type == OPTION_FLAG && given.value)
        return error_set(error, "%s takes no value", option->name);
    if (option->type != OPTION_FLAG && !option->value_is_optional && !given.value)
        given.value = can_be_value(option, **next) ? *(*next)++ : "";
    while (!add(arguments, given, error)) {
        if (!option->takes_several || !can_be_value(option, **next))
            return 0;
        given.value = *(*next)++;
    }
    return -1;
}

int arguments_scan(struct arguments *arguments, const struct syntax *syntax, char *const *words,
                   struct error *error)
{
    *arguments = (struct arguments){.syntax = syntax};
    for (bool has_ended = false; *words;) {
        char *word = *words++;
        struct given_option given;
        /* A query may start with a comment. */
        bool is_option = !has_ended && *word == '-' && word[1] && !starts_with(word, "-- ");
        if (is_option && !strcmp(word, "--")) {
            has_ended = true;
            if (!syntax->passes_unknown)
                continue;
        } else if (is_option &&
                   (find(arguments, word, false, &given) || find(arguments, word, true, &given))) {
            if (take(arguments, given, &words, error))
                return -1;
            continue;
        } else if (is_option && !syntax->passes_unknown) {
            return refuse_unknown(syntax, word, error);
        }
        if (!ARRAY_PUSH(&arguments->operands, word))
            return error_no_memory(error);
        has_ended |= syntax->options_lead || (arguments->operands.count == 1 &&
                                              syntax->ends_options && syntax->ends_options(word));
    }
    if (!ARRAY_PUSH(&arguments->operands, NULL))
        return error_no_memory(error);
    arguments->operands.count--;
    return 0;
}

void arguments_free(struct arguments *arguments)
{
    ARRAY_FREE(&arguments->given);
    ARRAY_FREE(&arguments->operands);
}

static const char *last_value(const struct arguments *arguments, const char *name)
{
    for (size_t i = arguments->given.count; i--;)
        if (!strcmp(arguments->given.items[i].option->name, name))
            return arguments->given.items[i].value;
    return NULL;
}

static const struct option *declaration_of(const struct arguments *arguments, const char *name)
{
    const struct option *option = NULL;
    for (const struct option *const *table = arguments->syntax->tables; !option && *table; table++)
        option = option_find(*table, name);
    assert(option);
    return option;
}

bool argument_is_given(const struct arguments *arguments, const char *name)
{
    return last_value(arguments, name);
}

const char *argument_text(const struct arguments *arguments, const char *name)
{
    const char *value = last_value(arguments, name);
    return value ? value : declaration_of(arguments, name)->preset;
}

uint64_t argument_number(const struct arguments *arguments, const char *name)
{
    const char *text = argument_text(arguments, name);
    uint64_t number = 0;
    struct error error;
    bool is_valid =
        !text || !option_parse(declaration_of(arguments, name), name, text, &number, &error);
    assert(is_valid);
    (void)is_valid;
    return number;
}

void syntax_describe_options(const struct syntax *syntax, struct buffer *to)
{
    buffer_printf(to, "Options:\n");
    for (const struct option *const *table = syntax->tables; *table; table++) {
        size_t before = to->size;
        /* A command may refuse or redefine an option that it shares, by a row that comes first. */
        struct given_option first;
        for (const struct option *option = *table; option->name; option++)
            if (option->help &&
                !(find(&(struct arguments){.syntax = syntax}, option->name, false, &first) &&
                  (first.option->refusal ||
                   (first.option != option && !strcmp(first.option->name, option->name)))))
                option_describe(option, to);
        if (to->size > before)
            buffer_printf(to, "\n");
    }
}

void syntax_describe(const struct syntax *syntax, struct buffer *to)
{
    buffer_printf(to, "%s\n", syntax->usage);
    syntax_describe_options(syntax, to);
    if (syntax->notes)
        buffer_printf(to, "%s", syntax->notes);
    else if (to->size)
        buffer_truncate(to, to->size - 1);
}
