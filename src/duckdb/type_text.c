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

/* A type of several words, such as TIME WITH TIME ZONE, also has a space after its first. */
static const char *take_name(const char *part, struct buffer *name)
{
    const char *end = part + token_size(part);
    if (*end != ' ' || starts_with(end, " WITH ") || starts_with(end, " COLLATE "))
        return part;
    bool is_quoted = *part == '"';
    for (const char *at = part + is_quoted; at < end - is_quoted; at += 1 + (*at == '"'))
        buffer_append(name, at, 1);
    return end + 1;
}

faro_bytes cut_part_of_type(faro_bytes *parts, struct buffer *name)
{
    buffer_truncate(name, 0);
    const char *type = take_name(parts->data, name), *at = type, *end = parts->data + parts->size;
    for (int depth = 0; at < end && (depth || *at != ','); at += token_size(at))
        depth += (*at == '(') - (*at == ')');
    *parts = bytes_after(*parts, MIN((size_t)(at - parts->data) + strlen(", "), parts->size));
    return bytes_of(type, (size_t)(at - type));
}
