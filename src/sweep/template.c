#include "sweep/template.h"

#include "base/hash.h"
#include "base/units.h"
#include "options/option.h"

#include <ctype.h>

faro_bytes case_field(const struct sweep_case *which, size_t index)
{
    faro_bytes rest = which->fields, field;
    while (cut_field(&rest, &field))
        if (!index--)
            return field;
    return (faro_bytes){0};
}

static bool is_placeholder(const struct piece *piece)
{
    return piece->kind == PIECE_FIELD || piece->kind == PIECE_NUMBER;
}

/* ---- Parsing ---- */

struct parsing {
    struct command_template *command;
    faro_bytes names;
    struct error *error;
};

static int add(struct parsing *parsing, struct piece piece)
{
    parsing->command->last_field = MAX(parsing->command->last_field, piece.field);
    return ARRAY_PUSH(&parsing->command->pieces, piece) ? 0 : error_no_memory(parsing->error);
}

static int add_text(struct parsing *parsing, const char *start, size_t size)
{
    return add(parsing, (struct piece){PIECE_TEXT, .text = bytes_of(start, size)});
}

/* Unlike {print $1}, {a,b} or {"a": 1}, which are plainly for another program. */
static bool looks_like_a_placeholder(const char *inside)
{
    for (; *inside; inside++)
        if (!isalnum((unsigned char)*inside) && (unsigned char)*inside < 128 &&
            !strchr("_-./%# ", *inside))
            return false;
    return true;
}

/* Returns 0 if the text is not meant as a placeholder. */
static int refuse_unknown(struct parsing *parsing, const char *inside)
{
    struct spelling spelling = {.typed = inside};
    for (faro_bytes rest = parsing->names, name; cut_field(&rest, &name);)
        if (looks_like_a_placeholder(inside) || !looks_like_a_placeholder(name.data))
            spelling_consider(&spelling, name.data);
    if (!spelling.nearest && !looks_like_a_placeholder(inside))
        return 0;
    struct buffer known = {0};
    if (parsing->names.size) {
        buffer_printf(&known, "the table's columns are ");
        list_names(parsing->names, &known);
    } else {
        buffer_printf(&known, "a file of lines has {}, {#}, {1}, {2} and so on, and names need a "
                              ".csv or .tsv file, or --input-format csv");
    }
    error_permanent(parsing->error,
                    "the command has the unknown placeholder {%.100s}: %s\nto pass the braces on "
                    "as they are, write {{%.100s}}",
                    inside, buffer_text(&known), inside);
    buffer_free(&known);
    return spelling_suggest(&spelling, parsing->error);
}

/* Whether it starts like one of Python's {rate:.2f} or {1!r}, and unlike its {1: 2}. */
static size_t measure_formatted_name(const struct parsing *parsing, const char *inside)
{
    for (const char *mark = inside; (mark = strpbrk(mark, ":!")); mark++) {
        size_t size = (size_t)(mark - inside);
        if (size && (find_name(parsing->names, bytes_of(inside, size)) >= 0 ||
                     (strspn(inside, "#0123456789") == size && mark[1] != ' ')))
            return size;
    }
    return 0;
}

static int refuse_format(struct parsing *parsing, const char *inside, size_t name_size)
{
    return error_permanent(parsing->error,
                           "the command has {%.100s}, but a placeholder takes no format: write "
                           "{%.*s}\nto pass the braces on as they are, write {{%.100s}}",
                           inside, (int)name_size, inside, inside);
}

/* 1 for a placeholder, 0 for plain text, or -1. */
static int identify(struct parsing *parsing, const char *inside, struct piece *piece)
{
    ptrdiff_t column = find_name(parsing->names, faro_text(inside));
    uint64_t number = 0;
    *piece = (struct piece){.kind = PIECE_FIELD};
    if (column >= 0) {
        piece->field = (size_t)column + 1;
        /* The 1 of {1} may as well be a value in a first row that is no header. */
        parsing->command->uses_names |= inside[strspn(inside, "#0123456789")] != '\0';
    } else if (!strcmp(inside, "#")) {
        piece->kind = PIECE_NUMBER;
    } else if (*inside) {
        size_t name_size = measure_formatted_name(parsing, inside);
        if (name_size)
            return refuse_format(parsing, inside, name_size);
        if (!parse_count(inside, &number) || !number ||
            (parsing->names.size && number > count_fields(parsing->names)))
            return refuse_unknown(parsing, inside);
        piece->field = number;
    }
    return 1;
}

/* A shell would make nothing of a column's name, and say nothing. */
static int check_shell_variable(struct parsing *parsing, const char *inside)
{
    faro_bytes rest = parsing->names, name = FARO_EMPTY;
    while (strcmp(name.data, inside) != 0)
        if (!cut_field(&rest, &name))
            return 0;
    return error_permanent(parsing->error,
                           "the command has ${%.100s}, which a shell would take for a variable; "
                           "write {%.100s} for the case's value, or ${{%.100s}} for the variable",
                           inside, inside, inside);
}

/* The size of the {...} at the start of the text, with no further brace inside; or 0. */
static size_t measure_braces(const char *text)
{
    size_t inside = *text == '{' ? strcspn(text + 1, "{}") : 0;
    return *text == '{' && text[1 + inside] == '}' ? inside + 2 : 0;
}

static int add_placeholder(struct parsing *parsing, struct piece piece, faro_bytes text)
{
    const struct command_template *command = parsing->command;
    piece.text = text;
    for (size_t i = 0; i < command->pieces.count; i++)
        piece.is_repeated |= is_placeholder(&command->pieces.items[i]) &&
                             bytes_equal(command->pieces.items[i].text, text);
    return add(parsing, piece);
}

static int add_braces(struct parsing *parsing, faro_bytes braces, bool follows_dollar)
{
    char *inside = strndup(braces.data + 1, braces.size - 2);
    struct piece piece;
    int found = !inside          ? error_no_memory(parsing->error)
                : follows_dollar ? check_shell_variable(parsing, inside)
                                 : identify(parsing, inside, &piece);
    free(inside);
    return found < 0 ? -1
           : found   ? add_placeholder(parsing, piece, braces)
                     : add_text(parsing, braces.data, braces.size);
}

static int parse_word(struct parsing *parsing, const char *word)
{
    int status = 0;
    for (const char *at = word; !status && *at;) {
        size_t size = *at == '{' ? measure_braces(at + 1) : 0;
        if (size && at[size + 1] == '}') {
            status = add_text(parsing, at + 1, size);
            size += 2;
        } else if ((size = measure_braces(at))) {
            status = add_braces(parsing, bytes_of(at, size), at > word && at[-1] == '$');
        } else {
            size = 1 + strcspn(at + 1, "{");
            status = add_text(parsing, at, size);
        }
        at += size;
    }
    return status ? -1 : add(parsing, (struct piece){.kind = PIECE_END_OF_WORD});
}

static bool has_placeholder(const struct command_template *command)
{
    for (size_t i = 0; i < command->pieces.count; i++)
        if (is_placeholder(&command->pieces.items[i]))
            return true;
    return false;
}

int template_parse(struct command_template *command, const struct sweep_config *config,
                   faro_bytes names, struct error *error)
{
    struct parsing parsing = {command, names, error};
    *command = (struct command_template){0};
    for (size_t i = 0; i < config->words.count; i++) {
        if (parse_word(&parsing, config->words.items[i]))
            return -1;
        command->program_varies |= !i && has_placeholder(command);
    }
    if (has_placeholder(command))
        return 0;
    return names.size ? error_permanent(error,
                                        "the command has no placeholder, such as {%.100s}, so all "
                                        "cases would be the same",
                                        names.data)
                      : parse_word(&parsing, "{}");
}

void template_free(struct command_template *command)
{
    ARRAY_FREE(&command->pieces);
}

/* ---- Filling ---- */

bool template_uses(const struct command_template *command, size_t field)
{
    for (size_t i = 0; i < command->pieces.count; i++)
        if (command->pieces.items[i].kind == PIECE_FIELD && command->pieces.items[i].field == field)
            return true;
    return false;
}

uint64_t template_hash(const struct command_template *command, const struct sweep_case *which)
{
    uint64_t hash = 1;
    for (size_t i = 0; i < command->pieces.count; i++) {
        const struct piece *piece = &command->pieces.items[i];
        if (!is_placeholder(piece) || piece->is_repeated)
            continue;
        char number[sizeof(uint64_t)];
        store64(number, which->number);
        faro_bytes value = piece->kind == PIECE_NUMBER ? bytes_of(number, sizeof number)
                                                       : case_field(which, piece->field);
        /* A sum has no order. */
        hash += XXH3_64bits_withSeed(value.data, value.size,
                                     XXH3_64bits(piece->text.data, piece->text.size));
    }
    return hash;
}

/* Without a case, it gives the outline. */
static void fill(const struct command_template *command, const struct sweep_case *which,
                 struct word_list *words)
{
    struct buffer word = {0};
    for (size_t i = 0; i < command->pieces.count; i++) {
        const struct piece *piece = &command->pieces.items[i];
        if (!which && is_placeholder(piece)) {
            buffer_printf(&word, ANY_VALUE);
        } else if (piece->kind == PIECE_NUMBER) {
            buffer_printf(&word, "%u", which->number);
        } else if (piece->kind == PIECE_END_OF_WORD) {
            word_list_add(words, buffer_bytes(&word));
            buffer_truncate(&word, 0);
        } else {
            faro_bytes text =
                piece->kind == PIECE_FIELD ? case_field(which, piece->field) : piece->text;
            buffer_append(&word, text.data, text.size);
        }
    }
    words->text.failed |= word.failed;
    buffer_free(&word);
}

void template_fill(const struct command_template *command, const struct sweep_case *which,
                   struct word_list *words)
{
    fill(command, which, words);
}

void template_outline(const struct command_template *command, struct word_list *words)
{
    fill(command, NULL, words);
}

bool template_uses_number(const struct command_template *command)
{
    for (size_t i = 0; i < command->pieces.count; i++)
        if (command->pieces.items[i].kind == PIECE_NUMBER)
            return true;
    return false;
}
