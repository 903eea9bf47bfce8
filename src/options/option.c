#include "options/option.h"

#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define MAX_SPELT 80
#define HELP_COLUMN 26
#define HELP_WIDTH 96

const struct option *option_find(const struct option *table, const char *name)
{
    for (; table && table->name; table++)
        if (ends_with(table->name, ".") ? starts_with(name, table->name)
                                        : !strcmp(name, table->name))
            return table;
    return NULL;
}

/* ---- Values ---- */

static bool parse_choice(const struct option *option, const char *text, uint64_t *index)
{
    const char *choices = option->value;
    for (*index = 0; *choices; ++*index) {
        size_t size = strcspn(choices, "|");
        if (size == strlen(text) &&
            !(option->ignores_case ? strncasecmp : strncmp)(choices, text, size))
            return true;
        choices += size + (choices[size] == '|');
    }
    return false;
}

static bool parse_value(const struct option *option, const char *text, uint64_t *number)
{
    bool is_on = false, is_valid = true;
    int64_t micros = 0;
    *number = 0;
    if (option->type == OPTION_CHOICE) {
        is_valid = parse_choice(option, text, number);
    } else if (option->type == OPTION_COUNT) {
        is_valid = parse_count(text, number);
    } else if (option->type == OPTION_SIZE) {
        is_valid = parse_size(text, number);
    } else if (option->type == OPTION_TIME) {
        is_valid = parse_duration(text, &micros);
        *number = divide_up((uint64_t)micros, MILLISECOND);
    } else if (option->type == OPTION_SWITCH) {
        is_valid = parse_bool(text, &is_on);
        *number = is_on;
    }
    return is_valid;
}

static void describe_values(const struct option *option, struct buffer *to)
{
    if (option->type == OPTION_CHOICE) {
        for (const char *at = option->value; *at; at++)
            if (*at == '|')
                buffer_printf(to, "%s", strchr(at + 1, '|') ? ", " : " or ");
            else
                buffer_append(to, at, 1);
    } else if (option->type == OPTION_SWITCH) {
        buffer_printf(to, "on or off");
    } else if (option->type == OPTION_TIME) {
        buffer_printf(to, "a time such as 500ms, 2s or 10m, from %" PRIu64 "ms", option->least);
    } else if (option->type == OPTION_SIZE) {
        buffer_printf(to, "a size such as 64M, %s %s", option->most ? "from" : "of at least",
                      format_size(option->least).text);
        if (option->most)
            buffer_printf(to, " to %s", format_size(option->most).text);
    } else {
        buffer_printf(to, "a whole number from %" PRIu64, option->least);
        if (option->most)
            buffer_printf(to, " to %" PRIu64, option->most);
    }
}

int option_parse(const struct option *option, const char *name, const char *text, uint64_t *number,
                 struct error *error)
{
    if (parse_value(option, text, number) && *number >= option->least &&
        *number <= (option->most ? option->most : INT64_MAX))
        return 0;
    struct buffer values = {0};
    describe_values(option, &values);
    error_permanent(error, "%s takes %s, not '%s'", name, buffer_text(&values), text);
    buffer_free(&values);
    return -1;
}

/* ---- Misspelt names ---- */

/* Letters added, dropped, changed, or swapped with their neighbours. Case does not count. */
static size_t count_edits(const char *a, size_t a_size, const char *b, size_t b_size)
{
    uint8_t edits[MAX_SPELT + 1][MAX_SPELT + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            int least = (int)(i + j);
            if (i && j)
                least = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
                            edits[i - 1][j - 1] +
                                (tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = MIN(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)least;
        }
    }
    return edits[a_size][b_size];
}

void spelling_consider(struct spelling *spelling, const char *name)
{
    const char *a = spelling->typed + strspn(spelling->typed, "-"), *b = name + strspn(name, "-");
    size_t a_size = strcspn(a, "="), b_size = strlen(b), longer = MAX(a_size, b_size);
    if (longer > MAX_SPELT)
        return;
    size_t edits = count_edits(a, a_size, b, b_size);
    if (edits <= MIN(longer / 3, 2) && (!spelling->nearest || edits < spelling->edits))
        *spelling = (struct spelling){spelling->typed, name, edits};
}

void spelling_consider_table(struct spelling *spelling, const struct option *table)
{
    for (; table->name; table++)
        if (table->help)
            spelling_consider(spelling, table->name);
}

int spelling_suggest(const struct spelling *spelling, struct error *error)
{
    return spelling->nearest ? error_append(error, "; did you mean %s?", spelling->nearest) : -1;
}

int refuse_parameter(const struct spelling *spelling, struct error *error)
{
    error_permanent(error, "there is no parameter %s%s", spelling->typed,
                    spelling->nearest ? "" : "; --help lists them");
    return spelling_suggest(spelling, error);
}

int options_check_names(const struct option *table, const char *prefix, const struct params *params,
                        struct error *error)
{
    for (size_t i = 0; i < params->list.count; i++) {
        struct spelling spelling = {.typed = params->list.items[i].name};
        if (starts_with(spelling.typed, prefix) && !option_find(table, spelling.typed)) {
            spelling_consider_table(&spelling, table);
            return refuse_parameter(&spelling, error);
        }
    }
    return 0;
}

/* ---- Help ---- */

/* Goes on in a line that has `column` characters, two spaces after them at least. */
static void append_in_column(const char *text, size_t column, struct buffer *to)
{
    for (bool is_first = true; *text; is_first = false) {
        size_t size = strcspn(text, " ");
        if (is_first ? column + 2 > HELP_COLUMN : column + 1 + size > HELP_WIDTH) {
            buffer_printf(to, "\n");
            column = 0;
        }
        size_t gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        buffer_printf(to, "%*s%.*s", (int)gap, "", (int)size, text);
        column += gap + size;
        text += size + strspn(text + size, " ");
    }
    buffer_printf(to, "\n");
}

/* Long choices go on in the next line, after a bar. Returns where the last line starts. */
static size_t append_choices(const char *choices, size_t line, struct buffer *to)
{
    for (size_t size; *choices; choices += size) {
        size = strcspn(choices, "|");
        size += choices[size] == '|';
        if (to->size - line + size > HELP_WIDTH) {
            line = to->size + 1;
            buffer_printf(to, "\n      ");
        }
        buffer_printf(to, "%.*s", (int)size, choices);
    }
    return line;
}

void option_describe(const struct option *option, struct buffer *to)
{
    size_t start = to->size;
    bool is_parameter = *option->name != '-';
    buffer_printf(to, "  %s%s", is_parameter ? "-D " : "", option->name);
    if (option->value_is_optional) {
        buffer_printf(to, "[=%s]", option->value);
    } else if (option->value) {
        buffer_printf(to, "%c", is_parameter ? '=' : ' ');
        start = append_choices(option->value, start, to);
        buffer_printf(to, "%s", option->takes_several ? "..." : "");
    }

    struct buffer text = {0};
    buffer_printf(&text, "%s", option->help);
    if (option->alias)
        buffer_printf(&text, "; also %s", option->alias);
    if (option->preset && *option->preset)
        buffer_printf(&text, "%sdefault %s", text.size ? "; " : "", option->preset);
    append_in_column(buffer_text(&text), to->size - start, to);
    buffer_free(&text);
}

void options_describe(const struct option *table, struct buffer *to)
{
    for (; table->name; table++)
        if (table->help)
            option_describe(table, to);
}
