#include "duckdb/type_text.h"

/* The size of that type if the text starts with it, or else 0. A field's name may look the same,
 * but a space follows it. */
static size_t match(const char *text, const char *type)
{
    if (!starts_with(text, type))
        return 0;
    size_t size = strlen(type);
    if (type[size - 1] == '(')
        return size;
    if (text[size] == '(')
        size += strcspn(text + size, ")") + (strchr(text + size, ')') != NULL);
    return strchr(",)[", text[size]) ? size : 0;
}

/* A word, something in quotes, or one other character. */
static size_t token_size(const char *text)
{
    if (*text != '"' && *text != '\'')
        return MAX(strcspn(text, " ,()[]\"'"), 1);
    const char *end = strchr(text + 1, *text);
    while (end && end[1] == *text)
        end = strchr(end + 2, *text);
    return end ? (size_t)(end + 1 - text) : strlen(text);
}

void append_changed_type(struct buffer *to, const char *type, const struct type_change *changes,
                         size_t count)
{
    for (size_t size; *type; type += size) {
        size = 0;
        for (size_t i = 0; !size && i < count; i++)
            if ((size = match(type, changes[i].from)))
                buffer_printf(to, "%s", changes[i].to);
        if (!size)
            buffer_append(to, type, size = token_size(type));
    }
}
