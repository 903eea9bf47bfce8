#include "streaming/files/shell_names.h"

#include "base/ascii.h"
#include "streaming/config/properties.h"

#include <ctype.h>
#include <stdio.h>

/* Where a name may end inside a word, as in --table=a.txt or in the script of sh -c. */
#define NAME_ENDS " \t\r\n'\"`=,:;|&<>()@"
#define COMMAND_ENDS "\n;&|"

const char *command_variable(const struct params *params, faro_bytes name)
{
    char property[256];
    snprintf(property, sizeof property, STREAM_ENVIRONMENT "%.*s", (int)name.size, name.data);
    const char *given = params_get(params, property);
    return given ? given : getenv(property + strlen(STREAM_ENVIRONMENT));
}

/* Takes a variable from the start of the text. Empty if none is there. */
static faro_bytes cut_variable(faro_bytes *text)
{
    size_t start = 1 + (text->size > 1 && text->data[1] == '{'), end = start;
    while (end < text->size && (isalnum((unsigned char)text->data[end]) || text->data[end] == '_'))
        end++;
    if (*text->data != '$' || end == start)
        return FARO_EMPTY;
    faro_bytes name = bytes_of(text->data + start, end - start);
    *text = bytes_after(*text, MIN(end + start - 1, text->size));
    return name;
}

static void append_variable(struct shell_names *names, faro_bytes variable)
{
    const char *value = command_variable(names->params, variable);
    buffer_printf(&names->name, "%s", value ? value : "");
}

static void expand(struct shell_names *names, faro_bytes text)
{
    buffer_truncate(&names->name, 0);
    if (bytes_start_with(text, "~/")) {
        append_variable(names, faro_text("HOME"));
        text = bytes_after(text, 1);
    }
    while (text.size) {
        faro_bytes variable = *text.data == '$' ? cut_variable(&text) : FARO_EMPTY;
        if (variable.size) {
            append_variable(names, variable);
        } else {
            buffer_append(&names->name, text.data, 1);
            text = bytes_after(text, 1);
        }
    }
}

static size_t count_leading(faro_bytes text, bool ends)
{
    size_t size = 0;
    while (size < text.size && !strchr(NAME_ENDS, text.data[size]) != ends)
        size++;
    return size;
}

static bool has_any(faro_bytes text, const char *bytes)
{
    while (*bytes && !(text.size && memchr(text.data, *bytes, text.size)))
        bytes++;
    return *bytes;
}

/* The gap lies between the latest piece and the next. */
static void pass_gap(struct shell_names *names, faro_bytes gap)
{
    const char *latest = buffer_text(&names->name);
    if (!strcmp(latest, "cd"))
        names->places_end = COMMAND_ENDS;
    else if (gap.size && *gap.data == '=' &&
             (ends_with(latest, "PATH") || ends_with(latest, "LIB")))
        names->places_end = COMMAND_ENDS " ";
    if (names->places_end && has_any(gap, names->places_end))
        names->places_end = NULL;
    names->follows_tee =
        (names->follows_tee || !strcmp(latest, "tee")) && !has_any(gap, COMMAND_ENDS "<");
    names->is_place = names->places_end;
    names->is_written = names->follows_tee || has_any(gap, ">");
    names->rest = bytes_after(names->rest, gap.size);
}

bool shell_names_next(struct shell_names *names)
{
    faro_bytes piece;
    do {
        pass_gap(names, bytes_of(names->rest.data, count_leading(names->rest, true)));
        piece = bytes_of(names->rest.data, count_leading(names->rest, false));
        names->rest = bytes_after(names->rest, piece.size);
        expand(names, piece);
    } while (piece.size && !names->name.size);
    return piece.size && !names->name.failed;
}

bool shell_names_end(struct shell_names *names)
{
    bool failed = names->name.failed;
    buffer_free(&names->name);
    return !failed;
}
